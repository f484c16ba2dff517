"""The mirror test: a paired difference with a judge's taste for some feature, such as length, taken out.

A judge that does not know the systems treats the two sides alike. So whatever the shape of its taste, the effect
on a pair whose log ratio of the feature is r cancels the effect on a pair at -r.

Pairs at r = 0 are one cell. The rest are cut into bands of |r| at quantiles of the rarer sign, and pairs beyond
that sign's largest value are dropped. A band gives the average of its two sides' means, weighted by 4 n+ n- / (n+ +
n-). The weights' sum is the number of pairs that the result is worth.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from harness.stats.inputs import (
    Bounds,
    Floats,
    Labels,
    around_zero,
    check_share,
    groups,
    numbers,
    same_length,
)
from harness.stats.means import clipped, wald, widest
from harness.stats.results import Estimate
from harness.stats.sampling import degrees_of_freedom, design_effect, too_few

FEWEST_PAIRS = 10
_METHOD = "mirror"
_IN_A_BAND = 8
_USUAL_BANDS = 6

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Mirror:
    """`pairs` is the number of like pairs that the estimate is worth. Under 10, its interval is the whole range."""

    estimate: Estimate
    pairs: float


def mirror(
    differences: ArrayLike,
    log_ratios: ArrayLike,
    bounds: Bounds = (-1, 1),
    clusters: Labels | None = None,
    *,
    level: float = 0.95,
) -> Mirror:
    """The mean difference where the feature is equal. Give a ratio of 0 to pairs that are as good as alike.

    Here the longer answer always wins, and the candidate's is the longer in three pairs of four:

    >>> found = mirror([1] * 60 + [-1] * 20, [0.5] * 60 + [-0.5] * 20)
    >>> found.estimate.value, found.pairs
    (0.0, 60.0)
    """
    check_share(level)
    bounds = around_zero(bounds)
    values, ratios = numbers(differences, "differences", bounds), numbers(log_ratios, "log_ratios")
    same_length(differences=values, log_ratios=ratios)
    cells = list(_cells(ratios))
    worth = math.fsum(weight for _, weight in cells)
    used = np.concatenate([rows for rows, _ in cells] or [np.zeros(0, np.intp)])
    every = groups(clusters, values)
    codes = None if every is None or not len(used) else groups(every[used], used)
    if worth < FEWEST_PAIRS or too_few(len(used), codes):
        return Mirror(widest(float(values.mean()), bounds, level, _METHOD, len(values)).difference, worth)
    # One pseudo-observation in each cell, since a few pairs that all agree do not show that all would.
    typical = float(np.mean(values**2)) or bounds[1] ** 2 / len(values)
    value = variance = 0.0
    influence = []
    for rows, weight in cells:
        share, residuals = weight / worth, values[rows] - values[rows].mean()
        value += share * float(values[rows].mean())
        variance += share**2 * (residuals @ residuals + typical) / len(rows) ** 2
        influence.append(share * residuals / len(rows))
    error = math.sqrt(variance * design_effect(np.concatenate(influence), codes))
    freedom = min(worth / 2, degrees_of_freedom(codes))
    found = wald(value, error, freedom, 0, level, _METHOD, len(values))
    return Mirror(clipped(found, bounds).difference, worth)


def _cells(ratios: Floats) -> Iterator[tuple[Rows, float]]:
    """The pairs at zero, then the two sides of each band of |r|, with their weights in pairs."""
    if len(alike := np.flatnonzero(ratios == 0)):
        yield alike, float(len(alike))
    sizes = np.abs(ratios).round(9)
    rarer = np.sort(min(sizes[ratios > 0], sizes[ratios < 0], key=len))
    if not len(rarer):
        return
    # A band's two sides differ a little in |r|. More pairs could show that, so they get narrower bands.
    bands = max(1, min(len(rarer) // _IN_A_BAND, max(_USUAL_BANDS, math.isqrt(len(rarer)) // 2)))
    band = np.searchsorted(np.unique([part[-1] for part in np.array_split(rarer, bands)]), sizes)
    for number in range(bands):
        above, below = (np.flatnonzero((band == number) & (sign * ratios > 0)) for sign in (1, -1))
        if len(above) and len(below):
            half = 2 * len(above) * len(below) / (len(above) + len(below))
            yield from ((above, half), (below, half))
