"""`--dry-run`: what a run would ask, without asking or writing anything."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from itertools import product

from harness.records import JudgingHeader
from harness.runner.calls import Caller
from harness.store.cache import ReplyCache
from harness.store.judgings import Judging
from harness.store.runs import Run
from harness.tasks.systems import ReadySystem
from harness.workflows.context import Context
from harness.workflows.job import Job
from harness.workflows.opening import identify
from harness.workflows.results import DryRun, PlannedCalls


def rehearse(context: Context, job: Job) -> DryRun:
    logs = context.logs
    paths = [logs.run_path(identify(logs, header, context.fresh).id) for header in job.headers(context)]
    runs = [Run.open(path) if path.exists() else None for path in paths]
    with closing(ReplyCache(logs.cache)) as cache:
        caller = Caller(context.limits, cache, fresh=context.fresh)
        systems = [_replies(job, system, run, caller) for system, run in zip(job.systems, runs, strict=True)]
    judges = []
    if rubric := job.grading.judges.get("rubric"):
        items = [item for item in job.items if job.grading.kind(item) == "rubric"]
        total = sum(job.samples_of(system, item) for system, item in product(job.systems, items))
        graded = (item for run in runs if run for item in run.items.values() if item.kind == "rubric")
        done = sum(bool(sample and sample.grade_status == "ok") for item in graded for sample in item.samples)
        judges.append(_judgments(rubric.source.name, rubric.calls, total, done))
    if pairwise := job.grading.judges.get("pairwise"):
        drafts = [
            JudgingHeader(id="", baseline=paths[0].stem, candidate=p.stem, judge=pairwise.source)
            for p in paths[1:]
        ]
        paths = [logs.judging_path(identify(logs, draft, context.fresh).id) for draft in drafts]
        judged = [Judging.open(path) for path in paths if path.exists()]
        judges.append(_judgments(pairwise.source.name, pairwise.calls, 2 * _pairs(job), _read(judged)))
    return DryRun(items=len(job.items), systems=systems, judges=judges)


def _replies(job: Job, system: ReadySystem, run: Run | None, caller: Caller) -> PlannedCalls:
    counts: Counter[str] = Counter(calls=0)
    for item in job.items:
        for index in range(job.samples_of(system, item)):
            if run and run.items[item.id].replied(index):
                counts["logged"] += 1
            else:
                counts[
                    "cached" if caller.is_cached(system.model, system.request(item, index)) else "calls"
                ] += 1
    first = list(system.request(job.items[0], 0).messages)
    return PlannedCalls(name=system.source.name, billed=system.model.billed, first_prompt=first, **counts)


def _pairs(job: Job) -> int:
    marked = [item for item in job.items if job.grading.kind(item) == "pairwise"]
    baseline, *candidates = job.systems
    return sum(
        min(job.samples_of(baseline, item), job.samples_of(candidate, item))
        for candidate, item in product(candidates, marked or job.items)
    )


def _read(judgings: Sequence[Judging]) -> int:
    return sum(
        j.status == "ok" for judging in judgings for orders in judging.pairs.values() for j in orders.values()
    )


def _judgments(name: str, calls_each: int, total: int, done: int) -> PlannedCalls:
    each = max(calls_each, 1)
    return PlannedCalls(name=name, billed=calls_each > 0, calls=(total - done) * each, logged=done * each)
