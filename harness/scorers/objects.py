"""Finding JSON in a reply, and comparing it with a target that is JSON."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import NoReturn

from harness.models.reasoning import without_thinking
from harness.scorers.answers import weigh
from harness.scorers.base import Grade
from harness.scorers.confined.fences import fenced_blocks
from harness.scorers.text import excerpt

Found = tuple[str, object]
_MOST = 200


def find_json(output: str) -> list[Found]:
    """The whole reply, else its fenced JSON, else what its outermost brackets hold. The likeliest comes first."""
    output = without_thinking(output)
    for texts in ([output], fenced_blocks(output, ("json",))[-_MOST:], _bracketed(output)):
        if found := [each for text in reversed(list(texts)) for each in _parsed(text)]:
            # In "See [1]: {...}", the list is a citation.
            return sorted(found, key=lambda each: re.fullmatch(r"\[\d+\]", each[0]) is not None)
    return []


def find_values(output: str) -> list[Found]:
    """The reply's JSON, or else what it writes as Python would."""
    return (
        find_json(output)
        or [each for text in _bracketed(without_thinking(output)) for each in _literal(text)][::-1]
    )


def whole_value(text: str) -> object:
    """What a whole text holds, as JSON or as Python would write it. None if it is neither."""
    return next((value for _, value in _parsed(text) or _literal(text.strip())), None)


def is_json(target: str) -> bool:
    return target.lstrip().startswith(("{", "[")) and bool(_parsed(target))


def compare_json(targets: list[str], output: str) -> Grade | None:
    """Keys may come in any order, and 2 is 2.0. Python's way of writing the same value counts too."""
    wanted = [comparable(json.loads(target)) for target in targets]
    found = find_values(output)
    try:
        grades = [
            Grade(float(comparable(value) in wanted), excerpt(text))
            for text, value in found
            if isinstance(value, dict | list)
        ]
    except RecursionError:
        return None
    rival = next((grade for grade in grades if grade.value), None)
    return weigh(grades[0], rival, "The reply holds several JSON values.") if grades else None


def comparable(value: object) -> object:
    """In Python true equals 1, and in JSON it does not."""
    if isinstance(value, dict):
        return {key: comparable(member) for key, member in value.items()}
    if isinstance(value, list):
        return list(map(comparable, value))
    return ("bool", value) if isinstance(value, bool) else value


def _bracketed(text: str) -> Iterator[str]:
    """Each outermost pair of brackets. What lies inside one that never closes is a part, and is left out."""
    depth = start = position = count = 0
    outside, inside = re.compile(r"[{\[]"), re.compile(r'"(?:[^"\\\n]|\\.)*+"?|[{}\[\]]')
    while count < _MOST and (mark := (inside if depth else outside).search(text, position)):
        start, position = start if depth else mark.start(), mark.end()
        depth += (mark[0] in "{[") - (mark[0] in "}]")
        if not depth:
            count += 1
            yield text[start:position]


def _parsed(text: str) -> list[Found]:
    with suppress(ValueError, RecursionError):
        return [(text.strip(), json.loads(text, parse_constant=_refuse))]
    return []


def _literal(text: str) -> list[Found]:
    with (
        suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),
    ):
        return [(text, ast.literal_eval(text))] if len(text) < 10_000 else []
    return []


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")
