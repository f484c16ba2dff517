"""The result of `harness history`."""

from typing import Any, Literal

from harness.analysis.result import Frozen, Reason, Result, flatten
from harness.stats import Estimate


class Point(Frozen):
    """One run on one commit. `scored` and `total` count samples."""

    commit: str | None
    """It ends in "-dirty" if there were uncommitted changes."""
    subject: str | None = None
    created: str
    run: str
    name: str
    model: str | None = None
    settings: dict[str, Any] = {}
    prompt: str | None = None
    scored: int
    total: int
    measures: dict[str, Estimate | None]
    """Each interval holds alone. A built-in measure is the mean for one reply."""
    changed: dict[str, Literal["better", "worse"]] = {}
    """The measures on which a change began here."""
    notes: list[Reason] = []
    """What else is different here: "reused", "regraded", "graders", "items", "unfinished" or "stopped_early"."""


class Change(Frozen):
    """A step in one measure. `point`, `earliest` and `latest` are positions among the series' points."""

    measure: str
    verdict: Literal["better", "worse", "withheld"]
    commit: str | None
    run: str
    point: int
    """The first after the step."""
    earliest: int
    latest: int
    """It could have begun at any point from `earliest` to this one."""
    gradual: bool
    """A steady drift fits the runs better than a step does."""
    before: float
    after: float
    """The means up to the neighbouring changes, on the items that both sides have."""
    difference: Estimate
    """Its interval allows for all the places and measures that were searched."""
    reason: Reason | None = None
    """The check that withheld it."""


class Series(Frozen):
    """One system on one task, oldest first."""

    task: str
    system: str
    """Its latest name."""
    bounds: dict[str, tuple[float, float] | None]
    """Of each grader's measure. The other measures are built in."""
    points: list[Point]
    changes: list[Change]
    withheld: list[Change] = []
    """Steps in the scores that did not survive a check, such as that on length."""
    reasons: list[Reason] = []
    """Caveats."""
    simulated: bool = False


class History(Result):
    series: list[Series]
    level: float

    @property
    def changes(self) -> list[Change]:
        return [change for series in self.series for change in series.changes]

    def to_rows(self) -> list[dict[str, Any]]:
        return [
            {"task": series.task, "system": series.system} | flatten(point.model_dump())
            for series in self.series
            for point in series.points
        ]
