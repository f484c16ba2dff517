"""The folder `index/`: what was worked out from large logs, so that they need not be parsed again.

It is derived, and may be deleted. A file in it that is damaged, or is of another log or of other code, is ignored.
"""

import hashlib
import os
import pickle
import sys
import uuid
from collections.abc import Generator
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import Any

LEAST_BYTES = 50_000
"""Of a log that the index lacks. Less is parsed in a few milliseconds."""

_PLAIN_DATA = {
    "array": {"array", "_array_reconstructor"},
    "collections": {"defaultdict"},
    "harness.store.measures": {"MeasureKey"},
    "harness.store.packed": {"Places", "Rows", "shared_ids"},
    "harness.store.picks": {"JudgmentSummary", "PairJudgments", "Picks"},
    "harness.store.runs": {"ProbeKey"},
    "harness.store.summaries": {"ItemSummaries", "MeasureGrades"},
    "harness.store.tally": {"Tally"},
}
_LOG_FOLDERS = ("runs", "judgings")
_HASH_BYTES = 32
_IGNORE_ALL = b"# Derived from the logs, and safe to delete.\n*\n"


class _DataOnly(pickle.Unpickler):
    """A logs folder can come from anyone, so a file in it may name only classes that hold data."""

    def find_class(self, module: str, name: str) -> Any:
        if name not in _PLAIN_DATA.get(module, ()):
            raise pickle.UnpicklingError(f"{module}.{name}")
        return super().find_class(module, name)


@cache
def code_hash() -> str:
    """Of all our source, since any of it could change what is worked out."""
    sha = hashlib.sha256(f"{sys.version} {sys.byteorder}".encode())
    for folder, _, names in sorted(os.walk(Path(__file__).parent.parent)):
        for name in sorted(name for name in names if name.endswith(".py")):
            sha.update(Path(folder, name).read_bytes())
    return sha.hexdigest()


def beside(log: Path, what: str) -> Path | None:
    """Where something is kept for a log. One that lies in no logs folder has no such place."""
    is_in_a_folder = log.parent.name in _LOG_FOLDERS
    return log.parent.parent / "index" / f"{log.stem}.{what}" if is_in_a_folder else None


def reading(path: Path | None) -> "closing[Generator[Any, None, None]]":
    """The values that `write` stored, one at a time. There are none if the file cannot be trusted."""

    def values() -> Generator[Any, None, None]:
        if not (path and path.is_file()):
            return
        with suppress(Exception), path.open("rb") as file:  # Unpickling can raise anything.
            is_whole = file.read(_HASH_BYTES) == hashlib.file_digest(file, "sha256").digest()
            file.seek(_HASH_BYTES)
            if is_whole and _DataOnly(file).load() == code_hash():
                while True:
                    yield _DataOnly(file).load()

    return closing(values())


def write(path: Path, *values: object) -> None:
    """Whole or not at all. A folder that cannot be written to goes without an index."""
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    with suppress(OSError):
        if not _claim(path.parent):
            return
        try:
            with draft.open("x+b") as file:
                file.seek(_HASH_BYTES)
                for value in (code_hash(), *values):
                    pickle.dump(value, file, protocol=5)
                file.seek(_HASH_BYTES)
                hash = hashlib.file_digest(file, "sha256").digest()
                file.seek(0)
                file.write(hash)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def prune(root: Path) -> None:
    """Delete what a logs folder's index holds for logs that are gone."""
    with suppress(OSError):
        # Listed before the logs are, since another process may be adding both.
        files = list((root / "index").iterdir())
        logs = {path.stem for folder in _LOG_FOLDERS for path in root.glob(f"{folder}/*.jsonl")}
        orphans = [path for path in files if path.stem not in logs and not path.name.startswith(".")]
        for path in orphans if orphans and _claim(root / "index") else ():
            path.unlink()


def _claim(folder: Path) -> bool:
    """Whether the folder is ours. Outside a logs folder, or with a user's own files in it, it is left alone."""
    if folder.is_symlink() or not any(folder.with_name(name).exists() for name in ("locks", "ledger.jsonl")):
        return False
    folder.mkdir(exist_ok=True)
    if not (folder / ".gitignore").is_file() and not any(folder.iterdir()):
        (folder / ".gitignore").write_bytes(_IGNORE_ALL)
    return (folder / ".gitignore").read_bytes() == _IGNORE_ALL
