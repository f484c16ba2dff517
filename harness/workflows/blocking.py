"""Running a workflow to its end, also from inside a notebook's running event loop."""

import asyncio
import contextvars
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from harness.models.invoke import DisposableThreads

P = ParamSpec("P")
T = TypeVar("T")

_ROOT = "harness workflow"


def blocking(workflow: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    @wraps(workflow)
    def wait(*args: P.args, **kwargs: P.kwargs) -> T:
        coroutine = _on_own_loop(workflow(*args, **kwargs))
        return _in_thread(coroutine) if _loop_is_running() else asyncio.run(coroutine)

    return wait


async def _on_own_loop(coroutine: Coroutine[Any, Any, T]) -> T:
    # Otherwise a plugin that hangs in asyncio.to_thread would keep the loop from closing.
    asyncio.get_running_loop().set_default_executor(DisposableThreads())
    if task := asyncio.current_task():
        task.set_name(_ROOT)
    return await coroutine


def cancel_workflow() -> bool:
    """Cancel the workflow that this thread is running. Returns whether there is one."""
    roots = [task for task in asyncio.all_tasks() if task.get_name() == _ROOT] if _loop_is_running() else []
    for task in roots:
        task.get_loop().call_soon_threadsafe(task.cancel)
    return bool(roots)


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
