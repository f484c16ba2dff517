"""The seeded percentile bootstrap."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from harness.errors import InputError
from harness.stats.inputs import Codes, Floats, Labels, check_share, finite, groups, numbers
from harness.stats.results import Estimate, Paired, tested
from harness.stats.sampling import too_few

RESAMPLES = 10_000
_CELLS = 500_000
# One binomial draw costs about as much as this many draws of an index.
_BINOMIAL_COST = 12


def bootstrap(
    values: ArrayLike,
    resamples: int = RESAMPLES,
    seed: int = 0,
    *,
    statistic: Callable[[Floats], float] | None = None,
    clusters: Labels | None = None,
    level: float = 0.95,
) -> Estimate:
    """The percentile interval of the mean, or of `statistic`, resampling items or whole clusters.

    With a statistic, `values` may hold a row for each item, such as two systems' scores; rows stay whole.

    >>> bootstrap([1, 2, 3, 4, 100], statistic=np.median).value
    3.0
    """
    check_share(level)
    array = finite(values, "values") if statistic else numbers(values, "values")
    if not array.ndim or too_few(len(array), codes := groups(clusters, array)):
        raise InputError("the bootstrap needs at least 2 items, in at least 2 clusters if they have any.")
    if _tail_rank(resamples, level) < 0:
        raise InputError(f"{resamples} resamples are too few for a level of {level}. Ask for more.")
    rng = np.random.default_rng(seed)
    if statistic is None:
        return _percentiles(float(array.mean()), _means(array, codes, resamples, rng), level, len(array))
    figures = [statistic(array), *(statistic(array[rows]) for rows in _rows(array, codes, resamples, rng))]
    draws = numbers(figures, "the statistic's results")
    return _percentiles(float(draws[0]), draws[1:], level, len(array))


def bootstrap_test(values: Floats, codes: Codes | None, level: float, seed: int) -> Paired:
    """The interval of the mean, and the p-value of zero from the same draws."""
    resamples = max(RESAMPLES, math.ceil(4 / (1 - level)))
    draws = _means(values, codes, resamples, np.random.default_rng(seed))
    return _tested(float(values.mean()), draws, np.abs(values).max(), level, len(values))


def figure_test(
    figure: Callable[[Floats], float], n: int, codes: Codes | None, level: float, resamples: int = RESAMPLES
) -> Paired:
    """The same for any figure, given as a function of how often each of the `n` items is drawn."""
    resamples = max(resamples, math.ceil(4 / (1 - level)))
    drawn = _rows(np.ones(n), codes, resamples, np.random.default_rng(0))
    draws = np.array([figure(np.bincount(rows, minlength=n).astype(float)) for rows in drawn])
    return _tested(figure(np.ones(n)), draws, 1, level, n)


def _tested(value: float, draws: Floats, scale: float, level: float, n: int) -> Paired:
    # Gains and losses that cancel must count as zero, whatever the rounding.
    draws[np.abs(draws) < 1e-12 * scale] = 0
    beyond = min(int((draws <= 0).sum()), int((draws >= 0).sum()))
    return tested(_percentiles(value, draws, level, n), 2 * (beyond + 1) / (len(draws) + 1), 0)


def chunks(total: int, width: int) -> Iterator[int]:
    """Split `total` draws of `width` numbers each into batches that stay small in memory."""
    step = max(1, _CELLS // width)
    return (min(step, total - start) for start in range(0, total, step))


def _tail_rank(resamples: int, level: float) -> int:
    return math.ceil((1 - level) * (resamples + 1) / 2) - 2


def _percentiles(value: float, draws: Floats, level: float, n: int) -> Estimate:
    ordered, rank = np.sort(draws), _tail_rank(len(draws), level)
    return Estimate(value, float(ordered[rank]), float(ordered[-1 - rank]), level, "bootstrap", n)


def _means(values: Floats, codes: Codes | None, resamples: int, rng: np.random.Generator) -> Floats:
    # A cluster's total and size travel as one complex number, so one sort finds the distinct pairs.
    units = values if codes is None else np.bincount(codes, values) + 1j * np.bincount(codes)
    n = len(units)
    distinct, counts = np.unique(units, return_counts=True)
    if len(distinct) * _BINOMIAL_COST <= n:
        parts = [rng.multinomial(n, counts / n, size) @ distinct for size in chunks(resamples, len(distinct))]
    else:
        parts = [units[rng.integers(n, size=(size, n))].sum(axis=1) for size in chunks(resamples, n)]
    totals = np.concatenate(parts)
    return np.asarray(totals.real / (n if codes is None else totals.imag), dtype=np.float64)


def _rows(values: Floats, codes: Codes | None, resamples: int, rng: np.random.Generator) -> Iterator[Codes]:
    rows = np.arange(len(values))
    units = len(rows) if codes is None else int(codes.max()) + 1
    for _ in range(resamples):
        picks = rng.integers(units, size=units)
        yield picks if codes is None else rows.repeat(np.bincount(picks, minlength=units)[codes])
