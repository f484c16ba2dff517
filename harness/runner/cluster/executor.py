"""Making calls on the workers of a Dask cluster.

Each call is pinned to one worker. Left to itself, Dask would repeat a dead worker's calls unseen by the
budget.
"""

import asyncio
import logging
import pickle
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any, TypeVar, cast

from harness.errors import CallError, HarnessError, InputError, ServiceError, missing_extra
from harness.models.base import Model, Reply, Request
from harness.models.keys import scrub
from harness.plugins.reads import adopt
from harness.runner.cluster.sources import user_sources
from harness.runner.cluster.worker_process import Job, WorkerProcess
from harness.scorers.sandbox import Sandbox, sandbox

try:
    import distributed

    from harness.runner.cluster.pickling import dumps
except ImportError:
    raise missing_extra("--scheduler", "dask") from None

T = TypeVar("T")

_CONNECT_SECONDS = 5.0
_WORKERLESS_SECONDS = 10.0
_POLL_SECONDS = 0.25
_FUNCTION_TRIES = 3


class _Lost(CallError):
    def __init__(self) -> None:
        super().__init__("the worker's process died during the call", retry=True)


@dataclass
class _Worker:
    address: str
    threads: int
    process: Any
    """Dask's future for its `WorkerProcess`."""
    sandbox: Sandbox = field(default_factory=lambda: Sandbox(""))
    ready: bool = False
    load: int = 0
    gone: asyncio.Future[Any] = field(default_factory=asyncio.Future)


