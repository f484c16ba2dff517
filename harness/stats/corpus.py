"""Figures of a whole set of items that are no plain mean: a macro average, macro-F1, and functions of totals.

Each is turned into one pseudo-value for each item. Their mean is the figure and their spread is its variance, so
the score interval, pairing and clusters apply to them as they do to scores.

The bounds widen with the weight of the smallest group or class, so a tiny group widens the interval.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from harness.stats.inputs import Bounds, Codes, Floats, Labels, groups, is_constant
from harness.stats.means import CHANGES_TO_TRUST_RANGE, Method, clipped, observed_bounds, wald, widest
from harness.stats.resampling import figure_test
from harness.stats.results import Estimate, Paired, Undefined
from harness.stats.sampling import degrees_of_freedom, design_effect, too_few
from harness.stats.score import Distribution

_EASING = 2
"""Added to the size of a group, since the score interval imagines more unseen items than a tiny group has."""


class CorpusStatistic(ABC):
    @abstractmethod
    def of(self, counts: Floats) -> float:
        """Its value if each item were there so many times."""

    @abstractmethod
    def influence(self) -> Floats:
        """How far each item pulls it, times the number of items."""

    @property
    @abstractmethod
    def strata(self) -> Codes:
        """Each item's group, where the groups weigh equally."""

    @cached_property
    def value(self) -> float:
        return self.of(np.ones(len(self.strata)))

    @cached_property
    def pseudo_values(self) -> Floats:
        influence = self.influence()
        return np.asarray(self.value + influence - influence.mean())

    @cached_property
    def weights(self) -> Floats:
        sizes = np.bincount(self.strata)
        return np.asarray(1 / (np.count_nonzero(sizes) * sizes[self.strata]))

    def ends(self, bounds: Bounds) -> Bounds:
        """The pseudo-values of the worst and the best item that the sample may have missed, in its smallest group."""
        sizes = np.unique(self.strata, return_counts=True)[1]
        leverage = max(1.0, (sizes.sum() + _EASING) / (len(sizes) * (sizes.min() + _EASING)))
        low, high = (self.value + leverage * (end - self.value) for end in bounds)
        return low, high


@dataclass(frozen=True)
class MacroMean(CorpusStatistic):
    """The mean of the groups' means. With groups of one size, its pseudo-values are the values."""

    values: Floats
    group: Codes

    @property
    def strata(self) -> Codes:
        return self.group

    def of(self, counts: Floats) -> float:
        sizes = np.bincount(self.group, counts)
        return float((np.bincount(self.group, counts * self.values)[sizes > 0] / sizes[sizes > 0]).mean())

    def influence(self) -> Floats:
        return np.asarray(len(self.values) * self.weights * (self.values - self.value))


@dataclass(frozen=True)
class MacroF1(CorpusStatistic):
    """The mean F1 of the classes that are true or predicted somewhere. The samples of an item share its weight."""

    truth: Codes
    """By item."""
    item: Codes
    predicted: Codes
    """By sample, as `item` is. -1 is no class."""

    @cached_property
    def _cells(self) -> tuple[Codes, Codes, Floats, Floats]:
        """For each item and each class that it touches: what it adds to 2 TP, and to 2 TP + FP + FN."""
        share, named = 1 / np.bincount(self.item)[self.item], self.predicted >= 0
        items = np.concatenate([np.arange(len(self.truth)), self.item[named]])
        classes = np.concatenate([self.truth, self.predicted[named]])
        sizes = np.concatenate([np.ones(len(self.truth)), share[named]])
        hits = 2 * sizes * (classes == self.truth[items]) * (np.arange(len(items)) >= len(self.truth))
        width = int(classes.max()) + 1
        keys, cell = np.unique(items * width + classes, return_inverse=True)
        hit, size = (np.bincount(cell, each).astype(float) for each in (hits, sizes))
        return keys // width, keys % width, hit, size

    @property
    def strata(self) -> Codes:
        return self.truth

    def of(self, counts: Floats) -> float:
        item, label, hits, sizes = self._cells
        hit, size = np.bincount(label, hits * counts[item]), np.bincount(label, sizes * counts[item])
        return float((hit[size > 0] / size[size > 0]).mean())

    def influence(self) -> Floats:
        item, label, hits, sizes = self._cells
        hit, size = np.bincount(label, hits)[label], np.bincount(label, sizes)[label]
        figure, classes, left = self.value, len(set(label.tolist())), size - sizes
        # By the jackknife. A class that goes with its only item leaves the others' mean.
        without = np.where(left > 1e-9, (hit - hits) / np.maximum(left, 1e-9), figure)
        change = (hit / size - without) / classes
        # A class that is never true scores 0 however seldom it is predicted, so those predictions share its cost.
        stray = ~np.isin(label, self.truth)
        change[stray] = -figure / max(classes - 1, 1) * (sizes / size)[stray]
        return np.asarray((len(self.truth) - 1) * np.bincount(item, change))


