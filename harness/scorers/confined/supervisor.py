"""Run one job in a child process, hold it to its limits, and leave no process behind.

The job is a line of JSON on standard input, which then stays open: its end means that the harness is gone.
Standard output gets the line "started" before any of the job runs, then the line that `find` returns, and then the
outcome. `find` and `run` each have the whole time limit.
"""

import ctypes
import json
import os
import resource
import select
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

MEGABYTE = 1 << 20
OUTPUT_LIMIT = 10 * MEGABYTE
FILE_LIMIT = 100 * MEGABYTE
MORE_PROCESSES = 512
_PR_SET_CHILD_SUBREAPER = 36


def supervise(find: Callable[[dict[str, Any]], bytes], run: Callable[[dict[str, Any]], str]) -> None:
    job = json.loads(sys.stdin.buffer.readline())
    if sys.platform == "linux":
        # Orphans come to this process rather than to init, so setsid and a double fork hide nothing.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    _limit(job["memory"])
    output, output_end = os.pipe()
    result, result_end = os.pipe()
    if not (child := os.fork()):
        try:
            os.write(1, b"started\n")
            os.write(1, find(job))
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.dup2(output_end, 1)
            os.dup2(output_end, 2)
            os.write(1, b"\n")  # The first output restarts the clock.
            os.write(result_end, run(job).encode(errors="replace")[:500])
        finally:
            os._exit(0)
    try:
        outcome = _watch(child, output, result, job)
    finally:
        _kill_descendants()
    with suppress(OSError):
        os.write(1, outcome)
    # The first process of a namespace takes the rest with it, and its group holds bubblewrap, which must reap it.
    if os.getpid() != 1:
        os.killpg(0, signal.SIGKILL)
    os._exit(0)


def _limit(memory: int) -> None:
    limits = {resource.RLIMIT_FSIZE: FILE_LIMIT, resource.RLIMIT_CORE: 0}
    if sys.platform == "linux":
        # The kernel counts all of a user's threads against this limit, not only the job's.
        threads = int(_proc("loadavg").split()[3].partition("/")[2])
        limits |= {resource.RLIMIT_AS: memory * MEGABYTE, resource.RLIMIT_NPROC: threads + MORE_PROCESSES}
    for kind, value in limits.items():
        hard = resource.getrlimit(kind)[1]
        lowest = value if hard == resource.RLIM_INFINITY else min(value, hard)
        resource.setrlimit(kind, (lowest, lowest))


def _watch(child: int, output: int, result: int, job: dict[str, Any]) -> bytes:
    began, queued, printed = time.monotonic(), 0.0, 0
    while True:
        ended, status = os.waitpid(child, os.WNOHANG)
        ready = select.select([0, output, result], [], [], 0 if ended else 0.05)[0]
        if result in ready:
            return os.read(result, 500)
        if ended or 0 in ready:
            code = os.waitstatus_to_exitcode(status)
            how = f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"
            return f"The program {how} before the tests ended.".encode()
        if output in ready and not printed:
            began, queued = time.monotonic(), _queued(child)
        if output in ready and (printed := printed + len(os.read(output, 65536))) > OUTPUT_LIMIT:
            return f"The program printed more than {OUTPUT_LIMIT // MEGABYTE} MB.".encode()
        elapsed = time.monotonic() - began
        if elapsed > job["timeout"] and (
            elapsed - (_queued(child) - queued) > job["timeout"] or elapsed > job["deadline"]
        ):
            return f"The program ran for more than {job['timeout']:g} s.".encode()


def _queued(pid: int) -> float:
    """Seconds spent waiting for a core: a busy machine is not the program's fault."""
    fields = _proc(f"{pid}/schedstat").split()
    return int(fields[1]) / 1e9 if fields else 0.0


def _kill_descendants() -> None:
    while children := _children():
        for pid in children:
            os.kill(pid, signal.SIGKILL)
        for pid in children:
            os.waitpid(pid, 0)


def _children() -> list[int]:
    pids = filter(str.isdigit, os.listdir("/proc")) if sys.platform == "linux" else ()  # noqa: PTH208
    me = [str(os.getpid())]
    return [int(pid) for pid in pids if _proc(f"{pid}/stat").rpartition(")")[2].split()[1:2] == me]


def _proc(name: str) -> str:
    # No pathlib: importing it would add to the start of every program.
    with suppress(OSError), open(f"/proc/{name}", errors="replace") as file:  # noqa: PTH123
        return file.read()
    return ""
