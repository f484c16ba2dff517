"""`harness compare`: a verdict or a leaderboard, from finished runs or from tables of scores, pairs or votes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack, overload

from harness.analysis.compare.result import Activity, Comparison
from harness.analysis.leaderboard.result import Leaderboard
from harness.analysis.metrics import Metric
from harness.analysis.pairs import RunPair
from harness.api.arguments import CALLING, DECIDING, READING, Named, named_measures, run_names, uses
from harness.errors import InputError
from harness.judges import Judge, load_judge
from harness.tasks.grading import load_recheck
from harness.tasks.task import JudgeSpec
from harness.workflows.blocking import blocking
from harness.workflows.conditions import check_before_grading
from harness.workflows.context import Context, Options
from harness.workflows.execute import total_activity
from harness.workflows.given_labels import human_labels, keep_labels, parse_labels
from harness.workflows.judging import recall
from harness.workflows.leaderboard import check_rankable, rank, rate
from harness.workflows.logged import without_own_targets
from harness.workflows.outcome import check_size
from harness.workflows.pair_grading import each_run, judged_by, with_measures
from harness.workflows.regrading import recheck_run
from harness.workflows.rejudging import rejudge
from harness.workflows.run_pairs import holds_votes, named_matches, refuse_lone_results
from harness.workflows.task_options import check_before_judging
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
        return _compare(
            context, run_names(*runs), pairs, votes, judge, recheck, named_measures(measures), labels
        )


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
        refuse_lone_results(Path(runs[0]))
        if holds_votes(context, runs[0]):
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
    matches = named_matches(context, runs, tables)
    check_size(context, len(matches) + 1)
    matches = [without_own_targets(context, match, regraded=bool(judge or measures)) for match in matches]
    rechecker, spent = load_recheck(recheck) if recheck else None, []
    others: list[Judge] = []
    if measures:
        matches, activity, others = with_measures(context, matches, measures, judge)
        spent.append(activity)
    elif not judge or load_judge(judge).kind == "pairwise":
        check_before_grading(context, matches[0].both, [])
    if rechecker:
        matches, activity = blocking(each_run)(matches, lambda run: recheck_run(context, run, rechecker))
        spent.append(activity)
    return _decide(context, matches, judge, labels, total_activity(spent), others)


@blocking
async def _decide(
    context: Context,
    matches: Sequence[RunPair],
    judge: JudgeSpec | None,
    labels: Name | None,
    activity: Activity | None,
    others: Sequence[Judge],
) -> Comparison | Leaderboard:
    """`others` are the judges of the measures that this command added. Only a single match has `labels`."""
    if len(matches) > 1:
        check_rankable(matches)
    if labels:
        Metric.parse(context.rule.metric).require_mean("A correction by labels")
    if loaded := load_judge(judge) if judge else None:
        runs = [matches[0].baseline, *(match.candidate for match in matches)]
        check_before_judging(context.rule.metric, runs, is_pairwise=loaded.kind == "pairwise")
        if labels:
            # A fault in the labels should show before the judge is paid.
            grader = loaded.source if loaded.kind == "rubric" else None
            parse_labels(context, labels, *matches[0].both, unbounded=True, grader=grader)
        graded, judging = await judged_by(context, matches, loaded)
        activity = total_activity([activity, judging])
    else:
        graded = [recall(context, match) for match in matches]
    graded = [_with_labels(context, *each, labels) for each in zip(matches, graded, strict=True)]
    if activity:
        activity = await rejudge(context, [graded], [*filter(None, [loaded]), *others], activity)
    return rank(context, graded, activity) if len(graded) > 1 else conclude(context, graded[0], activity)


def _with_labels(context: Context, imported: RunPair, graded: RunPair, table: Name | None) -> RunPair:
    """With those of the `human` columns, and of a table of labels."""
    given = [*graded.given_labels, *human_labels(context, imported.both, graded.both)]
    if table:
        given.append(keep_labels(context, parse_labels(context, table, *graded.both, unbounded=True)))
    return replace(graded, given_labels=given)
