"""A task, its systems and its grading, all resolved: checked first, then run."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from harness.analysis.compare.result import Activity
from harness.analysis.metrics import Metric
from harness.analysis.pairs import RunPair
from harness.analysis.sequential import shuffled
from harness.errors import InputError, unknown
from harness.records import Item, Prompt, RunHeader, Source
from harness.runner.work import PendingJudging, PendingRun
from harness.store.earlier import EarlierRuns
from harness.tasks.grading import Grading
from harness.tasks.items import plain
from harness.tasks.systems import ReadySystem, refuse_duplicates, refuse_same_requests
from harness.tasks.task import Task
from harness.tasks.unshown import notice_unshown
from harness.workflows.context import Context
from harness.workflows.execute import (
    check_judges,
    check_models,
    execute,
    note_unsent,
    permit_code,
    total_activity,
    try_out,
)
from harness.workflows.judging import start_judging
from harness.workflows.opening import content_hash, open_run
from harness.workflows.outcome import check_size, finished
from harness.workflows.rejudging import rejudge
from harness.workflows.results import Runs
from harness.workflows.stopping import check_can_stop, execute_until_settled


@dataclass
class _Opened:
    """A job's logs, and what its trial did if that came early."""

    runs: list[PendingRun]
    judgings: list[PendingJudging]
    items: Sequence[Item[Any]]
    """In the order of dispatch."""
    trial: Activity | None = None
    tried: Collection[str] = ()


@dataclass
class Job:
    task: Task
    items: Sequence[Item[Any]]
    systems: Sequence[ReadySystem]
    grading: Grading
    samples: int | None
    stop_early: bool = False
    _opened: _Opened | None = field(default=None, init=False)

    def check(self, context: Context) -> None:
        """Find every fault that can be found without calling a model."""
        refuse_duplicates(self.systems)
        check_size(context, len(self.systems))
        if self.stop_early:
            for bounds in (self.grading.bounds, *(each.bounds for each in self.grading.declared.values())):
                check_can_stop(context, len(self.systems), bounds)
        measures, may_be_more = self.grading.measure_names
        for feature, given in (("length", context.rule.length), ("formatting", context.rule.formatting)):
            for name in given.keys() - measures if isinstance(given, dict) and not may_be_more else ():
                raise InputError(f"{self.task.name}, {feature}: {unknown('measure', name, measures)}")
        metric = Metric.parse(context.rule.metric)
        if metric.name != "mean" and "pairwise" in self.grading.judges:
            raise InputError(f"{metric.name} does not apply to a pairwise judge's picks. Leave out --metric.")
        tools: list[dict[str, Any]] = []
        for system in self.systems:
            for index, item in enumerate(self.items):
                tools = tools or item.tools or []
                try:
                    system.check(item)
                except InputError as error:
                    raise InputError(f"{self.task.place(index)}: {error}") from None
                if (samples := self.samples or system.model.samples(item)) != 0:
                    metric.require(samples or 1, system.source.name)
        self.grading.check_systems([system.model for system in self.systems])
        notice_unshown(self.items, self.systems)
        check_models(context, [model for system in self.systems for model in system.models], self.items)
        refuse_same_requests(self.systems, tools)
        for system in self.systems:
            note_unsent(context, system.source, system.model, system.settings, system.tools or tools)
            if system.user:
                note_unsent(context, system.source, system.user.model, system.user.settings)
        judges = [*self.grading.all_judges, *filter(None, [self.grading.recheck])]
        check_judges(context, judges, [system.source for system in self.systems], self.items)

    def samples_of(self, system: ReadySystem, item: Item[Any]) -> int:
        return self.samples or system.model.samples(item) or 1

    def headers(self, context: Context) -> list[RunHeader]:
        """What defines each system's run."""
        task = Source(name=self.task.name, definition={"items": content_hash(self.prompts())})
        rubric = self.grading.judges.get("rubric")
        isolation = permit_code(context, self.grading)
        return [
            RunHeader(
                id="",
                task=task,
                system=system.source,
                scorers=[scorer.source for scorer in self.grading.scorers],
                judge=rubric.source if rubric else None,
                samples=self.samples or (1 if system.model.samples(self.items[0]) is None else None),
                bounds=self.grading.bounds,
                sequential=self.stop_early,
                isolation=isolation,
                primary=self.grading.primary,
                measures=self.grading.declared,
                recheck=self.grading.recheck and self.grading.recheck.source,
            )
            for system in self.systems
        ]

    @property
    def askers(self) -> set[str]:
        """The identities of its systems and judges that make real calls."""
        judges = filter(None, [*self.grading.all_judges, self.grading.recheck])
        sources = [*(s.source for s in self.systems if s.model.billed), *(judge.source for judge in judges)]
        return {source.identity for source in sources if not source.simulated}

    async def try_out(self, context: Context) -> Activity:
        """Hold the trial now, for a job that others run before. `run` counts this activity as its own."""
        opened = self._opened = self._open(context)
        opened.trial, opened.tried = await try_out(
            context, opened.items, opened.runs, opened.judgings, in_order=self.stop_early
        )
        return opened.trial

    def _open(self, context: Context) -> _Opened:
        pending_runs = []
        for header, system in zip(self.headers(context), self.systems, strict=True):
            run = open_run(context, header, self.prompts(system))
            pending_runs.append(PendingRun(run, self.grading, system, EarlierRuns(context.logs, run.header)))
        baseline, *candidates = (pending.run for pending in pending_runs)
        judge = self.grading.judges.get("pairwise")
        judgings = [start_judging(context, RunPair(baseline, each), judge) for each in candidates if judge]
        if not self.stop_early:
            return _Opened(pending_runs, judgings, self.items)
        # The log's order, which holds even if the run was begun by a version that shuffled otherwise.
        by_id = {item.id: item for item in self.items}
        return _Opened(pending_runs, judgings, [by_id[id] for id in baseline.items])

    async def run(self, context: Context) -> Runs:
        opened, self._opened = self._opened or self._open(context), None
        items, pending_runs, judgings, tried = opened.items, opened.runs, opened.judgings, opened.tried
        runs = [pending.run for pending in pending_runs]
        plain_matches = [RunPair(runs[0], candidate) for candidate in runs[1:]]
        judged = [RunPair(pending.baseline, pending.candidate, pending.log) for pending in judgings]
        first, second = (judged, []) if "pairwise" in self.grading.kinds else (plain_matches, judged)
        if self.stop_early:
            activity = await execute_until_settled(
                context, items, pending_runs, judgings, first + second, tried
            )
        else:
            activity = await execute(context, items, len(items), pending_runs, judgings, tried=tried)
        activity = total_activity([opened.trial, activity]) or activity
        activity = await rejudge(context, [first, second], self.grading.all_judges, activity)
        return finished(context, runs, activity, first, second)

    def prompts(self, system: ReadySystem | None = None) -> Iterator[Prompt]:
        for item in shuffled(self.items) if self.stop_early else self.items:
            yield Prompt(
                item=plain(item),
                kind=self.grading.kind(item),
                messages=system.messages(item) if system else None,
            )
