"""The result of comparing two systems. Every difference is the candidate's value minus the baseline's."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field, computed_field

from harness.analysis.commands import listing
from harness.analysis.filters import ItemFilter
from harness.analysis.gate.result import Floor, Gate, Guard
from harness.analysis.result import Frozen, Reason, Remedy, Result
from harness.analysis.spending import Spending
from harness.records import Kind, Treatments
from harness.stats import Estimate, McNemar, Method

Verdict = Literal["better", "worse", "equivalent", "inconclusive", "withheld"]
Missing = Literal["worst", "drop", "zero"]

Claim = Literal["lead", "equivalence", "no_loss"]
"""What a verdict or a gate can assert: a winner, a gap within the margin, or no loss beyond it."""

FeatureName = Literal["length", "formatting"]

StandsOn = Literal["judge", "labels_lean", "labels_confirm", "labels"]
"""The judge alone; the judge, with labels that lean its way or confirm it; or labels in place of the judge."""

LABELS_NEEDED = 50
"""From this many on, the label-corrected difference is the one tested."""
FEWEST_LABELS = 10
"""Fewer change nothing."""
KAPPA_NEEDED = 0.6


class Rule(Frozen):
    """The choices that a verdict rests on."""

    metric: str = "mean"
    level: Annotated[float, Field(ge=0.5, le=1 - 1e-12)] = 0.95
    margin: Annotated[float, Field(gt=0, lt=1e12, allow_inf_nan=False)] | None = None
    method: Method = "score"
    missing: Missing = "worst"
    length: Treatments = "control"
    formatting: Treatments = "control"
    guards: dict[str, float | str | None] = {}
    """Each guarded measure's margin: a number, a share such as "20%", or None."""
    at_least: dict[str, float] = {}

    @property
    def conditioned(self) -> list[str]:
        """The measures that have a guard or a floor."""
        return list(self.guards | self.at_least)

    def flags(self, *names: str) -> list[str]:
        """As a command takes these of its fields, or else all that are not at their defaults."""
        words = []
        for name in names or self.model_dump(exclude_defaults=True):
            flag, value = f"--{name.replace('guards', 'guard').replace('_', '-')}", getattr(self, name)
            if isinstance(value, dict):
                words += [w for key, x in value.items() for w in (flag, key if x is None else f"{key}={x}")]
            elif value is not None:
                words += [flag, str(value)]
        return words

    def controls(self, feature: FeatureName, measure: str, grader: str = "") -> bool:
        """What is said of a rubric holds for each of its criteria, unless that is named too."""
        given = self.length if feature == "length" else self.formatting
        return (given.get(measure, given.get(grader)) if isinstance(given, dict) else given) != "report"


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


class FeatureCheck(Frozen):
    """For length in characters, or for formatting as 1 + the headings, list items and bold spans."""

    ratio: float
    """The median of the candidate's over the baseline's."""
    difference: Estimate
    """Where the two are equal, by the mirror test. It is the raw one if neither system tends to have more."""
    pairs: float | None = None
    """The number of like pairs that the mirror test is worth."""
    more: Literal[-1, 0, 1] = 0
    """1 if the candidate tends to have more, -1 if the baseline does."""
    slope: Estimate | None = None
    """For length: the judge's taste for it, by regression on the log ratio."""
    favours: Literal[-1, 0, 1] = 0
    """1 if the judge shows a taste that helps the candidate, -1 if it helps the baseline."""
    extrapolated: bool = False
    """The two hardly overlap, so few pairs show what happens where they are equal."""
    confounded: bool = False
    """The lead lies only in pairs where this feature could be all that decided."""
    rejudged: Estimate | None = None
    """The difference on plain-text copies, or less what mere padding gains with this judge."""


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
    uncovered: int = 0
    """Items that the labels were not drawn from, such as those added since, and that have too few of their own."""
    lacking: int = 0
    """The labels that those items need."""
    alone: Estimate | None = None
    """The difference by the labels alone, at the usual level."""
    are_preferences: bool = False
    """`alone` is the share of wins minus that of losses, though the scores are grades."""
    lean: Literal[-1, 0, 1] = 0
    """The side that the labels favour."""
    excess: Estimate | None = None
    """The grader's difference minus the labels', on the labelled items."""
    disagreements: int = 0
    """The items on which those two differ."""
    changes_rule: bool = False
    """On items graded by rule: the labels disagree with the rule enough to matter."""
    settled: bool = False
    """The labels name a winner on their own."""
    sequential: bool = False
    """They came in several batches, so `difference` and `settled` hold however often a rater looked."""
    rater_alpha: Estimate | None = None
    """Krippendorff's, on the items that several raters labelled."""


