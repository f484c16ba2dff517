"""What a judged comparison would show if both systems' answers were equally long.

A regression on the log ratio of lengths gives the figure and its sandwich variance. The interval is the
score interval of a sample with that mean and variance, so a perfect fit cannot make it vanish.

Pairs over 10x apart keep their raw outcome, so that truncating answers earns nothing. Regression also removes real
merit where longer answers are truly better.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

from harness.errors import InputError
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
from harness.stats.means import clipped, difference, observed_bounds, wald, widest
from harness.stats.newton import solve
from harness.stats.results import Estimate, Paired
from harness.stats.sampling import degrees_of_freedom, design_effect, too_few
from harness.stats.score import Distribution

METHOD = "length control"
_GUARD = 10
_OVERLAP = 0.1
_FEWEST_PAIRS = 4


@dataclass(frozen=True)
class LengthControl:
    """A result at equal length.

    `slope` is the change for each unit of log(candidate length / baseline length): in log odds for a win
    rate, in points for a score. `guarded` counts the pairs over 10x apart, which keep their raw outcome.
    """

    estimate: Estimate
    p_value: float
    slope: Estimate | None
    extrapolated: bool
    guarded: int


@dataclass(frozen=True)
class LengthPairs:
    """Outcomes, which of them are near enough in length to fit, and the log ratios (zero for the rest)."""

    outcomes: Floats
    near: NDArray[np.bool_]
    ratios: Floats
    signs: Floats

    @classmethod
    def of(cls, outcomes: Floats, baseline_lengths: ArrayLike, candidate_lengths: ArrayLike) -> "LengthPairs":
        before = numbers(baseline_lengths, "baseline_lengths")
        after = numbers(candidate_lengths, "candidate_lengths")
        same_length(outcomes=outcomes, baseline_lengths=before, candidate_lengths=after)
        shorter, longer = np.minimum(before, after), np.maximum(before, after)
        if shorter.min() < 0:
            raise InputError(f"a length cannot be negative, but one is {shorter.min()}.")
        near = longer <= _GUARD * shorter
        ratios = np.log(np.divide(after, before, out=np.ones_like(after), where=near & (shorter > 0)))
        return cls(outcomes, near, ratios, np.sign(after - before))

    def take(self, rows: NDArray[np.bool_]) -> "LengthPairs":
        return LengthPairs(self.outcomes[rows], self.near[rows], self.ratios[rows], self.signs[rows])

    def near_only(self) -> tuple[Floats, Floats, Floats]:
        """The near pairs' outcomes, and two lengths in each one's ratio."""
        ratios = self.ratios[self.near]
        # Rounding must not push a pair at exactly the guard over it.
        return self.outcomes[self.near], np.ones_like(ratios), np.exp(ratios * (1 - 1e-12))

    @property
    def mostly_guarded(self) -> bool:
        """If so, the figure is mostly the raw one, and says nothing of equal lengths."""
        return bool(self.near.mean() < 0.5)

    @property
    def fittable(self) -> bool:
        ratios = self.ratios[self.near]
        return len(ratios) >= _FEWEST_PAIRS and bool(ratios.std() > 1e-6 * np.abs(ratios).max())

    def blend(self, fitted: float) -> float:
        """The mean when the near pairs take the fitted figure and the guarded keep their own."""
        return float(np.where(self.near, fitted, self.outcomes).mean())

    def report(self, result: Paired, slope: Estimate | None, bounds: Bounds) -> LengthControl:
        found = result.difference
        if self.mostly_guarded:
            result = widest(found.value, bounds, found.level, METHOD, found.n)
        # Pairs of equal length are evidence on both sides.
        one_sided = min((self.signs >= 0).mean(), (self.signs <= 0).mean()) < _OVERLAP
        extrapolated = bool(one_sided) or self.mostly_guarded
        return LengthControl(result.difference, result.p_value, slope, extrapolated, int((~self.near).sum()))


@dataclass(frozen=True)
class _Line:
    """A fit to the near pairs, read at equal length. `influence` is each pair's share of its error."""

    value: float
    influence: Floats
    residuals: Floats
    size: float
    slope: Estimate


