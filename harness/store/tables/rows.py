"""A table's rows, with their cells found by our names for the columns."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.store.tables.cells import as_shown, as_text, has_decimal_commas, plain, to_number
from harness.store.tables.closing import without_named_summary
from harness.store.tables.columns import (
    DEFAULTS,
    NAMES,
    TableOptions,
    as_flags,
    candidates,
    canonical,
    known_names,
    normalise,
    resolve,
)
from harness.store.tables.grid import NoHeader
from harness.store.tables.hints import header_flag, missing
from harness.store.tables.layout import lay_out
from harness.store.tables.objects import check_limits, decode
from harness.store.tables.sources import is_grid, open_source
from harness.store.text import notice


@dataclass(slots=True)
class Row:
    place: str
    """Such as "q.csv, row 14"."""
    cells: dict[str, Any]
    """Every value, by the file's column name in lower case."""
    columns: Mapping[str, str]
    """The file's name for each of our columns that it has."""

    def value(self, name: str) -> Any:
        """The cell as the file holds it; None if it has none."""
        column = self.columns.get(name)
        return None if column is None else self.cells.get(column)

    def raw(self, name: str) -> str | None:
        """The cell as it is shown, with its whitespace; None if it is absent or null."""
        return as_shown(self.value(name))

    def text(self, name: str) -> str:
        """The cell as trimmed text; "" if it is empty. A whole number has no ".0", and NaN is "nan"."""
        value = self.value(name)
        if isinstance(value, str):
            return value.strip()
        return str(value).removesuffix(".0") if isinstance(value, float) else as_text(value) or ""

    def optional(self, name: str) -> str | None:
        """The cell as trimmed text; None if it is empty, null or a native NaN."""
        text = self.text(name)
        return None if not text or (text == "nan" and self.raw(name) is None) else text

    def filled(self, name: str) -> str:
        """The cell as trimmed text, which must not be empty."""
        if text := self.optional(name):
            return text
        raise self.empty(name)

    def empty(self, name: str) -> InputError:
        return InputError(f"{self.place}: the {name} is empty. Fill it in, or remove the row.")

    def number(self, name: str) -> float | None:
        """The cell as a finite number; None if it is empty. Seen alone, "1,234" is refused as ambiguous."""
        text = self.text(name)
        has_decimal_commas([(text, self.place)])
        return to_number(text, self.place, f"a number, which {name} must be") if text else None

    def nested(self, name: str) -> Any:
        """The cell, with a JSON list or object that was written into it as text decoded."""
        value = self.value(name)
        if not isinstance(value, str) or not value.lstrip().startswith(("[", "{")):
            return value
        try:
            data = decode(value, self.place)
        except json.JSONDecodeError:
            return value
        check_limits(self.place, data)
        return data

    def metadata(self, without: Collection[str] = ()) -> dict[str, Any]:
        """The cells of every other column, and the content of a `metadata` object."""
        used = self.columns.values()
        found = {
            name: plain(cell) for name, cell in self.cells.items() if name not in used and name not in without
        }
        if not (inner := self.nested("metadata")):
            return found
        if not isinstance(inner, dict):
            return found | {"metadata": plain(inner)}
        for key, value in plain(inner).items():
            if found.setdefault(normalise(key), value) != value:
                raise InputError(f'{self.place}: "{key}" is both a column and a key of metadata. Rename one.')
        return found


class OpenTable:
    """An open table, whose rows can be gone through once."""

    def __init__(
        self,
        path: str | Path,
        options: TableOptions,
        required: Sequence[str],
        optional: Sequence[str] = (),
        expected: Sequence[str] = (),
    ) -> None:
        """`expected` are optional columns that nearly every such table has, so that a refusal suggests them too."""
        self.path = str(path)
        wanted = [*required, *optional]
        try:
            source = open_source(self.path, options, known_names(options, wanted))
        except NoHeader as error:
            flag = header_flag(error.cells, [*required, *expected])
            raise InputError(f"{error} Add a header, or name the columns in order, as in {flag}") from None
        self._layout = layout = lay_out(self.path, source, options, required, wanted)
        self.names, self._records = layout.source.names, layout.source.records
        self.separator = source.separator
        self.columns = resolve(self.path, self.names, wanted, layout.options)
        if not self.columns.keys() >= set(required):
            self.require(*required, *expected)
        if layout.found:
            notice(path, f"read as with {as_flags(layout.found)}")
        for name in ("id", "input") if is_grid(path) else ():
            if name in self.columns and not self.parts(name):
                self._records = without_named_summary(self._records, self.columns[name], is_id=name == "id")

    def require(self, *names: str) -> None:
        if absent := [name for name in names if name not in self.columns]:
            raise missing(self.path, absent, self.names, self.first, self.columns)

    @property
    def first(self) -> dict[str, Any]:
        """The cells of the first row."""
        return next(iter(self._layout.head), {})

    @property
    def head(self) -> list[Row]:
        """The first few rows, which can be looked at before the table is gone through."""
        return [Row(self.path, cells, self.columns) for cells in self._layout.head]

    def was_found(self, name: str) -> bool:
        """Whether a column is under a published set's name for it, and was not mapped."""
        return name in self._layout.found

    def parts(self, name: str) -> list[str]:
        """The file's columns and paths that one of our columns is made of, if it is no plain column."""
        return self._layout.parts.get(self.columns.get(name, ""), [])

    def others(self) -> list[str]:
        return [name for name in self.names if name not in self.columns.values()]

    def __iter__(self) -> Iterator[Row]:
        place = None
        for place, cells in self._records:
            yield Row(place, cells, self.columns)
        if place is None:
            raise InputError(f"{self.path}: has a header but no rows. Add at least one.")


def read_rows(
    path: str | Path,
    options: TableOptions = DEFAULTS,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
) -> Iterator[Row]:
    """Any table's rows. Aliases and `options.columns` apply to the columns named; others keep their names."""
    table = OpenTable(path, options, required, optional)
    table.columns = {name: name for name in table.names} | table.columns
    return iter(table)


def column_names(path: str | Path, options: TableOptions = DEFAULTS) -> list[str]:
    """The file's columns in lower case, then our names for those that are mapped or spelt another way."""
    try:
        source = open_source(str(path), options, known_names(options))
    except NoHeader:
        return []
    sides = ["output_a", "output_b", "model_a", "model_b"]
    ours = sorted(NAMES.union(map(canonical, options.columns)))
    # Beside one output, two more columns of answers do not make a table of pairs.
    needed = sides[2:] if candidates("output", source.names, options) else sides
    layout = lay_out(str(path), source, options, needed, [*needed, *map(canonical, options.columns)])
    names = layout.source.names
    return source.names + [
        name for name in ours if name not in names and candidates(name, names, layout.options)
    ]
