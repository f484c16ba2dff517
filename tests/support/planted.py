"""Plant one wrong change at a time in some modules, and list those that no test notices.

    python -m tests.support.planted harness/analysis/verdict.py ... -- tests/verdict/test_rule.py ...

What follows `--` goes to pytest. Each change is made in the memory of a forked process, which runs the tests that
reach its statement, quickest first. Wording and the defaults of a class's fields are left alone.
"""

import ast
import gc
import os
import shutil
import signal
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from types import CodeType, FunctionType

import pytest

_WORDS = (
    "low high, baseline candidate, before after, worst best, wrong right, better worse, holds broken, "
    "passed refused, undecided holds, withheld inconclusive, min max, any all, lead no_loss, LENGTH FORMATTING"
)
OPPOSITES = [pair[::step] for pair in map(str.split, _WORDS.split(",")) for step in (1, -1)]
OPERATORS = {
    ast.Lt: [ast.LtE, ast.Gt], ast.LtE: [ast.Lt, ast.GtE], ast.Gt: [ast.GtE, ast.Lt], ast.GtE: [ast.Gt, ast.LtE],
    ast.Eq: [ast.NotEq], ast.NotEq: [ast.Eq], ast.In: [ast.NotIn], ast.NotIn: [ast.In],
    ast.Is: [ast.IsNot], ast.IsNot: [ast.Is], ast.Add: [ast.Sub], ast.Sub: [ast.Add],
    ast.Mult: [ast.Div], ast.Div: [ast.Mult], ast.BitAnd: [ast.BitOr], ast.BitOr: [ast.BitAnd],
}  # fmt: skip


def is_skipped(node):
    """Wording, types, and what only imports, binds a name or asserts."""
    if isinstance(node, ast.Subscript):
        return getattr(node.value, "id", None) == "Literal" or isinstance(node.ctx, ast.Store)
    if isinstance(node, ast.keyword):
        return node.arg in ("strict", "message")
    if isinstance(node, ast.ImportFrom | ast.Assert) or isinstance(getattr(node, "ctx", None), ast.Store):
        return True
    if isinstance(node, ast.BinOp | ast.IfExp):
        return is_skipped(node.left if isinstance(node, ast.BinOp) else node.body)
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and " " in str(node.value))


def mistakes(node, field, value):
    """What could stand in one field of a node by mistake."""
    if field == "test":
        return [ast.Constant(True), ast.Constant(False)]
    if field in ("values", "elts", "ifs", "keywords") and not isinstance(node, ast.Dict):
        fewer = [[x for x in value if x is not gone] for gone in value if not is_skipped(gone)]
        return [rest * 2 if field == "values" and len(rest) == 1 else rest for rest in fewer]
    if field == "ops":
        return [[*value[:n], op(), *value[n + 1 :]] for n, x in enumerate(value) for op in OPERATORS[type(x)]]
    if field == "op":
        return [op() for op in OPERATORS.get(type(value), ())]
    if field == "operand":
        return [ast.UnaryOp(node.op, value)]
    if field == "value" and isinstance(node, ast.Expr) and isinstance(value, ast.Call | ast.YieldFrom):
        return [ast.Constant(None)]
    if isinstance(value, bool):
        return [not value]
    if field == "value" and isinstance(value, int | float):
        return [value + 1, value - 1] if value in (0, 1, 2) else [value * 2, type(value)(value / 2)]
    return [other for word, other in OPPOSITES if word == value and field != "arg"]


def changes(node, statement):
    """Make each change in place, yield its statement and a description, and take it back."""
    if is_skipped(node):
        return
    statement = node if isinstance(node, ast.stmt) else statement
    for field, value in ast.iter_fields(node):
        if field in ("annotation", "returns", "decorator_list", "args") and not isinstance(node, ast.Call):
            continue
        if isinstance(node, ast.ClassDef) and field == "body":
            value = [each for each in value if isinstance(each, ast.FunctionDef)]
        for mistake in mistakes(node, field, value):
            before = ast.unparse(node).splitlines()[0]
            setattr(node, field, mistake)
            yield statement, f"{before}  ->  {ast.unparse(node).splitlines()[0]}"
            setattr(node, field, value)
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST):
                yield from changes(child, statement)


