"""Trying every system and judge on one item before the rest are paid for.

The trial's items are ordinary work, only done first. One that fails is followed by others from all over the
task, and the run stops only if those fail too. An item that an earlier command tried is never chosen, so the
same items cannot stop a run twice.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from harness.errors import ServiceError
from harness.models.failures import blames_item, remedy_for
from harness.records import Call, Item
from harness.runner.schedule import finish
from harness.runner.subjects import Subject

_ENOUGH = 8
"""Items that must all fail for the run to stop."""
MOST_ITEMS = 24
"""The same, if the service blames the items, as filtered or too long."""
_PATIENCE_SECONDS = 2.0
_MOST_AWAITED = 4
"""While there is no outcome, another item is begun now and then, since one call may hang."""
_GOLDEN = (5**0.5 - 1) / 2


class _Progress:
    """How one system or judge has fared."""

    def __init__(self, subject: Subject, candidates: Iterator[Item[Any]]) -> None:
        self.subject = subject
        self.candidates = candidates
        self.begun = self.ended = 0
        self.failures: list[Call] = []
        self.has_passed = False

    @property
    def enough(self) -> int:
        blamed = any(blames_item(each.status, each.error or "") for each in self.failures)
        return MOST_ITEMS if blamed and self.ended >= _ENOUGH else _ENOUGH

    def wanted(self, waits: int) -> int:
        """How many items should have been begun by now."""
        return self.enough if self.ended else min(1 + waits, _MOST_AWAITED)


class Trial:
    """A context, since its items may still be under way when `run` returns. `in_order` keeps to the first items."""

    def __init__(
        self,
        subjects: Sequence[Subject],
        items: Sequence[Item[Any]],
        step: Callable[[Item[Any]], Awaitable[None]],
        width: int,
        *,
        in_order: bool = False,
    ) -> None:
        self._step = step
        self._width = width
        self._size = len(items)
        # Where no reply is at stake, as in an audit, that a judge cannot be read is a result.
        self._passing = ("ok",) if any(each.is_system for each in subjects) else ("ok", "unreadable")
        self.begun: dict[str, asyncio.Task[None]] = {}
        """The work on each of the trial's items, by id."""
        if in_order:
            items = list(islice((i for i in items if any(s.is_new(i) for s in subjects)), MOST_ITEMS))
        self._open = [_Progress(each, _candidates(each, items, in_order)) for each in subjects]

    async def __aenter__(self) -> "Trial":
        return self

    async def __aexit__(self, _: object, error: BaseException | None, *__: object) -> None:
        """Let the trial's items finish, as `together` does with calls."""
        await finish(list(self.begun.values()), error)

    async def run(self) -> None:
        """Return once all have passed. Raises `ServiceError` if one has failed on every item."""
        running: set[asyncio.Task[None]] = set()
        waits = 0
        while self._open:
            for each in self._open:
                while each.begun < each.wanted(waits) and len(running) < self._width:
                    if (item := next(each.candidates, None)) is None:
                        break
                    if item.id not in self.begun:
                        running.add(self._begin(item))
            if len(running) < self._width and all(each.begun == each.ended for each in self._open):
                return  # No item is left that could tell.
            done, running = await asyncio.wait(
                running, timeout=_PATIENCE_SECONDS, return_when=asyncio.FIRST_COMPLETED
            )
            waits += not done
            for task in done:
                task.result()
            self._open = [each for each in self._open if not each.has_passed]
            for each in self._open:
                if len(each.failures) == each.begun >= each.enough and len(self.begun) < self._size:
                    raise _stop(each)

    def _begin(self, item: Item[Any]) -> asyncio.Task[None]:
        tried = [each for each in self._open if each.subject.is_new(item)]
        for each in tried:
            each.begun += 1
        task = self.begun[item.id] = asyncio.create_task(self._try(item, tried))
        return task

    async def _try(self, item: Item[Any], tried: Sequence[_Progress]) -> None:
        await self._step(item)
        for each in tried:
            # A judge has no outcome on an item whose reply failed.
            if not each.has_passed and (outcome := await each.subject.outcome(item)):
                if outcome.status in self._passing:
                    each.has_passed = True
                else:
                    each.failures.append(outcome)
            each.ended += 1


def _candidates(subject: Subject, items: Sequence[Item[Any]], in_order: bool) -> Iterator[Item[Any]]:
    """The first new item, then the last, then others spread evenly but with no fixed step between them."""
    new = (index for index, item in enumerate(items) if subject.is_new(item))
    yield from (items[index] for index in islice(new, None if in_order else 1))
    rest = list(new)
    for turn in range(len(rest)):
        yield items[rest.pop(-1 - int(turn * _GOLDEN % 1 * len(rest)))]


def _stop(progress: _Progress) -> ServiceError:
    first = progress.failures[0]
    error = (first.error or "").rstrip(".")
    if first.status == "unreadable":
        remedy = ""
    elif blames_item(first.status, error):
        remedy = " Check the prompt and the settings, or run the same command again to try other items."
    else:
        remedy = f" {remedy_for(error)}"
    return ServiceError(
        f"{progress.subject.name} failed on all {len(progress.failures)} items that it was tried on, so the run "
        f'is stopped. On item "{first.item}": {error}.{remedy}'
    )
