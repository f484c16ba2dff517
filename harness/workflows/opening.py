"""Opening the log that a definition leads to, and starting it if it is new."""

import hashlib
import platform
import subprocess
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from harness.records import Header, JudgingHeader, Record, RunHeader, Source
from harness.store import jsonl
from harness.store.folder import Logs
from harness.store.judgings import Judging
from harness.store.runs import Run

H = TypeVar("H", bound=Header)


def open_run(logs: Logs, draft: RunHeader, records: Iterable[Record], *, fresh: bool = False) -> Run:
    """`draft` defines the run, and its id is filled in here. `records` are read only if the run is new."""
    header = identify(logs, draft, fresh)
    return Run.open(_start(logs, logs.run_path(header.id), header, records))


def open_judging(
    logs: Logs,
    baseline: Run,
    candidate: Run,
    judge: Source,
    records: Iterable[Record] = (),
    *,
    fresh: bool = False,
) -> Judging:
    header = identify(
        logs, JudgingHeader(id="", baseline=baseline.id, candidate=candidate.id, judge=judge), fresh
    )
    return Judging.open(_start(logs, logs.judging_path(header.id), header, records))


def content_hash(records: Iterable[Record]) -> str:
    """A hash of records that ignores their order."""
    total = sum(int.from_bytes(hashlib.sha256(jsonl.encode(record)).digest()[:16]) for record in records)
    return f"{total % 2**128:032x}"


def identify(logs: Logs, draft: H, fresh: bool) -> H:
    """A header with the id of the log that it defines."""
    # Defaults are left out, so that a field added later keeps the ids of earlier runs.
    definition = draft.model_dump(exclude={"created", "versions", "commit"}, exclude_defaults=True)
    return draft.model_copy(update={"id": logs.id_for(definition, fresh=fresh)})


def _start(logs: Logs, path: Path, header: Header, records: Iterable[Record]) -> Path:
    logs.prepare()
    if not path.exists():
        lines: Iterator[Record] = chain([header.model_copy(update=_provenance(Path.cwd()))], records)
        jsonl.create(path, lines)
    return path


@cache
def _provenance(folder: Path) -> dict[str, Any]:
    versions = {name: version(name) for name in ("fair-harness", "inspect-ai")}
    try:
        described = subprocess.run(
            ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"],
            cwd=folder,
            capture_output=True,
            text=True,
            check=False,
        ).stdout
    except OSError:
        described = ""
    return {"versions": versions | {"python": platform.python_version()}, "commit": described.strip() or None}
