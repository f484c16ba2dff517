"""A run's log."""

import sys
from collections import Counter
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from harness.errors import InputError
from harness.records import (
    PRIMARY,
    Judgment,
    Kind,
    Prompt,
    RunHeader,
    Sample,
    Score,
    Source,
    Status,
    Stop,
    short_hash,
)
from harness.store import format_1
from harness.store.formatting import markdown_marks
from harness.store.log import Line, Log, Tally, read_header


class MeasureKey(NamedTuple):
    """Where a measure comes from: a grader, and the key in its mapping if it returns one."""

    grader: str
    key: str | None = None


class Style(NamedTuple):
    """What the checks on a judge need to know of a reply, besides its length."""

    marks: int
    """Of Markdown."""
    wording: int
    """A hash that ignores case and spacing."""

    @classmethod
    def of(cls, text: str) -> Self:
        return cls(markdown_marks(text), short_hash("".join(text.casefold().split())))


class ProbeKey(NamedTuple):
    """Names a rubric judge's grade for an altered copy of a reply."""

    item: str
    sample: int
    measure: str | None
    probe: str
    repeats: int | None


@dataclass(slots=True)
class GradeSummary:
    _: KW_ONLY
    grade_offset: int | None = None
    grade_status: Status | None = None
    score: float | None = None
    doubtful: bool = False
    rechecked: bool = False
    members: dict[str, float | None] | None = None
    """A jury's grades, by member."""


@dataclass(slots=True)
class SampleSummary(GradeSummary):
    """A reply, with its grade on the primary measure."""

    offset: int
    status: Status
    stop: Stop
    length: int | None
    """Characters in the output; None if only a score was imported."""
    hash: int | None = None
    others: dict[MeasureKey, GradeSummary] | None = None
    style: Style | None = None
    """Read it with `Run.styles`."""

    def on(self, measure: MeasureKey | None) -> GradeSummary:
        """Its grade on a measure. None is the primary."""
        return self if measure is None else (self.others or {}).get(measure) or GradeSummary()


@dataclass(slots=True)
class ItemSummary:
    offset: int
    kind: Kind
    cluster: str | None
    question: int | None
    """A hash of the question, to catch equal ids that hold different ones. None if it is unknown."""
    samples: list[SampleSummary | None] = field(default_factory=list)
    """By sample index. None is a sample that has not been asked for yet."""
    with_choices: int = 0
    """A hash of the question and its choices, which a label rests on."""
    with_answers: int = 0
    """A hash of those, the target and the metadata, which a judgment may rest on."""
    has_target: bool = False

    def sample(self, index: int) -> SampleSummary | None:
        return self.samples[index] if index < len(self.samples) else None

    def replied(self, index: int) -> bool:
        sample = self.sample(index)
        return sample is not None and sample.status == "ok"

    def reply_hash(self, index: int) -> str | None:
        sample = self.sample(index)
        return None if sample is None or sample.hash is None else hex_of(sample.hash)


def hex_of(hash: int) -> str:
    """A summary's hash as a record holds it."""
    return f"{hash:014x}"


