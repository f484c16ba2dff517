"""The logs folder: where each file lives, and who may write it."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Iterable
from contextlib import ExitStack, asynccontextmanager
from functools import cached_property
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from harness.errors import InputError
from harness.records import JudgingHeader, digest
from harness.store import jsonl
from harness.store.judgings import Judging
from harness.store.labels import Labels
from harness.store.ledger import Evidence, Ledger
from harness.store.log import Log, hash_prefix, read_header
from harness.store.runs import Run

GIT_FILES = {
    ".gitignore": "# Git keeps the ledger and the labels.\nruns/\njudgings/\nlocks/\ncache.sqlite*\n",
    ".gitattributes": "# Two branches' lines are both kept, byte for byte.\n*.jsonl merge=union -text\n",
}


class Logs:
    def __init__(self, root: str | Path | None = None) -> None:
        self.root = Path(root or os.environ.get("HARNESS_LOGS") or "logs")
        if self.root.is_file():
            raise InputError(f"{self.root} is a file. Give --logs a folder, such as logs.")
        self.cache = self.root / "cache.sqlite"

    def prepare(self) -> None:
        """Make the folder, before anything is written to it."""
        with jsonl.writing(self.root):
            (self.root / "locks").mkdir(parents=True, exist_ok=True)
            for name, text in GIT_FILES.items():
                if not (self.root / name).exists():
                    _write_whole(self.root / name, text)

    def run_path(self, id: str) -> Path:
        return self.root / "runs" / f"{id}.jsonl"

    def judging_path(self, id: str) -> Path:
        return self.root / "judgings" / f"{id}.jsonl"

    def id_for(self, definition: object, *, fresh: bool = False) -> str:
        """The id of the latest log with this definition, or with `fresh` of a new one beside it."""
        ids = (digest([definition, generation]) for generation in count())
        latest = following = next(ids)
        while self.run_path(following).exists() or self.judging_path(following).exists():
            latest, following = following, next(ids)
        return following if fresh else latest

    def run_paths(self) -> list[Path]:
        """Oldest first."""
        return self._oldest_first("runs")

    def find_run(self, name: str | Path) -> Run:
        """A run by its id, the start of its id, or its log's path."""
        if Path(name).is_file():
            return Run.open(Path(name))
        found = [path for path in self.run_paths() if name and path.stem.startswith(str(name))]
        if len(found) > 1:
            raise InputError(
                f'"{name}" starts several ids: {", ".join(p.stem for p in found)}. Give more of it.'
            )
        if not found:
            raise InputError(
                f'"{name}" is neither a file nor a run in {self.root}. `harness list` shows the runs.'
            )
        return Run.open(found[0])

    def latest_judging(self, first: str, second: str) -> Judging | None:
        """Of two runs, whichever was the baseline."""
        for path in reversed(self._oldest_first("judgings")):
            header = read_header(path)[0]
            if isinstance(header, JudgingHeader) and {header.baseline, header.candidate} == {first, second}:
                return Judging.open(path)
        return None

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.root / "ledger.jsonl", self._lock("ledger"))

    def labels(self, baseline: str, candidate: str) -> Labels:
        return Labels(self.root / "labels" / f"{baseline}-{candidate}.jsonl", self._lock("labels"))

    def given_labels(self, content: object) -> Labels:
        """A copy of the labels that came with one command, named by their content."""
        return self.labels("given", digest(content))

    def evidence(self, path: Path, size: int) -> Evidence:
        name = Path(os.path.relpath(path, self.root)).as_posix()
        return Evidence(path=name, bytes=size, sha256=hash_prefix(path, size))

    @asynccontextmanager
    async def appending(self, logs: Iterable[Log]) -> AsyncIterator[None]:
        """Be the only writer of these logs, waiting for any other to finish."""
        with ExitStack() as stack:
            # One order for all, or two commands could each hold what the other waits for.
            for log in sorted(logs, key=lambda log: log.path):
                lock = self._lock(log.path.stem)
                await _acquire(lock, log.path)
                stack.callback(lock.release)
                stack.enter_context(log.appending())
            yield

    def _oldest_first(self, folder: str) -> list[Path]:
        files = filter(Path.is_file, self.root.glob(f"{folder}/*.jsonl"))
        return sorted(files, key=lambda path: path.stat().st_mtime)

    def _lock(self, name: str) -> FileLock:
        return FileLock(self.root / "locks" / f"{name}.lock")


def _write_whole(path: Path, text: str) -> None:
    try:
        path.write_text(text)
    except OSError:
        # Left empty by a full disk, it would never be written again.
        path.unlink(missing_ok=True)
        raise


async def _acquire(lock: FileLock, path: Path) -> None:
    for attempt in count():
        try:
            lock.acquire(blocking=False)
        except Timeout:
            if not attempt:
                logging.getLogger("harness").warning("Waiting for another process that is writing %s.", path)
            await asyncio.sleep(0.2)
        else:
            return
