"""The one way out of the runner: each call passes the cache, the pacing, the budget and the retries."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Self, TypeVar

from harness.errors import BudgetSpent, CallError, ServiceError
from harness.models.base import Model, Reply, Request
from harness.models.failures import AGAIN, Unreachable
from harness.models.outages import TRIVIAL_PROMPT, outage
from harness.models.prices import cost_of_parts, find_price
from harness.records import Charge, Message, Source, Usage, digest, now
from harness.runner.asking import ModelCalls, totals
from harness.runner.batching import Batches, next_stage
from harness.runner.budget import Budget, Limits
from harness.runner.executors import Executor, LocalExecutor
from harness.runner.pacing import Lane, Pacer, backoff
from harness.store.cache import ReplyCache
from harness.store.log import parts_of

T = TypeVar("T")

_EXCUSED_A_RETRY = 4


@dataclass(frozen=True, slots=True)
class TimedReply:
    reply: Reply
    seconds: float
    """How long the successful attempt took, also when it was made in an earlier run."""
    cached: bool
    key: str | None
    """Its place in the cache; None if it is not to be cached."""
    created: str | None
    """When it was made; None for a cached reply of unknown age."""
    is_timed: bool = True
    """False for a recorded reply that came without its time."""


class Caller:
    """Makes the calls of one command."""

    def __init__(
        self,
        limits: Limits,
        cache: ReplyCache | None,
        executor: Executor = LocalExecutor(),  # noqa: B008
        budget: Budget | None = None,
    ) -> None:
        """`budget` is for a command that makes its calls in several steps."""
        self.limits = limits
        self.reused = 0
        self._cache = cache
        self._executor = executor
        self._budget = budget or Budget(limits)
        self._earlier_calls = self._budget.calls
        self._pacer = Pacer(limits.concurrency)
        self._batches = Batches(limits.concurrency)
        # Apart from the models' places, because a function may itself wait for a model.
        self._functions = asyncio.Semaphore(limits.concurrency)
        self._models: dict[Model, str] = {}
        self._lanes: dict[str, Lane] = {}
        self._fatal: str | None = None
        self._is_warm: dict[Model, bool] = {}
        self._promised = 0
        self._room = asyncio.Condition()

    @property
    def calls(self) -> int:
        """Attempts on billed models and mocks, failed ones included."""
        return self._budget.calls - self._earlier_calls

    @property
    def cores(self) -> int:
        return self._executor.cores

    async def __aenter__(self) -> Self:
        try:
            await self._executor.start()
        except BaseException:
            await self._executor.aclose()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        async with AsyncExitStack() as closing:
            closing.push_async_callback(self._executor.aclose)
            for model in self._models:
                closing.push_async_callback(model.aclose)
            if self._cache:
                closing.callback(self._cache.close)

    def check(self, models: Iterable[Model]) -> None:
        """Refuse a cost limit that could not be kept, before any call is made."""
        for model in models:
            if model.billed and not model.asks:
                self._budget.check(model.source)

    def expect(self, models: Iterable[Model]) -> None:
        """Have these warmed up before the first call to any, since loading one holds up every call in flight."""
        self._is_warm |= dict.fromkeys(models, False)

    def _warm_up(self, model: Model) -> None:
        if self._is_warm.setdefault(model, False):
            return
        for each in [each for each, is_warm in self._is_warm.items() if not is_warm]:
            each.warm_up()
            find_price(self.limits.prices, each.source)
            self._is_warm[each] = True

    @asynccontextmanager
    async def room_for(self, calls: int) -> AsyncIterator[None]:
        """For calls that are lost unless all are made. They begin once --max-calls has room for them, or alone."""

        def has_room() -> bool:
            most = self.limits.max_calls
            return most is None or not self._promised or self._budget.calls + self._promised + calls <= most

        async with self._room:
            await self._room.wait_for(has_room)
            self._promised += calls
        try:
            yield
        finally:
            self._promised -= calls
            async with self._room:
                self._room.notify_all()

    def cached(self, model: Model, request: Request) -> TimedReply | None:
        return self._recall(self._key(model, request))

    async def generate(
        self,
        model: Model,
        request: Request,
        *,
        fresh: bool = False,
        since: str | None = None,
        priced_as: Source | None = None,
    ) -> TimedReply:
        """`fresh` ignores the cached reply, and replaces it, unless that was made `since` then.

        Raises `CallError` once the retries are spent; `ServiceError` or `BudgetSpent` to stop the run.
        """
        key, source = self._key(model, request), priced_as or model.source
        answer = self._recall(key) if since or not fresh else None
        if answer and (answer.created or "") >= (since or ""):
            self.reused += 1
            return replace(answer, reply=self._priced(answer.reply, source))
        self._warm_up(model)
        try:
            if model.asks:
                reply, seconds = await self._let_ask(model, request, source, fresh, since)
            else:
                reply, seconds = await self._get(model, request)
        except (ServiceError, BudgetSpent) as error:
            if isinstance(error, ServiceError):
                self._fatal = self._fatal or str(error)
            self._pacer.stop()
            raise
        # The cache cannot tell whether a function's files have changed, so only the logs keep such a reply.
        has_read_files = bool(model.reads and model.reads.files)
        return TimedReply(
            self._priced(reply, source),
            seconds if reply.seconds is None else reply.seconds,
            False,
            None if has_read_files else key,
            now(),
            is_timed=reply.seconds is not None or not model.recorded,
        )

    def _priced(self, reply: Reply, source: Source) -> Reply:
        """The cost is cached with the reply, which so keeps it when prices change."""
        if reply.cost is not None or reply.usage is None:
            return reply
        cost = cost_of_parts(parts_of(reply), None, source, self.limits.prices)
        return reply if cost is None else reply.model_copy(update={"cost": cost})

    async def _let_ask(
        self, model: Model, request: Request, source: Source, fresh: bool, since: str | None
    ) -> tuple[Reply, float]:
        """Call a function that takes `ask`, once. It holds no place that the models it asks could need."""
        is_nested = request.purpose.startswith("ask")
        async with nullcontext() if is_nested else self._functions:
            purpose = f"ask {request.purpose} {request.turn}"
            calls = ModelCalls(self, request.item, request.sample, purpose, fresh, since, keeps=True)
            reply = self._priced(
                await calls.within_limit(model.generate_with(request, calls.generate)), source
            )
        if reply.usage or reply.cost is not None:
            calls.charges.append(
                Charge(model="", usage=reply.usage or Usage(input=0, output=0), cost=reply.cost)
            )
        return reply.model_copy(update=totals(calls.charges)), calls.seconds

    def keep(self, answer: TimedReply, *, at_once: bool = False) -> None:
        """Cache an answer. This is a step of its own, since an unreadable judgment must be asked again."""
        if self._cache and answer.key and not answer.cached:
            value = [answer.reply.model_dump(exclude_defaults=True), answer.seconds, answer.created]
            self._cache.put(answer.key, value, at_once=at_once)

    async def run(
        self, function: Callable[..., T | Awaitable[T]], *arguments: object, timed: bool = True
    ) -> T:
        """Call a user's function or a sandbox, once. Raises `CallError` if it raises or hangs."""
        async with self._functions:
            try:
                async with asyncio.timeout(self.limits.timeout if timed else None):
                    return await self._executor.run(function, *arguments)
            except TimeoutError:
                raise self.timed_out() from None

    async def _get(self, model: Model, request: Request) -> tuple[Reply, float]:
        lane = self._lanes[self._identity(model)]
        try:
            return await self._persist(model, request, lane, self.limits.retries)
        except CallError as error:
            if model.billed and not model.is_function and lane.streak.add(error):
                await self._stop_if_down(model, request, lane, error)
            raise

    async def _stop_if_down(self, model: Model, request: Request, lane: Lane, error: CallError) -> None:
        trivial = replace(request, messages=[Message(role="user", content=TRIVIAL_PROMPT)])
        if request.item.tools:
            # They are the item's own, and may be what is wrong with it.
            settings = {name: value for name, value in request.settings.items() if "tool" not in name}
            trivial = replace(trivial, tools=(), settings=settings)
        try:
            await self._persist(model, trivial, lane, 0 if error.throttled else self.limits.retries)
        except CallError as again:
            if fatal := outage(model.source.name, error, again):
                raise fatal from None

    async def _persist(self, model: Model, request: Request, lane: Lane, retries: int) -> tuple[Reply, float]:
        failures = excused = 0
        replies = lane.replies
        while True:
            try:
                return await self._attempt(model, request, lane)
            except CallError as error:
                # A rate limit that lets other calls through has only not reached this one's turn.
                is_queued, replies = error.throttled and lane.replies > replies, lane.replies
                if is_queued and failures and excused < _EXCUSED_A_RETRY * retries:
                    excused += 1
                else:
                    failures += 1
                lane.absences = lane.absences + 1 if isinstance(error, Unreachable) else 0
                if lane.absences and self._is_gone(lane, failures):
                    raise ServiceError(f"{error}. Start the server or correct the URL, {AGAIN}") from None
                if failures > retries or not error.retry:
                    raise
                # Most rate limits last a minute, which the usual backoff would not outlast.
                is_shut_out = error.throttled and lane.replies and not is_queued
                # A wait that the service named is kept by the lane, for all of the model's calls.
                delay = backoff(3 * failures - 2 if is_shut_out else failures) if error.wait is None else 0.0
            await self._pacer.sleep(delay)

    def _is_gone(self, lane: Lane, failures: int) -> bool:
        """A server that has replied may be restarting. One that never has gets a single further try."""
        if not lane.replies and (failures > 1 or lane.absences > self.limits.concurrency):
            return True
        return min(failures, lane.absences) > self.limits.retries

    async def _attempt(self, model: Model, request: Request, lane: Lane) -> tuple[Reply, float]:
        if model.billed:
            await next_stage()
        await self._pacer.enter(lane)
        started = time.monotonic()
        try:
            if self._fatal:
                raise ServiceError(self._fatal)
            reply = await self._ask(model, request)
            seconds = time.monotonic() - started
            lane.replied()
            can_wait = model.billed and self._batches.is_wide and self._pacer.has_waiting
            if model.billed and not can_wait:
                await self._batches.take_turn()
        except CallError as error:
            if error.throttled or error.wait:
                lane.throttled(started, error.wait)
                self._suggest_rpm(model, lane, error)
            raise
        finally:
            self._pacer.leave(lane)
        if can_wait:
            await self._batches.hold()
        return reply, seconds

    def _suggest_rpm(self, model: Model, lane: Lane, error: CallError) -> None:
        if not lane.was_limited and str(error).startswith("HTTP 429"):
            lane.was_limited = True
            logging.getLogger("harness").warning(
                "%s met a rate limit%s. %s keeps its requests a minute under the limit.",
                model.source.name,
                f", and asks for a wait of {error.wait:.3g} s" if error.wait else "",
                "A lower --rpm" if self.limits.rpm else "--rpm N",
            )

    async def _ask(self, model: Model, request: Request) -> Reply:
        if model.billed or model.source.simulated:
            self._budget.start(model.source)
        reply, usage = None, None
        try:
            async with asyncio.timeout(self.limits.timeout):
                reply = await self._executor.generate(model, request)
            usage = reply.usage
            return reply
        except TimeoutError:
            raise self.timed_out() from None
        except CallError as error:
            usage = error.usage
            raise
        finally:
            if model.billed:
                cost = reply.cost if reply else None
                self._budget.finish(model.source, usage, replied=reply is not None, cost=cost)

    def timed_out(self) -> CallError:
        return CallError(f"timed out after {self.limits.timeout:g} s (--timeout)", retry=True)

    def _identity(self, model: Model) -> str:
        """What defines a model. A system and a judge that are the same model share a lane."""
        if model not in self._models:
            source = model.source
            version = [source.version] * (source.version > 1)
            identity = self._models[model] = digest([source.name, source.definition, *version], 32)
            rpm, max_cost = (self.limits.rpm, self.limits.max_cost) if model.billed else (None, None)
            self._lanes.setdefault(
                identity, Lane(self.limits.concurrency, rpm, cautious=max_cost is not None)
            )
        return self._models[model]

    def _key(self, model: Model, request: Request) -> str | None:
        if not (self._cache and model.billed):
            return None
        messages = [tuple(message.to_chat().values()) for message in request.messages]
        item = request.item.model_dump() if model.reads_item else request.item.id
        parts = [
            self._identity(model),
            messages,
            dict(request.settings),
            item,
            request.sample,
            request.purpose,
        ]
        return digest([*parts, list(request.tools)] if request.tools else parts, 32)

    def _recall(self, key: str | None) -> TimedReply | None:
        if not (self._cache and key) or (value := self._cache.get(key)) is None:
            return None
        try:
            reply, seconds, *created = value
            return TimedReply(
                Reply.model_validate(reply), float(seconds), True, key, str(created[0]) if created else None
            )
        except (TypeError, ValueError):
            return None
