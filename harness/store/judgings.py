"""The log of one pairwise judge on two runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from harness.errors import InputError
from harness.records import JudgingHeader, Judgment, Order, Probe, Status, Winner
from harness.store.log import Line, Log, Tally, read_header


@dataclass(frozen=True, slots=True)
class JudgmentSummary:
    offset: int
    status: Status
    winner: Winner | None
    value: float | None


Orders = dict[Order | None, JudgmentSummary]
"""The judgments of one pair of samples, by the order shown."""


class Judging(Log):
    def __init__(self, header: JudgingHeader, path: Path = Path(), start: int = 0) -> None:
        super().__init__(path, start)
        self.header = header
        self.pairs: dict[tuple[str, int], Orders] = {}
        self.probes: dict[tuple[str, Probe], Orders] = {}
        self.tally = Tally()

    @classmethod
    def open(cls, path: Path, end: int | None = None) -> Self:
        header, start = read_header(path)
        if not isinstance(header, JudgingHeader):
            raise InputError(f"{path} holds a run, not judgments.")
        return cls(header, path, start).refresh(end)

    @property
    def id(self) -> str:
        return self.header.id

    def add(self, record: Line, offset: int = 0) -> None:
        if not isinstance(record, Judgment):
            raise InputError(f"{self.path} should hold only judgments. Restore it, or use --fresh.")
        if record.probe:
            orders = self.probes.setdefault((record.item, record.probe), {})
        else:
            orders = self.pairs.setdefault((record.item, record.sample), {})
        orders[record.order] = JudgmentSummary(offset, record.status, record.winner, record.value)
        self.tally.add(record)

    def first_error(self) -> str | None:
        for (item, _), orders in self.pairs.items():
            for judgment in orders.values():
                if judgment.status != "ok":
                    return f'item "{item}": {self.read(Judgment, judgment.offset).error}'
        return None

    def judgments(self, item: str, sample: int) -> list[Judgment]:
        orders = self.pairs.get((item, sample), {})
        return [self.read(Judgment, orders[order].offset) for order in sorted(orders, key=str)]
