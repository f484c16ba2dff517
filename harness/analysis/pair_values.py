"""Two systems on the same items: one item as a `Pair`, and any number of them as arrays."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from harness.analysis.cells import Cells
from harness.analysis.metrics import Bounds, Cell, cluster_codes
from harness.records import Kind
from harness.store.packed import Floats, Ids, Ints, Mask
from harness.store.summaries import KINDS


@dataclass(frozen=True, slots=True)
class Pair:
    """Both systems on one item. A pairwise item's two values are shares of one win, so they differ by -1 to 1."""

    id: str
    kind: Kind
    cluster: str | None
    baseline: Cell
    candidate: Cell

    @property
    def difference(self) -> float | None:
        if self.baseline.value is None or self.candidate.value is None:
            return None
        return self.candidate.value - self.baseline.value


@dataclass(frozen=True, eq=False)
class Pairs:
    known: Ids
    rows: Ints
    """Each one's place in `known`."""
    kind: NDArray[np.int8]
    """Its place in `KINDS`."""
    cluster_names: Ids
    cluster: Ints
    """Its place in `cluster_names`, or -1."""
    baseline: Cells
    candidate: Cells

    @classmethod
    def of(cls, given: Iterable[Pair]) -> Self:
        pairs = list(given)
        names = Ids(dict.fromkeys(pair.cluster for pair in pairs if pair.cluster))
        return cls(
            Ids(pair.id for pair in pairs),
            np.arange(len(pairs), dtype=np.int32),
            np.array([KINDS.index(pair.kind) for pair in pairs], np.int8),
            names,
            names.rows_of([pair.cluster or "" for pair in pairs]),
            Cells.of(pair.baseline for pair in pairs),
            Cells.of(pair.candidate for pair in pairs),
        )

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Pair]:
        return map(self.at, range(len(self)))

    def at(self, position: int) -> Pair:
        cluster = self.cluster[position]
        return Pair(
            self.known.names[self.rows[position]],
            KINDS[self.kind[position]],
            None if cluster < 0 else self.cluster_names.names[cluster],
            self.baseline.at(position),
            self.candidate.at(position),
        )

    def where(self, chosen: Mask | NDArray[np.integer] | slice) -> "Pairs":
        """Those of a mask, or at some positions."""
        if isinstance(chosen, np.ndarray) and chosen.dtype == bool and chosen.all():
            return self
        sides = self.baseline.where(chosen), self.candidate.where(chosen)
        return Pairs(
            self.known, self.rows[chosen], self.kind[chosen], self.cluster_names, self.cluster[chosen], *sides
        )

    @property
    def sides(self) -> tuple[Cells, Cells]:
        return self.baseline, self.candidate

    @property
    def ids(self) -> list[str]:
        return self.known.named(self.rows)

    def rows_in(self, ids: Ids) -> Ints:
        """Each one's row among other ids, such as a run's. -1 if it is not there."""
        return self.rows if ids is self.known else ids.rows_of(self.ids)

    def among(self, ids: Collection[str]) -> Mask:
        return self.known.mask_of(ids)[self.rows]

    @cached_property
    def kinds(self) -> list[Kind]:
        """In order of first appearance."""
        present = np.flatnonzero(np.bincount(self.kind, minlength=1))
        return [KINDS[code] for code in sorted(present, key=lambda code: int(np.argmax(self.kind == code)))]

    def are(self, *kinds: Kind) -> Mask:
        return np.array([kind in kinds for kind in KINDS])[self.kind]

    @property
    def differences(self) -> Floats:
        """NaN where a system has no value."""
        found: Floats = self.candidate["value"] - self.baseline["value"]
        return found

    @property
    def has_difference(self) -> Mask:
        return self.baseline.has_value & self.candidate.has_value

    @property
    def has_lengths(self) -> Mask:
        return ~np.isnan(self.baseline.length + self.candidate.length)

    @property
    def scored(self) -> "Pairs":
        return self if self._fewer_scored is None else self._fewer_scored

    @cached_property
    def _fewer_scored(self) -> "Pairs | None":
        """Never itself, or it would keep its arrays alive until the collector next ran."""
        found = self.where(self.has_difference)
        return None if found is self else found

    @property
    def failed(self) -> Mask:
        """Whether any sample or judgment of each is missing."""
        return self.baseline.failed | self.candidate.failed

    @property
    def clusters(self) -> Ints | None:
        """For the statistics. None if no item has any."""
        return cluster_codes(self.cluster, self.rows)

    @property
    def units(self) -> int:
        """The number of clusters, an item without one being its own."""
        return len(self) if (clusters := self.clusters) is None else len(np.unique(clusters))


def range_seen(pairs: Pairs) -> Bounds:
    return min(float(each["low"].min()) for each in pairs.sides), max(
        float(each["high"].max()) for each in pairs.sides
    )


def share_clusters(groups: Sequence[Pairs]) -> bool:
    """Whether some cluster has pairs in several of the groups, which are parts of one `Pairs`."""
    own = [np.unique(pairs.cluster[pairs.cluster >= 0]) for pairs in groups]
    return bool(own) and sum(map(len, own)) > len(np.unique(np.concatenate(own)))
