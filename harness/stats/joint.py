"""Length control for several systems against one baseline, in one fit."""

import math
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import ArrayLike

from harness.stats.inputs import Codes, Floats, Labels, check_share, encode, numbers, same_length
from harness.stats.length import (
    METHOD,
    LengthControl,
    LengthPairs,
    length_control,
    rate_result,
    weights_if_equal,
)
from harness.stats.means import wald

_ITEM_PRECISION = 0.25
# Keeps the slope and the systems' terms finite when a system wins everything, and is otherwise unfelt.
_SHARED_PRECISION = 0.05


@dataclass(frozen=True)
class _Fit:
    """The systems' terms then the slope, the items' terms, and how each item moves the shared terms."""

    shared: Floats
    ease: Floats
    coupling: Floats
    influence: Floats
    covariance: Floats


def joint_length_control(
    systems: Labels,
    items: Labels,
    outcomes: ArrayLike,
    baseline_lengths: ArrayLike,
    candidate_lengths: ArrayLike,
    *,
    level: float = 0.95,
) -> dict[str, LengthControl]:
    """Each system's win rate at equal length, from parallel arrays with a row for each judged pair.

    The log odds of a win are a system's term, plus an item's, plus one slope on the log ratio of lengths.
    """
    check_share(level)
    pairs = LengthPairs.of(numbers(outcomes, "outcomes", (0, 1)), baseline_lengths, candidate_lengths)
    same_length(systems=systems, items=items, outcomes=pairs.outcomes)
    (system, names), (item, _) = encode(systems, "systems"), encode(items, "items")
    rows = {name: system == code for code, name in enumerate(names)}
    if len(names) == 1 or not any(pairs.take(own).fittable for own in rows.values()):
        before, after = np.asarray(baseline_lengths), np.asarray(candidate_lengths)
        return {
            name: length_control(pairs.outcomes[own], before[own], after[own], item[own], level=level)
            for name, own in rows.items()
        }
    fit = _fit(pairs, system, item)
    sizes = _sizes(pairs, system)
    # The second term is one item's worth of error, so that a perfect fit cannot claim to have none.
    error = math.sqrt((fit.influence[:, -1] ** 2).sum() + fit.covariance[-1, -1] / len(fit.ease))
    slope = wald(float(fit.shared[-1]), error, math.inf, 0, level, METHOD, int(pairs.near.sum())).difference
    results = {}
    for code, (name, own) in enumerate(rows.items()):
        mine = pairs.take(own)
        value, variance = _rate(fit, code, mine, item[own])
        size = min(float(sizes[code]), len(np.unique(item[own])))
        result = rate_result(mine, value, variance * size, size, math.inf, level)
        results[name] = mine.report(result, slope, (0, 1))
    return results


def _fit(pairs: LengthPairs, system: Codes, item: Codes) -> _Fit:
    """Newton's method. The items' block of the Hessian is diagonal, so it is eliminated first."""
    systems, items = int(system.max()) + 1, int(item.max()) + 1
    shared, ease = np.zeros(systems + 1), np.zeros(items)

    def by_item(values: Floats) -> Floats:
        cells = np.bincount(item * systems + system, values, items * systems).reshape(items, systems)
        return np.column_stack([cells, np.bincount(item, values * pairs.ratios)])

    for _ in range(200):
        fitted = scipy.special.expit(shared[system] + ease[item] + shared[-1] * pairs.ratios)
        weights = pairs.near * fitted * (1 - fitted)
        scores, cross = by_item(pairs.near * (pairs.outcomes - fitted)), by_item(weights)
        item_scores = scores[:, :-1].sum(axis=1) - _ITEM_PRECISION * ease
        item_weights = cross[:, :-1].sum(axis=1) + _ITEM_PRECISION
        coupling = cross / item_weights[:, None]
        hessian = np.diag(cross.sum(axis=0))
        hessian[-1] = hessian[:, -1] = by_item(weights * pairs.ratios).sum(axis=0)
        covariance = np.linalg.inv(hessian + _SHARED_PRECISION * np.eye(systems + 1) - cross.T @ coupling)
        influence = (scores - coupling * item_scores[:, None]) @ covariance
        step = influence.sum(axis=0) - _SHARED_PRECISION * covariance @ shared
        item_step = item_scores / item_weights - coupling @ step
        largest = max(np.abs(step).max(), np.abs(item_step).max())
        if largest < 1e-8:
            break
        shared, ease = shared + step / max(1, largest), ease + item_step / max(1, largest)
    return _Fit(shared, ease, coupling, influence, covariance)


def _rate(fit: _Fit, code: int, pairs: LengthPairs, item: Codes) -> tuple[float, float]:
    """One system's win rate at equal length, and its sandwich variance over items."""
    chances = scipy.special.expit(fit.shared[code] + fit.ease[item])
    levelled = np.where(pairs.near, chances, pairs.outcomes)
    value, n = float(levelled.mean()), len(item)
    gains = np.bincount(item, pairs.near * chances * (1 - chances), len(fit.ease)) / n
    gradient = -gains @ fit.coupling
    gradient[code] += gains.sum()
    influence = np.bincount(item, levelled - value, len(fit.ease)) / n + fit.influence @ gradient
    return value, float(influence @ influence)


def _sizes(pairs: LengthPairs, system: Codes) -> Floats:
    """How many pairs of equal length each system's would be worth, if length alone explained the wins."""
    weights = np.zeros(len(system))
    weights[pairs.near] = weights_if_equal(pairs.ratios[pairs.near], pairs.outcomes[pairs.near])
    totals = np.bincount(system, weights) + 1e-9
    centres = np.bincount(system, weights * pairs.ratios) / totals
    scatter = weights @ (pairs.ratios - centres[system]) ** 2 + 1e-12
    return np.asarray(4 / (1 / totals + centres**2 / scatter))
