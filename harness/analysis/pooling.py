"""One estimate for all the items, from estimates that each cover only some of them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from harness import stats
from harness.analysis.pair_values import Pairs
from harness.analysis.result import rescale
from harness.stats import Estimate, Paired
from harness.stats.sampling import critical, two_sided
from harness.store.packed import Floats, Mask


def combine(parts: Sequence[tuple[Estimate, int]], independent: bool) -> Paired:
    """The mean of estimates, weighted by their items.

    Their distances to each limit add in squares if they are independent and rest on the normal curve, and
    otherwise in full.
    """
    total, level = sum(n for _, n in parts), parts[0][0].level
    value = sum(e.value * n for e, n in parts) / total
    add = math.hypot if independent else lambda *distances: math.fsum(distances)
    below = add(*((e.value - e.low) * n for e, n in parts)) / total
    above = add(*((e.high - e.value) * n for e, n in parts)) / total
    return tested(Estimate(value, value - below, value + above, level, "stratified", total))


def extend(estimate: Estimate, pairs: Pairs, covered: Mask, added: Floats, span: float) -> Paired:
    """The mean over pairs that each take the estimate if it `covered` them, plus a known amount.

    Which pairs were covered is itself a matter of chance, so that widens the interval.
    """
    values = estimate.value * covered + added
    value, share = fmean(values.data), float(covered.mean())
    chance = 0.0
    if values.min() < values.max() and pairs.units > 1:
        spread = stats.mean(values, None, pairs.clusters, level=estimate.level)
        chance = spread.high - spread.value
    low = value - math.hypot(share * (estimate.value - estimate.low), chance)
    high = value + math.hypot(share * (estimate.high - estimate.value), chance)
    return tested(clipped(Estimate(value, low, high, estimate.level, estimate.method, len(pairs)), span))


def tested(estimate: Estimate) -> Paired:
    """With the p-value that agrees with its interval."""
    value = estimate.value
    reach = value - estimate.low if value > 0 else estimate.high - value
    z = critical(estimate.level)
    return Paired(estimate, two_sided(z * value / reach) if reach else float(not value))


def gap_between(before: Estimate, after: Estimate, *, independent: bool) -> Estimate:
    """`after` minus `before`."""
    halved = combine([(after, 1), (rescale(before, -1, 0), 1)], independent).difference
    return rescale(halved, 2, 0)


def at_level(estimate: Estimate, level: float) -> Estimate:
    """By the normal curve."""
    times, value = critical(level) / critical(estimate.level), estimate.value
    low, high = (value + times * (limit - value) for limit in (estimate.low, estimate.high))
    return replace(estimate, low=low, high=high, level=level)


def clipped(estimate: Estimate, span: float) -> Estimate:
    """Held within the largest difference that a pair could show."""
    value, low, high = (min(max(x, -span), span) for x in (estimate.value, estimate.low, estimate.high))
    return replace(estimate, value=value, low=low, high=high)
