"""A run's summaries as whole columns, for whatever is worked out over all of its items."""

import hashlib
import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.store.measures import MeasureKey
from harness.store.packed import Floats, Ints, Mask
from harness.store.summaries import OK, PAIRWISE, ItemSummaries, MeasureGrades


class Samples:
    """Every sample that a run holds, by item and then by index."""

    def __init__(self, held: ItemSummaries) -> None:
        self._rows, self._grades, self._items = held.samples, held.grades, len(held)
        self.item, self.index, self.rows = held.places.every()
        self.replied: Mask = self["status"] == OK

    @classmethod
    def of(cls, held: ItemSummaries) -> "Samples":
        return held.derived("samples", lambda: cls(held))

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._rows.column(name, self.rows)

    def grade(self, name: str, measure: MeasureKey | None) -> NDArray[Any]:
        """A column of their grades on a measure. It is 0 where there is none."""
        return (self._grades.get(measure) or MeasureGrades()).rows.column(name, self.rows)

    def scores(self, measure: MeasureKey | None = None) -> Floats:
        """NaN where there is none."""
        return np.where(self.grade("status", measure) == OK, self.grade("score", measure), np.nan)

    def members(self, measure: MeasureKey | None) -> Iterator[NDArray[Any]]:
        """The columns that hold what each member of a jury gave them."""
        for rows in (self._grades.get(measure) or MeasureGrades()).members.values():
            yield from (rows.column(name, self.rows) for name in ("took_part", "score"))

    def count(self, chosen: Mask) -> Ints:
        """For each item, how many of its samples are among these."""
        return np.bincount(self.item[chosen], minlength=self._items).astype(np.int32)

    def mean(self, values: NDArray[Any], chosen: Mask) -> Floats:
        """For each item, over those of its samples that are chosen. NaN if none is."""
        totals, counts = np.bincount(self.item[chosen], values[chosen], self._items), self.count(chosen)
        return totals / np.where(counts > 0, counts, np.nan)


def statuses(held: ItemSummaries) -> NDArray[np.int8]:
    """`status` of each of the `Samples`, as its place in `STATUSES`. 0 is "missing"."""
    samples = Samples.of(held)
    needs_grade = samples.replied & (held.rows.column("kind", samples.item) != PAIRWISE)
    return np.where(needs_grade, samples.grade("status", None), samples["status"])


def typical_lengths(held: ItemSummaries) -> Floats:
    """For each item, the mean of its replies' `judged_length`. NaN if it has none."""

    def mean() -> Floats:
        samples = Samples.of(held)
        lengths = samples["length"]
        return samples.mean(lengths + samples["earlier"], samples.replied & (lengths >= 0))

    return held.derived(typical_lengths, mean)


def items_hash(held: ItemSummaries) -> str:
    """The same for any two runs on the same questions, in whatever order.

    It is the `digest` of the sorted list of "ID QUESTION", taken a part at a time.
    """

    def hashed() -> str:
        ids, questions = held.ids.names, held.rows.column("question").data

        def line(row: int) -> str:
            return f"{ids[row]} {None if questions[row] < 0 else questions[row]}"

        # Ids alone sort as their lines do, unless one holds a character that sorts before the space after it.
        is_plain = all(min(id, default="!") > " " for id in ids)
        order = np.argsort(
            np.array(ids if is_plain else list(map(line, range(len(ids)))), object), stable=True
        )
        sha, lines, before = hashlib.sha256(b"["), map(line, order.data), ""
        while part := list(islice(lines, 4096)):
            sha.update((before + json.dumps(part)[1:-1]).encode())
            before = ", "
        sha.update(b"]")
        return sha.hexdigest()[:12]

    return held.derived(items_hash, hashed)


def replies_hash(held: ItemSummaries) -> str:
    """Of all that decides whether a judgment was made for a run's replies."""
    samples, sha = Samples.of(held), hashlib.sha256(held.ids.shared().digest or b"")
    for column in (held.rows.column("with_answers"), samples.item, samples.index, samples["hash"]):
        sha.update(column.data)
    return sha.hexdigest()
