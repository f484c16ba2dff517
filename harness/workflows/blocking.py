"""Running a workflow to its end, also from inside a notebook's running event loop."""

import asyncio
import contextvars
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from functools import wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def blocking(workflow: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    @wraps(workflow)
    def wait(*args: P.args, **kwargs: P.kwargs) -> T:
        coroutine = workflow(*args, **kwargs)
        return _in_thread(coroutine) if _loop_is_running() else asyncio.run(coroutine)

    return wait


def _loop_is_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _in_thread(coroutine: Coroutine[Any, Any, T]) -> T:
    started: Future[asyncio.Task[T]] = Future()

    async def main() -> T:
        task = asyncio.ensure_future(coroutine)
        started.set_result(task)
        return await task

    with ThreadPoolExecutor(1) as pool:
        finished = pool.submit(contextvars.copy_context().run, asyncio.run, main())
        try:
            return finished.result()
        except KeyboardInterrupt:
            # Otherwise an interrupted cell would go on spending.
            task = started.result()
            task.get_loop().call_soon_threadsafe(task.cancel)
            raise
