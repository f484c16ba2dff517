"""Tables of labels: one row for each label, or one column for each rater."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.errors import InputError, unknown
from harness.store.tables.cells import (
    NUMBER,
    WORDS,
    has_decimal_commas,
    is_gap,
    quote,
    to_number,
    value_flag,
    winner_of,
)
from harness.store.tables.closing import refuse_summary
from harness.store.tables.columns import DEFAULTS, TableOptions, candidates
from harness.store.tables.marks import without_failures
from harness.store.tables.rows import OpenTable, Row
from harness.store.text import notice

_REMARKS = re.compile(r"(?<![a-z])(remarks?|notes|comments?|reasons?|reasoning|explanations?|rationales?)$")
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


def read_labels(
    path: str | Path, options: TableOptions = DEFAULTS, raters: Collection[str] = ()
) -> list[LabelRow]:
    """Every label that is filled in, or those of some raters. They stay text, but a decimal comma becomes a point."""
    table = OpenTable(path, options, ["id"], ["label", "rater", "system"], expected=["rater", "label"])
    shown = {
        ours: name
        for ours, others in _SHOWN.items()
        for spelling in (*others, ours)
        for name in candidates(spelling, table.others(), options)[:1]
    }
    labels = list(_long(table, shown) if "label" in table.columns else _wide(table, options, shown))
    are_named = raters or "label" in table.columns
    labels = _by(labels, raters) if are_named else _without_remarks(table.path, labels)
    labels = _given(table.path, labels, options)
    if has_decimal_commas((row.label, row.place) for row in labels):
        labels = [
            replace(row, label=row.label.replace(",", ".")) if NUMBER.fullmatch(row.label) else row
            for row in labels
        ]
    _refuse_summary(labels)
    labels = _one_spelling(table.path, labels)
    seen: dict[tuple[str, str, str | None], LabelRow] = {}
    for row in labels:
        first = seen.setdefault((row.id, row.rater, row.system), row)
        if first.label != row.label:
            raise InputError(
                f"{row.place}: {quote(row.rater)} labels {quote(row.id)} as {quote(row.label)}, but also as "
                f"{quote(first.label)} ({first.place}). Keep one, or tell them apart by rater or system. "
                "If several columns together name an item, add --column id=NAME,NAME"
            )
    return list(seen.values())


def _by(labels: list[LabelRow], raters: Collection[str]) -> list[LabelRow]:
    known = dict.fromkeys(row.rater for row in labels)
    # The raters of a wide table are its column names, which ignore case.
    chosen = [name if name in known else name.lower() for name in raters]
    for name in chosen:
        if name not in known:
            raise InputError(unknown("rater", name, known))
    return [row for row in labels if not chosen or row.rater in chosen]


def _without_remarks(path: str, labels: list[LabelRow]) -> list[LabelRow]:
    """A column of words that no other uses is no rater, if two raters remain or it is named as remarks."""
    used: dict[str, set[str]] = {}
    for row in labels:
        used.setdefault(row.rater, set()).add(row.label.casefold())
    users = Counter(label for own in used.values() for label in own)
    apart = [
        name
        for name, own in used.items()
        if all(
            users[label] == 1 and not (NUMBER.fullmatch(label) or label in WORDS or winner_of(label))
            for label in own
        )
    ]
    others = [name for name in apart if len(used) - len(apart) > 1 or _REMARKS.search(name)]
    if not others or len(others) == len(used):
        return labels
    notice(path, f"not read as a rater: {', '.join(map(quote, others))}. `agree --rater` names the raters.")
    return [row for row in labels if row.rater not in others]


def _given(path: str, labels: list[LabelRow], options: TableOptions) -> list[LabelRow]:
    """The labels after --value, without those that mark a missing one. Among categories, NA may be one more."""
    mapped = {row.label: options.value_for(row.label) for row in labels}
    gaps = [label for label, ours in mapped.items() if ours is None and is_gap(label)]
    spelling = {label: label if ours is None else ours for label, ours in mapped.items()}
    others = [ours for label, ours in spelling.items() if ours and label not in gaps]
    are_numbers = all(map(NUMBER.fullmatch, others))
    are_verdicts = all(
        NUMBER.fullmatch(label) or label.lower() in WORDS or winner_of(label) for label in others
    )
    for label in gaps:
        if (
            are_numbers
            or label[0] in "#<"
            or label.lower() == "nan"
            or (are_verdicts and label in ("NA", "null"))
        ):
            notice(
                path,
                f"the label {quote(label)} is read as missing. To count it, add {value_flag(label, label)}",
            )
            spelling[label] = ""
    texts = without_failures(
        path, "label", [(spelling[row.label], row.place) for row in labels], options, is_label=True
    )
    return [
        row if text == row.label else replace(row, label=text)
        for row, text in zip(labels, texts, strict=True)
        if text
    ]


def _refuse_summary(labels: list[LabelRow]) -> None:
    by_rater: dict[str, list[tuple[str, str, float | None]]] = {}
    for row in labels:
        is_number = len(row.label) < 20 and re.fullmatch(r"-?[0-9]+(\.[0-9]+)?%?", row.label)
        value = to_number(row.label, row.place, "a number") if is_number else WORDS.get(row.label.lower())
        by_rater.setdefault(row.rater, []).append((row.place, row.id, value))
    for rows in by_rater.values():
        refuse_summary(rows)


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


def _long(table: OpenTable, shown: Mapping[str, str]) -> Iterator[LabelRow]:
    for row in table:
        if label := row.optional("label"):
            rater = row.filled("rater") if "rater" in row.columns else SOLE_RATER
            yield LabelRow(
                row.place, row.filled("id"), rater, label, row.optional("system"), _shown(row, shown)
            )


def _wide(table: OpenTable, options: TableOptions, shown: Mapping[str, str]) -> Iterator[LabelRow]:
    context = {name for ours in CONTEXT for name in candidates(ours, table.names, options)}
    raters = {name: name for name in table.others() if name not in {*context, *shown.values()}}
    if "rater" in table.columns or not raters:
        table.require("label")
    for row in table:
        cells = Row(row.place, row.cells, raters)
        for rater in raters:
            if label := cells.optional(rater):
                yield LabelRow(
                    row.place, row.filled("id"), rater, label, row.optional("system"), _shown(row, shown)
                )
