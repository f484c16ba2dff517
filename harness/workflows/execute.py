"""Handing work to the runner."""

import asyncio
import logging
import sys
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any, Literal

from harness.analysis.checks.provenance import self_grading
from harness.analysis.compare.result import Activity
from harness.errors import BudgetSpent, InputError
from harness.judges import Judge
from harness.models import Model
from harness.models.keys import refuse_keys
from harness.models.unsent import notice_unsent
from harness.plugins.modules import note_imports
from harness.plugins.reach import note_run_ended
from harness.records import Item, Source
from harness.runner.batching import items_ahead
from harness.runner.calls import Caller
from harness.runner.executors import Executor, LocalExecutor
from harness.runner.schedule import Finished, schedule
from harness.runner.subjects import subjects_of
from harness.runner.trial import MOST_ITEMS, Trial
from harness.runner.work import PendingJudging, PendingRun, Work
from harness.scorers.sandbox import sandbox
from harness.store.cache import ReplyCache
from harness.store.log import Log
from harness.tasks.grading import Grading
from harness.workflows.blocking import blocking
from harness.workflows.conditions import watch_conditions
from harness.workflows.context import Context

_READ_AHEAD = 500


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
    for judge in judges:
        judge.check_models()
        for model, settings in judge.known_settings():
            note_unsent(context, judge.source, model, settings)
    for reason in self_grading(systems, [judge.source for judge in judges]):
        logging.getLogger("harness").warning("%s", reason.message)


def note_unsent(
    context: Context,
    user: Source,
    model: Model,
    settings: Mapping[str, Any],
    tools: Sequence[Mapping[str, Any]] = (),
) -> None:
    """Say which settings of a system or judge never reach one of its models, and keep them for its log."""
    by_model = context.unsent.setdefault(user.identity, {})
    name = user.name if model.source.models == user.models else f"{model.source.name} (for {user.name})"
    if name not in by_model and (unsent := notice_unsent(name, model, settings, tools)):
        by_model[name] = unsent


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
    tried: Collection[str] = (),
) -> Activity:
    """Call `step` for each item, after a trial. Stop early when the budget is spent, or when `settled` says so.

    `writes_to` are the logs that `step` writes, besides those of the runs and the judgings. `tried` are the ids
    of the items that `try_out` has completed.
    """
    watch = watch_conditions(context, [pending.run for pending in pending_runs if pending.system])
    done, is_settled = 0, False
    limits = context.limits
    # Items that are begun ahead would be paid for in vain by a run that stops before its end.
    may_stop = settled or limits.max_calls is not None or limits.max_cost is not None
    width = limits.concurrency + (0 if may_stop else items_ahead(limits.concurrency))
    # The trial chooses among all the items if they are in memory, and else among the first.
    rest = iter(() if isinstance(items, Sequence) else items)
    first = items if isinstance(items, Sequence) else list(islice(rest, _READ_AHEAD))

    async def complete_all(work: Work) -> None:
        def finished(id: str) -> bool:
            nonlocal done, is_settled
            watch(id)
            done += 1
            if context.invocation.progress:
                context.invocation.progress(done, total, work.failed)
            is_settled = is_settled or bool(settled and settled(id))
            return is_settled

        def complete(item: Item[Any]) -> Awaitable[None]:
            return asyncio.sleep(0) if item.id in tried else trial.begun.get(item.id) or step(work, item)

        async with _trial(work, () if tried else first, step, in_order=settled is not None) as trial:
            await trial.run()
            await schedule(chain(first, rest), complete, width, finished)

    activity = await _working(context, pending_runs, judgings, writes_to, complete_all)
    return activity.model_copy(update={"stopped": activity.stopped or ("settled" if is_settled else None)})


async def try_out(
    context: Context,
    items: Sequence[Item[Any]],
    pending_runs: Sequence[PendingRun],
    judgings: Sequence[PendingJudging],
    *,
    in_order: bool,
) -> tuple[Activity, set[str]]:
    """Only the trial, for work that must wait for other work. Gives the ids of the items that it completed."""
    tried: set[str] = set()

    async def only_trial(work: Work) -> None:
        async with _trial(work, items, Work.complete, in_order=in_order) as trial:
            await trial.run()
        tried.update(trial.begun)

    return await _working(context, pending_runs, judgings, (), only_trial), tried


def _trial(
    work: Work,
    items: Sequence[Item[Any]],
    step: Callable[[Work, Item[Any]], Awaitable[None]],
    *,
    in_order: bool,
) -> Trial:
    subjects = list(subjects_of(work, rechecks=len(items) > MOST_ITEMS))
    return Trial(subjects, items, partial(step, work), work.caller.limits.concurrency, in_order=in_order)


async def _working(
    context: Context,
    pending_runs: Sequence[PendingRun],
    judgings: Sequence[PendingJudging],
    writes_to: Collection[Log],
    action: Callable[[Work], Awaitable[None]],
) -> Activity:
    """Take an action with the logs, the cache and the executor open, until it ends or the budget is spent."""
    stopped: Literal["budget"] | None = None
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
            await action(work)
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
    """Of the steps of one command."""
    if not (activities := list(filter(None, steps))):
        return None
    keys = ("calls", "cached", "resumed", "failed", "old_replies", "saved")
    counts = {key: sum(getattr(each, key) for each in activities) for key in keys}
    stopped = next((each.stopped for each in reversed(activities) if each.stopped), None)
    oldest = min((each.oldest or "" for each in activities if each.old_replies), default="")
    return activities[0].model_copy(update=counts | {"stopped": stopped, "oldest": oldest or None})
