"""Taking items through each stage of their work several at a time, which saves a fifth or more of the CPU.

The stages are preparing a request, sending it, reading the reply, logging it and grading it. Their code together
does not fit the processor's caches, so one stage is much quicker for several items in a row.
"""

import asyncio

_REPLIES_A_TURN = 32
_WIDE = 128
"""The concurrency from which CPU, and not the service, can be what limits a run."""
_MOST_HELD, _LONGEST_HOLD = 64, 0.05


def items_ahead(concurrency: int) -> int:
    """How many more items than places to have under way, so that no connection idles while a batch is graded."""
    return 2 * _MOST_HELD if concurrency >= _WIDE else 0


async def next_stage() -> None:
    """Let the other items that are ready finish the present stage, before this one begins the next."""
    await asyncio.sleep(0)


class Batches:
    """Lets the replies of one command go on in batches."""

    def __init__(self, concurrency: int) -> None:
        self.is_wide = concurrency >= _WIDE
        self._turns = asyncio.Semaphore(_REPLIES_A_TURN)
        self._held = 0
        self._released = asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None

    async def take_turn(self) -> None:
        """Go on with the replies that arrived together, but not with too many.

        Otherwise each one's next request would wait until all were graded, and they would return together again.
        """
        self._release()
        async with self._turns:
            await next_stage()

    async def hold(self) -> None:
        """Wait a moment for more replies. That costs nothing if another call has taken this one's connection."""
        released, self._held = self._released, self._held + 1
        if self._held == 1:
            self._timer = asyncio.get_running_loop().call_later(_LONGEST_HOLD, self._release)
        elif self._held == _MOST_HELD:
            self._release()
        await released.wait()

    def _release(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._released.set()
            self._held, self._released, self._timer = 0, asyncio.Event(), None
