"""The result of comparing two systems. Every difference is the candidate's value minus the baseline's."""

from typing import Annotated, Literal

from pydantic import Field, computed_field

from harness.analysis.compare.next_step import next_step
from harness.analysis.result import Frozen, Reason, Result
from harness.analysis.summary import Spending
from harness.records import Kind
from harness.stats import Estimate, McNemar, Method

Verdict = Literal["better", "worse", "equivalent", "inconclusive", "withheld"]
Missing = Literal["worst", "drop", "zero"]
GateKind = Literal["better", "not-worse"]

LABELS_NEEDED = 50


class Rule(Frozen):
    """The choices that a verdict rests on."""

    metric: str = "mean"
    level: Annotated[float, Field(ge=0.5, le=1 - 1e-12)] = 0.95
    margin: Annotated[float, Field(gt=0, lt=1e12, allow_inf_nan=False)] | None = None
    method: Method = "score"
    missing: Missing = "worst"


class Side(Frozen):
    """`scored` and `total` count samples, or pairs of them. A pairwise score is the share of wins."""

    name: str
    run: str
    score: Estimate | None
    scored: int
    total: int


class WinRate(Frozen):
    """The candidate's, a tie counting half."""

    raw: Estimate | None
    length_controlled: Estimate | None = None
    label_corrected: Estimate | None = None


class OrderCheck(Frozen):
    pairs: int
    """Those read in both orders."""
    flipped: int
    flip_rate: Estimate
    first_slot: Estimate | None
    """The first slot's share of the judgments that picked a side."""
    slot_decides: bool
    """Most pairs went to one slot, whichever answer was in it."""


class LengthCheck(Frozen):
    ratio: float
    """The median of the candidate's length over the baseline's."""
    difference: Estimate
    """At equal length."""
    slope: Estimate | None = None
    """The judge's taste for length, on the log of that ratio."""
    favours: Literal[-1, 0, 1] = 0
    """1 if a significant slope helps the candidate, -1 if it helps the baseline."""
    extrapolated: bool = False
    """One system is nearly always the longer, so few pairs show what equal length looks like."""
    confounded: bool = False
    """The lead lies only in pairs where length could be all that decided."""


class LabelCheck(Frozen):
    random: int
    """Items with a label that may correct the estimate."""
    browsed: int = 0
    """Items labelled only by choice, which may not."""
    kappa: Estimate | None = None
    kappa_by_system: dict[str, Estimate | None] = {}
    difference: Estimate | None = None
    """The label-corrected difference, given enough labels."""
    p_value: float | None = None
    preferences: bool = False
    """`difference` is the share of wins minus that of losses, though the scores are grades."""
    unrepresentative: bool = False
    """The judge sees the labelled items so differently from the rest that they are hardly a random draw."""


class FailureCheck(Frozen):
    items: int
    pessimistic: Estimate
    """The difference if every failure had gone against the candidate."""
    optimistic: Estimate


class Finding(Frozen):
    """A verdict with its figures and checks, for the whole or for one kind of item."""

    verdict: Verdict
    reasons: list[Reason]
    """The first one decided the verdict. The rest are caveats."""
    baseline: Side
    candidate: Side
    difference: Estimate | None
    """The one tested: label-corrected if there are enough labels, otherwise raw."""
    p_value: float | None
    raw_difference: Estimate | None
    items_needed: int | None = None
    bounds: tuple[float, float] | None = (0.0, 1.0)
    """The range of a score."""
    clusters: int | None = None
    """How many the scored items fall into, if they have any."""
    win_rate: WinRate | None = None
    mcnemar: McNemar | None = None
    bootstrap: Estimate | None = None
    order: OrderCheck | None = None
    length: LengthCheck | None = None
    labels: LabelCheck | None = None
    failures: FailureCheck | None = None

    @property
    def by_preference(self) -> bool:
        """Whether labels have put `difference` and `failures` on another scale than the scores'."""
        return bool(self.labels and self.labels.preferences)


class Gate(Frozen):
    kind: GateKind
    outcome: Literal["passed", "refused", "undecided"]


class Attempt(Frozen):
    """This comparison among all the candidates tried against the same baseline on the same items."""

    number: int
    p_adjusted: float | None
    """By Holm's method, as advice. Under a registered plan it is by Bonferroni's, and decides."""
    baseline: str = ""
    """A hash of the baseline system, which stays the same when it is asked again."""


class Adherence(Frozen):
    """How a verdict stands to the plan that was registered for its items."""

    entry: str
    kept: bool
    departures: list[Reason]
    attempts: int
    """The number that the plan allows."""
    falsified_if: str
    other_plans: int
    """Further plans for the same items, each with attempts of its own."""


class Stopping(Frozen):
    """How far runs that could stop early went."""

    items: int
    planned: int


class Activity(Frozen):
    """What the command did, as opposed to what the logs hold."""

    calls: int = 0
    cached: int = 0
    resumed: int = 0
    failed: int = 0
    stopped: Literal["settled", "budget"] | None = None
    """Why it ended before the last item."""
    saved: int = 0
    """The replies and judgments that stopping early left unasked."""


class Comparison(Finding, Result):
    task: str
    items: str
    """A hash of the items' ids and questions."""
    rule: Rule
    kinds: dict[Kind, Finding] = {}
    """Each kind of item on its own, if the task mixes them."""
    judges: list[str] = []
    judging: str | None = None
    """The id of the log of pairwise judgments."""
    judge_spending: Spending | None = None
    first_error: str | None = None
    """Why the first of the pairwise judgments that failed did so."""
    simulated: bool = False
    gate: Gate | None = None
    attempt: Attempt | None = None
    registration: Adherence | None = None
    stopping: Stopping | None = None
    activity: Activity | None = None
    entry: str | None = None
    """Its id in the ledger."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def next(self) -> str | None:
        """What would settle the matter."""
        return next_step(self, LABELS_NEEDED)