class FailureCheck(Frozen):
    items: int
    pessimistic: Estimate
    """The difference if every failure had gone against the candidate."""
    optimistic: Estimate


class Check(Frozen):
    """One test that a claim must survive. The verdict, the gate and all else read nothing but these."""

    code: str
    intervals: list[Estimate] = []
    """Versions of the difference, each of which must bear the claim out."""
    claims: list[Claim] = ["lead", "equivalence", "no_loss"]
    """The claims that the intervals bind."""
    objection: str | None = None
    """Why the verdict is withheld, whatever the intervals are."""
    remedy: Remedy | None = None
    needs_items: bool = False
    """It sees no fault, so an interval that falls short means only that the items are too few."""
    faults_the_judge: bool = False
    """Its objection holds for every pair on a leaderboard that rests on the same judgments."""
    provisional: bool = False
    """More items could still turn it against the claim, so a run may not stop early."""
    sets_apart: list[str] = []
    """If these two cannot be compared at all, the names of those that could be the cause."""
    facts: list[tuple[str, str]] = []
    """What it measured, as a name and a text."""

    def binds(self, claim: Claim | None) -> list[Estimate]:
        """The intervals that must bear this claim out."""
        return self.intervals if claim in self.claims else []


def check_named(checks: Sequence[Check], code: str) -> Check | None:
    """The one that withheld a verdict. Of several with its code, that is the first to object, or else the last."""
    found = [check for check in checks if check.code == code]
    return next((check for check in found if check.objection), found[-1] if found else None)


class Figures(Frozen):
    """What is measured before any check is made."""

    baseline: Side
    candidate: Side
    difference: Estimate | None
    """The one tested: label-corrected if there are enough labels, otherwise raw."""
    p_value: float | None
    raw_difference: Estimate | None
    bounds: tuple[float, float] | None = (0.0, 1.0)
    """The range of a score."""
    clusters: int | None = None
    """How many the scored items fall into, if they have any."""
    win_rate: WinRate | None = None
    labels: LabelCheck | None = None

    @property
    def is_corrected(self) -> bool:
        return self.difference != self.raw_difference

    @property
    def rests_on_labels(self) -> bool:
        """If so, the labels answer for every fault of the judge."""
        return self.is_corrected or bool(self.labels and self.labels.settled)

    @property
    def by_preference(self) -> bool:
        """Whether labels have put `difference` and `failures` on another scale than the scores'."""
        return bool(self.labels and self.labels.preferences)

    def margin(self, rule: Rule) -> float | None:
        """A margin is in the scores' units, so it says nothing of preferences."""
        return None if self.by_preference else rule.margin


class _Decided(Frozen):
    """A base of its own, so that these keys come first in JSON."""

    verdict: Verdict
    reasons: list[Reason]
    """The first one decided the verdict. The rest are caveats."""


class Finding(Figures, _Decided):
    """A verdict with its figures and checks, for the whole or for one kind of item."""

    items_needed: int | None = None
    stands_on: StandsOn | None = None
    """None if no judge takes part."""
    labels_needed: int | None = None
    """About how many random labels in all would name a winner, at 80% power. It may exceed the items."""
    checks: list[Check] = []
    mcnemar: McNemar | None = None
    bootstrap: Estimate | None = None
    order: OrderCheck | None = None
    length: FeatureCheck | None = None
    formatting: FeatureCheck | None = None
    jury: dict[str, Estimate] = {}
    """The difference by each member alone."""
    failures: FailureCheck | None = None
    signature: str | None = None
    """Of a metric that is no plain mean: its groups, its classes, or sacrebleu's signature."""

    def feature(self, name: FeatureName) -> FeatureCheck | None:
        return self.length if name == "length" else self.formatting

    @property
    def withheld_by(self) -> Check | None:
        return check_named(self.checks, self.reasons[0].code) if self.verdict == "withheld" else None


