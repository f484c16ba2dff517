"""What calls cost: at the prices that the user gives, or else at list prices."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from harness.errors import InputError
from harness.models.list_prices import ListPrice, list_price
from harness.records import Call, Source, Usage
from harness.store.log import Part, parts_of


@dataclass(frozen=True, slots=True)
class Price:
    """The price of a million input tokens and of a million output tokens, in any one currency.

    Cached prompt tokens count as ordinary input, and thinking as output.
    """

    input: float
    output: float

    def __post_init__(self) -> None:
        if not (0 <= self.input < math.inf and 0 <= self.output < math.inf):
            raise InputError(f"a price cannot be {self.input},{self.output}. Give two numbers, 0 or more.")

    def cost(self, usage: Usage) -> float:
        return (usage.input * self.input + usage.output * self.output) / 1e6


def parse_prices(texts: Iterable[str]) -> dict[str, Price]:
    """Read prices written as `NAME=IN,OUT`."""
    prices = {}
    for text in texts:
        name, _, numbers = text.rpartition("=")
        try:
            input, output = map(float, numbers.split(","))
            prices[name.strip()] = Price(input, output)
        except ValueError:
            name = ""
        if not name.strip():
            raise InputError(
                f'--price cannot be "{text}". Write NAME=IN,OUT for a million tokens, such as my-model=2.5,10.'
            )
    return prices


def find_price(prices: Mapping[str, Price], source: Source) -> Price | ListPrice | None:
    """The one price of all the models behind a system or judge. None if one has none, or if they differ."""
    found = {
        _given(prices, name, definition) or prices.get(source.name) or _listed(name, definition)
        for name, definition in _models(source)
    }
    return found.pop() if len(found) == 1 else None if found else prices.get(source.name)


def has_price(source: Source, prices: Mapping[str, Price]) -> bool:
    """Whether its replies can have a cost, as far as that can be told before the first one."""
    own = [definition for _, definition in _models(source)]
    is_mock_with_cost = any(each.get("mock", {}).get("cost") is not None for each in own)
    return may_report_cost(source) or is_mock_with_cost or find_price(prices, source) is not None


def may_report_cost(source: Source) -> bool:
    """A function can return its cost or ask models that have one, and a replay can have a column for it."""
    return any("function" in definition or "replay" in definition for _, definition in _models(source))


def cost_of(sample: Call, system: Source, prices: Mapping[str, Price]) -> float | None:
    """At the prices given, or else what it cost when it was made, or else at list prices. None is unknown."""
    return cost_of_parts(parts_of(sample), sample.cost, system, prices)


def cost_of_parts(
    parts: Sequence[Part], stored: float | None, source: Source, prices: Mapping[str, Price]
) -> float | None:
    """The same, from the calls behind a reply. Each is priced alone, since a long request can cost more."""
    if stored is not None and not prices:
        return stored
    total, is_given = 0.0, False
    for model, usage, cost in parts:
        price = _price_of_part(prices, source, model) if model else find_price(prices, source)
        if usage and price and (cost is None or isinstance(price, Price)):
            cost = price.cost(usage)
            is_given |= isinstance(price, Price)
        if cost is None:
            return stored
        total += cost
    return total if is_given or stored is None else stored


def _price_of_part(prices: Mapping[str, Price], source: Source, model: str) -> Price | ListPrice | None:
    own = dict(_models(source))
    given = _given(prices, model, own.get(model, {})) or (prices.get(source.name) if model in own else None)
    return given or _listed(model, own.get(model, {}))


def _given(prices: Mapping[str, Price], model: str, definition: Mapping[str, Any]) -> Price | None:
    """A model's price may be given with its endpoint, with its provider, or by its name alone."""
    if "endpoint" in definition:
        for name, price in prices.items():
            if name.rstrip("/").removesuffix("/chat/completions") == _address(model, definition):
                return price
    while model and model not in prices:
        model = model.partition("/")[2]
    return prices.get(model)


def addressed(source: Source) -> list[str]:
    """The models behind a system, each with any endpoint, since two servers can give one name to different models."""
    return [_address(name, definition) for name, definition in _models(source)]


def _address(model: str, definition: Mapping[str, Any]) -> str:
    return f"{model}@{definition['endpoint']}" if "endpoint" in definition else model


def _listed(model: str, definition: Mapping[str, Any]) -> ListPrice | None:
    # These are named by the user, perhaps after a real model, and are never billed as one.
    if any(kind in definition for kind in ("mock", "replay", "function")):
        return None
    return list_price(model, definition.get("endpoint"))


def _models(source: Source) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """The name and the definition of each model that a system or a judge calls, or of a model itself."""
    if "members" in source.definition:
        for member in source.members:
            yield from _models(member)
    elif "models" in source.definition:
        yield from zip(source.models, source.definition["models"], strict=False)
    else:
        own = source.definition.get("model")
        for name in source.models:
            yield name, own if isinstance(own, dict) else source.definition
