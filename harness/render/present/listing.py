"""The list of all runs."""

from harness.render.blocks import Block, Paragraph, Table
from harness.render.present.base import present
from harness.render.present.runs import when
from harness.workflows.results import RunList


@present.register
def _(result: RunList) -> list[Block]:
    if not result.runs:
        return [
            Paragraph("No runs yet. --logs DIR reads another folder. To see some:", command="harness demo")
        ]
    rows = [
        [
            run.id,
            when(run.created),
            run.task,
            run.name + " (simulation)" * run.simulated + " (stopped early)" * bool(run.skipped),
            run.headline,
            f"{run.scored:,}/{run.total:,}",
        ]
        for run in result.runs
    ]
    return [Table(["run", "started (UTC)", "task", "system", "mean", "scored"], rows, numeric=[4, 5])]
