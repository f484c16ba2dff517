"""The columns that add to what an item asks: `turns`, `tools` and `image`."""

from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.records import Message
from harness.shapes import tool_declarations
from harness.store.images import with_images
from harness.store.tables.cells import as_shown, plain, quote
from harness.store.tables.chats import read_input
from harness.store.tables.paths import Several, structured
from harness.store.tables.rows import Row
from harness.store.text import read_tools

ASKING = ("turns", "tools", "image")

_AS_A_LIST = 'Write the turns as a list, such as ["Hello.", "And then?"].'


def read_asked(row: Row, folder: Path) -> tuple[str | list[Message], list[str]]:
    """The input with its images, and the user's later turns."""
    turns = _turns(row)
    asked: str | list[Message]
    if turns and (row.columns["input"] == f"{row.columns['turns']}.0" or not row.optional("input")):
        asked = turns.pop(0)
    else:
        asked = read_input(row)
        turns = turns[1:] if turns[:1] == [asked] else turns
    if not (images := _listed(row, "image")):
        return asked, turns
    try:
        return with_images(asked, [_image(each) for each in images], folder), turns
    except InputError as error:
        raise InputError(f"{row.place}: {error} To send no images, add --column image=") from None


def _listed(row: Row, name: str) -> list[Any]:
    if name not in row.columns:
        return []
    value = structured(row.value(name))
    if isinstance(value, Several):
        return [cell for cell in value if (as_shown(cell) or "").strip()]
    return list(value) if isinstance(value, list) else [value] if row.optional(name) else []


def _image(given: Any) -> str:
    """Hugging Face and OpenAI hold the place of an image in an object."""
    if isinstance(given, dict):
        return _image(next((given[key] for key in ("image_url", "url", "src", "path") if key in given), None))
    if not isinstance(given, str):
        raise InputError("an image is a path, a data: URL or a web address.")
    return given


def _turns(row: Row) -> list[str]:
    turns = []
    for number, turn in enumerate(_listed(row, "turns"), 1):
        said = turn.get("content") if isinstance(turn, dict) and turn.get("role", "user") == "user" else turn
        text = "" if isinstance(said, list | dict) else as_shown(said) or ""
        # A cell that only looks like a list would else be sent whole, as one turn.
        if text == row.raw("turns") and text.lstrip().startswith("["):
            raise InputError(f"{row.place}: turns must be valid JSON. Check their quotes. {_AS_A_LIST}")
        if not text.strip():
            raise InputError(f"{row.place}: turn {number} is empty, or is not a user's text. {_AS_A_LIST}")
        turns.append(text)
    return turns


def last_reference(row: Row) -> str | None:
    """The target for the last turn, if there is one for each, as in MT-Bench."""
    targets = row.value("target")
    is_by_turn = isinstance(targets, list) and 1 < len(targets) == len(_listed(row, "turns"))
    return targets[-1] if is_by_turn and isinstance(targets[-1], str) else None


def read_row_tools(row: Row, folder: Path) -> list[dict[str, Any]] | None:
    if "tools" not in row.columns or not (text := row.optional("tools")):
        return None
    try:
        value = read_tools(folder / text) if text.endswith(".json") else structured(row.value("tools"))
        tools = tool_declarations(plain(value))
    except (InputError, ValueError) as error:
        raise InputError(
            f"{row.place}: {str(error).removesuffix('.')}. To send no tools, add --column tools="
        ) from None
    if not isinstance(tools, list):
        raise InputError(f"{row.place}: {quote(text)} is not a list of tools. Write it as JSON.")
    return tools
