"""`harness score`: grade a run's replies again, into a new run."""

from typing import Unpack

from harness.api.arguments import CALLING, READING, Named, run_name, uses
from harness.errors import InputError
from harness.tasks.task import JudgeSpec, Spec
from harness.workflows.blocking import blocking
from harness.workflows.context import Context, Options
from harness.workflows.importing import resolve_run
from harness.workflows.regrading import regrade
from harness.workflows.results import Runs, summaries


@uses("metric", "level", "allow_code", *CALLING, *READING)
@blocking
async def score(
    run: Named, *, scorer: Spec | None = None, judge: JudgeSpec | None = None, **options: Unpack[Options]
) -> Runs:
    """Regrade a run by a scorer or a rubric judge, without generating again. The original is kept.

    >>> import harness
    >>> first = harness.run(harness.Task(items=[{"input": "Peru?", "target": "Lima"}]), lambda _: "It is Lima")
    >>> harness.score(first, scorer="contains").runs[0].metrics["mean"].value
    1.0
    """
    with Context(options) as context:
        if (scorer is None) == (judge is None):
            raise InputError("Give either --scorer or --judge.")
        regraded, activity = await regrade(context, resolve_run(context, run_name(run)), scorer, judge)
    return Runs(runs=summaries(context, [regraded]), activity=activity).kept_in(context.logs.root)
