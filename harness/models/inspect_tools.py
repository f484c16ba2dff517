"""Tools and tool calls, to and from Inspect's providers. Importing this module imports Inspect."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from inspect_ai import tool
from pydantic import ValidationError

from harness.errors import ServiceError
from harness.plugins import explain
from harness.records import ToolCall

_MOST_REFERENCES = 5
"""How far a schema that refers to itself is written out."""


def inspect_tools(tools: Sequence[Mapping[str, Any]]) -> list[tool.ToolInfo]:
    found = []
    for function in (each["function"] for each in tools):
        schema = function.get("parameters", {})
        try:
            parameters = tool.ToolParams.model_validate(
                {"additionalProperties": None} | _inlined(schema, schema)
            )
        except ValidationError as error:
            raise ServiceError(f'the tool "{function["name"]}" cannot be sent: {explain(error)}.') from None
        description = str(function.get("description") or function["name"])
        found.append(tool.ToolInfo(name=function["name"], description=description, parameters=parameters))
    return found


def _inlined(value: Any, root: Mapping[str, Any], room: int = _MOST_REFERENCES) -> Any:
    """Inspect drops `$ref`, which pydantic writes for every nested model."""
    if isinstance(value, list):
        return [_inlined(each, root, room) for each in value]
    if not isinstance(value, dict):
        return value
    if room and isinstance(path := value.get("$ref"), str) and path.startswith("#"):
        target: Any = root
        for step in path.split("/")[1:]:
            target = target.get(step, {}) if isinstance(target, Mapping) else {}
        rest = {key: child for key, child in value.items() if key != "$ref"}
        return _inlined({**target, **rest} if isinstance(target, Mapping) else rest, root, room - 1)
    return {key: _inlined(child, root, room) for key, child in value.items() if key != "$defs"}


def inspect_choice(given: Any) -> tool.ToolChoice | None:
    """OpenAI's `tool_choice`."""
    if given in (None, "auto", "none", "any", "required"):
        return "any" if given == "required" else given
    name = given.get("function", given).get("name") if isinstance(given, Mapping) else given
    return tool.ToolFunction(name=str(name))


def read_calls(calls: Sequence[tool.ToolCall], response: Any) -> list[ToolCall]:
    """Inspect mends or drops arguments that are not JSON, so their text is taken from the service's response."""
    written = list(_written(response))
    arguments = written if len(written) == len(calls) else [c.parse_error or c.arguments for c in calls]
    return [
        ToolCall(name=c.function, arguments=each, id=c.id) for c, each in zip(calls, arguments, strict=True)
    ]


def _written(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and "name" in value and isinstance(value.get("arguments"), str):
        yield value["arguments"]
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _written(child)
