"""Choosing a checkpoint by its held-out metric, and telling whether the loss would have misled.

Without a number of items, the noise is estimated from the curve's roughness. That takes the checkpoints' errors to
be independent, so a metric that drifts slowly is read as really changing. `optimism` is a rough size for the luck
in the chosen score, and no correction.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
import scipy

from harness.analysis.diagnose.observations import significant
from harness.analysis.diagnose.result import Checkpoint, Checkpoints
from harness.errors import InputError
from harness.stats.inputs import Floats

FEWEST_FOR_NOISE = 5
_SIMULATED_VALUES = 400_000
_MEDIAN_DEVIATION = NormalDist().inv_cdf(0.75)


def select(curve: Sequence[Checkpoint], items: int | None, minimize: bool, level: float) -> Checkpoints:
    """`curve` is in training order. `items` is the number of held-out items behind a metric that is a rate."""
    measured = [point for point in curve if point.metric is not None]
    complete = [index for index, point in enumerate(measured) if point.loss is not None]
    if len(complete) < 2:
        raise InputError("Fewer than 2 checkpoints have both a loss and a metric. Add more.")
    metrics = np.array([point.metric for point in measured], dtype=float)
    losses = np.array([point.loss for point in measured], dtype=float)
    merits = -metrics if minimize else metrics
    best = int(merits.argmax())
    lowest = min(complete, key=lambda index: (losses[index], -merits[index]))
    noise = _sampling_noise(metrics[[best, lowest]], metrics, items) if items else _curve_noise(metrics)
    p_value = optimism = None
    diverges = np.zeros(len(measured), dtype=bool)
    if noise:
        shortfalls = (merits[best] - merits) / noise
        chances = _chance_of(shortfalls, lowest, noise_known=items is not None)
        p_value = float(chances[lowest])
        if significant(p_value, level):
            diverges = (chances < 1 - level) & (losses < losses[best])
            diverges[lowest] = True
        optimism = noise * _expected_maximum(int((shortfalls < 2 * math.sqrt(2)).sum()))
    marked = [p.model_copy(update={"diverges": bool(d)}) for p, d in zip(measured, diverges, strict=True)]
    in_order = iter(marked)
    return Checkpoints(
        curve=[point if point.metric is None else next(in_order) for point in curve],
        selected=marked[best],
        lowest_loss=marked[lowest],
        diverged=bool(diverges.any()),
        p_value=p_value,
        noise=noise,
        optimism=optimism,
        failed=len(curve) - len(complete),
    )


def _sampling_noise(compared: Floats, metrics: Floats, items: int) -> float:
    if metrics.min() < 0 or metrics.max() > 1:
        raise InputError(
            "--items needs a metric that is a rate from 0 to 1. Rescale it, or leave out --items."
        )
    rate = (compared.mean() * items + 0.5) / (items + 1)
    return math.sqrt(rate * (1 - rate) / items)


def _curve_noise(metrics: Floats) -> float | None:
    steps = np.diff(np.unique(metrics))
    if len(metrics) < FEWEST_FOR_NOISE or not len(steps):
        return None
    # A coarse metric repeats itself, which would pass for no noise at all.
    coarseness = steps.min() / (2 if (np.diff(metrics) == 0).mean() > 0.25 else math.sqrt(12))
    return max(float(_roughness(metrics)), float(coarseness))


def _roughness(curves: Floats) -> Floats:
    """The noise in each curve. A slope inflates first differences and a bend the second, so take the less."""
    scales = [
        np.median(np.abs(np.diff(curves, order)), axis=-1) / math.sqrt(variance)
        for order, variance in ((1, 2), (2, 6))
    ]
    return np.asarray(np.minimum(*scales) / _MEDIAN_DEVIATION)


def _chance_of(shortfalls: Floats, position: int, noise_known: bool) -> Floats:
    """How often, among equally good checkpoints, the one at `position` falls each distance below the best.

    Simulating it allows both for picking the best of many and for estimating the noise from few.
    """
    size = len(shortfalls)
    trials = min(20_000, max(1000, _SIMULATED_VALUES // size))
    random = np.random.default_rng(0)
    batch = max(1, min(trials, _SIMULATED_VALUES // size))
    simulated = []
    for _ in range(math.ceil(trials / batch)):
        flat = random.standard_normal((batch, size))
        simulated.append((flat.max(axis=1) - flat[:, position]) / (1 if noise_known else _roughness(flat)))
    null = np.sort(np.concatenate(simulated))
    return (len(null) - np.searchsorted(null, shortfalls) + 1) / (len(null) + 1)


def _expected_maximum(count: int) -> float:
    """Of standard normal draws, by Blom's approximation."""
    return float(scipy.special.ndtri((count - 0.375) / (count + 0.25)))
