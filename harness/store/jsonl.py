"""Append-only files of records, one JSON object a line, addressed by byte offset."""

import json
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from pydantic import TypeAdapter, ValidationError

from harness.errors import HarnessError, InputError
from harness.plugins import explain
from harness.records import FORMAT, Header, Record

T = TypeVar("T")

LONGEST_LINE = 256 * 2**20
"""In bytes. The largest reply takes 192 MB if every character of it needs the longest escape."""

# ASCII escapes carry lone surrogates, NUL and U+2028, which pydantic's own JSON writer cannot.
_ENCODER = json.JSONEncoder(ensure_ascii=True, allow_nan=False, check_circular=False, separators=(",", ":"))


def encode(record: Record) -> bytes:
    # A header's None can differ from its default, so only the other records leave theirs out.
    fields = record.model_dump(exclude_none=not isinstance(record, Header))
    line = _ENCODER.encode(fields).encode() + b"\n"
    if len(line) > LONGEST_LINE:
        raise InputError(
            f"A record is larger than {LONGEST_LINE // 2**20} MB, and no log can hold it. Shorten its text."
        )
    return line


def read(
    path: Path, shape: TypeAdapter[T], start: int = 0, end: int | None = None
) -> Iterator[tuple[int, int, T]]:
    """Yield each record with the offsets of its start and end. A torn last line is left out."""
    with path.open("rb") as file:
        file.seek(start)
        while line := file.readline(LONGEST_LINE + 1):
            if len(line) > LONGEST_LINE:
                raise damaged(path, start, f"longer than {LONGEST_LINE // 2**20} MB")
            offset, start = start, start + len(line)
            if (end is not None and start > end) or _is_torn(line):
                return
            if line.strip():
                yield offset, start, decode(line, shape, path, offset)


def read_at(path: Path, offset: int, shape: TypeAdapter[T]) -> T:
    with path.open("rb") as file:
        file.seek(offset)
        return decode(file.readline(), shape, path, offset)


def _is_torn(line: bytes) -> bool:
    if line.endswith(b"\n"):
        return False
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return True
    return False


def decode(line: bytes, shape: TypeAdapter[T], path: Path, offset: int) -> T:
    try:
        data: Any = json.loads(line)
        if isinstance(data, dict) and isinstance(data.get("format"), int) and data["format"] > FORMAT:
            raise HarnessError(
                f"{path} has format {data['format']}, which is newer than this version. Upgrade."
            )
        return shape.validate_python(data, extra="allow")
    except (ValueError, RecursionError) as error:
        problem = explain(error) if isinstance(error, ValidationError) else "not JSON"
        raise damaged(path, offset, problem) from None


def damaged(path: Path, offset: int, problem: str) -> InputError:
    return InputError(
        f"{path}, line {_line_number(path, offset)} is damaged ({problem}). Restore the file, or delete that line."
    )


def _line_number(path: Path, offset: int) -> int:
    with path.open("rb") as file:
        number = 1
        while file.tell() < offset and file.readline():
            number += 1
        return number


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise cannot_write(path, error) from None


def cannot_write(path: Path, error: OSError) -> HarnessError:
    return HarnessError(
        f"Cannot write {path}: {error.strerror}. What was written is kept; mend that and repeat the command."
    )


def create(path: Path, records: Iterable[Record]) -> None:
    """Write a new file whole or not at all. If another process got there first, its file stands."""
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                file.writelines(map(encode, records))
                file.flush()
                os.fsync(file.fileno())
            try:
                # A rename could replace a log that the other process has begun to write.
                path.hardlink_to(draft)
            except OSError:
                if not path.exists():  # Some file systems have no links.
                    draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


class Appender:
    """Adds records to a file whose lock the caller holds. Each reaches the system before `append` returns.

    The file is synced only when it is closed, so a power cut can lose the last records.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("a+b", buffering=0)
            self.size = _mend_last_line(self._file)

    def append(self, record: Record) -> int:
        """Returns the record's offset."""
        line = memoryview(encode(record))
        offset, written = self.size, 0
        try:
            while written < len(line):
                written += self._file.write(line[written:])
        except OSError as error:
            # A later record must not land on half of this one.
            if written:
                self._file.truncate(offset)
            raise cannot_write(self.path, error) from None
        self.size += written
        return offset

    def close(self) -> None:
        with writing(self.path), self._file:
            os.fsync(self._file.fileno())


def _mend_last_line(file: BinaryIO) -> int:
    size = start = file.seek(0, os.SEEK_END)
    tail = b""
    while start and b"\n" not in tail:
        step = min(start, max(4096, len(tail)))
        start = file.seek(start - step)
        tail = file.read(step) + tail
    if not (tail := tail.rpartition(b"\n")[2]):
        return size
    if _is_torn(tail):
        return file.truncate(size - len(tail))
    return size + file.write(b"\n")


def is_log(path: Path) -> bool:
    """Whether it is one of our own files: a run, a judging, labels or a ledger."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(10) == b'{"format":'
