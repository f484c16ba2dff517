"""Results into the ledger, with hashes of the data behind them, and out again."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from harness.analysis.agree.result import Agreement
from harness.analysis.audit.result import Audit
from harness.analysis.compare.format_1 import with_checks
from harness.analysis.compare.result import Comparison, Successor
from harness.analysis.compare.succession import superseding
from harness.analysis.diagnose.result import Diagnosis
from harness.analysis.gate.floors import Floors
from harness.analysis.gate.suite import Suite
from harness.analysis.leaderboard.result import Leaderboard
from harness.analysis.plan.result import Plan
from harness.analysis.registration import Registration
from harness.analysis.result import Result
from harness.analysis.units import one
from harness.errors import HarnessError, InputError
from harness.store.binding import LabelFile
from harness.store.evidence import CitedFile, examine, line_marks
from harness.store.folder import Logs
from harness.store.ledger import Entry
from harness.store.log import Log, hash_prefix, read_header
from harness.workflows.context import Context

R = TypeVar("R", bound=Result)

RESULTS: dict[str, type[Result]] = {
    "verdict": Comparison,
    "leaderboard": Leaderboard,
    "gate": Floors,
    "suite": Suite,
    "audit": Audit,
    "agreement": Agreement,
    "plan": Plan,
    "diagnosis": Diagnosis,
    "registration": Registration,
}
"""What each kind of ledger entry holds."""


def record(
    context: Context, kind: str, summary: str, result: R, evidence: Iterable[Log | LabelFile] = ()
) -> R:
    """Returns the result with its `entry` set."""
    logs = context.logs
    logs.prepare()
    entry = logs.ledger.append(draft(context, kind, summary, result, evidence))
    cited = entry.model_copy(update={"command": None}) if _retried_in_vain(logs, entry) else entry
    return result.recorded_as(cited).kept_in(logs.root)


def _retried_in_vain(logs: Logs, entry: Entry) -> bool:
    """Whether the same command left the same failures before, so that it is no use as the next step."""

    def outcome(each: Entry) -> list[object]:
        return [each.command, *map(each.result.get, ("baseline", "candidate", "floors", "remedy"))]

    if (entry.result.get("remedy") or {}).get("action") != "retry":
        return False
    found = [outcome(each) for each in logs.ledger.entries('"retry"')]
    return found.count(found[-1]) > 1


def draft(
    context: Context, kind: str, summary: str, result: Result, evidence: Iterable[Log | LabelFile]
) -> Entry:
    return Entry(
        kind=kind,
        summary=summary,
        note=context.note,
        command=context.invocation.command,
        evidence=[_evidence(context.logs, source) for source in evidence if source.size],
        result=result.model_dump(exclude={"entry", "next", "superseded_by", "labels_since"}),
    )


def _evidence(logs: Logs, source: Log | LabelFile) -> CitedFile:
    path, size = source.path, source.size
    name = Path(os.path.relpath(path, logs.root)).as_posix()
    if isinstance(source, LabelFile):
        return CitedFile(path=name, bytes=size, sha256=hash_prefix(path, size), lines=line_marks(path, size))
    return CitedFile(path=name, bytes=size, sha256=source.sha256(size), started=read_header(path)[0].created)


def cited_path(logs: Logs, entry: Entry, evidence: CitedFile) -> Path:
    """Where a log of an entry is. One that was edited would pass for the evidence behind the entry's figures."""
    path = logs.root / evidence.path
    state = examine(path, evidence)
    if state in ("absent", "other"):
        raise InputError(f"{path} is gone, as entry {entry.id} knew it. Restore it, or repeat the command.")
    if state != "intact":
        raise InputError(f"{path} has changed since entry {entry.id} was recorded. Restore it.")
    return path


def find_entry(logs: Logs, name: str | Path) -> Entry | None:
    """The ledger entry that a name stands for, unless it names a file or a run.

    "latest" is the newest entry, and stands for a run only while the ledger is empty.
    """
    text = str(name)
    if Path(name).exists() or any(path.stem.startswith(text) for path in logs.run_paths()):
        return None
    if text == "latest" and (run := logs.latest_run()):
        if not logs.ledger.heads():
            return None
        notice = "This is the newest ledger entry, but run %s came after it. Give that id for the run."
        logging.getLogger("harness").warning(notice, run)
    known = text == "latest" or any(entry.hash.startswith(text) for entry in logs.ledger.entries())
    if not known and text.isalnum():
        raise InputError(
            f'"{text}" is neither a file nor a run nor a ledger entry in {logs.root}. '
            "`harness list` shows the runs, and `harness ledger` the entries."
        )
    return logs.ledger.find(text) if known else None


def recorded_result(entry: Entry, entries: Iterable[Entry] = ()) -> Result:
    """Given the ledger's `entries`, a verdict says which of them supersedes it."""
    if entry.kind not in RESULTS:
        raise HarnessError(f"Entry {entry.id} is {one(entry.kind)}, which this version cannot show. Upgrade.")
    if entry.kind == "verdict":
        return recorded_comparison(entry, entries)
    return RESULTS[entry.kind].model_validate(entry.result).recorded_as(entry)


def recorded_comparison(entry: Entry, entries: Iterable[Entry] = ()) -> Comparison:
    if entry.kind != "verdict":
        raise InputError(
            f"Entry {entry.id} is {one(entry.kind)}, not a verdict. `harness ledger` lists them all."
        )
    later = superseding(entries).get(entry.id)
    result = Comparison.model_validate(entry.result | {"superseded_by": later and _successor(later)})
    result = result.recorded_as(entry)
    return with_checks(result) if entry.format == 1 else result


def _successor(entry: Entry) -> Successor:
    gate = entry.result.get("gate")
    return Successor(
        entry=entry.id, verdict=entry.result.get("verdict", "unknown"), gate=gate and gate.get("outcome")
    )


def find_verdict(context: Context, name: str | Path) -> Entry | None:
    if name != "latest":
        return find_entry(context.logs, name)
    # The newest entry of all is often the diagnosis or plan just before this one.
    if verdicts := [entry for entry in context.logs.ledger.entries() if entry.kind == "verdict"]:
        return verdicts[-1]
    raise InputError("The ledger holds no verdict yet. Make one by giving `harness compare` two runs.")
