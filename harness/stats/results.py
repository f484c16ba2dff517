"""The results that most estimators share."""

from dataclasses import dataclass

from harness.errors import InputError


class Undefined(InputError):
    """The data is valid, but this figure has no value for it."""


@dataclass(frozen=True)
class Estimate:
    """A figure with its interval, and the method and number of items behind it."""

    value: float
    low: float
    high: float
    level: float
    method: str
    n: int

    def excludes(self, x: float) -> bool:
        """Whether `x` lies outside the interval."""
        return x < self.low or x > self.high


@dataclass(frozen=True)
class Paired:
    """A difference and its two-sided p-value, both from one method."""

    difference: Estimate
    p_value: float


def tested(estimate: Estimate, p_value: float, null: float) -> Paired:
    """Join an interval to its p-value. Where rounding could part them, the interval rules."""
    alpha = 1 - estimate.level
    if abs(p_value - alpha) < 1e-9 * alpha:
        p_value = alpha * (1 - 1e-9 if estimate.excludes(null) else 1 + 1e-9)
    return Paired(estimate, min(1.0, float(p_value)))