class ClusterExecutor:
    """If programs are to be run, `promised` is the isolation in the log, and a weaker worker stops the run."""

    def __init__(self, address: str, promised: str | None = None, *, runs_code: bool = False) -> None:
        self._address = address
        self._promised = promised
        self._runs_code = runs_code
        self._client: Any = None
        self._sources = user_sources()
        self._workers: dict[str, _Worker] = {}
        self._tasks: list[asyncio.Task[None]] = []
        self._targets: dict[int, tuple[object, bytes]] = {}
        self._numbers = count()
        self._fatal: str | None = None

    @property
    def cores(self) -> int:
        return max(1, sum(worker.threads for worker in self._ready()))

    @property
    def weakest(self) -> Sandbox:
        """Among the workers' sandboxes. One that says why it is weak comes first."""
        return min((worker.sandbox for worker in self._ready()), key=lambda s: (s.confines, not s.obstacle))

    async def start(self) -> None:
        try:
            self._client = distributed.Client(  # type: ignore[no-untyped-call]
                self._address, asynchronous=True, set_as_default=False, timeout=_CONNECT_SECONDS
            )
            await asyncio.wait_for(self._client, 2 * _CONNECT_SECONDS)
        except Exception as error:
            raise InputError(
                f"No Dask scheduler answers at {scrub(self._address)} ({scrub(str(error)) or 'timed out'}). "
                "Start one with `dask scheduler`, or correct --scheduler."
            ) from None
        self._tasks.append(asyncio.create_task(self._watch()))
        await self._pick()
        await asyncio.gather(*self._tasks[1:])

    async def generate(self, model: Model, request: Request) -> Reply:
        # A replay or a simulation is quicker to consult than to send.
        return cast(
            Reply, await self._call(model, request) if model.billed else await model.generate(request)
        )

    async def run(self, function: Callable[..., T | Awaitable[T]], *arguments: object) -> T:
        # The caller retries only models. The tries are few, as the function may be what kills the process.
        for _ in range(_FUNCTION_TRIES - 1):
            with suppress(_Lost):
                return cast(T, await self._call(function, *arguments))
        return cast(T, await self._call(function, *arguments))

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._client:
            with suppress(Exception):
                await asyncio.wait_for(self._client.close(), 1)

    async def _call(self, target: object, *arguments: object) -> object:
        job = self._job(target, arguments)
        return await self._send(await self._pick(), job)

    def _job(self, target: object, arguments: tuple[object, ...]) -> Job:
        # A grader that takes the sample is bound to each anew, but is sent and loaded only once.
        named = target.keywords if isinstance(target, partial) else {}
        target = target.func if isinstance(target, partial) and not target.args else target
        try:
            if id(target) not in self._targets:
                self._targets[id(target)] = target, dumps(target)
            return self._targets[id(target)][1], dumps((arguments, named))
        except Exception as error:
            raise ServiceError(
                f"Your function cannot be sent to the workers ({scrub(str(error))}). "
                "Define it at the top of a .py file, or make that object inside the function."
            ) from None

    async def _send(self, worker: _Worker, job: Job) -> object:
        call = asyncio.create_task(self._result(worker, job))
        worker.load += 1
        try:
            await asyncio.wait([call, worker.gone], return_when=asyncio.FIRST_COMPLETED)
        finally:
            worker.load -= 1
            call.cancel()
        if not call.done() or call.cancelled() or (pickled := call.result()) is None:
            self._drop(worker)
            raise _Lost
        outcome, files = pickle.loads(pickled)
        adopt(files)
        if isinstance(outcome, HarnessError):
            raise ServiceError(f"On the worker {worker.address}, {outcome}")
        if isinstance(outcome, CallError):
            raise outcome
        return outcome

    async def _result(self, worker: _Worker, job: Job) -> bytes | None:
        with suppress(Exception):
            future = self._submit(
                worker.address, WorkerProcess.call, worker.process, next(self._numbers), job
            )
            try:
                return cast(bytes, await future)
            finally:
                future.release()
        return None

    def _submit(self, address: str, function: Callable[..., object], *arguments: object) -> Any:
        return self._client.submit(function, *arguments, workers=[address], pure=False)

    def _ready(self) -> list[_Worker]:
        return [worker for worker in self._workers.values() if worker.ready]

    async def _pick(self) -> _Worker:
        while not self._fatal:
            if ready := self._ready():
                return min(ready, key=lambda worker: worker.load / worker.threads)
            await asyncio.sleep(_POLL_SECONDS / 5)
        raise ServiceError(self._fatal)

    async def _watch(self) -> None:
        """Follow the workers as they join and leave, until there are none or the scheduler is gone."""
        self._fatal = await self._follow()
        for worker in list(self._workers.values()):
            self._drop(worker)

    async def _follow(self) -> str:
        had_workers_at = time.monotonic()
        while time.monotonic() - had_workers_at < _WORKERLESS_SECONDS and not self._fatal:
            try:
                threads = await self._client.nthreads()
            except Exception:
                return f"The Dask scheduler at {self._address} is gone. Start it, then repeat the command."
            for address in self._workers.keys() - threads.keys():
                self._drop(self._workers[address])
            for address in threads.keys() - self._workers.keys():
                self._tasks.append(asyncio.create_task(self._add_worker(address, threads[address])))
            if threads:
                had_workers_at = time.monotonic()
            await asyncio.sleep(_POLL_SECONDS)
        return self._fatal or (
            f"The Dask cluster at {self._address} has no workers. "
            f"Start one with `dask worker {self._address}`, then repeat the command."
        )

    async def _add_worker(self, address: str, threads: int) -> None:
        worker = self._workers[address] = _Worker(address, threads, None)
        try:
            worker.process = self._submit(address, WorkerProcess, self._sources)
            # Answered before the worker gets a call, so that starting up counts against no time limit.
            answer = await self._send(worker, self._job(sandbox if self._runs_code else str, ()))
        except (CallError, HarnessError):
            with suppress(Exception):
                if address in await self._client.nthreads():
                    self._fatal = (
                        f"The worker {address} cannot run fair-harness; its log says why. Install the same "
                        "versions of Python and fair-harness on the scheduler and on every worker."
                    )
            return
        if isinstance(answer, Sandbox):
            worker.sandbox = answer
        if obstacle := worker.sandbox.obstacle:
            worker.sandbox = worker.sandbox._replace(obstacle=f"On the worker {address}, {obstacle}")
        if self._promised and Sandbox(self._promised).confines and not worker.sandbox.confines:
            self._fatal = (
                f"The worker {address} has {worker.sandbox.isolation}, but the run began with {self._promised}. "
                f"Get bubblewrap working there or stop that worker, then repeat the command. {obstacle or ''}"
            ).rstrip()
        worker.ready = True

    def _drop(self, worker: _Worker) -> None:
        """If only its process died, the worker is added again."""
        if not worker.gone.done():
            worker.gone.set_result(None)
            del self._workers[worker.address]
            if worker.ready and not self._fatal and self._client.status == "running":
                logging.getLogger("harness").warning(
                    "Lost the process on the worker %s. Its calls are tried again.", worker.address
                )


async def cluster_sandbox(address: str) -> Sandbox:
    """What confines programs on a cluster's workers."""
    executor = ClusterExecutor(address, runs_code=True)
    try:
        await executor.start()
        return executor.weakest
    finally:
        await executor.aclose()
