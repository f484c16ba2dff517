"""What a run keeps in memory of each item, sample and grade. Their texts stay in the log."""

import sys
from dataclasses import KW_ONLY, dataclass, field
from typing import NamedTuple, Self

from harness.records import (
    Kind,
    Prompt,
    Sample,
    Status,
    Stop,
    short_hash,
)
from harness.store.formatting import markdown_marks
from harness.store.measures import MeasureKey
from harness.store.turns import Opening, earlier_words


class Style(NamedTuple):
    """What the checks on a judge need to know of a reply, besides its length."""

    marks: int
    """Of Markdown."""
    wording: int
    """A hash that ignores case and spacing."""

    @classmethod
    def of(cls, sample: Sample, opening: Opening | None) -> Self:
        text = (
            "\n\n".join([*earlier_words(sample, opening), sample.output or ""])
            if sample.trace
            else sample.output or ""
        )
        return cls(markdown_marks(text), short_hash("".join(text.casefold().split())))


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
    earlier: int = 0
    """Characters in the system's turns before the output."""

    @property
    def judged_length(self) -> int | None:
        """Characters in all that the system said, since a judge sees the whole conversation."""
        return None if self.length is None else self.length + self.earlier

    def on(self, measure: MeasureKey | None) -> GradeSummary:
        """Its grade on a measure. None is the primary."""
        return self if measure is None else (self.others or {}).get(measure) or GradeSummary()

    def place(
        self, measure: MeasureKey | None, offset: int, status: Status, score: float | None
    ) -> GradeSummary:
        """Set its grade on a measure."""
        grade: GradeSummary = self
        if measure:
            self.others = self.others or {}
            grade = self.others.setdefault(measure, GradeSummary())
        grade.grade_offset, grade.grade_status, grade.score = offset, status, score
        return grade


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
    opening: Opening | None = None
    """Set if the question is a chat history."""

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
    if item.tools:
        with_answers = short_hash(repr([with_answers, item.tools]))
    cluster = sys.intern(item.cluster) if item.cluster else None
    opening = None if isinstance(item.input, str) else Opening.of(item.input)
    return ItemSummary(
        offset, prompt.kind, cluster, question, [], with_choices, with_answers, bool(item.target), opening
    )
