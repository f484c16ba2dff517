"""A suite: its gate, a row for each task, and the macro average."""

from harness.analysis.gate.suite import Suite, TaskRow
from harness.analysis.result import Remedy
from harness.analysis.units import Units, as_wins
from harness.render.blocks import Block, Facts, Linked, Paragraph, Table, next_step
from harness.render.present.base import SIMULATED_NOTE, present, recorded
from harness.render.present.gate import gate_headline


@present.register
def _(suite: Suite) -> list[Block]:
    columns = ["task", *suite.systems, "difference", "verdict", "gate", "entry"]
    rows = [_cells(row, len(suite.systems)) for row in (*suite.tasks, *filter(None, [suite.macro]))]
    shown = [number for number in range(len(columns)) if any(row[number] for row in rows)]
    last_figure = len(suite.systems) + any(row.difference for row in suite.tasks)
    blocks: list[Block] = [gate_headline(suite.gate)] if suite.gate else []
    blocks.append(
        Table(
            [columns[n] for n in shown], [[row[n] for n in shown] for row in rows], range(1, last_figure + 1)
        )
    )
    if notes := [(row.task, note) for row in suite.tasks for note in row.notes]:
        blocks.append(Facts(notes))
    blocks += [Paragraph(reason.message) for reason in suite.reasons]
    if suite.simulated:
        blocks.append(SIMULATED_NOTE)
    blocking = (
        row
        for row in suite.tasks
        if row.gate and suite.gate and row.gate.outcome == suite.gate.outcome != "passed"
    )
    if first := next(blocking, None):
        step = f"Read the result on {first.task}"
        blocks += next_step(Remedy(action="read", message=step, command=f"harness show {first.entry}"))
    return [*blocks, *recorded(suite.entry)]


def _cells(row: TaskRow, systems: int) -> list[str]:
    units = Units.of(row.bounds)
    scores = [
        units.value(each.value) if each and row.difference else units.score(each) for each in row.scores
    ]
    return [
        Linked(row.task, entry=row.entry) if row.entry else row.task,
        *scores,
        *[""] * (systems - len(scores)),
        (as_wins if row.by_preference else units.difference)(row.difference) if row.difference else "",
        row.verdict or "",
        row.gate.outcome if row.gate else "",
        row.entry or "",
    ]
