"""How far a pairwise judge got with a run, whose own log holds none of its judgments."""

from collections import Counter
from contextlib import suppress

import numpy as np

from harness.analysis.pairs import RunPair, judged_items, outcome
from harness.analysis.sequential import reach
from harness.analysis.summary import Judged, RunSummary
from harness.errors import HarnessError
from harness.records import JudgingHeader, RunHeader
from harness.store.arrays import expected_counts, item_kinds
from harness.store.folder import Logs
from harness.store.packed import take
from harness.store.picks import JudgmentSummary
from harness.store.runs import Run
from harness.store.summaries import PAIRWISE
from harness.workflows.context import Context
from harness.workflows.summaries import summaries


def latest_judging(logs: Logs, run: Run) -> RunPair | None:
    """The run as the candidate of the last judging that was begun on it, if the other run is still here."""
    if PAIRWISE not in item_kinds(run):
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
    is_judged = run.items.ids.mask_of(judged_items(*match.both)) & (np.arange(len(run.items)) < reach(run))
    totals, every = expected_counts(run) * is_judged, judging.pairs.judged()
    is_due = every.sample < take(totals, run.items.ids.rows_of(judging.pairs.ids)[every.item], 0)
    times = np.bincount(every.opinion[is_due], minlength=len(every.opinions)).tolist()
    given = [(orders, n) for orders, n in zip(every.opinions, times, strict=True) if n]
    failed = [(each, n) for orders, n in given for each in orders.values() if each.status != "ok"]
    failures, first = Counter[str](), dict[str, JudgmentSummary]()
    for each, n in sorted(failed, key=lambda found: found[0].offset):
        failures[each.status] += n
        first.setdefault(each.status, each)
    found = Judged(
        judge=judging.header.judge.name,
        against=match.baseline.name,
        judged=sum(n for orders, n in given if outcome(orders) is not None),
        total=int(totals.sum()),
        failures=failures,
        errors={status: judging.judgment(each).error or "" for status, each in first.items()},
    )
    return summary.model_copy(update={"judged": found})
