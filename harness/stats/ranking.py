"""Ratings from battles.

One rating for each system cannot express a cycle of wins. Groups of systems that never meet are refused.
"""

import math
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

from harness.errors import InputError
from harness.stats.inputs import Codes, Floats, Labels, check_share, encode, groups, numbers, same_length
from harness.stats.means import wald
from harness.stats.results import Estimate, Paired
from harness.stats.sampling import too_few


@dataclass(frozen=True)
class Contrast:
    """`first` minus `second`, with a p-value that is not yet corrected for the number of pairs."""

    first: str
    second: str
    difference: Estimate
    p_value: float


@dataclass(frozen=True)
class BradleyTerry:
    """Ratings in log odds, best first and summing to zero, and the contrast of every pair."""

    ratings: dict[str, Estimate]
    contrasts: list[Contrast]


def bradley_terry(
    first: Labels, second: Labels, outcomes: ArrayLike, clusters: Labels | None = None, *, level: float = 0.95
) -> BradleyTerry:
    """Rate systems from battles. An outcome is 1 if `first` won, 0 if `second` did, and 0.5 for a tie.

    If some systems never lost to the rest, the likelihood has no peak, and the fit is Firth's instead.

    >>> [lead] = bradley_terry(["old"] * 4, ["new"] * 4, [1, 0, 0, 0]).contrasts
    >>> lead.first, round(math.exp(lead.difference.value), 2)
    ('new', 3.0)
    """
    check_share(level)
    results = numbers(outcomes, "outcomes", (0, 1))
    same_length(first=first, second=second, outcomes=results)
    left, right, names = _number(first, second)
    codes = groups(clusters, results)
    if codes is not None and too_few(len(results), codes):
        raise InputError("every battle is on one item, which gives no interval. Add battles on other items.")
    k, cell = len(names), left * len(names) + right
    played, won, squares = (np.bincount(cell, w, k * k).reshape(k, k) for w in (None, results, results**2))
    games, wins = (played + played.T).astype(np.float64), won + (played - won).T
    _check_connected(games, names)
    firth = not _reachable(wins > 1e-9).all()
    ratings, chances, bread, leverage = _fit(games, wins, firth)

    if codes is None:
        errors = squares - 2 * chances * won + played * chances**2
        meat, freedom = _laplacian(errors + errors.T), math.inf
    else:
        meat, freedom = _clustered(results - chances.ravel()[cell], left, right, codes, k), int(codes.max())
    # Half a win and half a loss for each rating keep a run of ties or wins from showing no error.
    covariance = bread @ (meat + _laplacian(leverage * (0.5 - chances * chances.T))) @ bread
    values, spread, counts = ratings.tolist(), covariance.tolist(), games.astype(int).tolist()

    def test(value: float, variance: float, n: int) -> Paired:
        return wald(value, math.sqrt(variance), freedom, 0, level, "firth" if firth else "bradley-terry", n)

    def contrast(i: int, j: int) -> Contrast:
        found = test(values[i] - values[j], spread[i][i] + spread[j][j] - 2 * spread[i][j], counts[i][j])
        return Contrast(names[i], names[j], found.difference, found.p_value)

    order = np.argsort(-ratings, kind="stable").tolist()
    return BradleyTerry(
        {names[i]: test(values[i], spread[i][i], sum(counts[i])).difference for i in order},
        [contrast(i, j) for place, i in enumerate(order) for j in order[place + 1 :]],
    )


def _number(first: Labels, second: Labels) -> tuple[Codes, Codes, list[str]]:
    (left, left_names), (right, right_names) = encode(first, "first"), encode(second, "second")
    shared, names = encode(left_names + right_names, "systems")
    right = shared[len(left_names) :][right]
    if (left == right).any():
        row = int(np.argmax(left == right))
        raise InputError(f'battle {row + 1} sets "{names[left[row]]}" against itself. Leave it out.')
    return left, right, names


def _reachable(edges: NDArray[np.bool_]) -> NDArray[np.bool_]:
    paths = edges | np.eye(len(edges), dtype=bool)
    for _ in range(len(edges).bit_length()):
        paths = paths.astype(np.float32) @ paths.astype(np.float32) > 0
    return paths


def _check_connected(games: Floats, names: list[str]) -> None:
    group = _reachable(games > 0).argmax(axis=1)
    if group.any():
        members = (", ".join(str(names[i]) for i in np.flatnonzero(group == g)) for g in np.unique(group))
        listed = " and ".join(f"({text})" for text in members)
        raise InputError(f"these groups never meet: {listed}. Add battles between them, or rate each alone.")


def _laplacian(weights: Floats) -> Floats:
    return np.asarray(np.diag(weights.sum(axis=1)) - weights)


def _fit(games: Floats, wins: Floats, firth: bool) -> tuple[Floats, Floats, Floats, Floats]:
    """Newton's method. Returns ratings, each pair's win chance, the inverse information and leverages."""
    k = len(games)
    ratings, added = np.zeros(k), np.zeros((k, k))
    for _ in range(500):
        chances = scipy.special.expit(ratings[:, None] - ratings)
        weights = (games + added) * chances * chances.T
        # Only differences of ratings are known. The constant pins their sum at zero.
        bread = np.linalg.inv(_laplacian(weights) + 1 / k) - 1 / k
        leverage = weights * (np.diag(bread)[:, None] + np.diag(bread) - 2 * bread)
        if firth:
            added = leverage
        step = bread @ (wins + added / 2 - (games + added) * chances).sum(axis=1)
        largest = np.abs(step).max()
        if largest < 1e-9:
            break
        ratings = ratings + step / max(1, largest)
    return ratings, chances, bread, leverage


def _clustered(residuals: Floats, left: Codes, right: Codes, codes: Codes, k: int) -> Floats:
    """The sum over clusters of the outer product of each one's score."""
    from scipy import sparse

    count = int(codes.max()) + 1
    entries = np.append(residuals, -residuals), (np.tile(codes, 2), np.append(left, right))
    table = sparse.coo_array(entries, shape=(count, k))
    if count * k <= 4 * len(residuals):
        dense = table.toarray()
        return np.asarray(dense.T @ dense * count / (count - 1))
    rows = table.tocsr()
    return np.asarray((rows.T @ rows).toarray() * count / (count - 1))
