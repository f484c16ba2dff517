"""The one way out of the runner: each call passes the cache, the pacing, the budget and the retries."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from dataclasses import replace
from typing import Self, TypeVar

from harness.errors import BudgetSpent, CallError, ServiceError
from harness.models.base import Model, Reply, Request
from harness.models.prices import cost_of_parts, find_price
from harness.records import Charge, Source, Usage, now
from harness.runner.asking import ModelCalls, totals
from harness.runner.batching import Batches, next_stage
from harness.runner.budget import Budget, Limits
from harness.runner.caching import TimedReply, model_key, request_key
from harness.runner.executors import Executor, LocalExecutor
from harness.runner.pacing import ModelPace, Pacer
from harness.runner.retries import Retries
from harness.store.cache import ReplyCache
from harness.store.log import parts_of

T = TypeVar("T")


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
        self._retries = Retries(self._attempt, limits, self._pacer)
        self._batches = Batches(limits.concurrency)
        # Apart from the models' places, because a function may itself wait for a model.
        self._functions = asyncio.Semaphore(limits.concurrency)
        self._models: dict[Model, str] = {}
        self._paces: dict[str, ModelPace] = {}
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
        return self._from_cache(self._key(model, request))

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
        timed = self._from_cache(key) if since or not fresh else None
        if timed and (timed.created or "") >= (since or ""):
            self.reused += 1
            return replace(timed, reply=self._priced(timed.reply, source))
        self._warm_up(model)
        try:
            if model.asks:
                reply, seconds = await self._let_ask(model, request, source, fresh, since)
            else:
                reply, seconds = await self._retries.reply(
                    model, request, self._paces[self._model_key(model)]
                )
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

    def keep(self, timed: TimedReply, *, at_once: bool = False) -> None:
        """Cache a reply. This is a step of its own, since an unreadable judgment must be asked again."""
        if self._cache and timed.key and not timed.cached:
            self._cache.put(timed.key, timed.to_cache(), at_once=at_once)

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

    async def _attempt(self, model: Model, request: Request, pace: ModelPace) -> tuple[Reply, float]:
        if model.billed:
            await next_stage()
        await self._pacer.enter(pace)
        started = time.monotonic()
        try:
            if self._fatal:
                raise ServiceError(self._fatal)
            reply = await self._within_budget(model, request)
            seconds = time.monotonic() - started
            pace.replied()
            can_wait = model.billed and self._batches.is_wide and self._pacer.has_waiting
            if model.billed and not can_wait:
                await self._batches.take_turn()
        except CallError as error:
            if error.throttled or error.wait:
                pace.throttled(started, error.wait)
                self._suggest_rpm(model, pace, error)
            raise
        finally:
            self._pacer.leave(pace)
        if can_wait:
            await self._batches.hold()
        return reply, seconds

    def _suggest_rpm(self, model: Model, pace: ModelPace, error: CallError) -> None:
        if not pace.was_limited and str(error).startswith("HTTP 429"):
            pace.was_limited = True
            logging.getLogger("harness").warning(
                "%s met a rate limit%s. %s keeps its requests a minute under the limit.",
                model.source.name,
                f", and asks for a wait of {error.wait:.3g} s" if error.wait else "",
                "A lower --rpm" if self.limits.rpm else "--rpm N",
            )

    async def _within_budget(self, model: Model, request: Request) -> Reply:
        account = self._budget.start(model.source) if model.billed or model.source.simulated else None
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
            if account:
                self._budget.finish(account, usage, reply)

    def timed_out(self) -> CallError:
        return CallError(f"timed out after {self.limits.timeout:g} s (--timeout)", retry=True)

    def _model_key(self, model: Model) -> str:
        """A system and a judge that are the same model share its pace."""
        if model not in self._models:
            key = self._models[model] = model_key(model.source)
            rpm, max_cost = (self.limits.rpm, self.limits.max_cost) if model.billed else (None, None)
            self._paces.setdefault(
                key, ModelPace(self.limits.concurrency, rpm, cautious=max_cost is not None)
            )
        return self._models[model]

    def _key(self, model: Model, request: Request) -> str | None:
        return request_key(self._model_key(model), model, request) if self._cache and model.billed else None

    def _from_cache(self, key: str | None) -> TimedReply | None:
        return TimedReply.from_cache(key, self._cache.get(key)) if self._cache and key else None
