"""Run a model's program apart from the user's files, keys and network, as far as this machine allows."""

import json
import os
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
from typing import IO

from harness.errors import CallError
from harness.scorers.program import Program

_CONFINED = Path(__file__).with_name("confined")
_START = "import sys; sys.path.insert(0, sys.argv.pop()); import supervisor, tester; del sys.path[0]; "
_START += "supervisor.supervise(tester.run)"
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
_STARTED = b"started\n"
_GRACE = 20.0
# However busy the machine, a program gets at most this many times its limit by the clock.
_STRETCH = 5


def isolation() -> str:
    """What confines programs on this machine, in a few words."""
    if _bubblewrap():
        return "bubblewrap (no network, read-only system, your files hidden)"
    return "process limits only (no working bubblewrap: programs can reach your files and the network)"


def run_tests(
    program: Program, test: str, entry_point: str | None, timeout: float, memory: int
) -> str | None:
    """Why the program failed its tests, or None if it passed. A sandbox that fails raises CallError."""
    return _run(_bubblewrap(), program, test, entry_point, timeout, memory)


def _bubblewrap() -> str | None:
    path = shutil.which("bwrap")
    return path if path and _works(path) else None


@cache
def _works(bwrap: str) -> bool:
    # It is often installed where it cannot work, as in a container without user namespaces.
    try:
        return _run(bwrap, Program("", ""), "pass", None, _GRACE, 1024) is None
    except CallError:
        return False


def _run(
    bwrap: str | None, program: Program, test: str, entry_point: str | None, timeout: float, memory: int
) -> str | None:
    if os.name != "posix":
        raise CallError("programs run only on Linux and macOS. On Windows, use WSL.")
    # The program is told nothing of the token, so no way of exiting or printing looks like a pass.
    token = secrets.token_hex(16)
    job = {**program._asdict(), "test": test, "entry_point": entry_point, "token": token}
    limits = {"timeout": timeout, "deadline": _STRETCH * timeout, "memory": memory}
    try:
        with tempfile.TemporaryDirectory(prefix="harness-", ignore_cleanup_errors=True) as scratch:
            report = _supervised(bwrap, scratch, json.dumps(job | limits), _STRETCH * timeout + _GRACE)
    except OSError as error:
        raise CallError(f"the sandbox did not start: {error}") from error
    _, started, outcome = report.partition(_STARTED)
    if not started:
        reason = report.decode(errors="replace").strip().rpartition("\n")[2] or "it gave no reason"
        raise CallError(f"the sandbox did not start: {reason}")
    if outcome == token.encode():
        return None
    return outcome.decode(errors="replace") or "The program was killed before the tests ended."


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
    while len(data) < 65536 and poller.poll(1000 * max(0.0, deadline - time.monotonic())):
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
