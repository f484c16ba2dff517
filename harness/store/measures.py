"""The names that a run's measures go by."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

BUILT_IN = ("cost", "seconds", "tokens", "characters")
"""The measures that need no grader. Each is better when lower."""

_NAME = re.compile(r"[^\s=]([^=\n]{0,98}[^\s=])?")


def is_measure_name(text: object) -> bool:
    return isinstance(text, str) and _NAME.fullmatch(text) is not None


class MeasureKey(NamedTuple):
    """Where a measure comes from: a grader, and the key, criterion or part if it is not the grader's own grade."""

    grader: str
    key: str | None = None

    @property
    def name(self) -> str:
        """Its name where no other measure wants the same."""
        return f"{self.grader}.{self.key}" if self.key in BUILT_IN else self.key or self.grader


def name_measures(primary: MeasureKey, others: Sequence[MeasureKey]) -> dict[str, MeasureKey | None]:
    """By name, the primary first. A key that would be ambiguous is named GRADER.KEY.

    The key that its grader is named after keeps that name: with recall=retrieval, `recall` is the recall.
    """
    uses = Counter(each.name for each in (primary, *others))
    taken = {primary.name, *(each.grader for each in others if each.key is None)}
    names: dict[str, MeasureKey | None] = {primary.name: None}
    for each in others:
        is_clear = not each.key or uses[each.name] == 1 or (each.key == each.grader and each.key not in taken)
        names[each.name if is_clear else f"{each.grader}.{each.key}"] = each
    return names
