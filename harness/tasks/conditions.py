"""Guards and floors, as a user writes them: on the command line, in a task file or in Python."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, TypeAlias

from pydantic import BeforeValidator

from harness.errors import InputError
from harness.store.measures import BUILT_IN

GivenGuards: TypeAlias = (
    str | Mapping[str, float | str | None] | Sequence[str | Mapping[str, float | str | None]]
)
GivenFloors: TypeAlias = str | Mapping[str, float | str] | Sequence[str | Mapping[str, float | str]]

_NO_MARGIN = ("", "null", "none", "~", "true")


def _entries(given: object, flag: str) -> Iterator[tuple[str, str | None]]:
    """Each name with its amount as text, which is None if there is none."""
    seen = set()
    for each in given if isinstance(given, list | tuple | set) else [given]:
        if isinstance(each, str):
            name, equals, text = each.partition("=")
            each = {name: text if equals else None}
            if equals and not text.strip():
                raise InputError(f'{flag} "{name}=" has no number after the "=". Add one.')
        if not isinstance(each, Mapping):
            raise InputError(f"{flag} cannot be {each!r:.60}. Give a measure's name, or NAME=NUMBER.")
        for key, amount in each.items():
            if (name := str(key).strip()) in seen:
                raise InputError(f"{flag} names {name} twice. Keep one.")
            seen.add(name)
            text = str(amount).strip()
            yield name, None if text.lower() in _NO_MARGIN else text


def _number(text: str) -> float:
    """NaN for anything but a finite number. 2% is 0.02."""
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        return math.nan
    return (round(number / 100, 12) if text.endswith("%") else number) if math.isfinite(number) else math.nan


def read_guards(given: object) -> dict[str, float | str | None]:
    """A margin is a number in the measure's units, or for a built-in one a share of the baseline's, as "20%"."""
    guards: dict[str, float | str | None] = {}
    for name, text in _entries(given, "--guard"):
        if text is None:
            guards[name] = None
        elif not (margin := _number(text)) >= 0:
            example = "20%" if name in BUILT_IN else "0.02"
            raise InputError(
                f'--guard {name} cannot have the margin "{text:.40}". Give the loss that is allowed, '
                f"as in {name}={example}, or the name alone."
            )
        elif text.endswith("%"):
            guards[name] = f"{100 * margin:g}%"
        else:
            guards[name] = margin
    return guards


def read_floors(given: object) -> dict[str, float]:
    floors = {}
    for name, text in _entries(given, "--at-least"):
        floors[name] = _number(text or "")
        if math.isnan(floors[name]):
            raise InputError(f'--at-least "{name:.40}" needs a name and a number, as in score=0.8.')
    return floors


Guards = Annotated[
    dict[str, float | str | None],
    BeforeValidator(read_guards, json_schema_input_type=dict[str, float | str | None] | list[str]),
]
Floors = Annotated[
    dict[str, float], BeforeValidator(read_floors, json_schema_input_type=dict[str, float | str])
]
