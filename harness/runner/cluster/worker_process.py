"""A command's own process beside a Dask worker, where that worker's share of the calls is made.

A worker outlives many commands. In its process, yesterday's version of a user's module would answer for
today's, and a plugin that hangs or crashes would stay.
"""

import asyncio
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO, Any

from harness.errors import CallError, HarnessError, ServiceError
from harness.models.base import Model
from harness.models.invoke import invoke
from harness.models.keys import load_env, scrub
from harness.plugins import describe_error
from harness.plugins.reads import Reads, watching

_POLL_SECONDS = 0.1

Job = tuple[bytes, bytes]
"""A pickled model or function, and its pickled arguments, positional and named."""


class WorkerProcess:
    """The worker's end. Dask holds it as a task's result, so the process ends when the command is gone."""

    def __init__(self, sources: Mapping[str, bytes]) -> None:
        command = [sys.executable, "-P", "-c", f"import {__name__} as child; child.serve()"]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert process.stdin
        self._pipe = process.stdin
        self._writing = threading.Lock()
        self._waiting: dict[int, Future[bytes | None]] = {}
        self._ended = threading.Event()
        threading.Thread(target=_collect, args=[process, self._waiting, self._ended], daemon=True).start()
        weakref.finalize(self, _hang_up, self._pipe)
        self._send(sources)

    def call(self, number: int, job: Job) -> bytes | None:
        """The pickled result or error; None if the process has died."""
        from distributed import get_worker, secede

        worker = get_worker()
        task = worker.state.tasks[worker.get_current_task()]
        # Waiting needs no thread of the worker's: --concurrency is what bounds the calls.
        secede()  # type: ignore[no-untyped-call]
        outcome = self._waiting[number] = Future()
        self._send((number, job))
        # Dask only marks a running task, when its time is up or its command has ended or been killed.
        while not self._ended.is_set() and task.state not in ("cancelled", "released", "forgotten"):
            with suppress(TimeoutError):
                return outcome.result(_POLL_SECONDS)
        self._send((number, None))
        return None

    def _send(self, message: object) -> None:
        with self._writing, suppress(OSError):
            pickle.dump(message, self._pipe)
            self._pipe.flush()


def _collect(
    process: subprocess.Popen[bytes], waiting: dict[int, Future[bytes | None]], ended: threading.Event
) -> None:
    assert process.stdout
    with process.stdout, suppress(EOFError, pickle.UnpicklingError):
        while True:
            number, outcome = pickle.load(process.stdout)
            waiting.pop(number).set_result(outcome)
    ended.set()
    while waiting:
        waiting.popitem()[1].set_result(None)
    process.wait()


def _hang_up(pipe: IO[bytes]) -> None:
    with suppress(OSError):
        pipe.close()


def serve() -> None:
    """The process's own end: make the calls that arrive on standard input, until it closes."""
    jobs, results = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What a plugin prints goes to the worker's log, and it finds nothing to read.
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    running: dict[int, Future[bytes]] = {}
    writing = threading.Lock()

    def report(number: int, done: Future[bytes]) -> None:
        del running[number]
        with writing, suppress(OSError):
            pickle.dump((number, b"" if done.cancelled() else done.result()), results)
            results.flush()

    with tempfile.TemporaryDirectory(prefix="harness-") as folder, suppress(EOFError, KeyboardInterrupt):
        for name, source in pickle.load(jobs).items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(source)
        sys.path.insert(0, folder)
        while True:
            number, job = pickle.load(jobs)
            if job:
                call = running[number] = asyncio.run_coroutine_threadsafe(_outcome(*job), loop)
                call.add_done_callback(lambda done, number=number: report(number, done))  # type: ignore[misc]
            elif unwanted := running.get(number):
                unwanted.cancel()
    # A plugin's threads must not keep the process.
    os._exit(0)


async def _outcome(target: bytes, arguments: bytes) -> bytes:
    """The pickled result or error, with the files newly read."""
    import cloudpickle  # type: ignore[import-untyped]

    reads = _reads(target)

    def with_files(outcome: object) -> bytes:
        changes = reads.changes[:]
        pickled = cloudpickle.dumps((outcome, changes))
        del reads.changes[: len(changes)]
        return bytes(pickled)

    try:
        callee, (given, named) = _load(target, arguments)
        with watching(reads):
            result = await (
                callee.generate(*given) if isinstance(callee, Model) else invoke(callee, *given, **named)
            )
        return with_files(result)
    except (CallError, HarnessError) as error:
        return with_files(error)
    except Exception as error:
        return with_files(CallError(scrub(describe_error(error))))


@cache
def _reads(target: bytes) -> Reads:
    return Reads()


def _load(target: bytes, arguments: bytes) -> tuple[Any, Any]:
    try:
        return _callee(target), pickle.loads(arguments)
    except (Exception, SystemExit) as error:
        raise ServiceError(
            f"your code could not be loaded: {scrub(describe_error(error))}. "
            "Give the workers the packages, files and keys that it needs."
        ) from None


@cache
def _callee(target: bytes) -> Any:
    """Loaded once, so that a model keeps its connections."""
    load_env()
    return pickle.loads(target)
