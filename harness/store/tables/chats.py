"""Cells that hold a chat, or a reply that is more than text."""

import re
from typing import Any

from pydantic import ValidationError

from harness.errors import InputError
from harness.records import Item, Message
from harness.store.tables.cells import as_shown
from harness.store.tables.hints import flags_into
from harness.store.tables.paths import Several, follow, structured
from harness.store.tables.rows import Row
from harness.store.text import notice

_SPEAKERS = {"human": "user", "gpt": "assistant", "developer": "system"}
_SYSTEM = re.compile(r"(?:.*\.)?system(?:[ _](?:prompt|message))?|body\.instructions")
_TEXTS = ("text", "input_text", "output_text")
_COMPLETIONS = (["choices", "0", "message"], ["body", "choices", "0", "message"])


def _turns(cell: Any) -> list[Any] | None:
    """The cell's messages, if it is a chat. ShareGPT's `from` and `value` are `role` and `content`."""
    if isinstance(cell, str) and not (("role" in cell and "content" in cell) or '"from"' in cell):
        return None
    value = structured(cell)
    if not isinstance(value, list):
        return None
    turns = [
        {"role": entry["from"], "content": entry["value"]}
        if isinstance(entry, dict)
        and entry.keys() >= {"from", "value"}
        and entry["from"] in ("system", "user", *_SPEAKERS)
        else entry
        for entry in value
    ]
    return turns if any(isinstance(entry, dict) and "role" in entry for entry in turns) else None


def read_input(row: Row) -> str | list[Message]:
    """The question, or a chat history. Of several columns, the first may be the system message."""
    value = row.value("input")
    if not (isinstance(value, Several) and _SYSTEM.fullmatch(row.columns["input"].partition(",")[0])):
        return _asked(value, row)
    asked = _asked(value[1] if len(value) == 2 else Several(value[1:]), row)
    if not (system := as_shown(value[0]) or "").strip():
        return asked
    chat = [Message(role="user", content=asked)] if isinstance(asked, str) else asked
    return [Message(role="system", content=system), *chat]


def _asked(value: Any, row: Row) -> str | list[Message]:
    """Several columns are a question's paragraphs, and JSON in a cell is text unless it is a chat."""
    if isinstance(value, Several):
        texts = [part for cell in value if (part := as_shown(cell) or "").strip()]
        if not texts:
            raise row.empty("input")
        return "\n\n".join(texts)
    if turns := _turns(value):
        return [_message(entry, f"{row.place}, message {number}") for number, entry in enumerate(turns, 1)]
    if isinstance(value, (list, dict)) and value:
        raise InputError(
            f"{row.place}: the input must be text, or a list of messages with role and content."
            f"{flags_into('input', row.columns['input'], value)}"
        )
    text = as_shown(value)
    if not text or text.isspace() or value in ([], {}):
        raise row.empty("input")
    return text


def as_question(asked: str | list[Message]) -> str:
    """An input as one text, equal to the `question` of an item with that input."""
    return asked if isinstance(asked, str) else Item(input=asked).question


def read_question(row: Row) -> str:
    return as_question(read_input(row))


def split_reply(asked: str | list[Message]) -> tuple[str | list[Message], str | None]:
    """A chat without its closing assistant turn, and the text of that turn."""
    if isinstance(asked, str) or len(asked) < 2 or asked[-1].role != "assistant":
        return asked, None
    return asked[:-1], asked[-1].text


def _message(entry: Any, place: str) -> Message:
    if isinstance(entry, dict) and isinstance(role := entry.get("role"), str):
        # A fine-tuning file's `weight` is for training alone, and the Responses API's `type` says nothing.
        entry = {key: entry[key] for key in entry if key not in ("weight", "type")}
        entry["role"] = _SPEAKERS.get(role, role)
        if isinstance(parts := entry.get("content"), list):
            entry["content"] = [
                {"type": "text", "text": part.get("text")} if _is_text(part) else part for part in parts
            ]
    try:
        return Message.model_validate(entry)
    except ValidationError:
        raise InputError(
            f'{place}: a message has only a "role" (system, user, assistant or tool) and a "content": text, or '
            "a list of text and image_url parts."
        ) from None


def _is_text(part: Any) -> bool:
    return isinstance(part, dict) and part.get("type") in _TEXTS


def read_output(path: str, row: Row, name: str = "output") -> str | None:
    """A reply's text: of a chat, that of the last assistant turn. None is a failed call."""
    cell = row.value(name)
    if isinstance(cell, str) and "role" not in cell and '"from"' not in cell:
        return row.raw(name)
    if (text := _said(cell)) is not None:
        notice(
            path, f'the column "{row.columns[name]}" holds messages. The assistant\'s last text is the reply.'
        )
        return text
    if isinstance(cell, list | dict):
        column = row.columns[name]
        flags = flags_into(name, column, cell)
        notice(
            path,
            f'a reply in "{column}" is not text, and is graded as its JSON.{flags}',
            topic=f"{name} as JSON",
        )
    return row.raw(name)


def _said(cell: Any) -> str | None:
    value = structured(cell)
    if isinstance(value, dict):
        message = next(filter(None, (follow(value, steps) for steps in _COMPLETIONS)), value)
        value = value.get("messages") or [message]
    said = [
        t
        for t in _turns(value) or ()
        if isinstance(t, dict) and t.get("role") in ("assistant", "gpt", "model")
    ]
    content = said[-1].get("content") if said else value if not isinstance(cell, str) else None
    if said and isinstance(content, str):
        return content
    parts = [part for part in content if isinstance(part, dict)] if isinstance(content, list) else []
    texts = [part.get("text") for part in parts if _is_text(part)]
    # A model that spent all its tokens on reasoning gave an empty reply.
    has_replied = texts or (parts and all(part.get("type") == "reasoning" for part in parts))
    return "".join(map(str, texts)) if has_replied else None
