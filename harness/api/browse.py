"""`harness list`, `show` and `ledger`: reading what is recorded."""

import logging
from pathlib import Path
from typing import Unpack

from harness.analysis.compare.succession import superseding
from harness.analysis.result import Result
from harness.analysis.trace import trace
from harness.errors import HarnessError
from harness.store.runs import Run
from harness.workflows.context import Context, Options
from harness.workflows.entries import find_entry, recorded_result
from harness.workflows.importing import resolve_run
from harness.workflows.results import LedgerList, Recorded, RunList, summaries
from harness.workflows.verdicts import recorded_runs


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
    later = superseding(entries)
    return LedgerList(
        entries=[
            Recorded(
                **e.model_dump(include=set(Recorded.model_fields) - {"verdict", "superseded_by"}),
                id=e.id,
                verdict=e.result.get("verdict"),
                superseded_by=later[e.id].id if e.id in later else None,
            )
            for e in entries
        ]
    )


def show(name: str | Path, item: str | None = None, **options: Unpack[Options]) -> Result:
    """A run or a ledger entry; or, with `item`, that item's full trace in it."""
    context = Context(options)
    if entry := find_entry(context.logs, name):
        if item is None:
            return recorded_result(entry, context.logs.ledger.entries()).kept_in(context.logs.root)
        if entry.kind == "gate":
            return trace(item, [resolve_run(context, entry.result["run"])])
        match = recorded_runs(context.logs, entry)
        return trace(item, [match.baseline, match.candidate], match.judging)
    run = resolve_run(context, name)
    return summaries(context, [run])[0] if item is None else trace(item, [run])
