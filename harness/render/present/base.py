"""The dispatch from a result's type to its presenter, and the lines that presenters end with."""

from functools import singledispatch

from harness.analysis.result import Result
from harness.render.blocks import Block, Paragraph

SIMULATED = "a mock stands behind these figures: they say nothing about real models"
SIMULATED_NOTE = Paragraph(f"{SIMULATED.capitalize()}.")


@singledispatch
def present(result: Result) -> list[Block]:
    """A result as blocks, the answer first."""
    raise TypeError(f"{type(result).__name__} has no presenter")


def recorded(entry: str | None, remark: str = "") -> list[Block]:
    return [Paragraph(f"Recorded in the ledger as {entry}{remark}.", quiet=True)] if entry else []
