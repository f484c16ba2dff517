"""`--dry-run`: what a run would ask, without asking or writing anything."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from itertools import combinations, product
from typing import cast

from harness.analysis.compare.features import FORMATTING, LENGTH, Feature
from harness.analysis.compare.result import Rule
from harness.analysis.dry_run import DryRun, PlannedCalls
from harness.analysis.pairs import RunPair
from harness.judges.base import Judge
from harness.records import RunHeader
from harness.runner.calls import Caller
from harness.runner.work import earlier_reply
from harness.store.cache import ReplyCache
from harness.store.earlier import EarlierRuns
from harness.store.folder import Logs
from harness.store.judgings import Judging
from harness.store.runs import Run
from harness.tasks.conversation import Conversation
from harness.tasks.systems import ReadySystem
from harness.workflows.context import Context
from harness.workflows.job import Job
from harness.workflows.opening import judging_draft, locate
from harness.workflows.rejudging import wanted


def dry_run_of(context: Context, job: Job) -> DryRun:
    logs = context.logs
    headers = [locate(context, header) for header in job.headers(context)]
    runs = [
        _as_it_stands(logs, job, system, header) for system, header in zip(job.systems, headers, strict=True)
    ]
    with closing(ReplyCache(logs.cache)) as cache:
        caller = Caller(context.limits, cache)
        systems = [
            planned
            for system, run in zip(job.systems, runs, strict=True)
            for planned in _replies(logs, job, system, run, caller)
        ]
    totals: Counter[tuple[str, Judge]] = Counter()
    done: Counter[tuple[str, Judge]] = Counter()
    for item, (system, run) in product(job.items, list(zip(job.systems, runs, strict=True))):
        for name, grader in job.grading.graders(item).items():
            for index in range(job.samples_of(system, item)) if isinstance(grader, Judge) else ():
                totals[name, cast(Judge, grader)] += 1
                done[name, cast(Judge, grader)] += name not in run.ungraded(item.id, index)
    judges = [_judgments(key[1].source.name, key[1].calls, total, done[key]) for key, total in totals.items()]
    judged = []
    if pairwise := job.grading.judges.get("pairwise"):
        for run in runs[1:]:
            path = logs.judging_path(
                locate(context, judging_draft(headers[0], run.header, pairwise.source)).id
            )
            judged += [logs.judging(path, (runs[0], run))] if path.exists() else []
        judges.append(_judgments(pairwise.source.name, pairwise.calls, 2 * _pairs(job), _read(judged)))
    if len(runs) > 1 and judges:
        is_judged = not any(planned.calls + planned.cached for planned in (*systems, *judges))
        if not is_judged or _lacks_rejudging(context, job, runs, judged):
            judges += _rejudgings(job, context.rule, runs)
    if (recheck := job.grading.recheck) and (most := _most_rechecks(job, runs)):
        judges.append(_judgments(f"{recheck.source.name}, if scores are doubtful", recheck.calls, most, 0))
    return DryRun(items=len(job.items), systems=systems, judges=judges)


def _most_rechecks(job: Job, runs: Sequence[Run]) -> int:
    """The samples that are doubtful, and those that are yet to be scored."""
    return sum(
        bool(run.ungraded(item.id, index) or run.recheckable(item.id, index))
        for item, (system, run) in product(job.items, list(zip(job.systems, runs, strict=True)))
        for index in range(job.samples_of(system, item))
    )


def _lacks_rejudging(context: Context, job: Job, runs: Sequence[Run], judgings: Sequence[Judging]) -> bool:
    """For runs that have all their replies and judgments."""
    by_rule = [RunPair(runs[0], run) for run in runs[1:]] if "pairwise" not in job.grading.kinds else []
    judged = [RunPair(runs[0], run, judging) for run, judging in zip(runs[1:], judgings, strict=False)]
    return bool(wanted(context, by_rule) or wanted(context, judged))


def _rejudgings(job: Job, rule: Rule, runs: Sequence[Run]) -> list[PlannedCalls]:
    """The most that the checks could ask of each judge: every pair once more, for each feature that is controlled."""
    grading, found = job.grading, []
    primary = ((grading.primary, each) for each in grading.judges.values())
    for name, judge in (*primary, *grading.measures.items()):
        if not isinstance(judge, Judge):
            continue
        own = [item for item in job.items if name != grading.primary or grading.kind(item) == judge.kind]
        # A rubric judge sees each reply in plain text, and the shorter of every two systems' padded.
        alone: list[Sequence[Run]] = [[run] for run in runs]
        plain, padded, orders = alone, list(combinations(runs, 2)), 1
        if judge.kind == "pairwise":
            padded, orders = padded[: len(runs) - 1], 2
            plain = [*padded]
        total = orders * sum(
            _may_differ(feature, each, item.id)
            for feature, groups in ((FORMATTING, plain), (LENGTH, padded))
            if rule.controls(feature.name, name)
            for each, item in product(groups, own or job.items)
        )
        if total:
            found.append(_judgments(f"{judge.source.name}, if the checks ask again", judge.calls, total, 0))
    return found


def _may_differ(feature: Feature, runs: Sequence[Run], id: str) -> bool:
    """False if the replies are all in, and taking the feature out would leave them as they are."""
    items = [run.items[id] for run in runs]
    if not all(
        item.replied(n) for run, item in zip(runs, items, strict=True) for n in range(run.expected(item))
    ):
        return True
    if feature is FORMATTING:
        return any(style.marks for run in runs for style in run.styles(id).values())
    lengths = ([sample.length or 0 for sample in item.samples if sample] for item in items)
    return not all(LENGTH.is_alike(first, second) for first, second in zip(*lengths, strict=False))


def _as_it_stands(logs: Logs, job: Job, system: ReadySystem, header: RunHeader) -> Run:
    """Its log, or one with no replies that is not written."""
    if (path := logs.run_path(header.id)).exists():
        return Run.open(path)
    run = Run(header)
    for prompt in job.prompts(system):
        run.add(prompt)
    return run


def _replies(logs: Logs, job: Job, system: ReadySystem, run: Run, caller: Caller) -> list[PlannedCalls]:
    """The system's, and its simulated user's."""
    counts: list[Counter[str]] = [Counter(calls=0), Counter(calls=0)]
    earlier = EarlierRuns(logs, run.header)
    for item in job.items:
        for index in range(job.samples_of(system, item)):
            kind, cached = "calls", [0, 0]
            if run.items[item.id].replied(index):
                kind = "logged"
            elif found := "outdated" if run.header.fresh else earlier_reply(earlier, system, item, index):
                kind = "cached" if isinstance(found, tuple) else "calls"
            else:
                cached = _cached_turns(caller, Conversation(system, item, index), system.converses(item))
            for count, most, known in zip(counts, system.turns(item), cached, strict=True):
                count["cached"] += known
                count[kind] += most - known
    name, first = system.source.name, list(system.request(job.items[0], 0).messages)
    own = PlannedCalls(
        name=f"{name}, which may ask several times in each call" if system.model.asks else name,
        billed=system.model.billed,
        first_prompt=first,
        **counts[0],
    )
    if not system.user:
        return [own]
    name = f"simulated user of {name}, if no conversation ends early"
    return [own, PlannedCalls(name=name, billed=system.user.model.billed, **counts[1])]


def _cached_turns(caller: Caller, conversation: Conversation, converses: bool) -> list[int]:
    """How many of its first turns the cache holds: the system's, and the simulated user's."""
    found = [0, 0]
    while (turn := conversation.next) and (answer := caller.cached(turn.model, turn.request)):
        if converses and not turn.is_cacheable:
            break
        found[turn.is_users] += 1
        conversation.add(answer.reply)
    return found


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
