"""A run's log."""

import hashlib
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from harness.errors import InputError
from harness.records import (
    AMONG_OTHER_WORDS,
    Item,
    Judgment,
    Kind,
    Prompt,
    RunHeader,
    Sample,
    Score,
    Status,
    Stop,
)
from harness.store.log import Line, Log, Tally, read_header


@dataclass(slots=True)
class SampleSummary:
    offset: int
    status: Status
    stop: Stop
    length: int | None
    """Characters in the output; None if only a score was imported."""
    grade_offset: int | None = None
    grade_status: Status | None = None
    score: float | None = None


@dataclass(slots=True)
class ItemSummary:
    offset: int
    kind: Kind
    cluster: str | None
    question: int | None
    """A hash of the question, to catch equal ids that hold different ones. None if it is unknown."""
    samples: list[SampleSummary | None] = field(default_factory=list)
    """By sample index. None is a sample that has not been asked for yet."""

    def sample(self, index: int) -> SampleSummary | None:
        return self.samples[index] if index < len(self.samples) else None

    def replied(self, index: int) -> bool:
        sample = self.sample(index)
        return sample is not None and sample.status == "ok"


class Run(Log):
    """One system on one task. `items` is in the order of dispatch."""

    def __init__(self, header: RunHeader, path: Path = Path(), start: int = 0) -> None:
        super().__init__(path, start)
        self.header = header
        self.items: dict[str, ItemSummary] = {}
        self.tally = Tally()
        self.judge_tally = Tally()
        self.doubted: set[tuple[str, int]] = set()
        """The samples that scored 0 though they hold the target."""

    @classmethod
    def open(cls, path: Path, end: int | None = None) -> Self:
        header, start = read_header(path)
        if not isinstance(header, RunHeader):
            raise InputError(f"{path} holds judgments, not a run. `harness list` shows the runs.")
        return cls(header, path, start).refresh(end)

    @property
    def id(self) -> str:
        return self.header.id

    @property
    def name(self) -> str:
        return self.header.system.name

    def add(self, record: Line, offset: int = 0) -> None:
        if isinstance(record, Prompt):
            item = record.item
            cluster = sys.intern(item.cluster) if item.cluster else None
            self.items[item.id] = ItemSummary(offset, record.kind, cluster, _question_hash(item))
        elif (summary := self.items.get(record.item)) is None:
            raise InputError(f'{self.path} has lost the item "{record.item}". Restore it, or use --fresh.')
        elif isinstance(record, Sample):
            length = None if record.output is None else len(record.output)
            summary.samples += [None] * (record.sample + 1 - len(summary.samples))
            summary.samples[record.sample] = SampleSummary(offset, record.status, record.stop, length)
            self.tally.add(record)
        elif sample := summary.sample(record.sample):
            sample.grade_offset, sample.grade_status = offset, record.status
            sample.score = record.value if record.status == "ok" else None
            if isinstance(record, Judgment):
                self.judge_tally.add(record)
            elif record.explanation == AMONG_OTHER_WORDS:
                self.doubted.add((record.item, record.sample))

    def expected(self, item: ItemSummary) -> int:
        """How many samples an item should have."""
        return self.header.samples or max(1, len(item.samples))

    def statuses(self) -> Counter[str]:
        """Every expected sample by its status: that of the reply, then of its grade, or "missing"."""
        return Counter(status(item, i) for item in self.items.values() for i in range(self.expected(item)))

    def prompt(self, item: str) -> Prompt:
        return self.read(Prompt, self.items[item].offset)

    def sample(self, item: str, index: int) -> Sample | None:
        summary = self.items[item].sample(index)
        return self.read(Sample, summary.offset) if summary else None

    def output(self, item: str, index: int) -> str | None:
        sample = self.sample(item, index)
        return sample.output if sample and sample.status == "ok" else None

    def grade(self, item: str, index: int) -> Score | Judgment | None:
        summary = self.items[item].sample(index)
        if summary is None or summary.grade_offset is None:
            return None
        if self.items[item].kind == "rubric":
            return self.read(Judgment, summary.grade_offset)
        return self.read(Score, summary.grade_offset)


def status(item: ItemSummary, index: int) -> str:
    sample = item.sample(index)
    if sample is None:
        return "missing"
    if sample.status != "ok" or item.kind == "pairwise":
        return sample.status
    return sample.grade_status or "missing"


def _question_hash(item: Item[Any]) -> int | None:
    words = " ".join(item.question.split()).encode(errors="surrogatepass")
    return int.from_bytes(hashlib.blake2b(words, digest_size=7).digest()) if words else None
