"""Where a series of runs steps up or down, allowing for every place that is searched.

Each test is of one number for each item: its mean over some runs, less its mean over the runs before them. Items
are the units, so it does not matter how far the runs depend on each other, as they do when replies are reused. The
tests are fixed beforehand and share the error rate by Bonferroni's method: half goes to the splits of the whole
series, and half to shorter windows, which find a change that was soon undone.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from harness import stats
from harness.analysis.metrics import clusters_of
from harness.analysis.result import side
from harness.analysis.sequential import DispatchOrder
from harness.stats import Estimate
from harness.stats.inputs import Floats
from harness.stats.means import observed_bounds
from harness.stats.sampling import critical

_WIDTHS = (1, 3, 9, 27)
_PLAUSIBLE = 7.35
"""How far z squared may fall short of the best place's: the 95% point for one step, -2 log(1 - sqrt(0.95))."""
_FEWEST_FOR_DRIFT = 5
_MOST_CELLS = 2_000_000
"""Of items times windows, in memory at once."""


class Window(NamedTuple):
    """The runs from `start` up to `at`, against those from `at` up to `end`."""

    start: int
    at: int
    end: int


@dataclass(frozen=True)
class Step:
    window: Window
    """It reaches to the neighbouring steps."""
    before: float
    difference: Estimate
    earliest: int
    latest: int
    gradual: bool


