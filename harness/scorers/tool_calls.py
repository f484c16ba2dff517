"""The tools that a system called, against those that it should have.

It grades the sample's `tool_calls`, or else those in its trace. A system that was offered no tools may give them in
`data`, or as JSON in its text. It sees neither what an agent says nor whether a call succeeded.
"""

import json
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator

from harness.records import Item, Sample
from harness.scorers.base import Grade, scorer
from harness.scorers.objects import comparable, find_json, whole_value
from harness.scorers.text import excerpt
from harness.shapes import ARGUMENTS, call_fields, decoded
from harness.store.turns import Opening, calls_made, earlier_words

_NO_ARGUMENTS = {"name", "id", "call_id", "type", "description"}
_NAME = re.compile(r"[\w.:/-]+")
_SPELLINGS = {
    "strict": "exact",
    "ordered": "in_order",
    "inorder": "in_order",
    "order": "in_order",
    "unordered": "any_order",
    "anyorder": "any_order",
    "in_any_order": "any_order",
    "any": "any_order",
}


def _spelled(text: object) -> str:
    words = re.sub(r"[ -]", "_", str(text).strip().lower()).removesuffix("_match")
    return _SPELLINGS.get(words, words)


Match = Annotated[Literal["exact", "in_order", "any_order", "subset"], BeforeValidator(_spelled)]


class _Call(NamedTuple):
    name: str
    arguments: Any
    """None in a target is any arguments."""

    def __str__(self) -> str:
        return self.name + (
            "" if self.arguments is None else f"({json.dumps(self.arguments, ensure_ascii=False)})"
        )

    def is_met_by(self, made: "_Call") -> bool:
        same = self.arguments is None or comparable(self.arguments) == comparable(made.arguments or {})
        return self.name == made.name and same


def _read(value: object) -> list[_Call] | None:
    """One call or a list of them, in any service's shape. None if it is something else."""
    if isinstance(value, Mapping):
        value = value.get("tool_calls", [value])
    if not isinstance(value, list):
        return None
    calls = []
    for given in map(call_fields, value):
        if not (isinstance(given, Mapping) and isinstance(given.get("name"), str)):
            return None
        # Arguments under a key that is not known must not be taken for none, which would accept any.
        unread = None if given.keys() <= _NO_ARGUMENTS else str(given)
        arguments = next((given[key] for key in ARGUMENTS if key in given), unread)
        calls.append(_Call(given["name"], call_fields({"arguments": arguments})["arguments"]))
    return calls


def _written(text: str) -> list[_Call]:
    return next(filter(None, (_read(value) for _, value in find_json(text))), [])


def _expected(item: Item[Any]) -> list[list[_Call]]:
    """Each list of calls that would be right."""
    if not item.targets and item.target != []:
        raise ValueError(
            'it needs the expected calls as the item\'s "target". Write [] where no call is right.'
        )
    if len(item.targets) > 1 and all(map(_NAME.fullmatch, item.targets)):
        raise ValueError(
            'a list of names could mean all or any of them. Write [{"name": ...}, {"name": ...}].'
        )
    found = []
    for target in map(str.strip, item.targets or ["[]"]):
        value = [target] if _NAME.fullmatch(target) else whole_value(target)
        if isinstance(value, list):
            value = [{"name": each} if isinstance(each, str) else each for each in value]
        if (calls := _read(value)) is None or any(isinstance(call.arguments, str) for call in calls):
            raise ValueError(
                f'the target {target!r:.80} is no list of calls. Write [{{"name": ..., "arguments": {{...}}}}].'
            )
        found.append(calls)
    return found


def _is_plain(item: Item[Any]) -> bool:
    """A quick answer for most items of most tasks."""
    return isinstance(item.target, str) and "[" not in item.target and "{" not in item.target


def expects_calls(item: Item[Any]) -> bool:
    """Whether its target is plainly tool calls. A list of people with names is not."""
    if _is_plain(item):
        return False
    values = [decoded(target) for target in item.targets if target.lstrip().startswith(("[", "{"))]
    if not values or len(values) < len(item.targets):
        return bool(item.tools) and item.target == []
    calls = [_read(value) for value in values]
    if item.tools:
        offered = {tool.get("function", tool).get("name") for tool in item.tools}
        if all(each is not None and all(call.name in offered for call in each) for each in calls):
            return True
    entries = [each for value in values for each in (value if isinstance(value, list) else [value])]
    return all(calls) and all(
        call_fields(each).keys() - {"id", "type"}
        in ({"name", key} for key in ("arguments", "args", "kwargs"))
        for each in entries
    )


def expected_tools(item: Item[Any]) -> set[str]:
    """The names in a target that is tool calls."""
    lists = (_read(decoded(target)) for target in item.targets if expects_calls(item))
    return {call.name for calls in lists for call in calls or ()}


def could_be_calls(item: Item[Any]) -> bool:
    """Whether its target is a list of calls, if only an empty one or one of names alone."""
    if _is_plain(item):
        return False
    return item.target == [] or (
        bool(item.targets) and all(_read(decoded(each)) is not None for each in item.targets)
    )


def _fault(wanted: list[_Call], made: list[_Call], match: str) -> str | None:
    left = list(made)
    # A call with any arguments must not use up the one that a stricter call needs.
    for call in sorted(wanted, key=lambda call: call.arguments is None):
        index = next((index for index, each in enumerate(left) if call.is_met_by(each)), None)
        if index is None:
            return f"It did not call {call}."
        del left[index]
    if left and (match in ("exact", "any_order") or not wanted):
        return f"It should not have called {left[0]}."
    rest = iter(made)
    if match in ("exact", "in_order") and not all(any(map(call.is_met_by, rest)) for call in wanted):
        return "The calls are in another order."
    return None


@scorer(check=_expected, inline=True)
def tool_calls(
    item: Item, output: str, sample: Sample, *, match: Match = "exact", arguments: bool = True
) -> Grade:
    """The calls are the target's. `in_order` and `subset` allow others too, unless the target is no call at all."""
    opening = Opening.of(item.chat)
    made = [_Call(call.name, call.arguments) for call in calls_made(sample, opening)]
    is_written = False
    if not made and sample.tool_calls is None:
        # A model that was offered no tools, or a function that returns an object, can only write its calls.
        made = [call for text in earlier_words(sample, opening) for call in _written(text)]
        made += _read(sample.data) or _written(output)
        is_written = bool(made and item.tools and sample.data is None)
    faults = [
        _fault([call if arguments else _Call(call.name, None) for call in wanted], made, match)
        for wanted in _expected(item)
    ]
    is_right, shown = None in faults, excerpt(", ".join(map(str, made))) or "no call"
    if is_right and is_written:
        return Grade(1.0, shown, "Tools were on offer, but the call is only written as text.", doubtful=True)
    return Grade(float(is_right), shown, None if is_right else excerpt(faults[0] or ""))
