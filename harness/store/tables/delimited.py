"""CSV and TSV, in whichever dialect they were saved."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING

from harness.errors import InputError
from harness.store.tables.cells import unguard
from harness.store.tables.grid import (
    HEADER_ROWS,
    MAX_CELL_CHARACTERS,
    Line,
    RawTable,
    from_grid,
    header_rank,
    is_header,
)
from harness.store.text import notice

if TYPE_CHECKING:
    from _csv import Reader

SEPARATORS = ",\t;|"
SAMPLE_CHARACTERS = 8192

_LINE = re.compile(r"[^\r\n]+(?:\r*\n|\r)?|\r?\n|\r")
_DECLARED = re.compile(r'"?sep=([^\w"\r\n])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str | None = '"'
    escape: str | None = None
    padded: bool = False


def lines_of(text: str, start: int = 0) -> Iterator[str]:
    """Lines as an editor counts them, one at a time; `splitlines` would also break at U+2028."""
    return map(re.Match.group, _LINE.finditer(text, start))


def read_delimited(
    path: str, text: str, known: Collection[str], separator: str, header: Sequence[str] = ()
) -> RawTable:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    separators = separator + SEPARATORS
    if declared := _DECLARED.match(text):
        separators, text = declared[1], text[declared.end() :]
    start, dialect = _find_header(text, separators, known)
    first = _split(next(lines_of(text.lstrip("\r\n")), ""), dialect)
    is_named = header_rank(_split(next(lines_of(text, start), ""), dialect), known)[0]
    if not (is_header(first, known, header) if header else is_named):
        start, dialect = 0, _steadiest(text, separators, len(header))
    if ('"' in text or "'" in text) and not _fits(text, start, dialect):
        dialect = _other_quoting(path, text, start, dialect)
    return replace(
        from_grid(path, _rows(path, text, start, dialect), known, header), separator=dialect.separator
    )


def _steadiest(text: str, separators: str, width: int) -> Dialect:
    """The dialect in which the most of the first rows have this many cells or, for 0, one number of them."""

    def fitting(dialect: Dialect) -> int:
        widths = Counter(
            map(len, csv.reader(lines_of(text[:SAMPLE_CHARACTERS]), delimiter=dialect.separator))
        )
        return (
            widths[width] if width else max((rows for cells, rows in widths.items() if cells > 1), default=0)
        )

    return max(map(Dialect, separators), key=fitting)


def _find_header(text: str, separators: str, known: Collection[str]) -> tuple[int, Dialect]:
    """Where the header starts, and the dialect in which it holds the most names of columns."""
    options = [
        (line, Dialect(separator, mark))
        for line in islice(_LINE.finditer(text), HEADER_ROWS)
        for separator in separators
        for mark in "\"'"
    ]
    if not options:
        return 0, Dialect(separators[0])
    line, dialect = max(options, key=lambda option: header_rank(_split(option[0][0], option[1]), known))
    padded = 0 < line[0].count(dialect.separator + " ") == line[0].count(dialect.separator)
    return line.start(), replace(dialect, padded=padded)


def _split(line: str, dialect: Dialect) -> list[str]:
    return next(
        csv.reader(
            [line[:SAMPLE_CHARACTERS].rstrip("\r\n")],
            delimiter=dialect.separator,
            quotechar=dialect.quote,
            skipinitialspace=True,
        )
    )


def _reader(text: str, start: int, dialect: Dialect) -> "Reader":
    return csv.reader(
        lines_of(text, start),
        delimiter=dialect.separator,
        quotechar=dialect.quote,
        quoting=csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
        escapechar=dialect.escape,
        skipinitialspace=dialect.padded,
        strict=True,
    )


def _fits(text: str, start: int, dialect: Dialect) -> bool:
    """Whether the whole table reads into rows of one width."""
    try:
        return len({len(cells) for cells in _reader(text, start, dialect) if any(cells)}) == 1
    except csv.Error:
        return False


def _other_quoting(path: str, text: str, start: int, standard: Dialect) -> Dialect:
    """CleverCSV's dialect, if the whole table fits it.

    It is asked only when standard quoting fails, as on code and prose it can take an apostrophe or a
    backslash for syntax.
    """
    from clevercsv import Detector

    # It raises an error at a NUL, which says nothing of quoting.
    sample = text[start : start + SAMPLE_CHARACTERS].replace("\0", " ")
    found = Detector().detect(sample[: sample.rfind("\n") + 1] or sample, delimiters=[standard.separator])
    if found is None:
        return standard
    other = replace(standard, quote=found.quotechar or None, escape=found.escapechar or None)
    # Only TSV is commonly written with no quoting. Elsewhere that reading would hide an unclosed quote.
    if (other.quote is None and other.separator != "\t") or not _fits(text, start, other):
        return standard
    quoting = f"{other.quote} around cells" if other.quote else "quotation marks as plain text"
    notice(path, f"read with {quoting}" + (f" and {other.escape} as an escape." if other.escape else "."))
    return other


def _rows(path: str, text: str, start: int, dialect: Dialect) -> Iterator[Line]:
    titles = list(lines_of(text[:start]))
    for number, title in enumerate(titles, 1):
        yield f"{path}, row {number}", _split(title, dialect)
    reader = _reader(text, start, dialect)
    guarded = "'" in text
    row = line = len(titles) + 1
    while True:
        place = f"{path}, row {row}" if row == line else f"{path}, row {row} (line {line})"
        try:
            cells = next(reader, None)
        except csv.Error as error:
            raise InputError(f"{place}: {_explain(error)}") from None
        if cells is None:
            return
        yield place, list(map(unguard, cells)) if guarded else cells
        row, line = row + 1, len(titles) + reader.line_num + 1


def _explain(error: csv.Error) -> str:
    if "field limit" in str(error):
        return f"a cell is longer than {MAX_CELL_CHARACTERS:,} characters. Shorten it, or close its quote."
    return (
        "a quote that opens a cell is not closed at the cell's end. "
        'Close it, and write a quote inside a quoted cell twice ("").'
    )
