"""One value for each item, as arrays, so that many subsets of the items are cheap to estimate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from harness import stats
from harness.analysis.cells import Cells, item_cells
from harness.analysis.compare.result import Rule
from harness.analysis.metrics import Bounds, Cell, Metric, clusters_in, extremes
from harness.analysis.sequential import reach
from harness.errors import InputError
from harness.stats import Estimate, Paired
from harness.stats.inputs import Codes, Floats, Labels, encode
from harness.stats.means import clipped, wald
from harness.stats.sampling import degrees_of_freedom, design_effect, too_few
from harness.store.arrays import item_kinds
from harness.store.packed import Ints, Mask, rows_where
from harness.store.runs import Run
from harness.store.summaries import PAIRWISE


@dataclass(frozen=True)
class Observations:
    values: Floats
    """NaN where an item has no score."""
    low: Floats
    high: Floats
    """The range in which its failures leave each item."""
    failed: Mask
    clusters: Codes | None
    bounds: Bounds | None

    @classmethod
    def of(cls, cells: Cells, clusters: Labels | None, bounds: Bounds | None) -> Self:
        codes = None if clusters is None else encode(clusters, "clusters")[0]
        return cls(cells["value"], cells["low"], cells["high"], cells.failed, codes, bounds)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Mask | Codes) -> "Observations":
        clusters = None if self.clusters is None else self.clusters[index]
        arrays = self.values[index], self.low[index], self.high[index], self.failed[index]
        return Observations(*arrays, clusters, self.bounds)

    def __sub__(self, other: Self) -> "Observations":
        bounds = self.bounds and (self.bounds[0] - self.bounds[1], self.bounds[1] - self.bounds[0])
        arrays = self.values - other.values, self.low - other.high, self.high - other.low
        return Observations(*arrays, self.failed | other.failed, self.clusters, bounds)

    @property
    def has_score(self) -> Mask:
        return ~np.isnan(self.values)

    @property
    def failures(self) -> int:
        return int(self.failed.sum())

    def scored(self) -> "Observations":
        known = self.has_score
        return self if known.all() else self[known]

    def mean(self, level: float) -> Estimate | None:
        known = self.scored()
        return stats.mean(known.values, self.bounds, known.clusters, level=level) if known._enough() else None

    def against_zero(self, level: float) -> Paired | None:
        known = self.scored()
        if not known._enough():
            return None
        return stats.difference(known.values, self.bounds, known.clusters, level=level)

    def survives_failures(self, rule: Rule) -> bool:
        """Whether a difference keeps its side of zero when every failure goes against it."""
        if rule.missing != "worst" or not self.failed.any():
            return True
        positive = self.scored().values.mean() > 0
        worst = replace(self, values=self.low if positive else self.high).against_zero(rule.level)
        return worst is not None and (worst.difference.low > 0 if positive else worst.difference.high < 0)

    def _enough(self) -> bool:
        return len(self) > 0 if self.bounds else not too_few(len(self), self.clusters)


def gap(first: Observations, second: Observations, level: float) -> Paired | None:
    """The difference between the means of two separate sets of items. None if either is one item or cluster."""
    sides = first.scored(), second.scored()
    if any(too_few(len(side), side.clusters) for side in sides):
        return None
    weights = np.array([design_effect(side.values, side.clusters) / len(side) for side in sides])
    sizes = np.array([len(side) for side in sides])
    variances = np.array([side.values.var(ddof=1) for side in sides])
    value, n = float(sides[0].values.mean() - sides[1].values.mean()), int(sizes.sum())
    pooled = ((sizes - 1) @ variances + value**2 * sizes.prod() / n) / (n - 1)
    # Welch's variance is too small for a few items that happen to agree, and the pooled one for a few that
    # vary more than the rest. The floor keeps rounding in equal values from passing for a gap.
    error = max(math.sqrt(max(weights @ variances, pooled * weights.sum())), 1e-12)
    freedom = min(min(len(side) - 1, degrees_of_freedom(side.clusters)) for side in sides)
    result = wald(value, error, freedom, 0, level, "t", n)
    bounds = first.bounds
    return clipped(result, (bounds[0] - bounds[1], bounds[1] - bounds[0])) if bounds else result


def adjust(tests: Sequence[Paired | None]) -> list[float | None]:
    """Holm's p-values over the tests that could be made."""
    adjusted = iter(stats.holm([test.p_value for test in tests if test]))
    return [next(adjusted) if test else None for test in tests]


def significant(p_value: float | None, level: float) -> bool:
    return p_value is not None and p_value < 1 - level


def _graded(run: Run, rule: Rule) -> tuple[Ints, Cells]:
    """The items that have a score of their own, or should have. Those that an early stop spared are left out."""
    metric = Metric.parse(rule.metric)
    metric.require_mean("A diagnosis")
    rows = rows_where(item_kinds(run)[: reach(run)] != PAIRWISE)
    if not (cells := item_cells(run, metric, extremes([run]), rule.missing == "zero").where(rows)):
        raise InputError(f"{run.name} has no scores of its own. Grade it with `harness score`.")
    if not cells.has_value.any():
        raise InputError(f"No item of {run.name} has a score. Repeat the run to try its failures again.")
    return rows, cells


def cells_of(run: Run, rule: Rule) -> dict[str, Cell]:
    rows, cells = _graded(run, rule)
    return cells.by_id(run.items.ids.named(rows))


def observe(run: Run, rule: Rule) -> tuple[list[str], Observations]:
    rows, cells = _graded(run, rule)
    return run.items.ids.named(rows), Observations.of(cells, clusters_in(run, rows), run.header.bounds)
