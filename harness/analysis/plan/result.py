"""The result of planning a study's size."""

from typing import Literal

from harness.analysis.result import Frozen, Result


class Size(Frozen):
    """A number of items, and what it achieves."""

    items: int
    clusters: int | None = None
    standard_error: float
    gap: float | None
    """A true difference that they detect with the plan's power. None if not even the largest possible is."""


class Lever(Frozen):
    """What twice as much of one thing would do to the pilot's interval."""

    name: Literal["items", "samples", "labels"]
    narrows: float | None
    """The share of its width that would go. None if the pilot cannot tell, or this does not apply."""
    note: str


class Plan(Result):
    for_gap: Size | None = None
    """The size that detects the gap asked for."""
    for_error: Size | None = None
    """The size that reaches the standard error asked for."""
    for_items: Size | None = None
    """What the size asked about, or else the pilot's, achieves."""
    error_of: Literal["score", "difference"]
    """What the standard errors belong to."""
    level: float
    power: float
    design_effect: float = 1.0
    """How many times as many items the clusters call for."""
    bounds: tuple[float, float] | None = (0.0, 1.0)
    """The range of a score."""
    assumptions: list[str]
    pilot: list[str] = []
    """The ids of its runs."""
    levers: list[Lever] = []
    """The one that narrows the interval most comes first."""
    simulated: bool = False
    entry: str | None = None
    """Its id in the ledger."""
