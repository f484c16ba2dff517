"""Judgments and labels that were made with baseline and candidate the other way round.

Both orders are always asked and labels are blind, so neither depends on which run is called the baseline.
"""

from collections.abc import Iterator
from typing import TypeVar

from harness.records import Judgment, Label
from harness.store.judgings import Judging
from harness.store.labels import Labels
from harness.store.log import Line

L = TypeVar("L", bound=Line)

_OTHER: dict[str | None, str] = {
    "baseline": "candidate",
    "candidate": "baseline",
    "baseline_first": "candidate_first",
    "candidate_first": "baseline_first",
}


def facing(judging: Judging, baseline: str) -> Judging:
    """The judging as it reads with that run as the baseline."""
    return judging if judging.header.baseline == baseline else _MirroredJudging(judging)


class _MirroredJudging(Judging):
    def __init__(self, judging: Judging) -> None:
        header = judging.header
        swapped = header.model_copy(update={"baseline": header.candidate, "candidate": header.baseline})
        super().__init__(swapped, judging.path, judging.start)
        self.refresh(judging.size)

    def add(self, record: Line, offset: int = 0) -> None:
        super().add(_mirrored(record), offset)

    def read(self, kind: type[L], offset: int) -> L:
        return _mirrored(super().read(kind, offset))

    def records(self, kind: type[L]) -> Iterator[L]:
        return map(_mirrored, super().records(kind))


def _mirrored(record: L) -> L:
    if not isinstance(record, Judgment) or record.probe:
        return record
    update = {
        "order": _OTHER.get(record.order),
        "winner": _OTHER.get(record.winner, record.winner),
        "value": None if record.value is None else 1 - record.value,
    }
    return record.model_copy(update=update)


class MirroredLabels(Labels):
    """For reading only."""

    def __init__(self, labels: Labels) -> None:
        super().__init__(labels.path, labels._lock)

    def current(self) -> list[Label]:
        return [
            label if label.run or label.value is None else label.model_copy(update={"value": 1 - label.value})
            for label in super().current()
        ]
