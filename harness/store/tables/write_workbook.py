"""Writes .xlsx, in which text stays text: no id becomes a number or a date, and no reply a formula."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.store.tables.cells import as_text, guard, plain, unguard

LONGEST_CELL = 32_767
"""In UTF-16 units, which is Excel's limit."""

_CUT = " [cut: a cell holds no more]"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_LOOKS_ESCAPED = re.compile("_(?=x[0-9A-Fa-f]{4}_)")
_WIDTHS = 12, 60


def write_workbook(
    file: Path,
    name: str,
    columns: Sequence[str],
    rows: Iterable[Mapping[str, Any]],
    choices: Mapping[str, Sequence[str]],
) -> None:
    """`name` is the file's in messages. A column with `choices` offers them in a list."""
    from openpyxl import Workbook  # type: ignore[import-untyped, unused-ignore]
    from openpyxl.styles import Alignment, Font  # type: ignore[import-untyped, unused-ignore]
    from openpyxl.worksheet.datavalidation import DataValidation  # type: ignore[import-untyped, unused-ignore]

    book = Workbook()
    sheet, wrapped, cut = book.active, Alignment(wrap_text=True, vertical="top"), 0
    values = [columns, *([plain(row.get(column)) for column in columns] for row in rows)]
    for number, (column, cells) in enumerate(zip(columns, zip(*values, strict=True), strict=True), 1):
        for row, value in enumerate(cells, 1):
            cell = sheet.cell(row, number)
            cell.alignment = wrapped
            if isinstance(value, float | bool) or (isinstance(value, int) and abs(value) < 10**15):
                cell.value = value
            elif text := _storable(as_text(value) or ""):
                cell.value = _fitted(text)
                cell.data_type, cell.quotePrefix = "s", True
                cut += cell.value != text
            else:
                cell.number_format = "@"
        head = sheet.cell(1, number)
        head.font = Font(bold=True)
        longest = max(len(str(value)) for value in cells) + 2
        sheet.column_dimensions[head.column_letter].width = min(max(longest, _WIDTHS[0]), _WIDTHS[1])
        if column in choices and len(cells) > 1:
            offered = DataValidation(type="list", formula1=f'"{",".join(choices[column])}"', allow_blank=True)
            offered.add(f"{head.column_letter}2:{head.column_letter}{len(cells)}")
            sheet.add_data_validation(offered)
    sheet.freeze_panes = "A2"
    book.save(file)
    if cut:
        logging.getLogger("harness").warning(
            "%s: a workbook's cell holds %d characters, and %d had more. They are cut, and say so.",
            *(name, LONGEST_CELL, cut),
        )


def _storable(text: str) -> str:
    """What XML cannot hold is spelt out, and what a reader would take for an escape is escaped."""
    text = _NOT_XML.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
    return _LOOKS_ESCAPED.sub("_x005F_", text if unguard(text) == text else guard(text))


def _fitted(text: str) -> str:
    units = text.encode("utf-16-le")
    if len(units) <= 2 * LONGEST_CELL:
        return text
    return units[: 2 * (LONGEST_CELL - len(_CUT))].decode("utf-16-le", "ignore") + _CUT
