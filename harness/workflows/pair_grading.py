"""Grading matches of finished runs, by further measures or by a judge, without generating again."""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from harness.analysis.compare.result import Activity
from harness.analysis.pairs import RunPair
from harness.errors import InputError
from harness.judges import Judge, load_judge
from harness.records import Item
from harness.runner.work import PendingJudging
from harness.store.logged_items import LoggedItems
from harness.store.runs import Run
from harness.tasks.task import JudgeSpec
from harness.workflows.blocking import blocking
from harness.workflows.conditions import check_before_grading
from harness.workflows.context import Context
from harness.workflows.execute import execute, total_activity
from harness.workflows.judging import pending_judging, recall
from harness.workflows.regrading import NewMeasures, is_ungraded, regrade


@blocking
async def with_measures(
    context: Context, matches: Sequence[RunPair], measures: Mapping[str, JudgeSpec], judge: JudgeSpec | None
) -> tuple[list[RunPair], Activity | None, list[Judge]]:
    """With the measures' judges. Replies that nothing else grades take the first measure as their primary."""
    runs = {run.id: run for match in matches for run in match.both}
    is_judged = bool(judge) or any(match.judging or _was_judged(context, match) for match in matches)
    lead = not is_judged and any(map(is_ungraded, runs.values()))
    added = {id: NewMeasures(context, run, measures, lead=lead) for id, run in runs.items()}
    if not judge or load_judge(judge).kind == "pairwise":
        check_before_grading(context, list(runs.values()), [each.grading for each in added.values()])
    graded, activity = await each_run(matches, lambda run: added[run.id].add_to(context, run))
    judgings = [
        old.judging and context.logs.judging(old.judging.path, new.both)
        for old, new in zip(matches, graded, strict=True)
    ]
    graded = [replace(match, judging=each) for match, each in zip(graded, judgings, strict=True)]
    return graded, activity, added[matches[0].baseline.id].grading.all_judges


def _was_judged(context: Context, match: RunPair) -> bool:
    try:
        return recall(context, match).judging is not None
    except InputError:
        return False


async def judged_by(
    context: Context, matches: Sequence[RunPair], judge: Judge
) -> tuple[list[RunPair], Activity | None]:
    if judge.kind == "rubric":
        return await each_run(matches, lambda run: regrade(context, run, None, judge))
    return await _judged_in_pairs(context, matches, judge)


async def _judged_in_pairs(
    context: Context, matches: Sequence[RunPair], judge: Judge
) -> tuple[list[RunPair], Activity | None]:
    # One pass over the items for all judgings, so that they share one budget and reach equally far within it.
    judgings = [pending_judging(context, match, judge) for match in matches]
    total = len({id for judged in judgings for id in judged.items})
    activity = await execute(context, _items(judgings), total, (), judgings)
    return [
        replace(match, judging=judged.log) for match, judged in zip(matches, judgings, strict=True)
    ], activity


def _items(judgings: Sequence[PendingJudging]) -> Iterator[Item]:
    """Each once, read from the logs as it is needed."""
    for number, judged in enumerate(judgings):
        ids = [id for id in judged.items if not any(id in earlier.items for earlier in judgings[:number])]
        yield from LoggedItems(judged.candidate, judged.candidate.items.ids.rows_of(ids))


async def each_run(
    matches: Sequence[RunPair], grade: Callable[[Run], Awaitable[tuple[Run, Activity]]]
) -> tuple[list[RunPair], Activity | None]:
    """The matches with each run graded again, once."""
    runs = {run.id: run for match in matches for run in (match.baseline, match.candidate)}
    graded, activities = {}, []
    for id, run in runs.items():
        graded[id], activity = await grade(run)
        activities.append(activity)
    regraded = [RunPair(graded[m.baseline.id], graded[m.candidate.id], None, m.given_labels) for m in matches]
    return regraded, total_activity(activities)
