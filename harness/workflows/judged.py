"""How far a pairwise judge got with a run, whose own log holds none of its judgments."""

from collections import Counter
from contextlib import suppress

from harness.analysis.pairs import RunPair, judged_items, outcome
from harness.analysis.sequential import dispatched
from harness.analysis.summary import Judged, RunSummary
from harness.errors import HarnessError
from harness.records import JudgingHeader, RunHeader
from harness.store.folder import Logs
from harness.store.runs import Run
from harness.workflows.context import Context
from harness.workflows.results import summaries


def latest_judging(logs: Logs, run: Run) -> RunPair | None:
    """The run as the candidate of the last judging that was begun on it, if the other run is still here."""
    if not any(item.kind == "pairwise" for item in run.items.values()):
        return None
    for path, header in logs.headers("judgings", JudgingHeader):
        if run.header.lineage not in (header.baseline, header.candidate):
            continue
        other = header.candidate if header.baseline == run.header.lineage else header.baseline
        for log in (log for log, each in logs.headers("runs", RunHeader) if each.lineage == other):
            with suppress(HarnessError):
                runs = Run.open(log), run
                return RunPair(*runs, logs.judging(path, runs))
    return None


def judged_summary(context: Context, run: Run, match: RunPair | None) -> RunSummary:
    summary = summaries(context, [run])[0]
    if not (match and (judging := match.judging)):
        return summary
    judged = judged_items(*match.both)
    keys = [(id, n) for id in dispatched(run) if id in judged for n in range(run.expected(run.items[id]))]
    pairs = [judging.pairs.get(key, {}) for key in keys]
    failed = [each for orders in pairs for each in orders.values() if each.status != "ok"]
    first = {each.status: each for each in reversed(failed)}
    found = Judged(
        judge=judging.header.judge.name,
        against=match.baseline.name,
        judged=sum(outcome(orders) is not None for orders in pairs),
        total=len(pairs),
        failures=Counter[str](each.status for each in failed),
        errors={status: judging.judgment(each).error or "" for status, each in first.items()},
    )
    return summary.model_copy(update={"judged": found})
