"""The model calls that one judgment or one reply of a user's function is made of."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from harness.errors import CallError
from harness.models.base import Model, Reply, Request
from harness.models.invoke import invoke
from harness.records import Charge, Item, Message
from harness.runner.caching import TimedReply
from harness.shapes import tool_declarations
from harness.store.log import total_usage

if TYPE_CHECKING:
    from harness.runner.calls import Caller

T = TypeVar("T")


@dataclass
class ModelCalls:
    """Passes each through the caller, and keeps the account of their tokens, cost and time."""

    caller: "Caller"
    item: Item[Any]
    sample: int
    purpose: str
    fresh: bool
    since: str | None = None
    keeps: bool = False
    """Whether a reply is cached as it arrives."""
    replies: list[TimedReply] = field(default_factory=list)
    charges: list[Charge] = field(default_factory=list)
    _asked: Counter[object] = field(default_factory=Counter)
    _waiting: int = 0
    _settled: asyncio.Event = field(default_factory=asyncio.Event)
    _limit: asyncio.Timeout | None = None
    _seconds: float = 0.0
    _resumed_at: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> float:
        """The time so far, had no call been queued, retried or found in the cache. Calls made at once overlap."""
        return self._seconds + (0.0 if self._waiting else time.monotonic() - self._resumed_at)

    async def generate(self, model: Model, messages: Sequence[Message], settings: Mapping[str, Any]) -> Reply:
        # A function that votes by asking the same thing again must not be handed its first reply each time.
        question = (model.source.name, *((message.role, message.text) for message in messages))
        self._asked[question] += 1
        purpose, settings = f"{self.purpose} {self._asked[question]}", dict(settings)
        try:
            tools = tool_declarations(settings.pop("tools", None) or [])
        except ValueError as error:
            raise CallError(f"ask(): {error}") from None
        request = Request(messages, self.item, self.sample, settings, purpose, tools)
        started = self.seconds
        self._wait(+1)
        try:
            # Calls that were begun together must all start before one of them is found in the cache.
            await asyncio.sleep(0)
            timed = await self.caller.generate(model, request, fresh=self.fresh, since=self.since)
            self._seconds = max(self._seconds, started + timed.seconds)
        finally:
            self._wait(-1)
        if self.keeps:
            self.caller.keep(timed, at_once=True)
        self.replies.append(timed)
        self.charges += charges_of(timed.reply, _charged_as(model))
        return timed.reply

    async def run(self, function: Callable[..., T | Awaitable[T]], *arguments: object) -> T:
        if "ask" not in getattr(function, "keywords", ()):
            return await self.caller.run(function, *arguments)
        return await self.within_limit(invoke(function, *arguments))

    async def within_limit(self, call: Awaitable[T]) -> T:
        """Await a function that asks. That must pass this process's cache and budget, so no worker gets it."""
        try:
            async with asyncio.timeout(self.caller.limits.timeout) as self._limit:
                return await call
        except TimeoutError:
            raise self.caller.timed_out() from None
        finally:
            self._limit = None
            # Calls that it left under way are paid for.
            while self._waiting and not ((task := asyncio.current_task()) and task.cancelling()):
                self._settled.clear()
                await self._settled.wait()

    def _wait(self, change: int) -> None:
        """A function's clock and time limit rest while it waits for a model, whose attempts have their own."""
        self._seconds, self._resumed_at = self.seconds, time.monotonic()
        self._waiting += change
        self._settled.set()
        if self._limit and not self._limit.expired():
            deadline = asyncio.get_running_loop().time() + self.caller.limits.timeout
            self._limit.reschedule(None if self._waiting else deadline)


def _charged_as(model: Model) -> str:
    """A function or a replay may be named after a listed model, and must not get its price."""
    return ("py:" if model.is_function else "replay:" if model.recorded else "") + model.source.name


def charges_of(reply: Reply, model: str = "") -> list[Charge]:
    if reply.charges is None:
        return [Charge(model=model, usage=reply.usage, cost=reply.cost)]
    return [each.model_copy(update={"model": each.model or model}) for each in reply.charges]


def totals(charges: Sequence[Charge]) -> dict[str, Any]:
    """The `charges`, `usage` and `cost` of what is made of these calls. A sum with an unknown part is unknown."""
    costs = [each.cost for each in charges if each.cost is not None]
    return {
        "charges": list(charges),
        "usage": total_usage(charges),
        "cost": float(sum(costs)) if len(costs) == len(charges) else None,
    }
