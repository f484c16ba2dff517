"""A judge seen as a binary classifier. `truth` is 1 for a positive item and 0 for a negative one."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from harness.stats.agreement import midranks
from harness.stats.inputs import Floats, binary, check_share, numbers, same_length
from harness.stats.means import mean
from harness.stats.results import Estimate, Undefined
from harness.stats.score import Distribution

_BINS = 10
_FOLDS = 5


@dataclass(frozen=True)
class Roc:
    """The rates when scores at or above each threshold are called positive. The first, None, calls none."""

    thresholds: list[float | None]
    false_positive_rates: list[float]
    true_positive_rates: list[float]


@dataclass(frozen=True)
class CalibrationBin:
    """The items given a probability from `low` to `high`: its mean, and the share of positives."""

    low: float
    high: float
    predicted: float
    observed: Estimate


@dataclass(frozen=True)
class Calibration:
    """The bins that hold any item, and the mean squared error of the probabilities."""

    bins: list[CalibrationBin]
    brier: float


@dataclass(frozen=True)
class Threshold:
    """Call scores at or above `value` positive. `accuracy` is on items that had no part in the choice."""

    value: float
    accuracy: Estimate


def roc(truth: ArrayLike, scores: ArrayLike) -> Roc:
    """The ROC curve, with a point for every distinct score."""
    thresholds, false, true = _curve(*_both_classes(truth, scores))
    return Roc([None, *thresholds.tolist()], (false / false[-1]).tolist(), (true / true[-1]).tolist())


def auc(truth: ArrayLike, scores: ArrayLike, *, level: float = 0.95) -> Estimate:
    """The area under the ROC curve, with the score interval at DeLong's variance."""
    check_share(level)
    actual, values = _both_classes(truth, scores)
    ranks, positive = midranks(values), actual == 1
    # For each item, the share of the other class that it outscores.
    wins, losses = ((ranks[own] - midranks(values[own])) / (~own).sum() for own in (positive, ~positive))
    variance = sum(float(side.var()) / max(len(side) - 1, 1) for side in (wins, losses))
    value, size = float(wins.mean()), min(len(wins), len(losses))
    # Near a perfect ranking, a small sample shows too little variance. Newcombe's (2006) model is the floor.
    shape = 1 + (len(values) / 2 - 1) * ((1 - value) / (2 - value) + value / (1 + value))
    variance = max(variance, value * (1 - value) * shape / (len(wins) * len(losses)))
    return Distribution.of_rate(value, variance * size, size, math.inf).interval(
        value, level, "score", len(values)
    )


def calibration(truth: ArrayLike, probabilities: ArrayLike, *, level: float = 0.95) -> Calibration:
    """Compare stated probabilities with what happened, in bins of equal width."""
    actual, stated = _aligned(truth, numbers(probabilities, "probabilities", (0, 1)))
    edges = np.linspace(0, 1, _BINS + 1).tolist()
    place = np.searchsorted(edges[1:-1], stated)
    filled = [
        CalibrationBin(
            edges[i], edges[i + 1], float(stated[place == i].mean()), mean(actual[place == i], level=level)
        )
        for i in np.unique(place)
    ]
    return Calibration(filled, float(np.mean((stated - actual) ** 2)))


def choose_threshold(truth: ArrayLike, scores: ArrayLike, *, level: float = 0.95) -> Threshold:
    """The most accurate threshold, and the cross-validated accuracy of choosing one that way."""
    actual, values = _both_classes(truth, scores)
    n = len(actual)
    fold = np.empty(n, np.intp)
    fold[np.lexsort((np.random.default_rng(0).random(n), actual))] = np.arange(n) % _FOLDS
    cuts = np.array([_best_cut(actual[fold != i], values[fold != i]) for i in range(min(_FOLDS, n))])
    return Threshold(_best_cut(actual, values), mean((values >= cuts[fold]) == actual, level=level))


def _aligned(truth: ArrayLike, values: Floats) -> tuple[Floats, Floats]:
    actual = binary(truth, "truth")
    same_length(truth=actual, predictions=values)
    return actual, values


def _both_classes(truth: ArrayLike, scores: ArrayLike) -> tuple[Floats, Floats]:
    actual, values = _aligned(truth, numbers(scores, "scores"))
    if actual.min() == actual.max():
        raise Undefined(f"every item's truth is {actual[0]:g}. Ranking needs positive and negative items.")
    return actual, values


def _curve(actual: Floats, values: Floats) -> tuple[Floats, Floats, Floats]:
    """Falling thresholds, and the false and true positives before any of them and at each."""
    negated, position = np.unique(-values, return_inverse=True)
    false, true = (np.append(0.0, np.bincount(position, side).cumsum()) for side in (1 - actual, actual))
    return -negated, false, true


def _best_cut(actual: Floats, values: Floats) -> float:
    thresholds, false, true = _curve(actual, values)
    # Midway between neighbouring scores, so that a new score near either falls on its side.
    cuts = [np.nextafter(thresholds[0], math.inf), *(thresholds[:-1] + thresholds[1:]) / 2, thresholds[-1]]
    return float(cuts[int(np.argmax(true - false))])
