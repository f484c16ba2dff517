"""Correct a judge's mean with labels on a random share of the items (PPI++; Angelopoulos et al., 2023).

The labelled items must be a random sample. The judge's weight is held within 0 to 1. The interval adds half a count
to each of the four extreme (label, judge) cells, and gives up two labels for the fitted mean and weight.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from harness.stats.inputs import (
    Bounds,
    Floats,
    Labels,
    check_bounds,
    check_share,
    groups,
    is_constant,
    numbers,
    same_length,
)
from harness.stats.means import clipped, wald, widest
from harness.stats.results import Estimate, Paired
from harness.stats.sampling import degrees_of_freedom, design_effect, too_few
from harness.stats.score import Distribution


def ppi(
    labels: ArrayLike,
    judged_labelled: ArrayLike,
    judged_unlabelled: ArrayLike,
    bounds: Bounds = (-1, 1),
    *,
    clusters: Labels | None = None,
    level: float = 0.95,
) -> Paired:
    """The mean that labelling every item would give, tested against the middle of `bounds`.

    `clusters` covers the labelled items, then the unlabelled. Where the judge adds nothing, this is the
    score interval of the labels alone.

    Here the judge gives the candidate every pair, and people give it 15 of the 50 that they labelled:

    >>> ppi([1] * 15 + [-1] * 35, [1] * 50, [1] * 450).difference.value
    -0.4
    """
    check_share(level)
    bounds = check_bounds(bounds)
    truth = numbers(labels, "labels", bounds)
    seen = numbers(judged_labelled, "judged_labelled", bounds)
    unseen = numbers(judged_unlabelled, "judged_unlabelled", bounds, empty=True)
    same_length(labels=truth, judged_labelled=seen)
    n, total, middle = len(truth), len(truth) + len(unseen), sum(bounds) / 2
    codes = groups(clusters, range(total))
    labelled = None if codes is None else groups(codes[:n], truth)
    if too_few(n, labelled):
        return widest(float(truth.mean()), bounds, level, "ppi", total)
    weight = _weight(truth, seen, unseen)
    if not weight:
        return Distribution.of(truth, bounds, labelled).test(float(truth.mean()), middle, level, "ppi", total)

    errors, guesses = truth - weight * seen, weight * unseen
    # Half a count in each extreme cell stands for the disagreements that a small sample has yet to show.
    padded = np.append(errors, [label - weight * judged for label in bounds for judged in bounds])
    counts = np.append(np.ones(n), [0.5] * 4)
    bias = float(np.average(padded, weights=counts))
    # The same labels gave both the mean and the weight, which uses up two of them.
    spread = np.average((padded - bias) ** 2, weights=counts)
    variance = spread / max(n - 2, 1) + guesses.var(ddof=1) / len(unseen)
    influence = np.append((errors - errors.mean()) / n, (guesses - guesses.mean()) / len(unseen))
    error = math.sqrt(variance * design_effect(influence, codes))
    centre = float(np.clip(guesses.mean() + bias, *bounds))
    result = wald(centre, error, min(n - 1, degrees_of_freedom(labelled)), middle, level, "ppi", total)
    low, high = result.difference.low, result.difference.high
    value = float(np.clip(guesses.mean() + errors.mean(), low, high))
    return clipped(Paired(Estimate(value, low, high, level, "ppi", total), result.p_value), bounds)


def _weight(truth: Floats, seen: Floats, unseen: Floats) -> float:
    """How far to lean on the judge: the weight of least variance, held within [0, 1]."""
    if len(unseen) < 2 or is_constant(seen) or is_constant(truth):
        return 0.0
    covariance = np.mean((truth - truth.mean()) * (seen - seen.mean()))
    spread = np.append(seen, unseen).var(ddof=1)
    return float(np.clip(covariance / ((1 + len(seen) / len(unseen)) * spread), 0, 1))
