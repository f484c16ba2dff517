"""`harness score`: grade a run's replies again, into a new run."""

from typing import Unpack

from harness.api.arguments import CALLING, READING, Named, run_name, uses
from harness.errors import InputError
from harness.tasks.grading import load_recheck
from harness.tasks.task import JudgeSpec, Spec
from harness.workflows.blocking import blocking
from harness.workflows.context import Context, Options
from harness.workflows.execute import total_activity
from harness.workflows.importing import resolve_run
from harness.workflows.preparing import check_before_judging
from harness.workflows.regrading import recheck_run, regrade
from harness.workflows.results import Runs, summaries


@uses("metric", "level", "allow_code", *CALLING, *READING)
@blocking
async def score(
    run: Named,
    *,
    scorer: Spec | None = None,
    judge: JudgeSpec | None = None,
    recheck: JudgeSpec | None = None,
    **options: Unpack[Options],
) -> Runs:
    """Regrade a run by a scorer or a rubric judge, without generating again. The original is kept.

    `recheck` is a judge for the doubtful scores alone.

    >>> import harness
    >>> first = harness.run(harness.Task(items=[{"input": "Peru?", "target": "Lima"}]), lambda _: "It is Lima")
    >>> harness.score(first, scorer="contains").runs[0].metrics["mean"].value
    1.0
    """
    with Context(options) as context:
        if bool(scorer or recheck) == bool(judge):
            raise InputError("Give either --judge, or else --scorer, --recheck or both.")
        rechecker = load_recheck(recheck) if recheck else None
        source = resolve_run(context, run_name(run))
        if judge:
            check_before_judging(context.rule.metric, [source], is_pairwise=False)
        steps = [await regrade(context, source, scorer, judge)] if scorer or judge else []
        if rechecker:
            steps.append(await recheck_run(context, steps[0][0] if steps else source, rechecker))
    activity = total_activity([each for _, each in steps])
    return Runs(runs=summaries(context, [steps[-1][0]]), activity=activity).kept_in(context.logs.root)
