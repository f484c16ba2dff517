"""Calling a user's function so that it can fail or hang without harming the run.

A timeout cannot end an async function that blocks, or a call that holds the interpreter lock.
"""

import asyncio
import contextvars
import inspect
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar, cast

from harness.errors import BudgetSpent, CallError, ServiceError
from harness.models.keys import scrub
from harness.plugins import describe_error

T = TypeVar("T")


async def invoke(function: Callable[..., T | Awaitable[T]], /, *arguments: object, **named: object) -> T:
    """Call a function, sync or async. Whatever it raises becomes a `CallError`."""
    return (await timed(function, *arguments, **named))[0]


async def timed(
    function: Callable[..., T | Awaitable[T]], /, *arguments: object, **named: object
) -> tuple[T, float]:
    """The same, with its seconds. They are taken in its own thread, since the wait for that is ours."""

    def call() -> tuple[T | Awaitable[T], float]:
        started = time.perf_counter()
        return function(*arguments, **named), time.perf_counter() - started

    try:
        result, seconds = call() if inspect.iscoroutinefunction(function) else await _in_thread(call)
        if not inspect.isawaitable(result):
            return result, seconds
        started = time.perf_counter()
        return cast(T, await result), seconds + time.perf_counter() - started
    except (CallError, ServiceError, BudgetSpent, KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException as error:
        task = asyncio.current_task()
        if isinstance(error, asyncio.CancelledError) and task and task.cancelling():
            raise
        raise CallError(scrub(describe_error(error))) from None


async def _in_thread(function: Callable[[], T]) -> T:
    def work() -> T:
        try:
            return function()
        except (CallError, ServiceError, BudgetSpent):
            raise
        except BaseException as error:
            # Turned here, because a future cannot carry StopIteration and SystemExit would end the loop.
            raise CallError(scrub(describe_error(error))) from None

    return await asyncio.wrap_future(_THREADS.submit(contextvars.copy_context().run, work))


class DisposableThreads(ThreadPoolExecutor):
    """A thread for each call. Python waits for a pool's threads at exit, and a hung call would keep its place."""

    def submit(self, function: Callable[..., T], /, *arguments: Any, **named: Any) -> Future[T]:
        outcome: Future[T] = Future()

        def work() -> None:
            if outcome.set_running_or_notify_cancel():
                try:
                    outcome.set_result(function(*arguments, **named))
                except BaseException as error:
                    outcome.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        return outcome


_THREADS = DisposableThreads()
