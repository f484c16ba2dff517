"""After a failed attempt: try again, fail the call, or stop the run because the model is down."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from harness.errors import CallError
from harness.models.base import Model, Reply, Request
from harness.models.failures import Unreachable
from harness.models.outages import TRIVIAL_PROMPT, outage
from harness.records import Message
from harness.runner.budget import Limits
from harness.runner.pacing import ModelPace, Pacer, backoff

Attempt = Callable[[Model, Request, ModelPace], Awaitable[tuple[Reply, float]]]
"""Gives a reply and its seconds."""

_EXCUSED_A_RETRY = 4
"""For each retry, how many refusals by a rate limit go uncounted while other calls get through."""


class Retries:
    def __init__(self, attempt: Attempt, limits: Limits, pacer: Pacer) -> None:
        self._attempt, self._limits, self._pacer = attempt, limits, pacer

    async def reply(self, model: Model, request: Request, pace: ModelPace) -> tuple[Reply, float]:
        """Raises `CallError` once the retries are spent, and `ServiceError` if no request could succeed."""
        try:
            return await self._with_retries(model, request, pace, self._limits.retries)
        except CallError as error:
            if model.billed and not model.is_function and pace.streak.add(error):
                await self._stop_if_down(model, request, pace, error)
            raise

    async def _stop_if_down(self, model: Model, request: Request, pace: ModelPace, error: CallError) -> None:
        trivial = replace(request, messages=[Message(role="user", content=TRIVIAL_PROMPT)])
        if request.item.tools:
            # They are the item's own, and may be what is wrong with it.
            settings = {name: value for name, value in request.settings.items() if "tool" not in name}
            trivial = replace(trivial, tools=(), settings=settings)
        try:
            await self._with_retries(model, trivial, pace, 0 if error.throttled else self._limits.retries)
        except CallError as again:
            if fatal := outage(model.source.name, error, again):
                raise fatal from None

    async def _with_retries(
        self, model: Model, request: Request, pace: ModelPace, retries: int
    ) -> tuple[Reply, float]:
        failures = excused = 0
        replies = pace.replies
        while True:
            try:
                return await self._attempt(model, request, pace)
            except CallError as error:
                # A rate limit that lets other calls through has only not reached this one's turn.
                is_queued, replies = error.throttled and pace.replies > replies, pace.replies
                if is_queued and failures and excused < _EXCUSED_A_RETRY * retries:
                    excused += 1
                else:
                    failures += 1
                pace.unconnected = pace.unconnected + 1 if isinstance(error, Unreachable) else 0
                if isinstance(error, Unreachable) and self._is_unreachable(pace, failures):
                    raise error.as_fatal() from None
                if failures > retries or not error.retry:
                    raise
                # Most rate limits last a minute, which the usual backoff would not outlast.
                is_shut_out = error.throttled and pace.replies and not is_queued
                # A wait that the service named is kept in the pace, for all of the model's calls.
                delay = backoff(3 * failures - 2 if is_shut_out else failures) if error.wait is None else 0.0
            await self._pacer.sleep(delay)

    def _is_unreachable(self, pace: ModelPace, failures: int) -> bool:
        """A server that has replied may be restarting. One that never has gets a single further try."""
        if not pace.replies and (failures > 1 or pace.unconnected > self._limits.concurrency):
            return True
        return min(failures, pace.unconnected) > self._limits.retries