def length_control(
    outcomes: ArrayLike,
    baseline_lengths: ArrayLike,
    candidate_lengths: ArrayLike,
    clusters: Labels | None = None,
    *,
    level: float = 0.95,
) -> LengthControl:
    """The candidate's win rate at equal length, tested against 0.5, by Firth's logistic regression.

    An outcome is 1 for a win, 0 for a loss, 0.5 for a tie, or a probability.

    Here the candidate wins three pairs in four, but the longer answer wins every one:

    >>> found = length_control([1] * 60 + [0] * 20, [100] * 80, [200] * 60 + [50] * 20)
    >>> found.estimate.excludes(0.5)
    False
    """
    check_share(level)
    pairs = LengthPairs.of(numbers(outcomes, "outcomes", (0, 1)), baseline_lengths, candidate_lengths)
    n, codes = len(pairs.outcomes), groups(clusters, pairs.outcomes)
    near_codes = None if codes is None else groups(codes[pairs.near], pairs.outcomes[pairs.near])
    raw = float(pairs.outcomes.mean())
    if not pairs.ratios.any() and not too_few(n, codes):
        result = Distribution.of(pairs.outcomes, (0.0, 1.0), codes).test(raw, 0.5, level, METHOD, n)
        return pairs.report(result, None, (0, 1))
    if not pairs.fittable or too_few(n, near_codes):
        return pairs.report(widest(raw, (0, 1), level, METHOD, n), None, (0, 1))
    line = _logistic_line(pairs.ratios[pairs.near], pairs.outcomes[pairs.near], near_codes, level)
    value, spread, size = _combine(pairs, line, pairs.outcomes, codes)
    result = rate_result(pairs, value, spread, size, degrees_of_freedom(codes), level)
    if line.slope.excludes(0) and not pairs.near.all():
        near = length_control(*pairs.near_only(), near_codes, level=level)
        result = _spanning(result, near, 0.5)
    return pairs.report(result, line.slope, (0, 1))


def length_control_scores(
    differences: ArrayLike,
    baseline_lengths: ArrayLike,
    candidate_lengths: ArrayLike,
    clusters: Labels | None = None,
    *,
    bounds: Bounds = (-1, 1),
    level: float = 0.95,
) -> LengthControl:
    """The paired difference in scores at equal length, tested against zero, by least squares."""
    check_share(level)
    bounds = around_zero(bounds)
    pairs = LengthPairs.of(numbers(differences, "differences", bounds), baseline_lengths, candidate_lengths)
    values = pairs.outcomes
    n, codes = len(values), groups(clusters, values)
    near_codes = None if codes is None else groups(codes[pairs.near], values[pairs.near])
    if not pairs.ratios.any():
        return pairs.report(difference(values, bounds, clusters, level=level), None, bounds)
    if not pairs.fittable or too_few(n, near_codes):
        return pairs.report(widest(float(values.mean()), bounds, level, METHOD, n), None, bounds)
    line = _straight_line(pairs.ratios[pairs.near], values[pairs.near], near_codes, bounds, level)
    as_wins = 0.5 + values / (2 * (np.abs(values).max() or 1))
    value, spread, size = _combine(pairs, line, as_wins, codes)

    levelled = values.copy()
    levelled[pairs.near] = line.value + line.residuals
    scale = 0 if is_constant(levelled) else math.sqrt(spread / levelled.var())
    sample = value + scale * (levelled - levelled.mean())
    low, high = observed_bounds(values, bounds)
    reach = (min(low, float(sample.min())), max(high, float(sample.max())))
    scores = Distribution(sample, np.full(n, 1 / n), reach, size, degrees_of_freedom(codes))
    result = clipped(scores.test(value, 0, level, METHOD, n), bounds)
    if line.slope.excludes(0) and not pairs.near.all():
        near = length_control_scores(*pairs.near_only(), near_codes, bounds=bounds, level=level)
        result = _spanning(result, near, 0)
    return pairs.report(result, line.slope, bounds)


def rate_result(
    pairs: LengthPairs, value: float, spread: float, size: float, freedom: float, level: float
) -> Paired:
    """Test a win rate against 0.5, as the mean of `size` outcomes whose variance is `spread`."""
    result = Distribution.of_rate(value, spread, size, freedom).test(
        value, 0.5, level, METHOD, len(pairs.outcomes)
    )
    # The penalty holds a fit back from 0 and 1, which a clean sweep cannot rule out.
    low = result.difference.low if pairs.outcomes.max() > 0 else 0.0
    high = result.difference.high if pairs.outcomes.min() < 1 else 1.0
    return Paired(replace(result.difference, low=low, high=high), result.p_value)


