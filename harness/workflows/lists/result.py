"""A list of items as a result, and as a table."""

import re
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

from harness.analysis.filters import ItemFilter
from harness.analysis.result import Frozen, Result, sign
from harness.bridges.table_export import Table, asked, free_name
from harness.records import Item, Kind, Label, Sample
from harness.store.tables.columns import NAMES
from harness.workflows.labelling import note_cells

_PREFERENCES = {-1: "a", 0: "tie", 1: "b"}
_OPTIONAL = re.compile("choices|turns|remark|shown_first|(error|sample|mean|tool_calls)(_[ab])?")
"""Columns that are left out where no item fills them."""


class ListedReply(Frozen):
    """One system on one item: its value over all samples, and the sample that shows why the item is listed."""

    name: str
    run: str
    measure: str
    value: float | None
    """Under a pairwise judge, its share of the win."""
    samples: int
    scores: list[float] = []
    """Of each sample that has one."""
    sample: Sample | None = None
    score: float | None = None
    """That sample's."""
    extracted: str | None = None
    error: str | None = None
    """Why that sample has no grade, if it was the grader that failed."""


class ListedItem(Frozen):
    number: int
    """The item's place in its list's log, from 1. Unlike an id, it is always fit for an address."""
    item: Item
    kind: Kind
    tags: list[str]
    answers: list[ListedReply]
    """Of one system, or of the baseline and the candidate."""
    labels: list[Label]
    remark: str


class ItemList(Result):
    source: str
    """The id of the ledger entry or the run."""
    filter: ItemFilter
    about: str
    found: int
    """The items that meet the filter. `items` may hold only the first of them."""
    total: int
    counts: dict[str, int]
    """How many items each tag would leave, in place of the filter's own."""
    items: list[ListedItem]

    def to_rows(self) -> list[dict[str, Any]]:
        return list(item_table(self.items)[1])


def item_table(rows: Sequence[ListedItem]) -> Table:
    """One line for each item, under the names that a table of samples or of pairs is read by."""
    lines = [_line(row) for row in rows]
    columns = list(dict.fromkeys(name for line in lines for name in line)) or ["id", "input"]
    columns = [
        name
        for name in columns
        if not _OPTIONAL.fullmatch(name) or any(line.get(name) is not None for line in lines)
    ]
    used = {*NAMES, *columns}
    keys = dict.fromkeys(key for row in rows for key in row.item.metadata)
    metadata = {free_name(key, "metadata", used): key for key in keys}

    def whole() -> Iterator[dict[str, Any]]:
        for row, line in zip(rows, lines, strict=True):
            own = {name: line.get(name) for name in columns}
            yield own | {column: row.item.metadata.get(key) for column, key in metadata.items()}

    return [*columns, *metadata], whole()


def _line(row: ListedItem) -> dict[str, Any]:
    line: dict[str, Any] = {"id": row.item.id, "tags": ", ".join(row.tags), **asked(row.item)}
    for suffix, answer in zip(["_a", "_b"] if len(row.answers) > 1 else [""], row.answers, strict=False):
        sample, is_one = answer.sample, answer.samples == 1
        own = {
            "system": answer.name,
            "sample": None if is_one else sample and sample.sample,
            "output": sample and sample.output,
            "tool_calls": sample and sample.model_dump(include={"tool_calls"}).get("tool_calls"),
            "score": answer.score,
            "mean": None if is_one else answer.value,
            "error": answer.error or (sample and sample.error),
        }
        line |= {name + suffix: value for name, value in own.items()}
    return line | _people(row) | {"remark": row.remark or None}


def _people(row: ListedItem) -> dict[str, Any]:
    """`human` is the raters' mean grade of one reply, or the reply that they prefer on average."""
    paired = len(row.answers) > 1
    values = [x.value or 0 for x in row.labels if not x.measure and paired == (x.run is None)]
    mean = fmean(values) if values else None
    return {
        "human": _PREFERENCES[sign(mean - 0.5)] if paired and mean is not None else mean,
        "rater": ", ".join(dict.fromkeys(label.rater for label in row.labels)),
        **note_cells(row.labels),
    }
