"""The scorer that an item gets when none is named."""

import re
from typing import Any

from harness.records import Item
from harness.scorers.numeric import target_number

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
    return "numeric" if all(map(_is_number, targets)) else "exact"


def _is_number(target: str) -> bool:
    ending = target.rpartition("####")[2].strip()
    return len(ending) < 100 and bool(_PLAIN.fullmatch(ending) and target_number(ending))
