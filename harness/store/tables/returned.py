"""What a recorded reply holds besides its text."""

import json
from contextlib import suppress
from typing import Any

from harness.errors import InputError
from harness.shapes import are_calls, call_fields
from harness.store.tables.cells import plain
from harness.store.tables.chats import read_output
from harness.store.tables.paths import structured, value_at
from harness.store.tables.rows import Row

RETURNED = ("tool_calls", "context", "data", "cost", "seconds")


def read_returned(row: Row) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if calls := _calls(row):
        found["tool_calls"] = calls
    if row.optional("context"):
        context = plain(structured(row.value("context")))
        found["context"] = context if isinstance(context, list) else [context]
    if isinstance(data := plain(structured(row.value("data"))), list | dict):
        found["data"] = data
    for name in ("cost", "seconds"):
        # What is no amount stays unknown.
        with suppress(InputError):
            if (number := row.number(name)) is not None and number >= 0:
                found[name] = number
    return found


def _calls(row: Row) -> list[dict[str, Any]]:
    """From their own column, or from the message that holds the output."""
    given = structured(row.value("tool_calls"))
    calls = [given] if isinstance(given, dict) else given
    if not (calls and isinstance(calls, list)):
        message = row.columns.get("output", "").removesuffix(".content")
        beside = (
            value_at(row.cells, f"{message}{path}.tool_calls") for path in ("", ".-1", ".choices.0.message")
        )
        calls = next(filter(are_calls, beside), []) if "tool_calls" in str(row.cells) else []
    calls = [{"name": call} if isinstance(call, str) else call_fields(call) for call in plain(calls)]
    if calls and not are_calls(
        [{"arguments": {}} | call if isinstance(call, dict) else call for call in calls]
    ):
        raise InputError(f'{row.place}: write the tool calls as a list of {{"name", "arguments"}}.')
    return [
        {"name": call["name"], "arguments": call.get("arguments", call.get("args", call.get("input", {})))}
        for call in calls
    ]


def read_reply(path: str, row: Row, returned: dict[str, Any]) -> str | None:
    """Its text. None is a failed call, which a row with tool calls or data is not."""
    cell = structured(row.value("output"))
    message = cell[-1] if cell and isinstance(cell, list) else cell
    if "tool_calls" in returned and isinstance(message, dict) and message.get("tool_calls"):
        return str(message.get("content") or "")
    text = read_output(path, row)
    if not text and "data" in returned:
        return json.dumps(returned["data"], ensure_ascii=False)
    return text or "" if "tool_calls" in returned else text


def read_turns(row: Row) -> list[str]:
    """The replies to each turn, where the output is a list of texts or, as in MT-Bench, the first of `turns`."""
    column = row.columns.get("output", "")
    listed = (
        value_at(row.cells, column.removesuffix(".0")) if column.endswith("turns.0") else row.value("output")
    )
    return listed if isinstance(listed, list) and all(isinstance(each, str) for each in listed) else []
