"""Running several tasks as one command: one budget, and one entry in the ledger over their own."""

from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from harness.analysis.compare.result import Activity, Comparison, Rule
from harness.analysis.gate.suite import Suite, TaskRow, suite_of
from harness.analysis.leaderboard.result import Leaderboard
from harness.analysis.units import count
from harness.errors import InputError
from harness.store.measures import BUILT_IN
from harness.store.runs import Run
from harness.workflows.conditions import require_names
from harness.workflows.context import Context
from harness.workflows.entries import record
from harness.workflows.execute import total_activity
from harness.workflows.results import Runs


@dataclass(frozen=True)
class ReadyTask:
    """A task that is loaded, and for which no call has been made."""

    context: Context
    check: Callable[[], None]
    run: Callable[[], Awaitable[Runs]]
    identity: object
    """Equal for the same task."""
    measures: Sequence[str] = ()
    may_have_more: bool = True
    """Whether a grader could give further measures, which only its first grade will show."""
    try_out: Callable[[], Awaitable[Activity]] | None = None
    askers: Collection[str] = ()
    """The identities of the systems and judges that `try_out` tries."""


async def run_suite(tasks: Sequence[ReadyTask], asked: Context) -> Runs:
    """`asked` holds the command's own options. Every task is checked before any is run."""
    for number, task in enumerate(tasks, 1):
        if task.identity in [each.identity for each in tasks[: number - 1]]:
            raise InputError(f"Task {number} is given twice, and would weigh double. Give each task once.")
    _share_out_conditions(tasks, asked)
    for task in tasks:
        task.context.budget = asked.budget
        task.check()
    results: list[Runs] = []
    with ExitStack() as contexts:
        for task in tasks:
            contexts.enter_context(task.context)
        trials = await _try_out_later(tasks)
        for task in tasks:
            results.append(await task.run())
            if ran_out := task.context.ran_out:
                break
        # Or a --fresh that is repeated would begin the finished tasks again.
        for task in tasks:
            task.context.ran_out = ran_out
    return Runs(
        runs=[run for result in results for run in result.runs],
        activity=total_activity([*(result.activity for result in results), *trials[len(results) :]]),
        tasks=results,
        suite=None if ran_out or results[0].dry_run else _recorded(asked, results),
    ).kept_in(asked.logs.root)


async def _try_out_later(tasks: Sequence[ReadyTask]) -> list[Activity | None]:
    """Before the first task is paid for, try the systems and judges that only the later ones have."""
    trials: list[Activity | None] = []
    known = set(tasks[0].askers)
    for task in tasks:
        trials.append(await task.try_out() if task.try_out and not known.issuperset(task.askers) else None)
        known.update(task.askers)
    return trials


def _share_out_conditions(tasks: Sequence[ReadyTask], asked: Context) -> None:
    """A guard or a floor on the command line applies to the tasks that have its measure."""
    declared = {*BUILT_IN, *(name for task in tasks for name in task.measures)}
    if not any(task.may_have_more for task in tasks):
        require_names(asked.rule, declared - {*BUILT_IN})
    for task in tasks:
        absent = {
            name
            for name in asked.rule.conditioned
            if name not in (*BUILT_IN, *task.measures) and not task.may_have_more
        }
        task.context.drop_conditions(absent)
        task.context.optional = declared.intersection(asked.rule.conditioned) - {*BUILT_IN, *task.measures}


def _recorded(context: Context, results: Sequence[Runs]) -> Suite:
    comparisons = [each.comparison for each in results if isinstance(each.comparison, Comparison)]
    logs = [[Run.open(context.logs.run_path(run.id)) for run in each.runs] for each in results]
    questions = [{item.with_choices for item in own[0].items.values()} for own in logs]
    is_independent = len(set[int]().union(*questions)) == sum(map(len, questions))
    suite = suite_of(
        _systems(results),
        [_row(each).model_copy(update={"notes": list(_notes(each, context.rule))}) for each in results],
        comparisons if len(comparisons) == len(results) else [],
        independent=is_independent and not any(own[0].header.sequential for own in logs),
        simulated=any(run.simulated for each in results for run in each.runs)
        or any(c.simulated for c in comparisons),
    )
    summary = f"{count(len(results), 'task')}: {', '.join(row.task for row in suite.tasks)}"
    return record(context, "suite", summary, suite, [run for own in logs for run in own])


def _systems(results: Sequence[Runs]) -> list[str]:
    """Their names, or their places where the tasks name them differently."""
    names = {tuple(run.name for run in each.runs) for each in results}
    size = max(map(len, names))
    if len(names) == 1:
        return list(names.pop())
    return ["baseline", "candidate"] if size == 2 else [f"system {number + 1}" for number in range(size)]


def _notes(result: Runs, asked: Rule) -> Iterator[str]:
    """What a row of the table leaves out. `asked` holds the command's own guards and floors."""
    outcome = result.comparison or result.floors
    explains_verdict = isinstance(outcome, Comparison) and outcome.verdict != "withheld"
    reasons = outcome.reasons[1 if explains_verdict else 0 :] if outcome else []
    yield from (reason.message for reason in reasons if reason.code != "reused")
    for run in (run for run in result.runs if run.failures):
        yield f"{run.name}: {run.failed}"
    applied = outcome.rule.conditioned if outcome else []
    if absent := [name for name in asked.conditioned if name not in applied]:
        yield f"It has no measure {' or '.join(absent)}, so no guard or floor on that applies."


def _row(result: Runs) -> TaskRow:
    outcome, first = result.comparison, result.runs[0]
    if isinstance(outcome, Comparison):
        return TaskRow(
            task=outcome.task,
            scores=[outcome.baseline.score, outcome.candidate.score],
            bounds=outcome.bounds,
            difference=outcome.difference,
            by_preference=outcome.by_preference,
            verdict=outcome.verdict,
            gate=outcome.gate,
            entry=outcome.entry,
        )
    if isinstance(outcome, Leaderboard):
        by_run = {row.run: row.score for row in outcome.leaderboard}
        scores = [by_run[run.id] for run in result.runs]
        return TaskRow(task=outcome.task, scores=scores, bounds=outcome.bounds, entry=outcome.entry)
    return TaskRow(
        task=first.task,
        scores=[first.metrics.get(first.metric)],
        bounds=first.bounds_of(first.metric),
        gate=result.gate,
        entry=result.floors.entry if result.floors else None,
    )
