"""Writing a result into the ledger, with hashes of the data behind it."""

from collections.abc import Iterable
from typing import TypeVar

from harness.analysis.result import Result
from harness.store.evidence import Evidence, line_marks
from harness.store.folder import Logs
from harness.store.labels import Labels
from harness.store.ledger import Entry
from harness.store.log import Log, read_header
from harness.workflows.context import Context

R = TypeVar("R", bound=Result)


def record(context: Context, kind: str, summary: str, result: R, evidence: Iterable[Log | Labels] = ()) -> R:
    """Returns the result with its `entry` set."""
    logs = context.logs
    logs.prepare()
    entry = Entry(
        kind=kind,
        summary=summary,
        note=context.note,
        command=context.invocation.command,
        evidence=[_evidence(logs, source) for source in evidence if source.size],
        result=result.model_dump(exclude={"entry", "next"}),
    )
    return result.model_copy(update={"entry": logs.ledger.append(entry).id})


def _evidence(logs: Logs, source: Log | Labels) -> Evidence:
    evidence = logs.evidence(source.path, source.size)
    if isinstance(source, Labels):
        return evidence.model_copy(update={"lines": line_marks(source.path, source.size)})
    return evidence.model_copy(update={"started": read_header(source.path)[0].created})
