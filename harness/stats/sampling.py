"""How much independent evidence a sample holds, and the normal and t tails that go with it."""

import math

import numpy as np
import scipy
from numpy.typing import ArrayLike

from harness.stats.inputs import Codes, Floats, Labels, groups, is_constant, numbers

_MIXTURE = 8


def critical(level: float, freedom: float = math.inf) -> float:
    """The two-sided critical value of t, which is that of z at infinite degrees of freedom."""
    tail = (1 - level) / 2
    return -float(scipy.special.ndtri(tail) if freedom == math.inf else scipy.special.stdtrit(freedom, tail))


def two_sided(statistic: float, freedom: float = math.inf) -> float:
    """The p-value of a t or z statistic."""
    below = -abs(statistic)
    return 2 * float(
        scipy.special.ndtr(below) if freedom == math.inf else scipy.special.stdtr(freedom, below)
    )


def anytime_level(level: float, n: int) -> float:
    """The level at which to make an interval on `n` values, so that those for every n hold together at `level`.

    This is Robbins's normal mixture boundary, tuned to be tightest near 60 values.
    """
    spread = 1 + n / _MIXTURE
    z = math.sqrt(spread / (spread - 1) * math.log(spread / (1 - level) ** 2))
    return 1 - max(two_sided(z), 1e-15)


def too_few(n: int, codes: Codes | None) -> bool:
    """Whether there is one item or one cluster, which says nothing of the spread."""
    return n < 2 or (codes is not None and bool(codes.min() == codes.max()))


def degrees_of_freedom(codes: Codes | None) -> float:
    """Bell and McCaffrey's degrees of freedom for a mean over two or more clusters."""
    if codes is None:
        return math.inf
    shares = np.bincount(codes) / len(codes)
    cross = shares**2 / (1 - shares)
    return float(1 / (shares @ shares + cross.sum() ** 2 - cross @ cross))


def design_effect(values: Floats, codes: Codes | None) -> float:
    """The CR2 variance of the mean over its variance under independence, and at least 1."""
    if codes is None:
        return 1.0
    n = len(values)
    shares = np.bincount(codes) / n
    if too_few(n, codes) or is_constant(values):
        # Nothing shows how alike a cluster's items are, so take them to be copies.
        return float(n * (shares @ shares))
    centred = values - values.mean()
    clustered = (np.bincount(codes, centred) ** 2 / (1 - shares)).sum()
    return max(1.0, float(clustered / (centred @ centred) * (n - 1) / n))


def effective_size(values: ArrayLike, clusters: Labels | None) -> float:
    """The number of independent items that would give as precise a mean as these clustered ones."""
    array = numbers(values, "values")
    return len(array) / design_effect(array, groups(clusters, array))
