"""A plugin's options, as in `NAME:key=value`."""

import functools
import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any, get_type_hints

from pydantic import TypeAdapter, ValidationError

from harness.errors import InputError, unknown
from harness.plugins.faults import explain


def parse_options(owner: str, text: str, function: Callable[..., object]) -> dict[str, Any]:
    """Read `key=value,key=value` as a function's keyword-only arguments, converted to their annotated types.

    A comma ends a value only when an option's name follows it, and the first option needs no name, so
    `regex:(\\d{1,3})` needs no escaping.
    """
    names = list(keyword_parameters(function))
    if not text:
        return check_options(owner, {}, function)
    if names and not re.match(r"\w+=", text):
        text = f"{names[0]}={text}"
    pairs = [part.partition("=") for part in re.split(r",\s*(?=\w+=)", text)]
    return check_options(owner, {key: value for key, _, value in pairs}, function)


def keyword_parameters(function: Callable[..., object]) -> dict[str, inspect.Parameter]:
    return {p.name: p for p in inspect.signature(function).parameters.values() if p.kind is p.KEYWORD_ONLY}


def check_options(owner: str, options: Mapping[str, Any], function: Callable[..., object]) -> dict[str, Any]:
    parameters = keyword_parameters(function)
    checked = {}
    for key, value in options.items():
        if key not in parameters and key in inspect.signature(function).parameters:
            raise InputError(
                f"{owner}: {key} is not an option. Put a * before it in the function's parameters."
            )
        if key not in parameters:
            raise InputError(f"{owner}: {unknown('option', key, parameters)}")
        annotation = get_type_hints(function, include_extras=True).get(key, Any)
        if annotation is Any and is_constant(parameters[key].default):
            annotation = type(parameters[key].default)
        try:
            checked[key] = TypeAdapter(annotation).validate_python(value)
        except ValidationError as error:
            raise InputError(f'{owner}: {key} cannot be "{value}". {explain(error)}.') from None
    for key, parameter in parameters.items():
        if parameter.default is parameter.empty and key not in checked:
            raise InputError(f"{owner} needs the option {key}. Add it after a colon: NAME:{key}=VALUE")
    return checked


def is_constant(value: object) -> bool:
    return isinstance(value, str | int | float)


def without(function: Callable[..., Any], *ours: str) -> Callable[..., Any]:
    """A function's signature less the parameters that are ours to fill, so that none is taken for an option."""
    signature = inspect.signature(function)
    kept = [one for one in signature.parameters.values() if one.name not in ours]
    stand_in = functools.wraps(function)(lambda: None)
    stand_in.__annotations__ = {
        k: v for k, v in getattr(function, "__annotations__", {}).items() if k not in ours
    }
    vars(stand_in)["__signature__"] = signature.replace(parameters=kept)
    return stand_in


def names_option(text: str, name: str) -> bool:
    return re.search(rf"(?:^|,\s*){name}=", text) is not None
