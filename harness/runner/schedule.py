"""Working through items, a bounded number at a time."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from harness.records import Item
from harness.runner.work import together

Finished = Callable[[str], bool]
"""Told each item's id once it and every item before it are complete. Returns whether to stop."""


async def schedule(
    items: Iterable[Item[Any]],
    complete: Callable[[Item[Any]], Awaitable[None]],
    width: int,
    finished: Finished,
) -> None:
    """Complete each item. After a stop or an error, no item is started and those under way are finished."""
    pending = enumerate(items)
    early: dict[int, str] = {}
    reported = 0
    stopped = False

    async def worker() -> None:
        nonlocal reported, stopped
        while not stopped and (entry := next(pending, None)):
            position, item = entry
            try:
                await complete(item)
                early[position] = item.id
                # Dispatch order, not completion order: slow replies are not a random sample.
                while reported in early:
                    stopped |= finished(early.pop(reported))
                    reported += 1
            except BaseException:
                stopped = True
                raise
            if position % 64 == 0:
                # Mocks and cached replies never wait, and Ctrl-C needs a turn.
                await asyncio.sleep(0)

    await together([worker() for _ in range(width)])
