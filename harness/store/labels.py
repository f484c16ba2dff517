"""A file of labels."""

from collections.abc import Callable, Iterable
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
        """The bytes that were last read."""
        self._lock = lock

    def lines(self) -> list[tuple[bytes, Label]]:
        """Every record with the line that holds it, those replaced or taken back too."""
        if not self.path.exists():
            return []
        records, data = list(jsonl.read(self.path, _LABEL)), self.path.read_bytes()
        self.size = records[-1][1] if records else 0
        return [(data[start:end], label) for start, end, label in records]

    def current(self) -> list[Label]:
        return last_words(label for _, label in self.lines())

    def add(self, labels: Iterable[Label], current: Callable[[], Iterable[Label]] | None = None) -> None:
        """Store the labels that are not among the `current` ones, by default this file's own."""
        with self._lock, closing(jsonl.Appender(self.path)) as appender:
            known = {(subject(label), label.value, label.note) for label in (current or self.current)()}
            for label in labels:
                if (subject(label), label.value, label.note) not in known:
                    appender.append(label)
            self.size = appender.size


def last_words(labels: Iterable[Label]) -> list[Label]:
    """Each rater's last label for the same replies, oldest first, without those that were taken back."""
    latest: dict[tuple[object, ...], Label] = {}
    for label in sorted(labels, key=lambda label: label.created):
        latest.pop(subject(label), None)
        latest[subject(label)] = label
    return [label for label in latest.values() if label.value is not None]


def subject(label: Label) -> tuple[object, ...]:
    """Equal for two labels if the later one replaces the earlier."""
    return label.item, label.rater, label.run, label.measure, label.random, *(label.replies or ())
