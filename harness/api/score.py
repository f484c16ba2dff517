"""`harness score`: grade a run's replies again, into a new run."""

from pathlib import Path
from typing import Unpack

from harness.errors import InputError
from harness.tasks.task import JudgeSpec, Spec
from harness.workflows.blocking import blocking
from harness.workflows.context import Context, Options
from harness.workflows.importing import resolve_run
from harness.workflows.regrading import regrade
from harness.workflows.results import Runs, summaries


@blocking
async def score(
    run: str | Path, *, scorer: Spec | None = None, judge: JudgeSpec | None = None, **options: Unpack[Options]
) -> Runs:
    """Regrade a run by a scorer or a rubric judge, without generating again. The original is kept."""
    if (scorer is None) == (judge is None):
        raise InputError("Give either --scorer or --judge.")
    context = Context(options)
    regraded, activity = await regrade(context, resolve_run(context, run), scorer, judge)
    return Runs(runs=summaries(context, [regraded]), activity=activity)
