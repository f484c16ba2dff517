"""Columns of scores or grades, in which files mark a missing one in ways of their own."""

from collections.abc import Mapping, Sequence
from typing import Any

from harness.errors import InputError
from harness.store.tables.cells import NUMBER, as_text, has_decimal_commas, is_gap
from harness.store.tables.columns import TableOptions
from harness.store.tables.hints import flags_into
from harness.store.tables.rows import Row
from harness.store.text import notice

_MINUS_ONE = ("-1", "-1.0", "-1.00", "−1", "-1,0", "-1,00")


def read_mark(row: Row, name: str, options: TableOptions) -> str:
    """A score, a grade or a winner as text, after --value; "" if there is none."""
    value = row.value(name)
    text = _sole_value(row, name, value) if isinstance(value, list | dict) else row.text(name)
    if (given := options.value_for(text)) is not None:
        return given
    return "" if is_gap(text) else text


def _sole_value(row: Row, name: str, cell: Any) -> str:
    """The one figure within a list or an object, such as [{"name": "exact_match", "mean": 1}]."""
    value = cell
    while isinstance(value, list | Mapping):
        if not value:
            return ""
        if isinstance(value, Mapping):
            keys = [key for key in ("mean", "score", "value") if key in value] or value.keys() - {"name"}
            value = [value[key] for key in keys]
        if len(value) != 1:
            flags = flags_into("score", row.columns[name], cell).replace(
                "--column score=", f"--column {name}="
            )
            raise InputError(f"{row.place}: the {name} holds several values.{flags or ' Give one.'}")
        value = value[0]
    return as_text(value) or ""


def without_failures(
    path: str, column: str, cells: Sequence[tuple[str, str]], options: TableOptions, *, is_label: bool = False
) -> list[str]:
    """The texts of a column of (text, place), with a -1 that marks a failure left empty."""
    texts = [text for text, _ in cells]
    distinct = dict(reversed(cells))
    has_decimal_commas(reversed(distinct.items()))
    if distinct.keys().isdisjoint(_MINUS_ONE) or options.value_for("-1") is not None:
        return texts
    others = [text for text in distinct if text and text not in _MINUS_ONE]
    if any(text[0] in "-−" for text in others):
        return texts
    count = sum(text in _MINUS_ONE for text in texts)
    found = f'"{column}" is -1 in {count} of {len(texts)} rows, which'
    numbers = {float(t.rstrip("% ").replace(",", ".")) for t in others if NUMBER.fullmatch(t)}
    if numbers - {0, 1}:
        notice(
            path,
            f"{found} usually marks a failed judgment. These count as missing, unless you add --value=-1=-1",
        )
        return ["" if text in _MINUS_ONE else text for text in texts]
    if not is_label:
        notice(path, f"{found} counts as a score. If it marks a failed judgment, add --value=-1=")
    return texts
