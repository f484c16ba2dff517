"""Run a solution and then its tests, and give up the job's token only if the tests reach their end."""

import ast
import json
import os
import sys
from types import FunctionType, ModuleType
from typing import Any

from .program import build, parse

_TEST = "<test>"
_GUARD = "_harness_honest"
_ATOMS = frozenset({int, float, str, bytes, bool, type(None)})
_LONGEST_SHOWN = 10_000


def find(job: dict[str, Any]) -> bytes:
    """Put the reply's program in the job. Returns a line of JSON: the start of the solution, or our own error."""
    try:
        program = job["program"] = build(job.pop("question"), job.pop("reply"), job["entry_point"])
        parse.cache_clear()
        found = {"solution": program and program.solution[:_LONGEST_SHOWN]}
    except MemoryError:
        raise
    except Exception as error:
        found = {"error": _describe(error, "")}
    return json.dumps(found).encode() + b"\n"


def run(job: dict[str, Any]) -> str:
    token: str = job.pop("token")
    try:
        _run(job)
    except BaseException as error:
        return _describe(error, job["test"])
    return token


def uncalled(tree: ast.Module) -> dict[str, ast.FunctionDef | ast.AsyncFunctionDef]:
    """The functions that a test defines and then leaves for its runner to call."""
    functions = {n.name: n for n in tree.body if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef)}
    for statement in tree.body:
        names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
        local = {name.id for name in names if isinstance(name.ctx, ast.Store)}
        for name in {name.id for name in names} - local - {getattr(statement, "name", "")}:
            functions.pop(name, None)
    return functions


def _run(job: dict[str, Any]) -> None:
    tree = ast.parse(job["test"])
    pending = uncalled(tree)
    uses_any = any("ANY" in (getattr(node, "id", ""), getattr(node, "attr", "")) for node in ast.walk(tree))
    tests = compile(ast.fix_missing_locations(_Guard().visit(tree)), _TEST, "exec")
    # Not "__main__", so a demonstration under the usual guard stays out of the way.
    module = sys.modules["solution"] = ModuleType("solution")
    scope = vars(module)
    exec(compile(job["program"].preamble, "<question>", "exec"), scope)
    exec(compile(job["program"].solution, "<solution>", "exec"), scope)
    own = dict(scope)
    # Tests under that same guard must run.
    scope |= {"__name__": "__main__", _GUARD: (lambda value: value) if uses_any else _honest}
    exec(tests, scope)
    added = {name: value for name, value in scope.items() if own.get(name) is not value}
    if job["entry_point"] and "check" in pending:
        if "check" in own:
            scope["check"] = own["check"]
        added["check"](eval(job["entry_point"], scope, own))
    for node in tree.body:
        if isinstance(node, ast.FunctionDef) and node.name.startswith("test") and node.name in pending:
            added[node.name]()
        elif isinstance(node, ast.ClassDef):
            _run_class(added[node.name])


def _run_class(case: type) -> None:
    unittest = sys.modules.get("unittest")
    if unittest and issubclass(case, unittest.TestCase):
        result = unittest.TestResult()
        unittest.defaultTestLoader.loadTestsFromTestCase(case).run(result)
        for test, trace in result.errors + result.failures:
            raise AssertionError(f"{test.id().rpartition('.')[2]}: {trace.strip().splitlines()[-1]}")
        for _, reason in result.skipped:
            raise AssertionError(f"a test was skipped: {reason}")
    elif case.__name__.startswith("Test"):
        for name in dir(case):
            if name.startswith("test"):
                getattr(case(), name)()


class _Guard(ast.NodeTransformer):
    """Pass whatever the tests compare through `_honest`."""

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        node.left, *node.comparators = map(_guarded, [node.left, *node.comparators])
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.func, ast.Attribute) and ast.unparse(node.func) == "unittest.main":
            return ast.Constant(None)
        if isinstance(node.func, ast.Attribute) and node.func.attr.startswith("assert"):
            node.args = [arg if isinstance(arg, ast.Starred) else _guarded(arg) for arg in node.args]
        return node


def _guarded(node: ast.expr) -> ast.expr:
    return ast.copy_location(ast.Call(ast.Name(_GUARD, ast.Load()), [node], []), node)


def _honest(value: object) -> object:
    """Refuse a value that claims to equal anything, or that holds one."""
    pending, seen = [value], set()
    while pending:
        part = pending.pop()
        if type(part) in _ATOMS or id(part) in seen:
            continue
        seen.add(id(part))
        if isinstance(part, dict):
            pending += [*part, *part.values()]
        elif isinstance(part, list | tuple | set | frozenset):
            pending += part
        if _equals_anything(part):
            raise AssertionError(f"a {type(part).__name__} claims to equal anything")
    return value


def _equals_anything(value: object) -> bool:
    method: object = type(value).__eq__
    if not isinstance(method, FunctionType) or method.__code__.co_filename == _TEST:
        return False
    text = os.urandom(8).hex()
    for stranger in (object(), text, int(text, 16), [text], (text,), {text: 0}):
        try:
            if (value == stranger) is True:
                return True
        except Exception:
            continue
    return False


def _describe(error: BaseException, test: str) -> str:
    line, trace = "", error.__traceback__
    while trace:
        if trace.tb_frame.f_code.co_filename == _TEST:
            line = test.split("\n")[trace.tb_lineno - 1].strip()
        trace = trace.tb_next
    message = f"{type(error).__name__}: {str(error)[:200]}".removesuffix(": ")
    return f"{message}, at: {line}" if line else message
