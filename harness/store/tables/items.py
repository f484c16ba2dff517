"""Tables of items."""

import ast
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from string import ascii_lowercase
from typing import Any

from pydantic import ValidationError

from harness.errors import InputError
from harness.records import Item, Message
from harness.store.tables.cells import quote
from harness.store.tables.columns import DEFAULTS, TableOptions
from harness.store.tables.rows import Row, Table, as_text

OPTIONAL = ("id", "target", "choices", "cluster", "scorer", "test", "entry_point", "metadata")


def read_items(path: str | Path, options: TableOptions = DEFAULTS) -> Iterator[tuple[str, Item]]:
    """Each item with its place. With no id column, ids are left empty."""
    table = Table(path, options, ["input"], OPTIONAL)
    letters = _choice_columns(table)
    for row in table:
        test = row.raw("test")
        fields = {
            "id": row.filled("id") if "id" in row.columns else "",
            "input": read_input(row),
            "target": read_target(row),
            "choices": _lettered(row, letters) if letters else _choices(row),
            "cluster": row.optional("cluster"),
            "scorer": row.optional("scorer"),
            "test": test if test and test.strip() else None,
            "entry_point": row.optional("entry_point"),
            "metadata": row.metadata(without=letters),
        }
        yield row.place, Item.model_validate({name: value for name, value in fields.items() if value})


def read_input(row: Row) -> str | list[Message]:
    """The question, or a chat history. Other JSON in a cell is a question like any other."""
    value = row.value("input")
    if isinstance(value, str):
        if value.lstrip().startswith("[") and '"role"' in value and '"content"' in value:
            value = row.nested("input")
    elif isinstance(value, (list, dict)) and value and not _is_chat(value):
        raise InputError(f"{row.place}: the input must be text, or a list of messages with role and content.")
    if _is_chat(value):
        return [_message(entry, f"{row.place}, message {number}") for number, entry in enumerate(value, 1)]
    text = row.raw("input")
    if not text or text.isspace() or value in ([], {}):
        raise row.empty("input")
    return text


def _is_chat(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(entry, dict) and "role" in entry for entry in value)


def _message(entry: Any, place: str) -> Message:
    try:
        return Message.model_validate(entry)
    except ValidationError:
        raise InputError(
            f'{place}: a message has only a "role" (system, user, assistant or tool) and a "content": text, or '
            "a list of text and image_url parts."
        ) from None


def read_target(row: Row) -> str | list[str] | None:
    value = row.value("target")
    if isinstance(value, list):
        return _texts(value, row.place, "targets") or None
    if isinstance(value, dict):
        raise InputError(f"{row.place}: the target is an object. Give it as text, or as a list of texts.")
    text = as_text(value) or ""
    # Several lines may be code, whose indentation matters.
    return text if "\n" in text.strip() else text.strip() or None


def _texts(values: list[Any], place: str, what: str) -> list[str]:
    texts = [None if isinstance(value, (list, dict)) else as_text(value) for value in values]
    if not all(text and text.strip() for text in texts):
        raise InputError(f"{place}: one of the {what} is empty, or is not text. Fill it in, or remove it.")
    return [text for text in texts if text]


def _choice_columns(table: Table) -> list[str]:
    """Columns A, B, C and so on. With only a and b they are as likely to be a template's variables."""
    others = table.others()
    letters = list(takewhile(others.__contains__, ascii_lowercase))
    return letters if len(letters) > 2 and "choices" not in table.columns else []


def _lettered(row: Row, letters: list[str]) -> list[str]:
    texts = [(as_text(row.cells.get(letter)) or "").strip() for letter in letters]
    while texts and not texts[-1]:
        texts.pop()
    return _texts(texts, row.place, "choices")


def _choices(row: Row) -> list[str] | None:
    if row.optional("choices") is None:
        return None
    value = row.nested("choices")
    if isinstance(value, str):
        value = _python_list(value) or [part.strip() for part in value.split("|")]
    if not isinstance(value, list) or len(value) == 1:
        raise InputError(
            f"{row.place}: {quote(row.text('choices'))} is not a list of choices. "
            'Write two or more, as ["red", "blue"] or red|blue.'
        )
    return _texts(value, row.place, "choices")


def _python_list(text: str) -> list[Any] | None:
    """A list as pandas writes it into a cell. NumPy's form has no commas, and Python would join its texts."""
    if not text.lstrip().startswith(("['", '["')) or len(text) > 100_000 or "' '" in text or "'\n" in text:
        return None
    try:
        value = ast.literal_eval(text.strip())
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return None
    return value if isinstance(value, list) else None
