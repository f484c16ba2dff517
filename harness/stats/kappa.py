"""Agreement between two raters."""

from typing import Literal

import numpy as np

from harness.errors import InputError, unknown
from harness.stats.inputs import Floats, Labels, check_share, encode, numbers, same_length
from harness.stats.resampling import chunks
from harness.stats.results import Estimate, Undefined

_DRAWS = 4000
_DRAWS_IN_A_TAIL = 20
_MOST_DRAWS = 400_000
_MOST_LABELS = 200
_POWERS = {"linear": 1, "quadratic": 2}


def cohen_kappa(
    a: Labels,
    b: Labels,
    *,
    weights: Literal["linear", "quadratic"] | None = None,
    level: float = 0.95,
    seed: int = 0,
) -> Estimate:
    """Cohen's kappa, with quantiles under a Dirichlet posterior of the table as its interval.

    With `weights` the labels must be numbers, and a disagreement costs their distance or its square.

    >>> cohen_kappa(["pass", "pass", "fail", "fail"], ["pass", "fail", "fail", "fail"]).value
    0.5
    """
    check_share(level)
    same_length(a=a, b=b)
    n = len(a)
    if not n:
        raise InputError("kappa needs at least one item that both raters labelled.")
    codes, names = encode([*a, *b], "labels")
    k = len(names)
    if None in names:
        raise InputError("a label is None. Leave out the items that either rater did not label.")
    if k == 1:
        raise Undefined(f'kappa is undefined: both raters gave every item the label "{names[0]}".')
    if k > _MOST_LABELS:
        raise InputError(f"kappa takes at most {_MOST_LABELS} distinct labels, not {k}. Round or group them.")
    costs = _costs(names, weights)
    table = np.bincount(codes[:n] * k + codes[n:], minlength=k * k).reshape(k, k).astype(np.float64)
    value = float(_kappas(table[None], costs)[0])

    # One prior item agrees and one disagrees. That is 0.5 a cell for two labels; for many, 0.5 a cell
    # would outweigh the data.
    posterior = table + np.where(np.eye(k, dtype=bool), 1 / k, 1 / (k * (k - 1)))
    rng = np.random.default_rng(seed)
    total = min(max(_DRAWS, round(2 * _DRAWS_IN_A_TAIL / (1 - level))), _MOST_DRAWS)
    draws = [_kappas(rng.standard_gamma(posterior, (size, k, k)), costs) for size in chunks(total, k * k)]
    low, high = np.quantile(np.concatenate(draws), [(1 - level) / 2, (1 + level) / 2]).tolist()
    return Estimate(value, min(low, value), max(high, value), level, "dirichlet", n)


def _costs(names: list[float], weights: str | None) -> Floats:
    if weights is None:
        return 1 - np.eye(len(names))
    if weights not in _POWERS:
        raise InputError(unknown("weights", weights, _POWERS))
    points = numbers(names, "the labels of a weighted kappa")
    return np.asarray(np.abs(points[:, None] - points) ** _POWERS[weights])


def _kappas(tables: Floats, costs: Floats) -> Floats:
    rows, columns = np.einsum("tij->ti", tables), np.einsum("tij->tj", tables)
    by_chance = np.einsum("ti,ti->t", rows @ costs, columns) / rows.sum(axis=1)
    return np.asarray(1 - np.einsum("tij,ij->t", tables, costs) / by_chance)
