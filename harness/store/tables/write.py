"""Writes tables that are safe to open in a spreadsheet, and that our readers read back.

A CSV file starts with a byte-order mark only if it holds control characters. A lone surrogate becomes its escape
there, and only JSONL keeps every text exactly.
"""

import codecs
import csv
import json
import re
import uuid
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

from harness.errors import InputError
from harness.store.tables.cells import as_text, guard, plain
from harness.store.tables.write_workbook import write_workbook

SEPARATORS = {".csv": ",", ".tsv": "\t"}

_CONTROL = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def write_table(
    path: str | Path,
    columns: Sequence[str],
    rows: Iterable[Mapping[str, Any]],
    choices: Mapping[str, Sequence[str]] | None = None,
) -> None:
    """Write .csv, .tsv, .jsonl or .xlsx. The file appears whole or not at all.

    In a workbook, a column with `choices` offers them in a list.
    """
    file = Path(path)
    suffix = file.suffix.lower()
    if suffix not in (*SEPARATORS, ".jsonl", ".xlsx"):
        raise InputError(
            f"{path}: cannot write this kind of table. End the name in .csv, .tsv, .xlsx or .jsonl."
        )
    draft = file.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        if suffix == ".xlsx":
            write_workbook(draft, str(path), columns, rows, choices or {})
        else:
            _write_text(draft, columns, rows, SEPARATORS.get(suffix))
        draft.replace(file)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}). Choose another place.") from None
    finally:
        if draft.exists():
            draft.unlink()


def _write_text(
    file: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]], separator: str | None
) -> None:
    # UTF-8 cannot hold a lone surrogate, so CSV gets its escape.
    with file.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
        if separator:
            _write_delimited(stream, columns, rows, separator)
        else:
            stream.writelines(
                json.dumps({name: plain(row.get(name)) for name in columns}) + "\n" for row in rows
            )
    _mark_as_text(file)


def _write_delimited(
    stream: TextIO, columns: Sequence[str], rows: Iterable[Mapping[str, Any]], separator: str
) -> None:
    writer = csv.writer(stream, delimiter=separator)
    writer.writerow(map(guard, columns))
    writer.writerows([guard(as_text(row.get(name)) or "") for name in columns] for row in rows)


def _mark_as_text(file: Path) -> None:
    """Control characters make a file look binary, unless it starts with a byte-order mark.

    Other files get no mark, as many scripts would take it for part of the first column's name.
    """
    with file.open("rb") as stream:
        found = any(map(_CONTROL.search, stream))
    if found:
        file.write_bytes(codecs.BOM_UTF8 + file.read_bytes())
