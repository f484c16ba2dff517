"""Providers' list prices, from the data that the genai-prices package bundles. Nothing is fetched."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from harness.records import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

_PROVIDERS = {"grok": "x-ai", "azureai": "azure", "cf": "cloudflare"}
"""Inspect's names that the package does not know."""


class Tier(NamedTuple):
    """The prices of a million tokens, for a request of at least `start` input tokens."""

    start: int
    input: float
    output: float
    cache_read: float
    cache_write: float


@dataclass(frozen=True, slots=True)
class ListPrice:
    """In US dollars. The package takes about 150 microseconds to price a call, and this takes one."""

    tiers: tuple[Tier, ...]
    request: float = 0.0

    def cost(self, usage: Usage) -> float:
        tier = next((each for each in reversed(self.tiers) if usage.input >= each.start), self.tiers[0])
        read, written = usage.cache_read or 0, usage.cache_write or 0
        input = (
            (usage.input - read - written) * tier.input + read * tier.cache_read + written * tier.cache_write
        )
        return (input + usage.output * tier.output) / 1e6 + self.request


@cache
def list_price(name: str, endpoint: str | None = None) -> ListPrice | None:
    """Today's price of a model, named as PROVIDER/NAME. If it varies with the hour, the highest."""
    model = _find(name, endpoint)
    if model is None:
        return None
    today = datetime.now(UTC)
    by_hour = [_read(model.get_prices(today.replace(hour=hour, minute=0))) for hour in range(24)]
    return max(filter(None, by_hour), key=lambda price: price.tiers, default=None)


def _find(name: str, endpoint: str | None) -> "ModelInfo | None":
    from genai_prices.data_snapshot import get_snapshot

    data = get_snapshot()
    prefix, _, rest = name.partition("/")
    if prefix.startswith("openai-api"):
        service, _, model = rest.partition("/")
        return _find(rest if _is_provider(service) else model, None)
    service, _, hosted = rest.partition("/")
    if endpoint and _is_provider(None, endpoint):
        provider = None
    elif service in ("azure", "bedrock", "vertex"):
        provider, name, endpoint = service, hosted, None
    elif rest:
        # A provider that the package does not know, such as ollama, does not charge what the model's maker does.
        provider, name, endpoint = _PROVIDERS.get(prefix, prefix), rest, None
    else:
        provider, endpoint = None, None
    with suppress(LookupError):
        return data.find_provider_model(name, None, provider, endpoint)[1]
    return None


def _is_provider(name: str | None, endpoint: str | None = None) -> bool:
    from genai_prices.data_snapshot import get_snapshot

    with suppress(LookupError):
        return bool(get_snapshot().find_provider(None, name, endpoint))
    return False


def _read(price: "ModelPrice") -> ListPrice | None:
    """None for a model that is listed without a price for its tokens."""
    from genai_prices.types import TieredPrices, calc_unit_price

    if not (price.input_mtok or price.output_mtok):
        return None
    cached = (
        price.input_mtok if rate is None else rate for rate in (price.cache_read_mtok, price.cache_write_mtok)
    )
    rates = price.input_mtok, price.output_mtok, *cached
    starts = {0} | {tier.start + 1 for rate in rates if isinstance(rate, TieredPrices) for tier in rate.tiers}
    tiers = [
        Tier(start, *(float(calc_unit_price(rate, 1, start, 1)) for rate in rates))
        for start in sorted(starts)
    ]
    return ListPrice(tuple(tiers), float(calc_unit_price(price.requests_kcount, 1, 0, 1000)))
