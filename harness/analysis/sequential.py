"""Intervals for runs that could stop early, which must hold at whatever item the run ended.

A cluster is dispatched together and is one observation, weighted by its size. An item that was never dispatched is
not a failure. Tests for a judge's tastes look for faults, and do not allow for stopping.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np

from harness import stats
from harness.analysis.metrics import Bounds, clusters_of
from harness.records import Item, digest
from harness.stats import Estimate, Paired
from harness.store.arrays import sample_counts
from harness.store.runs import Run

_SEED = 0
_FIRST_LOOK = 50


def shuffled(items: Iterable[Item[Any]]) -> list[Item[Any]]:
    """A random order that ignores the order given, and keeps each cluster together."""
    return sorted(items, key=lambda item: (digest([_SEED, item.cluster or item.id], 32), item.id))


def dispatched(run: Run) -> list[str]:
    """The items that a run owes a result for: all, or those up to where it stopped early."""
    return run.items.ids.names[: reach(run)]


def reach(run: Run) -> int:
    """The number of items that are `dispatched`."""
    return (
        int(np.flatnonzero(sample_counts(run)).max(initial=-1)) + 1
        if run.header.sequential
        else len(run.items)
    )


class DispatchOrder:
    """All the items that a run could reach, in dispatch order. A unit is a cluster, or an item without one."""

    def __init__(self, clusters: Mapping[str, str | None]) -> None:
        ids = list(clusters)
        self.unit = dict(zip(ids, clusters_of(ids, list(clusters.values())) or ids, strict=True))
        self.sizes = Counter(self.unit.values())
        self._usual_size = len(ids) / len(self.sizes)
        self._heaviest = max(self.sizes.values()) / self._usual_size

    @property
    def looks(self) -> list[int]:
        """The numbers of units at which a check that has no confidence sequence is made."""
        doubling = (_FIRST_LOOK << step for step in range(len(self.sizes).bit_length()))
        return [*(size for size in doubling if size < len(self.sizes)), len(self.sizes)]

    def whole(self, ids: Sequence[str]) -> list[str]:
        """These items, without those of any cluster that they hold only part of."""
        seen = Counter(self.unit[id] for id in ids)
        return [id for id in ids if seen[self.unit[id]] == self.sizes[self.unit[id]]]

    def last_look(self, ids: Sequence[str]) -> set[str]:
        """The items of the latest look that these reach."""
        units = list(dict.fromkeys(self.unit[id] for id in ids))
        seen = set(units[: max((size for size in self.looks if size <= len(units)), default=0)])
        return {id for id in ids if self.unit[id] in seen}

    def observations(self, values: Mapping[str, float]) -> list[float]:
        """One for each unit. Weighted by size, so that the claim is about items, as it is without stopping."""
        groups = defaultdict(list)
        for id, value in values.items():
            groups[self.unit[id]].append(value)
        return [fmean(group) * self.sizes[unit] / self._usual_size for unit, group in groups.items()]

    def bounds(self, reach: float) -> Bounds:
        """Of an observation, if no item's value is further than `reach` from zero."""
        return -reach * self._heaviest, reach * self._heaviest

    def difference(self, values: Mapping[str, float], reach: float, level: float) -> Paired:
        tested = stats.sequential(self.observations(values), self.bounds(reach), level=level)
        found, value = tested.difference, fmean(values.values())
        low, high = max(min(found.low, value), -reach), min(max(found.high, value), reach)
        estimate = replace(found, value=value, low=low, high=high, n=len(values))
        # Later items can undo the lead that the bets settled on, and then no winner is named.
        return Paired(estimate, tested.p_value if estimate.excludes(0) == found.excludes(0) else 1.0)

    def mean(self, values: Mapping[str, float], bounds: Bounds | None, level: float) -> Estimate | None:
        """None without values, or without bounds: no interval is then valid."""
        if not values or bounds is None:
            return None
        middle = fmean(bounds)
        centred = {id: value - middle for id, value in values.items()}
        found = self.difference(centred, bounds[1] - middle, level).difference
        value = fmean(values.values())
        return replace(
            found, value=value, low=min(found.low + middle, value), high=max(found.high + middle, value)
        )


def shared_level(level: float, chances: int) -> float:
    """The level for each of several intervals, if all are to hold at once (Bonferroni)."""
    return 1 - (1 - level) / chances if chances > 1 else level


def at_any_size(estimate: Estimate, level: float) -> Estimate:
    """An interval that shared its error rate among the sizes at which a run could stop, at the whole's level."""
    return replace(estimate, level=level, method=f"sequential {estimate.method}")
