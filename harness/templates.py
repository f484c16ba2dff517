"""Prompts with fields to fill in, and the settings that are sent with them."""

import json
import math
import re
from collections.abc import Mapping
from typing import Annotated, Any

from jinja2 import StrictUndefined, TemplateSyntaxError, UndefinedError, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment
from pydantic import AfterValidator

from harness.errors import InputError
from harness.records import Item

_SANDBOX = ImmutableSandboxedEnvironment(undefined=StrictUndefined, keep_trailing_newline=True)


class _Absent(StrictUndefined):
    """A field with no value: `{% if target %}` may test it, but it cannot be printed as "None"."""

    __slots__ = ()

    def __bool__(self) -> bool:  # type: ignore[override]
        return False


class Template:
    """Jinja2 text, compiled once. `place` says where it was written, for error messages.

    What is filled in is never rendered again, so data cannot act as a template.
    """

    def __init__(self, text: str, place: str) -> None:
        self.text = text
        self.place = place
        try:
            self._compiled = _SANDBOX.from_string(text)
        except TemplateSyntaxError as error:
            raise InputError(
                f"{place}, line {error.lineno} of the template: {str(error.message).rstrip('.')}. "
                "Write a field as {{ name }}, and put literal braces inside {% raw %}...{% endraw %}."
            ) from None
        self.fields = frozenset(meta.find_undeclared_variables(_SANDBOX.parse(text)))

    def __reduce__(self) -> tuple[type["Template"], tuple[str, str]]:
        return Template, (self.text, self.place)

    def render(self, fields: Mapping[str, Any]) -> str:
        values = {name: _Absent(name=name) if value is None else value for name, value in fields.items()}
        try:
            return self._compiled.render(values)
        except UndefinedError as error:
            offered = ", ".join(sorted(str(name) for name, value in fields.items() if value is not None))
            raise InputError(f"{self._where(fields)}: {error}. The fields on offer: {offered}.") from None
        except Exception as error:  # A template's expressions can raise anything.
            raise InputError(f"{self._where(fields)}: the template could not be filled: {error}") from None

    def _where(self, fields: Mapping[str, Any]) -> str:
        return f'{self.place}, item "{fields["id"]}"' if fields.get("id") else self.place


def template_code(text: str) -> str:
    """What a template has between its braces, without its prose."""
    return " ".join(re.findall(r"\{[{%].*?[%}]\}", text, re.DOTALL))


def item_fields(item: Item[Any]) -> dict[str, Any]:
    """What a template may use. A chat history is one text, and several targets are joined by "or"."""
    metadata = dict(item.metadata)
    return {
        **metadata,
        "id": item.id,
        "input": item.question,
        "question": item.question,
        "target": " or ".join(item.targets) if item.targets else None,
        "choices": item.choices,
        "metadata": metadata,
    }


def _typed(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _typed(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_typed(inner) for inner in value]
    if not isinstance(value, str):
        return value
    if value.lower() in ("true", "false"):
        return value.lower() == "true"
    if re.fullmatch(r"[-+]?(\d+\.\d*|\.\d+|\d+(?=e))(e[-+]?\d+)?", value, re.IGNORECASE):
        return float(value) if math.isfinite(float(value)) else value
    try:
        parsed = json.loads(value, parse_constant=str)
    except ValueError:
        return value
    return value if isinstance(parsed, float) else parsed


def _settings(given: dict[str, Any]) -> dict[str, Any]:
    settings = {key: _typed(value) for key, value in given.items()}
    # A stop sequence such as "1." is text, however much it looks like a number.
    for key in given.keys() & {"stop", "user"}:
        if not (isinstance(given[key], str) and isinstance(settings[key], list)):
            settings[key] = given[key]
    return settings


Settings = Annotated[dict[str, Any], AfterValidator(_settings)]
"""A model's settings. Text from YAML or a flag becomes the number, boolean or JSON that it spells."""
