"""What the logs of runs and of judgings share: a summary in memory, with the texts left on disk."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol, Self, TypeVar

from pydantic import Discriminator, Field, Tag, TypeAdapter

from harness.errors import InputError
from harness.records import (
    FORMAT,
    Charge,
    Files,
    Header,
    JudgingHeader,
    Judgment,
    Prompt,
    RunHeader,
    Sample,
    Score,
    Stored,
    Usage,
)
from harness.store import index, jsonl

Line = Prompt | Sample | Score | Judgment
Reader = Literal["system", "grader"]
L = TypeVar("L", bound=Line)

MOST_SAMPLES = 1_000_000
"""For one item. A summary holds a place for each, so a damaged number could take all the memory."""

_OTHER_RECORD = re.compile(rb'\{"format":\d+,"(hash|item)":')
_HEADER: TypeAdapter[RunHeader | JudgingHeader] = TypeAdapter(
    Annotated[RunHeader | JudgingHeader, Field(discriminator="type")]
)
_TYPES = ("prompt", "sample", "score", "judgment", "files")


def _type_of(record: object) -> str | None:
    given = record.get("type") if isinstance(record, dict) else None
    if not isinstance(given, str) or given in ("run", "judging"):
        return None
    return given if given in _TYPES else "unknown"


_LINE: TypeAdapter[Stored] = TypeAdapter(
    Annotated[
        Annotated[Prompt, Tag("prompt")]
        | Annotated[Sample, Tag("sample")]
        | Annotated[Score, Tag("score")]
        | Annotated[Judgment, Tag("judgment")]
        | Annotated[Files, Tag("files")]
        | Annotated[Stored, Tag("unknown")],
        Discriminator(_type_of, custom_error_type="type", custom_error_message="it has no record's type"),
    ]
)


Part = tuple[str, Usage | None, float | None]
"""One of the calls behind a reply: its model, tokens and first cost. The model "" is the system's or judge's own."""


class Charged(Protocol):
    """A reply or its record."""

    @property
    def usage(self) -> Usage | None: ...
    @property
    def cost(self) -> float | None: ...
    @property
    def charges(self) -> list[Charge] | None: ...


def parts_of(call: Charged) -> list[Part]:
    if call.charges is None:
        return [("", call.usage, call.cost)]
    return [(each.model, each.usage, each.cost) for each in call.charges]


def total_usage(charges: Sequence[Charge]) -> Usage | None:
    """A sum with an unknown part is unknown."""
    usages = [each.usage for each in charges if each.usage]
    total = Usage(
        input=sum(each.input for each in usages),
        output=sum(each.output for each in usages),
        cache_read=sum(each.cache_read or 0 for each in usages) or None,
        cache_write=sum(each.cache_write or 0 for each in usages) or None,
    )
    return total if len(usages) == len(charges) else None


def read_header(path: Path) -> tuple[RunHeader | JudgingHeader, int]:
    """A log's first line, and the offset at which its records start."""
    with path.open("rb") as file:
        # Read as a log, a sound file would be called damaged, and its owner told to delete a line.
        if _OTHER_RECORD.match(file.read(40)):
            raise InputError(f"{path} holds a ledger or labels, not a run. `harness list` shows the runs.")
    for _, end, header in jsonl.read(path, _HEADER):
        if isinstance(header, RunHeader) and (header.samples or 0) > MOST_SAMPLES:
            raise InputError(f"{path} asks for more than {MOST_SAMPLES:,} samples of each item. Delete it.")
        return header, end
    raise InputError(f"{path} is empty. Delete it, and repeat the command that made it.")


def files_read(path: Path) -> dict[Reader, dict[str, str]]:
    """The project's files behind a log's records, with their hashes. No other record is parsed."""
    found: dict[Reader, dict[str, str]] = {"system": {}, "grader": {}}
    offset = 0
    with path.open("rb") as file:
        while line := file.readline(jsonl.LONGEST_LINE):
            if line.startswith(b'{"type":"files"') and line.endswith(b"\n"):
                record = jsonl.read_at(path, offset, _LINE)
                assert isinstance(record, Files)
                for name, hash in record.hashes.items():
                    if hash is None:
                        found[record.reader].pop(name, None)
                    else:
                        found[record.reader][name] = hash
            offset += len(line)
    return found


