"""A simulated system whose true accuracy and quality are known.

An open answer states its own quality: `quality`, plus an item's effect that all systems share, plus noise.
"""

import hashlib
import json
import math
import re
import string
from dataclasses import asdict, dataclass
from statistics import NormalDist
from typing import Annotated, Any

from pydantic import Field

from harness.errors import CallError
from harness.models.base import Model, Reply, Request
from harness.plugins import parse_options
from harness.records import Item, Source, ToolCall, Usage
from harness.shapes import are_calls, call_fields, decoded

Amount = Annotated[float, Field(ge=0, le=1e9)]
Share = Annotated[float, Field(ge=0, le=1)]

TYPICAL_LENGTH = 300
"""The median characters in an open answer at `length=1`."""

_ITEM_SPREAD = 0.1
_ANSWER_SPREAD = 0.1
_LENGTH_SPREAD = 0.35
_SPENDING_SPREAD = 0.25
_SPENDING = ("cost", "seconds", "tokens")
_ENDS_TURN = 0.3
_UNKNOWN_QUALITY = 0.5
_FILLER = "This sentence stands in for a real answer. "
_CARRIED = re.compile(r"Simulated answer of quality ([01]\.\d{4})")
_NUMBER = re.compile(r"-?\d+(?:,\d{3})*(?:\.\d+)?")
_NORMAL = NormalDist()


def uniform(*key: object) -> float:
    """A draw between 0 and 1 that depends on the key alone, so never on the order of calls."""
    bits = hashlib.blake2b(ascii(key).encode(), digest_size=6).digest()
    return (int.from_bytes(bits) + 0.5) / 2**48


def normal(*key: object) -> float:
    """A standard normal draw that depends on the key alone."""
    return _NORMAL.inv_cdf(uniform(*key))


@dataclass(frozen=True, kw_only=True)
class _Options:
    accuracy: Share = 0.7
    quality: Share | None = None
    length: Annotated[float, Field(gt=0, le=1000)] = 1.0
    style: Share = 0.0
    failures: Share = 0.0
    seed: int = 0
    cost: Amount | None = None
    seconds: Amount | None = None
    tokens: Amount | None = None


