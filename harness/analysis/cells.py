"""One system's `Cell` on each of many items, as arrays."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import isnan, nan
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from harness.analysis.metrics import Bounds, Case, Cell, Metric, cell
from harness.store.arrays import Samples, expected_counts, sample_counts, typical_lengths
from harness.store.measures import MeasureKey
from harness.store.packed import Floats, Ints, Mask, alike, take
from harness.store.runs import Run

_FIELDS = np.dtype(
    [
        *((name, "f8") for name in ("value", "low", "high", "wrong", "right")),
        *((name, "i4") for name in ("scored", "total", "doubtful")),
    ]
)


@dataclass(frozen=True, eq=False)
class Cells:
    """Most items have one of a few cells, but for their length, so each holds only its place in a table of those.

    NaN stands for None.
    """

    table: NDArray[np.void]
    places: Ints
    length: Floats

    @classmethod
    def of(cls, cells: Iterable[Cell]) -> Self:
        given = np.fromiter(
            ((_row(each), each.length) for each in cells), [("row", _FIELDS), ("length", "f8")]
        )
        return cls(given["row"], np.arange(len(given), dtype=np.int32), given["length"])

    @classmethod
    def of_values(cls, value: Floats, low: Floats, high: Floats, scored: Ints, total: Ints) -> Self:
        """With no lengths, and nothing doubtful."""
        first, places = alike(value, low, high, scored, total)
        table = np.zeros(len(first), _FIELDS)
        columns: dict[str, NDArray[Any]] = {
            "value": value,
            "low": low,
            "high": high,
            "scored": scored,
            "total": total,
        }
        for name, column in (columns | {"wrong": value, "right": value}).items():
            table[name] = column[first]
        return cls(table, places, np.broadcast_to(nan, len(places)))

    def __len__(self) -> int:
        return len(self.places)

    def __iter__(self) -> Iterator[Cell]:
        rows = self.table.tolist()
        return map(_cell, (rows[place] for place in self.places.data), self.length.tolist())

    def at(self, position: int) -> Cell:
        return _cell(self.table[self.places[position]].item(), float(self.length[position]))

    def where(self, chosen: Mask | NDArray[np.integer] | slice) -> "Cells":
        return Cells(self.table, self.places[chosen], self.length[chosen])

    def or_else(self, rows: Ints, lacking: Cell) -> "Cells":
        """Those in these rows, with `lacking` where a row is -1."""
        if (rows >= 0).all():
            return self if len(rows) == len(self) and (rows[1:] > rows[:-1]).all() else self.where(rows)
        table = np.concatenate([self.table, Cells.of([lacking]).table])
        return Cells(table, take(self.places, rows, len(self.table)), take(self.length, rows, nan))

    def replacing(self, chosen: Mask, others: "Cells") -> "Cells":
        """`others` has one for each that is chosen."""
        if chosen.all():
            return others
        places, length = self.places.copy(), self.length.copy()
        places[chosen], length[chosen] = others.places + len(self.table), others.length
        return Cells(np.concatenate([self.table, others.table]), places, length)

    def __getitem__(self, field: str) -> NDArray[Any]:
        """A field of `Cell`, for every item."""
        return self.table[field][self.places]

    @property
    def has_value(self) -> Mask:
        return take(~np.isnan(self.table["value"]), self.places, False)

    @property
    def failed(self) -> Mask:
        """Whether any sample or judgment is missing."""
        return take(self.table["scored"] < self.table["total"], self.places, False)

    def under(self, case: Case) -> Floats:
        """As `Cell.under`."""
        table = self.table
        values = table["value" if case == "found" else case]
        if case in ("wrong", "right"):
            values = np.where(np.isnan(values), table["value"], values)
        return np.where(np.isnan(values), 0.0, values)[self.places]

    def by_id(self, ids: Sequence[str]) -> dict[str, Cell]:
        return dict(zip(ids, self, strict=True))


def item_cells(
    run: Run,
    metric: Metric,
    bounds: Bounds,
    failures_score_low: bool = False,
    measure: MeasureKey | None = None,
) -> Cells:
    """`cell` of every item of a run."""

    def make() -> Cells:
        samples, totals = Samples.of(run.items), expected_counts(run)
        scores = samples.scores(measure)
        has_score = ~np.isnan(scores)
        is_doubtful = has_score & samples.grade("doubtful", measure)
        scored, doubtful = samples.count(has_score), samples.count(is_doubtful)
        means = samples.mean(scores, has_score)
        # Counts tell all about passes and fails. Several scores of any other kind are taken item by item.
        is_singular = (scored > 1) & (samples.count(has_score & (scores != 0) & (scores != 1)) > 0)
        first, places = alike(
            totals,
            sample_counts(run) > 0,
            scored,
            doubtful,
            samples.count(is_doubtful & (scores == 1)),
            means,
            np.where(is_singular, np.arange(len(totals), dtype=np.int32), -1),
        )
        table = np.zeros(len(first), _FIELDS)
        is_plain = ((totals == 1) & (scored == 1) & (doubtful == 0))[first] & (
            not metric.name.startswith("pass")
        )
        for name in ("value", "low", "high", "wrong", "right"):
            table[name] = means[first]
        table["scored"] = table["total"] = 1
        # In the items' order, so that an error names the first that has it.
        for row in np.sort(first[~is_plain]).data:
            own = cell(run, run.items.ids.names[row], metric, bounds, failures_score_low, measure)
            table[places[row]] = _row(own)
        return Cells(table, places, typical_lengths(run.items))

    return run.items.derived((item_cells, metric, bounds, failures_score_low, measure), make)


def with_lengths(found: Cells, run: Run, rows: Ints) -> Cells:
    return replace(found, length=take(typical_lengths(run.items), rows, nan))


def _row(own: Cell) -> tuple[float, ...]:
    wrong, right = own.if_doubtful or (nan, nan)
    value = nan if own.value is None else own.value
    return value, own.low, own.high, wrong, right, own.scored, own.total, own.doubtful


def _cell(row: tuple[Any, ...], length: float) -> Cell:
    value, low, high, wrong, right, scored, total, doubtful = row
    if_doubtful = (wrong, right) if doubtful and not isnan(wrong) else None
    return Cell(_known(value), low, high, scored, total, _known(length), doubtful, if_doubtful)


def _known(number: float) -> float | None:
    return None if isnan(number) else number
