"""The append-only record of verdicts and other conclusions.

An entry's hash covers its content and the hashes of the entries that were the latest when it was written.
That makes a graph, not a chain, so the ledgers of two git branches merge line by line and still verify.
"""

import json
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock
from pydantic import Field

from harness.errors import InputError
from harness.records import FORMAT, Stored, digest, now
from harness.store import jsonl
from harness.store.evidence import CitedFile

# These come first on a line, so appending need not parse the results, nor trip on a damaged one.
_LINKS = re.compile(rb'"hash": ?"([0-9a-f]{64})", ?"parents": ?\[([^\]]*)\]')
_HASH = re.compile(rb"[0-9a-f]{64}")


class Entry(Stored):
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
    evidence: list[CitedFile] = []
    result: dict[str, Any]
    label_marks: dict[str, float] | None = Field(default=None, exclude_if=lambda marks: marks is None)
    """An audit's labels, each under a hash of its case, by which later audits know the same labels."""

    @property
    def id(self) -> str:
        return self.hash[:8]


@dataclass(frozen=True)
class Fault:
    code: Literal["damaged", "edited", "removed", "newer"]
    message: str


class Ledger:
    def __init__(self, path: Path, lock: FileLock) -> None:
        self.path = path
        self.lock = lock
        """Hold it to read and append as one step."""

    def entries(self, *mentions: str) -> list[Entry]:
        """The sound entries, oldest first. `mentions` spares reading the lines that hold none of these texts."""
        entries, faults = self.read(*mentions)
        for fault in faults:
            logging.getLogger("harness").warning("%s It is left out.", fault.message)
        return entries

    def read(self, *mentions: str) -> tuple[list[Entry], list[Fault]]:
        texts = [mention.encode() for mention in mentions]
        found = [
            _parse(line, f"{self.path}, line {number}")
            for number, line in enumerate(self._lines(), 1)
            if line.strip() and (not texts or any(text in line for text in texts))
        ]
        # A merge can repeat a line, and puts one branch's lines after the other's.
        unique = {entry.hash: entry for entry in found if isinstance(entry, Entry)}
        faults = [fault for fault in found if isinstance(fault, Fault)]
        return sorted(unique.values(), key=lambda entry: entry.created), faults

    def gaps(self, entries: Sequence[Entry]) -> list[Fault]:
        """The entries that these follow, and that no line holds any more."""
        known = {entry.hash for entry in entries} | self._links()[0]
        lost = {parent: entry for entry in entries for parent in entry.parents if parent not in known}
        return [
            Fault("removed", f"Entry {parent[:8]}, which {entry.id} follows, was removed or rewritten.")
            for parent, entry in lost.items()
        ]

    def heads(self) -> list[str]:
        """The hashes of the entries that no other follows."""
        hashes, followed = self._links()
        return sorted(hashes - followed)

    def find(self, prefix: str) -> Entry:
        """The entry with this id, or the start of one. "latest" is the newest."""
        entries = self.entries()
        found = entries[-1:] if prefix == "latest" else [e for e in entries if e.hash.startswith(prefix)]
        if len(found) != 1:
            problem = "several entries start with" if found else "no entry"
            raise InputError(f'{self.path} has {problem} "{prefix}". `harness ledger` lists their ids.')
        return found[0]

    def append(self, draft: Entry) -> Entry:
        with self.lock, closing(jsonl.Appender(self.path)) as appender:
            # Hashed as it will be read back, where every key is a text.
            fields = json.loads(jsonl.encode(draft)) | {"parents": self.heads()}
            entry = Entry.model_validate(fields | {"hash": _content_hash(fields)})
            appender.append(entry)
        return entry

    def _lines(self) -> Iterator[bytes]:
        if self.path.exists():
            with self.path.open("rb") as file:
                yield from file

    def _links(self) -> tuple[set[str], set[str]]:
        """The hashes that the lines claim, and those that they follow."""
        links = list(filter(None, map(_LINKS.search, self._lines())))
        followed = {parent.decode() for link in links for parent in _HASH.findall(link[2])}
        return {link[1].decode() for link in links}, followed


def _content_hash(fields: dict[str, Any]) -> str:
    # Only the fields in the file count, so that a field added later leaves old hashes true.
    return digest({key: value for key, value in fields.items() if key != "hash"}, 64)


def _parse(line: bytes, place: str) -> Entry | Fault:
    try:
        fields = json.loads(line)
        if isinstance(fields, dict) and isinstance(fields.get("format"), int) and fields["format"] > FORMAT:
            return Fault("newer", f"{place} has format {fields['format']}, newer than this version. Upgrade.")
        entry = Entry.model_validate(fields)
    except (ValueError, RecursionError):
        return Fault("damaged", f"{place} is damaged.")
    if entry.hash != _content_hash(fields):
        return Fault("edited", f"{place} (entry {entry.id}) was edited after it was written.")
    return entry
