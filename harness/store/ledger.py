"""The append-only record of verdicts and other conclusions.

An entry's hash covers its content and the hashes of the entries that were the latest when it was written.
That makes a graph, not a chain, so the ledgers of two git branches merge line by line and still verify.
"""

from contextlib import closing
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import Field, TypeAdapter

from harness.errors import InputError
from harness.records import FORMAT, Record, digest, now
from harness.store import jsonl


class Evidence(Record):
    """A file as it stood when an entry was written."""

    path: str
    """Relative to the logs folder."""
    bytes: int
    sha256: str


class Entry(Record):
    format: int = FORMAT
    hash: str = ""
    parents: list[str] = []
    created: str = Field(default_factory=now)
    kind: str
    """What `result` is, such as "verdict"."""
    summary: str
    note: str | None = None
    command: str | None = None
    """The command that reproduces it."""
    evidence: list[Evidence] = []
    result: dict[str, Any]

    @property
    def id(self) -> str:
        return self.hash[:8]

    def content_hash(self) -> str:
        # Only the fields in the file count, so that a field added later leaves old hashes true.
        return digest(self.model_dump(exclude={"hash"}, exclude_unset=True), 64)


_ENTRY = TypeAdapter(Entry)


class Ledger:
    def __init__(self, path: Path, lock: FileLock) -> None:
        self.path = path
        self.lock = lock
        """Hold it to read and append as one step."""

    def entries(self) -> list[Entry]:
        """Oldest first, also after a merge."""
        if not self.path.exists():
            return []
        unique = {(e.hash, e.content_hash()): e for _, _, e in jsonl.read(self.path, _ENTRY)}
        return sorted(unique.values(), key=lambda entry: entry.created)

    def find(self, prefix: str) -> Entry:
        """The entry with this id, or the start of one. "latest" is the newest."""
        entries = self.entries()
        found = entries[-1:] if prefix == "latest" else [e for e in entries if e.hash.startswith(prefix)]
        if len(found) != 1:
            problem = "several entries start with" if found else "no entry"
            raise InputError(f'{self.path} has {problem} "{prefix}". `harness ledger` lists their ids.')
        return found[0]

    def append(self, draft: Entry) -> Entry:
        with self.lock:
            entries = self.entries()
            followed = {parent for entry in entries for parent in entry.parents}
            parents = sorted({entry.hash for entry in entries} - followed)
            entry = Entry.model_validate(draft.model_dump(exclude_none=True) | {"parents": parents})
            entry = entry.model_copy(update={"hash": entry.content_hash()})
            with closing(jsonl.Appender(self.path)) as appender:
                appender.append(entry)
        return entry
