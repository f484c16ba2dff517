"""What a command would ask."""

from harness.analysis.result import Frozen
from harness.records import Message


class PlannedCalls(Frozen):
    name: str
    billed: bool
    calls: int
    """Still to make. For a judge it is the most, since what it will be asked is not yet known."""
    cached: int = 0
    logged: int = 0
    first_prompt: list[Message] = []
    cost: float | None = None
    """A rough cost of the calls to make, where their prompts and prices are known."""


class DryRun(Frozen):
    items: int
    systems: list[PlannedCalls]
    judges: list[PlannedCalls]
