"""Runs' summaries. Each is kept in the index, so that a list of thousands opens no log."""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np

from harness.analysis.compare.result import Rule
from harness.analysis.measures.built_in import Amounts
from harness.analysis.metrics import Metric
from harness.analysis.pairs import Pairing, RunPair
from harness.analysis.summary import RunSummary, summarise
from harness.store import index
from harness.store.arrays import Samples, expected_counts
from harness.store.listed import is_listed
from harness.store.measures import BUILT_IN
from harness.store.runs import Run
from harness.workflows.context import Context


def summaries(context: Context, runs: Sequence[Run]) -> list[RunSummary]:
    asked, level, prices = Metric.parse(context.rule.metric), context.rule.level, context.limits.prices
    found = [summarise(run, [*_usual_metrics(run), asked], level, prices) for run in runs]
    # A list takes no options.
    if (asked, level, prices) == (Metric(), Rule().level, {}):
        for run, summary in zip(runs, found, strict=True):
            _keep(run, summary)
    return [_with_built_in(context, run, summary) for run, summary in zip(runs, found, strict=True)]


def listed_summary(context: Context, path: Path) -> RunSummary | None:
    """None for a log that lists leave out."""
    with index.reading(index.beside(path, "summary")) as values:
        stamp, fields = next(values, (None, dict[str, object]()))
    if stamp == _stamp(path):
        return RunSummary.model_validate(fields | {"log": str(path)}).kept_in(context.logs.root)
    return summaries(context, [Run.open(path)])[0] if is_listed(path) else None


def _keep(run: Run, summary: RunSummary) -> None:
    place = index.beside(run.path, "summary")
    if place and is_listed(run.path) and run.size == run.path.stat().st_size:
        index.write(place, (_stamp(run.path), summary.model_dump()))


def _stamp(path: Path) -> tuple[object, ...]:
    """Any change to a file moves its ctime, which no program can set back."""
    stat = path.stat()
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, _prices_version()


@cache
def _prices_version() -> str:
    return version("genai-prices")


def _with_built_in(context: Context, run: Run, summary: RunSummary) -> RunSummary:
    """Those that a guard or a floor names."""
    rule = context.rule
    names = [name for name in BUILT_IN if name in rule.conditioned and name not in summary.measures]
    found = {
        name: Amounts(Pairing(RunPair(run, run), rule), name, rule.level, context.limits.prices).score(0)
        for name in names
    }
    return summary.model_copy(
        update={
            "measures": summary.measures | found,
            "measure_bounds": summary.measure_bounds | dict.fromkeys(names),
        }
    )


def _usual_metrics(run: Run) -> list[Metric]:
    """With several pass or fail samples for every item: pass@k and pass^k at round values of k."""
    samples, scores = int(expected_counts(run).min()) if run.items else 1, Samples.of(run.items).scores()
    if samples < 2 or not np.isin(scores[~np.isnan(scores)], (0, 1)).all():
        return []
    ks = sorted({k for k in (1, 2, 5, 10, 100) if k <= samples} | ({samples} if samples < 10 else set()))
    return [Metric(f"pass@{k}", k) for k in ks] + [Metric(f"pass^{k}", k) for k in ks[1:]]
