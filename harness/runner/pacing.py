"""When a call may start: within the concurrency, the requests a minute, and what the service asks."""

import asyncio
import random
import time
from contextlib import suppress

from harness.models.outages import Streak

_FIRST_BACKOFF = 0.5
_LONGEST_BACKOFF = 30.0
_LONGEST_WAIT = 120.0
_REPLIES_A_TURN = 4


def backoff(failures: int) -> float:
    """Seconds before the next attempt: doubling, with jitter so that calls do not return together."""
    return min(_FIRST_BACKOFF * 2.0 ** min(failures - 1, 16), _LONGEST_BACKOFF) * random.uniform(0.5, 1)


class Pacer:
    """What all models share: the places for calls in flight, and the signal that waiting is pointless."""

    def __init__(self, concurrency: int) -> None:
        self.concurrency = concurrency
        self.places = asyncio.Semaphore(concurrency)
        self.stopped = asyncio.Event()
        self._turns = asyncio.Semaphore(_REPLIES_A_TURN)

    async def take_turn(self) -> None:
        """Let replies that arrived together go on a few at a time.

        Otherwise each one's next request would wait until all were graded, and they would return together again.
        """
        async with self._turns:
            await asyncio.sleep(0)

    async def sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.stopped.wait()


class Lane:
    """One model's calls, started in the order asked. A rate limit halves its width and replies widen it.

    A `cautious` lane makes one call at a time until the first reply, which shows what a call costs.
    """

    def __init__(self, pacer: Pacer, rpm: float | None, *, cautious: bool = False) -> None:
        self.width = float(pacer.concurrency)
        self.replies = 0
        self.absences = 0
        """Attempts in a row that could not connect."""
        self.streak = Streak()
        self.was_limited = False
        self._pacer = pacer
        self._cautious = cautious
        self._interval = 60 / rpm if rpm else 0.0
        self._active = 0
        self._opens_at = 0.0
        self._narrowed_at = 0.0
        self._turn = asyncio.Lock()
        self._freed = asyncio.Event()

    async def enter(self) -> None:
        """Wait for a place, and take it. A lane that is paused holds no place that another could use."""
        async with self._turn:
            while True:
                if self._full():
                    self._freed.clear()
                    await self._freed.wait()
                elif delay := self._delay():
                    await self._pacer.sleep(delay)
                else:
                    await self._pacer.places.acquire()
                    if not self._full() and not self._delay():
                        break
                    self._pacer.places.release()
            self._active += 1
            self._opens_at = time.monotonic() + self._interval

    def leave(self) -> None:
        self._active -= 1
        self._pacer.places.release()
        self._freed.set()

    def replied(self) -> None:
        self.replies += 1
        self.absences = self.streak.length = 0
        # One more place for each round of replies; faster on a wide lane, where a round is long.
        self.width = min(self.width + max(1 / self.width, 0.1), self._pacer.concurrency)

    def throttled(self, started: float, wait: float | None) -> None:
        """Heed a rate limit that met a call begun at `started`."""
        now = time.monotonic()
        # Calls that were in flight together met the same limit, which counts once.
        if started >= self._narrowed_at:
            self.width = max(min(self.width, self._active) / 2, 1.0)
            self._narrowed_at = now
        if wait:
            self._opens_at = max(self._opens_at, now + min(wait, _LONGEST_WAIT))

    def _full(self) -> bool:
        return self._active >= (1 if self._cautious and not self.replies else int(self.width))

    def _delay(self) -> float:
        return 0.0 if self._pacer.stopped.is_set() else max(self._opens_at - time.monotonic(), 0.0)
