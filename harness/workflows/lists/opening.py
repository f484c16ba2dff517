"""The lists of whatever a name stands for."""

from pathlib import Path

from harness.analysis.diagnose.result import Diagnosis
from harness.analysis.gate.floors import Floors
from harness.analysis.leaderboard.result import Leaderboard
from harness.analysis.units import one
from harness.errors import InputError
from harness.store.ledger import Entry
from harness.store.runs import Run
from harness.workflows.context import Context
from harness.workflows.entries import cited_path, find_entry, recorded_result
from harness.workflows.importing import resolve_run
from harness.workflows.lists.audits import AuditItems
from harness.workflows.lists.base import Lists
from harness.workflows.lists.diagnoses import DiagnosisItems
from harness.workflows.lists.leaderboards import LeaderboardItems
from harness.workflows.lists.runs import RunItems
from harness.workflows.lists.verdicts import VerdictItems


def has_items(entry: Entry) -> bool:
    """Whether an entry is of a kind that has lists. Its logs may still be gone."""
    is_listed = entry.kind in ("verdict", "audit", "gate", "leaderboard", "diagnosis")
    return is_listed and bool(entry.evidence) and entry.result.get("basis") != "votes"


def entry_items(context: Context, entry: Entry) -> Lists:
    logs = context.logs
    if not has_items(entry):
        remedy = (
            "Name the entry of one of its tasks." if entry.kind == "suite" else "Name a verdict or a run."
        )
        raise InputError(f"Entry {entry.id} is {one(entry.kind)} that holds no items to list. {remedy}")
    if entry.kind in ("verdict", "audit"):
        return (VerdictItems if entry.kind == "verdict" else AuditItems)(logs, entry)
    result, first = recorded_result(entry), entry.evidence[0]
    if isinstance(result, Leaderboard):
        return LeaderboardItems(context, entry, result)
    if isinstance(result, Diagnosis):
        return DiagnosisItems(logs, entry, result)
    assert isinstance(result, Floors)
    return RunItems(context, Run.open(cited_path(logs, entry, first), first.bytes))


def named_items(context: Context, name: str | Path) -> tuple[str, Lists]:
    """The id of the entry or run, and its lists."""
    if entry := find_entry(context.logs, name):
        return entry.id, entry_items(context, entry)
    run = resolve_run(context, name)
    return run.id, RunItems(context, run)
