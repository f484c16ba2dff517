"""`harness run` on an Inspect task: Inspect runs it, and its logs are imported and compared."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from harness.analysis.compare.result import Activity
from harness.analysis.metrics import Metric
from harness.bridges import inspect_log
from harness.bridges.inspect_names import split_task
from harness.bridges.measures import choose_measures
from harness.errors import InputError, unknown
from harness.models.prices import has_price
from harness.records import Source, digest
from harness.store.arrays import status_counts
from harness.store.runs import Run
from harness.workflows.conditions import no_price, require_measured, require_names
from harness.workflows.context import Context
from harness.workflows.importing import import_peer


async def run_inspect(
    context: Context,
    task: object,
    models: Sequence[object],
    *,
    samples: int | None = None,
    limit: int | None = None,
    settings: Mapping[str, Any] | None = None,
    **others: object,
) -> tuple[list[Run], Activity]:
    """One run for each model. `others` are the command's remaining flags, which are refused if they are set."""
    _refuse_flags(context, others)
    if not models:
        raise InputError("Name a model: -m MODEL.")
    from harness.bridges.inspect_tasks import Evaluation, load_task, measure_names, scorer_names
    from harness.models.inspect import InspectModel

    systems = [InspectModel(model) for model in models]
    if len({digest(system.source.model_dump()) for system in systems}) < len(systems):
        raise InputError("The same model is given twice. Name different ones.")
    loaded = load_task(task)
    wanted = split_task(task)[2] if isinstance(task, str | Path) else ""
    names = scorer_names(loaded)
    for name in (
        name.strip() for name in wanted.split(",") if name.strip().partition(".")[0] not in ("", *names)
    ):
        raise InputError(f"{loaded.name}: {unknown('scorer', name, names)}")
    if not (wanted or context.optional) and (measures := measure_names(loaded)):
        require_names(context.rule, measures)
    if "seconds" in context.rule.conditioned:
        raise InputError(
            "An Inspect task cannot be gated on seconds: its times include start-up and scoring, which fall "
            "unevenly on the systems. Guard tokens or cost instead."
        )
    for system in systems if "cost" in context.rule.conditioned else ():
        if not has_price(system.source, context.limits.prices):
            raise no_price(context.rule, system.source)
    job = Evaluation(loaded, samples or loaded.epochs or 1, limit, settings or {}, context.limits)
    Metric.parse(context.rule.metric).require(job.epochs, loaded.name)
    sandboxes = {sandbox.type for sandbox in (loaded.sandbox, *(s.sandbox for s in job.dataset)) if sandbox}
    if "local" in sandboxes and not context.allow_code:
        raise InputError(
            "This task lets a model run commands here, unconfined. Add --allow-code to permit it."
        )
    total, done = len(job.dataset[:limit]) * job.epochs * len(systems), 0

    def tick(finished: int) -> None:
        nonlocal done
        done += finished
        if context.invocation.progress:
            context.invocation.progress(done, total, 0)

    context.logs.prepare()
    runs, resumed, definition = [], 0, job.fingerprint()
    for system in systems:
        folder = _folder(context, definition, system.source)
        unsent = {"unsent": job.unsent(system)}
        log, kept = await job.complete(system, folder, tick)
        resumed += kept
        found = inspect_log.read(folder, log)
        [run] = choose_measures(loaded.name, found, wanted, context.rule.conditioned).values()
        runs.append(import_peer(context, replace(run, system=system.source, header={**run.header, **unsent})))
        logging.getLogger("harness").warning(
            "Inspect's own logs of %s are in %s.", system.source.name, folder
        )
        require_measured(context, runs[-1:])
    failed = sum(status_counts(run).total() - status_counts(run)["ok"] for run in runs)
    return runs, Activity(calls=sum(system.calls for system in systems), resumed=resumed, failed=failed)


def _refuse_flags(context: Context, others: Mapping[str, object]) -> None:
    limits = {name: getattr(context.limits, name) is not None for name in ("rpm", "max_calls", "max_cost")}
    names = ("columns", "encoding", "sheet", "header", "values")
    table = {name: getattr(context.table, name) for name in names}
    table["choice_index"] = context.table.choice_index is not None
    for name, value in {**others, **limits, **table, "scheduler": context.cluster}.items():
        if value:
            flag = name if name.startswith("max") else name.removesuffix("s")
            remedy = (
                "Run without it, then use `harness score`."
                if flag in ("scorer", "judge", "measure", "recheck")
                else "Leave it out."
            )
            raise InputError(f"--{flag.replace('_', '-')} does not apply to an Inspect task. {remedy}")


def _folder(context: Context, definition: str, system: Source) -> Path:
    """Where Inspect's logs of this evaluation lie: the latest place, or a new one for a new --fresh."""
    names = (digest([definition, system.model_dump(), generation]) for generation in count())
    folders = (context.logs.root / "runs" / "inspect" / name for name in names)
    latest = following = next(folders)
    while following.exists():
        latest, following = following, next(folders)
    folder = latest if context.may_go_on(latest.name) else following
    context.open(folder.name)
    return folder
