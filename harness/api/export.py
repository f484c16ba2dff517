"""`harness export`: a run as a table, or as an Inspect log; a leaderboard as a table or LaTeX."""

import logging
import shlex
from pathlib import Path
from typing import Unpack

from harness.analysis.filters import ItemFilter
from harness.analysis.result import Remedy
from harness.analysis.summary import summarise
from harness.api.arguments import READING, Named, entry_or_run, uses
from harness.api.items import listed
from harness.api.report import report
from harness.bridges.reading import read_peer, read_traces, split_choice
from harness.bridges.table_export import full_table, short_table
from harness.errors import InputError
from harness.store.jsonl import is_log
from harness.store.runs import Run
from harness.store.tables import TableOptions, column_names, is_table, write_table
from harness.store.tables.columns import NAMES
from harness.workflows.context import Context, Options
from harness.workflows.entries import find_entry, recorded_result
from harness.workflows.importing import resolve_run
from harness.workflows.lists.result import ItemList, item_table
from harness.workflows.results import Written

_TABLES = (".csv", ".tsv", ".jsonl", ".xlsx")
_INSPECT_LOGS = (".eval", ".json")
_QUICK_EVAL = 3000


@uses("level", "prices", *READING)
def export(run: Named, out: str | Path, *, full: bool = False, **options: Unpack[Options]) -> Written:
    """Write a run as a table with one row for each sample, or as an Inspect log (.eval or .json).

    `full` adds to a table each item's input, target and metadata, every measure, and what each reply took.
    A leaderboard, or its entry in the ledger, has one row for each system, and may also be LaTeX (.tex). What
    `items` returned, or any other entry, has one row for each item.

    >>> import harness
    >>> task = harness.Task(items=[{"input": f"{n} + {n}?", "target": 2 * n} for n in range(50)])
    >>> harness.export(harness.run(task, "mock"), "samples.csv").files
    ['samples.csv']
    """
    if Path(out).suffix.lower() == ".tex":
        return report(run, out=out, **options)
    context, path = Context(options), Path(out)
    name = run.source if isinstance(run, ItemList) else entry_or_run(run)
    if path.suffix.lower() not in (*_TABLES, *_INSPECT_LOGS):
        raise InputError(
            f"{out}: cannot write this kind of file. End the name in {', '.join(_TABLES + _INSPECT_LOGS)}, "
            "or for a leaderboard in .tex."
        )
    if _is_evidence(context, path, split_choice(name)[0]):
        raise InputError(
            f"{out} holds results or is kept for them, and is never overwritten. Choose another name."
        )
    if _is_input(path):
        raise InputError(
            f"{out} is a table of yours, or a list that may be a judge's examples. "
            "Choose another name, or delete it."
        )
    entry = None if isinstance(run, ItemList) else find_entry(context.logs, name)
    if entry and entry.kind == "leaderboard":
        rows = [{k: v for k, v in row.items() if v is not None} for row in recorded_result(entry).to_rows()]
        write_table(out, list({column: None for row in rows for column in row}), rows)
        return Written(files=[str(out)])
    if entry or isinstance(run, ItemList):
        listed_items = run if isinstance(run, ItemList) else listed(name, ItemFilter(), None, **options)
        if not listed_items.items:
            raise InputError("No item meets this filter, so there is nothing to write.")
        write_table(out, *item_table(listed_items.items))
        return Written(files=[str(out)])
    found = resolve_run(context, name)
    if path.suffix.lower() in _INSPECT_LOGS:
        return _export_log(context, found, path)
    write_table(out, *(full_table(found, context.limits.prices) if full else short_table(found)))
    return Written(files=[str(out)])


def _is_evidence(context: Context, out: Path, source: Path) -> bool:
    target, root = out.resolve(), context.logs.root.resolve()
    if any(target.is_relative_to(root / name) for name in ("ledger.jsonl", "runs", "judgings", "labels")):
        return True
    if not target.is_file():
        return False
    try:
        return (
            target == source.resolve()
            or target.suffix == ".eval"
            or is_log(target)
            or bool(read_peer(target) or read_traces(target, TableOptions()))
        )
    except InputError:  # Another tool's file, though not one that can be imported.
        return True


def _is_input(out: Path) -> bool:
    try:
        names = set(column_names(out, TableOptions())) if is_table(out) and out.is_file() else set()
    except InputError:
        return False
    return bool(names & NAMES) and not {"sample", "status"} <= names


def _export_log(context: Context, run: Run, path: Path) -> Written:
    from harness.bridges.inspect_export import write_log

    summary = summarise(run, level=context.rule.level)
    if path.suffix.lower() == ".eval" and summary.total > _QUICK_EVAL:
        logging.getLogger("harness").warning("Inspect writes a large .eval slowly. A .json takes seconds.")
    write_log(run, summary, path)
    return Written(
        files=[str(path)],
        remedy=Remedy(action="view", command=f"inspect view --log-dir {shlex.quote(str(path.parent))}"),
    )
