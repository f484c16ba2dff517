"""What tokens cost. Prices change too often to bundle, so the user supplies them."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from harness.errors import InputError
from harness.records import Charge, Sample, Source, Usage


@dataclass(frozen=True, slots=True)
class Price:
    """The price of a million input tokens and of a million output tokens, in any one currency."""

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
                f'--price cannot be "{text}". Write NAME=IN,OUT for a million tokens, such as gpt-4o=2.5,10.'
            )
    return prices


def find_price(prices: Mapping[str, Price], source: Source) -> Price | None:
    """The price of the model behind a system or judge, listed with its provider or without."""
    for model in source.models:
        parts = model.split("/")
        for start in range(len(parts)):
            if price := prices.get("/".join(parts[start:])):
                return price
    return prices.get(source.name)


def cost_of(sample: Sample, system: Source, prices: Mapping[str, Price]) -> float | None:
    """At the prices given, or else what it cost when it was made. None is unknown."""
    charges = sample.charges or [Charge(model="", usage=sample.usage)]
    sources = [Source(name=each.model, models=[each.model]) if each.model else system for each in charges]
    rates = [find_price(prices, source) for source in sources]
    costs = [rate.cost(each.usage) for rate, each in zip(rates, charges, strict=True) if rate and each.usage]
    return sum(costs) if len(costs) == len(charges) else sample.cost
