"""The messages in one span, in each of the three places where the GenAI conventions have put them."""

from dataclasses import dataclass
from typing import Any

from harness.bridges.chat_messages import Fields, decoded, first, read_messages, read_tools
from harness.bridges.otel_spans import Span
from harness.records import Message

_SPEAKERS = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_WHOLE = ("gen_ai.client.inference.operation.details", "gen_ai.content.prompt", "gen_ai.content.completion")


@dataclass(frozen=True)
class Exchange:
    asked: list[Message]
    """Empty if its content was not captured."""
    said: list[Message]
    finish: str | None
    tools: list[dict[str, Any]] | None


def read_exchange(span: Span) -> Exchange:
    fields = {
        k: v for name, event in span.events if name in _WHOLE for k, v in event.items()
    } | span.attributes
    told = [_told(event, _SPEAKERS[name]) for name, event in span.events if name in _SPEAKERS]
    chosen = [_chosen(event) for name, event in span.events if name == "gen_ai.choice"]
    inputs = _given(fields, "user", "gen_ai.input.messages", "gen_ai.prompt") or told
    outputs = _given(fields, "assistant", "gen_ai.output.messages", "gen_ai.completion") or chosen
    # A model's several outputs are alternatives. An agent's are its steps.
    outputs = outputs if fields.get("gen_ai.operation.name") == "invoke_agent" else outputs[:1]
    asked = read_messages(inputs)
    if not any(message.role != "system" and message.content for message in asked):
        asked = []
    elif (system := fields.get("gen_ai.system_instructions")) and asked[0].role != "system":
        asked = read_messages([{"role": "system", "parts": _parts_or_text(system)}]) + asked
    reasons = decoded(fields.get("gen_ai.response.finish_reasons")) or [None]
    finish = outputs[-1].get("finish_reason") if outputs else None
    return Exchange(
        asked,
        read_messages(outputs),
        finish or (reasons[0] if isinstance(reasons, list) else reasons),
        read_tools(fields.get("gen_ai.tool.definitions") or _indexed(fields, "llm.request.functions")),
    )


def _given(fields: Fields, role: str, name: str, older: str) -> list[Fields]:
    given = first(fields, name, older)
    whole = decoded(given)
    if isinstance(whole, str) and name in fields and whole.lstrip().startswith("[{"):
        # An exporter's limit on the length of attributes cut it short.
        return []
    whole = [whole] if isinstance(whole, dict) else whole
    if isinstance(whole, list) and all(isinstance(e, dict) and e.keys() & {"role", "parts"} for e in whole):
        return [{"role": role} | entry for entry in whole]
    if given:
        return [{"role": role, "content": given}]
    return [
        _told({**entry, "tool_calls": _indexed(entry, "tool_calls"), **_function_call(entry)}, role)
        for entry in _indexed(fields, older)
    ]


def _function_call(entry: Fields) -> Fields:
    call = {key: entry.get(f"function_call.{key}") for key in ("name", "arguments")}
    return {"function_call": call} if call["name"] else {}


def _indexed(fields: Fields, prefix: str) -> list[dict[str, Any]]:
    """`PREFIX.0.role`, `PREFIX.0.content` and so on, as a list of objects."""
    entries: dict[int, dict[str, Any]] = {}
    for name, value in fields.items():
        index, _, key = name.removeprefix(f"{prefix}.").partition(".")
        if name.startswith(prefix) and index.isdecimal():
            entries.setdefault(int(index), {})[key.removeprefix("function.")] = value
    return [entries[index] for index in sorted(entries)]


def _told(event: Fields, role: str) -> Fields:
    return {**event, "role": event.get("role") or role, "content": _parts_or_text(event.get("content"))}


def _chosen(event: Fields) -> Fields:
    message = decoded(event.get("message"))
    message = (
        message if isinstance(message, dict) else {"content": event.get("message", event.get("content"))}
    )
    about = {key: event.get(key) for key in ("finish_reason", "tool_calls")}
    return _told(about | message, "assistant")


def _parts_or_text(content: Any) -> Any:
    """An attribute cannot hold a list of parts, so it holds their JSON. A reply that is JSON stays text."""
    parts = decoded(content)
    if not (isinstance(parts, list) and all(isinstance(part, dict) and "type" in part for part in parts)):
        return content
    return parts if any(part["type"] in ("text", "image_url") for part in parts) else content
