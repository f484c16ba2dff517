"""What a run settles before any model is called: its examples, the order of its choices, and its metric."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.analysis.corpus.choosing import check_items, corpus_of, implied
from harness.analysis.metrics import Metric
from harness.analysis.pairs import require_one_order
from harness.errors import InputError
from harness.records import Item
from harness.store.runs import Run
from harness.store.tables import TableOptions
from harness.store.tables.items import choice_index_of
from harness.tasks.examples import Examples, needed_rows
from harness.tasks.items import Items, ItemTable
from harness.tasks.shuffling import shuffled_items
from harness.tasks.systems import ReadySystem
from harness.tasks.task import JudgeSpec, Task, item_type
from harness.workflows.job import Job


def examples_for(
    task: Task, table: str | Path | None, shots: int | None, seed: int | None, options: TableOptions
) -> Examples | None:
    """`table` and `shots` override the task's. The table is read as the items are."""
    table, shots = table or task.examples, task.shots if shots is None else shots
    if shots is not None and shots < 0:
        raise InputError(f"--shots cannot be {shots}. Give 0 or more.")
    if shots and not table:
        raise InputError(f"There is no table to take {shots} examples from. Add --examples FILE.")
    if not table or shots == 0:
        return None
    if not str(table).lower().endswith((".xlsx", ".xlsm")):
        options = replace(options, sheet=None)
    if task.items[0].choices and (own := getattr(task.items, "table", None)):
        options = replace(options, usual_index=choice_index_of(own.path, own.options))
    source = ItemTable(table, options)
    rows: Sequence[Item[Any]] = Items(needed_rows(source, shots), item_type(type(task)), source.place)
    if seed is not None:
        rows = shuffled_items(rows, seed, source.place, quietly=True)
    return Examples(table, rows, source.place, shots)


def items_for(
    task: Task, limit: int | None, seed: int | None, systems: Sequence[ReadySystem]
) -> Sequence[Item[Any]]:
    items = task.items[:limit]
    if seed is None:
        return items
    if not any(item.choices for item in task.items):
        raise InputError(
            f'--shuffle reorders choices, and {task.name} has no "choices" column. '
            "Map one with --column choices=NAME, or leave it out."
        )
    for system in systems:
        if system.model.recorded:
            raise InputError(
                f"The replies in {system.source.name} were not given to shuffled choices, so their letters would "
                "be graded against the wrong ones. Leave out --shuffle."
            )
    return shuffled_items(items, seed, task.place)


def scorer_for(metric: Metric, judges: Sequence[JudgeSpec], measures: Mapping[str, JudgeSpec]) -> str | None:
    """Where none is named, BLEU and chrF bring their own, since an exact match says nothing of a translation."""
    if metric.reads_replies and judges:
        raise InputError(f"{metric.name} does not apply to a judge's grades. Give the judge as a --measure.")
    first = str(next(iter(measures.values()), "")).partition(":")[0]
    return metric.name if metric.reads_replies and first != metric.kind else None


def check_before_judging(name: str, runs: Sequence[Run], *, is_pairwise: bool) -> None:
    """Refuse finished runs on which a judge would be paid for nothing. `name` is the metric's."""
    metric = Metric.parse(name)
    if name != "mean" and (is_pairwise or not (metric.is_mean or metric.kind == "macro")):
        answers = "a pairwise judge's picks" if is_pairwise else "a judge's grades"
        raise InputError(f"{name} does not apply to {answers}. Leave out --metric.")
    for run in runs:
        corpus_of(metric, [runs[0], run])
        if is_pairwise:
            require_one_order(runs[0], run)


def check_metrics(job: Job, asked: Metric) -> None:
    """Refuse a metric that could not be computed, whatever the replies."""
    grading = job.grading
    metrics = [implied(asked, [[scorer.source for scorer in grading.scorers]])]
    if grading.judges and not metrics[0].is_mean and metrics[0].kind != "macro":
        raise InputError(f"{metrics[0].name} does not apply to a judge's grades. Leave out one of the two.")
    if asked.kind == "macro-f1" and grading.bounds != (0, 1):
        raise InputError("macro-f1 needs a scorer that gives 1 for the right class. Leave out --scorer.")
    metrics += [implied(Metric(), [[measure.grader]]) for measure in grading.declared.values()]
    for metric in (metric for metric in metrics if not metric.is_mean):
        if job.stop_early:
            raise InputError(
                f"{metric.name} has no interval that holds after an early stop. Leave out --stop-early."
            )
        check_items(metric, job.items, job.task.place)
