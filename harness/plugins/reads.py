"""Which files a user's code reads, so that a change to one of them is seen.

An audit hook sees what Python opens or lists. It does not see what compiled code or another process opens.
"""

import hashlib
import os
import sys
import sysconfig
import tempfile
import threading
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
_EVENTS = frozenset({"open", "os.listdir", "os.scandir", "os.rename", "os.remove", "os.mkdir"})
_OURS = f"{Path(__file__).parents[1]}{os.sep}"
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
            for (path, _), held in _held.items():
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
    turn: int


_lock = threading.RLock()
_watched: WeakSet[Reads] = WeakSet()
_held: dict[tuple[str, int | None], _Held] = {}
"""By path, and by the id of the function's `Reads`. None is an import, or a thread of the user's."""
_written: set[str] = set()
_turns = count()
_under_way: set[int] = set()
_call: ContextVar[tuple[tuple[Reads, ...], int]] = ContextVar("call", default=((), 0))
_thread = threading.local()


@contextmanager
def watching(*reads: Reads) -> Iterator[None]:
    """Note the files read during a call of these functions, or with none during an import."""
    _install()
    turn = next(_turns)
    token = _call.set((reads, turn))
    _under_way.add(turn)
    try:
        yield
    finally:
        _under_way.discard(turn)
        _call.reset(token)


def adopt(changes: Iterable[tuple[str, str | None]]) -> None:
    """Take in what the call under way read on another machine, where this one has the same file."""
    for path, hash in changes:
        if hash is None or hash == hash_of(path):
            for reads in _call.get()[0]:
                reads._set(path, hash)


def are_unchanged(hashes: Mapping[str, str]) -> bool:
    return all(hash_of(path) == hash for path, hash in hashes.items())


def memory_is_stale() -> bool:
    """Whether a module may hold the content of a file that has changed since."""
    with _lock:
        return any(held.sources and hash_of(path) != held.hash for (path, _), held in list(_held.items()))


def forget(source: Path) -> None:
    """A module is about to be run afresh, so it holds nothing that it read before."""
    with _lock:
        for key, held in list(_held.items()):
            held.sources.discard(str(source))
            if not held.sources:
                del _held[key]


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
    sources, (owners, turn) = _users_code_in(frame), _call.get()
    if sources is None or not (sources or owners):
        return
    writes = not listing and (event != "open" or arguments[2] & _WRITING)
    name = Path(os.fsdecode(arguments[event == "os.rename"])).absolute()
    if name.parent.name == "__pycache__" and not writes:
        name = Path(source_from_cache(str(name)))
    if not _is_input(Path(os.path.normpath(name)), [*sources, *(s for each in owners for s in each.sources)]):
        return
    path = Path(os.path.relpath(name)).as_posix()
    with _lock:
        if writes:
            _note_output(path)
        elif path not in _written:
            _note_input(path, sources, owners, turn)


def _note_output(path: str) -> None:
    """A function changes its own log or cache at every call, which says nothing of its replies."""
    for output in {path, Path(path).parent.as_posix()} - _written:
        _written.add(output)
        for reads in _watched:
            reads._set(output, None)
        for key in [key for key in _held if key[0] == output]:
            del _held[key]


def _note_input(path: str, sources: set[str], owners: tuple[Reads, ...], turn: int) -> None:
    hash, key = hash_of(path), (path, id(owners[0]) if owners else None)
    is_new = not owners or path not in owners[0]._own
    for reads in owners:
        reads._own[path] = hash if reads._own.get(path, hash) == hash else _EDITED
        reads._set(path, reads._own[path])
    others = [reads for reads in _watched if path not in reads._own]
    if is_new:
        _held[key] = _Held(hash, sources | (_held[key].sources if key in _held else set()), next(_turns))
        for reads in others:
            if reads.sources & sources:
                reads._set(path, hash)
    elif key in _held and turn > _held[key].turn:
        # A later call read it again, so it is not kept in memory, and is this function's alone.
        del _held[key]
        holders = {source for (held, _), each in _held.items() if held == path for source in each.sources}
        for reads in others:
            if not reads.sources & holders:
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
    return None if frame and only_python else found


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
