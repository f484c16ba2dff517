"""One logistic regression of a judge's picks on what should not matter: slot, length and Markdown.

The fit is Firth's, with a term for the system. With enough labels the label is a term too, so that merit is less
likely to pass for bias, and a score test must agree, so that a few slips cannot make a flaw.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import scipy

from harness import stats
from harness.analysis.audit.cases import JudgedCase, Pick, rate
from harness.analysis.audit.result import LengthBin, LengthPoint, OddsRatios
from harness.stats import Estimate
from harness.stats.inputs import Floats
from harness.stats.newton import solve
from harness.stats.regression import LogisticFit
from harness.stats.sampling import two_sided

_EFFECTS = ("position", "length", "markdown")
_FEWEST_CLUSTERS = 10
_FEWEST_UNUSUAL = 5
# Beyond ten to one, an answer is cut off or empty, and would otherwise set the slope alone.
_LONGEST = math.log2(10)
# Of a coefficient on a unit-variance feature. Only a fit that is running off to infinity comes near it.
_RUNAWAY_VARIANCE = 1e5
_BINS = 7
_CURVE_POINTS = 15


@dataclass(frozen=True)
class Odds:
    ratios: OddsRatios = field(default_factory=OddsRatios)
    notes: dict[str, str] = field(default_factory=dict)
    tests: dict[str, tuple[Estimate, float]] = field(default_factory=dict)
    """Each effect's log odds and p-value. Firth's method gives these even where the ratio has no limit."""
    curve: list[LengthPoint] = field(default_factory=list)


def fit_odds(answers: Sequence[Pick], paired: bool, level: float, *, given_labels: bool = False) -> Odds:
    read = [a for a in answers if a.pick is not None and not (given_labels and a.case.label is None)]
    clusters = [answer.case.cluster for answer in read]
    outcomes = np.array([_outcome(answer, paired) for answer in read])
    if len(set(clusters)) < _FEWEST_CLUSTERS:
        return _nothing(f"it needs judgments of {_FEWEST_CLUSTERS} independent items")
    if not np.ptp(outcomes):
        return _nothing("every judgment is the same")
    columns, notes = _identifiable(_features(read, paired, given_labels), clusters)
    if not columns.keys() & _EFFECTS:
        return Odds(notes=notes)
    design = np.column_stack(list(columns.values()))
    try:
        fit = stats.logistic(
            design, outcomes, names=list(columns), firth=True, clusters=clusters, level=level
        )
    except stats.Undefined:
        return _nothing("there are too few judgments for so many effects")
    runaway = {name for name, lost in zip(columns, _separated(design, outcomes), strict=True) if lost}
    effects = [name for name in _EFFECTS if name in columns]
    notes |= {
        name: "the picks follow a rule without exception (separation)" for name in effects if name in runaway
    }
    p_values = {
        name: max(fit.p_values[name], _score_test(design, outcomes, list(columns).index(name), clusters))
        for name in effects
    }
    return Odds(
        OddsRatios(**{name: fit.odds_ratios[name] for name in effects if name not in runaway}),
        notes,
        {name: (fit.coefficients[name], p_values[name]) for name in effects},
        [] if "length" in notes else _curve(fit, columns),
    )


def length_bins(judged_cases: Sequence[JudgedCase], paired: bool, level: float) -> list[LengthBin]:
    """The judge's results in bins of about equal size, by length."""
    read = [judged_case for judged_case in judged_cases if judged_case.pick is not None]
    lengths = np.array([judged_case.case.length for judged_case in read])
    if not read or not np.ptp(lengths):
        return []
    edges = np.quantile(lengths, np.linspace(0, 1, min(_BINS, max(2, len(read) // 10)) + 1)[1:-1])
    places = np.searchsorted(edges, lengths)
    bins = []
    for place in np.unique(places):
        members = (read[index] for index in np.flatnonzero(places == place))
        shares = [(r.case, float(np.mean([_outcome(a, paired) for a in r.answers]))) for r in members]
        if share := rate(shares, level):
            bins.append(LengthBin(length=2 ** float(np.median(lengths[places == place])), rate=share))
    return bins


def _outcome(answer: Pick, paired: bool) -> float:
    return (answer.pick if paired else answer.value) or 0.0


def _nothing(why: str) -> Odds:
    return Odds(notes=dict.fromkeys(_EFFECTS, why))


def _features(read: Sequence[Pick], paired: bool, given_labels: bool) -> dict[str, Floats]:
    """What is held equal comes first. With the intercept, it keeps a system's merit from passing for its style."""
    cases = [answer.case for answer in read]
    systems = list(dict.fromkeys(case.system for case in cases))[1:]
    columns: dict[str, Sequence[float | None]] = {
        f"system {index}": [case.system == system for case in cases] for index, system in enumerate(systems)
    }
    if given_labels:
        columns["label"] = [case.label for case in cases]
    limit = _LONGEST if paired else math.inf
    columns["position"] = [answer.slot for answer in read]
    columns["length"] = [max(-limit, min(limit, case.length)) for case in cases]
    columns["markdown"] = [case.markdown for case in cases]
    return {name: np.array(column, dtype=np.float64) for name, column in columns.items()}


def _identifiable(
    features: dict[str, Floats], clusters: Sequence[str]
) -> tuple[dict[str, Floats], dict[str, str]]:
    """The features that add something to those before them, and why each other effect is left out."""
    kept: dict[str, Floats] = {}
    notes = {}
    for name, column in features.items():
        design = np.column_stack([np.ones(len(column)), *kept.values(), column])
        unusual = {clusters[index] for index in np.flatnonzero(column != np.median(column)).tolist()}
        if not column.any() and name == "position":
            notes[name] = "the order shown is unknown"
        elif name in _EFFECTS and len(unusual) < _FEWEST_UNUSUAL:
            notes[name] = "it hardly varies from item to item"
        elif np.linalg.matrix_rank(design, rtol=1e-7) < design.shape[1]:
            notes[name] = "it cannot be told apart from the system or from another effect"
        else:
            kept[name] = column
    return kept, {name: why for name, why in notes.items() if name in _EFFECTS}


def _score_test(design: Floats, outcomes: Floats, column: int, clusters: Sequence[str]) -> float:
    """The p-value of a feature's covariance with the outcome, once the other features are taken out of both.

    A good judge departs from the labels on a handful of items. The regression's own test takes those for
    plenty if they share a trait; this one cannot reach significance on fewer than four.
    """
    others = np.column_stack([np.ones(len(design)), np.delete(design, column, axis=1)])
    both = np.column_stack([design[:, column], outcomes])
    products = (both - others @ np.linalg.lstsq(others, both)[0]).prod(axis=1)
    totals = np.bincount(np.unique(clusters, return_inverse=True)[1], products)
    spread = float(np.linalg.norm(totals))
    return two_sided(totals.sum() / spread) if spread > 1e-9 else 1.0


def _separated(design: Floats, outcomes: Floats) -> list[bool]:
    """For each feature, whether the plain likelihood leaves its coefficient without a limit."""
    standard = (design - design.mean(axis=0)) / design.std(axis=0)
    fit = solve(np.column_stack([np.ones(len(design)), standard]), outcomes, firth=False)
    return [bool(variance > _RUNAWAY_VARIANCE) for variance in np.diag(fit.covariance)[1:]]


def _curve(fit: LogisticFit, columns: dict[str, Floats]) -> list[LengthPoint]:
    """The fitted rate at each length, averaged over the other features as they occur."""
    slopes = {name: estimate.value for name, estimate in fit.coefficients.items()}
    rest = slopes["intercept"] + sum(slopes[name] * x for name, x in columns.items() if name != "length")
    grid = np.linspace(columns["length"].min(), columns["length"].max(), _CURVE_POINTS).tolist()
    return [
        LengthPoint(length=2**x, rate=float(np.mean(scipy.special.expit(rest + slopes["length"] * x))))
        for x in grid
    ]
