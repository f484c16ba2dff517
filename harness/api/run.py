"""`harness run`: systems on a task, and the verdict between them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

from pydantic import TypeAdapter

from harness.api.arguments import named_measures
from harness.errors import InputError
from harness.store.log import MOST_SAMPLES
from harness.tasks.task import JudgeSpec, Spec, System, Task
from harness.templates import Settings
from harness.workflows.blocking import blocking
from harness.workflows.context import Context, Options
from harness.workflows.ready_task import RunArguments, listed, ready_task
from harness.workflows.results import Runs
from harness.workflows.suite import run_suite

if TYPE_CHECKING:
    import inspect_ai

    Named: TypeAlias = str | Path | Task | inspect_ai.Task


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
    given = RunArguments(
        models=listed(models),
        scorer=scorer,
        judge=listed(judge or None),
        recheck=recheck,
        measures=named_measures(measures),
        samples=samples,
        limit=limit,
        stop_early=stop_early,
        dry_run=dry_run,
        prompts=listed(prompts),
        system_prompts=listed(system_prompts),
        settings=TypeAdapter(Settings).validate_python(dict(settings or {})),
        data=data,
        examples=examples,
        shots=shots,
        shuffle=shuffle,
        options=options,
    )
    asked = Context(options)
    tasks: list[Any] = listed(task)
    _check_suite(tasks, data)
    ready = [ready_task(each, given, asked) for each in tasks]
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
