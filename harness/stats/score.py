"""The score interval for a bounded mean, and the test that it inverts.

A trial mean m below the sample's has the statistic z^2 = n (mean - m) L. With d = x - m, L is the root of
sum(d / (1 + L d)) = 0, capped at 1 / (m - lower bound). It is Wilson's on 0/1 and Tango's on -1/0/1.

This interval is our own derivation, so its support is the coverage that benchmarks/coverage.py measures. It is
conservative when scores use little of their range.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from harness.stats.inputs import Bounds, Codes, Floats
from harness.stats.results import Estimate, Paired, tested
from harness.stats.sampling import critical, degrees_of_freedom, design_effect, two_sided

# Stops just short of the pole that a value at the bound puts at the cap.
_INSIDE = 1 - 1e-14


@dataclass(frozen=True)
class Distribution:
    """Values with their shares of the sample, worth `size` independent items."""

    values: Floats
    shares: Floats
    bounds: Bounds
    size: float
    freedom: float

    @classmethod
    def of(cls, values: Floats, bounds: Bounds, codes: Codes | None) -> "Distribution":
        distinct, counts = np.unique(values, return_counts=True)
        size = len(values) / design_effect(values, codes)
        return cls(distinct, counts / len(values), bounds, size, degrees_of_freedom(codes))

    @classmethod
    def of_rate(cls, value: float, spread: float, size: float, freedom: float) -> "Distribution":
        """The most awkward sample in [0, 1] with mean `value` and variance `spread`."""
        # Values vary most when each is 0 or 1. Any variance beyond that means fewer of them.
        dispersion = spread / max(value * (1 - value), 1e-12)
        extreme = min(1.0, dispersion)
        shares = np.array([extreme * (1 - value), 1 - extreme, extreme * value])
        return cls(np.array([0, value, 1]), shares, (0.0, 1.0), size / max(1.0, dispersion), freedom)

    def interval(self, value: float, level: float, method: str, n: int) -> Estimate:
        """The interval around `value`, the sample's mean."""
        low, high = self.bounds
        strength = critical(level, self.freedom) ** 2 / self.size
        centred = self.values - value
        below = _reach(centred, self.shares, value - low, strength)
        above = _reach(-centred, self.shares, high - value, strength)
        return Estimate(value, max(low, value - below), min(high, value + above), level, method, n)

    def test(self, value: float, null: float, level: float, method: str, n: int) -> Paired:
        """The interval, and the p-value of a mean of `null`."""
        low, high = self.bounds
        gaps, room = (self.values - null, null - low) if value > null else (null - self.values, high - null)
        statistic = math.sqrt(self.size * abs(value - null) * _multiplier(gaps, self.shares, room))
        return tested(self.interval(value, level, method, n), two_sided(statistic, self.freedom), null)


def _reach(centred: Floats, shares: Floats, room: float, strength: float) -> float:
    """How far the lower limit lies below the mean, which is `room` above the bound."""
    if room <= 0:
        return 0.0
    # In units of `room`, the limit is at strength / (1 + strength) / v, where v solves `excess`.
    scaled = np.maximum(centred / room, -1)
    squares = shares * scaled**2

    def excess(v: float) -> tuple[float, float]:
        inverse = 1 / (1 + v * scaled)
        return v * v * float(squares @ inverse) - strength, v * float(squares @ (inverse + inverse**2))

    guess = math.sqrt(strength / max(float(squares.sum()), 1e-300))
    return room * strength / (1 + strength) / _root(excess, guess)


def _multiplier(gaps: Floats, shares: Floats, room: float) -> float:
    scaled = np.maximum(gaps / room, -1)
    drift = float(shares @ scaled)
    if drift <= 1e-15:
        return 0.0

    def balance(v: float) -> tuple[float, float]:
        terms = scaled / (1 + v * scaled)
        return -float(shares @ terms), float(shares @ terms**2)

    return _root(balance, drift / float(shares @ scaled**2)) / room


def _root(rising: Callable[[float], tuple[float, float]], guess: float) -> float:
    """Where a function, given with its slope, crosses zero in (0, 1), or 1 if it stays below.

    Newton's method, with bisection wherever that would leave the bracket.
    """
    low, high = 0.0, _INSIDE
    if rising(high)[0] <= 0:
        return 1.0
    x = min(guess, 0.9)
    for _ in range(200):
        value, slope = rising(x)
        low, high = (x, high) if value < 0 else (low, x)
        step = value / slope
        if min(abs(step), high - low) <= 1e-14 * x * (1 - x) + 2e-16 * x:
            break
        x = x - step if low < x - step < high else (low + high) / 2
    return x
