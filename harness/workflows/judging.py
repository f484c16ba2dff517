"""Finding or opening the judging of two finished runs."""

from dataclasses import replace

import numpy as np

from harness.analysis.pairs import RunPair, judged_items
from harness.errors import InputError
from harness.judges.base import Judge
from harness.runner.work import PendingJudging
from harness.store.arrays import item_kinds
from harness.store.draws import reply_pairs
from harness.store.earlier import EarlierJudgings
from harness.store.logged_items import LoggedItems
from harness.store.packed import Chosen
from harness.store.runs import Run
from harness.store.summaries import PAIRWISE
from harness.workflows.context import Context
from harness.workflows.execute import check_judges
from harness.workflows.opening import open_judging
from harness.workflows.regrading import require_outputs


def recall(context: Context, match: RunPair) -> RunPair:
    """With no judge given, items that need one take the judgments already made for their replies."""
    wanted = next((run for run in match.both if PAIRWISE in item_kinds(run)), None)
    if match.judging or not wanted:
        return match
    logs, ids = context.logs, {run.header.lineage for run in match.both}
    found = logs.judgings_like(match.both)
    # The latest one written may be from an audit, so those behind a verdict come first.
    verdicts = logs.ledger.entries(*(header.id for _, header in found)) if found else []
    used = {e.result.get("judging"): number for number, e in enumerate(verdicts, 1) if e.kind == "verdict"}
    found.sort(key=lambda each: ({each[1].baseline, each[1].candidate} != ids, -used.get(each[1].id, 0)))
    for path, header in found:
        judging = logs.judging(path, match.both)
        # A few replies that happen to be the same do not make it a judging of these runs.
        is_own = {header.baseline, header.candidate} == ids and not judging.left_out
        if is_own or 2 * len(np.unique(judging.pairs.judged().item)) > _replied(match, wanted):
            return replace(match, judging=judging)
    raise InputError(
        f"{match.candidate.name} has not been judged against {match.baseline.name} on these replies. "
        "Use `harness compare` with --judge MODEL."
    )


def _replied(match: RunPair, run: Run) -> int:
    """Of a run's items for a pairwise judge, how many both systems replied to."""
    return sum(any(reply_pairs(match.both, id)) for id in Chosen(run.items.ids, item_kinds(run) == PAIRWISE))


def pending_judging(context: Context, match: RunPair, judge: Judge) -> PendingJudging:
    check_pairs(context, match, judge)
    return start_judging(context, match, judge)


def check_pairs(context: Context, match: RunPair, judge: Judge) -> None:
    """Refuse a pairwise judge that cannot take on a match."""
    baseline, candidate = match.baseline, match.candidate
    require_outputs(baseline)
    require_outputs(candidate)
    ids = judged_items(baseline, candidate).within(baseline.items.ids, candidate.items.ids)
    items = LoggedItems(candidate, candidate.items.ids.rows_of(list(ids)))
    judge.check(items)
    check_judges(context, [judge], [baseline.header.system, candidate.header.system], items)


def start_judging(context: Context, match: RunPair, judge: Judge) -> PendingJudging:
    log = open_judging(context, match.both, judge.source)
    ids = judged_items(*match.both).within(match.baseline.items.ids, match.candidate.items.ids)
    return PendingJudging(log, judge, *match.both, ids, EarlierJudgings(context.logs, log, match.both))