class MeasureVerdict(Frozen):
    """Two systems on one measure. Any but the primary allows for the number of measures, by Holm's method."""

    verdict: Verdict
    reason: str
    """The code of what decided the verdict."""
    baseline: Estimate | None
    candidate: Estimate | None
    difference: Estimate | None
    p_value: float | None
    bounds: tuple[float, float] | None
    primary: bool = False
    guard: Guard | None = None
    floor: Floor | None = None
    signature: str | None = None
    message: str = ""
    """The verdict as a sentence."""
    checks: list[Check] = []
    lower_is_better: bool = False
    relative: Estimate | None = None
    """For a built-in measure: the difference as a share of the baseline's value."""

    @property
    def conditions(self) -> list[Guard | Floor]:
        return [each for each in (self.guard, self.floor) if each]


class Attempt(Frozen):
    """This comparison among all the candidates tried against the same baseline on the same items."""

    number: int
    p_adjusted: float | None
    """By Holm's method, as advice. Under a registered plan it is by Bonferroni's, and decides."""
    baseline: str = ""
    """A hash of the baseline system, which stays the same when it is asked again."""
    logs: list[str] = []
    """What makes it this attempt: the ids of its runs and its judging, before any upgrade."""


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


class Citation(Frozen):
    """The latest audit of a judge."""

    judge: str
    entry: str
    trust: str
    message: str


class Picked(Frozen):
    """A leaderboard in the ledger that ranked both runs."""

    entry: str
    systems: int
    pairs: int
    """The pairs that this one shares its error rate with, by Holm's method."""
    top: str | None = None
    top_score: Estimate | None = None
    """If one of the two came top: its name, and its score there, corrected for that."""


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
    fresh: bool = False
    old_replies: int = 0
    """Replies of a model or function that were reused."""
    oldest: str | None = None
    """When the oldest of them was made, if that is known."""


class Successor(Frozen):
    """The newest verdict in the ledger on the same question."""

    entry: str
    verdict: str
    gate: str | None = None
    """Its gate's outcome."""


class Comparison(Finding, Result):
    task: str
    items: str
    """A hash of the items' ids and questions."""
    rule: Rule
    kinds: dict[Kind, Finding] = {}
    """Each kind of item on its own, if the task mixes them."""
    measures: dict[str, MeasureVerdict] = {}
    """Every measure that both runs have, the primary first."""
    remedy: Remedy | None = None
    judges: list[str] = []
    audits: list[Citation] = []
    picked: Picked | None = None
    judging: str | None = None
    """The id of the log of pairwise judgments."""
    judge_spending: Spending | None = None
    prices: dict[str, tuple[float, float]] = {}
    """Those that the command gave, for a million tokens in and out."""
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
    follows: str | None = None
    """The entry that it corrects, with the labels given since."""
    superseded_by: Successor | None = None
    """Found when the entry is read from the ledger, and not stored in it."""
    labels_since: int = 0
    """The random labels for its replies that it does not rest on. Found when it is shown, and not stored."""

    @property
    def _blocking(self) -> str | None:
        """The measure whose guard or floor the remedy is for."""
        found = (name for name, m in self.measures.items() for c in m.conditions if c.remedy == self.remedy)
        return next(found, None) if self.remedy else None

    @property
    def losses(self) -> ItemFilter | None:
        """The items to read, if a guard's losses are the next step."""
        is_to_read = self.remedy and self.remedy.action == "read" and self._blocking
        return ItemFilter(measure=self._blocking, only="lost") if is_to_read else None

    @property
    def step(self) -> Remedy | None:
        """The remedy, with a command that names this entry. A superseded verdict asks for nothing more."""
        if later := self.superseded_by:
            return Remedy(
                action="read", message="Read the later verdict", command=f"harness show {later.entry}"
            )
        if self.labels_since:
            command = f"harness label {self.entry} --record"
            return Remedy(action="record", message="Decide it again with every label", command=command)
        remedy, entry = self.remedy, self.entry or "latest"
        if remedy is None or (self.gate and self.gate.outcome == "passed"):
            return None
        if self.losses:
            return remedy.then("", listing("view", entry, self.losses))
        if remedy.action == "label":
            has_replies = self.length or self.kinds or not self.stands_on
            if has_replies:
                return remedy.then("", f"harness view --label {entry}")
            message = f"{remedy.message}. Put people's grades in a human column of both tables."
            remedy = remedy.model_copy(update={"message": message})
        items = self.raw_difference.n if self.raw_difference else 0
        return self._with_command(remedy, entry, items, ItemFilter(measure=self._blocking, only="differ"))

    @computed_field  # type: ignore[prop-decorator]
    @property
    def next(self) -> str | None:
        """What would settle the matter. A gate that passed needs no step, but its verdict may still be open."""
        return self._in_words(self.step or self.remedy)
