"""Working through items, a bounded number at a time."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Coroutine, Iterable, Sequence
from typing import Any

from harness.errors import BudgetSpent
from harness.records import Item

_GRACE_SECONDS = 1.0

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


async def together(calls: Sequence[Coroutine[Any, Any, None]]) -> None:
    """Run calls at once. If one raises, the rest may still finish: their replies are paid for.

    After a spent budget they have all the time they need, and after any other error only a moment.
    """
    if len(calls) == 1:
        await calls[0]
        return
    await finish([asyncio.create_task(call) for call in calls])


async def finish(tasks: Collection[asyncio.Task[None]], cause: BaseException | None = None) -> None:
    """Wait for tasks as `together` does. `cause` is an error that has already been met elsewhere."""
    pending, spent = set(tasks), None
    errors: Iterable[BaseException | None] = [cause]
    try:
        while True:
            for error in filter(None, errors):
                if not isinstance(error, BudgetSpent):
                    if pending and isinstance(error, Exception):
                        await asyncio.wait(pending, timeout=_GRACE_SECONDS)
                    raise error
                spent = error
            if not pending:
                break
            done, pending = await asyncio.wait(pending, return_when=asyncio.FIRST_EXCEPTION)
            errors = (task.exception() for task in done)
    except BaseException:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        raise
    if spent:
        raise spent