class Run(Log):
    """One system on one task. `items` is in the order of dispatch."""

    header: RunHeader

    def __init__(self, header: RunHeader, path: Path = Path(), start: int = 0) -> None:
        super().__init__(path, start)
        self.header = header
        self.items: dict[str, ItemSummary] = {}
        self.tally = Tally()
        self.judge_tally = Tally()
        self.oldest: str | None = None
        """When its oldest reply was made; empty if that is unknown."""
        self.primary_key: str | None = None
        """If the primary grader returns a mapping, the first key that it gave."""
        self.probes: dict[ProbeKey, float | None] = {}
        """None is a judgment that failed."""
        self.recheck_error: str | None = None
        """Why the judge of doubtful scores last failed."""
        self._others: dict[MeasureKey, None] = {}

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

    @property
    def primary(self) -> str:
        return self.primary_key or self.header.primary

    @property
    def measures(self) -> dict[str, MeasureKey | None]:
        """By name, the primary first. A key that would be ambiguous is named GRADER.KEY."""
        keys = [
            key
            for grader in (self.header.primary, *self.header.measures)
            for key in self._keys_of(grader) or [MeasureKey(grader)] * (grader != self.header.primary)
        ]
        uses = Counter([self.primary, *(key or grader for grader, key in keys)])
        return {self.primary: None} | {
            f"{grader}.{key}" if key and uses[key] > 1 else key or grader: MeasureKey(grader, key)
            for grader, key in keys
        }

    def bounds(self, measure: MeasureKey | None = None) -> tuple[float, float] | None:
        declared = self.header.measures.get(measure.grader) if measure else None
        return (declared or self.header).bounds

    def kind(self, id: str, measure: MeasureKey | None = None) -> Kind | None:
        """How an item is graded on a measure; None if the measure does not apply to it."""
        kind = self.items[id].kind
        if measure and (declared := self.header.measures.get(measure.grader)):
            return declared.kind
        # Only a scorer returns a mapping.
        return kind if measure is None or kind == "rule" else None

    def add(self, record: Line, offset: int = 0) -> None:
        if isinstance(record, Prompt):
            self.items[record.item.id] = summarise_item(record, offset)
        elif (summary := self.items.get(record.item)) is None:
            raise InputError(f'{self.path} has lost the item "{record.item}". Restore it, or use --fresh.')
        elif isinstance(record, Sample):
            length = None if record.output is None else len(record.output)
            summary.samples += [None] * (record.sample + 1 - len(summary.samples))
            style = None if summary.kind == "rule" or record.output is None else Style.of(record.output)
            summary.samples[record.sample] = SampleSummary(
                offset, record.status, record.stop, length, record.reply_hash, style=style
            )
            self.tally.add(record)
            if record.status == "ok":
                made = self.made(record) or ""
                self.oldest = made if self.oldest is None else min(made, self.oldest)
        elif isinstance(record, Judgment) and record.probe == "recheck":
            self.judge_tally.add(record)
            self.recheck_error = record.error or self.recheck_error
        elif isinstance(record, Judgment) and record.probe:
            key = ProbeKey(record.item, record.sample, record.measure, record.probe, record.repeats)
            self.probes[key] = record.value if record.status == "ok" else None
            if (record.measure or PRIMARY) == self.header.primary:
                self.judge_tally.add(record)
        elif sample := summary.sample(record.sample):
            record = format_1.as_format_2(record) if self.header.format == 1 else record
            grade = self._place_for(record, sample)
            grade.grade_offset, grade.grade_status = offset, record.status
            grade.score = record.value if record.status == "ok" else None
            if isinstance(record, Score):
                grade.doubtful, grade.rechecked = bool(record.doubtful), bool(record.rechecked)
                return
            grade.members = {n: m.value for n, m in record.members.items()} if record.members else None
            if grade is sample:
                self.judge_tally.add(record)

    def styles(self, id: str) -> dict[int, Style]:
        """Of an item's replies, by sample. Most runs graded by rule never need them, so theirs are read late."""
        found = {}
        for index, sample in enumerate(self.items[id].samples if id in self.items else ()):
            if sample and sample.status == "ok" and sample.hash is not None:
                found[index] = sample.style = sample.style or Style.of(self.output(id, index) or "")
        return found

    def judge(self, measure: MeasureKey | None = None) -> Source | None:
        """The grader of a measure that is graded by rubric."""
        declared = self.header.measures.get(measure.grader) if measure else None
        return declared.grader if declared else self.header.judge

    def made(self, sample: Sample) -> str | None:
        """When a reply was made. One that was asked for this log counts as being as old as the log."""
        return sample.created or (None if sample.cached else self.header.created)

    def _place_for(self, record: Score | Judgment, sample: SampleSummary) -> GradeSummary:
        name = record.measure or PRIMARY
        grader = record.grader if isinstance(record, Score) else None
        if grader == self.header.primary:
            self.primary_key = self.primary_key or name
        if (grader or name) == self.header.primary and (grader is None or name == self.primary_key):
            return sample
        key = MeasureKey(grader, name) if grader else MeasureKey(name)
        # A grader that fails outright has not shown whether it gives one number or a mapping.
        if grader or record.status == "ok":
            self._others[key] = None
        sample.others = sample.others or {}
        return sample.others.setdefault(key, GradeSummary())

    def _keys_of(self, grader: str) -> list[MeasureKey]:
        return [key for key in self._others if key.grader == grader]

    def ungraded(self, id: str, index: int) -> list[str]:
        """The graders of which a sample lacks a value on some measure, by name."""
        item, primary = self.items[id], self.header.primary
        sample, found = item.sample(index), []
        for grader in (*[primary] * (item.kind != "pairwise"), *self.header.measures):
            keys: list[MeasureKey | None] = [key for key in self._keys_of(grader) if self.kind(id, key)]
            keys += [None] * (grader == primary)
            if not (sample and keys and all(sample.on(key).grade_status == "ok" for key in keys)):
                found.append(grader)
        return found

    def doubted(self, id: str, index: int) -> list[MeasureKey | None]:
        """The measures on which a sample's score is doubtful. None is the primary."""
        sample = self.items[id].sample(index)
        return [key for key in (None, *(sample.others or ())) if sample.on(key).doubtful] if sample else []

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

    def grade(self, item: str, index: int, measure: MeasureKey | None = None) -> Score | Judgment | None:
        """The record of a grade, or of the failure that left a sample without one."""
        if (sample := self.items[item].sample(index)) is None:
            return None
        offset = sample.on(measure).grade_offset
        if offset is None and measure:
            offset = sample.on(MeasureKey(measure.grader)).grade_offset
        if offset is None:
            return None
        return (
            self.read(Judgment, offset) if self.kind(item, measure) == "rubric" else self.read(Score, offset)
        )


def status(item: ItemSummary, index: int) -> str:
    sample = item.sample(index)
    if sample is None:
        return "missing"
    if sample.status != "ok" or item.kind == "pairwise":
        return sample.status
    return sample.grade_status or "missing"


def summarise_item(prompt: Prompt, offset: int = 0) -> ItemSummary:
    item = prompt.item
    words = " ".join(item.question.split())
    question = short_hash(words) if words else None
    with_choices = (
        question if question and not item.choices else short_hash(repr([words or item.id, item.choices]))
    )
    # Spacing can be the point of a question, as in code.
    rest = item.target, item.test, item.metadata, item.question if item.question != words else None
    with_answers = short_hash(repr([with_choices, *rest])) if any(rest) else with_choices
    cluster = sys.intern(item.cluster) if item.cluster else None
    return ItemSummary(
        offset, prompt.kind, cluster, question, [], with_choices, with_answers, bool(item.target)
    )
