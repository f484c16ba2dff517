"""`harness list`, `show` and `ledger`: reading what is recorded."""

import logging
from pathlib import Path
from typing import Any, Unpack

from harness.analysis.agreement import Agreement
from harness.analysis.audit import Audit
from harness.analysis.comparison import Comparison
from harness.analysis.diagnosis import Diagnosis
from harness.analysis.leaderboard import Leaderboard
from harness.analysis.plan import Plan
from harness.analysis.registration import Registration
from harness.analysis.result import Frozen, Result
from harness.analysis.summary import RunSummary
from harness.analysis.trace import trace
from harness.errors import HarnessError, InputError
from harness.store.folder import Logs
from harness.store.ledger import Entry, Evidence
from harness.store.runs import Run
from harness.workflows.context import Context, Options
from harness.workflows.importing import resolve_run
from harness.workflows.results import summaries
from harness.workflows.verdicts import Match

RESULTS: dict[str, type[Result]] = {
    "verdict": Comparison,
    "leaderboard": Leaderboard,
    "audit": Audit,
    "agreement": Agreement,
    "plan": Plan,
    "diagnosis": Diagnosis,
    "registration": Registration,
}
"""What each kind of ledger entry holds."""


class RunList(Result):
    """Every run in the logs folder."""

    runs: list[RunSummary]

    def rows(self) -> list[Frozen]:
        return list(self.runs)


class Recorded(Frozen):
    id: str
    created: str
    kind: str
    summary: str
    verdict: str | None
    note: str | None
    command: str | None
    evidence: list[Evidence]
    result: dict[str, Any]


class LedgerList(Result):
    entries: list[Recorded]

    def rows(self) -> list[Frozen]:
        return list(self.entries)


def list_runs(**options: Unpack[Options]) -> RunList:
    context = Context(options)
    found = []
    for path in context.logs.run_paths():
        try:
            found += summaries(context, [Run.open(path)])
        except HarnessError as error:
            logging.getLogger("harness").warning("%s", error)
    return RunList(runs=sorted(found, key=lambda run: run.created))


def list_entries(**options: Unpack[Options]) -> LedgerList:
    entries = Context(options).logs.ledger.entries()
    return LedgerList(
        entries=[Recorded(**dict(e), id=e.id, verdict=e.result.get("verdict")) for e in entries]
    )


def show(name: str | Path, item: str | None = None, **options: Unpack[Options]) -> Result:
    """A run or a ledger entry; or, with `item`, that item's full trace in it."""
    context = Context(options)
    if entry := find_entry(context.logs, name):
        if item is None:
            return recorded_result(entry)
        match = Match.of(context.logs, entry)
        return trace(item, [match.baseline, match.candidate], match.judging)
    run = resolve_run(context, name)
    return summaries(context, [run])[0] if item is None else trace(item, [run])


def find_entry(logs: Logs, name: str | Path) -> Entry | None:
    """The ledger entry that a name stands for, unless it names a file or a run."""
    text = str(name)
    if Path(name).exists() or any(path.stem.startswith(text) for path in logs.run_paths()):
        return None
    known = text == "latest" or any(entry.hash.startswith(text) for entry in logs.ledger.entries())
    if not known and text.isalnum():
        raise InputError(
            f'"{text}" is neither a file nor a run nor a ledger entry in {logs.root}. '
            "`harness list` shows the runs, and `harness ledger` the entries."
        )
    return logs.ledger.find(text) if known else None


def recorded_result(entry: Entry) -> Result:
    if entry.kind not in RESULTS:
        raise HarnessError(f"Entry {entry.id} is a {entry.kind}, which this version cannot show. Upgrade.")
    return RESULTS[entry.kind].model_validate(entry.result | {"entry": entry.id})
