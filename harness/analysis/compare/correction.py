"""Holding a judge's grades against people's labels, and correcting the difference by them."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Literal

import numpy as np

from harness import stats
from harness.analysis.checks.base import Sampled
from harness.analysis.compare.result import KAPPA_NEEDED, LABELS_NEEDED, LabelCheck, Side
from harness.analysis.metrics import Bounds
from harness.analysis.pairs import Pair, clusters, differences
from harness.analysis.pooling import combine, extend, tested
from harness.analysis.sequential import at_any_size, shared_level
from harness.records import Label
from harness.stats import Estimate, Paired
from harness.store.binding import BoundLabels

Given = Mapping[tuple[str, str | None], float]
"""The raters' mean label, by item and by the run graded (None for a preference)."""


_FEWEST_IN_A_STRATUM = 10


def hold_against_labels(sampled: Sampled, sides: tuple[Side, Side]) -> LabelCheck | None:
    """For the pairs of one kind. None if none of them has a label."""
    given, level = (
        (sampled.pairs, sampled.setting.pairing.runs.labels, sides, sampled.bounds),
        sampled.rule.level,
    )
    usual = _check(*given, level)
    if not (sampled.order and usual and usual.difference):
        return usual
    # Labels are drawn from all the items reached, so every size at which a run could stop shares the error rate.
    sizes = len(sampled.order.sizes)
    strict = _check(*given, shared_level(level, sizes))
    assert strict and strict.difference and strict.p_value is not None
    return usual.model_copy(
        update={
            "difference": at_any_size(strict.difference, level),
            "p_value": min(1.0, strict.p_value * sizes),
        }
    )


