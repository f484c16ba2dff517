"""One measure through a series of runs, and the changes in it that survive the checks."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import compress
from statistics import fmean

import numpy as np

from harness.analysis.cells import Cells, item_cells
from harness.analysis.checks.base import Setting
from harness.analysis.compare.findings import find
from harness.analysis.compare.result import Rule
from harness.analysis.history.steps import MeasureGrid, Step
from harness.analysis.metrics import Cell, Metric, declared_bounds, extremes
from harness.analysis.pairs import Pairing, RunPair
from harness.analysis.result import Reason, side
from harness.analysis.sequential import shuffled
from harness.analysis.spending import taken
from harness.models.prices import Price
from harness.records import Item
from harness.store.arrays import Samples, item_kinds, sample_counts
from harness.store.packed import Mask
from harness.store.runs import Run
from harness.store.summaries import RUBRIC, RULE

ItemKey = tuple[str, int]
"""An id, and a hash of the question and its answers. An item that was edited is another item."""


@dataclass(frozen=True)
class RunValues:
    """One run's values on one measure, for the items that it was asked."""

    run: Run
    cells: Mapping[ItemKey, Cell]


def keys_of(run: Run) -> list[ItemKey]:
    return list(zip(run.items, run.items.rows.column("with_answers").tolist(), strict=True))


def graded_column(run: Run, name: str) -> RunValues:
    measure = run.measures[name]
    asked = (sample_counts(run) > 0) & np.isin(item_kinds(run, measure), (RULE, RUBRIC))
    return _column(run, item_cells(run, Metric(), extremes([run], [measure]), False, measure), asked)


def built_in_column(run: Run, name: str, prices: Mapping[str, Price]) -> RunValues:
    """Empty unless the measure is known for every reply."""
    means, known = taken(run, name, prices)
    if known.sum() < Samples.of(run.items).replied.sum():
        return RunValues(run, {})
    return _column(run, Cells.of_values(means, means, means, known, known), known > 0)


def _column(run: Run, every: Cells, chosen: Mask) -> RunValues:
    return RunValues(run, dict(compress(zip(keys_of(run), every, strict=True), chosen.data)))


def table_of(columns: Sequence[RunValues], name: str) -> MeasureGrid:
    holders = {key: column.run for column in columns for key in column.cells}
    clusters = {key: run.items[key[0]].cluster for key, run in holders.items()}
    places = {
        item.id: number
        for number, item in enumerate(
            shuffled(Item(id=id, input="", cluster=c) for (id, _), c in clusters.items())
        )
    }
    keys = sorted(clusters, key=lambda key: (places[key[0]], key))
    values = [[own.value if (own := column.cells.get(key)) else None for column in columns] for key in keys]
    runs = [column.run for column in columns]
    bounds = declared_bounds(runs, [run.measures[name] for run in runs]) if name in runs[0].measures else None
    return MeasureGrid(
        np.array(values, float),
        [clusters[key] for key in keys],
        bounds[1] - bounds[0] if bounds else None,
        [run.header.sequential for run in runs],
    )


def objection(step: Step, columns: Sequence[RunValues], name: str, rule: Rule) -> Reason | None:
    """Why a comparison would not name this winner. It is made on each item's mean on either side of the step."""
    start, at, end = step.window
    sides = columns[start:at][::-1], columns[at:end]
    before, after = (_pooled(own) for own in sides)
    # The checks that read replies need two runs: the nearest to the step among those with the most items.
    shared = before.keys() & after.keys()
    first, second = (max(own, key=lambda column: len(shared & column.cells.keys())) for own in sides)
    keys = {key[0]: key for key in first.cells if key in second.cells}
    if len(keys) < 2:
        return Reason(code="items", message="The runs on its two sides share too few items to be checked.")
    pairing = Pairing(RunPair(_only(first.run, keys), _only(second.run, keys)), rule, name)
    pairs = pairing.pairs_in(pairing.planned)
    pairs = replace(
        pairs,
        baseline=Cells.of(before[keys[id]] for id in pairs.ids),
        candidate=Cells.of(after[keys[id]] for id in pairs.ids),
    )
    finding = find(pairs, Setting(pairing, ("the system before", "the system after"), rule))[0]
    return (
        None
        if finding.verdict == ("better" if side(step.difference) > 0 else "worse")
        else finding.reasons[0]
    )


def _only(run: Run, ids: Mapping[str, object]) -> Run:
    part = copy(run)
    part.items = run.items.only(id for id in run.items if id in ids)
    return part


def _pooled(columns: Sequence[RunValues]) -> dict[ItemKey, Cell]:
    def mean(values: Iterable[float | None]) -> float | None:
        known = [value for value in values if value is not None]
        return fmean(known) if known else None

    pooled = {}
    for key in {key for column in columns for key in column.cells}:
        cells = [column.cells[key] for column in columns if key in column.cells]
        scored = [each for each in cells if each.value is not None]
        doubtful = sum(each.doubtful for each in cells)
        pooled[key] = Cell(
            mean(each.value for each in cells),
            fmean(each.low for each in cells),
            fmean(each.high for each in cells),
            sum(each.scored for each in cells),
            sum(each.total for each in cells),
            mean(each.length for each in cells),
            min(doubtful, 1),
            (fmean(c.under("wrong") for c in scored), fmean(c.under("right") for c in scored))
            if doubtful and scored
            else None,
        )
    return pooled
