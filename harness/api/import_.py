"""`harness import`: results from elsewhere, stored as runs."""

from pathlib import Path
from typing import Unpack

from harness.analysis.pairs import RunPair
from harness.workflows.context import Context, Options
from harness.workflows.importing import resolve_all
from harness.workflows.results import Runs
from harness.workflows.summaries import summaries
from harness.workflows.verdicts import conclude


def import_runs(source: str | Path, **options: Unpack[Options]) -> Runs:
    """Store scores, production traces or another tool's results as runs. Judged pairs also get their verdict."""
    context = Context(options)
    found = resolve_all(context, source)
    if isinstance(found, RunPair):
        comparison = conclude(context, found)
        return Runs(runs=summaries(context, [found.baseline, found.candidate]), comparison=comparison)
    return Runs(runs=summaries(context, found))
