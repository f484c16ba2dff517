"""The items of one run."""

from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.analysis.cells import Cells, item_cells
from harness.analysis.curves import Curve, pass_curves
from harness.analysis.filters import ItemFilter
from harness.analysis.metrics import Metric, extremes
from harness.analysis.sequential import reach
from harness.analysis.spending import amount, taken
from harness.models.prices import Price
from harness.store.arrays import Samples, expected_counts, item_kinds
from harness.store.judgings import Judging
from harness.store.measures import BUILT_IN, MeasureKey
from harness.store.packed import Ints, rows_where
from harness.store.runs import Run
from harness.store.summaries import KINDS, PAIRWISE, RULE, STOPS
from harness.workflows.context import Context
from harness.workflows.judging_progress import judged_summary, latest_judging
from harness.workflows.lists.base import Lists
from harness.workflows.lists.listing import Listing
from harness.workflows.lists.members import Marks, Member, Members, Sides, mark_judgments, mark_samples


class RunItems(Lists):
    def __init__(self, context: Context, run: Run) -> None:
        super().__init__(context.logs, {"measure": list(dict.fromkeys([*run.measures, *BUILT_IN]))})
        self.run, self._context = run, context
        self.match = latest_judging(context.logs, run)
        self.summary = judged_summary(context, run, self.match)
        self.has_replies = bool((Samples.of(run.items)["length"] >= 0).any())

    def open(self, chosen: ItemFilter) -> Listing:
        name, prices = chosen.measure or self.run.primary, self._context.limits.prices
        if name not in self.run.measures:
            return amount_listing(self.run, name, prices)
        return run_listing(self.run, name, self.match.judging if self.match else None)

    @cached_property
    def pass_curves(self) -> dict[str, Curve]:
        return pass_curves(self.run, self.summary)


def run_listing(
    run: Run,
    measure: str | None = None,
    judging: Judging | None = None,
    ids: Iterable[str] | None = None,
) -> Listing:
    """On the primary measure in the order of dispatch, and on any other the lowest first."""
    key = run.measures[measure] if measure else None
    rows = _rows(run, key) if ids is None else run.items.ids.rows_of(list(ids))
    cells, graded = _cells(run, key, rows), bool((item_kinds(run, key)[rows] != PAIRWISE).any())
    sides = Sides([run], [run.name], keys=[key], elsewhere=[judging] if judging and not key else ())
    members = _members(sides, rows, item_kinds(run, key)[rows], cells)
    offered = {"only": [*["wrong"] * graded, "failed", "missing"]}
    about = "An item is wrong if any of its samples got the lowest score." * graded
    if key is None:
        return Listing(members, offered, about, run.primary)
    return Listing(
        members, offered, f"The lowest on {measure} first. {about}", str(measure), _by_value(cells, 1)
    )


def every_member(run: Run) -> Members:
    """On the primary measure, with the items that an early stop spared."""
    rows = np.arange(len(run.items), dtype=np.int32)
    return _members(Sides([run], [run.name]), rows, item_kinds(run), _cells(run, None, rows))


def _rows(run: Run, key: MeasureKey | None) -> Ints:
    return rows_where(item_kinds(run, key)[: reach(run)] >= 0)


def _cells(run: Run, key: MeasureKey | None, rows: Ints) -> Cells:
    return item_cells(run, Metric(), extremes([run], [key]), False, key).where(rows)


def _members(sides: Sides, rows: Ints, kinds: NDArray[np.int8], cells: Cells) -> Members:
    run, key, marks = sides.runs[0], sides.keys[0], Marks(len(rows))
    ids, samples = run.items.ids.named(rows), Samples.of(run.items)
    mark_samples(marks, run, key, rows)
    for judging in sides.judgings:
        mark_judgments(
            marks, judging, judging.pairs.ids.rows_of(run.items.ids)[rows], expected_counts(run)[rows]
        )
    for cause in [value for name, value in marks if name == "cause" and value not in STOPS]:
        marks.add(("only", "missing" if cause == "missing" else "failed"), marks.has(("cause", cause)))
    if bounds := run.bounds(key):
        marks.add(("only", "wrong"), samples.count(samples.scores(key) == bounds[0])[rows])
    for place, kind in enumerate(KINDS):
        marks.add(("kind", kind), kinds == place)
    return Members.of_one(ids, sides, marks, lambda n: Member(ids[n], KINDS[kinds[n]], sides, [cells.at(n)]))


def amount_listing(run: Run, name: str, prices: Mapping[str, Price]) -> Listing:
    rows, (means, known) = _rows(run, None), taken(run, name, prices)
    cells = Cells.of_values(means, means, means, known, expected_counts(run)).where(rows)
    sides = Sides([run], [run.name], amount=partial(amount, measure=name, prices=prices))
    members = _members(sides, rows, np.full(len(rows), RULE, np.int8), cells)
    offered = {"only": ["wrong", "failed", "missing"]}
    return Listing(members, offered, f"The most {name} first.", name, _by_value(cells, -1))


def _by_value(cells: Cells, direction: int) -> list[NDArray[Any]]:
    return [~cells.has_value, direction * cells.under("found")]
