"""Handing work to the runner."""

import logging
import sys
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from typing import Any, Literal

from harness.analysis.checks.provenance import self_grading
from harness.analysis.compare.result import Activity
from harness.errors import BudgetSpent, InputError
from harness.judges import Judge
from harness.models import Model
from harness.models.keys import refuse_keys
from harness.plugins.modules import note_imports
from harness.plugins.reach import note_run_ended
from harness.records import Item, Source
from harness.runner.calls import Caller
from harness.runner.executors import Executor, LocalExecutor
from harness.runner.schedule import Finished, schedule
from harness.runner.work import PendingJudging, PendingRun, Work
from harness.scorers.sandbox import sandbox
from harness.store.cache import ReplyCache
from harness.store.log import Log
from harness.tasks.grading import Grading
from harness.workflows.blocking import blocking
from harness.workflows.conditions import watch_conditions
from harness.workflows.context import Context


def check_models(context: Context, models: Collection[Model], items: Sequence[Item[Any]]) -> None:
    """Refuse a model that lacks a key, a price or these items, before any is called."""
    for model in models:
        model.remote = context.cluster is not None
        model.check(items)
    Caller(context.limits, None).check(models)


def check_judges(
    context: Context, judges: Collection[Judge], systems: Sequence[Source], items: Sequence[Item[Any]]
) -> None:
    refuse_keys([source.definition for source in (*systems, *(judge.source for judge in judges))])
    check_models(context, [model for judge in judges for model in judge.models], items)
    for reason in self_grading(systems, [judge.source for judge in judges]):
        logging.getLogger("harness").warning("%s", reason.message)


def permit_code(context: Context, grading: Grading) -> str | None:
    """The isolation in force, if any scorer runs programs."""
    refuse_keys([scorer.source.model_dump() for scorer in grading.all_scorers])
    if not any(scorer.runs_code for scorer in grading.all_scorers):
        return None
    if context.cluster is None:
        confinement, obstacle = sandbox()
    else:
        from harness.runner.cluster.executor import cluster_sandbox

        confinement, obstacle = blocking(cluster_sandbox)(context.cluster)
    if obstacle:
        logging.getLogger("harness").warning("Programs are not confined: %s", obstacle)
    if not context.allow_code:
        raise InputError(
            f"This task runs programs that a model wrote ({confinement}). Add --allow-code to permit it."
        )
    return confinement


def _executor(context: Context, pending_runs: Sequence[PendingRun]) -> Executor:
    if context.cluster is None:
        return LocalExecutor()
    from harness.runner.cluster.executor import ClusterExecutor

    coding = (
        pending for pending in pending_runs if any(scorer.runs_code for scorer in pending.grading.all_scorers)
    )
    promised = next((pending.run.header.isolation for pending in coding), None)
    return ClusterExecutor(context.cluster, promised, runs_code=promised is not None)


async def execute(
    context: Context,
    items: Iterable[Item[Any]],
    total: int,
    pending_runs: Sequence[PendingRun] = (),
    judgings: Sequence[PendingJudging] = (),
    *,
    step: Callable[[Work, Item[Any]], Awaitable[None]] = Work.complete,
    settled: Finished | None = None,
    writes_to: Collection[Log] = (),
) -> Activity:
    """Call `step` for each item. Stop early when the budget is spent, or when `settled` says so.

    `writes_to` are the logs that `step` writes, besides those of the runs and the judgings.
    """
    done = 0
    watch = watch_conditions(context, [pending.run for pending in pending_runs if pending.system])
    stopped: Literal["settled", "budget"] | None = None

    def finished(id: str) -> bool:
        nonlocal done, stopped
        watch(id)
        done += 1
        if context.invocation.progress:
            context.invocation.progress(done, total, work.failed)
        if settled and not stopped and settled(id):
            stopped = "settled"
        return stopped is not None

    logs = [*(pending.run for pending in pending_runs), *(judged.log for judged in judgings), *writes_to]
    async with (
        context.logs.appending(logs),
        Caller(
            context.limits, ReplyCache(context.logs.cache), _executor(context, pending_runs), context.budget
        ) as caller,
    ):
        modules = set(sys.modules)
        work = Work(caller, pending_runs, judgings)
        try:
            await schedule(items, lambda item: step(work, item), context.limits.concurrency, finished)
        except BudgetSpent as error:
            if not context.ran_out:
                logging.getLogger("harness").warning("Stopped: %s", error)
            stopped, context.ran_out = "budget", True
        finally:
            note_imports(modules)
            note_run_ended()
    return Activity(
        calls=caller.calls,
        cached=caller.reused + work.copied,
        resumed=work.resumed,
        failed=work.failed,
        stopped=stopped,
        fresh=context.fresh,
        old_replies=work.old_replies,
        oldest=work.oldest or None,
    )


def total_activity(steps: Iterable[Activity | None]) -> Activity | None:
    """Of the steps of one command. Only the first can have asked a system."""
    if not (activities := list(filter(None, steps))):
        return None
    counts = {
        key: sum(getattr(a, key) for a in activities) for key in ("calls", "cached", "resumed", "failed")
    }
    stopped = next((a.stopped for a in reversed(activities) if a.stopped), None)
    return activities[0].model_copy(update=counts | {"stopped": stopped})
