"""`harness show` and `ledger`: reading what is recorded."""

from pathlib import Path
from typing import Unpack

from harness.analysis.compare.result import Comparison
from harness.analysis.compare.succession import superseding
from harness.analysis.filters import ItemFilter
from harness.analysis.result import Result
from harness.workflows.context import Context, Options
from harness.workflows.corrections import is_outdated, with_labels_since
from harness.workflows.entries import find_entry, recorded_result
from harness.workflows.importing import resolve_run
from harness.workflows.judging_progress import judged_summary, latest_judging
from harness.workflows.lists.opening import named_items
from harness.workflows.results import LedgerList, Recorded


def list_entries(**options: Unpack[Options]) -> LedgerList:
    logs = Context(options).logs
    entries = logs.ledger.entries()
    later = superseding(entries)
    return LedgerList(
        entries=[
            Recorded(
                **e.model_dump(include=set(Recorded.model_fields) - {"verdict", "superseded_by"}),
                id=e.id,
                verdict=e.result.get("verdict"),
                superseded_by=later[e.id].id if e.id in later else None,
                outdated=e.id not in later and is_outdated(logs, e),
            )
            for e in entries
        ]
    )


def show(
    name: str | Path, item: str | None = None, wanted: ItemFilter | None = None, **options: Unpack[Options]
) -> Result:
    """A run or a ledger entry; or, with `item`, that item's full trace in the list that `wanted` chooses."""
    context = Context(options)
    if item is not None:
        return named_items(context, name)[1].trace_of(item, wanted or ItemFilter())
    if entry := find_entry(context.logs, name):
        result = recorded_result(entry, context.logs.ledger.entries())
        if isinstance(result, Comparison):
            result = with_labels_since(context.logs, entry, result)
        return result.kept_in(context.logs.root)
    run = resolve_run(context, name)
    return judged_summary(context, run, latest_judging(context.logs, run))
