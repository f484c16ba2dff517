"""Which files a user's code reads, so that a change to one of them is seen.

An audit hook sees what Python opens or lists. It does not see what compiled code or another process opens.

Nor does it see a file that is only tested with exists(), or where a link led. A file that is read once and kept in
memory counts for every function that shares the code which read it.
"""

import hashlib
import math
import os
import sys
import sysconfig
import tempfile
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.util import source_from_cache
from itertools import count
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from types import FrameType
from typing import Any
from weakref import WeakSet

from harness.plugins.faults import is_users_file

_LARGEST_HASHED = 64 * 2**20
"""In bytes. A larger file, such as a model's weights, is known by its size and time."""

_ABSENT, _EDITED = "absent", "edited during the run"
_WRITING = os.O_WRONLY | os.O_RDWR
_EVENTS = frozenset({"open", "os.listdir", "os.scandir", "os.rename", "os.remove"})
_OURS = f"{Path(__file__).parents[1]}{os.sep}"
_CALLS_USERS_CODE = f"models{os.sep}invoke.py"
_STANDARD = sysconfig.get_path("stdlib")
_SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/usr", "/run", "/var", "/System", "/Library", "/private")


class Reads:
    """The files that one function, defined in these `sources`, has read: by path from the working folder."""

    def __init__(self, sources: Iterable[Path] = ()) -> None:
        self.sources = frozenset(map(str, sources))
        self.files: dict[str, str] = {}
        self.changes: list[tuple[str, str | None]] = []
        """Every change to `files`, in order. None takes a file out."""
        self._own: dict[str, str] = {}
        with _lock:
            _watched.add(self)
            for path, held in _all_held():
                if held.sources & self.sources:
                    self._set(path, held.hash)

    def __reduce__(self) -> tuple[object, ...]:
        return Reads, ()

    def _set(self, path: str, hash: str | None) -> None:
        if self.files.get(path) != hash:
            self.changes.append((path, hash))
            if hash is None:
                del self.files[path]
            else:
                self.files[path] = hash


@dataclass
class _Held:
    """A file that was read once, and so may be in memory for every function that shares these sources."""

    hash: str
    sources: set[str]
    reader: "_Call"


@dataclass
class _Call:
    """One call of a user's function, or an import. Its times are places in one count."""

    owners: tuple[Reads, ...] = ()
    began: int = 0
    ended: float = math.inf


_lock = threading.RLock()
_watched: WeakSet[Reads] = WeakSet()
_held: dict[str, dict[int | None, _Held]] = {}
"""By path, then by the id of the function's `Reads`. None is an import, or a thread of the user's."""
_writes: Counter[Path] = Counter()
_turns = count()
_under_way: dict[int, _Call] = {}
_call: ContextVar[_Call | None] = ContextVar("call", default=None)
_thread = threading.local()


@contextmanager
def watching(*reads: Reads) -> Iterator[None]:
    """Note the files read during a call of these functions, or with none during an import."""
    _install()
    call = _Call(reads, next(_turns))
    token = _call.set(call)
    _under_way[call.began] = call
    try:
        yield
    finally:
        del _under_way[call.began]
        call.ended = next(_turns)
        _call.reset(token)


def adopt(changes: Iterable[tuple[str, str | None]]) -> None:
    """Take in what the call under way read on another machine, where this one has the same file."""
    for path, hash in changes:
        if hash is None or hash == hash_of(path):
            for reads in (_call.get() or _Call()).owners:
                reads._set(path, hash)


def are_unchanged(hashes: Mapping[str, str]) -> bool:
    return all(hash_of(path) == hash for path, hash in hashes.items())


def holds_stale_file(sources: Iterable[Path]) -> bool:
    """Whether one of these modules may hold the content of a file that has changed since."""
    files = set(map(str, sources))
    with _lock:
        return any(held.sources & files and hash_of(path) != held.hash for path, held in _all_held())


def forget(source: Path) -> None:
    """A module is about to be run afresh, so it holds nothing that it read before."""
    with _lock:
        for _, held in _all_held():
            held.sources.discard(str(source))


def _all_held() -> list[tuple[str, _Held]]:
    return [(path, held) for path, by_owner in _held.items() for held in by_owner.values()]


def hash_of(path: str) -> str:
    """Of a file's content, or of the names in a folder."""
    busy, _thread.busy = getattr(_thread, "busy", False), True
    try:
        status = Path(path).stat()
        if S_ISDIR(status.st_mode):
            names = sorted(
                p.name for p in Path(path).iterdir() if not p.name.startswith((".", "__pycache__"))
            )
            return hashlib.sha256(ascii(names).encode()).hexdigest()[:16]
        if not S_ISREG(status.st_mode):
            return "not a file"
        if status.st_size > _LARGEST_HASHED:
            return f"{status.st_size} bytes at {status.st_mtime_ns}"
        return _content_hash(path, status.st_ino, status.st_size, status.st_ctime_ns)
    except (OSError, ValueError):
        return _ABSENT
    finally:
        _thread.busy = busy


