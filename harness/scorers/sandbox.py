"""Run a model's program apart from the user's files, keys and network, as far as this machine allows.

Without bubblewrap, a program's children can outlive it if it kills its supervisor or, on macOS, leaves its process
group.
"""

import json
import os
import re
import secrets
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO, NamedTuple

from harness.errors import CallError
from harness.scorers.base import Grade

_CONFINED = Path(__file__).with_name("confined")
# The folder is loaded as a package by itself, since importing harness would take longer than most programs do.
_START = """import sys
package = sys.modules["_confined"] = type(sys)("_confined")
package.__path__ = [sys.argv.pop()]
from _confined import supervisor, tester
supervisor.supervise(tester.find, tester.run)"""
_SYSTEM = (
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib64",
    "/etc/ld.so.cache",
    "/etc/alternatives",
    "/etc/localtime",
)
_CONFINING = "bubblewrap (no network, read-only system, your files hidden)"
_LIMITS_ONLY = "process limits only (no working bubblewrap: programs can reach your files and the network)"
_DENIED = re.compile("permi|denied|namespace|[ug]id map", re.IGNORECASE)
_NAMESPACES = (
    "It needs unprivileged user namespaces. On Ubuntu 24.04, give it an AppArmor profile that allows userns, as "
    "fair-harness's docs/scorers.md shows. In a container, allow them in its seccomp and AppArmor profiles."
)
_NO_START = "the sandbox did not start: "
_STARTED = "started\n"
_LONGEST_REPORT = 1 << 18
_GRACE = 20.0
# However busy the machine, a program gets at most this many times its limit by the clock.
_STRETCH = 5


class Submission(NamedTuple):
    question: str
    reply: str
    test: str
    entry_point: str | None
    timeout: float
    memory: int


class Sandbox(NamedTuple):
    """What confines programs on one machine."""

    isolation: str
    """It is a part of a run's id, so its wording is fixed."""
    obstacle: str | None = None
    """Why an installed bubblewrap does not work, and the remedy."""

    @property
    def confines(self) -> bool:
        return self.isolation == _CONFINING


def sandbox() -> Sandbox:
    if not (path := shutil.which("bwrap")):
        return Sandbox(_LIMITS_ONLY)
    if (reason := _fault(path)) is None:
        return Sandbox(_CONFINING)
    remedy = _NAMESPACES if _DENIED.search(reason) else "Mend or reinstall it."
    return Sandbox(_LIMITS_ONLY, f'{path} is installed, but fails with "{reason}". {remedy}')


def run_tests(job: Submission) -> Grade:
    """Find the program in a reply and test it. A sandbox that fails raises CallError.

    Both happen in the sandbox, since even compiling a short text can take minutes and gigabytes.
    """
    path = shutil.which("bwrap")
    return _run(path if path and _fault(path) is None else None, job)


@cache
def _fault(bwrap: str) -> str | None:
    """Why bubblewrap cannot run a program that does nothing, or None if it can."""
    try:
        return _run(bwrap, Submission("", "pass", "pass", None, 5.0, 1024)).explanation
    except CallError as error:
        return str(error).removeprefix(_NO_START)[:300]


def _run(bwrap: str | None, job: Submission) -> Grade:
    if os.name != "posix":
        raise CallError("programs run only on Linux and macOS. On Windows, use WSL.")
    # The program is told nothing of the token, so no way of exiting or printing looks like a pass.
    token, deadline = secrets.token_hex(16), _STRETCH * job.timeout
    message = json.dumps(job._asdict() | {"token": token, "deadline": deadline})
    try:
        with tempfile.TemporaryDirectory(prefix="harness-", ignore_cleanup_errors=True) as scratch:
            report = _supervised(bwrap, scratch, message, 2 * deadline + _GRACE)
    except OSError as error:
        raise CallError(f"{_NO_START}{error}") from error
    _, started, rest = report.decode(errors="replace").partition(_STARTED)
    if not started:
        reason = report.decode(errors="replace").strip().rpartition("\n")[2] or "it gave no reason"
        raise CallError(f"{_NO_START}{reason}")
    line, is_found, outcome = rest.partition("\n")
    if not is_found:
        limits = f"{job.timeout:g} s and {job.memory} MB"
        return Grade(
            0.0, explanation=f"The reply could not be read as Python within {limits}.", doubtful=True
        )
    found = json.loads(line)
    if "error" in found:
        raise CallError(f"the reply's program could not be found: {found['error']}")
    if found["solution"] is None:
        return Grade(0.0, explanation="The reply holds no code.")
    if outcome == token:
        return Grade(1.0, found["solution"])
    return Grade(0.0, found["solution"], outcome or "The program was killed before the tests ended.")


def _supervised(bwrap: str | None, scratch: str, job: str, seconds: float) -> bytes:
    work = Path(scratch, "work")
    work.mkdir()
    command = [sys.executable, "-s", "-P", "-c", _START, str(_CONFINED)]
    with subprocess.Popen(
        [bwrap, *_confinement(scratch), *command] if bwrap else command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd=work,
        env=_environment("/tmp/work" if bwrap else str(work)),
        start_new_session=True,
    ) as process:
        assert process.stdin and process.stdout
        try:
            with suppress(BrokenPipeError):
                process.stdin.write(job.encode() + b"\n")
                process.stdin.flush()
            return _read(process.stdout, seconds)
        finally:
            # After Ctrl-C the supervisor is still at work: closing its input has it clear up.
            with suppress(BrokenPipeError):
                process.stdin.close()
            _read(process.stdout, 1.0)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)


def _read(stream: IO[bytes], seconds: float) -> bytes:
    deadline, data = time.monotonic() + seconds, b""
    # Unlike select(), poll() copes with the high descriptors of a run that has many connections open.
    poller = select.poll()
    poller.register(stream, select.POLLIN)
    while len(data) < _LONGEST_REPORT and poller.poll(1000 * max(0.0, deadline - time.monotonic())):
        if not (chunk := os.read(stream.fileno(), 65536)):
            break
        data += chunk
    return data


def _environment(home: str) -> dict[str, str]:
    kept = {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
    return kept | {
        "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
        "HOME": home,
        "TMPDIR": home,
        "PYTHONUTF8": "1",
        "PYTHONHASHSEED": "0",
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }


def _confinement(scratch: str) -> list[str]:
    """Bubblewrap's options. The root starts empty, so what is not listed here does not exist."""
    options = ["--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"]
    # Bubblewrap would not wait for an init process of its own, and each program would leave a zombie.
    options += ["--as-pid-1", "--bind", scratch, "/tmp", "--chdir", "/tmp/work"]
    for path in _SYSTEM:
        options += ["--ro-bind-try", path, path]
    # A project may live inside a system folder, as /usr/src/app does.
    for private in (Path.home().resolve(), Path.cwd()):
        if private.is_dir() and any(Path(path) in private.parents for path in _SYSTEM):
            options += ["--tmpfs", str(private)]
    # Only these parts of Python's prefix, since a virtual environment may be the project folder itself.
    prefixes = {Path(sys.prefix), Path(sys.base_prefix), Path(sys.executable).resolve().parent.parent}
    parts = [prefix / part for prefix in sorted(prefixes) for part in ("bin", "lib", "lib64", "pyvenv.cfg")]
    for part in [*parts, _CONFINED]:
        options += ["--ro-bind-try", str(part), str(part)]
    return [*options, "--remount-ro", "/"]
