"""A sample's passages, tool calls and turns, as fields of a judge's prompt."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from harness.records import Item, Message, Sample, ToolCall
from harness.store.turns import Opening, calls_made, last_calls, steps

FIELDS = ("context", "tool_calls", "conversation")
TAGS = "<passage><turn><call>"
"""Those that set one entry apart from the next."""

Defuse = Callable[[Any], Any]


class _Entries(list[Any]):
    """A template may print it whole, or loop over it."""

    def __init__(self, entries: Iterable[Any], texts: Iterable[str]) -> None:
        super().__init__(entries)
        self._text = "\n".join(texts) or "(none)"

    def __str__(self) -> str:
        return self._text


class _Object(dict[str, Any]):
    """Printed as JSON, which is defused whole, since a key and its value can make a marker together."""

    def __init__(self, fields: dict[str, Any], defuse: Defuse) -> None:
        super().__init__({defuse(key): _entry(value, defuse) for key, value in fields.items()})
        self._text: str = defuse(json.dumps(fields, ensure_ascii=False))

    def __repr__(self) -> str:
        return self._text


def _entry(value: Any, defuse: Defuse) -> Any:
    if isinstance(value, list):
        return [_entry(each, defuse) for each in value]
    return _Object(value, defuse) if isinstance(value, dict) else defuse(value)


def is_plain(item: Item[Any], sample: Sample) -> bool:
    """Whether there is nothing to show but its output."""
    if not (sample.context or sample.tool_calls or sample.trace):
        return True
    opening = Opening.of(item.chat)
    return not (sample.context or calls_made(sample, opening) or steps(sample, opening))


def as_opened(item: Item[Any], samples: Sequence[Sample]) -> Item[Any]:
    """Without its later turns, where each conversation shows them. Else the first reply would seem to ignore them."""
    if item.turns and all(steps(sample, Opening.of(item.chat)) for sample in samples):
        return item.model_copy(update={"turns": None})
    return item


def sample_fields(item: Item[Any], sample: Sample, defuse: Defuse) -> dict[str, Any]:
    """`FIELDS`, and `last_calls`: those that the conversation does not show."""
    opening = Opening.of(item.chat)
    return {
        "context": None if sample.context is None else _passages(sample.context, defuse),
        "tool_calls": _calls(calls_made(sample, opening), defuse),
        "conversation": _turns(steps(sample, opening), defuse),
        "last_calls": _calls(last_calls(sample, opening), defuse),
    }


def _passages(context: Sequence[Any], defuse: Defuse) -> _Entries:
    entries = [_entry(passage, defuse) for passage in context]
    return _Entries(entries, (f"<passage>\n{entry}\n</passage>" for entry in entries))


def _calls(calls: Sequence[ToolCall], defuse: Defuse) -> _Entries:
    entries = [_Object({"name": call.name, "arguments": call.arguments}, defuse) for call in calls]
    return _Entries(entries, (f"<call>{entry}</call>" for entry in entries))


def _turns(turns: Sequence[Message], defuse: Defuse) -> _Entries:
    entries = [
        {
            "role": turn.role,
            "content": defuse(turn.words),
            "tool_calls": _calls(turn.tool_calls or [], defuse),
        }
        for turn in turns
    ]
    bodies = ("\n".join(str(each[key]) for key in ("content", "tool_calls") if each[key]) for each in entries)
    texts = (f'<turn role="{turn.role}">\n{body}\n</turn>' for turn, body in zip(turns, bodies, strict=True))
    return _Entries(entries, texts)


class Anything(str):
    """Stands in for a sample's fields, so that a template can be tried before there is a sample."""

    __slots__ = ()

    def __getattr__(self, name: str) -> "Anything":
        if name.startswith("_") or name in ("unsafe_callable", "alters_data"):
            raise AttributeError(name)
        return self

    def __getitem__(self, key: object) -> "Anything":
        return self