@lru_cache(4096)
def _content_hash(path: str, *_stamp: int) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()[:16]


@cache
def _install() -> None:
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if not _under_way or event not in _EVENTS or getattr(_thread, "busy", False):
        return
    _thread.busy = True
    try:
        # Whatever a hook raises would come out of the user's own call of open().
        with suppress(OSError, ValueError, TypeError):
            _see(event, arguments, sys._getframe(1))
    finally:
        _thread.busy = False


def _see(event: str, arguments: tuple[Any, ...], frame: FrameType) -> None:
    listing = event in ("os.listdir", "os.scandir")
    if listing and frame.f_code.co_filename.startswith("<frozen importlib"):
        return
    if (sources := _users_code_in(frame)) is None:
        return
    call = _call.get() or _Call()
    if not (sources or call.owners) and threading.current_thread() is not threading.main_thread():
        # A thread that was handed Python's own function, as in pool.submit(path.read_text), could be anyone's.
        call = _Call(tuple({reads: None for each in list(_under_way.values()) for reads in each.owners}))
    if not (sources or call.owners):
        return
    writes = not listing and (event != "open" or arguments[2] & _WRITING)
    name = Path(os.fsdecode(arguments[event == "os.rename"])).absolute()
    if name.parent.name == "__pycache__" and not writes:
        name = Path(source_from_cache(str(name)))
    if not _is_input(
        Path(os.path.normpath(name)), [*sources, *(s for each in call.owners for s in each.sources)]
    ):
        return
    path = Path(os.path.relpath(name)).as_posix()
    with _lock:
        if writes:
            _note_output(path)
        elif _writes[Path(path).absolute()] < 2:
            _note_input(path, sources, call)


def _note_output(path: str) -> None:
    """A file that is written again and again is a log or a cache. One written once may be read as an input later."""
    _writes[file := Path(path).absolute()] += 1
    if _writes[file] <= 2:
        for reads in _watched:
            reads._own.pop(path, None)
            reads._set(path, None)
        _held.pop(path, None)


def _note_input(path: str, sources: set[str], call: _Call) -> None:
    hash, owners, holders = hash_of(path), call.owners, _held.setdefault(path, {})
    key = id(owners[0]) if owners else None
    is_new = not owners or path not in owners[0]._own
    for reads in owners:
        reads._own[path] = hash if reads._own.get(path, hash) == hash else _EDITED
        reads._set(path, reads._own[path])
    others = [reads for reads in _watched if path not in reads._own]
    if is_new:
        holders[key] = _Held(hash, sources | (holders[key].sources if key in holders else set()), call)
        for reads in others:
            if reads.sources & sources:
                reads._set(path, hash)
    elif key in holders and call.began > holders[key].reader.ended:
        # The call that read it first was over, so it is not kept in memory, and is this function's alone.
        del holders[key]
        for reads in others:
            if not any(reads.sources & held.sources for held in holders.values()):
                reads._set(path, None)


def _users_code_in(frame: FrameType | None) -> set[str] | None:
    """The user's files in the calls that led to a frame. None if this program itself is the reader."""
    found: set[str] = set()
    only_python = True
    while frame and not (file := frame.f_code.co_filename).startswith(_OURS):
        if source := _source(file):
            found.add(source)
        only_python &= file.startswith("<frozen") or (file.startswith(_STANDARD) and "-packages" not in file)
        frame = frame.f_back
    is_ours = frame and only_python and not frame.f_code.co_filename.endswith(_CALLS_USERS_CODE)
    return None if is_ours else found


@lru_cache(4096)
def _source(filename: str) -> str | None:
    return str(Path(filename).resolve()) if is_users_file(filename) else None


def _is_input(file: Path, sources: Iterable[str]) -> bool:
    """Not what is installed, temporary or the system's. Hidden files hold keys and caches, such as .env."""
    homes = [Path.cwd(), *(Path(source).parent for source in sources)]
    if file in homes or not is_users_file(f"{file}{os.sep}"):
        return False
    home = next((home for home in homes if file.is_relative_to(home)), None)
    if home is None and any(map(file.is_relative_to, (*_SYSTEM, tempfile.gettempdir()))):
        # Unless the project lies there too, as a folder beside the working one does.
        home = Path.cwd().parent
        if len(home.parts) < 3 or not file.is_relative_to(home):
            return False
    parts = file.relative_to(home).parts if home else file.parts
    return not any(part.startswith((".", "__pycache__")) for part in parts)
