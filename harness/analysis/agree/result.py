"""The result of measuring agreement between raters. An undefined figure is None, and `notes` says why."""

from typing import Literal

from harness.analysis.result import Frozen, Result
from harness.stats import Estimate
from harness.stats.agreement import Scale


class Share(Frozen):
    """Of `total` pairs of labels on one item, `agreed` are equal. The interval takes the item as its unit."""

    agreed: int
    total: int
    rate: Estimate | None


class RaterPair(Frozen):
    """Two raters on the items that both labelled. With no `other`, a judge against each rater's vote."""

    rater: str
    other: str | None
    raw: Share
    raw_without_ties: Share | None = None
    kappa: Estimate | None
    linear: Estimate | None = None
    quadratic: Estimate | None = None
    note: str | None = None


class Dispute(Frozen):
    id: str
    system: str | None
    disagreement: float
    """The share of its pairs of labels that differ or, on a scale, their mean distance."""
    labels: dict[str, int]


class Agreement(Result):
    source: str
    data: str
    """A hash of the labels."""
    raters: int
    items: int
    """Those with at least two labels."""
    scale: Scale
    conclusion: Literal["high", "unproven", "low", "undefined"]
    """The headline's interval lies above 0.6; only its value does; its value lies below; it has none."""
    statistic: str
    headline: Estimate | None
    advice: str | None
    command: str | None = None
    """The one that carries the advice out, if there is one."""
    raw: Share
    raw_without_ties: Share | None = None
    """Where neither label is a tie. None if no label is."""
    fleiss: Estimate | None
    alpha: dict[Scale, Estimate | None]
    pairs: list[RaterPair] = []
    judges: list[RaterPair] = []
    disputed: list[Dispute] = []
    notes: dict[str, str] = {}
    entry: str | None = None
    on_entry: str | None = None
    on_run: str | None = None
    """The verdict, or the run, whose stored labels these are."""
    criterion: str | None = None
    """The one that these figures are for. None is the reply as a whole."""
    criteria: dict[str, "Agreement"] = {}
    """Each on its own, where stored labels have criteria, or are both preferences and grades."""

    def rows(self) -> list[Frozen]:
        if self.criteria:
            return list(self.criteria.values())
        return [*self.pairs, *self.judges] or [self]