class MockModel(Model):
    """`mock`, or `mock:accuracy=0.85,seed=1`."""

    billed = False

    def __init__(self, spec: str = "mock") -> None:
        self._options = options = _Options(**parse_options("mock", spec.partition(":")[2], _Options))
        defined = {
            k: value for k, value in asdict(options).items() if value is not None or k not in _SPENDING
        }
        self.source = Source(name=spec, definition={"mock": defined}, models=[spec], simulated=True)
        # Two mocks that differ in accuracy, quality, length or style draw independently, even with one seed.
        self._key = repr((options.seed, options.accuracy, options.quality, options.length, options.style))

    async def generate(self, request: Request) -> Reply:
        item = request.item
        key = (self._key, item.id, request.sample)
        if self._options.failures and uniform("failure", *key) < self._options.failures:
            raise CallError("simulated failure")
        reply, options = self._reply(request, key), self._options
        if options.cost is None and options.seconds is None and options.tokens is None:
            return reply
        # A factor whose mean is 1, so that each option is the mean for one reply.
        draw = normal("spending", self.source.name, *key, len(request.messages))
        size = math.exp(_SPENDING_SPREAD * draw - _SPENDING_SPREAD**2 / 2)
        cost, seconds, tokens = (
            mean and mean * size for mean in (options.cost, options.seconds, options.tokens)
        )
        usage = None if tokens is None else Usage(input=round(tokens) // 2, output=(round(tokens) + 1) // 2)
        return reply.model_copy(update={"cost": cost, "seconds": seconds, "usage": usage})

    def _reply(self, request: Request, key: tuple[object, ...]) -> Reply:
        item = request.item
        if request.goal is not None:
            ends = uniform("ends", *key, len(request.messages)) < _ENDS_TURN
            return Reply(text="[END]" if ends else "Simulated turn of a user.")
        if not item.targets or item.scorer in ("pairwise", "rubric"):
            return Reply(text=self._open_answer(item, key))
        is_right = uniform("right", *key) < self._options.accuracy
        if item.targets[0].startswith(("{", "[")) and (reply := _structured(request, is_right, key)):
            return reply
        return Reply(text=item.targets[0] if is_right else _wrong_answer(item, uniform("wrong", *key)))

    def _open_answer(self, item: Item[Any], key: tuple[object, ...]) -> str:
        options = self._options
        quality = options.accuracy if options.quality is None else options.quality
        quality += _ITEM_SPREAD * normal("item", item.id) + _ANSWER_SPREAD * normal("quality", *key)
        text = f"Simulated answer of quality {min(1.0, max(0.0, quality)):.4f}. "
        if options.style and uniform("style", *key) < options.style:
            text = f"## {text.strip()}\n\n- **Note:** "
        length = TYPICAL_LENGTH * options.length * math.exp(_LENGTH_SPREAD * normal("length", *key))
        room = max(0, round(length) - len(text))
        return (text + (_FILLER * (room // len(_FILLER) + 1))[:room]).rstrip()


def _structured(request: Request, is_right: bool, key: tuple[object, ...]) -> Reply | None:
    """For a target that is an object or tool calls. A wrong reply has one wrong value."""
    item, draw = request.item, uniform("wrong", *key)
    target = decoded(item.targets[0])
    expected = [target] if isinstance(target, dict) and "arguments" in call_fields(target) else target
    if expected != [] and not are_calls(expected):
        is_wrong_object = isinstance(target, dict) and target and not is_right
        return (
            Reply(text=json.dumps(_mistaken(target, draw), ensure_ascii=False)) if is_wrong_object else None
        )
    calls = [ToolCall(name=c["name"], arguments=c.get("arguments", {})) for c in map(call_fields, expected)]
    if not is_right and calls and calls[-1].arguments and isinstance(calls[-1].arguments, dict):
        calls[-1] = ToolCall(name=calls[-1].name, arguments=_mistaken(calls[-1].arguments, draw))
    elif not is_right:
        calls[-1:] = [ToolCall(name="simulated_mistake")]
    # In a conversation the calls of every turn count, so they are made once.
    if request.turn > 1:
        calls = []
    written = item.targets[0] if is_right else "simulated mistake"
    text = written if not request.tools else "" if calls else "Simulated answer without a tool."
    return Reply(text=text, tool_calls=calls or None)


def _mistaken(fields: dict[str, Any], draw: float) -> dict[str, Any]:
    name = list(fields)[int(draw * len(fields))]
    value = fields[name]
    if isinstance(value, int | float):
        return fields | {name: not value if isinstance(value, bool) else 2 * abs(value) + 1}
    return fields | {name: "simulated mistake"}


def _wrong_answer(item: Item[Any], draw: float) -> str:
    """An answer of the target's own kind that holds no target, even as a part."""
    targets = [target.strip().casefold() for target in item.targets]
    finals = [_final(target) for target in targets]
    choices = item.choices or []
    letters = list(string.ascii_uppercase[: len(choices) or 4])
    if finals[0].upper() in letters:
        answers = letters
    elif choices:
        answers = choices if item.targets[0] in choices else []
    elif (number := _number(finals[0])) is not None:
        step = max(1, round(abs(number) / 4))
        answers = [str(round(number) + step * times) for times in range(2, 12)]
    else:
        answers = []
    for pool in (answers, ["simulated mistake"], ["???"]):
        if wrong := [
            text for text in pool if not any(final and final in text.casefold() for final in finals)
        ]:
            return wrong[int(draw * len(wrong))]
    return "..."


def _final(target: str) -> str:
    """A worked solution's result; any other target as it stands."""
    return target.rpartition("####")[2].strip()


def _number(text: str) -> float | None:
    value = float(text.replace(",", "")) if _NUMBER.fullmatch(text) else math.nan
    return value if math.isfinite(value) else None


def planted_quality(item: Item[Any], output: str) -> float:
    """The truth that the mock judge sees: the quality that a simulated answer carries.

    Any other text has 1 if it gives the item's target, 0 if it does not, and 0.5 if there is no target.
    """
    if carried := _CARRIED.search(output):
        return min(1.0, float(carried[1]))
    if not item.targets:
        return _UNKNOWN_QUALITY
    return float(any(_gives(output, _final(target)) for target in item.targets))


def _gives(output: str, target: str) -> bool:
    if (number := _number(target)) is not None:
        return [_number(found) for found in _NUMBER.findall(output)[-1:]] == [number]
    # The choice "A" is not the article "a".
    flags = re.IGNORECASE if len(target) > 1 else re.NOFLAG
    return bool(target and re.search(rf"(?<!\w){re.escape(target)}(?!\w)", output, flags))
