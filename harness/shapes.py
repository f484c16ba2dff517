"""The shapes in which people and services write tools, tool calls, token counts and targets, each turned into ours."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

_DEEPEST = 100
_CACHE_READS = ("cache_read_input_tokens", "prompt_cache_hit_tokens", "cached_tokens")

ARGUMENTS = ("arguments", "args", "kwargs", "parameters", "params", "input", "input_parameters")
"""What services and libraries call a tool call's arguments."""


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


def _is_shallow(value: Any, room: int = _DEEPEST) -> bool:
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return room > 0 and all(_is_shallow(child, room - 1) for child in children)


def decoded(text: str) -> Any:
    """What a text of JSON holds. None if it is not JSON, or more than a log could hold."""
    with suppress(ValueError, RecursionError):
        value = json.loads(text, parse_float=_finite, parse_constant=_finite)
        return value if _is_shallow(value) else None
    return None


def call_fields(given: Any) -> Any:
    """A tool call, in OpenAI's shape or ours. Arguments that are no object of JSON stay as they came."""
    given = given.model_dump() if isinstance(given, BaseModel) else given
    if not isinstance(given, Mapping):
        return given
    if isinstance(function := given.get("function"), Mapping):
        arguments = function.get("arguments")
        given = {"name": function.get("name"), "id": given.get("id")}
        given |= {} if arguments is None else {"arguments": arguments}
    if isinstance(text := given.get("arguments"), str):
        value = decoded(text) if text.strip() else {}
        return {**given, "arguments": value if isinstance(value, dict) else text}
    return given


def returned_call(given: Any) -> Any:
    """A tool call as any SDK hands it to an application, without the fields that only that SDK knows."""
    if not (isinstance(call := call_fields(given), Mapping) and "name" in call and call.keys() & ARGUMENTS):
        return call
    arguments: Any = next((call[key] for key in ARGUMENTS if call.get(key) is not None), {})
    return {"name": call["name"], "arguments": arguments, "id": call.get("call_id") or call.get("id")}


def returned_message(given: Any) -> Any:
    """A turn as an application keeps it: OpenAI's own object, or a tool's result that is not yet text."""
    fields = given.model_dump() if isinstance(given, BaseModel) else given
    if not (isinstance(fields, Mapping) and "role" in fields):
        return given
    role, content, calls = fields["role"], fields.get("content"), fields.get("tool_calls")
    is_parts = isinstance(content, list) and content and all(map(_is_part, content))
    if role == "tool" and not (isinstance(content, str) or is_parts):
        content = json.dumps(to_jsonable_python(content, inf_nan_mode="null"), ensure_ascii=False)
    return {
        "role": "system" if role == "developer" else role,
        "content": fields.get("refusal") or "" if content is None and role == "assistant" else content,
        "tool_calls": list(map(returned_call, calls)) if isinstance(calls, list | tuple) and calls else None,
        "tool_call_id": fields.get("tool_call_id"),
    }


def _is_part(part: Any) -> bool:
    return isinstance(part, Mapping) and part.get("type") in ("text", "image_url")


def usage_fields(given: Any) -> Any:
    """Token counts, under OpenAI's or Anthropic's names or ours."""
    fields = given.model_dump() if isinstance(given, BaseModel) else given
    for read, written in (("prompt_tokens", "completion_tokens"), ("input_tokens", "output_tokens")):
        if isinstance(fields, Mapping) and fields.keys() >= {read, written}:
            return _billed_tokens(fields, read, written)
    return given


def _billed_tokens(fields: Mapping[str, Any], read: str, written: str) -> dict[str, Any]:
    input, output = fields[read], fields[written]
    if not (isinstance(input, int) and isinstance(output, int)):
        return {"input": input, "output": output}
    details = fields.get(f"{read}_details")
    hits = _count(details, "cached_tokens") or _count(fields, *_CACHE_READS)
    writes = _count(details, "cache_write_tokens") or _count(fields, "cache_creation_input_tokens")
    # Anthropic's own count of the input leaves the cached tokens out.
    if (read == "input_tokens" and not details) or hits + writes > input:
        input += hits + writes
    # Gemini and xAI leave thinking out of the output, and bill it as output.
    thinking = _count(fields.get(f"{written}_details"), "reasoning_tokens")
    output = max(output + thinking if thinking > output else output, _count(fields, "total_tokens") - input)
    return {"input": input, "output": output, "cache_read": hits or None, "cache_write": writes or None}


def _count(fields: object, *names: str) -> int:
    """The first of these that is above 0, or else 0."""
    if isinstance(fields, dict):
        for name in names:
            if isinstance(count := fields.get(name), int) and count > 0:
                return count
    return 0


def are_calls(value: Any) -> bool:
    """Whether it is a list of one or more tool calls. A list of people with names is not."""
    if not (isinstance(value, list) and value):
        return False
    return all(
        isinstance(call, Mapping)
        and isinstance(call.get("name"), str)
        and ("arguments" in call or len(call) == 1)
        for call in map(call_fields, value)
    )


def tool_declarations(given: Any) -> Any:
    """As OpenAI's chat API declares them. Each may also be bare: {name, description, parameters}."""
    if isinstance(given, Mapping):
        given = given.get("tools", [given])
    if not isinstance(given, list | tuple):
        return given
    tools = [_declaration(tool, number) for number, tool in enumerate(given, 1)]
    names = [tool["function"]["name"] for tool in tools]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f'two tools are called "{twice[0]}". Give each its own name')
    return tools


def _declaration(tool: Any, number: int) -> dict[str, Any]:
    inner = tool.get("function", tool) if isinstance(tool, Mapping) else None
    if not (isinstance(inner, Mapping) and isinstance(inner.get("name"), str) and inner["name"].strip()):
        raise ValueError(f'tool {number} has no name. Write each as {{"name", "description", "parameters"}}')
    function = {
        "parameters" if key in ("input_schema", "inputSchema") else key: value
        for key, value in inner.items()
        if key != "type" and value is not None
    }
    if not isinstance(function.get("parameters", {}), Mapping):
        raise ValueError(f'the parameters of the tool "{inner["name"]}" must be a JSON Schema, as an object')
    return {"type": "function", "function": function}


def _is_object(value: Any) -> bool:
    return isinstance(value, Mapping | BaseModel) or is_dataclass(value)


def target_text(given: Any) -> Any:
    """An object, or a list of objects such as tool calls, is one target: its JSON."""
    if given is None or isinstance(given, str):
        return given
    if _is_object(given) or (isinstance(given, list | tuple) and given and all(map(_is_object, given))):
        return json.dumps(to_jsonable_python(given, inf_nan_mode="null"), ensure_ascii=False)
    return given
