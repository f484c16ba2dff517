"""`harness compare`: a verdict or a leaderboard, from finished runs or from tables of scores, pairs or votes."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack, overload

from harness.analysis.compare.result import Activity, Comparison
from harness.analysis.leaderboard.result import Leaderboard
from harness.analysis.metrics import Metric
from harness.analysis.pairs import RunPair, check_comparable
from harness.api.arguments import CALLING, DECIDING, READING, Named, run_names, uses
from harness.bridges.peer import Annotations, choose, listing
from harness.bridges.reading import read_peer
from harness.errors import InputError
from harness.judges import Judge, load_judge
from harness.records import Prompt
from harness.store.jsonl import is_log
from harness.store.runs import Run
from harness.store.tables import column_names, is_table
from harness.tasks.grading import load_recheck
from harness.tasks.measures import load_measure
from harness.tasks.task import JudgeSpec
from harness.workflows.blocking import blocking
from harness.workflows.conditions import check_before_grading
from harness.workflows.context import Context, Options
from harness.workflows.execute import execute, total_activity
from harness.workflows.given_labels import human_labels, keep_labels, parse_labels
from harness.workflows.importing import import_pairs, resolve_run
from harness.workflows.judging import pending_judging, recall
from harness.workflows.leaderboard import check_field, check_options, rank, rate
from harness.workflows.logged import without_own_targets
from harness.workflows.outcome import check_size
from harness.workflows.preparing import check_before_judging
from harness.workflows.regrading import NewMeasures, is_ungraded, recheck_run, regrade
from harness.workflows.rejudging import rejudge
from harness.workflows.verdicts import conclude

Name = str | Path
Measures = Mapping[str, JudgeSpec]


@overload
def compare(
    baseline: Named,
    candidate: Named,
    /,
    *,
    judge: JudgeSpec | None = None,
    recheck: JudgeSpec | None = None,
    measures: Measures | None = None,
    labels: Name | None = None,
    **options: Unpack[Options],
) -> Comparison: ...
@overload
def compare(  # type: ignore[overload-overlap, unused-ignore]
    *,
    pairs: Name,
    judge: JudgeSpec | None = None,
    measures: Measures | None = None,
    labels: Name | None = None,
    **options: Unpack[Options],
) -> Comparison: ...
@overload
def compare(
    first: Named,
    second: Named,
    third: Named,
    /,
    *more: Named,
    judge: JudgeSpec | None = None,
    recheck: JudgeSpec | None = None,
    measures: Measures | None = None,
    **options: Unpack[Options],
) -> Leaderboard: ...
@overload
def compare(*, votes: Name, **options: Unpack[Options]) -> Leaderboard: ...
@overload
def compare(
    *runs: Named,
    pairs: Name | Sequence[Name] = (),
    votes: Name | None = None,
    judge: JudgeSpec | None = None,
    recheck: JudgeSpec | None = None,
    measures: Measures | None = None,
    labels: Name | None = None,
    **options: Unpack[Options],
) -> Comparison | Leaderboard: ...
@uses(*DECIDING, *CALLING, *READING, "allow_code")
def compare(
    *runs: Named,
    pairs: Name | Sequence[Name] = (),
    votes: Name | None = None,
    judge: JudgeSpec | None = None,
    recheck: JudgeSpec | None = None,
    measures: Measures | None = None,
    labels: Name | None = None,
    **options: Unpack[Options],
) -> Comparison | Leaderboard:
    """Compare a baseline with a candidate, or rank more systems, and record the result in the ledger.

    Each run is a result, an id, a log, or a table of scores. `pairs` is a table that holds both systems' answers, or
    several with one baseline. `votes` is a table of battles between any systems. `measures` are
    added to the runs' own, without generating again.

    >>> import harness
    >>> task = harness.Task(items=[{"input": f"{n} + {n}?", "target": 2 * n} for n in range(50)])
    >>> old, new = (harness.run(task, model) for model in ("mock:accuracy=0.9", "mock:accuracy=0.2"))
    >>> harness.compare(old, new).verdict
    'worse'
    """
    with Context(options) as context:
        return _compare(context, run_names(*runs), pairs, votes, judge, recheck, measures or {}, labels)


def _compare(
    context: Context,
    runs: Sequence[Name],
    pairs: Name | Sequence[Name],
    votes: Name | None,
    judge: JudgeSpec | None,
    recheck: JudgeSpec | None,
    measures: Measures,
    labels: Name | None,
) -> Comparison | Leaderboard:
    tables = [pairs] if isinstance(pairs, str | Path) else pairs
    if not (votes or tables) and len(runs) == 1:
        _refuse_lone_results(Path(runs[0]))
        if _holds_votes(context, runs[0]):
            votes, runs = runs[0], ()
    if labels and (votes or len(runs) > 2 or len(tables) > 1):
        raise InputError(
            "--labels corrects a comparison of two systems, not a leaderboard. Leave it out, or give two."
        )
    if recheck and (votes or tables or judge):
        raise InputError("--recheck is for runs graded by rule. Give no --judge, --pairs or --votes with it.")
    if votes:
        if runs or tables or judge or measures:
            raise InputError(
                "Votes are ranked as they are. Give no runs, --pairs, --judge or --measure with them."
            )
        check_size(context, 3)
        return rate(context, votes)
    matches = _matches(context, runs, tables)
    check_size(context, len(matches) + 1)
    matches = [without_own_targets(context, match) for match in matches] if judge or measures else matches
    rechecker, spent = load_recheck(recheck) if recheck else None, []
    if measures:
        matches, activity = _with_measures(context, matches, measures, judge)
        spent.append(activity)
    elif not judge or load_judge(judge).kind == "pairwise":
        check_before_grading(context, matches[0].both, [])
    if rechecker:
        matches, activity = blocking(_each_run)(matches, lambda run: recheck_run(context, run, rechecker))
        spent.append(activity)
    activity = total_activity([each for each in spent if each])
    if len(matches) > 1:
        return _rank(context, matches, judge, activity)
    graders = (load_measure(name, spec) for name, spec in measures.items())
    return _decide(context, matches[0], judge, labels, activity, [g for g in graders if isinstance(g, Judge)])


@blocking
async def _with_measures(
    context: Context, matches: Sequence[RunPair], measures: Measures, judge: JudgeSpec | None
) -> tuple[list[RunPair], Activity | None]:
    """Replies that nothing else grades take the first measure as their primary."""
    runs = {run.id: run for match in matches for run in match.both}
    is_judged = bool(judge) or any(match.judging or _was_judged(context, match) for match in matches)
    lead = not is_judged and any(map(is_ungraded, runs.values()))
    added = {id: NewMeasures(context, run, measures, lead=lead) for id, run in runs.items()}
    if not judge or load_judge(judge).kind == "pairwise":
        check_before_grading(context, list(runs.values()), [each.grading for each in added.values()])
    graded, activity = await _each_run(matches, lambda run: added[run.id].add_to(context, run))
    judgings = [
        old.judging and context.logs.judging(old.judging.path, new.both)
        for old, new in zip(matches, graded, strict=True)
    ]
    return [replace(match, judging=each) for match, each in zip(graded, judgings, strict=True)], activity


def _was_judged(context: Context, match: RunPair) -> bool:
    try:
        return recall(context, match).judging is not None
    except InputError:
        return False


@blocking
async def _decide(
    context: Context,
    match: RunPair,
    judge: JudgeSpec | None,
    labels: Name | None,
    spent: Activity | None,
    others: Sequence[Judge],
) -> Comparison:
    """`others` are the judges of the measures that this command added."""
    loaded = load_judge(judge) if judge else None
    if labels:
        Metric.parse(context.rule.metric).require_mean("A correction by labels")
    if loaded:
        check_before_judging(context.rule.metric, match.both, is_pairwise=loaded.kind == "pairwise")
    if labels and loaded:
        # A fault in the labels should show before the judge is paid.
        grader = loaded.source if loaded.kind == "rubric" else None
        parse_labels(context, labels, match.baseline, match.candidate, unbounded=True, grader=grader)
    imported = match
    match, activity = await _judged(context, match, loaded) if loaded else (recall(context, match), None)
    activity = total_activity([each for each in (spent, activity) if each])
    match = _with_human_labels(context, imported, match)
    if labels:
        given = parse_labels(context, labels, match.baseline, match.candidate, unbounded=True)
        match = replace(match, given_labels=[*match.given_labels, keep_labels(context, given)])
    if activity:
        activity = await rejudge(context, [[match]], [*filter(None, [loaded]), *others], activity)
    return conclude(context, match, activity)


def _with_human_labels(context: Context, imported: RunPair, graded: RunPair) -> RunPair:
    return replace(
        graded, given_labels=[*graded.given_labels, *human_labels(context, imported.both, graded.both)]
    )


@blocking
async def _rank(
    context: Context, matches: Sequence[RunPair], judge: JudgeSpec | None, spent: Activity | None
) -> Leaderboard:
    check_options(context)
    check_field(matches)
    loaded = load_judge(judge) if judge else None
    if not loaded:
        graded, activity = [recall(context, match) for match in matches], spent
    else:
        runs = [matches[0].baseline, *(match.candidate for match in matches)]
        check_before_judging(context.rule.metric, runs, is_pairwise=loaded.kind == "pairwise")
        graded, activity = await (_regraded if loaded.kind == "rubric" else _judged_all)(
            context, matches, loaded
        )
    graded = [_with_human_labels(context, *each) for each in zip(matches, graded, strict=True)]
    if loaded and activity:
        activity = await rejudge(context, [graded], [loaded], activity)
    return rank(context, graded, activity)


async def _judged_all(
    context: Context, matches: Sequence[RunPair], judge: Judge
) -> tuple[list[RunPair], Activity | None]:
    # One pass over the items for all judgings, so that they share one budget and reach equally far within it.
    judgings = [pending_judging(context, match, judge) for match in matches]
    items = {
        prompt.item.id: prompt.item
        for judged in judgings
        for prompt in judged.candidate.records(Prompt)
        if prompt.item.id in judged.items
    }
    activity = await execute(context, items.values(), len(items), (), judgings)
    return [
        replace(match, judging=judged.log) for match, judged in zip(matches, judgings, strict=True)
    ], activity


async def _regraded(
    context: Context, matches: Sequence[RunPair], judge: Judge
) -> tuple[list[RunPair], Activity | None]:
    return await _each_run(matches, lambda run: regrade(context, run, None, judge))


async def _each_run(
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


def _refuse_lone_results(path: Path) -> None:
    """Another tool's file does not say which of its runs is the baseline."""
    found = None if is_log(path) else read_peer(path)
    if isinstance(found, Annotations):
        raise InputError(f"{path} holds judged pairs. Use `harness compare --pairs {path}`.")
    if found:
        runs = choose(path, found, "")
        step = f"Give its path once for each, adding: {listing(runs)}" if len(runs) > 1 else "Give another."
        raise InputError(f"Give a BASELINE and a CANDIDATE. Runs in {path}: {len(runs)}. {step}")


def _holds_votes(context: Context, name: Name) -> bool:
    if not is_table(name) or is_log(Path(name)):
        return False
    return {"model_a", "model_b"} <= set(column_names(name, context.table))


def _matches(context: Context, names: Sequence[Name], pairs: Sequence[Name]) -> list[RunPair]:
    """Each candidate against the baseline."""
    if bool(names) == bool(pairs) or len(names) == 1:
        raise InputError("Give a BASELINE and a CANDIDATE, or else --pairs FILE or --votes FILE.")
    if pairs:
        return [import_pairs(context, path) for path in pairs]
    baseline, *candidates = (resolve_run(context, name) for name in names)
    for candidate in candidates:
        check_comparable(baseline, candidate)
    return [RunPair(baseline, candidate) for candidate in candidates]


async def _judged(context: Context, match: RunPair, judge: Judge) -> tuple[RunPair, Activity | None]:
    if judge.kind == "rubric":
        matches, activity = await _regraded(context, [match], judge)
        return matches[0], activity
    judged = pending_judging(context, match, judge)
    items = (prompt.item for prompt in match.candidate.records(Prompt) if prompt.item.id in judged.items)
    return replace(match, judging=judged.log), await execute(context, items, len(judged.items), (), [judged])
