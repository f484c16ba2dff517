"""The score of a system that was chosen for having the highest (Andrews, Kitagawa and McCloskey, 2024).

This is their hybrid estimator. Given that it won, the winner's score is normal but cut off where a rival would
have overtaken it. A tenth of the error rate goes to intervals that hold for all systems at once, which keeps
the result finite when the race is close. A winner far ahead keeps its own estimate.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import scipy

from harness.stats.inputs import Bounds
from harness.stats.results import Estimate
from harness.stats.sampling import critical


def highest(
    winner: Estimate, rivals: Sequence[tuple[Estimate, Estimate]], bounds: Bounds | None = None
) -> Estimate:
    """Each rival is its score, and its paired difference from the winner's, either way round."""
    z, alpha = critical(winner.level), 1 - winner.level

    def variance(estimate: Estimate) -> float:
        return ((estimate.high - estimate.low) / (2 * z)) ** 2

    if not (own := variance(winner)):
        return winner
    # Pass rates often tie, which the normal curve would take for the closest of races.
    half_step = (bounds[1] - bounds[0]) / (2 * winner.n) if bounds else 0
    # How far its score could have moved and still won, in its own standard errors.
    floor, ceiling = -math.inf, math.inf
    for score, difference in rivals:
        gap = max((winner.value - score.value + half_step) / math.sqrt(own), 1e-6)
        if (pull := (own - variance(score) + variance(difference)) / (2 * own)) > 0:
            floor = max(floor, -gap / pull)
        elif pull < 0:
            ceiling = min(ceiling, -gap / pull)
    spent = alpha / 10
    reach, tail = critical(1 - spent / (len(rivals) + 1)), (alpha - spent) / (1 - spent) / 2

    def limit(share: float) -> float:
        shift = _mean_with_tail(share, floor, ceiling, reach)
        found = winner.value + shift / z * (
            winner.high - winner.value if shift > 0 else winner.value - winner.low
        )
        return min(max(found, bounds[0]), bounds[1]) if bounds else found

    return replace(
        winner, value=limit(0.5), low=limit(tail), high=limit(1 - tail), method="chosen as highest"
    )


def _mean_with_tail(share: float, floor: float, ceiling: float, reach: float) -> float:
    """The mean at which this share of a unit normal, cut to the limits and to its `reach`, lies above zero."""
    low, high = -reach, reach
    for _ in range(50):
        mean = (low + high) / 2
        start, seen, end = scipy.special.ndtr([max(floor - mean, -reach), -mean, min(ceiling - mean, reach)])
        low, high = (mean, high) if end - seen < share * (end - start) else (low, mean)
    return round((low + high) / 2, 9)
