"""Intervals for a mean and for a paired difference."""

import math
from dataclasses import replace
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from harness.errors import InputError, unknown
from harness.stats.inputs import (
    Bounds,
    Codes,
    Floats,
    Labels,
    around_zero,
    check_share,
    groups,
    is_constant,
    numbers,
    same_length,
)
from harness.stats.resampling import bootstrap_test
from harness.stats.results import Estimate, Paired, tested
from harness.stats.sampling import critical, degrees_of_freedom, design_effect, too_few, two_sided
from harness.stats.score import Distribution

Method = Literal["score", "bootstrap", "t"]

ITEMS_TO_TRUST_RANGE = 100
CHANGES_TO_TRUST_RANGE = 10


def mean(
    values: ArrayLike,
    bounds: Bounds | None = (0, 1),
    clusters: Labels | None = None,
    *,
    level: float = 0.95,
    method: Method = "score",
    seed: int = 0,
) -> Estimate:
    """The mean of one value for each item. The score interval needs bounds, so without them it is t.

    >>> round(mean([1] * 81 + [0] * 182).low, 4)
    0.2553
    """
    array = numbers(values, "values", bounds)
    codes = groups(clusters, array)
    method = _usable(method, array, bounds, codes, level)
    if bounds is None or method != "score":
        return _unbounded_test(array, bounds, codes, level, method, seed).difference
    value = _average(array)
    if too_few(len(array), codes):
        return widest(value, bounds, level, method, len(array)).difference
    return Distribution.of(array, _floats(bounds), codes).interval(value, level, method, len(array))


def difference(
    differences: ArrayLike,
    bounds: Bounds | None = (-1, 1),
    clusters: Labels | None = None,
    *,
    level: float = 0.95,
    method: Method = "score",
    seed: int = 0,
) -> Paired:
    """The mean of paired differences, tested against zero. On -1/0/1 it is Tango's interval and McNemar.

    >>> round(difference([1] * 28 + [-1] * 17 + [0] * 155).p_value, 3)
    0.101
    """
    array = numbers(differences, "differences", bounds)
    codes = groups(clusters, array)
    value, n = _average(array), len(array)
    if bounds is None and value and is_constant(array) and not too_few(n, codes):
        # t would be certain of two equal differences. Their own size as the bound gives a sign test.
        bounds = (-abs(value), abs(value))
    method = _usable(method, array, bounds, codes, level)
    if bounds is not None:
        bounds = around_zero(bounds)
    if bounds is None or method != "score":
        return _unbounded_test(array, bounds, codes, level, method, seed)
    if too_few(n, codes):
        return widest(value, bounds, level, method, n)
    return Distribution.of(array, observed_bounds(array, bounds), codes).test(value, 0, level, method, n)


def paired(
    baseline: ArrayLike,
    candidate: ArrayLike,
    bounds: Bounds | None = (0, 1),
    clusters: Labels | None = None,
    *,
    level: float = 0.95,
    method: Method = "score",
    seed: int = 0,
) -> Paired:
    """Candidate minus baseline, from scores within `bounds` on the same items in the same order.

    >>> paired([0, 0, 1, 1], [1, 0, 1, 1]).difference.value
    0.25
    """
    before, after = numbers(baseline, "baseline", bounds), numbers(candidate, "candidate", bounds)
    same_length(baseline=before, candidate=after)
    span = None if bounds is None else (bounds[0] - bounds[1], bounds[1] - bounds[0])
    return difference(after - before, span, clusters, level=level, method=method, seed=seed)


def observed_bounds(differences: Floats, bounds: Bounds) -> Bounds:
    """The bounds, narrowed to the largest difference once the sample is large enough to show their range."""
    low, high = bounds
    sizes = np.abs(differences)
    changes = np.count_nonzero(sizes > 1e-9 * (high - low))
    if len(sizes) < ITEMS_TO_TRUST_RANGE or changes < CHANGES_TO_TRUST_RANGE:
        return bounds
    largest = float(sizes.max())
    return max(low, -largest), min(high, largest)


def widest(value: float, bounds: Bounds, level: float, method: str, n: int) -> Paired:
    """The result for data that rules nothing out."""
    return Paired(Estimate(value, *_floats(bounds), level, method, n), 1.0)


def wald(
    value: float, error: float, freedom: float, null: float, level: float, method: str, n: int
) -> Paired:
    """The t or z interval for a standard error, with its p-value."""
    margin = critical(level, freedom) * error
    p_value = two_sided((value - null) / error, freedom) if error else float(value == null)
    return tested(Estimate(value, value - margin, value + margin, level, method, n), p_value, null)


def clipped(result: Paired, bounds: Bounds) -> Paired:
    """The result with its value and limits held within the bounds."""
    found = result.difference
    value, low, high = np.clip([found.value, found.low, found.high], *bounds).tolist()
    return Paired(replace(found, value=value, low=low, high=high), result.p_value)


def _usable(
    method: Method, values: Floats, bounds: Bounds | None, codes: Codes | None, level: float
) -> Method:
    """The method asked for, unless it cannot describe this data."""
    check_share(level)
    if method not in get_args(Method):
        raise InputError(unknown("method", method, get_args(Method)))
    if bounds is not None:
        # Without any spread, t and the bootstrap would give an interval of no width.
        return "score" if too_few(len(values), codes) or is_constant(values) else method
    if too_few(len(values), codes):
        unit = "item" if codes is None else "cluster"
        raise InputError(f"1 {unit} gives no interval for unbounded scores. Add more, or declare bounds.")
    return "t" if method == "score" else method


def _unbounded_test(
    values: Floats, bounds: Bounds | None, codes: Codes | None, level: float, method: Method, seed: int
) -> Paired:
    """The methods that make no use of bounds, but to stay within them."""
    n = len(values)
    if method == "bootstrap":
        result = bootstrap_test(values, codes, level, seed)
    else:
        error = math.sqrt(values.var(ddof=1) * design_effect(values, codes) / n)
        result = wald(_average(values), error, min(n - 1, degrees_of_freedom(codes)), 0, level, method, n)
    return result if bounds is None else clipped(result, bounds)


def _average(values: Floats) -> float:
    return float(min(max(values.mean(), values.min()), values.max()))


def _floats(bounds: Bounds) -> Bounds:
    return float(bounds[0]), float(bounds[1])
