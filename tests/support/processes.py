"""Real processes: the command line, and a Dask cluster on loopback."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

PRIVATE = re.compile(
    r"KEY|TOKEN|BASE_URL|_PROXY|^(OPENAI|ANTHROPIC|INSPECT|DASK)_|^HARNESS_LOGS", re.IGNORECASE
)


def environment(**variables):
    """Without the developer's keys and addresses."""
    return {name: value for name, value in os.environ.items() if not PRIVATE.search(name)} | variables


def start(*arguments, cwd=None, env=None, limits=None):
    """Start `harness`, under `limits` such as {"RLIMIT_FSIZE": 4096}."""
    # A process started in the background inherits an ignored Ctrl-C.
    lines = ["import resource, signal", "signal.signal(signal.SIGINT, signal.default_int_handler)"]
    lines += [f"resource.setrlimit(resource.{name}, ({n}, {n}))" for name, n in (limits or {}).items()]
    lines += ["from harness.cli import main", "main()"]
    return subprocess.Popen(
        [sys.executable, "-P", "-c", "\n".join(lines), *map(str, arguments)],
        cwd=cwd,
        env=environment(**env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def ended(process, status=0, seconds=120):
    """Its output and its errors, once it has ended with this status and no traceback."""
    try:
        out, err = process.communicate(timeout=seconds)
    finally:
        process.kill()
    assert process.returncode == status, (process.returncode, out, err)
    assert "Traceback" not in err, err
    return out, err


def blocked_bubblewrap(folder, reason):
    """A search path whose `bwrap` fails as a blocked one does."""
    folder.mkdir()
    (folder / "bwrap").write_text(f"#!/bin/sh\necho '{reason}' >&2\nexit 1\n")
    (folder / "bwrap").chmod(0o755)
    return str(folder)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.002)


def records(logs, *kinds):
    """The records of these kinds in every log of a folder."""
    lines = (line for path in Path(logs).glob("*/*.jsonl") for line in path.read_bytes().splitlines())
    return [record for record in map(json.loads, lines) if record.get("type") in kinds]


def outcomes(logs):
    """Every successful reply, score and judgment, without its timing. A doubled one appears twice."""
    found = [r for r in records(logs, "sample", "score", "judgment") if r["status"] == "ok"]
    return sorted(
        json.dumps(record | dict.fromkeys(("seconds", "cached", "created")), sort_keys=True)
        for record in found
    )


class Cluster:
    """`dask scheduler` and `dask worker`, each in a folder of its own."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self._processes = []
        self._file = self.folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0")

    @property
    def address(self):
        wait_until(lambda: self._file.exists() and self._file.read_text().rstrip().endswith("}"))
        return json.loads(self._file.read_text())["address"]

    def add_worker(self, **variables):
        return self._start("worker", "--no-nanny", "--nthreads", "1", **variables)

    def wait_for(self, *workers):
        wait_until(lambda: all("Registered to" in worker.log.read_text() for worker in workers))

    def _start(self, *arguments, **variables):
        folder = self.folder / str(len(self._processes))
        folder.mkdir(parents=True)
        loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        with (folder / "log").open("w") as log:
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *loopback, "--scheduler-file", self._file],
                cwd=folder,
                env=environment(TMPDIR=str(folder), **variables),
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        process.log = folder / "log"
        self._processes.append(process)
        return process

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
