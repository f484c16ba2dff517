"""From the arguments of `harness run` to a task that is loaded, and for which no call has been made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from harness.analysis.metrics import Metric
from harness.analysis.pairs import RunPair
from harness.bridges.inspect_names import is_inspect_task
from harness.errors import InputError
from harness.records import Item
from harness.tasks.examples import Examples
from harness.tasks.grading import Grading, is_open
from harness.tasks.loading import with_asking
from harness.tasks.systems import ReadySystem, choose_systems
from harness.tasks.task import JudgeSpec, Spec, System, Task, table_options, with_scorer
from harness.workflows.conditions import check_before_running
from harness.workflows.context import Context, Options, with_conditions, with_defaults
from harness.workflows.dry_run import dry_run_of
from harness.workflows.inspect_run import run_inspect
from harness.workflows.job import Job
from harness.workflows.logged import task_or_logged
from harness.workflows.outcome import check_size, finished
from harness.workflows.results import Runs
from harness.workflows.suite import ReadyTask
from harness.workflows.task_options import check_metrics, examples_for, items_for, scorer_for

T = TypeVar("T")

_NOT_FOR_INSPECT = (
    *("scorer", "judge", "recheck", "measures", "prompts", "system_prompts"),
    *("data", "stop_early", "dry_run"),
)


@dataclass(frozen=True)
class RunArguments:
    """What the command says of every one of its tasks."""

    models: list[Spec | System]
    scorer: Spec | None
    judge: list[JudgeSpec]
    recheck: JudgeSpec | None
    measures: Mapping[str, JudgeSpec]
    samples: int | None
    limit: int | None
    stop_early: bool
    dry_run: bool
    prompts: list[str]
    system_prompts: list[str]
    settings: dict[str, Any]
    data: str | Path | None
    examples: str | Path | None
    shots: int | None
    shuffle: int | None
    options: Options


def ready_task(task: object, given: RunArguments, asked: Context) -> ReadyTask:
    """`asked` holds the command's own options, without what a task adds to them."""
    return _of_inspect(task, given) if is_inspect_task(task) else _of_ours(task, given, asked)


def _of_ours(task: object, given: RunArguments, asked: Context) -> ReadyTask:
    templates = given.prompts, given.system_prompts
    asking = [*templates[0], *templates[1], *(each for each in given.models if isinstance(each, System))]
    reading = with_asking(with_scorer(asked.table, given.scorer), asking)
    loaded, models = task_or_logged(
        asked,
        task,
        reading,
        given.data,
        given.models,
        scorer=given.scorer,
        judges=given.judge,
        measures=given.measures,
        variants=max(1, len(templates[0])) * max(1, len(templates[1])),
    )
    chosen = choose_systems(loaded, models, *templates)
    context = Context(with_conditions(with_defaults(given.options, loaded), loaded, len(chosen)))
    seed = loaded.shuffle if given.shuffle is None else given.shuffle
    shown = examples_for(loaded, given.examples, given.shots, seed, table_options(dict(loaded), reading))
    systems = [ReadySystem(system, loaded, given.settings, context.table, shown) for system in chosen]
    items = items_for(loaded, given.limit, seed, systems)
    grading = _grading(loaded, items, given, Metric.parse(context.rule.metric), len(systems))
    job = Job(loaded, items, systems, grading, given.samples or loaded.samples, given.stop_early)
    return ReadyTask(
        context,
        partial(_check, context, job, shown),
        partial(_finish, context, job, given.dry_run),
        (loaded.name, len(items), items[0]),
        *grading.measure_names,
        try_out=None if given.dry_run else partial(job.try_out, context),
        askers=job.askers,
    )


def _grading(
    task: Task, items: Sequence[Item[Any]], given: RunArguments, metric: Metric, systems: int
) -> Grading:
    judges: list[JudgeSpec] = given.judge or listed(task.judge)
    measures = {**task.measures, **given.measures}
    # A judge named by the command replaces the task's scorer, unless the task has open items for it.
    replaces_scorer = (
        bool(given.judge) and not any(map(is_open, items)) and task.scorer not in ("pairwise", "rubric")
    )
    primary = (
        given.scorer or (None if replaces_scorer else task.scorer) or scorer_for(metric, judges, measures)
    )
    return Grading(items, task.place, primary, judges, systems, measures, given.recheck or task.recheck)


def _check(context: Context, job: Job, shown: Examples | None) -> None:
    check_metrics(job, Metric.parse(context.rule.metric))
    job.check(context)
    check_before_running(context, job.systems, job.grading)
    if shown:
        shown.notice_fewer(job.items)


async def _finish(context: Context, job: Job, dry_run: bool) -> Runs:
    result = Runs(runs=[], dry_run=dry_run_of(context, job)) if dry_run else await job.run(context)
    return result.model_copy(update={"graders": dict(job.grading.counts), "task": job.task.name})


def _of_inspect(task: object, given: RunArguments) -> ReadyTask:
    context = Context(given.options)
    for flag in (flag for flag in ("examples", "shots", "shuffle") if getattr(given, flag) is not None):
        raise InputError(
            f"--{flag} does not apply to an Inspect task, whose solver makes the prompt. Leave it out."
        )
    if not (metric := Metric.parse(context.rule.metric)).is_mean:
        raise InputError(
            f"An Inspect task cannot be checked for {metric.name} before it runs. Run it without --metric, "
            "then give that to `harness show` or `harness compare`."
        )
    check = partial(check_size, context, len(given.models))
    return ReadyTask(context, check, partial(_finish_inspect, context, task, given), task)


async def _finish_inspect(context: Context, task: object, given: RunArguments) -> Runs:
    others = {name: getattr(given, name) for name in _NOT_FOR_INSPECT}
    runs, activity = await run_inspect(
        context,
        task,
        given.models,
        samples=given.samples,
        limit=given.limit,
        settings=given.settings,
        **others,
    )
    return finished(context, runs, activity, [RunPair(runs[0], candidate) for candidate in runs[1:]])


def listed(given: T | Sequence[T] | None) -> list[T]:
    if isinstance(given, list | tuple):
        return list(given)
    return [] if given is None else [given]  # type: ignore[list-item]
