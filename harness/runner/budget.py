"""The limits of one command, and its spending against them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from harness.errors import BudgetSpent, InputError
from harness.models.base import Reply
from harness.models.list_prices import ListPrice
from harness.models.prices import Price, find_price, may_report_cost
from harness.records import Source, Usage

_MOST_CONCURRENCY = 10_000


@dataclass(frozen=True, slots=True)
class Limits:
    concurrency: int = 16
    """Calls in flight, over all models."""
    rpm: float | None = None
    """Requests a minute, to each model."""
    retries: int = 4
    timeout: float = 300.0
    """Seconds for one attempt."""
    max_calls: int | None = None
    max_cost: float | None = None
    prices: Mapping[str, Price] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, least in (("concurrency", 1), ("retries", 0), ("max_calls", 0)):
            value = getattr(self, name)
            if not (isinstance(value, int) and value >= least) and (name, value) != ("max_calls", None):
                raise _refusal(name, value, f"a whole number, {least} or more")
        if self.concurrency > _MOST_CONCURRENCY:
            raise _refusal("concurrency", self.concurrency, f"{_MOST_CONCURRENCY:,} or less")
        for name in ("rpm", "timeout", "max_cost"):
            value = getattr(self, name)
            optional = value is None and name != "timeout"
            if not optional and not (isinstance(value, int | float) and 0 < value < math.inf):
                raise _refusal(name, value, "a number above 0")


def _refusal(name: str, value: object, wanted: str) -> InputError:
    return InputError(f"--{name.replace('_', '-')} cannot be {value}. Give {wanted}.")


@dataclass(slots=True)
class Account:
    """One model's spending."""

    source: Source
    price: Price | ListPrice | None
    """None for a function, which must then report what each reply cost."""
    cost: float = 0.0
    replies: int = 0
    in_flight: int = 0

    @property
    def committed(self) -> float:
        """What is spent, and what the calls in flight will cost if they are like the earlier ones."""
        return self.cost + self.in_flight * self.cost / max(self.replies, 1)


class Budget:
    """Counts attempts, a mock's too. Once it has refused one, it refuses them all."""

    def __init__(self, limits: Limits) -> None:
        self.calls = 0
        self._limits = limits
        self._accounts: dict[tuple[str, Price | ListPrice | None], Account] = {}
        self._spent: str | None = None

    def check(self, source: Source) -> None:
        if self._limits.max_cost is not None:
            self._account(source)

    def start(self, source: Source) -> Account | None:
        """Count an attempt that is about to be made, or raise `BudgetSpent`. Give any account to `finish`."""
        max_calls, max_cost, account = self._limits.max_calls, self._limits.max_cost, None
        if max_calls is not None and self.calls >= max_calls:
            self._spent = f"--max-calls {max_calls} is reached. Run the same command again to go on."
        if max_cost is not None and not self._spent and not source.simulated:
            account = self._account(source)
            account.in_flight += 1
            committed = sum(each.committed for each in self._accounts.values())
            if committed > max_cost and not math.isclose(committed, max_cost):
                spent = sum(each.cost for each in self._accounts.values())
                self._spent = (
                    f"the next call would pass --max-cost {max_cost:g} ({spent:.4g} is spent, and it and the "
                    f"calls in flight should take about {committed - spent:.4g} more). "
                    "Run the same command again to go on."
                )
        if self._spent:
            raise BudgetSpent(self._spent)
        self.calls += 1
        return account

    def finish(self, account: Account, usage: Usage | None, reply: Reply | None) -> None:
        """Settle an attempt. One that gave no reply may still have been billed for `usage`."""
        account.in_flight -= 1
        cost = account.price.cost(usage) if usage and account.price else reply.cost if reply else None
        if cost is not None:
            account.cost += cost
            account.replies += 1
        elif reply and not account.price:
            self._spent = _needs_price(account.source)
        elif reply and account.price != Price(0, 0):
            self._spent = (
                f"{account.source.name} reports no token counts, so --max-cost cannot be kept. "
                "Use --max-calls instead."
            )

    def _account(self, source: Source) -> Account:
        price = find_price(self._limits.prices, source)
        if price is None and not may_report_cost(source):
            raise InputError(_needs_price(source))
        # One name can have another price on another endpoint.
        return self._accounts.setdefault((source.name, price), Account(source, price))


def _needs_price(source: Source) -> str:
    name = source.models[0] if source.models else source.name
    reported = ", or return Reply(cost=...)" * may_report_cost(source)
    return (
        f"--max-cost needs a price for {name}, which has no list price. "
        f"Add --price {name}=IN,OUT (for a million tokens){reported}."
    )
