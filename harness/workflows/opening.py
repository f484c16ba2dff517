"""Opening the log that a definition leads to, and starting it if it is new."""

import hashlib
import logging
import platform
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from harness.plugins.identity import OWN_CODE
from harness.plugins.reads import are_unchanged
from harness.records import FORMAT, Header, JudgingHeader, Judgment, Record, RunHeader, Source
from harness.store import jsonl
from harness.store.earlier import REGRADED_FROM, is_superseded
from harness.store.folder import Logs
from harness.store.format_1 import as_defined
from harness.store.judgings import Judging, TwoRuns, bound
from harness.store.log import files_read, read_header
from harness.store.runs import Run
from harness.store.uses import Use, Uses
from harness.workflows.commits import current_commit
from harness.workflows.context import Context

H = TypeVar("H", bound=Header)

_COMMANDS: WeakKeyDictionary[Context, str] = WeakKeyDictionary()
"""An id for each command under way, by which its runs are known to have been made side by side."""

_VERSIONS: dict[str, Any] = {
    "system": {"version"},
    "judge": {"version"},
    "scorers": {"__all__": {"version"}},
    "measures": {"__all__": {"grader": {"version"}}},
}


def open_run(
    context: Context,
    draft: RunHeader,
    records: Iterable[Record],
    accept: Callable[[Path], bool] | None = None,
) -> Run:
    """`draft` defines the run, and its id is filled in here. `records` are read only if the run is new."""
    header = locate(context, draft, accept)
    context.open(header.id)
    path = context.logs.run_path(header.id)
    if header.system.is_recorded or REGRADED_FROM in header.task.definition:
        return Run.open(_start(context.logs, path, header, records))
    reused, command = path.exists(), _COMMANDS.setdefault(context, uuid.uuid4().hex[:12])
    run = Run.open(_start(context.logs, path, header, records))
    commit = current_commit(context.logs.root) if reused else run.header.commit
    graders = str(header.model_dump(exclude={"system"}))
    own_code = {whole: own for whole, own in OWN_CODE.items() if whole in graders}
    Uses(context.logs.root).add(
        Use(run=run.id, commit=commit, command=command, reused=reused, own_code=own_code)
    )
    return run


def open_import(logs: Logs, draft: RunHeader, records: Iterable[Record]) -> Run:
    """Recorded results are the same however often they are read, so --fresh does not apply."""
    return open_run(Context({"logs": logs.root}), draft, records)


def open_judging(
    context: Context, runs: TwoRuns, judge: Source, recorded: Sequence[Judgment] = ()
) -> Judging:
    logs = context.logs
    context = Context({"logs": logs.root}) if recorded else context
    header = locate(context, judging_draft(runs[0].header, runs[1].header, judge))
    context.open(header.id)
    path = _start(logs, logs.judging_path(header.id), header, (bound(each, runs) for each in recorded))
    return logs.judging(path, runs)


def judging_draft(baseline: RunHeader, candidate: RunHeader, judge: Source) -> JudgingHeader:
    return JudgingHeader(id="", baseline=baseline.lineage, candidate=candidate.lineage, judge=judge)


def content_hash(records: Iterable[Record]) -> str:
    """A hash of records that ignores their order."""
    total = sum(int.from_bytes(hashlib.sha256(jsonl.encode(record)).digest()[:16]) for record in records)
    return f"{total % 2**128:032x}"


def locate(context: Context, draft: H, accept: Callable[[Path], bool] | None = None) -> H:
    """A header with the id of the log that the command continues, or else of the one that it begins.

    A log is continued if the files that users' code read for it are as they were, if our own graders are of
    the same versions, and if no --fresh has replaced its replies.
    """
    draft = _with_unsent(context, draft)
    existing, new_id = context.logs.generations(_definition(draft))
    origin = None
    for path in reversed(existing):
        if not context.may_go_on(path.stem):
            break
        if all(map(are_unchanged, files_read(path).values())) and (accept is None or accept(path)):
            old = read_header(path)[0]
            if isinstance(old, RunHeader) and is_superseded(context.logs, old):
                break
            if old.model_dump(include=_VERSIONS) == draft.model_dump(include=_VERSIONS):
                return draft.model_copy(update={"id": path.stem, "origin": old.origin, "fresh": old.fresh})
            if isinstance(old, RunHeader) and isinstance(draft, RunHeader) and old.system != draft.system:
                if path != existing[-1]:  # It was asked again already, and the files have changed since.
                    break
                logging.getLogger("harness").warning(
                    f"{old.system.name} is asked again, as run {old.id} has no record of the files that it read."
                )
            origin = None if context.fresh else old.lineage
            break
    return draft.model_copy(update={"id": new_id, "origin": origin, "fresh": context.fresh})


def _with_unsent(context: Context, draft: H) -> H:
    sources = [draft.judge]
    if isinstance(draft, RunHeader):
        sources += [draft.system, draft.recheck, *(each.grader for each in draft.measures.values())]
    found = [context.unsent.get(source.identity, {}) for source in sources if source]
    # A copy of a run that is graded again keeps those of its system and of the judges that stay.
    names = [source.name for source in sources if source]
    kept = {key: each for key, each in draft.unsent.items() if any(name in key for name in names)}
    return draft.model_copy(update={"unsent": kept | {key: each[key] for each in found for key in each}})


def _definition(draft: Header) -> dict[str, Any]:
    if isinstance(draft, RunHeader):
        draft = draft.model_copy(update={"scorers": list(map(as_defined, draft.scorers))})
    incidental = ("format", "created", "versions", "commit", "fresh", "origin", "unsent")
    left_out = _VERSIONS | dict.fromkeys(incidental, True)
    # Defaults are left out, so that a field added later keeps the ids of earlier runs.
    return draft.model_dump(exclude=left_out, exclude_defaults=True)


def _start(logs: Logs, path: Path, header: Header, records: Iterable[Record]) -> Path:
    if not path.exists():
        provenance = {"versions": _versions(), "commit": current_commit(logs.root), "format": FORMAT}
        lines: Iterator[Record] = chain([header.model_copy(update=provenance)], records)
        jsonl.create(path, lines)
    return path


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in ("fair-harness", "inspect-ai")} | {
        "python": platform.python_version()
    }
