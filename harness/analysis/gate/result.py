"""A gate, and the conditions that it rests on."""

from typing import Literal

from harness.analysis.result import Frozen, Remedy
from harness.stats import Estimate

GateKind = Literal["better", "not-worse"]
Outcome = Literal["passed", "refused", "undecided"]


class Condition(Frozen):
    outcome: Literal["holds", "broken", "undecided"]
    message: str
    remedy: Remedy | None = None


class Guard(Condition):
    """A measure that must not get worse."""

    margin: float | None
    """The loss that is allowed. With None, only a loss that is shown breaks the guard."""
    relative: bool = False
    """The margin is a share of the baseline's value."""
    lost: int = 0
    """The items on which the candidate did worse."""
    worst_item: str | None = None


class Floor(Condition):
    """A measure whose whole interval must lie above a value."""

    at_least: float
    score: Estimate | None
    bounds: tuple[float, float] | None


class Gate(Frozen):
    kind: GateKind | None
    """What the primary measure had to show. None if the gate asked only for floors, and any guards."""
    outcome: Outcome
    message: str = ""
