"""`harness run`: systems on a task, and the verdict between them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, Unpack

from pydantic import TypeAdapter

from harness.analysis.metrics import Metric
from harness.analysis.pairing import judged_items
from harness.analysis.sequential import shuffled
from harness.errors import InputError
from harness.records import Item, Prompt, RunHeader, Source
from harness.runner.work import Arm, Contest
from harness.store.runs import Run
from harness.tasks.grading import Grading, is_open
from harness.tasks.items import plain
from harness.tasks.loading import load_task
from harness.tasks.systems import ReadySystem, choose_systems, refuse_twins
from harness.tasks.task import JudgeSpec, Spec, System, Task
from harness.templates import Settings
from harness.workflows.blocking import blocking
from harness.workflows.context import Context, Options
from harness.workflows.execute import check_judges, check_models, execute, permit_code
from harness.workflows.opening import content_hash, open_judging, open_run
from harness.workflows.results import Runs, summaries
from harness.workflows.stopping import check_can_stop, execute_until_settled
from harness.workflows.verdicts import Match, conclude

T = TypeVar("T")


async def arun(
    task: str | Path | Task,
    models: Spec | System | Sequence[Spec | System] = (),
    *,
    scorer: Spec | None = None,
    judge: JudgeSpec | Sequence[JudgeSpec] | None = None,
    samples: int | None = None,
    limit: int | None = None,
    stop_early: bool = False,
    prompts: str | Sequence[str] = (),
    system_prompts: str | Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    data: str | Path | None = None,
    **options: Unpack[Options],
) -> Runs:
    """Run systems on a task. With two, the first is the baseline and the result holds their comparison.

    Repeating a call resumes it. The arguments are those of `harness run`, and a model, scorer or judge may
    also be a function.
    """
    for name, number in (("samples", samples), ("limit", limit)):
        if number is not None and number < 1:
            raise InputError(f"--{name} cannot be {number}. Give 1 or more.")
    loaded = load_task(task, Context(options).table, data)
    options["metric"] = options.get("metric") or loaded.metric
    context = Context(options)
    typed = TypeAdapter(Settings).validate_python(dict(settings or {}))
    chosen = choose_systems(loaded, listed(models), listed(prompts), listed(system_prompts))
    systems = [ReadySystem(system, loaded, typed, context.table) for system in chosen]
    items = loaded.items[:limit]
    # A judge named here replaces the task's scorer, unless the task has open items for it.
    replaces_scorer = (
        bool(judge) and not any(map(is_open, items)) and loaded.scorer not in ("pairwise", "rubric")
    )
    scorer = scorer or (None if replaces_scorer else loaded.scorer)
    grading = Grading(items, loaded.place, scorer, listed(judge or loaded.judge), len(systems))
    job = Job(loaded, items, systems, grading, samples or loaded.samples, stop_early)
    job.check(context)
    return await job.run(context)


run = blocking(arun)


def listed(given: T | Sequence[T] | None) -> list[T]:
    if isinstance(given, list | tuple):
        return list(given)
    return [] if given is None else [given]  # type: ignore[list-item]


@dataclass(frozen=True)
class Job:
    task: Task
    items: Sequence[Item[Any]]
    systems: Sequence[ReadySystem]
    grading: Grading
    samples: int | None
    stop_early: bool = False

    def check(self, context: Context) -> None:
        """Find every fault that can be found without calling a model."""
        refuse_twins(self.systems)
        if context.gate and len(self.systems) != 2:
            raise InputError(
                f"A gate decides between two systems, and there are {len(self.systems)}. Give two."
            )
        if self.stop_early:
            check_can_stop(context, len(self.systems), self.grading.bounds)
        metric = Metric.parse(context.rule.metric)
        if metric.name != "mean" and "pairwise" in self.grading.judges:
            raise InputError(f"{metric.name} does not apply to a pairwise judge's picks. Leave out --metric.")
        for system in self.systems:
            for index, item in enumerate(self.items):
                try:
                    system.messages(item)
                except InputError as error:
                    raise InputError(f"{self.task.place(index)}: {error}") from None
                if (samples := self.samples or system.model.samples(item)) != 0:
                    metric.require(samples or 1, system.source.name)
        check_models(context, [system.model for system in self.systems], self.items)
        check_judges(
            context, self.grading.judges.values(), [system.source for system in self.systems], self.items
        )

    async def run(self, context: Context) -> Runs:
        isolation = permit_code(context, self.grading)
        task = Source(name=self.task.name, definition={"items": content_hash(self._prompts())})
        arms = [self._arm(context, task, system, isolation) for system in self.systems]
        runs = [arm.run for arm in arms]
        contests = []
        if judge := self.grading.judges.get("pairwise"):
            for candidate in runs[1:]:
                log = open_judging(context.logs, runs[0], candidate, judge.source, fresh=context.fresh)
                contests.append(Contest(log, judge, runs[0], candidate, judged_items(runs[0], candidate)))
        matches = self._matches(runs, contests) if len(runs) == 2 else {}
        if self.stop_early:
            # The log's order, which holds even if the run was begun by a version that shuffled otherwise.
            by_id = {item.id: item for item in self.items}
            items = [by_id[id] for id in runs[0].items]
            activity = await execute_until_settled(context, items, arms, contests, list(matches.values()))
        else:
            activity = await execute(context, self.items, len(self.items), arms, contests)
        result = Runs(runs=summaries(context, runs), activity=activity)
        if activity.stopped == "budget":
            return result
        return result.model_copy(update={key: conclude(context, match) for key, match in matches.items()})

    def _matches(self, runs: Sequence[Run], contests: Sequence[Contest]) -> dict[str, Match]:
        """The verdicts to reach on two runs, by the result's field that holds each."""
        judged = Match(runs[0], runs[1], contests[0].log if contests else None)
        if not contests or "pairwise" in self.grading.kinds:
            return {"comparison": judged}
        return {"comparison": Match(runs[0], runs[1]), "judged_comparison": judged}

    def _arm(self, context: Context, task: Source, system: ReadySystem, isolation: str | None) -> Arm:
        rubric = self.grading.judges.get("rubric")
        header = RunHeader(
            id="",
            task=task,
            system=system.source,
            scorers=[scorer.source for scorer in self.grading.scorers],
            judge=rubric.source if rubric else None,
            samples=self.samples or (1 if system.model.samples(self.items[0]) is None else None),
            bounds=self.grading.bounds,
            sequential=self.stop_early,
            isolation=isolation,
        )
        return Arm(
            open_run(context.logs, header, self._prompts(system), fresh=context.fresh), self.grading, system
        )

    def _prompts(self, system: ReadySystem | None = None) -> Iterator[Prompt]:
        for item in shuffled(self.items) if self.stop_early else self.items:
            yield Prompt(
                item=plain(item),
                kind=self.grading.kind(item),
                messages=system.messages(item) if system else None,
            )
