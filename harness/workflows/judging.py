"""Finding or opening the judging of two finished runs."""

from dataclasses import replace

from harness.analysis.pairs import judged_items
from harness.errors import InputError
from harness.judges.base import Judge
from harness.records import Prompt
from harness.runner.work import PendingJudging
from harness.store.folder import Logs
from harness.store.judgings import Judging
from harness.store.mirror import facing
from harness.workflows.context import Context
from harness.workflows.entries import recorded_comparison
from harness.workflows.execute import check_judges
from harness.workflows.opening import open_judging
from harness.workflows.regrading import require_outputs
from harness.workflows.verdicts import RunPair


def recall(context: Context, match: RunPair) -> RunPair:
    """With no judge given, items that need one take the judgments already made."""
    runs = match.baseline, match.candidate
    if match.judging or not any(item.kind == "pairwise" for run in runs for item in run.items.values()):
        return match
    ids = match.baseline.id, match.candidate.id
    if judging := _last_used(context.logs, ids) or context.logs.latest_judging(*ids):
        return replace(match, judging=facing(judging, match.baseline.id))
    raise InputError(
        f"{match.candidate.name} has not been judged against {match.baseline.name}. "
        "Use `harness compare` with --judge MODEL."
    )


def _last_used(logs: Logs, ids: tuple[str, str]) -> Judging | None:
    """The judging behind these runs' latest verdict. The latest one written may be from an audit."""
    verdicts = [recorded_comparison(entry) for entry in logs.ledger.entries(*ids) if entry.kind == "verdict"]
    used = [v.judging for v in verdicts if v.judging and {v.baseline.run, v.candidate.run} == set(ids)]
    return Judging.open(path) if used and (path := logs.judging_path(used[-1])).exists() else None


def pending_judging(context: Context, match: RunPair, judge: Judge) -> PendingJudging:
    """Check that a pairwise judge can take on a match, and open its log."""
    baseline, candidate = match.baseline, match.candidate
    require_outputs(baseline)
    require_outputs(candidate)
    ids = judged_items(baseline, candidate).intersection(baseline.items, candidate.items)
    items = [prompt.item for prompt in candidate.records(Prompt) if prompt.item.id in ids]
    judge.check(items)
    check_judges(context, [judge], [baseline.header.system, candidate.header.system], items)
    log = open_judging(context.logs, baseline, candidate, judge.source, fresh=context.fresh)
    return PendingJudging(log, judge, baseline, candidate, ids)
