"""What a list holds of each item: whose replies, their values, and the filters that it answers to."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from harness.analysis.metrics import Cell
from harness.analysis.pair_values import Pairs
from harness.analysis.pairs import flipped
from harness.analysis.result import signs
from harness.records import Kind, Sample
from harness.store.arrays import Samples, expected_counts, item_kinds
from harness.store.judgings import Judging
from harness.store.labels import Labels
from harness.store.measures import MeasureKey
from harness.store.packed import Ints, Mask, alike, take
from harness.store.picks import JudgmentSummary, Orders
from harness.store.runs import Run
from harness.store.summaries import KINDS

Mark = tuple[str, str]
"""A condition of a filter and its value, such as ("only", "lost"). An item has it once for each sample or call."""


class Marks(dict[Mark, Ints]):
    """How often each item of a list has each mark. A mark that none has is left out."""

    def __init__(self, size: int) -> None:
        self.size = size

    def add(self, mark: Mark, times: Ints | Mask) -> None:
        if times.any():
            self[mark] = self.times(mark) + times.astype(np.int32)

    def times(self, mark: Mark) -> Ints:
        return self[mark] if mark in self else np.zeros(self.size, np.int32)

    def has(self, mark: Mark) -> Mask:
        return self.times(mark) > 0

    def add_each(self, marks: Iterable[tuple[int, Mark]]) -> None:
        """Each with the position of its item."""
        positions = defaultdict(list)
        for position, mark in marks:
            positions[mark].append(position)
        for mark, own in positions.items():
            self.add(mark, np.bincount(own, minlength=self.size).astype(np.int32))

    def add_groups(self, marks: Sequence[Sequence[Mark]], groups: Ints, items: Ints, rows: Ints) -> None:
        """For samples or judgments that are each of one of `items`, and have the marks of their group.

        `rows` are the list's items, in the same numbers as `items`.
        """
        for mark in {mark for own in marks for mark in own}:
            times = np.array([own.count(mark) for own in marks])[groups]
            self.add(mark, take(np.bincount(items, times).astype(np.int32), rows, 0))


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
    remark: str = ""


@dataclass(frozen=True)
class Members:
    """The items of a list. Only one that is shown becomes a `Member`."""

    ids: Sequence[str]
    sides: dict[Sides, Mask]
    """The items that show each. An audit of samples may hold an id once for each system."""
    marks: Marks
    at: Callable[[int], Member]

    @classmethod
    def of(cls, marked: Sequence[tuple[Member, Sequence[Mark]]]) -> Self:
        members, marks = [member for member, _ in marked], Marks(len(marked))
        marks.add_each(
            (n, mark) for n, (each, own) in enumerate(marked) for mark in (*own, ("kind", each.kind))
        )
        sides = {
            own: np.array([each.sides is own for each in members])
            for own in dict.fromkeys(each.sides for each in members)
        }
        return cls([each.id for each in members], sides, marks, members.__getitem__)

    @classmethod
    def of_one(cls, ids: Sequence[str], sides: Sides, marks: Marks, at: Callable[[int], Member]) -> Self:
        """Where all show the same systems."""
        return cls(ids, {sides: np.ones(len(ids), bool)} if ids else {}, marks, at)

    def __len__(self) -> int:
        return len(self.ids)


def pair_members(pairs: Pairs, sides: Sides) -> Members:
    marks, totals = Marks(len(pairs)), pairs.baseline["total"]
    for run, key in zip(sides.runs, sides.keys, strict=False):
        mark_samples(marks, run, key, pairs.rows_in(run.items.ids))
    for judging in sides.judgings:
        rows = pairs.rows_in(judging.pairs.ids)
        mark_judgments(marks, judging, rows, totals, with_flips=judging is sides.judging)
    leads = -np.sign(pairs.differences) if sides.amount else signs(pairs.differences)
    tags = {"won": leads > 0, "tied": leads == 0, "lost": leads < 0, "differ": np.abs(leads) > 0}
    for tag, holds in (tags | {"failed": pairs.failed}).items():
        marks.add(("only", tag), holds)
    for kind in KINDS:
        marks.add(("kind", kind), pairs.are(kind))

    def member(position: int) -> Member:
        pair = pairs.at(position)
        return Member(pair.id, pair.kind, sides, (pair.baseline, pair.candidate))

    return Members.of_one(pairs.ids, sides, marks, member)


def mark_samples(marks: Marks, run: Run, key: MeasureKey | None, rows: Ints) -> None:
    """Add `marks_of_sample` for every sample that is expected of the items in these rows."""
    samples, totals = Samples.of(run.items), expected_counts(run)
    is_due = samples.index < totals[samples.item]
    first, groups = alike(
        is_due,
        samples["status"],
        samples["stop"],
        item_kinds(run, key)[samples.item],
        samples.grade("status", key),
        samples.grade("status", key and MeasureKey(key.grader)),
        samples.grade("doubtful", key),
        *samples.members(key),
    )
    ids = run.items.ids.named(samples.item[first])
    own = [
        list(marks_of_sample(run, key, id, int(samples.index[place]))) if is_due[place] else []
        for id, place in zip(ids, first, strict=True)
    ]
    marks.add_groups(own, groups, samples.item, rows)
    marks.add(("cause", "missing"), take(totals - samples.count(is_due), rows, 1))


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


def mark_judgments(
    marks: Marks, judging: Judging, rows: Ints, totals: Ints, *, with_flips: bool = False
) -> None:
    """Add `marks_of_judgments` for the first `totals` pairs of the items in these rows of a judging."""
    judged, due = judging.pairs.judged(), np.zeros(len(judging.pairs.ids), np.int32)
    due[rows[rows >= 0]] = totals[rows >= 0]
    is_due = judged.sample < due[judged.item]
    own = [
        [*marks_of_judgments(orders), *[("only", "flipped")] * (with_flips and flipped(orders))]
        for orders in judged.opinions
    ]
    marks.add_groups(own, judged.opinion[is_due], judged.item[is_due], rows)


def marks_of_judgments(orders: Orders) -> Iterator[Mark]:
    for judgment in orders.values():
        if judgment.status != "ok":
            yield "cause", f"judge-{judgment.status}"
        if len({each.winner for each in (judgment.members or {}).values() if each.winner}) > 1:
            yield "only", "split"


def judgments_of(id: str, sides: Sides, samples: int) -> Iterator[tuple[Judging, JudgmentSummary]]:
    for judging in sides.judgings:
        for index in range(samples):
            yield from ((judging, judgment) for judgment in judging.pairs.get((id, index), {}).values())
