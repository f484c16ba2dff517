"""The files that a ledger entry rests on, and whether they are still as they were."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Literal

from harness.errors import HarnessError
from harness.records import Stored
from harness.store.log import hash_prefix, read_header

State = Literal["intact", "changed", "truncated", "absent", "other"]


class CitedFile(Stored):
    """A file as it stood when an entry was written."""

    path: str
    """Relative to the logs folder."""
    bytes: int
    sha256: str
    started: str | None = None
    """When a log was begun. The same command on another machine makes another log of the same name."""
    lines: str | None = None
    """A short hash of each line of a label file, since a git merge puts other lines between them."""

    def __hash__(self) -> int:
        return hash((self.path, self.sha256))


def line_marks(path: Path, size: int) -> str:
    return " ".join(map(line_mark, path.read_bytes()[:size].splitlines(keepends=True)))


def is_another_log(path: Path, evidence: CitedFile) -> bool:
    # A header that cannot be read is damage, which the hash shows.
    with suppress(HarnessError):
        return evidence.started is not None and read_header(path)[0].created != evidence.started
    return False


def examine(path: Path, evidence: CitedFile) -> State:
    """A file that has only grown is intact."""
    if not path.is_file():
        return "absent"
    if evidence.sha256 == hash_prefix(path, evidence.bytes) or _holds_its_lines(path, evidence):
        return "intact"
    if is_another_log(path, evidence):
        return "other"
    return "truncated" if path.stat().st_size < evidence.bytes else "changed"


def _holds_its_lines(path: Path, evidence: CitedFile) -> bool:
    if evidence.lines is None:
        return False
    lines = {line_mark(line): line for line in path.read_bytes().splitlines(keepends=True)}
    recorded = b"".join(lines.get(mark, b"") for mark in evidence.lines.split())
    return hashlib.sha256(recorded).hexdigest() == evidence.sha256


def line_mark(line: bytes) -> str:
    return hashlib.sha256(line).hexdigest()[:12]
