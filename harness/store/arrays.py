"""A run's summaries as whole columns, for whatever is worked out over all of its items.

Each new record makes the columns out of date, so work that is under way asks the `Run` about one item.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.store.measures import MeasureKey
from harness.store.packed import Floats, Ints, Mask, take
from harness.store.runs import Run
from harness.store.summaries import KINDS, OK, PAIRWISE, RULE, STATUSES, ItemSummaries, MeasureGrades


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


def status_counts(run: Run, items: int | None = None) -> Counter[str]:
    """Every expected sample of the first so many items, by its `status`, in order of first appearance."""
    samples, totals = Samples.of(run.items), expected_counts(run)[:items]
    is_due = samples.index < take(totals, samples.item, 0)
    codes, places = statuses(run.items)[is_due], samples.index[is_due].astype(np.int64)
    places += (np.cumsum(totals) - totals)[samples.item[is_due]]
    places, codes = places[codes > 0], codes[codes > 0]
    present, first, counts = np.unique(codes, return_index=True, return_counts=True)
    found = [
        (places[at], str(STATUSES[code]), int(n)) for code, at, n in zip(present, first, counts, strict=True)
    ]
    if missing := int(totals.sum()) - len(codes):
        found.append((np.searchsorted(places - np.arange(len(places)), 1), "missing", missing))
    return Counter({name: number for _, name, number in sorted(found)})


def sample_counts(run: Run) -> Ints:
    """`count` of every item."""
    return run.items.places.counts(len(run.items))


def expected_counts(run: Run) -> Ints:
    """`Run.expected` of every item."""
    asked = run.header.samples
    return np.full(len(run.items), asked, np.int32) if asked else np.maximum(sample_counts(run), 1)


def item_kinds(run: Run, measure: MeasureKey | None = None) -> NDArray[np.int8]:
    """`Run.kind` of every item, as its place in `KINDS`, or -1."""

    def make() -> NDArray[np.int8]:
        if measure is None:
            return run.items.rows.column("kind")
        kind = KINDS.index(run.graded_by(measure))
        applies = (item_kinds(run) == kind) | (measure.grader in run.header.measures)
        if kind == RULE:
            samples, (own, told) = Samples.of(run.items), run.applicability_keys(measure)
            graded = samples.grade("status", own) == OK
            has_value = graded & ~np.isnan(samples.scores(told))
            applies &= (samples.count(graded) == 0) | (samples.count(has_value) > 0)
        return np.where(applies, kind, -1).astype(np.int8)

    return run.items.derived((item_kinds, measure), make)


def lacks_outputs(run: Run) -> bool:
    """Whether some sample is only an imported score."""
    samples = Samples.of(run.items)
    return bool((samples.replied & (samples["length"] < 0)).any())


def style_column(run: Run, name: str, chosen: Mask) -> NDArray[Any]:
    """One of `Style`'s fields, for each of the `Samples`. It is known for those that are chosen."""
    samples, styles = Samples.of(run.items), run.items.styles
    unread = chosen & ~styles.column("is_read", samples.rows)
    for item, row in zip(samples.item[unread].data, samples.rows[unread].data, strict=True):
        run.read_style(item, row)
    return styles.column(name, samples.rows)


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
