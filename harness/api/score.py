"""`harness score`: grade a run's replies again, into a new run."""

from collections.abc import Mapping
from typing import Unpack

from harness.api.arguments import CALLING, READING, Named, named_measures, run_name, uses
from harness.errors import InputError
from harness.tasks.grading import load_recheck
from harness.tasks.task import JudgeSpec, Spec
from harness.workflows.blocking import blocking
from harness.workflows.conditions import check_before_grading
from harness.workflows.context import Context, Options
from harness.workflows.execute import total_activity
from harness.workflows.importing import resolve_run
from harness.workflows.outcome import gate_one
from harness.workflows.regrading import NewMeasures, is_ungraded, recheck_run, regrade
from harness.workflows.results import Runs
from harness.workflows.summaries import summaries
from harness.workflows.task_options import check_before_judging


@uses("metric", "level", "allow_code", "at_least", "missing", "note", *CALLING, *READING)
@blocking
async def score(
    run: Named,
    *,
    scorer: Spec | None = None,
    judge: JudgeSpec | None = None,
    recheck: JudgeSpec | None = None,
    measures: Mapping[str, JudgeSpec] | None = None,
    **options: Unpack[Options],
) -> Runs:
    """Regrade a run by a scorer or a rubric judge, without generating again. The original is kept.

    `recheck` is a judge for the doubtful scores alone. `measures` are added to the run's own.

    >>> import harness
    >>> first = harness.run(harness.Task(items=[{"input": "Peru?", "target": "Lima"}]), lambda _: "It is Lima")
    >>> harness.score(first, scorer="contains").runs[0].metrics["mean"].value
    1.0
    """
    with Context(options) as context:
        if (judge and (scorer or recheck)) or not (
            scorer or judge or recheck or measures or context.rule.at_least
        ):
            raise InputError(
                "Give either --judge, or else --scorer, --recheck or both. --measure adds to any of them."
            )
        rechecker = load_recheck(recheck) if recheck else None
        graded = resolve_run(context, run_name(run))
        lead = is_ungraded(graded) and not (scorer or judge)
        added = NewMeasures(context, graded, named_measures(measures), lead=lead) if measures else None
        if not (scorer or judge):
            check_before_grading(context, [graded], [added.grading] if added else [])
        if judge:
            check_before_judging(context.rule.metric, [graded], is_pairwise=False)
        spent = []
        if scorer or judge:
            graded, step = await regrade(context, graded, scorer, judge)
            spent.append(step)
        if added:
            graded, step = await added.add_to(context, graded)
            spent.append(step)
        if rechecker:
            graded, step = await recheck_run(context, graded, rechecker)
            spent.append(step)
        activity = total_activity(spent)
        floors = gate_one(context, graded, activity)
    return Runs(runs=summaries(context, [graded]), activity=activity, floors=floors)
