"""An object against the target, as a whole and field by field."""

import json
from typing import Annotated, Any

from pydantic import Field

from harness.records import Item, Sample
from harness.scorers.base import Grade, scorer
from harness.scorers.objects import comparable, find_values, whole_value
from harness.scorers.text import excerpt
from harness.store.measures import is_measure_name
from harness.store.turns import Opening, calls_made

Path = tuple[str, ...]


def _fields(value: dict[Any, Any], depth: int) -> dict[Path, object]:
    found: dict[Path, object] = {}
    for key, member in value.items():
        inner = _fields(member, depth - 1) if depth > 1 and isinstance(member, dict) else {}
        found |= {(str(key), *path): each for path, each in (inner or {(): comparable(member)}).items()}
    return found


def _targets(item: Item[Any], *, depth: int = 1) -> list[dict[Path, object]]:
    values: list[Any] = list(map(whole_value, item.targets))
    if not all(isinstance(value, dict) for value in values):
        raise ValueError(f'the target {item.target!r:.80} is no JSON object. Write it as {{"field": value}}.')
    return [_fields(value, depth) for value in values]


def _parts(item: Item[Any], *, depth: int = 1) -> dict[str, Path]:
    """The fields that are measures: those that every right answer has."""
    first, *others = _targets(item, depth=depth)
    named = {".".join(path): path for path in first if all(path in other for other in others)}
    return {name: path for name, path in named.items() if is_measure_name(name)}


@scorer(needs=("target",), check=_targets, parts=_parts, inline=True)
def json_fields(
    item: Item, output: str, sample: Sample, *, depth: Annotated[int, Field(ge=1)] = 1, extra: bool = False
) -> Grade:
    """The object is the target, with a measure for each field, down to `depth`. `extra` allows other fields."""
    targets, parts = _targets(item, depth=depth), _parts(item, depth=depth)
    own = {path[0] for target in targets for path in target}
    # Data that has none of the fields is something else that the system returned, such as its sources.
    is_answer = isinstance(sample.data, dict) and own & sample.data.keys()
    found = [(json.dumps(sample.data, ensure_ascii=False), sample.data)] if is_answer else find_values(output)
    # A model may be made to extract through a tool, whose arguments are then the object.
    has_object = any(isinstance(value, dict) for _, value in found)
    calls = [] if has_object else calls_made(sample, Opening.of(item.chat))
    found += [(json.dumps(call.arguments, ensure_ascii=False), call.arguments) for call in reversed(calls)]
    objects = [(text, value) for text, value in found if isinstance(value, dict)]
    objects = [each for each in objects if own & each[1].keys()] or objects
    if not objects:
        return Grade(0.0, None, "The reply holds no JSON object.", parts=dict.fromkeys(parts, 0.0))

    def graded(text: str, value: dict[Any, Any], target: dict[Path, object]) -> Grade:
        given = _fields(value, depth)
        wrong = [path for path in target if path not in given or given[path] != target[path]]
        faults = [f"{'.'.join(path)} is {'wrong' if path in given else 'missing'}." for path in wrong]
        added = [] if extra else [path for path in given if path not in target and given[path] is not None]
        faults += [f"{'.'.join(path)} is not in the target." for path in added]
        right = {name: float(path not in wrong) for name, path in parts.items()}
        return Grade(float(not faults), excerpt(text), excerpt(" ".join(faults)), parts=right)

    def merit(grade: Grade) -> tuple[float, float]:
        return grade.value, sum((grade.parts or {}).values())

    best, *rivals = (max((graded(*each, target) for target in targets), key=merit) for each in objects)
    if any((rival.value, rival.parts) != (best.value, best.parts) for rival in rivals):
        return Grade(best.value, best.extracted, "The reply holds several JSON objects.", True, best.parts)
    return best
