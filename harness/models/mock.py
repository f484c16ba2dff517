"""A simulated system whose true accuracy and quality are known."""

import hashlib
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
from harness.records import Item, Source

Share = Annotated[float, Field(ge=0, le=1)]

TYPICAL_LENGTH = 300
"""The median characters in an open answer at `length=1`."""

_ITEM_SPREAD = 0.1
_ANSWER_SPREAD = 0.1
_LENGTH_SPREAD = 0.35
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


class MockModel(Model):
    """`mock`, or `mock:accuracy=0.85,seed=1`."""

    billed = False

    def __init__(self, spec: str = "mock") -> None:
        self._options = options = _Options(**parse_options("mock", spec.partition(":")[2], _Options))
        self.source = Source(name=spec, definition={"mock": asdict(options)}, models=[spec], simulated=True)
        # Two mocks that differ in any option but `failures` draw independently, even with one seed.
        self._key = repr((options.seed, options.accuracy, options.quality, options.length, options.style))

    async def generate(self, request: Request) -> Reply:
        item = request.item
        key = (self._key, item.id, request.sample)
        if self._options.failures and uniform("failure", *key) < self._options.failures:
            raise CallError("simulated failure")
        if not item.targets or item.scorer in ("pairwise", "rubric"):
            return Reply(text=self._open_answer(item, key))
        if uniform("right", *key) < self._options.accuracy:
            return Reply(text=item.targets[0])
        return Reply(text=_wrong_answer(item, uniform("wrong", *key)))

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
