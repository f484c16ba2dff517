"""Logged messages as ours, whether in the shape of OpenAI's APIs or of OpenTelemetry's GenAI conventions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from pydantic import Field
from pydantic_core import to_jsonable_python

from harness import shapes
from harness.bridges.peer import as_text
from harness.records import Charge, ImageAddress, ImagePart, Message, TextPart, ToolCall, Usage

Fields = Mapping[str, Any]

_SPARE = "unnamed_"
_ROLES = {"developer": "system", "human": "user", "ai": "assistant", "model": "assistant", "function": "tool"}
_TEXTS = ("text", "input_text", "output_text", "refusal")
_THOUGHTS = ("reasoning", "thinking", "redacted_thinking")
_CALLS = ("tool_call", "function_call", "custom_tool_call", "tool_use")
_RESULTS = ("tool_call_response", "function_call_output", "custom_tool_call_output", "tool_result")


class Reasoned(Message):
    """An assistant's turn while it is being read. A log holds its reasoning apart, where no grader sees it."""

    reasoning: str = Field(exclude=True)


class _HostedResult(Message):
    """Of a tool that the provider ran itself, within one call to the model."""


def hosted(call: ToolCall, result: object) -> list[Message]:
    answer = _HostedResult(**dict(tool_result(call.id, result)))
    return [Message(role="assistant", content="", tool_calls=[call]), answer]


def reasoned(turn: Message, reasoning: str | None) -> Message:
    if not reasoning or turn.role != "assistant":
        return turn
    return Reasoned(**dict(turn) | {"reasoning": reasoning})


def turn_reasoning(turns: Sequence[Message]) -> list[str | None] | None:
    """As a sample holds it. None if only a closing reply has any, which is the sample's `reasoning`."""
    if not any(isinstance(turn, Reasoned) for turn in turns[:-1]):
        return None
    return [getattr(turn, "reasoning", None) for turn in turns if turn.role == "assistant"]


def for_each_turn(total: Sequence[Charge], turns: Sequence[Message]) -> list[Charge]:
    """A call for each time that the model spoke, where a log has only their total. The first carries it all."""
    first = total[0] if total else Charge(model="")
    free = {"usage": first.usage and Usage(input=0, output=0), "cost": None if first.cost is None else 0.0}
    roles = (turn.role for turn in turns if not isinstance(turn, _HostedResult))
    spoken = sum(role == "assistant" for role, _ in groupby(roles))
    return [first, *[first.model_copy(update=free)] * (spoken - 1)]


def decoded(value: Any) -> Any:
    """A list or an object that was logged as JSON text. Any other value is left as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        return value if (held := shapes.decoded(value)) is None else held
    return value


def finite(value: Any) -> Any:
    """With null for NaN and infinity, which Python writes but no log of ours holds."""
    return to_jsonable_python(value, inf_nan_mode="null", fallback=str)


def first(fields: Fields, *names: str) -> Any:
    """The value of the first of these keys that has one."""
    return next((fields[name] for name in names if fields.get(name) is not None), None)


def read_messages(entries: Any) -> list[Message]:
    """A tool's result becomes a turn of its own, and a result without an id answers the oldest open call."""
    messages: list[Message] = []
    waiting: list[str | None] = []
    thinking: list[Fields] = []
    for entry in [{"role": "user", "content": entries}] if isinstance(entries, str) else entries:
        thinking.append(entry)
        for message in _turns(entry, len(messages)):
            if message.role != "tool":
                message, thinking = reasoned(message, read_reasoning(thinking)), []
            waiting = [call.id for call in message.tool_calls] if message.tool_calls else waiting
            if message.role == "tool":
                id = message.tool_call_id or next(iter(waiting), None)
                waiting = [each for each in waiting if each != id]
                message = message.model_copy(update={"tool_call_id": id})
            messages.append(message)
    return messages


def _turns(entry: Fields, number: int) -> Iterator[Message]:
    # The Responses API lists calls, results and reasoning beside the messages.
    if "role" not in entry and "type" in entry:
        if entry["type"] not in (*_CALLS, *_RESULTS):
            if str(entry["type"]).endswith("_call"):
                yield from _hosted(entry, first(entry, "error", "output", "outputs", "results"), number)
            return
        entry = {"role": "assistant" if entry["type"] in _CALLS else "tool", "parts": [entry]}
    role: Any = _ROLES.get(name := entry["role"].strip().lower(), name)
    parts = _parts(entry)
    found = {p.get("tool_use_id"): p for p in parts if str(p["type"]).endswith("_tool_result")}
    for use in [part for part in parts if str(part["type"]).endswith("_tool_use")]:
        outcome = found.get(use.get("id"), {})
        yield from _hosted(use, outcome.get("content"), number)
        parts = [part for part in parts if part is not use and part is not outcome]
    results = [part for part in parts if part.get("type") in _RESULTS]
    for part in results:
        result = first(part, "response", "result", "output", "content")
        yield tool_result(first(part, "call_id", "tool_use_id", "id"), result)
    given = [
        *(decoded(entry.get("tool_calls")) or ()),
        *filter(None, [entry.get("function_call")]),
        *(part for part in parts if part.get("type") in _CALLS),
    ]
    calls = [read_call(call, f"{_SPARE}{number}_{index}") for index, call in enumerate(given)]
    content = _content(p for p in parts if p.get("type") not in (*_THOUGHTS, *_CALLS, *_RESULTS))
    if content or calls or not results:
        id = first(entry, "tool_call_id", "id") if role == "tool" else None
        yield Message(role=role, content=content, tool_calls=calls or None, tool_call_id=id and str(id))


