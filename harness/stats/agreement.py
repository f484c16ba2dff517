"""Agreement among any number of raters. Ratings are one list of labels for each item; None is a gap.

Intervals are a Bayesian bootstrap of items, widened for small samples, with one prior item that agrees and one that
does not.
"""

from collections.abc import Callable, Sequence
from typing import Literal, get_args

import numpy as np

from harness.errors import InputError, unknown
from harness.stats.inputs import Codes, Floats, Labels, check_share, encode, numbers
from harness.stats.resampling import chunks
from harness.stats.results import Estimate, Undefined
from harness.stats.sampling import critical, two_sided

Scale = Literal["nominal", "ordinal", "interval"]

_DRAWS = 2000


def fleiss_kappa(ratings: Sequence[Labels], *, level: float = 0.95, seed: int = 0) -> Estimate:
    """Fleiss' kappa: the mean agreement within an item, against that of the pooled labels.

    >>> round(fleiss_kappa([["a", "a", "a"], ["b", "b", "b"], ["a", "a", "b"], ["a", "b", "b"]]).value, 3)
    0.333
    """
    item, label, _ = _flatten(ratings, "kappa")
    counts = _counts(item, label)
    raters = counts.sum(axis=1)
    within = _mismatches(counts) / (raters * (raters - 1))

    def by_chance(totals: Floats) -> Floats:
        return np.asarray(_mismatches(totals) / totals.sum(axis=-1) ** 2)

    return _agreement(within, np.ones(len(counts)), counts, by_chance, label, level, seed)


def krippendorff_alpha(
    ratings: Sequence[Labels], scale: Scale = "nominal", *, level: float = 0.95, seed: int = 0
) -> Estimate:
    """Krippendorff's alpha. On an ordinal or interval scale the labels must be numbers.

    >>> round(krippendorff_alpha([["a", "a", None], ["b", None, "b"], ["a", "b", None]]).value, 3)
    0.444
    """
    if scale not in get_args(Scale):
        raise InputError(unknown("scale", scale, get_args(Scale)))
    item, label, names = _flatten(ratings, "alpha")
    raters = np.bincount(item).astype(np.float64)
    if scale == "nominal":
        sums, distance = _counts(item, label), _mismatches
    else:
        points = numbers(names, f"labels on an {scale} scale")[label]
        # The ordinal distance is the interval distance between mid-ranks.
        points = midranks(points) if scale == "ordinal" else points
        points = points - points.mean()
        sums, distance = np.column_stack([np.bincount(item, points**k) for k in range(3)]), _squared_gaps

    def by_chance(totals: Floats) -> Floats:
        count = totals.sum(axis=-1) if scale == "nominal" else totals[..., 0]
        return np.asarray(distance(totals) / count**2 * len(item) / (len(item) - 1))

    within = np.maximum(distance(sums), 0) / (raters * (raters - 1))
    return _agreement(within, raters, sums, by_chance, label, level, seed)


def midranks(values: Floats) -> Floats:
    """How many values lie below each one, counting equal ones as half."""
    _, position, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts / 2)[position], dtype=np.float64)


def _flatten(ratings: Sequence[Labels], figure: str) -> tuple[Codes, Codes, list[float]]:
    """Each rating's item and label as numbers, for the items rated at least twice, and the labels."""
    given = ([label for label in labels if label is not None] for labels in ratings)
    rated = [labels for labels in given if len(labels) > 1]
    if not rated:
        raise InputError(f"{figure} needs at least one item with two ratings.")
    label, names = encode([label for labels in rated for label in labels], "ratings")
    if len(names) == 1:
        raise Undefined(f'{figure} is undefined: every rating is "{names[0]}".')
    return np.arange(len(rated)).repeat([len(labels) for labels in rated]), label, names


def _counts(item: Codes, label: Codes) -> Floats:
    counts = np.zeros((item.max() + 1, label.max() + 1))
    np.add.at(counts, (item, label), 1)
    return counts


def _mismatches(counts: Floats, /) -> Floats:
    """The ordered pairs of ratings that differ."""
    return np.asarray(counts.sum(axis=-1) ** 2 - (counts**2).sum(axis=-1))


def _squared_gaps(moments: Floats, /) -> Floats:
    """The sum of squared differences over ordered pairs, from the count, sum and sum of squares."""
    return np.asarray(2 * (moments[..., 0] * moments[..., 2] - moments[..., 1] ** 2))


def _agreement(
    within: Floats,
    weights: Floats,
    sums: Floats,
    by_chance: Callable[[Floats], Floats],
    label: Codes,
    level: float,
    seed: int,
) -> Estimate:
    """One minus the disagreement within items over that by chance, with a Bayesian bootstrap of items."""
    check_share(level)
    n, chance = len(within), float(by_chance(sums.sum(axis=0)))
    value = 1 - float(np.average(within, weights=weights)) / chance
    if n == 1:
        return Estimate(value, -1.0, 1.0, level, "dirichlet", n)

    # As for Cohen's kappa, one prior item agrees and one disagrees, so perfect agreement still has a width.
    # Each is a single pair of ratings, and counts for less where real items have more.
    typical_gap = chance / (1 - ((np.bincount(label) / len(label)) ** 2).sum())
    pair = 2 * n / len(label)
    prior = [[gap, pair * weights.mean(), *(pair * sums.mean(axis=0))] for gap in (0, typical_gap)]
    table = np.vstack([np.column_stack([within, weights, sums]), prior])
    rows, counts = np.unique(table, axis=0, return_counts=True)
    rng = np.random.default_rng(seed)
    draws = []
    for size in chunks(_DRAWS, len(rows)):
        shares = rng.standard_gamma(counts, (size, len(rows)))
        observed = shares @ (rows[:, 0] * rows[:, 1]) / (shares @ rows[:, 1])
        draws.append(1 - observed / by_chance(shares @ rows[:, 2:]))
    # Percentiles of few items run narrow, so they are taken as far out as t would reach (Hesterberg, 2015).
    tail = two_sided(critical(level, n - 1) * (n / (n - 1)) ** 0.5) / 2
    low, high = np.quantile(np.concatenate(draws), [tail, 1 - tail]).tolist()
    return Estimate(value, min(low, value), max(high, value), level, "dirichlet", n)