def weights_if_equal(ratios: Floats, wins: Floats) -> Floats:
    """Each pair's information if the systems were equal and length alone explained the wins.

    When the longer answer always wins, a flat line fits well, but so does a steep one through 0.5.
    Only the information under that second reading shows that the data cannot tell them apart.
    """
    return solve(ratios[:, None] / np.abs(ratios).max(), wins, firth=True).weights


def _size_if_equal(ratios: Floats, wins: Floats) -> float:
    """How many pairs of equal length that information is worth."""
    weights = weights_if_equal(ratios, wins)
    unexplained = 1 - ratios * (weights @ ratios) / (weights @ ratios**2)
    return max(4 * float(weights @ unexplained**2), 1e-9)


def _spanning(result: Paired, near: LengthControl, null: float) -> Paired:
    """Widen a result to hold that of the near pairs alone.

    Guarded pairs keep whatever bias the judge has, so once it shows one, a lead cannot rest on them.
    """
    whole, part = result.difference, near.estimate
    same_side = (whole.value - null) * (part.value - null) > 0
    spanned = replace(whole, low=min(whole.low, part.low), high=max(whole.high, part.high))
    return Paired(spanned, max(result.p_value, near.p_value) if same_side else 1.0)


def _combine(
    pairs: LengthPairs, line: _Line, wins: Floats, codes: Codes | None
) -> tuple[float, float, float]:
    """The figure over near and guarded pairs, with the variance and number of items that it is worth."""
    n, share = len(wins), float(pairs.near.mean())
    value = pairs.blend(line.value)
    influence = (pairs.outcomes - value) / n
    influence[pairs.near] = share * line.influence + (line.value - value) / n
    cautious = min(line.size, _size_if_equal(pairs.ratios[pairs.near], wins[pairs.near]))
    fitted_size, size = (1 / (share**2 / near + (1 - share) / n) for near in (line.size, cautious))
    effect = design_effect(pairs.outcomes if is_constant(pairs.outcomes) else influence, codes)
    return value, float(influence @ influence) * fitted_size, size / effect


def _standardise(ratios: Floats) -> tuple[Floats, Floats]:
    """A design with uncorrelated columns, and the row of it that stands for equal lengths."""
    centre, scale = ratios.mean(), ratios.std()
    return np.column_stack([np.ones_like(ratios), (ratios - centre) / scale]), np.array([1, -centre / scale])


def _logistic_line(ratios: Floats, outcomes: Floats, codes: Codes | None, level: float) -> _Line:
    design, equal = _standardise(ratios)
    fit = solve(design, outcomes, firth=True)
    value = float(np.clip(scipy.special.expit(equal @ fit.coefficients), 1e-9, 1 - 1e-9))
    residuals = outcomes - fit.fitted
    gain = value * (1 - value)
    influence = gain * (design @ fit.covariance @ equal) * _unshrunk(residuals, fit.leverage)
    scale = float(ratios.std())
    steepness, error = float(fit.coefficients[1]) / scale, math.sqrt(fit.sandwich(codes)[1, 1]) / scale
    slope = wald(steepness, error, degrees_of_freedom(codes), 0, level, "firth", len(ratios)).difference
    return _Line(value, influence, residuals, 1 / (gain * float(equal @ fit.covariance @ equal)), slope)


def _straight_line(
    ratios: Floats, values: Floats, codes: Codes | None, bounds: Bounds, level: float
) -> _Line:
    n = len(values)
    design, equal = _standardise(ratios)
    coefficients = values @ design / n
    residuals = values - design @ coefficients
    errors = _unshrunk(residuals, (design**2).sum(axis=1) / n)
    tilts = design[:, 1] * errors / n
    # The last term keeps rounding in a perfect fit from passing for a slope.
    error = math.sqrt(tilts @ tilts * design_effect(tilts, codes)) + 1e-9 * (bounds[1] - bounds[0])
    scale, freedom = float(ratios.std()), min(n - 2, degrees_of_freedom(codes))
    slope = wald(float(coefficients[1]) / scale, error / scale, freedom, 0, level, "t", n).difference
    influence = design @ equal * errors / n
    return _Line(float(equal @ coefficients), influence, residuals, n / float(equal @ equal), slope)


def _unshrunk(residuals: Floats, leverage: Floats) -> Floats:
    """Residuals at the size of the errors behind them (HC2): a fit leans towards its own points."""
    return residuals / np.sqrt(np.maximum(1 - leverage, 1e-6))
