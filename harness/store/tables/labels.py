"""Tables of labels: one row for each label, or one column for each rater."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.errors import InputError
from harness.store.tables.cells import NUMBER, has_decimal_commas, quote
from harness.store.tables.columns import DEFAULTS, TableOptions, candidates, missing
from harness.store.tables.rows import Row, Table
from harness.store.text import notice

SOLE_RATER = "human"
_REPLIES = ("response", "reply", "generation", "prediction", "model_output", "model_answer")
_SHOWN = {
    "input": (),
    "output": _REPLIES,
    **{
        f"output_{side}": tuple(f"{name}_{side}" for name in (*_REPLIES, "answer", "completion"))
        for side in "ab"
    },
}
"""The columns that say what was labelled, each with the further names that it goes by."""
CONTEXT = ("input", "target", "output", "output_a", "output_b", "cluster")
"""Columns that show a rater the item, and so are not raters themselves."""


@dataclass(frozen=True, slots=True)
class LabelRow:
    place: str
    id: str
    rater: str
    label: str
    system: str | None
    shown: Mapping[str, str] = field(default_factory=dict, compare=False)
    """What its rater saw, as far as the table says: the input, the output, or output_a and output_b."""


def read_labels(path: str | Path, options: TableOptions = DEFAULTS) -> list[LabelRow]:
    """Every label that is filled in. Labels stay text, but a decimal comma becomes a point."""
    table = Table(path, options, ["id"], ["label", "rater", "system"])
    shown = {
        ours: name
        for ours, others in _SHOWN.items()
        for spelling in (*others, ours)
        for name in candidates(spelling, table.others(), options)[:1]
    }
    labels = list(_long(table, shown) if "label" in table.columns else _wide(table, options, shown))
    if has_decimal_commas((row.label, row.place) for row in labels):
        labels = [
            replace(row, label=row.label.replace(",", ".")) if NUMBER.fullmatch(row.label) else row
            for row in labels
        ]
    labels = _one_spelling(table.path, labels)
    seen: dict[tuple[str, str, str | None], LabelRow] = {}
    for row in labels:
        first = seen.setdefault((row.id, row.rater, row.system), row)
        if first.label != row.label:
            raise InputError(
                f"{row.place}: {quote(row.rater)} labels {quote(row.id)} as {quote(row.label)}, but also as "
                f"{quote(first.label)} ({first.place}). Keep one, or tell them apart by rater or system."
            )
    return list(seen.values())


def _one_spelling(path: str, labels: list[LabelRow]) -> list[LabelRow]:
    """Spell "Pass" and "pass", or "4" and "4.0", as the first of them, lest they count as a disagreement."""
    first: dict[str, str] = {}
    spelling = {}
    for label in dict.fromkeys(row.label for row in labels):
        key = unicodedata.normalize("NFKC", label).casefold().rstrip("\0")
        if re.fullmatch(r"-?[0-9]+\.[0-9]+", key):
            key = key.rstrip("0")
        spelling[label] = first.setdefault(key.removesuffix("."), label)
    if changed := [f"{quote(old)} as {quote(new)}" for old, new in spelling.items() if old != new]:
        notice(path, f"labels that differ only in spelling are read as one, such as {changed[0]}.")
        return [replace(row, label=spelling[row.label]) for row in labels]
    return labels


def _shown(row: Row, columns: Mapping[str, str]) -> dict[str, str]:
    cells = Row(row.place, row.cells, dict(columns))
    return {
        ours: text
        for ours in columns
        if not isinstance(cells.value(ours), list | dict) and (text := cells.optional(ours))
    }


def _long(table: Table, shown: Mapping[str, str]) -> Iterator[LabelRow]:
    for row in table:
        if label := row.optional("label"):
            rater = row.filled("rater") if "rater" in row.columns else SOLE_RATER
            yield LabelRow(
                row.place, row.filled("id"), rater, label, row.optional("system"), _shown(row, shown)
            )


def _wide(table: Table, options: TableOptions, shown: Mapping[str, str]) -> Iterator[LabelRow]:
    context = {name for ours in CONTEXT for name in candidates(ours, table.names, options)}
    raters = {name: name for name in table.others() if name not in {*context, *shown.values()}}
    if "rater" in table.columns or not raters:
        raise missing(table.path, "label", table.names)
    for row in table:
        cells = Row(row.place, row.cells, raters)
        for rater in raters:
            if label := cells.optional(rater):
                yield LabelRow(
                    row.place, row.filled("id"), rater, label, row.optional("system"), _shown(row, shown)
                )