@dataclass(frozen=True)
class OfTotals(CorpusStatistic):
    """A function of the sums of the items' counts, as BLEU is. Its pseudo-values are the jackknife's."""

    rows: Floats
    function: Callable[[list[float]], float]

    @property
    def strata(self) -> Codes:
        return np.zeros(len(self.rows), np.intp)

    def of(self, counts: Floats) -> float:
        return self.function((counts @ self.rows).tolist())

    def influence(self) -> Floats:
        rest = (self.rows.sum(axis=0) - self.rows).round(9).tolist()
        return np.asarray((1 - len(self.rows)) * np.array([self.function(row) for row in rest]))


@dataclass(frozen=True)
class Gap(CorpusStatistic):
    """The candidate's figure minus the baseline's, on the same items."""

    baseline: CorpusStatistic
    candidate: CorpusStatistic

    @property
    def strata(self) -> Codes:
        return self.baseline.strata

    def of(self, counts: Floats) -> float:
        return self.candidate.of(counts) - self.baseline.of(counts)

    def influence(self) -> Floats:
        return self.candidate.pseudo_values - self.baseline.pseudo_values


def corpus_estimate(
    figure: CorpusStatistic, bounds: Bounds | None, clusters: Labels | None = None, *, level: float = 0.95
) -> Estimate:
    """The interval of one system's figure."""
    values, codes = figure.pseudo_values, groups(clusters, figure.strata)
    if bounds is None:
        return _by_t(figure, codes, level).difference
    if too_few(len(values), codes):
        return widest(figure.value, bounds, level, "score", len(values)).difference
    low, high = figure.ends(bounds)
    sample = Distribution.of(_steadied(figure), (min(low, values.min()), max(high, values.max())), codes)
    return clipped(Paired(sample.interval(figure.value, level, "score", len(values)), 1), bounds).difference


def corpus_difference(
    gap: CorpusStatistic,
    bounds: Bounds | None,
    clusters: Labels | None = None,
    *,
    level: float = 0.95,
    method: Method = "score",
) -> Paired:
    """A `Gap`, or a `MacroMean` of paired differences, tested against zero."""
    values, codes, n = _steadied(gap), groups(clusters, gap.strata), len(gap.strata)
    if is_constant(values) and not too_few(n, codes):
        # Without any spread, t and the bootstrap would give an interval of no width.
        size = abs(gap.value) or 1.0
        method, bounds = "score", bounds or (-size, size)
    if bounds and too_few(n, codes):
        return widest(gap.value, bounds, level, "score", n)
    if method == "bootstrap" and not too_few(n, codes):
        return figure_test(gap.of, n, codes, level)
    if bounds is None or method == "t":
        return clipped(_by_t(gap, codes, level), bounds or (-math.inf, math.inf))
    # An item that moved the gap far one way could as well have moved it as far the other way.
    (low, high), farthest = _ends_of_gap(gap, bounds), float(np.abs(values).max())
    sample = Distribution.of(values, (min(low, -farthest), max(high, farthest)), codes)
    return clipped(sample.test(gap.value, 0, level, method, n), bounds)


def _ends_of_gap(gap: CorpusStatistic, bounds: Bounds) -> Bounds:
    """Once enough items differ, those seen show how far one can."""
    if isinstance(gap, MacroMean):
        return gap.ends(observed_bounds(gap.values, bounds))
    if isinstance(gap, Gap) and isinstance(gap.baseline, OfTotals) and isinstance(gap.candidate, OfTotals):
        changes = (gap.baseline.rows != gap.candidate.rows).any(axis=1).sum()
        if changes >= CHANGES_TO_TRUST_RANGE and (farthest := float(np.abs(gap.pseudo_values).max())) > 1e-6:
            return -farthest, farthest
    return gap.ends(bounds)


def _steadied(figure: CorpusStatistic) -> Floats:
    """Its pseudo-values, all equal if they differ only by rounding."""
    values = figure.pseudo_values
    return np.full(len(values), figure.value) if np.ptp(values) < 1e-9 * np.abs(values).max() else values


def _by_t(figure: CorpusStatistic, codes: Codes | None, level: float) -> Paired:
    """With Satterthwaite's degrees of freedom, which are few if a few items carry much of the weight."""
    values, squares = figure.pseudo_values, figure.weights**2
    if too_few(n := len(values), codes):
        unit = "item" if codes is None else "cluster"
        raise Undefined(f"1 {unit} gives no interval for unbounded scores. Add more, or declare bounds.")
    freedom = min(degrees_of_freedom(codes), max(1.0, float(squares.sum() ** 2 / (squares @ squares)) - 1))
    error = math.sqrt(values.var(ddof=1) * design_effect(values, codes) / n)
    return wald(figure.value, error, freedom, 0, level, "t", n)
