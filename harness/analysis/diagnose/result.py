"""The result of looking for what an interval cannot see. Each `p_adjusted` is Holm's."""

from typing import Literal

from harness.analysis.compare.result import Rule
from harness.analysis.result import Frozen, Reason, Result
from harness.stats import Estimate

DiagnosisKind = Literal["slices", "context", "contamination", "checkpoints"]


class Slice(Frozen):
    """The items that share one value of a metadata field: one row of a forest plot."""

    field: str
    value: str
    items: int
    failed: int
    """Items that lack a score for any sample. One with no score at all is in no estimate."""
    estimate: Estimate | None
    """Candidate minus baseline, or one run's score. The interval is not widened for the number of slices."""
    p_adjusted: float | None = None
    """Against zero. None for one run."""
    differs_from_zero: bool = False
    gap: Estimate | None = None
    """The slice's figure minus that of all other items."""
    gap_p_adjusted: float | None = None
    differs_from_rest: bool = False
    """Not if it differs only because odder slices of its field are among the rest."""


class Predictor(Frozen):
    """How a feature multiplies the odds of failing an item, with the other features held fixed."""

    field: str
    feature: str
    odds_ratio: Estimate
    p_adjusted: float
    predicts: bool


class Slices(Frozen):
    systems: list[str]
    """One run's name, or the baseline's and the candidate's."""
    bounds: tuple[float, float] | None
    """The range of a score."""
    overall: Estimate | None
    items: int
    failed: int
    slices: list[Slice]
    predictors: list[Predictor] = []
    """Of the last system's failures."""
    skipped: dict[str, str] = {}
    """Why each field was left out, in whole or in part."""


class Variant(Frozen):
    """One wording against the reference wording. The scores are on the items that have both."""

    name: str
    reference_score: Estimate | None
    score: Estimate | None
    difference: Estimate | None
    """This wording's score minus the reference's."""
    p_adjusted: float | None
    differs: bool
    paired: bool = True
    unmatched: int
    """Items that exist in only one of the two wordings."""
    reference_failed: int
    failed: int
    fails_differently: bool = False
    """Calls or grades fail more often under one of the two."""


class Variants(Frozen):
    reference: str
    bounds: tuple[float, float] | None
    variants: list[Variant]
    field: str | None = None
    """The one that names each item's wording, if they are all in one run."""


class Overlap(Frozen):
    item: str
    share: float
    """Of the item's words, those inside a run of words that the corpus also has."""
    file: str
    """The first file with a match."""


class CorpusRead(Frozen):
    files: int
    unread: list[str]
    """Files that are not text, and so were not searched."""
    words: int
    ngram: int
    threshold: float
    overlapping: list[Overlap]
    """The items at or above the threshold, the largest share first."""
    partial: int
    """Items with some match, but below the threshold."""
    too_short: int
    """Items that were not looked for, since they have too few words of their own."""


class OverlapScores(Frozen):
    overlapping: Estimate | None
    rest: Estimate | None
    gap: Estimate | None
    p_value: float | None
    failed: int


class Contamination(Frozen):
    items: int
    bounds: tuple[float, float] | None = None
    duplicates: list[list[str]]
    """Groups of ids that hold the same question."""
    corpus: CorpusRead | None = None
    scores: OverlapScores | None = None
    rewording: Variant | None = None


class Checkpoint(Frozen):
    name: str
    loss: float | None
    metric: float | None
    diverges: bool = False
    """Its loss is lower than the selected one's, yet its metric is worse by more than noise."""


class Checkpoints(Frozen):
    curve: list[Checkpoint]
    selected: Checkpoint
    lowest_loss: Checkpoint
    diverged: bool
    p_value: float | None
    """The chance that noise alone puts the best metric this far from that at the lowest loss."""
    noise: float | None
    """The standard deviation of one checkpoint's metric."""
    optimism: float | None
    """How much picking the best would flatter it, if those within noise of it were all equally good."""
    failed: int
    """Checkpoints that lack a loss or a metric."""


class Diagnosis(Result):
    """The part that `kind` names is set, and the other three are None."""

    kind: DiagnosisKind
    subject: str
    found: bool
    findings: list[Reason]
    reasons: list[Reason]
    """Caveats: what this diagnosis could have missed, and what qualifies its figures."""
    level: float
    rule: Rule | None = None
    slices: Slices | None = None
    context: Variants | None = None
    contamination: Contamination | None = None
    checkpoints: Checkpoints | None = None
    simulated: bool = False
    entry: str | None = None

    def rows(self) -> list[Frozen]:
        if self.slices:
            return list(self.slices.slices)
        if self.context:
            return list(self.context.variants)
        if self.checkpoints:
            return list(self.checkpoints.curve)
        corpus = self.contamination.corpus if self.contamination else None
        return list(corpus.overlapping) if corpus else []