def _hosted(given: Fields, result: object, number: int) -> list[Message]:
    named = {key: given[key] for key in ("queries", "code") if key in given}
    call = {"name": given["type"].removesuffix("_call"), "input": given.get("action") or named, **given}
    return hosted(read_call(call, f"{_SPARE}{number}"), result)


def _parts(entry: Fields) -> list[Fields]:
    given = first(entry, "parts", "content", "refusal")
    if given is None:
        return []
    parts = given if isinstance(given, list) else [given]
    if all(isinstance(part, str) or (isinstance(part, dict) and "type" in part) for part in parts) and (
        isinstance(given, list) or entry.get("role") != "tool"
    ):
        return [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
    return [{"type": "text", "text": as_text(given)}]


def _content(given: Iterable[Fields]) -> str | list[TextPart | ImagePart]:
    parts = [_image(part) or TextPart(text=_text(part)) for part in given]
    has_image = any(isinstance(part, ImagePart) for part in parts)
    return parts if has_image else "\n".join(part.text for part in parts)


def _text(part: Fields) -> str:
    """Sound, files and whatever else cannot be sent again is only named."""
    if part["type"] not in _TEXTS:
        return f"[{part.get('modality') or part['type']}]"
    return "" if (text := first(part, "text", "content", "refusal")) is None else as_text(text)


def _image(part: Fields) -> ImagePart | None:
    given = part.get("image_url") or part
    fields = given if isinstance(given, dict) else {"url": given}
    media = str(first(part, "mime_type", "media_type") or "")
    if not ("image" in str(part["type"]) or part.get("modality") == "image" or media.startswith("image/")):
        return None
    data = part.get("content")
    url = first(fields, "url", "uri") or (data and f"data:{media or 'image/png'};base64,{data}")
    if not str(url).startswith(("data:image/", "http://", "https://")):
        return None
    detail = fields.get("detail") if fields.get("detail") in ("auto", "low", "high") else None
    return ImagePart(image_url=ImageAddress(url=url, detail=detail))


def read_call(given: Fields, spare_id: str) -> ToolCall:
    """Arguments that are not valid JSON stay the text that the model wrote."""
    function = first(given, "function", "custom") or given
    arguments = first(function, "arguments", "args", "input")
    return ToolCall(
        name=function["name"],
        arguments={} if arguments is None else finite(arguments),
        id=str(first(given, "call_id", "id") or spare_id),
    )


def is_spare(id: str | None) -> bool:
    """Whether a call's id was made up here, as the log gave it none and a service needs one."""
    return str(id).startswith(_SPARE)


def tool_result(id: object, result: object) -> Message:
    content = "" if result is None else as_text(result)
    return Message(role="tool", content=content, tool_call_id=None if id is None else str(id))


def read_reasoning(entries: Iterable[Fields]) -> str | None:
    """What the model thought before it replied, which is no part of the reply."""
    found = []
    for entry in entries:
        found.append(first(entry, "reasoning_content", "reasoning", "thinking"))
        found += [first(p, "content", "thinking", "text") for p in _parts(entry) if p["type"] in _THOUGHTS]
        if entry.get("type") == "reasoning":
            found += [
                part.get("text") for part in _parts({"parts": entry.get("content") or entry.get("summary")})
            ]
    return "\n\n".join(text for text in found if text and isinstance(text, str)) or None


def read_tools(given: Any) -> list[dict[str, Any]] | None:
    """The functions on offer, as the chat API declares them. A provider's own tools cannot be offered to others."""
    functions = (tool.get("function") or tool for tool in decoded(given) or () if isinstance(tool, dict))
    tools = {
        each["name"]: {
            key: decoded(each[key]) if key == "parameters" else each[key]
            for key in ("name", "description", "parameters", "input_schema", "strict")
            if each.get(key) is not None
        }
        for each in functions
        if each.get("name")
    }
    return shapes.tool_declarations(finite(list(tools.values()))) or None
