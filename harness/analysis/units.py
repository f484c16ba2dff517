"""Numbers as people read them: rates as percentages, their differences as points."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from harness.analysis.result import rescale
from harness.stats import Estimate
from harness.store.measures import BUILT_IN


@dataclass(frozen=True)
class Units:
    percent: bool = True
    decimals: int = 3
    """For a number under 100 that is no percentage."""

    @classmethod
    def of(cls, bounds: tuple[float, float] | None) -> Self:
        return cls(bounds == (0, 1), 2 if bounds == (0, 100) else 3)

    def number(self, value: float, sign: str = "") -> str:
        if not self.percent:
            if 1e-12 < abs(value) < 10**-self.decimals:
                return f"{value:{sign}.2g}"
            return f"{value + 0:{sign},.{0 if abs(value) >= 1000 else 1 if abs(value) >= 100 else self.decimals}f}"
        # A limit just off zero decides a verdict, so it must not print as zero.
        return f"{100 * value + 0:{sign}.1{'g' if 1e-6 < abs(value) < 0.0005 else 'f'}}"

    def value(self, value: float) -> str:
        return f"{self.number(value)}{'%' * self.percent}"

    def score(self, estimate: Estimate | None) -> str:
        """As in 63.0% [58.1, 67.9]."""
        if estimate is None:
            return "no score"
        value, low, high = map(self.number, (estimate.value, estimate.low, estimate.high))
        return f"{value}{'%' * self.percent} [{low}, {high}]"

    def difference(self, estimate: Estimate | None) -> str:
        """As in +5.5 points [-1.1, +12.2]."""
        if estimate is None:
            return "unknown"
        value, low, high = (self.number(x, "+") for x in (estimate.value, estimate.low, estimate.high))
        return f"{value}{' points' * self.percent} [{low}, {high}]"

    def gap(self, value: float) -> str:
        return f"{self.number(abs(value))}{' points' * self.percent}"


class Amount(Units):
    """Money, time or a count, which may be of any size."""

    def number(self, value: float, sign: str = "") -> str:
        decimals = max(0, 2 - math.floor(math.log10(abs(value)))) if abs(value) > 1e-12 else 0
        return f"{round(value, decimals) + 0:{sign},.{decimals}f}"

    def change(self, difference: Estimate | None, relative: Estimate | None) -> str:
        """As in +7.0% [+5.0, +9.1], where there is a baseline to be a share of."""
        return RATE.difference(relative).replace(" points", "%") if relative else self.difference(difference)


RATE = Units()
AMOUNT = Amount(percent=False)
PLAIN = Units(percent=False)


def as_wins(preference: Estimate) -> str:
    """The share of wins minus that of losses, as in "wins 69.9% [61.0, 77.5]"."""
    return f"wins {RATE.score(rescale(preference, 0.5, 0.5))}"


def units_of(measure: str, bounds: tuple[float, float] | None) -> Units:
    return AMOUNT if measure in BUILT_IN else Units.of(bounds)


def p_text(p_value: float) -> str:
    return "p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.{4 if p_value < 0.06 else 2}f}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def listed(words: Sequence[str], joined_by: str = "and") -> str:
    """As in "a, b and c"."""
    return f" {joined_by} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def one(noun: str) -> str:
    return f"{'an' if noun.startswith(tuple('aeiou')) else 'a'} {noun}"


def coefficient(estimate: Estimate) -> str:
    """As in 0.57 [0.31, 0.78]."""
    value, low, high = (f"{round(x, 2) + 0:.2f}" for x in (estimate.value, estimate.low, estimate.high))
    return f"{value} [{low}, {high}]"


def times(ratio: Estimate) -> str:
    """As in 2.31x [1.40, 3.80]."""
    value, low, high = (
        f"{x:.2f}" if 0.01 <= x < 10 else f"{x:.0f}" if 10 <= x < 1000 else f"{x:.0e}"
        for x in (ratio.value, ratio.low, ratio.high)
    )
    return f"{value}x [{low}, {high}]"
