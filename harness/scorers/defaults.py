"""The scorer that an item gets when none is named."""

import re
from functools import cache
from typing import Any, Literal

from harness.records import Item
from harness.scorers.base import Grade, load_scorer, scorer
from harness.scorers.choice import choice
from harness.scorers.numeric import numeric, target_number
from harness.scorers.text import contains, exact

# 007 and +4412345 are identifiers, 3e4 may be one, and 2.50 is as good a number as 2.5.
_PLAIN = re.compile(r"[-−]?[$€£]?(?!0\d)[\d,]*\.?\d+(?:/[1-9]\d*|(?<=\.\d)\d*e[-+]?\d+|e[-+]\d+| ?%)?", re.I)


def default_scorer(item: Item[Any]) -> str | None:
    """The name of the built-in that suits an item, or None for an open question."""
    if item.test:
        return "code"
    targets = [target.strip() for target in item.targets if target.strip()]
    if item.choices:
        return "choice"
    if not targets:
        return None
    return "numeric" if all(map(_is_number, targets)) else "short_answer"


_builtin = cache(load_scorer)


def _check(item: Item) -> None:
    if item.choices:
        _builtin("choice").check(item)


@scorer(needs=("target",), check=_check, inline=True)
def short_answer(item: Item, output: str, *, match: Literal["exact", "contains"] | None = None) -> Grade:
    """Numbers and choices as usual, and text by `match`. With none it is exact, and marks what is in doubt."""
    if (usual := default_scorer(item)) in ("numeric", "choice"):
        return numeric(item, output) if usual == "numeric" else choice(item, output)
    grade = contains(item, output) if match == "contains" else exact(item, output)
    # "It is Lima" is right and "Not Lima" is wrong. Either rule would misgrade one, so the user chooses.
    if match is None and not grade.value and contains(item, output).value:
        return Grade(0.0, grade.extracted, "The reply holds the target among other words.", doubtful=True)
    return grade


def _is_number(target: str) -> bool:
    ending = target.rpartition("####")[2].strip()
    return len(ending) < 100 and bool(_PLAIN.fullmatch(ending) and target_number(ending))
