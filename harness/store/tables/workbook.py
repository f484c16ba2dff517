"""Excel workbooks."""

import datetime
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, partial

from harness.errors import InputError, unknown
from harness.store.tables.cells import Formatted, quote, unguard
from harness.store.tables.columns import TableOptions, normalise
from harness.store.tables.grid import HEADER_ROWS, RawTable, from_grid, header_rank
from harness.store.tables.shown import is_percent, shown
from harness.store.text import check_size, notice, read_bytes

MAX_SHEET_CELLS = 20_000_000

_CELL = re.compile(rb'<(?:\w+:)?c\s[^<>]{0,200}?\br="([A-Z]{1,3})([0-9]{1,9})"[^<>]{0,200}(?<!/)>(?=<(?!/))')
_READ_AS_EMPTY = {
    "errors such as #DIV/0!": re.compile(rb' t="e"[^<>]{0,200}>'),
    "formulas that were never calculated": re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>"),
    "cells merged into a neighbour": re.compile(rb"<mergeCell "),
}


def read_workbook(path: str, options: TableOptions, known: Collection[str]) -> RawTable:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    data, sheet = read_bytes(path), options.sheet
    try:
        _check_sheets(path, data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        visible = [entry.name for entry in book.sheets_metadata if entry.visible == SheetVisibleEnum.Visible]
        tops = {name: book.get_sheet_by_name(name).to_python(nrows=HEADER_ROWS) for name in visible}
        names = book.sheet_names if sheet else _with_tables(path, tops, known)
        chosen = _choose(path, names, sheet)
        rows = book.get_sheet_by_name(chosen).to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(
            f"{path}: not a readable workbook ({error}). Save it again as .xlsx or .csv."
        ) from None
    formats = _Formats(path, data, chosen)
    lines = (
        (
            f"{path}, row {number}",
            [formats.cell(value, number, column) for column, value in enumerate(row, 1)],
        )
        for number, row in enumerate(rows, 1)
    )
    return from_grid(path, lines, known, options.header)


class _Formats:
    """A sheet's number formats, which calamine does not give. They are read when a cell first needs its own."""

    def __init__(self, path: str, data: bytes, sheet: str) -> None:
        self.path, self.data, self.sheet = path, data, sheet

    def cell(self, value: object, row: int, column: int) -> str:
        if isinstance(value, str | bool):
            return _text(value)
        cell = Formatted(_text(value))
        cell.shown = partial(self._shown, value, row, column)
        cell.is_percent = lambda: is_percent(self._formats.get((row, column), ""))
        return cell

    def _shown(self, value: object, row: int, column: int) -> str:
        stored, text = _text(value), shown(value, self._formats.get((row, column), "General"))
        if text and text != stored:
            message = "numbers and dates in prompts, targets and replies are read as shown"
            notice(self.path, f"{message}, such as {stored} as {text}.", topic="shown")
        elif not isinstance(value, int | float):
            message = f"a date or time is read as {stored}. To have it in another form, store it as text."
            notice(self.path, message, topic="stored")
        return text or stored

    @cached_property
    def _formats(self) -> dict[tuple[int, int], str]:
        import openpyxl  # type: ignore[import-untyped, unused-ignore]

        try:
            with warnings.catch_warnings(action="ignore"):
                sheet = openpyxl.load_workbook(io.BytesIO(self.data), read_only=True)[self.sheet]
                sheet.reset_dimensions()
                cells = (cell for row in sheet.iter_rows() for cell in row if cell.value is not None)
                return {(c.row, c.column): c.number_format for c in cells if c.number_format != "General"}
        except Exception as error:  # Its errors on a malformed style share no narrower base.
            notice(self.path, f"its cells' formats cannot be read ({error}), so numbers are read as stored.")
            return {}


def _check_sheets(path: str, data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_size(path, sum(entry.file_size for entry in archive.infolist()))
        for xml in (archive.read(name) for name in archive.namelist() if "worksheets/" in name):
            _check_extent(path, xml)
            for what, pattern in _READ_AS_EMPTY.items():
                if pattern.search(xml):
                    notice(path, f"the workbook has {what}, which are read as empty.")


def _check_extent(path: str, xml: bytes) -> None:
    """Calamine allocates a sheet's whole rectangle, so one stray far-off cell could exhaust the memory."""
    letters, height = b"", 0
    for cell in _CELL.finditer(xml):
        letters, height = max(letters, cell[1].rjust(3)), max(height, int(cell[2]))
    width = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters.strip())))
    if width * height > MAX_SHEET_CELLS:
        raise InputError(
            f"{path}: a sheet reaches {letters.decode().strip()}{height}, which spans more than "
            f"{MAX_SHEET_CELLS:,} cells. Delete stray cells, or save the table as .csv."
        )


def _with_tables(
    path: str, tops: Mapping[str, Sequence[Sequence[object]]], known: Collection[str]
) -> list[str]:
    """The sheets that could be meant, by their first rows. A sheet of notes names none of our columns."""
    filled = [name for name, rows in tops.items() if rows]
    headed = [
        name for name in filled if any(header_rank(list(map(_text, row)), known)[0] for row in tops[name])
    ]
    if len(headed) == 1 < len(filled):
        notice(path, f"the table on sheet {quote(headed[0])} is read. Choose another with --sheet.")
    return headed or filled


def _choose(path: str, names: list[str], sheet: str | None) -> str:
    if not names:
        raise InputError(f"{path}: the workbook is empty. It needs a header and at least one row.")
    if sheet is None:
        if len(names) > 1:
            raise InputError(
                f"{path}: has several sheets ({', '.join(map(quote, names))}). Choose with --sheet."
            )
        return names[0]
    for name in names:
        if normalise(name) == normalise(sheet):
            return name
    if len(names) > 1:
        raise InputError(f"{path}: {unknown('sheet', sheet, names)}")
    notice(path, f"has no sheet {quote(sheet)}, so its only sheet, {quote(names[0])}, is read.")
    return names[0]


def _text(value: object) -> str:
    """A cell as Excel's General format shows it: 7, not 7.0, and at most 15 digits."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 2**53 else f"{value:.15g}"
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return unguard(str(value))