def plant(path, definition, functions):
    """Put a changed definition in force. A constant also changes in the modules that imported it."""
    codes = [compile(ast.fix_missing_locations(ast.Module([definition], [])), path, "exec")]
    modules = [vars(module) for name, module in sys.modules.items() if name.startswith(("harness", "tests"))]
    if isinstance(definition, ast.Assign | ast.AnnAssign):
        own, changed = next(dict(each) for each in modules if each.get("__file__") == path), {}
        exec(codes[0], own, changed)
        for each in modules:
            each |= {
                name: new for name, new in changed.items() if name in own and each.get(name) is own[name]
            }
    for code in codes:
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
        for function in functions[path, code.co_qualname] if "<" not in code.co_qualname else ():
            function.__code__ = code


class Planter:
    def __init__(self, paths, folder):
        self.folder = folder
        self.reach = {str(Path(path).resolve()): defaultdict(set) for path in paths}
        self.seconds, self.functions, self.is_fork = {}, defaultdict(list), False

    def trace(self, frame, event, _):
        if (lines := self.reach.get(frame.f_code.co_filename)) is not None:
            lines[frame.f_lineno].add(self.running)
            return self.trace
        return None

    def pytest_runtest_makereport(self, call):
        if self.is_fork and call.excinfo and not call.excinfo.errisinstance(pytest.skip.Exception):
            os._exit(1)

    def is_noticed(self, path, definition, tests):
        if not (child := os.fork()):
            try:
                self.is_fork = True
                os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
                signal.alarm(60)
                plant(path, definition, self.functions)
                for test, following in zip(tests, [*tests[1:], None], strict=False):
                    test.ihook.pytest_runtest_protocol(item=test, nextitem=following)
                os._exit(0)
            finally:
                os._exit(1)
        status = os.waitpid(child, 0)[1]
        # pytest lists its temporary folder for each test, so it must not grow.
        shutil.rmtree(self.folder)
        self.folder.mkdir()
        return status != 0

    def pytest_runtestloop(self, session):
        for self.running in session.items:
            start = time.process_time()
            sys.settrace(self.trace)
            self.running.ihook.pytest_runtest_protocol(item=self.running, nextitem=None)
            sys.settrace(None)
            self.seconds[self.running] = time.process_time() - start
        gc.unfreeze()  # The command line hides our modules from the collector.
        for function in (each for each in gc.get_objects() if type(each) is FunctionType):
            self.functions[function.__code__.co_filename, function.__code__.co_qualname].append(function)
        gc.freeze()
        for path in () if session.testsfailed else self.reach:
            self.report_on(path)
        return True

    def report_on(self, path):
        lines, name, noticed = self.reach[path], os.path.relpath(path), []
        for definition in ast.parse(Path(path).read_text()).body:
            for statement, change in changes(definition, definition):
                if statement is definition:  # A constant
                    tests = set().union(*lines.values()) or self.seconds
                else:
                    tests = set().union(
                        *(lines[n] for n in range(statement.lineno, statement.end_lineno + 1))
                    )
                noticed.append(self.is_noticed(path, definition, sorted(tests, key=self.seconds.get)))
                if not noticed[-1]:
                    print(f"\n{name}:{statement.lineno}: {change}", end="", flush=True)
        print(f"\n{name}: {sum(noticed)} of {len(noticed)} noticed", end="", flush=True)


if __name__ == "__main__":
    split = sys.argv.index("--")
    with tempfile.TemporaryDirectory() as folder:
        options = ["-qq", "--assert=plain", "--capture=sys", f"--basetemp={folder}", *sys.argv[split + 1 :]]
        sys.exit(pytest.main(options, [Planter(sys.argv[1:split], Path(folder))]))
