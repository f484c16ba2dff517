"""What the commands that make or list runs return."""

from collections.abc import Sequence

from harness.analysis.comparison import Activity, Comparison
from harness.analysis.metrics import Metric
from harness.analysis.result import Frozen, Result
from harness.analysis.summary import RunSummary, summarise
from harness.store.runs import Run
from harness.workflows.context import Context


class Runs(Result):
    runs: list[RunSummary]
    comparison: Comparison | None = None
    judged_comparison: Comparison | None = None
    """A pairwise judge's second opinion on items that a scorer graded."""
    activity: Activity | None = None

    def rows(self) -> list[Frozen]:
        return list(self.runs)


def summaries(context: Context, runs: Sequence[Run]) -> list[RunSummary]:
    asked = Metric.parse(context.rule.metric)
    return [
        summarise(run, [*_usual_metrics(run), asked], context.rule.level, context.limits.prices)
        for run in runs
    ]


def _usual_metrics(run: Run) -> list[Metric]:
    """With several pass or fail samples for every item: pass@k and pass^k at round values of k."""
    samples = min((run.expected(item) for item in run.items.values()), default=1)
    scores = {sample.score for item in run.items.values() for sample in item.samples if sample}
    if samples < 2 or not scores <= {0, 1, None}:
        return []
    ks = sorted({k for k in (1, 2, 5, 10, 100) if k <= samples} | ({samples} if samples < 10 else set()))
    return [Metric(f"pass@{k}", k) for k in ks] + [Metric(f"pass^{k}", k) for k in ks[1:]]
