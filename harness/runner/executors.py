"""Where a call is made. Retries, the cache, pacing and the budget stay above this seam, in one process."""

import os
from collections.abc import Awaitable, Callable
from typing import Protocol, TypeVar

from harness.models.base import Model, Reply, Request
from harness.models.invoke import invoke

T = TypeVar("T")


class Executor(Protocol):
    """The caller enforces time limits by cancelling these coroutines."""

    @property
    def cores(self) -> int:
        """How many programs can run at once. Known after `start`."""

    async def start(self) -> None:
        """Get ready for calls, or raise a `HarnessError`."""

    async def generate(self, model: Model, request: Request) -> Reply:
        """Make one attempt. Raises what `Model.generate` raises."""

    async def run(self, function: Callable[..., T | Awaitable[T]], *arguments: object) -> T:
        """Call a user's function or a sandbox, sync or async. An exception in it becomes a `CallError`."""

    async def aclose(self) -> None:
        """Release whatever the executor holds."""


class LocalExecutor:
    """Makes every call in this process."""

    cores = os.cpu_count() or 1

    async def start(self) -> None:
        """It is always ready."""

    async def generate(self, model: Model, request: Request) -> Reply:
        return await model.generate(request)

    async def run(self, function: Callable[..., T | Awaitable[T]], *arguments: object) -> T:
        return await invoke(function, *arguments)

    async def aclose(self) -> None:
        """It holds nothing."""
