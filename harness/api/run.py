"""`harness run`: systems on a task, and the verdict between them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, Unpack

from pydantic import TypeAdapter

from harness.analysis.metrics import Metric
from harness.analysis.pairs import RunPair
from harness.bridges.inspect_names import is_inspect_task
from harness.errors import InputError
from harness.store.log import MOST_SAMPLES
from harness.tasks.grading import Grading, is_open
from harness.tasks.loading import with_asking
from harness.tasks.systems import ReadySystem, choose_systems
from harness.tasks.task import JudgeSpec, Spec, System, Task, table_options, with_scorer
from harness.templates import Settings
from harness.workflows.blocking import blocking
from harness.workflows.conditions import check_before_running
from harness.workflows.context import Context, Options, with_conditions, with_defaults
from harness.workflows.dry_run import dry_run_of
from harness.workflows.inspect_run import run_inspect
from harness.workflows.job import Job
from harness.workflows.logged import task_or_logged
from harness.workflows.outcome import check_size, finished
from harness.workflows.preparing import check_metrics, examples_for, items_for, scorer_for
from harness.workflows.results import Runs
from harness.workflows.suite import ReadyTask, run_suite

if TYPE_CHECKING:
    import inspect_ai

    Named: TypeAlias = str | Path | Task | inspect_ai.Task

T = TypeVar("T")


async def arun(
    task: "Named | Sequence[Named]",
    models: Spec | System | Sequence[Spec | System] = (),
    *,
    scorer: Spec | None = None,
    judge: JudgeSpec | Sequence[JudgeSpec] | None = None,
    recheck: JudgeSpec | None = None,
    measures: Mapping[str, JudgeSpec] | None = None,
    samples: int | None = None,
    limit: int | None = None,
    stop_early: bool = False,
    dry_run: bool = False,
    prompts: str | Sequence[str] = (),
    system_prompts: str | Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    data: str | Path | None = None,
    examples: str | Path | None = None,
    shots: int | None = None,
    shuffle: int | None = None,
    **options: Unpack[Options],
) -> Runs:
    """Run systems on a task. With two, the first is the baseline and the result holds their comparison.

    Repeating a call resumes it. The arguments are those of `harness run`, and a model, scorer or judge may
    also be a function. A list of tasks is a suite. `run` waits for the result, and `arun` is awaited.

    >>> import harness
    >>> task = harness.Task(items=[{"input": f"{n} + {n}?", "target": 2 * n} for n in range(50)])
    >>> harness.run(task, ["mock:accuracy=0.2", "mock:accuracy=0.9"]).comparison.verdict
    'better'
    """
    for name, number in (("samples", samples), ("limit", limit)):
        if number is not None and number < 1:
            raise InputError(f"--{name} cannot be {number}. Give 1 or more.")
    if samples and samples > MOST_SAMPLES:
        raise InputError(f"--samples cannot be {samples}. Give at most {MOST_SAMPLES:,}.")
    typed = TypeAdapter(Settings).validate_python(dict(settings or {}))
    given: list[Spec | System] = listed(models)
    templates: list[list[str]] = [listed(prompts), listed(system_prompts)]

    def of_inspect(task: object) -> ReadyTask:
        context = Context(options)
        _refuse_for_inspect(context, examples=examples, shots=shots, shuffle=shuffle)
        ours = {
            "scorer": scorer,
            "judge": judge,
            "recheck": recheck,
            "measures": measures,
            "prompts": prompts,
            "system_prompts": system_prompts,
            "data": data,
            "stop_early": stop_early,
            "dry_run": dry_run,
        }

        async def finish() -> Runs:
            runs, activity = await run_inspect(
                context, task, given, samples=samples, limit=limit, settings=typed, **ours
            )
            return finished(context, runs, activity, [RunPair(runs[0], candidate) for candidate in runs[1:]])

        return ReadyTask(context, lambda: check_size(context, len(given)), finish, task)

    def of_ours(task: "str | Path | Task") -> ReadyTask:
        asking = [*templates[0], *templates[1], *(each for each in given if isinstance(each, System))]
        reading = with_asking(with_scorer(asked.table, scorer), asking)
        loaded, own = task_or_logged(
            asked, task, reading, data, given, scorer=scorer, judges=listed(judge), measures=measures
        )
        chosen = choose_systems(loaded, own, *templates)
        context = Context(with_conditions(with_defaults(options, loaded), loaded, len(chosen)))
        seed = loaded.shuffle if shuffle is None else shuffle
        shown = examples_for(loaded, examples, shots, seed, table_options(dict(loaded), reading))
        systems = [ReadySystem(system, loaded, typed, context.table, shown) for system in chosen]
        items = items_for(loaded, limit, seed, systems)
        metric = Metric.parse(context.rule.metric)
        judges: list[JudgeSpec] = listed(judge or loaded.judge)
        named = {**loaded.measures, **(measures or {})}
        # A judge named here replaces the task's scorer, unless the task has open items for it.
        replaces_scorer = (
            bool(judge) and not any(map(is_open, items)) and loaded.scorer not in ("pairwise", "rubric")
        )
        primary = scorer or (None if replaces_scorer else loaded.scorer) or scorer_for(metric, judges, named)
        grading = Grading(
            items, loaded.place, primary, judges, len(systems), named, recheck or loaded.recheck
        )
        job = Job(loaded, items, systems, grading, samples or loaded.samples, stop_early)

        def check() -> None:
            check_metrics(job, metric)
            job.check(context)
            check_before_running(context, systems, grading)
            if shown:
                shown.notice_fewer(items)

        async def finish() -> Runs:
            result = Runs(runs=[], dry_run=dry_run_of(context, job)) if dry_run else await job.run(context)
            names = (
                f"the {g} judge" if isinstance(g, str) else g.source.name for g in map(grading.grader, items)
            )
            return result.model_copy(update={"graders": dict(Counter(names)), "task": loaded.name})

        return ReadyTask(context, check, finish, (loaded.name, len(items), items[0]), *grading.measure_names)

    asked = Context(options)
    tasks: list[Any] = listed(task)
    _check_suite(tasks, data)
    ready = [of_inspect(each) if is_inspect_task(each) else of_ours(each) for each in tasks]
    if len(ready) > 1:
        return await run_suite(ready, asked)
    ready[0].check()
    with ready[0].context:
        return await ready[0].run()


run = blocking(arun)


def _check_suite(tasks: Sequence[object], data: str | Path | None) -> None:
    if not tasks:
        raise InputError("The list of tasks is empty. Give at least one.")
    if data and len(tasks) > 1:
        raise InputError(f"--data replaces the items of one task, and there are {len(tasks)}. Give one.")


def _refuse_for_inspect(context: Context, **flags: object) -> None:
    for flag in (flag for flag, given in flags.items() if given is not None):
        raise InputError(
            f"--{flag} does not apply to an Inspect task, whose solver makes the prompt. Leave it out."
        )
    if not (metric := Metric.parse(context.rule.metric)).is_mean:
        raise InputError(
            f"An Inspect task cannot be checked for {metric.name} before it runs. Run it without --metric, "
            "then give that to `harness show` or `harness compare`."
        )


def listed(given: T | Sequence[T] | None) -> list[T]:
    if isinstance(given, list | tuple):
        return list(given)
    return [] if given is None else [given]  # type: ignore[list-item]
