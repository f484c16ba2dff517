"""Grade a reply by running it against the item's tests."""

import ast
from typing import Annotated

from pydantic import Field

from harness.errors import InputError
from harness.records import Item
from harness.scorers.base import Grade, scorer
from harness.scorers.confined.program import parse
from harness.scorers.confined.tester import uncalled
from harness.scorers.sandbox import Submission, run_tests


def _check(item: Item) -> None:
    """Refuse tests that no program could pass, and tests that would never run, which any program would."""
    try:
        tree = parse(item.test or "")
    except SyntaxError as error:
        raise InputError(
            f"the test is not Python: {error.msg}, on its line {error.lineno}. Mend it."
        ) from None
    if item.entry_point and not item.entry_point.replace("()", "").replace(".", "_").isidentifier():
        raise InputError(f'the entry_point "{item.entry_point}" is not a name. Give the function\'s name.')
    pending = uncalled(tree)
    if "check" in pending and not item.entry_point:
        raise InputError('the test never calls check(). Add an "entry_point": the function to give it.')
    tests = [node for name, node in pending.items() if name == "check" or name.startswith("test")]
    for node in tests:
        required = len(node.args.args) - len(node.args.defaults)
        if isinstance(node, ast.AsyncFunctionDef) or required != (node.name == "check"):
            raise InputError(f"{node.name}() cannot be called as it is. Call it at the end of the test.")
    if not tests and not any(map(_tests_something, tree.body)):
        raise InputError(
            "the test runs nothing. Write assert statements, check(candidate) or test_ functions."
        )


def _tests_something(node: ast.stmt) -> bool:
    if isinstance(node, ast.ClassDef):
        collected = node.name.startswith("Test") or any("TestCase" in ast.dump(base) for base in node.bases)
        return collected and any(
            isinstance(m, ast.FunctionDef) and m.name.startswith("test") for m in node.body
        )
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        return False
    return any(isinstance(part, ast.Assert | ast.Raise | ast.Call) for part in ast.walk(node))


@scorer(needs=("test",), check=_check, runs_code=True)
def code(
    item: Item,
    output: str,
    *,
    timeout: Annotated[float, Field(gt=0, le=3600)] = 3.0,
    memory: Annotated[int, Field(ge=128, le=1 << 20)] = 2048,
) -> Grade:
    """The reply's Python passes the item's test, within `timeout` seconds and `memory` megabytes."""
    return run_tests(Submission(item.question, output, item.test or "", item.entry_point, timeout, memory))
