"""Intervals for figures whose estimators take every row to be independent, when some rows share an item."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Literal

from harness import stats
from harness.stats import Estimate


def design_effect(hits: Sequence[float], clusters: Sequence[str]) -> float:
    """How many of these rows are worth one independent row."""
    return len(hits) / stats.effective_size(hits, clusters)


def widen(estimate: Estimate, effect: float, floor: float) -> Estimate:
    """Stretch an interval by the root of a design effect, within `floor` and 1."""
    value, stretch = estimate.value, math.sqrt(effect)
    low, high = (value + (limit - value) * stretch for limit in (estimate.low, estimate.high))
    return replace(estimate, low=max(low, min(floor, estimate.low)), high=min(high, 1.0))


def clustered_kappa(
    rows: Sequence[tuple[Hashable, Hashable, str]],
    weights: Literal["linear", "quadratic"] | None,
    level: float,
) -> Estimate:
    """Cohen's kappa, from rows of two labels and their cluster."""
    first, second, clusters = zip(*rows, strict=True)
    effect = design_effect([a == b for a, b, _ in rows], clusters)
    return widen(stats.cohen_kappa(first, second, weights=weights, level=level), effect, -1)
