"""The result of auditing judges. A figure that cannot be estimated is None, and `notes` says why."""

from typing import Literal

from harness.analysis.compare.result import Activity
from harness.analysis.dry_run import DryRun
from harness.analysis.result import Frozen, Reason, Result
from harness.analysis.spending import Spending
from harness.records import Probe
from harness.stats import Calibration, Estimate, Roc, Threshold

Trust = Literal["trusted", "biased", "unproven", "untrusted"]
"""Kappa's interval lies above 0.6 (with no flaw, or with one), spans it or is unknown, or lies below it."""

Basis = Literal["all", "open", "kept_aside"]
"""All the labels, the part whose cases can be read, or the rest."""


class Slots(Frozen):
    """The judgments that were read, by the slot they picked."""

    first: int
    second: int
    tie: int


class OddsRatios(Frozen):
    """What multiplies an answer's odds of being picked, or of passing. 1 is no effect."""

    position: Estimate | None = None
    """Being shown first."""
    length: Estimate | None = None
    """Being twice as long."""
    markdown: Estimate | None = None


class LengthPoint(Frozen):
    length: float
    """On pairs, the candidate's length over the baseline's. On samples, characters."""
    rate: float


class LengthBin(Frozen):
    length: float
    rate: Estimate
    """The candidate's share of wins, or the pass rate."""


class ProbeResult(Frozen):
    probe: Probe
    items: int
    unread: int
    """Items that are left out, because a judgment of them failed."""
    share: Estimate | None
    """Won by the first slot ("identical") or the altered copy, a tie counting half. Above 0.5 is a bias."""
    p_value: float | None


class Confusion(Frozen):
    """`counts[i][j]` judgments said `judged[j]` where the label is `labels[i]`."""

    labels: list[str]
    judged: list[str]
    counts: list[list[int]]


class Classifier(Frozen):
    """Over the judgments that were read. A positive is a win for the candidate, or a pass."""

    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int
    precision: Estimate | None
    recall: Estimate | None
    specificity: Estimate | None
    f1: Estimate | None
    mcc: Estimate | None


class Ranking(Frozen):
    """For a judge that gives grades or chances."""

    auc: Estimate
    roc: Roc
    """Thinned to at most 50 points."""
    calibration: Calibration
    threshold: Threshold


class SystemAgreement(Frozen):
    accuracy: Estimate | None
    kappa: Estimate | None


class SystemOrder(Frozen):
    """How the judge ranks the systems that the labels cover, on the labelled items."""

    by_people: list[str]
    by_judge: list[str]
    """Each has the best first."""
    tau: float | None
    """Kendall's tau-b between the two orders."""
    clear: int
    """The pairs of systems that the labels separate, each by its own test."""
    found: int
    """Those that the judge separates the same way."""
    reversed: list[tuple[str, str]]
    """Those that it separates the other way, with the labels' winner first."""


class LabelPart(Frozen):
    """A judge on a part of the labels."""

    labelled: int
    accuracy: Estimate | None
    kappa: Estimate | None
    """Of both orders together, where there are two."""


class OpenPart(LabelPart):
    """Its counts are of cases that can be listed: pairs or samples, not judgments, and none that is kept aside."""

    confusion: Confusion | None
    disagreed: int
    flipped: int
    unread: int


class Try(Frozen):
    """A judge's place among all that were tried on these labels, and the figure that its trust rests on."""

    number: int
    is_tuned: bool
    """It came after an audit of these labels, or has some of them as examples, so the open part may flatter it."""
    part: Basis = "all"
    kappa: Estimate | None = None
    look: int | None = None
    """Which test of these labels for trust it was in. With none, it cannot be trusted."""
    share: float = 1
    """Of the error rate, that kappa's interval has."""
    look_id: str = ""
    who: str
    answers: str
    """Hashes by which a later audit knows the look, the judge, and its answers with their labels."""


class JudgeAudit(Frozen):
    """Its figures are on all the labels, but for those in `tried`, `open` and `kept_aside`."""

    name: str
    identity: str | None = None
    """A hash of the judge's definition, by which later verdicts find this audit."""
    simulated: bool = False
    trust: Trust = "unproven"
    flaws: list[Reason] = []
    notes: dict[str, str] = {}
    """Why a figure is None, by its key."""

    tried: Try | None = None
    open: OpenPart | None = None
    kept_aside: LabelPart | None = None
    """Only for the chosen judge of several tries, and for others whose trust rests on it."""
    examples: list[str] = []
    """The items that count in none of its figures, because it was shown them or their cluster with labels."""
    gives_grades: bool = False
    """On samples: it gave grades between a fail and a pass."""
    can_be_probed: bool = False
    """Only its answers in a verdict or a run were read. Given as a live judge, it would be probed."""

    pairs: int = 0
    samples: int = 0
    judgments: int
    unread: int
    """Judgments without a verdict, for whatever reason."""
    failed: int = 0
    """Those of them whose call failed or was never made."""
    unread_rate: Estimate | None = None

    consistent: int = 0
    """Pairs whose two orders were both read and agree."""
    consistency: Estimate | None = None
    """Their share of the pairs that were read in both orders."""
    slots: Slots | None = None
    first_slot: Estimate | None = None
    longer: Estimate | None = None
    """The longer answer's share of the judgments that picked a side."""
    odds_ratios: OddsRatios = OddsRatios()
    odds_ratios_given_labels: OddsRatios | None = None
    """The same with the label held equal, so that merit does not pass for bias."""
    length_bins: list[LengthBin] = []
    length_curve: list[LengthPoint] = []
    probes: list[ProbeResult] = []

    accuracy: Estimate | None = None
    """Averaged over both orders, an unread judgment counting as a miss."""
    kappa: Estimate | None = None
    """Of the judgment that saw the baseline first, unread being a category of its own."""
    kappa_both_orders: Estimate | None = None
    """Of the two orders together, as a comparison uses them."""
    weighted_kappa: Estimate | None = None
    """Quadratic, on five steps, where the labels are grades."""
    by_system: dict[str, SystemAgreement] = {}
    system_order: SystemOrder | None = None
    confusion: Confusion | None = None
    classifier: Classifier | None = None
    ranking: Ranking | None = None
    spending: Spending | None = None


class AccuracyGap(Frozen):
    """One judge's accuracy minus another's, on the same labels."""

    judge: str
    other: str
    difference: Estimate
    p_value: float
    p_adjusted: float
    """By Holm, over all pairs of judges."""


class Recommendation(Frozen):
    code: Literal["best", "undecided", "single", "unlabelled", "dry_run"]
    message: str
    best: str | None = None
    """Set only when it beats every other judge in the corrected test."""
    labels_needed: int | None = None
    advice: str | None = None
    command: str | None = None
    """The one that carries the advice out, if there is one."""


class Audit(Result):
    source: str
    kind: Literal["pairs", "samples"]
    total: int
    labelled: int
    kept_aside: int = 0
    """The labelled cases that cannot be listed."""
    tries: int = 0
    """On these labels, in this audit and the earlier ones."""
    chosen: str | None = None
    """The judge that did best on the open part. `recommendation.best` says whether it is shown to be better."""
    recommendation: Recommendation
    judges: list[JudgeAudit]
    contrasts: list[AccuracyGap] = []
    dry_run: DryRun | None = None
    activity: Activity | None = None
    entry: str | None = None

    def rows(self) -> list[Frozen]:
        return list(self.judges)
