"""When a call may start: within the concurrency, the requests a minute, and what the service asks."""

import asyncio
import random
import time
from collections import deque
from contextlib import suppress
from itertools import count

from harness.models.outages import Streak

_FIRST_BACKOFF = 0.5
_LONGEST_BACKOFF = 30.0
_LONGEST_WAIT = 120.0


def backoff(failures: int) -> float:
    """Seconds before the next attempt: doubling, with jitter so that calls do not return together."""
    return min(_FIRST_BACKOFF * 2.0 ** min(failures - 1, 16), _LONGEST_BACKOFF) * random.uniform(0.5, 1)


class ModelPace:
    """How one model's calls may start. A rate limit halves `width`, the most in flight, and replies raise it.

    If it is `cautious`, one call is made at a time until the first reply, which shows what a call costs.
    """

    def __init__(self, concurrency: int, rpm: float | None, *, cautious: bool = False) -> None:
        self.width = float(concurrency)
        self.active = 0
        self.opens_at = 0.0
        """When its next call may start, by `time.monotonic`."""
        self.replies = 0
        self.unconnected = 0
        """Attempts in a row that could not connect."""
        self.streak = Streak()
        self.was_limited = False
        self._widest = concurrency
        self._cautious = cautious
        self._interval = 60 / rpm if rpm else 0.0
        self._narrowed_at = 0.0

    @property
    def is_full(self) -> bool:
        return self.active >= (1 if self._cautious and not self.replies else int(self.width))

    def begin(self) -> None:
        self.active += 1
        self.opens_at = time.monotonic() + self._interval

    def replied(self) -> None:
        self.replies += 1
        self.unconnected = self.streak.length = 0
        # One more place for each round of replies; faster where there are many, and a round is long.
        self.width = min(self.width + max(1 / self.width, 0.1), self._widest)

    def throttled(self, started: float, wait: float | None) -> None:
        """Heed a rate limit that met a call begun at `started`."""
        now = time.monotonic()
        # Calls that were in flight together met the same limit, which counts once.
        if started >= self._narrowed_at:
            self.width = max(min(self.width, self.active) / 2, 1.0)
            self._narrowed_at = now
        if wait:
            self.opens_at = max(self.opens_at, now + min(wait, _LONGEST_WAIT))


class Pacer:
    """What all models share: the places for calls in flight, and the signal that waiting is pointless."""

    def __init__(self, concurrency: int) -> None:
        self._free = concurrency
        self._stopped = asyncio.Event()
        self._queues: dict[ModelPace, deque[tuple[int, asyncio.Future[None]]]] = {}
        """The calls that wait for each model, each with its number in the order of asking."""
        self._numbers = count()
        self._timer: asyncio.TimerHandle | None = None

    @property
    def has_waiting(self) -> bool:
        """Whether any call waits, for a place or for its model's pause to end."""
        return bool(self._queues)

    async def enter(self, pace: ModelPace) -> None:
        """Wait for a place, and take it. A model that is paused holds no place that another could use."""
        if self._free and pace not in self._queues and self._wait_of(pace) == 0:
            self._take(pace)
            return
        admitted = asyncio.get_running_loop().create_future()
        self._queues.setdefault(pace, deque()).append((next(self._numbers), admitted))
        self._admit()
        try:
            await admitted
        except asyncio.CancelledError:
            if not admitted.cancelled():
                self.leave(pace)
            raise

    def leave(self, pace: ModelPace) -> None:
        self._free += 1
        pace.active -= 1
        self._admit()

    def stop(self) -> None:
        """End every pause, so that the calls that wait can fail at once."""
        self._stopped.set()
        self._admit()

    def _admit(self) -> None:
        """Give the free places to the calls that have waited longest, of those whose models may be called."""
        if self._timer:
            self._timer.cancel()
        while self._free and self._queues:
            waits = {pace: wait for pace in self._queues if (wait := self._wait_of(pace)) is not None}
            if not waits:
                return
            pace = min(waits, key=lambda pace: (waits[pace], self._queues[pace][0][0]))
            if waits[pace]:
                self._timer = asyncio.get_running_loop().call_later(waits[pace], self._admit)
                return
            _, admitted = self._queues[pace].popleft()
            if not self._queues[pace]:
                del self._queues[pace]
            if not admitted.cancelled():
                self._take(pace)
                admitted.set_result(None)

    def _take(self, pace: ModelPace) -> None:
        self._free -= 1
        pace.begin()

    def _wait_of(self, pace: ModelPace) -> float | None:
        """Seconds until a model may be called. None if one of its calls must end first."""
        if pace.is_full:
            return None
        return 0.0 if self._stopped.is_set() else max(pace.opens_at - time.monotonic(), 0.0)

    async def sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._stopped.wait()
