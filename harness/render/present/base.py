"""The dispatch from a result's type to its presenter."""

from functools import singledispatch

from harness.analysis.result import Result
from harness.render.blocks import Block


@singledispatch
def present(result: Result) -> list[Block]:
    """A result as blocks, the answer first."""
    raise TypeError(f"{type(result).__name__} has no presenter")
