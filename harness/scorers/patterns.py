"""Grade by a user's regular expression, which may backtrack for ever and so runs under a time limit."""

from functools import lru_cache
from typing import Any

from harness.errors import CallError, InputError
from harness.records import Item
from harness.scorers.base import Grade, scorer
from harness.scorers.text import bare, excerpt

SECONDS = 2.0


@lru_cache(maxsize=256)
def compiled(pattern: str) -> Any:
    # The standard library's engine has no time limit, and holds the interpreter lock while it searches.
    import regex as engine  # type: ignore[import-untyped]

    try:
        return engine.compile(pattern)
    except (engine.error, RecursionError, OverflowError) as error:
        raise InputError(f'"{pattern}" is not a regular expression: {error}. Correct the pattern.') from None


def last_match(pattern: str, text: str) -> Any:
    """The last match, or None. A search that takes too long is a failure, not a miss."""
    match = None
    try:
        for match in compiled(pattern).finditer(text, timeout=SECONDS, concurrent=True):  # noqa: B007
            pass
    except (TimeoutError, MemoryError):
        raise CallError(f'the pattern "{pattern}" searched for over {SECONDS:g} s. Simplify it.') from None
    return match


def _check(item: Item, *, pattern: str) -> None:
    if not pattern and not any(item.targets):
        raise InputError("there is no pattern. Write regex:PATTERN, or make the item's target a pattern.")
    for each in [pattern] if pattern else item.targets:
        compiled(each)


@scorer(check=_check)
def regex(item: Item, output: str, *, pattern: str = "") -> Grade:
    """The last match of `pattern` (its group, if it has one) is a target; with no target, it matches at all.

    Without a pattern, each target is one.
    """
    for each in [pattern] if pattern else filter(None, item.targets):
        if match := last_match(each, output):
            found = next((group for group in match.groups() if group is not None), match[0])
            right = not pattern or not item.targets or bare(found) in map(bare, item.targets)
            return Grade(float(right), excerpt(found))
    return Grade(0.0)
