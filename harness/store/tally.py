"""What the calls in a log took."""

from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from math import isnan, nan

import numpy as np

from harness.records import Call, Sample, Usage
from harness.store.log import Part, parts_of
from harness.store.packed import Floats, alike

Pricing = Callable[[list[Part], float | None], float | None]
"""A reply's cost, from its calls and from what it first cost."""


@dataclass(slots=True)
class Tally:
    """What the calls in a log took. A cached reply counts with the tokens, time and cost that it first had."""

    calls: int = 0
    """A sample counts each turn and each `ask` behind it."""
    replies: int = 0
    """Samples or judgments."""
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    without_usage: int = 0
    timed: int = 0
    seconds: float = 0.0
    _numbers: dict[tuple[str, ...], "array[float]"] = field(default_factory=dict)
    """By the models called: for each reply its first cost, then each call's cost and tokens. NaN is unknown."""
    _groups: "array[int]" = field(default_factory=lambda: array("i"))
    """For each reply, the place in `_numbers` of the models that it called."""

    def add(self, call: Call) -> int:
        """Returns its number among the replies, or -1 if it is none."""
        if call.status not in ("ok", "unreadable"):
            return -1
        calls = len(call.charges) if isinstance(call, Sample) and call.charges else 1
        self.replies += 1
        self.calls += calls
        self.cached += calls * call.cached
        if call.usage:
            self.input_tokens += call.usage.input
            self.output_tokens += call.usage.output
        else:
            self.without_usage += 1
        if call.seconds is not None:
            self.timed += 1
            self.seconds += call.seconds
        parts = parts_of(call)
        if (models := tuple([part[0] for part in parts])) not in self._numbers:
            self._numbers[models] = array("d")
        self._groups.append(list(self._numbers).index(models))
        numbers = self._numbers[models]
        numbers.append(nan if call.cost is None else call.cost)
        for _, usage, cost in parts:
            numbers.append(nan if cost is None else cost)
            numbers.extend(_tokens(usage))
        return self.replies - 1

    def costs(self, pricing: Pricing, *, keeps_first_cost: bool, all_or_none: bool = False) -> Floats:
        """Of each reply, without reading the log again. NaN is unknown, and with `all_or_none` the last one sought."""
        costs, groups = np.full(len(self._groups), nan), np.array(self._groups)
        for group, (models, numbers) in enumerate(self._numbers.items()):
            table = np.frombuffer(numbers).reshape(-1, 1 + 5 * len(models))
            own = table[:, 0].copy()
            unpriced = np.flatnonzero(np.isnan(own) | (not keeps_first_cost))
            first, same = alike(*(column[unpriced] for column in table.T))
            found = np.full(len(first), nan)
            for place, row in enumerate(unpriced[first]):
                if (cost := pricing(*_reply(models, table[row].tolist()))) is not None:
                    found[place] = cost
                elif all_or_none:
                    return costs
            own[unpriced] = found[same]
            costs[groups == group] = own
        return costs

    def __add__(self, other: "Tally") -> "Tally":
        counts = [name for name in self.__slots__ if not name.startswith("_")]
        total = Tally(**{name: getattr(self, name) + getattr(other, name) for name in counts})
        for part in (self, other):
            for models, numbers in part._numbers.items():
                total._numbers.setdefault(models, array("d")).extend(numbers)
            places = [list(total._numbers).index(models) for models in part._numbers]
            total._groups.extend(places[group] for group in part._groups)
        return total


def _tokens(usage: Usage | None) -> tuple[float, ...]:
    return (usage.input, usage.output, usage.cache_read or 0, usage.cache_write or 0) if usage else (nan,) * 4


def _reply(models: Sequence[str], numbers: Sequence[float]) -> tuple[list[Part], float | None]:
    known: Iterator[float | None] = (None if isnan(number) else number for number in numbers)
    cost, parts = next(known), list[Part]()
    for model, own, *tokens in zip(models, *[known] * 5, strict=False):
        fields = dict(zip(("input", "output", "cache_read", "cache_write"), tokens, strict=True))
        parts.append((model, None if None in tokens else Usage.model_validate(fields), own))
    return parts, cost
