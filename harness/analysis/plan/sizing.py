"""From how much items vary to how many are needed."""

import math
from dataclasses import dataclass

from harness import stats
from harness.analysis.plan.result import Size
from harness.errors import InputError
from harness.stats.means import ITEMS_TO_TRUST_RANGE
from harness.stats.sampling import critical


@dataclass(frozen=True)
class Variation:
    """How items vary, by assumption or as a pilot shows."""

    variance: float
    """Of one item's value, in the figure whose standard error is planned."""
    paired: float
    """Of one item's difference between the systems, unless one of the next two decides it."""
    rate: float | None = None
    """The baseline's pass rate, for systems that pass or fail independently."""
    disagreement: float | None = None
    """The share of items on which the difference is -1 or 1, all others being 0."""
    span: float | None = 1.0
    """The largest possible difference."""
    design_effect: float = 1.0
    cluster_size: float | None = None

    @property
    def binary(self) -> bool:
        return self.rate is not None or self.disagreement is not None

    def rates(self, gap: float) -> tuple[float, float]:
        """Both pass rates. Where the gap does not fit beside the baseline's, the baseline gives way."""
        candidate = min(max((self.rate or 0) + gap, 0.0), 1.0)
        return candidate - gap, candidate

    def at(self, gap: float) -> float:
        """The variance of an item's difference if the true gap is this."""
        if self.disagreement is not None:
            return max(self.disagreement, abs(gap)) - gap**2
        if self.rate is not None:
            return max(sum(rate * (1 - rate) for rate in self.rates(gap)), 0.0)
        return self.paired


@dataclass(frozen=True)
class Sizer:
    variation: Variation
    level: float
    power: float

    def for_gap(self, gap: float) -> Size:
        span = self.variation.span
        if span and abs(gap) > span:
            raise InputError(f"--gap cannot be {gap:g}, as scores span {span:g}. Write 5 points as 0.05.")
        return self._size(self._whole_clusters(self._needed(gap)), gap)

    def for_error(self, standard_error: float) -> Size:
        variance = self.variation.variance * self.variation.design_effect
        return self.for_items(self._whole_clusters(stats.items_for_error(standard_error, variance)))

    def for_items(self, items: int) -> Size:
        """Inverts `for_gap` by bisection, so that the two cannot disagree."""
        low, high = 0.0, self.variation.span or 1e3 * math.sqrt(self.variation.paired)
        if self._needed(high) > items:
            return self._size(items, None)
        for _ in range(60):
            middle = (low + high) / 2
            low, high = (middle, high) if self._needed(middle) > items else (low, middle)
        return self._size(items, high)

    def _needed(self, gap: float) -> float:
        variation, z = self.variation, critical(self.level)
        variance = variation.at(gap)
        items: float = stats.items_needed(
            gap, variance, level=self.level, power=self.power, binary=variation.binary
        )
        if variation.span and not variation.binary:
            # A small sample must allow for a loss of the whole span that it has yet to see.
            items = max(items + z**2 / 2, min(self._to_outweigh(gap, variation.span), ITEMS_TO_TRUST_RANGE))
        if variation.cluster_size:
            # The interval uses t at about as many degrees of freedom as clusters, which costs z^2 / 2 more of them.
            return (
                max(items * variation.design_effect, variation.cluster_size)
                + variation.cluster_size * z**2 / 2
            )
        return items

    def _to_outweigh(self, gap: float, span: float) -> float:
        """The n at which the differences sum to z^2 spans, the least that the score test accepts."""
        slack = critical(2 * max(self.power, 0.5) - 1) * math.sqrt(self.variation.paired)
        root = (slack + math.sqrt(slack**2 + 4 * abs(gap) * critical(self.level) ** 2 * span)) / (
            2 * abs(gap)
        )
        return root**2

    def _whole_clusters(self, items: float) -> int:
        size = self.variation.cluster_size or 1
        return math.ceil(round(math.ceil(round(items / size, 6)) * size, 6))

    def _size(self, items: int, gap: float | None) -> Size:
        variation = self.variation
        return Size(
            items=items,
            clusters=max(1, round(items / variation.cluster_size)) if variation.cluster_size else None,
            standard_error=math.sqrt(variation.variance * variation.design_effect / items),
            gap=gap,
        )
