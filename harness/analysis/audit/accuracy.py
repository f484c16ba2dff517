"""A judge against the labels."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Literal

import numpy as np

from harness import stats
from harness.analysis.audit.cases import PAIR_NAMES, SAMPLE_NAMES, UNREAD, JudgedCase, Pick, rate
from harness.analysis.audit.dependence import clustered_kappa, design_effect, widen
from harness.analysis.audit.result import Classifier, Confusion, Ranking, SystemAgreement
from harness.stats import Estimate

_ROC_POINTS = 50
_DRAWS = 4000
_STEPS = 4


def accuracy(labelled: Sequence[JudgedCase], level: float) -> Estimate | None:
    return rate(((judged_case.case, judged_case.accuracy) for judged_case in labelled), level)


def kappa(labelled: Sequence[JudgedCase], level: float, *, both_orders: bool = False) -> Estimate | None:
    picks = (judged_case.pick if both_orders else judged_case.answers[0].pick for judged_case in labelled)
    rows = [
        (r.case.truth, -1 if pick is None else pick, r.case.cluster)
        for r, pick in zip(labelled, picks, strict=True)
    ]
    return _kappa(rows, None, level)


def weighted_kappa(labelled: Sequence[JudgedCase], level: float) -> Estimate | None:
    """For samples whose labels are grades, and not just pass or fail."""
    if all(judged_case.case.label in (0, 1) for judged_case in labelled):
        return None
    grades = ((r.case, r.case.label, r.answers[0].value) for r in labelled)
    rows = [
        (int(label * _STEPS + 0.5), int(grade * _STEPS + 0.5), case.cluster)
        for case, label, grade in grades
        if label is not None and grade is not None
    ]
    return _kappa(rows, "quadratic", level)


def by_system(labelled: Sequence[JudgedCase], level: float) -> dict[str, SystemAgreement]:
    groups = defaultdict(list)
    for judged_case in labelled:
        if judged_case.case.system is not None:
            groups[judged_case.case.system].append(judged_case)
    if len(groups) < 2:
        return {}
    return {
        system: SystemAgreement(accuracy=accuracy(group, level), kappa=kappa(group, level))
        for system, group in groups.items()
    }


def matrix(labelled: Sequence[JudgedCase], paired: bool) -> Confusion:
    """Of every answer, so a pair counts once for each order."""
    return tally(((r.case.truth, answer.pick) for r in labelled for answer in r.answers), paired)


def tally(picks: Iterable[tuple[float | None, float | None]], paired: bool) -> Confusion:
    """`picks` are each a label and the judge's pick."""
    names, counts = PAIR_NAMES if paired else SAMPLE_NAMES, Counter(picks)
    return Confusion(
        labels=list(names.values()),
        judged=[*names.values(), UNREAD],
        counts=[[counts[truth, pick] for pick in (*names, None)] for truth in names],
    )


def classifier(labelled: Sequence[JudgedCase], level: float) -> Classifier | None:
    read = [answer for judged_case in labelled for answer in judged_case.answers if answer.pick is not None]
    if not read:
        return None
    counts = Counter((a.case.truth == 1, a.pick == 1) for a in read)
    tp, fp, fn, tn = cells = [
        counts[True, True],
        counts[False, True],
        counts[True, False],
        counts[False, False],
    ]

    def right_among(chosen: Callable[[Pick], bool]) -> Estimate | None:
        return rate(((a.case, _right(a)) for a in read if chosen(a)), level)

    overlap = right_among(lambda a: a.pick == 1 or a.case.truth == 1)
    return Classifier(
        true_positives=tp,
        false_positives=fp,
        false_negatives=fn,
        true_negatives=tn,
        precision=right_among(lambda a: a.pick == 1),
        recall=right_among(lambda a: a.case.truth == 1),
        specificity=right_among(lambda a: a.case.truth != 1),
        f1=_f1(overlap) if overlap else None,
        mcc=_mcc(cells, read, level),
    )


def ranking(labelled: Sequence[JudgedCase], level: float) -> Ranking | None:
    """None unless the judge grades more finely than yes or no, and the labels hold both."""
    values = (
        (r.case, [a.value for a in r.answers if a.value is not None]) for r in labelled if r.pick is not None
    )
    graded = [(case, fmean(given)) for case, given in values if given]
    truth, scores = [case.truth == 1 for case, _ in graded], [score for _, score in graded]
    if set(scores) <= {0, 1} or min(sum(truth), len(truth) - sum(truth)) < 2:
        return None
    threshold = stats.choose_threshold(truth, scores, level=level)
    hits = [(score >= threshold.value) == positive for score, positive in zip(scores, truth, strict=True)]
    effect = design_effect(hits, [case.cluster for case, _ in graded])
    return Ranking(
        auc=widen(stats.auc(truth, scores, level=level), effect, 0),
        roc=_thin(stats.roc(truth, scores)),
        calibration=stats.calibration(truth, scores, level=level),
        threshold=replace(threshold, accuracy=widen(threshold.accuracy, effect, 0)),
    )


def _kappa(
    rows: Sequence[tuple[float | None, float, str]], weights: Literal["quadratic"] | None, level: float
) -> Estimate | None:
    # Labels that are all one make kappa zero whatever the judge does, which says nothing about it.
    return clustered_kappa(rows, weights, level) if len({label for label, *_ in rows}) > 1 else None


def _right(answer: Pick) -> bool:
    return (answer.pick == 1) == (answer.case.truth == 1)


def _f1(overlap: Estimate) -> Estimate:
    """F1 is 2J / (1 + J), where J = TP / (TP + FP + FN) is a plain proportion."""
    value, low, high = (2 * x / (1 + x) for x in (overlap.value, overlap.low, overlap.high))
    return replace(overlap, value=value, low=low, high=high)


def _mcc(cells: Sequence[int], read: Sequence[Pick], level: float) -> Estimate | None:
    """Quantiles under a Dirichlet posterior of the table, shrunk to its worth in independent judgments."""
    if len({a.case.truth == 1 for a in read}) < 2 or len({a.pick == 1 for a in read}) < 2:
        return None
    effect = design_effect([_right(answer) for answer in read], [answer.case.cluster for answer in read])
    drawn = np.random.default_rng(0).dirichlet(np.array(cells) / effect + 0.5, _DRAWS)
    tp, fp, fn, tn = np.vstack([cells, drawn]).T
    value, *draws = ((tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))).tolist()
    low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2]).tolist()
    return Estimate(value, min(low, value), max(high, value), level, "dirichlet", len(read))


def _thin(curve: stats.Roc) -> stats.Roc:
    kept = np.unique(np.linspace(0, len(curve.thresholds) - 1, _ROC_POINTS).round().astype(int))
    return stats.Roc(
        [curve.thresholds[i] for i in kept],
        [curve.false_positive_rates[i] for i in kept],
        [curve.true_positive_rates[i] for i in kept],
    )
