"""JSON and JSONL, and other sources whose rows are objects."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from typing import Any

from harness.errors import InputError
from harness.store.tables.cells import quote
from harness.store.tables.columns import canonical, normalise
from harness.store.tables.delimited import lines_of
from harness.store.tables.grid import MAX_CELL_CHARACTERS, RawTable, check_names
from harness.store.text import MAX_DEPTH

Objects = Iterator[tuple[str, Any]]


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise InputError(f"the key {quote(key)} appears twice in one object. Keep one.")
    return found


_DECODER = json.JSONDecoder(object_pairs_hook=_unique)
_FOR_EVERY_ROW = re.compile(r"\w*(prefix|preamble|_prompt|instructions?|context)")
"""Names for a text that stands beside the list of rows, and is part of each question."""
_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep. Flatten it."


def decode(text: str, place: str) -> Any:
    """JSON text as data. Bad syntax is left to the caller, as a `JSONDecodeError`."""
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError:
        raise
    except RecursionError:
        raise InputError(f"{place}: {_TOO_DEEP}") from None
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    except ValueError:
        raise InputError(f"{place}: holds a number with too many digits. Put quotes around it.") from None


def _invalid(place: str, error: json.JSONDecodeError) -> InputError:
    near = quote(error.doc[max(error.pos - 15, 0) : error.pos + 25].strip())
    return InputError(
        f"{place}: not valid JSON near {near} ({error.msg}: column {error.colno}). "
        "Look for a comment, a trailing comma, single quotes or a row that was cut short."
    )


def read_json(path: str, text: str, known: Collection[str], lines: bool) -> RawTable:
    """A list of objects, or an object on each line. People give either suffix to both."""
    if not text.strip() or (lines and not text.lstrip().startswith("[")):
        return from_objects(path, lambda: _lines(path, text))
    try:
        document = decode(text, path)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" and "\n" not in text[: error.pos].strip():
            return from_objects(path, lambda: _lines(path, text))
        raise _invalid(f"{path}, line {error.lineno}", error) from None
    rows = _unwrap(path, document, known)
    return from_objects(path, lambda: numbered(path, rows))


def numbered(path: str, rows: Any) -> Objects:
    return ((f"{path}, record {number}", row) for number, row in enumerate(rows, 1))


def _unwrap(path: str, document: Any, known: Collection[str]) -> list[Any]:
    if isinstance(document, list):
        return document
    if isinstance(document, dict):
        lists = [
            value
            for key, value in document.items()
            if isinstance(value, list)
            and value
            and isinstance(value[0], dict)
            and canonical(key) not in known
        ]
        if len(lists) == 1:
            shared = {
                key: value
                for key, value in document.items()
                if _FOR_EVERY_ROW.fullmatch(canonical(key))
                and isinstance(value, str)
                and " " in value.strip()
            }
            return [shared | row if row and isinstance(row, dict) else row for row in lists[0]]
        if not lists and any(isinstance(value, str) for value in document.values()):
            return [document]
    raise InputError(
        f'{path}: not a table. Write one list with an object for each row: [{{"id": ...}}, ...].'
    )


def _lines(path: str, text: str) -> Objects:
    for number, line in enumerate(lines_of(text), 1):
        if not line.isspace():
            place = f"{path}, line {number}"
            try:
                yield place, decode(line.removeprefix("\ufeff"), place)
            except json.JSONDecodeError as error:
                raise _invalid(place, error) from None


def check_limits(place: str, value: Any, depth: int = 0) -> None:
    if isinstance(value, str):
        if len(value) > MAX_CELL_CHARACTERS:
            raise InputError(
                f"{place}: a cell is longer than {MAX_CELL_CHARACTERS:,} characters. Shorten it."
            )
    elif isinstance(value, (dict, list)):
        if depth >= MAX_DEPTH:
            raise InputError(f"{place}: {_TOO_DEEP}")
        for child in value.values() if isinstance(value, dict) else value:
            check_limits(place, child, depth + 1)


def from_objects(path: str, objects: Callable[[], Objects]) -> RawTable:
    """Goes through the objects twice, so that every column is known before any row is held in memory."""
    names: dict[str, str] = {}
    keys = None
    for place, row in objects():
        if not isinstance(row, dict):
            raise InputError(f'{place}: not an object. Write each row as {{"column": value, ...}}.')
        check_limits(place, row)
        if row.keys() != keys:
            keys = row.keys()
            names.update((key, normalise(key)) for key in keys)
            check_names(place, [names[key] for key in keys])
    if not names:
        raise InputError(f"{path}: the file is empty. It needs at least one row.")
    records = ((place, {names[key]: value for key, value in row.items()}) for place, row in objects() if row)
    return RawTable(list(dict.fromkeys(names.values())), records)
