"""The share of a queue's items that every rater labels. It lies with the labels, so Git merges it as it does them."""

from contextlib import closing
from pathlib import Path

from pydantic import Field, TypeAdapter

from harness.errors import InputError
from harness.records import FORMAT, Stored, now
from harness.store import jsonl
from harness.store.folder import Logs

USUAL_OVERLAP = 0.2


class _Setting(Stored):
    format: int = FORMAT
    overlap: float = Field(ge=0, le=1)
    created: str = Field(default_factory=now)


def read_overlap(path: Path) -> float:
    """The one that was set last."""
    settings = [each for _, _, each in jsonl.read(path, TypeAdapter(_Setting))] if path.exists() else []
    return max(settings, key=lambda each: each.created).overlap if settings else USUAL_OVERLAP


def write_overlap(logs: Logs, path: Path, share: float) -> None:
    if not 0 <= share <= 1:
        raise InputError(f"An overlap of {share:.0%} is not possible. Give one from 0% to 100%.")
    logs.prepare()
    with logs.labels_lock, closing(jsonl.Appender(path)) as appender:
        appender.append(_Setting(overlap=share))
