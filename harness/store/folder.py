"""The logs folder: where each file lives, and who may write it."""

import asyncio
import logging
import os
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from harness.errors import HarnessError, InputError
from harness.records import Header, JudgingHeader, RunHeader, digest
from harness.store import format_1, index, jsonl
from harness.store.judgings import Judging, TwoRuns
from harness.store.labels import Labels
from harness.store.ledger import Ledger
from harness.store.log import Log, read_header
from harness.store.runs import Run
from harness.store.uses import Uses

H = TypeVar("H", bound=Header)

GIT_FILES = {
    ".gitignore": "# Git keeps the ledger and the labels.\nruns/\njudgings/\nlocks/\ncache.sqlite*\n",
    ".gitattributes": "# Two branches' lines are both kept, byte for byte.\n*.jsonl merge=union -text\n",
}


class Logs:
    def __init__(self, root: str | Path | None = None) -> None:
        self.root = Path(root or self.default())
        if self.root.is_file():
            raise InputError(f"{self.root} is a file. Give --logs a folder, such as logs.")
        self.cache = self.root / "cache.sqlite"

    @staticmethod
    def default() -> Path:
        return Path(os.environ.get("HARNESS_LOGS") or "logs")

    def prepare(self) -> None:
        """Make the folder, before anything is written to it."""
        with jsonl.writing(self.root):
            (self.root / "locks").mkdir(parents=True, exist_ok=True)
            for name, text in GIT_FILES.items():
                if not (self.root / name).exists():
                    _write_whole(self.root / name, text)
        index.prune(self.root)

    def run_path(self, id: str) -> Path:
        return self.root / "runs" / f"{id}.jsonl"

    def judging_path(self, id: str) -> Path:
        return self.root / "judgings" / f"{id}.jsonl"

    def generations(self, definition: object) -> tuple[list[Path], str]:
        """The logs with this definition, oldest first, and the id that the next one would have."""
        found: list[Path] = []
        while True:
            id = digest([definition, len(found)])
            if not (path := next(filter(Path.exists, (self.run_path(id), self.judging_path(id))), None)):
                return found, id
            found.append(path)

    def unfinished_mark(self, id: str) -> Path:
        """A file that exists while a log begun with --fresh waits for its command to end."""
        return self.root / "locks" / f"{id}.unfinished"

    def run_paths(self) -> list[Path]:
        """Oldest first."""
        return self._oldest_first("runs")

    def find_run(self, name: str | Path) -> Run:
        """A run by its id, the start of its id, or its log's path."""
        if Path(name).is_file():
            return Run.open(Path(name))
        name = (name == "latest" and self.latest_run()) or name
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

    def latest_run(self) -> str | None:
        """The id of the run that was made or asked for last, unless a ledger entry came after it."""
        asked = [(use.created, use.run) for use in Uses(self.root).read()[-1:]]
        made = [(h.created, h.id) for path in self.run_paths()[-1:] if (h := self.run_header(path.stem))]
        recorded = max((entry.created for entry in self.ledger.entries()), default="")
        created, id = max([*asked, *made], default=("", ""))
        return id if created > recorded and self.run_path(id).exists() else None

    def headers(self, folder: str, shape: type[H]) -> list[tuple[Path, H]]:
        """Of the logs in a folder, the latest begun first. One that cannot be read is left out."""
        found: list[tuple[Path, H]] = []
        for path in self._oldest_first(folder):
            with suppress(HarnessError, OSError):
                if isinstance(header := read_header(path)[0], shape):
                    found.append((path, header))
        return sorted(found, key=lambda each: each[1].created)[::-1]

    def run_header(self, id: str) -> RunHeader | None:
        """None if that run is not here."""
        with suppress(HarnessError, OSError):
            if id.isalnum() and isinstance(header := read_header(self.run_path(id))[0], RunHeader):
                return header
        return None

    def are_like(self, ids: Sequence[str], runs: TwoRuns) -> bool:
        """Whether two ids are those of these runs, or of others with the same names on the same task."""
        if set(ids) in ({run.id for run in runs}, {run.header.lineage for run in runs}):
            return True
        names = [h and (h.task.name, h.system.name) for h in map(self.run_header, ids)]
        return set(names) == {(run.header.task.name, run.name) for run in runs}

    def are_reversed(self, ids: Sequence[str], runs: TwoRuns) -> bool:
        """Whether the first of two ids stands for the candidate's system, or the second for the baseline's."""

        def likeness(id: str, run: Run) -> int:
            header = self.run_header(id)
            named = [header.system == run.header.system, header.system.name == run.name] if header else []
            return sum([id in (run.id, run.header.lineage), *named])

        straight, crossed = (sum(map(likeness, ids, order)) for order in (runs, runs[::-1]))
        return crossed > straight

    def runs_by_id(self, ids: Sequence[str], known: TwoRuns) -> TwoRuns | None:
        """Two runs, from among those already open or from the folder. None if one is not here."""
        by_id = {run.id: run for run in known}
        if not all(id in by_id or self.run_header(id) for id in ids):
            return None
        first, second = (by_id.get(id) or Run.open(self.run_path(id)) for id in ids)
        return first, second

    def judgings_like(self, runs: TwoRuns) -> list[tuple[Path, JudgingHeader]]:
        """The judgings that may hold judgments of these runs' replies, the latest begun first."""
        found = self.headers("judgings", JudgingHeader)
        return [(path, h) for path, h in found if self.are_like((h.baseline, h.candidate), runs)]

    def judging(self, path: Path, runs: TwoRuns, end: int | None = None) -> Judging:
        """A judging, as far as it is of these runs' replies."""
        header, made_for = read_header(path)[0], None
        if isinstance(header, JudgingHeader) and header.format == 1:
            named = self.runs_by_id((header.baseline, header.candidate), runs)
            made_for = named if named and all(format_1.was_judged(r.header, header) for r in named) else None
        return Judging.open(path, end, runs, made_for)

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.root / "ledger.jsonl", self._lock("ledger"))

    def labels(self, *runs: str) -> Labels:
        """The file of preferences between a baseline and a candidate, or of grades for one run."""
        return Labels(self.root / "labels" / f"{'-'.join(runs)}.jsonl", self.labels_lock)

    @property
    def labels_lock(self) -> FileLock:
        return self._lock("labels")

    def grade_paths(self) -> list[Path]:
        """The files of labels for one run's replies. Releases that know no criteria do not read these."""
        return sorted(p for p in self.root.glob("labels/*.jsonl") if p.stem.isalnum() and p.is_file())

    def overlap_path(self, *runs: str) -> Path:
        return self.root / "labels" / "overlap" / f"{'-'.join(runs)}.jsonl"

    def label_paths(self) -> list[Path]:
        """The files of labels that were collected, for any two runs."""
        paths = sorted(filter(Path.is_file, self.root.glob("labels/*-*.jsonl")))
        return [path for path in paths if re.fullmatch(r"(?!given-)\w+-\w+", path.stem)]

    def draw_path(self, id: str) -> Path:
        return self.root / "labels" / "draws" / f"{id}.jsonl"

    def given_labels(self, content: object) -> Labels:
        """A copy of the labels that came with one command, named by their content."""
        return self.labels("given", digest(content))

    @asynccontextmanager
    async def appending(self, logs: Sequence[Log]) -> AsyncIterator[None]:
        """Be the only writer of these logs, waiting for any other to finish. Give runs before their judgings."""
        with ExitStack() as stack:
            # One order for all, or two commands could each hold what the other waits for.
            for log in sorted(logs, key=lambda log: log.path):
                lock = self._lock(log.path.stem)
                await _acquire(lock, log.path)
                stack.callback(lock.release)
            for log in logs:
                stack.enter_context(log.appending())
            yield

    def is_being_written(self, id: str) -> bool:
        """Whether a command is at work on a log, however long ago it last wrote to it."""
        lock = self._lock(id)
        try:
            if id.isalnum() and Path(lock.lock_file).is_file():
                with lock.acquire(blocking=False):
                    return False
        except OSError as error:
            return isinstance(error, Timeout)
        return False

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
            # The viewer takes the lock for an instant, to see whether it is free.
            if attempt == 1:
                logging.getLogger("harness").warning("Waiting for another process that is writing %s.", path)
            await asyncio.sleep(0.2)
        else:
            return