class MeasureGrid:
    """One measure: a row for each item, in dispatch order, and a column for each run. NaN is no value.

    `span` is the range of a score, if it has one. `sequential` says which runs could stop early.
    """

    def __init__(
        self, values: Floats, clusters: Sequence[str | None], span: float | None, sequential: Sequence[bool]
    ) -> None:
        self._clusters, self._sequential = clusters, sequential
        self.runs = values.shape[1]
        self._known, self._values = ~np.isnan(values), np.nan_to_num(values)
        # By run, so that a window is a difference of two rows.
        self._sums, self._counts = (
            np.vstack([np.zeros(len(values)), np.cumsum(each.T, axis=0)])
            for each in (self._values, self._known)
        )
        ranges = np.nan_to_num(np.fmax.reduce(values, axis=1) - np.fmin.reduce(values, axis=1))
        self._range = observed_bounds(ranges, (-span, span))[1] if span else float(ranges.max())

    def _sides(self, windows: Sequence[Window]) -> tuple[Floats, Floats, Floats]:
        """For each window and item: the mean before, the difference, and its weight. That is 0 if a side is empty."""
        start, at, end = np.array(windows).T
        before, after = self._counts[at] - self._counts[start], self._counts[end] - self._counts[at]
        old = (self._sums[at] - self._sums[start]) / np.maximum(before, 1)
        new = (self._sums[end] - self._sums[at]) / np.maximum(after, 1)
        weights = before * after / np.maximum(before + after, 1)
        # Running sums leave rounding errors, which must not pass for a tiny and steady difference.
        is_real = (weights > 0) & (np.abs(new - old) > 1e-9 * np.abs(old) + 1e-9 * self._range)
        return old, np.where(is_real, new - old, 0.0), weights

    def strengths(self, windows: Sequence[Window]) -> tuple[Floats, Floats]:
        """For each window, a quick z that ignores clusters and bounds, and the sum of squares that a step explains."""
        size, found = max(1, _MOST_CELLS // len(self._values)), []
        for first in range(0, len(windows), size):
            _, gaps, weights = self._sides(windows[first : first + size])
            total, n = gaps.sum(axis=1), np.maximum((weights > 0).sum(axis=1), 1)
            spread = np.maximum((gaps**2).sum(axis=1) - total**2 / n, 1e-12 * total**2 + 1e-300)
            fit = (gaps * weights).sum(axis=1) ** 2 / np.maximum(weights.sum(axis=1), 1e-300)
            found.append([np.abs(total) / np.sqrt(spread), fit])
        z, fits = np.hstack(found)
        return z, fits

    def drift(self, start: int, end: int) -> float:
        """The sum of squares that a straight line explains."""
        known, times = self._known[:, start:end], np.arange(end - start)
        centred = known * (times - (known @ times / np.maximum(known.sum(axis=1), 1))[:, None])
        return float((centred * self._values[:, start:end]).sum() ** 2 / max((centred**2).sum(), 1e-300))

    def before(self, window: Window) -> float:
        (old,), _, (weights,) = self._sides([window])
        return float(old[weights > 0].mean())

    def difference(self, window: Window, error: float) -> Estimate | None:
        """None if the two sides share no item, or nothing ever differs."""
        _, (gaps,), (weights,) = self._sides([window])
        if not ((rows := np.flatnonzero(weights)).size and self._range):
            return None
        ids, level = list(map(str, rows)), 1 - max(error, 1e-12)
        # Beside what was seen, the interval allows for one rare score in a run of the shorter side.
        reach = max(np.abs(gaps).max(), self._range / min(window.at - window.start, window.end - window.at))
        if any(self._sequential[window.start : window.end]):
            order = DispatchOrder({str(row): cluster for row, cluster in enumerate(self._clusters)})
            values = dict(zip(ids, gaps[rows].tolist(), strict=True))
            return order.difference(values, max(reach, self._range), level).difference
        groups = clusters_of(ids, [self._clusters[row] for row in rows.tolist()])
        return stats.mean(gaps[rows], (-reach, reach), groups, level=level)


def find_steps(table: MeasureGrid, error: float) -> list[Step]:
    """If the series is flat, the chance of finding any is at most `error`."""
    if (runs := table.runs) < 2:
        return []
    short = {
        Window(max(at - before, 0), at, min(at + after, runs))
        for at, before, after in product(range(1, runs), _WIDTHS, _WIDTHS)
    } - set(_splits(0, runs))
    whole_error = error / 2 / (runs - 1)
    short_errors = dict.fromkeys(sorted(short), error / 2 / max(len(short), 1))

    def search(start: int, end: int) -> list[int]:
        errors = {w: each for w, each in short_errors.items() if start <= w.start and w.end <= end}
        errors |= dict.fromkeys(_splits(start, end), whole_error)
        if (window := _strongest(table, errors)) is None:
            return []
        at = _best_place(table, window.start, window.end)
        return [*search(start, at), at, *search(at, end)]

    places = search(0, runs)
    while True:
        # Each is placed again between its neighbours, and must stand out against all the runs up to them.
        edges = [0, *places, runs]
        for number in range(1, len(edges) - 1):
            edges[number] = _best_place(table, edges[number - 1], edges[number + 1])
        windows = list(map(Window, edges, edges[1:], edges[2:]))
        found = {window: table.difference(window, whole_error) for window in windows}
        if not (weak := [window for window, difference in found.items() if not side(difference)]):
            return [_step(table, window, difference) for window, difference in found.items() if difference]
        weakest = weak[int(table.strengths(weak)[0].argmin())]
        places = [window.at for window in windows if window != weakest]


def _splits(start: int, end: int) -> list[Window]:
    return [Window(start, at, end) for at in range(start + 1, end)]


def _strongest(table: MeasureGrid, errors: dict[Window, float]) -> Window | None:
    """Of the windows whose test rejects at their error rate."""
    if not (windows := list(errors)):
        return None
    needed = {error: critical(1 - max(error, 1e-12)) for error in set(errors.values())}
    excess = table.strengths(windows)[0] - [needed[error] for error in errors.values()]
    likely = (windows[index] for index in np.argsort(-excess, kind="stable") if excess[index] > 0)
    return next((window for window in likely if side(table.difference(window, errors[window]))), None)


def _best_place(table: MeasureGrid, start: int, end: int) -> int:
    return start + 1 + int(table.strengths(_splits(start, end))[1].argmax())


def _step(table: MeasureGrid, window: Window, difference: Estimate) -> Step:
    start, at, end = window
    z, fits = table.strengths(_splits(start, end))
    own = at - start - 1
    gradual = end - start >= _FEWEST_FOR_DRIFT and table.drift(start, end) > fits[own]
    shortfall = z[own] ** 2 * (1 - fits / max(fits[own], math.ulp(0)))
    plausible = start + 1 + np.flatnonzero(gradual | (shortfall < _PLAUSIBLE))
    simultaneous = replace(difference, method=f"simultaneous {difference.method}")
    return Step(
        window, table.before(window), simultaneous, int(plausible[0]), int(plausible[-1]), bool(gradual)
    )
