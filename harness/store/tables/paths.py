"""Paths into a row's nested values, such as `question.stem` or `choices.0.message.content`."""

import ast
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from harness.store.tables.columns import canonical
from harness.store.tables.objects import check_limits, decode

_LONGEST_LITERAL = 100_000
_INDEX = re.compile(r"-?[0-9]{1,9}")
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")
_ARRAY = re.compile(rf"\[(?:(?:{_QUOTED.pattern})\s*+)++\]")
_LISTED = re.compile(r"(.+)\[([;|/]?)\]")
_LITERAL = re.compile(r"""\[?[\[{]["']""")


class Several(list[Any]):
    """The values of several columns that are mapped to one of ours."""


def structured(value: Any) -> Any:
    """A cell, with a list or an object that was written into it decoded: as JSON, or as pandas writes one."""
    if not isinstance(value, str) or not (text := value.strip()).startswith(("[", "{")):
        return value
    with suppress(ValueError):
        data = decode(text, "")
        check_limits("", data)
        return data
    if not _LITERAL.match(text) or len(text) > _LONGEST_LITERAL:
        return value
    # NumPy's form has no commas, and Python would join its texts.
    if is_array := _ARRAY.fullmatch(text):
        text = f"[{','.join(_QUOTED.findall(text))}]"
    if is_array or not re.search(r"'\s+'", text):
        failures = (ValueError, TypeError, SyntaxError, RecursionError, MemoryError)
        with suppress(*failures), warnings.catch_warnings(action="ignore"):
            return data if isinstance(data := ast.literal_eval(text), list | dict) else value
    return value


def value_at(record: Mapping[str, Any], path: str) -> Any:
    """A column, or what lies at a path. `a[]` is the list that is written in a cell, and `a[;]` its parts."""
    if path in record:
        return record[path]
    if not (listed := _LISTED.fullmatch(path)):
        return follow(record, steps_of(path))
    value = value_at(record, listed[1])
    if listed[2] and isinstance(value, str) and listed[2] in value:
        return [part.strip() for part in value.split(listed[2]) if part.strip()]
    return structured(value)


def steps_of(path: str) -> list[str]:
    """`a.0.b` and `a[0].b` are one path."""
    return re.sub(r"\[(-?\d+|\*?)\]", r".\1", path).replace(".*", "").replace("..", ".").strip(".").split(".")


def follow(value: Any, steps: Sequence[str]) -> Any:
    """What lies at a path, or None.

    In a list, a step is a position, or else the `name` of an entry, or else a key of every entry.
    """
    if not steps:
        return value
    value, step = structured(value), steps[0]
    if isinstance(value, Mapping):
        key = (
            step if step in value else next((k for k in value if canonical(str(k)) == canonical(step)), None)
        )
        return follow(value.get(key), steps[1:])
    if not isinstance(value, list):
        return None
    if _INDEX.fullmatch(step):
        return follow(value[int(step)], steps[1:]) if -len(value) <= int(step) < len(value) else None
    if named := [follow(entry, steps[1:]) for entry in value if _name_of(entry) == canonical(step)]:
        return named[0] if len(named) == 1 else named
    found = [follow(entry, steps) for entry in value]
    return found if any(each is not None for each in found) or not found else None


def _name_of(entry: Any) -> str | None:
    name = entry.get("name") if isinstance(entry, Mapping) else None
    return canonical(name) if isinstance(name, str) else _name_of(name) if name else None


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """The path and value of each text, number, chat and plain list within a value."""
    prefix = f"{path}." if path else ""
    if isinstance(value, Mapping):
        for key, child in value.items():
            yield from leaves(child, f"{prefix}{key}")
    elif isinstance(value, list) and value and isinstance(value[0], Mapping) and "role" not in value[0]:
        named = {name: entry for entry in value if (name := _name_of(entry))}
        for step, entry in (named or {"0": value[0]}).items():
            yield from leaves(entry, f"{prefix}{step}")
    elif value is not None:
        yield path, value
