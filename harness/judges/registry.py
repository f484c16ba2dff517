"""The judges that can be named."""

from collections.abc import Callable
from typing import Any, TypeVar

from harness.plugins import Registry

F = TypeVar("F", bound=Callable[..., Any])

JUDGES: Registry[Callable[..., Any]] = Registry("judges")


def judge(function: F) -> F:
    """Offer a function, sync or async, as a judge under its own name.

    `(item, a, b)` is pairwise, and returns "A", "B", "tie" or the chance that A is better. `(item, output)`
    is a rubric judge, and returns a bool, a grade from 0 to 1, or a mapping of those to give one measure for
    each key. Either may return None for "no opinion", or an `Opinion` to log its reasons.

    Keyword-only parameters are options. An async judge may take `ask`, to call a model. Any may take `sample`:
    all that the system returned, or for a pair a tuple of both. A function of options alone builds a `Judge`
    and returns it.

    >>> @judge
    ... def shorter(item, a, b):
    ...     return "A" if len(a) < len(b) else "B"
    """
    JUDGES.add(function.__name__, function, function)
    return function
