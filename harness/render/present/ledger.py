"""The ledger, one line for each entry."""

from harness.analysis.comparison import Comparison
from harness.analysis.units import Units
from harness.render.blocks import Block, Paragraph, Table
from harness.render.present.base import present
from harness.render.present.runs import when
from harness.workflows.browse import LedgerList, Recorded


@present.register
def _(result: LedgerList) -> list[Block]:
    if not result.entries:
        return [Paragraph("The ledger is empty. To see some verdicts:  harness demo")]
    rows = [
        [e.id, when(e.created), e.verdict or e.kind, _difference(e), e.summary, e.note or ""]
        for e in result.entries
    ]
    return [
        Table(["entry", "recorded (UTC)", "result", "difference", "subject", "note"], rows, numeric=[3]),
        Paragraph("To read one:  harness show ENTRY", quiet=True),
    ]


def _difference(entry: Recorded) -> str:
    if entry.kind != "verdict":
        return ""
    comparison = Comparison.model_validate(entry.result)
    return Units.of(comparison.bounds).difference(comparison.difference)
