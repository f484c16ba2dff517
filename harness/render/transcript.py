"""A prompt or a sample as what was said and done, in order, with each tool's result beside its call."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Literal

from harness.records import Item, Message, Sample, ToolCall
from harness.store.turns import Opening, last_calls, steps


@dataclass(frozen=True)
class ShownTurn:
    """A tool's turn is one of these only if it answers no known call."""

    message: Message


@dataclass(frozen=True)
class ToolUse:
    call: ToolCall
    result: Message | None = None

    @property
    def arguments(self) -> str:
        given = self.call.arguments
        return given if isinstance(given, str) else as_json(given)


@dataclass(frozen=True)
class Text:
    kind: Literal["reasoning", "passage", "reply", "data"]
    text: str
    number: int = 0
    """A passage's, from 1."""
    about: tuple[tuple[str, str], ...] = ()
    """A passage's fields besides its text."""


Step = ShownTurn | ToolUse | Text

_PASSAGE_TEXTS = ("text", "content", "page_content")


def as_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def asked(messages: Sequence[Message], sample: Sample | None = None) -> list[Step]:
    """A prompt. A logged sample may know the reasoning behind the assistant's turns in it."""
    if sample is None or not sample.turn_reasoning:
        return _tied(messages, [])
    own = _assistants(sample.trace) if sample.trace else 1
    return _tied(messages, sample.turn_reasoning[: max(0, len(sample.turn_reasoning) - own)])


def answered(sample: Sample, item: Item, prompt: Sequence[Message]) -> list[Step]:
    """All that followed the prompt."""
    opening, trace = Opening.of(item.chat), sample.trace or []
    known = {message.text for message in (*prompt, *item.chat)}
    leading = takewhile(lambda turn: turn.role in ("system", "user"), trace)
    between = steps(sample, opening)
    turns = [*(turn for turn in leading if turn.text not in known), *between]
    if not trace:
        turns = [Message(role="user", content=turn) for turn in item.turns or ()]
    thoughts = list(sample.turn_reasoning or ())
    ends_in_steps = bool(between) and between[-1] is trace[-1]
    last = sample.reasoning
    if thoughts and ends_in_steps:
        last = None if last == thoughts[-1] else last
    elif thoughts:
        last = thoughts.pop() or last
    found = _tied(turns, thoughts)
    found += [_passage(number, passage) for number, passage in enumerate(sample.context or (), 1)]
    found += [Text("reasoning", last)] if last else []
    calls = last_calls(sample, opening)
    if sample.output or (sample.output is not None and not (calls or sample.tool_calls)):
        found.append(Text("reply", sample.output))
    found += map(ToolUse, calls)
    return found + [Text("data", as_json(sample.data))] * (sample.data is not None)


def _assistants(turns: Sequence[Message]) -> int:
    return sum(turn.role == "assistant" for turn in turns)


def _tied(turns: Sequence[Message], thoughts: Sequence[str | None]) -> list[Step]:
    """`thoughts` are those of the last of the assistant's turns."""
    reasoning = iter([*[None] * _assistants(turns), *thoughts][len(thoughts) :])
    found: list[Step] = []
    waiting: dict[int, ToolUse] = {}
    for turn in turns:
        if turn.role == "tool" and (place := next(_answered_by(turn, waiting), None)) is not None:
            found[place] = replace(waiting.pop(place), result=turn)
            continue
        if turn.role == "assistant" and (thought := next(reasoning)):
            found.append(Text("reasoning", thought))
        if turn.words or turn.images or turn.role == "tool":
            found.append(ShownTurn(turn))
        uses = {len(found) + index: ToolUse(call) for index, call in enumerate(turn.tool_calls or ())}
        found += uses.values()
        # Services use an id again in a later turn, so the latest turn's calls come first.
        waiting = uses | waiting if uses else waiting
    return found


def _answered_by(result: Message, waiting: dict[int, ToolUse]) -> Iterator[int]:
    """The open calls that a result may answer: by id, or else in order if one of the two has no id."""
    id = result.tool_call_id
    yield from (place for place, use in waiting.items() if id and use.call.id == id)
    yield from (place for place, use in waiting.items() if not (id and use.call.id))


def _passage(number: int, passage: object) -> Text:
    if isinstance(passage, str):
        return Text("passage", passage, number)
    fields = passage if isinstance(passage, dict) else {}
    key = next((key for key in _PASSAGE_TEXTS if isinstance(fields.get(key), str)), None)
    if key is None:
        return Text("passage", as_json(passage), number)
    others = ((name, value) for name, value in fields.items() if name != key)
    about = tuple(
        (name, v if isinstance(v, str) else json.dumps(v, ensure_ascii=False)) for name, v in others
    )
    return Text("passage", fields[key], number, about)