def labels_wanted(size: int, total: int) -> int:
    """For a stratum of `size` among `total` items to be corrected by labels of its own."""
    return min(size, max(_FEWEST_IN_A_STRATUM, LABELS_NEEDED // 2 * size // total))


def _check(
    pairs: Sequence[Pair], bound: BoundLabels, sides: tuple[Side, Side], bounds: Bounds | None, level: float
) -> LabelCheck | None:
    """A grade runs from 0 to 1 over the `bounds`. Without bounds it is on the scores' own scale."""
    ids = {pair.id for pair in pairs}
    if not (labels := [label for label in bound.labels if label.item in ids]):
        return None
    given = mean_labels(label for label in labels if label.random)
    if bounds is None:
        given, bounds = _within_range_seen(given, pairs)
    pairwise = pairs[0].kind == "pairwise"
    truth, preferences = _truth(pairs, given, sides, bounds[1] - bounds[0])
    scored = [pair for pair in pairs if _is_graded(pair)]
    labelled = [pair for pair in scored if pair.id in truth]
    strata = _Strata(scored, bound, truth)
    corrected = None
    # A label whose judgment failed was drawn at random like any other, so it counts towards the number.
    if len(truth) >= LABELS_NEEDED and len(labelled) >= LABELS_NEEDED / 2 and strata.covered:
        span = None if preferences else bounds[1] - bounds[0]
        corrected = _correct(pairs, strata, truth, span, level)
    graded = {side.name: _graded(scored, given, side, index, bounds) for index, side in enumerate(sides)}
    pooled = [row for rows in graded.values() for row in rows]
    by_grade = bool(pooled) and not pairwise and not preferences
    picks = [(_pick(truth[p.id]), _pick(d)) for p in labelled for d in differences([p])]
    return LabelCheck(
        random=len(truth),
        browsed=len({label.item for label in labels if not label.random} - truth.keys()),
        kappa=_grade_kappa(pooled, level) if by_grade else _kappa(picks, None, level),
        kappa_by_system={name: _grade_kappa(rows, level) for name, rows in graded.items() if by_grade},
        difference=corrected.difference if corrected else None,
        p_value=corrected.p_value if corrected else None,
        preferences=preferences and bool(corrected),
        unrepresentative=any(
            _differ(*(differences([p for p in stratum if (p.id in truth) == has]) for has in (True, False)))
            for stratum in strata.all
        ),
        uncovered=len(strata.uncovered) if corrected else 0,
        lacking=strata.lacking if corrected else 0,
    )


class _Strata:
    """Pairs that were equally likely to be labelled. A stratum with enough labels of its own is covered."""

    def __init__(self, pairs: Sequence[Pair], bound: BoundLabels, labelled: Container[str]) -> None:
        strata = defaultdict(list)
        for pair in pairs:
            strata[bound.stratum(pair.id)].append(pair)
        self.all = list(strata.values())
        self.covered: list[list[Pair]] = []
        self.uncovered: list[Pair] = []
        self.lacking = 0
        for stratum in strata.values():
            lacking = labels_wanted(len(stratum), len(pairs)) - sum(pair.id in labelled for pair in stratum)
            if lacking > 0:
                self.uncovered += stratum
                self.lacking += lacking
            else:
                self.covered.append(stratum)
        members = {(pair.cluster, key) for key, stratum in strata.items() for pair in stratum if pair.cluster}
        self.independent = len(members) == len({cluster for cluster, _ in members})


def _is_graded(pair: Pair) -> bool:
    """False too for a failure that `--missing zero` gave a value."""
    return pair.difference is not None and bool(pair.baseline.scored and pair.candidate.scored)


def _correct(
    pairs: Sequence[Pair], strata: _Strata, truth: Mapping[str, float], span: float | None, level: float
) -> Paired:
    """With no `span`, the labels are preferences, and the grades count only for which system they favour."""
    valued = [pair for pair in pairs if pair.difference is not None]
    judged = {p.id: d if span else _pick(d) for p, d in zip(valued, differences(valued), strict=True)}
    span = span or 1
    limits = -span, span

    def corrected(stratum: Sequence[Pair]) -> Paired:
        labelled, rest = ([pair for pair in stratum if (pair.id in truth) == has] for has in (True, False))
        guesses = [[judged[pair.id] for pair in group] for group in (labelled, rest)]
        given = [truth[pair.id] for pair in labelled]
        return stats.ppi(
            given, guesses[0], guesses[1], limits, clusters=clusters(labelled + rest), level=level
        )

    each = [corrected(stratum) for stratum in strata.covered]
    parts = [(part.difference, part.difference.n) for part in each]
    result = each[0] if len(each) == 1 else combine(parts, strata.independent)
    if rest := strata.uncovered:
        # No label speaks for these pairs. The interval spans three cases: their grades are right, their grades
        # err as the others' do, or they are in truth like the others.
        others = result.difference
        raw = stats.difference(
            [judged[pair.id] for pair in rest], limits, clusters(rest), level=level
        ).difference
        right = combine([*parts, (raw, len(rest))], strata.independent).difference
        error = others.value - fmean(judged[pair.id] for stratum in strata.covered for pair in stratum)
        share = len(rest) / right.n
        low = min(others.low, right.low, right.low + share * (error - (others.value - others.low)))
        high = max(others.high, right.high, right.high + share * (error + (others.high - others.value)))
        low, value, high = (min(max(x, -span), span) for x in (low, right.value + share * error, high))
        result = tested(replace(right, value=value, low=low, high=high))
    if all(covered := [_is_graded(pair) for pair in valued]):
        return result
    filled = [0 if _is_graded(pair) else judged[pair.id] for pair in valued]
    return extend(result.difference, valued, covered, filled, span)


def _within_range_seen(given: Given, pairs: Sequence[Pair]) -> tuple[Given, Bounds]:
    seen = [x for pair in pairs for cell in (pair.baseline, pair.candidate) for x in (cell.low, cell.high)]
    seen += [grade for (_, run), grade in given.items() if run]
    low, span = min(seen), max(seen) - min(seen) or 1
    return {key: (x - low) / span if key[1] else x for key, x in given.items()}, (low, low + span)


def mean_labels(labels: Iterable[Label]) -> Given:
    values = defaultdict(list)
    for label in labels:
        if label.value is not None:
            values[label.item, label.run].append(label.value)
    return {key: fmean(given) for key, given in values.items()}


def _truth(
    pairs: Sequence[Pair], given: Given, sides: tuple[Side, Side], span: float
) -> tuple[dict[str, float], bool]:
    """The labelled differences, and whether they are preferences between replies that have grades.

    Grades count only if both systems have one on the item. They imply a preference, but not the reverse.
    """
    grades, picks = {}, {}
    for pair in pairs:
        baseline, candidate = (given.get((pair.id, side.run)) for side in sides)
        if baseline is not None and candidate is not None:
            grades[pair.id] = (candidate - baseline) * span
            picks[pair.id] = float(_pick(candidate - baseline))
        elif (preference := given.get((pair.id, None))) is not None:
            picks[pair.id] = 2 * preference - 1
    if pairs[0].kind == "pairwise":
        return picks, False
    return (grades, False) if len(grades) >= min(LABELS_NEEDED, len(picks)) else (picks, True)


def _pick(difference: float) -> int:
    return int(np.sign(round(difference, 9)))


def _graded(
    pairs: Sequence[Pair], given: Given, side: Side, index: int, bounds: Bounds
) -> list[tuple[float, float]]:
    """One system's (label, grade) on each item that has both, from 0 to 1."""
    cells = (((pair.baseline, pair.candidate)[index], given.get((pair.id, side.run))) for pair in pairs)
    low, high = bounds
    return [
        (label, (c.value - low) / (high - low))
        for c, label in cells
        if label is not None and c.value is not None
    ]


def _grade_kappa(rows: Sequence[tuple[float, float]], level: float) -> Estimate | None:
    """On pass or fail if the labels are such, and otherwise on five ordered steps."""
    steps = 1 if all(label in (0, 1) for label, _ in rows) else 4
    binned = [(int(label * steps + 0.5), int(grade * steps + 0.5)) for label, grade in rows]
    return _kappa(binned, None if steps == 1 else "quadratic", level)


def _kappa(
    rows: Sequence[tuple[int, int]], weights: Literal["quadratic"] | None, level: float
) -> Estimate | None:
    if not rows:
        return None
    # People who all give one label make kappa zero whatever the judge does. That counts only against a judge
    # that plainly differs from them.
    agreement = stats.mean([label == grade for label, grade in rows], level=level)
    if len({label for label, _ in rows}) < 2 and agreement.high >= KAPPA_NEEDED:
        return None
    return stats.cohen_kappa([row[0] for row in rows], [row[1] for row in rows], weights=weights, level=level)


def _differ(labelled: Sequence[float], rest: Sequence[float]) -> bool:
    """Whether the judge's mean or spread on the two sets differs by more than one random draw in 1,000 would."""
    if min(len(labelled), len(rest)) < 10:
        return False
    both = np.array([*labelled, *rest])
    scale = np.sqrt(1 / len(labelled) + 1 / len(rest))
    gaps = [(x[: len(labelled)].mean() - x[len(labelled) :].mean(), x.std()) for x in (both, np.abs(both))]
    return any(abs(gap) > 3.5 * spread * scale + 1e-9 for gap, spread in gaps)
