"""What a list holds of each item: whose replies, their values, and the filters that it answers to."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from harness.analysis.metrics import Cell
from harness.analysis.pairs import Pair, flipped
from harness.analysis.result import sign
from harness.records import Kind, Sample
from harness.store.judgings import Judging, JudgmentSummary
from harness.store.labels import Labels
from harness.store.measures import MeasureKey
from harness.store.runs import Run

Mark = tuple[str, str]
"""A condition of a filter and its value, such as ("only", "lost"). An item has it once for each sample or call."""


@dataclass(frozen=True, eq=False)
class Sides:
    """The systems whose replies stand side by side: one, or a baseline and a candidate."""

    runs: Sequence[Run]
    names: Sequence[str]
    judging: Judging | None = None
    keys: Sequence[MeasureKey | None] = (None, None)
    """Where each run holds the measure that is listed."""
    given: Sequence[Labels] = ()
    """Files of labels that came with the command."""
    elsewhere: Sequence[Judging] = ()
    """The judgings that set these runs against another, which is not shown."""
    amount: Callable[[Run, Sample], float | None] | None = None
    """A reply's value, if the measure is a built-in one. Lower is then better."""

    @property
    def judgings(self) -> Sequence[Judging]:
        return [self.judging] if self.judging else self.elsewhere


@dataclass(frozen=True, slots=True)
class Member:
    id: str
    kind: Kind
    sides: Sides
    cells: Sequence[Cell]
    """One for each side. A task's item, which has no replies, has none."""
    marks: Sequence[Mark]
    remark: str = ""


def pair_member(pair: Pair, sides: Sides) -> Member:
    tags, marks = [], list(marks_of_samples(pair.id, sides))
    if (gap := pair.difference) is not None:
        lead = (gap < 0) - (gap > 0) if sides.amount else sign(gap)
        tags += [{1: "won", 0: "tied", -1: "lost"}[lead], *["differ"] * bool(lead)]
    if sides.judging:
        judged = [sides.judging.pairs.get((pair.id, index), {}) for index in range(pair.baseline.total)]
        tags += ["flipped"] * any(map(flipped, judged))
    marks += marks_of_judgments(pair.id, sides, pair.baseline.total)
    marks += [("only", tag) for tag in (*tags, *["failed"] * pair.failed)]
    return Member(pair.id, pair.kind, sides, (pair.baseline, pair.candidate), tuple(marks))


def marks_of_samples(id: str, sides: Sides) -> Iterator[Mark]:
    for run, key in zip(sides.runs, sides.keys, strict=False):
        for index in range(run.expected(run.items[id]) if id in run.items else 1):
            yield from marks_of_sample(run, key, id, index)


def marks_of_sample(run: Run, key: MeasureKey | None, id: str, index: int) -> Iterator[Mark]:
    if id not in run.items or (sample := run.items[id].sample(index)) is None:
        yield "cause", "missing"
        return
    if sample.status != "ok":
        yield "cause", sample.status
        return
    if sample.stop != "end":
        yield "cause", sample.stop
    grade = sample.on(key)
    if grade.grade_status != "ok" and run.kind(id, key) in ("rule", "rubric"):
        failure = grade.grade_status or (key and sample.on(MeasureKey(key.grader)).grade_status)
        yield "cause", "unreadable" if failure == "ok" else failure or "missing"
    if grade.doubtful:
        yield "only", "doubtful"
    if len({value >= 0.5 for value in (grade.members or {}).values() if value is not None}) > 1:
        yield "only", "split"


def marks_of_judgments(id: str, sides: Sides, samples: int) -> Iterator[Mark]:
    for _, judgment in judgments_of(id, sides, samples):
        if judgment.status != "ok":
            yield "cause", f"judge-{judgment.status}"
        if len({each.winner for each in (judgment.members or {}).values() if each.winner}) > 1:
            yield "only", "split"


def judgments_of(id: str, sides: Sides, samples: int) -> Iterator[tuple[Judging, JudgmentSummary]]:
    for judging in sides.judgings:
        for index in range(samples):
            yield from ((judging, judgment) for judgment in judging.pairs.get((id, index), {}).values())
