"""Columns of scores or grades, in which files mark a missing one in ways of their own."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from harness.errors import InputError
from harness.store.tables.cells import NUMBER, Formatted, as_text, has_decimal_commas, is_gap, number_value
from harness.store.tables.columns import TableOptions
from harness.store.tables.hints import flags_into
from harness.store.tables.rows import Row
from harness.store.text import notice

_FAILURE = re.compile(r"-(1|99+)")


def read_mark(row: Row, name: str, options: TableOptions) -> str:
    """A score, a grade or a winner as text, after --value; "" if there is none."""
    value = row.value(name)
    text = _sole_value(row, name, value) if isinstance(value, list | dict) else row.text(name)
    if (given := options.value_for(text)) is not None:
        return given
    return value if isinstance(value, Formatted) else "" if is_gap(text) else text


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
    """The texts of a column of (text, place), with a -1 or -999 that marks a failure left empty."""
    texts = [str(text) for text, _ in cells]
    distinct = dict(reversed(cells))
    has_decimal_commas(reversed(distinct.items()))
    values = {str(text): number_value(text) for text in distinct if NUMBER.fullmatch(text)}
    whole = {text: f"{value:.15g}" for text, value in values.items() if not text.endswith("%")}
    codes = {text: code for text, code in whole.items() if _FAILURE.fullmatch(code)}
    numbers = {value for text, value in values.items() if text not in codes}
    is_signed = min(numbers, default=0) < 0
    for code in sorted(set(codes.values())):
        if options.value_for(code) is not None or (is_signed and code == "-1"):
            continue
        found = (
            f'"{column}" is {code} in {sum(codes.get(text) == code for text in texts)} of {len(texts)} rows'
        )
        if not is_signed and (code != "-1" or numbers - {0, 1}):
            remedy = f"These count as missing, unless you add --value={code}={code}"
            notice(path, f"{found}, which usually marks a failed judgment. {remedy}")
            texts = ["" if codes.get(text) == code else text for text in texts]
        elif not is_label:
            notice(
                path, f"{found}, which counts as a score. If it marks a failed judgment, add --value={code}="
            )
    return texts
