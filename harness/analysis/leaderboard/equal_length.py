"""The win rates of several candidates at equal length, from one joint fit. They are shown, and decide nothing."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from harness import stats
from harness.analysis.pair_values import Pairs
from harness.analysis.sequential import shared_level
from harness.stats import Estimate
from harness.stats.inputs import groups
from harness.stats.length import LengthControl
from harness.stats.sampling import critical, degrees_of_freedom, too_few


class EqualLength:
    """`stops` is the number of sizes at which the runs could have ended. They share the error rate."""

    def __init__(self, judged: Mapping[str, Pairs], level: float, stops: int) -> None:
        self._level, self._stops = level, stops
        self._pairs = {
            name: pairs.where(pairs.has_difference & pairs.has_lengths) for name, pairs in judged.items()
        }
        self.fits = self._fit() if any(self._pairs.values()) else {}
        """A candidate without a judged pair of known lengths has none."""

    @property
    def slope(self) -> Estimate | None:
        return next((fit.slope for fit in self.fits.values()), None)

    def _fit(self) -> dict[str, LengthControl]:
        every = self._pairs.values()
        fits = stats.joint_length_control(
            [name for name, pairs in self._pairs.items() for _ in range(len(pairs))],
            [id for pairs in every for id in pairs.ids],
            np.concatenate([pairs.candidate["value"] for pairs in every]),
            np.concatenate([pairs.baseline.length for pairs in every]),
            np.concatenate([pairs.candidate.length for pairs in every]),
            level=shared_level(self._level, self._stops),
        )
        return {
            name: replace(
                fit,
                estimate=self._at_any_stop(_clustered(fit.estimate, self._pairs[name])),
                slope=fit.slope and self._at_any_stop(fit.slope),
            )
            for name, fit in fits.items()
        }

    def _at_any_stop(self, estimate: Estimate) -> Estimate:
        if self._stops == 1:
            return estimate
        return replace(estimate, level=self._level, method=f"sequential {estimate.method}")


def _clustered(rate: Estimate, pairs: Pairs) -> Estimate:
    """The joint fit takes items to be independent, so its interval is widened as the raw rate's is."""
    names = pairs.clusters
    if (codes := groups(names, pairs)) is None:
        return rate
    if too_few(len(pairs), codes):
        return replace(rate, low=0.0, high=1.0)
    effect = len(pairs) / stats.effective_size(pairs.candidate["value"], names)
    wider = effect**0.5 * critical(rate.level, degrees_of_freedom(codes)) / critical(rate.level)
    low, high = (rate.value + (limit - rate.value) * wider for limit in (rate.low, rate.high))
    return replace(rate, low=max(low, 0.0), high=min(high, 1.0))
