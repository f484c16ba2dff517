"""Telling what a name stands for, where a diagnosis or a plan takes several kinds of thing."""

from collections.abc import Sequence
from pathlib import Path

from harness.analysis.compare.result import Rule
from harness.analysis.pairs import RunPair
from harness.analysis.units import one
from harness.errors import InputError
from harness.store.judgings import Judging
from harness.store.ledger import Entry
from harness.store.log import read_header
from harness.store.runs import Run
from harness.store.tables import column_names, is_table
from harness.tasks.loading import load_task
from harness.tasks.task import Task
from harness.workflows.context import Context, Options
from harness.workflows.entries import find_verdict, recorded_comparison
from harness.workflows.importing import import_pairs, resolve_run
from harness.workflows.judging import recall
from harness.workflows.verdicts import recorded_runs

Name = str | Path


def compared_runs(
    context: Context, names: Sequence[Name], pairs: Name | None, options: Options
) -> tuple[list[Run], Judging | None]:
    """The runs and judgments that the names stand for. A verdict's entry also sets the rule's defaults."""
    if pairs:
        match = import_pairs(context, pairs)
    elif len(names) == 1 and (entry := find_verdict(context, names[0])):
        if entry.kind == "leaderboard":
            runs_named = ", ".join(
                f"{row['run']} ({row['name']})" for row in entry.result["leaderboard"] if row["run"]
            )
            remedy = (
                f"Give one or two of its runs: {runs_named}." if runs_named else "Its votes hold no items."
            )
            raise InputError(f"Entry {entry.id} is a leaderboard, not a verdict. {remedy}")
        context.rule = inherited_rule(entry, context, options)
        match = recorded_runs(context.logs, entry)
    else:
        runs = [resolve_run(context, name) for name in names]
        if len(runs) == 1:
            return runs, None
        match = RunPair(runs[0], runs[1])
    return [match.baseline, match.candidate], recall(context, match).judging


def verdict_or_run(context: Context, name: Name) -> Entry | Run:
    """What has labels. The gate of one system stands for its run."""
    if (entry := find_verdict(context, name)) is None:
        return resolve_run(context, name)
    if entry.kind == "gate":
        return resolve_run(context, entry.result["run"])
    if entry.kind != "verdict":
        raise InputError(
            f"Entry {entry.id} is {one(entry.kind)}, and labels are for a verdict or a run. "
            "`harness ledger` and `harness list` show those."
        )
    return entry


def inherited_rule(entry: Entry, context: Context, options: Options) -> Rule:
    """A verdict's own rule, but for the flags that are given now."""
    chosen = {key: value for key, value in context.rule if options.get(key) not in (None, ())}
    return recorded_comparison(entry).rule.model_copy(update=chosen)


def task_or_run(context: Context, source: Name | Task) -> Task | Run:
    if isinstance(source, Task):
        return source
    if Path(source).is_file():
        is_run = is_table(source) and (
            _has_header(Path(source)) or "score" in column_names(source, context.table)
        )
    else:
        is_run = any(path.stem.startswith(str(source)) for path in context.logs.run_paths())
    return resolve_run(context, source) if is_run else load_task(source, context.table)


def _has_header(path: Path) -> bool:
    try:
        return path.suffix == ".jsonl" and bool(read_header(path))
    except InputError:
        return False
