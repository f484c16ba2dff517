"""The labels that people gave to the items of one comparison."""

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter

from harness.records import Label
from harness.store import jsonl

_LABEL = TypeAdapter(Label)


class Labels:
    def __init__(self, path: Path, lock: FileLock) -> None:
        self.path = path
        self.size = 0
        """The bytes that `current` last read."""
        self._lock = lock

    def current(self) -> list[Label]:
        """Each rater's last word on each item, oldest first, without the labels that were taken back."""
        if not self.path.exists():
            return []
        latest: dict[tuple[str, str, str | None, bool], Label] = {}
        lines = list(jsonl.read(self.path, _LABEL))
        self.size = lines[-1][1] if lines else 0
        for label in sorted((label for _, _, label in lines), key=lambda label: label.created):
            key = (label.item, label.rater, label.run, label.random)
            latest.pop(key, None)
            latest[key] = label
        return [label for label in latest.values() if label.value is not None]

    def add(self, labels: Iterable[Label]) -> None:
        """Store the labels that are not there yet."""
        with self._lock, closing(jsonl.Appender(self.path)) as appender:
            known = {_content(label) for label in self.current()}
            for label in labels:
                if _content(label) not in known:
                    appender.append(label)


def _content(label: Label) -> tuple[object, ...]:
    return label.item, label.rater, label.run, label.random, label.value
