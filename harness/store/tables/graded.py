"""Tables of graded samples: one reply a row, with a person's label and any judges' recorded grades."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from harness.errors import InputError, unknown
from harness.records import Item, digest
from harness.store.tables.cells import WORDS, has_decimal_commas, quote, to_score
from harness.store.tables.chats import read_output, read_question
from harness.store.tables.columns import TableOptions, canonical
from harness.store.tables.labels import read_labels
from harness.store.tables.marks import read_mark, without_failures
from harness.store.tables.rows import OpenTable, Row
from harness.store.tables.sources import table_name
from harness.store.tables.targets import read_target
from harness.store.text import notice

Range = tuple[float, float]

_GRADES = re.compile(r"(judge|grade|score)(_.+|\d+)?")


@dataclass(frozen=True, slots=True)
class GradedRow:
    """The label and the grades run from 0 to 1. None is unlabelled, or unread."""

    item: Item
    system: str
    output: str
    label: float | None
    grades: dict[str, float | None]


def read_graded(
    path: str | Path, options: TableOptions, grades: Sequence[str] = (), scale: Range | None = None
) -> list[GradedRow]:
    """`grades` names the columns of recorded grades. By default they are found by how their names start."""
    if scale and not -1e300 < scale[0] < scale[1] < 1e300:
        raise InputError("--scale takes the lowest grade and then the highest, as in --scale 1 5.")
    optional = ["id", "target", "cluster", "system", "human", "label", "metadata"]
    table = OpenTable(path, options, ["input", "output"], optional)
    columns = _grade_columns(table, grades)
    human = "human" if "human" in table.columns else "label"
    rows = list(table)

    def shares(name: str, column: str) -> list[float | None]:
        cells = [
            (read_mark(Row(r.place, r.cells, {name: column}), name, options), f"{r.place}, {name}")
            for r in rows
        ]
        if scale and scale[0] >= 0:
            texts = without_failures(table.path, column, cells, options, is_label=True)
            cells = [(text, place) for text, (_, place) in zip(texts, cells, strict=True)]
        return _shares(cells, scale)

    labels = shares(human, table.columns[human]) if human in table.columns else [None] * len(rows)
    graded = {name: shares(name, name) for name in columns}
    found: dict[tuple[str, str], GradedRow] = {}
    for index, row in enumerate(rows):
        item = _item(row, columns)
        system = row.filled("system") if "system" in row.columns else table_name(path)
        if (item.id, system) in found:
            raise InputError(
                f"{row.place}: {quote(system)} already has a reply to this item. Give each row its own id or system."
            )
        if (output := read_output(table.path, row)) is None:
            raise row.empty("output")
        own = {name: graded[name][index] for name in columns}
        found[item.id, system] = GradedRow(item, system, output, labels[index], own)
    return list(found.values())


def with_labels(
    rows: Sequence[GradedRow], path: str | Path, options: TableOptions, scale: Range | None
) -> list[GradedRow]:
    """Add a table of labels. A sample's label is the mean of all that it has."""
    labels, systems = read_labels(path, options), list(dict.fromkeys(row.system for row in rows))
    given = defaultdict(list)
    for label, share in zip(labels, _shares([(one.label, one.place) for one in labels], scale), strict=True):
        if label.system is None and len(systems) > 1:
            raise InputError(f"{label.place}: does not say whose reply it grades. Add a system column.")
        if (system := label.system or systems[0]) not in systems:
            raise InputError(f"{label.place}: {unknown('system', system, systems)}")
        given[label.id, system].append(share)
    if strangers := given.keys() - {(row.item.id, row.system) for row in rows}:
        if len(strangers) == len(given):
            raise InputError(f"{labels[0].place}: no labelled id is that of a sample. Use the samples' ids.")
        notice(path, f"{len(strangers)} labelled samples are not in the table.")
    merged = (
        (row, [x for x in (row.label, *given[row.item.id, row.system]) if x is not None]) for row in rows
    )
    return [replace(row, label=fmean(shares) if shares else None) for row, shares in merged]


def _grade_columns(table: OpenTable, named: Sequence[str]) -> list[str]:
    others = {canonical(name): name for name in table.others()}
    for name in named:
        if canonical(name) not in others:
            raise InputError(f"{table.path}: {unknown('column', name, others.values())}")
    return [others[key] for key in dict.fromkeys(map(canonical, named)) or filter(_GRADES.fullmatch, others)]


def _item(row: Row, grades: Sequence[str]) -> Item:
    question = read_question(row)
    return Item(
        id=row.filled("id") if "id" in row.columns else digest(question),
        input=question,
        target=read_target(row),
        cluster=row.optional("cluster"),
        metadata=row.metadata(without=grades),
    )


def _shares(cells: Sequence[tuple[str | None, str]], scale: Range | None) -> list[float | None]:
    """One column of (text, place), brought to 0 to 1. One that lies there already is not on the scale."""
    filled = [(text, place) for text, place in cells if text]
    has_decimal_commas(filled)
    numbers = {to_score(text, place) for text, place in filled if text.lower() not in WORDS}
    on_scale = scale and (numbers == {scale[0]} or not all(0 <= number <= 1 for number in numbers))
    low, high = scale if scale and on_scale else (0, 1)

    def share(text: str, place: str) -> float:
        value = to_score(text, place)
        if text.lower() in WORDS:
            return value
        if not low <= value <= high:
            remedy = "empty the cell if it is no grade" if scale else "state the range, as in --scale 1 5"
            raise InputError(
                f"{place}: {quote(text)} is not on offer. Give pass, fail or a grade from {low:g} to {high:g}, "
                f"or {remedy}."
            )
        return (value - low) / (high - low)

    return [share(text, place) if text else None for text, place in cells]