def hash_prefix(path: Path, size: int) -> str:
    """The SHA-256 of a file's first bytes, which stays true as the file is appended to."""
    sha = hashlib.sha256()
    with path.open("rb") as file:
        while size > 0 and (block := file.read(min(size, 1 << 20))):
            sha.update(block)
            size -= len(block)
    return sha.hexdigest()


class Log:
    header: Header

    def __init__(self, path: Path, start: int) -> None:
        self.path = path
        self.start = self.size = self._indexed = start
        self._hashed = 0, ""
        self._appender: jsonl.Appender | None = None

    def add(self, record: Line, offset: int = 0) -> None:
        """Take a record into the summary."""
        raise NotImplementedError

    def summary(self) -> dict[str, Any]:
        """The attributes that `add` has built. Empty if they are not to be indexed."""
        raise NotImplementedError

    def rests_on(self) -> object:
        """What its summary depends on, besides its own bytes."""
        return None

    def index_path(self) -> Path | None:
        return index.beside(self.path, "rows")

    def sha256(self, size: int) -> str:
        """Of its first bytes. The last answer is kept, since the index and the ledger both ask."""
        if size != self._hashed[0]:
            self._hashed = size, hash_prefix(self.path, size)
        return self._hashed[1]

    def load(self, end: int | None = None) -> Self:
        """Take in the log up to byte `end`: from the index as far as that goes, and the rest by parsing it."""
        end = self.path.stat().st_size if end is None else end
        is_ahead = end - self.start >= index.LEAST_BYTES and self._read_index(end)
        self.refresh(end)
        if not is_ahead:
            self._write_index()
        return self

    def _read_index(self, end: int) -> bool:
        """Returns whether the index has more of the log than is wanted, and so must be neither used nor replaced."""
        with index.reading(self.index_path()) as values:
            size, hash, basis = next(values, (0, None, None))
            if not size or basis != self.rests_on() or hash != self.sha256(size):
                return False
            if size <= end and (summary := next(values, None)):
                vars(self).update(summary)
                self.size = self._indexed = size
            return bool(size > end)

    def _write_index(self) -> None:
        # A log that is under way is opened again and again, and should not be indexed each time.
        is_due = self.size - self._indexed >= max(index.LEAST_BYTES, self.size // 50)
        if is_due and (path := self.index_path()) and (summary := self.summary()):
            index.write(path, (self.size, self.sha256(self.size), self.rests_on()), summary)
            self._indexed = self.size

    def refresh(self, end: int | None = None) -> Self:
        """Take in what has been written since the last read, up to byte `end`."""
        for offset, size, record in jsonl.read(self.path, _LINE, self.size, end):
            if isinstance(record, Sample | Score | Judgment) and not 0 <= record.sample < MOST_SAMPLES:
                raise jsonl.damaged(self.path, offset, f"a sample's number is from 0 to {MOST_SAMPLES - 1:,}")
            if isinstance(record, Line):
                self.add(record, offset)
            self.size = size
        return self

    def records(self, kind: type[L]) -> Iterator[L]:
        """Stream the records of one kind from disk, in the order written, replaced ones included."""
        return (r for _, _, r in jsonl.read(self.path, _LINE, self.start, self.size) if isinstance(r, kind))

    def read_each(self, kind: type[L], offsets: Iterable[int]) -> Iterator[L]:
        with self.path.open("rb") as file:
            for offset in offsets:
                file.seek(offset)
                yield self.parse(kind, file.readline(), offset)

    def read(self, kind: type[L], offset: int) -> L:
        [record] = self.read_each(kind, [offset])
        return record

    def parse(self, kind: type[L], line: bytes, offset: int) -> L:
        record = jsonl.decode(line, _LINE, self.path, offset)
        if not isinstance(record, kind):
            raise InputError(f"{self.path} changed while it was being read. Repeat the command.")
        return record

    @contextmanager
    def appending(self) -> Iterator[Self]:
        """Allow `write`. The caller holds the log's lock."""
        with closing(jsonl.Appender(self.path)) as self._appender:
            yield self.refresh()
        self._write_index()

    def write(self, record: Line | Files) -> None:
        assert self._appender, "write needs appending()"
        if self.header.format < FORMAT:
            # The release that began the log then asks for an upgrade, and does not call the line damaged.
            record = record.model_copy(update={"format": FORMAT})
        offset = self._appender.append(record)
        if not isinstance(record, Files):
            self.add(record, offset)
        self.size = self._appender.size
