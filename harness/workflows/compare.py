"""`harness compare`: the verdict between finished runs, tables of scores, or pairs of answers."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from harness.analysis.comparison import Activity, Comparison
from harness.analysis.pairing import check_comparable, judged_items
from harness.errors import InputError
from harness.judges import Judge, load_judge
from harness.records import Prompt
from harness.runner.work import Contest
from harness.tasks.task import JudgeSpec
from harness.workflows.blocking import blocking
from harness.workflows.context import Context, Options
from harness.workflows.execute import check_judges, execute, total_activity
from harness.workflows.given_labels import read_given_labels
from harness.workflows.importing import import_pairs, resolve_run
from harness.workflows.opening import open_judging
from harness.workflows.score import regrade, require_outputs
from harness.workflows.verdicts import Match, conclude


@blocking
async def compare(
    *runs: str | Path,
    pairs: str | Path | Sequence[str | Path] = (),
    judge: JudgeSpec | None = None,
    labels: str | Path | None = None,
    **options: Unpack[Options],
) -> Comparison:
    """Compare a baseline with a candidate, and record the verdict in the ledger.

    Each run is an id, a log, or a table of scores. `pairs` is a table that holds both systems' answers.
    """
    context = Context(options)
    matches = _matches(context, runs, [pairs] if isinstance(pairs, str | Path) else pairs)
    if len(matches) != 1:
        raise InputError("Give two runs to compare.")
    match, activity = matches[0], None
    if labels:
        # A fault in the labels should show before the judge is paid.
        read_given_labels(context, labels, match.baseline, match.candidate)
    match, activity = (
        await _judged(context, match, load_judge(judge)) if judge else (_recall(context, match), None)
    )
    if labels:
        given = read_given_labels(context, labels, match.baseline, match.candidate)
        match = replace(match, given_labels=[*match.given_labels, given])
    return conclude(context, match, activity)


def _matches(context: Context, names: Sequence[str | Path], pairs: Sequence[str | Path]) -> list[Match]:
    """Each candidate against the baseline."""
    if bool(names) == bool(pairs) or len(names) == 1:
        raise InputError("Give a BASELINE and a CANDIDATE, or else --pairs FILE.")
    if pairs:
        return [import_pairs(context, path) for path in pairs]
    baseline, *candidates = (resolve_run(context, name) for name in names)
    for candidate in candidates:
        check_comparable(baseline, candidate)
    return [Match(baseline, candidate) for candidate in candidates]


def _recall(context: Context, match: Match) -> Match:
    """With no judge given, items that need one take the judgments already made."""
    runs = match.baseline, match.candidate
    if match.judging or not any(item.kind == "pairwise" for run in runs for item in run.items.values()):
        return match
    if judging := context.logs.latest_judging(match.baseline.id, match.candidate.id):
        return replace(match, judging=judging)
    raise InputError(
        f"{match.candidate.name} has not been judged against {match.baseline.name}. Add --judge MODEL."
    )


async def _judged(context: Context, match: Match, judge: Judge) -> tuple[Match, Activity | None]:
    if judge.kind == "rubric":
        (baseline, first), (candidate, second) = [
            await regrade(context, run, None, judge) for run in (match.baseline, match.candidate)
        ]
        return Match(baseline, candidate, None, match.given_labels), total_activity([first, second])
    contest = open_contest(context, match, judge)
    items = (prompt.item for prompt in match.candidate.records(Prompt) if prompt.item.id in contest.items)
    return replace(match, judging=contest.log), await execute(
        context, items, len(contest.items), (), [contest]
    )


def open_contest(context: Context, match: Match, judge: Judge) -> Contest:
    """Check that a pairwise judge can take on a match, and open its log."""
    baseline, candidate = match.baseline, match.candidate
    require_outputs(baseline)
    require_outputs(candidate)
    ids = judged_items(baseline, candidate).intersection(baseline.items, candidate.items)
    items = [prompt.item for prompt in candidate.records(Prompt) if prompt.item.id in ids]
    judge.check(items)
    check_judges(context, [judge], [baseline.header.system, candidate.header.system], items)
    log = open_judging(context.logs, baseline, candidate, judge.source, fresh=context.fresh)
    return Contest(log, judge, baseline, candidate, ids)
