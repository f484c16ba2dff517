"""Tests that stay valid however often they are looked at (Waudby-Smith and Ramdas, 2024).

Each side stakes fixed shares of its wealth on every difference. If the systems are equal, its average
wealth ever reaches 2 / alpha with a chance of at most alpha / 2.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from harness.stats.inputs import Bounds, Floats, around_zero, check_share, numbers
from harness.stats.results import Estimate, Paired, tested

_STAKES = np.geomspace(0.04, 0.9, 6)
_LARGEST_LOG = 700.0


class Bets:
    """Says when to stop. Add differences in dispatch order: slow replies are not a random sample."""

    def __init__(self, bounds: Bounds = (-1, 1), level: float = 0.95) -> None:
        check_share(level)
        self._bounds = around_zero(bounds)
        self._target = 2 / (1 - level)
        self._logs = np.zeros((2, len(_STAKES)))
        self._settled = False

    @property
    def settled(self) -> bool:
        """Whether a difference of zero has been ruled out. Once true, it stays true."""
        return self._settled

    def add(self, difference: float) -> None:
        """Take the next item's difference."""
        (value,) = numbers([difference], "differences", self._bounds)
        if not self._settled:
            low, high = self._bounds
            self._logs += np.log1p(np.outer([value / -low, -value / high], _STAKES))
            self._settled = bool(np.exp(self._logs).mean(axis=1).max() >= self._target)


def sequential(differences: ArrayLike, bounds: Bounds = (-1, 1), *, level: float = 0.95) -> Paired:
    """The confidence sequence and anytime-valid p-value of differences in dispatch order.

    It excludes zero exactly when `Bets` settles. If later items reverse the side that it settled on,
    the result is that of the items up to the stop.

    >>> [sequential([1, 1, 1, -1] * n).difference.excludes(0) for n in (2, 50)]
    [False, True]
    """
    check_share(level)
    low, high = around_zero(bounds)
    values = numbers(differences, "differences", bounds)
    target = 2 / (1 - level)
    gains, losses = _wealth(values, 0, low), _wealth(-values, 0, -high)
    value = float(values.mean().clip(low, high))
    if (gains.max() >= target and value <= 0) or (losses.max() >= target and value >= 0):
        return sequential(values[: np.argmax(np.maximum(gains, losses) >= target) + 1], bounds, level=level)
    lower, upper = _lower_limit(values, low, high, target), -_lower_limit(-values, -high, -low, target)
    estimate = Estimate(value, min(lower, value), max(upper, value), level, "sequential", len(values))
    return tested(estimate, 2 / max(gains.max(), losses.max()), 0)


def _wealth(values: Floats, trial: float, low: float) -> Floats:
    """After each item, the average wealth from betting that the mean is above `trial`."""
    logs = np.log1p(np.outer(_STAKES, (values - trial) / (trial - low))).cumsum(axis=1)
    return np.asarray(np.exp(np.minimum(logs, _LARGEST_LOG)).mean(axis=0))


def _lower_limit(values: Floats, low: float, high: float, target: float) -> float:
    """The largest mean that the bets ever ruled out from below."""
    # Zero is tried first, so the limit falls on the side of it that `Bets` would say.
    ruled_out, kept, trial = low, high, 0.0
    for _ in range(32):
        if _wealth(values, trial, low).max() >= target:
            ruled_out = trial
        else:
            kept = trial
        trial = (ruled_out + kept) / 2
    return math.ulp(high) if ruled_out == 0 else ruled_out
