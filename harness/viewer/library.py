"""The logs folder as the viewer reads it: each file once, and again only when it has changed.

It reads nothing outside the logs folder, even if a ledger entry or a symbolic link points there.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

from harness.analysis.history.result import History
from harness.analysis.summary import RunSummary
from harness.api.history import history
from harness.errors import HarnessError
from harness.records import RunHeader
from harness.store.ledger import Entry
from harness.store.listed import is_listed
from harness.store.runs import Run
from harness.store.uses import Uses
from harness.workflows.context import Context
from harness.workflows.corrections import is_outdated
from harness.workflows.labelling import Queue
from harness.workflows.lists.base import Lists
from harness.workflows.lists.opening import entry_items
from harness.workflows.lists.runs import RunItems
from harness.workflows.lists.verdicts import VerdictItems
from harness.workflows.summaries import listed_summary

T = TypeVar("T")


class NotFound(HarnessError):
    """An address that names nothing in the logs folder."""


def _stamp(path: Path) -> tuple[int, int, int] | None:
    stat = path.stat() if path.exists() else None
    return stat and (stat.st_ino, stat.st_size, stat.st_mtime_ns)


class _Memo:
    """The most recently used values, each good for as long as its files stay as they were."""

    def __init__(self, size: int) -> None:
        self._size, self._lock = size, threading.Lock()
        self._values: OrderedDict[object, tuple[object, Any]] = OrderedDict()

    def get(self, key: object, paths: Iterable[Path], make: Callable[[], T]) -> T:
        stamp = list(map(_stamp, paths))
        kept = self._values.get(key)
        if kept is None or kept[0] != stamp:
            kept = stamp, make()
        with self._lock:
            self._values[key] = kept
            self._values.move_to_end(key)
            if len(self._values) > self._size:
                self._values.popitem(last=False)
        return cast(T, kept[1])


class Library:
    def __init__(self, logs: str | Path | None) -> None:
        self.context = Context({"logs": logs})
        self.logs = self.context.logs
        self._large, self._small = _Memo(6), _Memo(10_000)
        self._runs: WeakValueDictionary[object, Run] = WeakValueDictionary()
        """Those that a verdict's pages hold whole, by path and stamp, so that their own pages need no copy."""

    def ledger(self) -> tuple[list[Entry], list[str]]:
        """The entries, oldest first, and what is wrong with each line that holds none."""
        path = self._inside(self.logs.ledger.path)
        entries, faults = self._small.get("ledger", [path], self.logs.ledger.read)
        return entries, [fault.message for fault in faults]

    def entry(self, id: str) -> Entry:
        entries = self.ledger()[0]
        found = entries[-1:] if id == "latest" else [e for e in entries if e.hash.startswith(id)]
        if len(found) != 1:
            raise NotFound(f'The ledger has {"several entries starting" if found else "no entry"} "{id}".')
        return found[0]

    def items(self, entry: Entry) -> Lists:
        self._require_labels_inside()

        def opened() -> Lists:
            source = entry_items(self.context, entry)
            for run in source.match.both if isinstance(source, VerdictItems) else ():
                if (stamp := _stamp(run.path)) and stamp[1] == run.size:
                    self._runs[run.path, stamp] = run
            return source

        return self._large.get(("items", entry.hash), self._logs_of(entry), opened)

    def is_outdated(self, entry: Entry) -> bool:
        """Not known, and so false, if that would take reading outside the folder."""
        with suppress(HarnessError):
            self._require_labels_inside()
            paths = [*self._logs_of(entry), *sorted(self.logs.root.glob("labels/*.jsonl"))]
            return self._small.get(("outdated", entry.hash), paths, lambda: is_outdated(self.logs, entry))
        return False

    def queue(self, entry: Entry) -> Queue:
        return self._queue(entry.hash, self._logs_of(entry), lambda: entry)

    def run_queue(self, id: str) -> Queue:
        path = self._run_path(id)
        return self._queue(id, [path], lambda: self._open(path))

    def _queue(self, id: str, paths: list[Path], subject: Callable[[], Entry | Run]) -> Queue:
        queue = self._large.get(("queue", id), paths, lambda: Queue(self.logs, subject()))
        for path in queue.paths:
            self._inside(path)
        return queue

    def run_paths(self) -> list[Path]:
        """Newest first."""
        paths = self.logs.root.glob("runs/*.jsonl")
        return sorted(paths, key=lambda path: path.lstat().st_mtime, reverse=True)

    def summary(self, path: Path) -> RunSummary | None:
        return self._small.get(path, [self._inside(path)], lambda: listed_summary(self.context, path))

    def listed_runs(self) -> list[Path]:
        return list(filter(is_listed, self.run_paths()))

    def run(self, id: str) -> RunItems:
        self._require_labels_inside()
        path, judgings = self._run_path(id), sorted(self.logs.root.glob("judgings/*.jsonl"))
        items = self._large.get(path, [path, *judgings], lambda: RunItems(self.context, self._open(path)))
        for log in items.match.logs if items.match else ():
            self._inside(log.path)
        return items

    def tasks(self) -> list[str]:
        """Those that have runs, the last run first."""
        headers = self.logs.headers("runs", RunHeader)
        return list(dict.fromkeys(header.task.name for path, header in headers if is_listed(path)))

    def history(self, task: str) -> History:
        paths = [
            self._inside(path) for path, h in self.logs.headers("runs", RunHeader) if h.task.name == task
        ]
        # Any other name could be that of a task's file, which would be loaded.
        if not paths:
            raise NotFound(f'There is no run of a task "{task}".')
        uses = Uses(self.logs.root).path
        return self._large.get(("history", task), [*paths, uses], lambda: history(task, logs=self.logs.root))

    def _run_path(self, id: str) -> Path:
        if (path := next((path for path in self.run_paths() if path.stem == id), None)) is None:
            raise NotFound(f'There is no run "{id}".')
        return self._inside(path)

    def _require_labels_inside(self) -> None:
        for path in self.logs.root.glob("labels/**/*.jsonl"):
            self._inside(path)

    def _open(self, path: Path) -> Run:
        return self._runs.get((path, _stamp(path))) or Run.open(path)

    def _logs_of(self, entry: Entry) -> list[Path]:
        paths = [self._inside(self.logs.root / evidence.path) for evidence in entry.evidence]
        # Labels are left out, or each new one would have the runs read again.
        return [path for path in paths if not path.is_relative_to(self.logs.root / "labels")]

    def _inside(self, path: Path) -> Path:
        """A ledger can come from anyone's branch, and a link can point anywhere."""
        if not path.resolve().is_relative_to(self.logs.root.resolve()):
            raise HarnessError(
                f"{path} is outside the logs folder, where the viewer does not read. "
                "Use `harness show` or `harness report`."
            )
        return path
