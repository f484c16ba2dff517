"""Holding a comparison's grades against people's labels.

Labels that come in several lots get an interval that holds however often a rater looks. One sheet that is tested at
its fixed size and then continued gets two chances, so its error rate can be a little above the level.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np

from harness import stats
from harness.analysis.checks.base import Sampled
from harness.analysis.compare.correction import Strata, are_graded, correct
from harness.analysis.compare.label_agreement import grade_kappa, kappa, rater_alpha
from harness.analysis.compare.result import FEWEST_LABELS, LABELS_NEEDED, LabelCheck, Side
from harness.analysis.metrics import Bounds
from harness.analysis.pair_values import Pairs, range_seen
from harness.analysis.pooling import tested
from harness.analysis.result import rescale, side, sign, signs
from harness.analysis.sequential import at_any_size, shared_level
from harness.analysis.verdict import within
from harness.records import Kind, Label
from harness.stats import Estimate, Paired
from harness.store.packed import Floats

Given = Mapping[tuple[str, str | None], float]
"""The raters' mean label, by item and by the run graded (None for a preference)."""


@dataclass(frozen=True)
class LabelledPairs:
    """The random labels on the pairs of one kind."""

    sampled: Sampled
    labels: Sequence[Label]
    given: Given
    bounds: Bounds
    """A grade runs from 0 to 1 over these."""
    truth: Mapping[str, float]
    """The labelled differences, by item."""
    are_preferences: bool
    """They are between replies that have grades, which then count only for the system that they favour."""

    @classmethod
    def of(cls, sampled: Sampled) -> "LabelledPairs":
        runs = sampled.setting.pairing.runs
        pairs = sampled.pairs.where(sampled.pairs.among([label.item for label in runs.labels.labels]))
        ids = set(pairs.ids)
        labels = [label for label in runs.labels.labels if label.item in ids]
        if sampled.bounds is None:
            # A run's queue gives pass or fail, which has no place on a scale without ends.
            labels = [label for label in labels if not (label.run and label.replies)]
        given, bounds = mean_labels(label for label in labels if label.random), sampled.bounds
        if bounds is None:
            given, bounds = _within_range_seen(given, sampled.pairs)
        truth = _truth(
            pairs.ids, sampled.pairs.at(0).kind, given, [run.id for run in runs.both], bounds[1] - bounds[0]
        )
        return cls(sampled, labels, given, bounds, *truth)

    @property
    def span(self) -> float:
        return 1 if self.are_preferences else self.bounds[1] - self.bounds[0]

    @cached_property
    def pairs(self) -> Pairs:
        """Those that have both a label and a grade."""
        pairs = self.sampled.pairs
        return pairs.where(pairs.among(self.truth) & are_graded(pairs))

    @property
    def values(self) -> list[float]:
        return [self.truth[id] for id in self.pairs.ids]

    def judged(self, pairs: Pairs) -> Floats:
        """The grader's differences, on the labels' scale."""
        return signs(pairs.differences) if self.are_preferences else pairs.differences

    @property
    def is_sequential(self) -> bool:
        """Whether the number of labelled items can have depended on what the earlier ones showed."""
        first: dict[str, str | None] = {}
        for label in sorted(self.labels, key=lambda label: label.created):
            if label.random and label.item in self.truth:
                first.setdefault(label.item, label.batch)
        # Labels for items that were added later are a sample of their own.
        batches = {
            (self.sampled.setting.pairing.runs.labels.stratum(id), batch) for id, batch in first.items()
        }
        return len(batches) > len(dict(batches))


def hold_against_labels(sampled: Sampled, sides: tuple[Side, Side], raw: Estimate) -> LabelCheck | None:
    """For the pairs of one kind. None if none of them has a label."""
    if not sampled.setting.pairing.runs.labels.labels or not (labelled := LabelledPairs.of(sampled)).labels:
        return None
    level, truth, pairs = sampled.rule.level, labelled.truth, labelled.pairs
    scored = sampled.pairs.where(are_graded(sampled.pairs))
    strata = Strata(scored, sampled.setting.pairing.runs.labels, truth)
    graded = {s.name: _graded(scored, labelled.given, s, n, labelled.bounds) for n, s in enumerate(sides)}
    pooled = [row for rows in graded.values() for row in rows]
    by_grade = bool(pooled) and sampled.kind != "pairwise" and not labelled.are_preferences
    picks = [
        (sign(label), sign(own))
        for label, own in zip(labelled.values, pairs.differences.tolist(), strict=True)
    ]
    errors = [
        own - label for own, label in zip(labelled.judged(pairs).tolist(), labelled.values, strict=True)
    ]
    excess = _mean(errors, pairs, 2 * labelled.span, level)
    found = LabelCheck(
        random=len(truth),
        browsed=len({label.item for label in labelled.labels if not label.random} - truth.keys()),
        kappa=grade_kappa(pooled, level) if by_grade else kappa(picks, None, level),
        kappa_by_system={name: grade_kappa(rows, level) for name, rows in graded.items() if by_grade},
        unrepresentative=any(
            _differ(*(stratum.differences[stratum.among(truth) == has] for has in (True, False)))
            for stratum in strata.all
        ),
        alone=_mean(labelled.values, pairs, labelled.span, level),
        are_preferences=labelled.are_preferences,
        lean=sign(sum(labelled.values)),
        excess=excess,
        disagreements=sum(map(bool, map(sign, errors))),
        changes_rule=sampled.kind == "rule" and _changes_rule(labelled, raw, excess),
        sequential=labelled.is_sequential,
        rater_alpha=rater_alpha((label for label in labelled.labels if label.random), level),
    )
    if sampled.kind == "rule" and not found.changes_rule:
        return found
    # A label whose judgment failed was drawn at random like any other, so it counts towards the number.
    if len(truth) >= LABELS_NEEDED and len(pairs) >= LABELS_NEEDED / 2 and strata.covered:
        corrected = _corrected(labelled, strata, at_any_look=found.sequential, with_judge=True)
        found = found.model_copy(update={"uncovered": len(strata.uncovered), "lacking": strata.lacking})
        return _with(found, corrected)
    if len(pairs) < FEWEST_LABELS or len(strata.all) > 1:
        return found
    # So few labels cannot tell how far to lean on the judge, so they stand alone, and must be the clearer for it.
    early = _corrected(labelled, strata.as_one(), at_any_look=True, with_judge=False)
    winner, leader = side(early.difference), side(raw)
    if winner and winner == leader and side(excess) != leader:
        return found.model_copy(update={"settled": True})
    return _with(found, early) if winner and (winner == leader or found.sequential) else found


def _with(found: LabelCheck, corrected: Paired) -> LabelCheck:
    update = {"difference": corrected.difference, "p_value": corrected.p_value}
    settled = bool(side(corrected.difference))
    return found.model_copy(update=update | {"preferences": found.are_preferences, "settled": settled})


def _corrected(labelled: LabelledPairs, strata: Strata, *, at_any_look: bool, with_judge: bool) -> Paired:
    sampled, level = labelled.sampled, labelled.sampled.rule.level
    # Labels are drawn from all the items reached, so every size at which a run could stop shares the error rate.
    strict = shared_level(level, len(sampled.order.sizes) if sampled.order else 1)
    if at_any_look:
        strict = stats.anytime_level(strict, len(labelled.pairs))
    valued, span = sampled.scored, labelled.span

    def judged(pairs: Pairs) -> Floats:
        return (
            labelled.judged(pairs) if with_judge else np.where(are_graded(pairs), 0, labelled.judged(pairs))
        )

    if not with_judge:
        # Grades seldom use all of their range, and so few could never make up for that.
        span = float(np.abs(np.append(judged(valued), labelled.values)).max()) or span
    found = correct(valued, strata, labelled.truth, judged, span, strict)
    return found if strict == level else tested(at_any_size(found.difference, level))


def _mean(values: Sequence[float], pairs: Pairs, reach: float, level: float) -> Estimate | None:
    """By t, since grades seldom use all of their range. Values that do not vary get a sign test."""
    if not values:
        return None
    reach = abs(values[0]) or reach if len(set(values)) == 1 and len(values) > 1 else reach
    bound = max(reach, *map(abs, values))
    return stats.difference(values, (-bound, bound), pairs.clusters, level=level, method="t").difference


def _changes_rule(labelled: LabelledPairs, raw: Estimate, excess: Estimate | None) -> bool:
    """Whether the rule errs one way by more than chance, or often enough that the verdict would be another."""
    # A preference between two replies that the rule grades alike does not contradict it.
    errors = [
        (label * abs(own) if labelled.are_preferences else label) - own
        for label, own in zip(labelled.values, labelled.pairs.differences.tolist(), strict=True)
    ]
    if side(excess) or sum(map(bool, map(sign, errors))) < 2:
        return bool(side(excess))
    shifted, margin = rescale(raw, 1, fmean(errors)), labelled.sampled.rule.margin
    return side(shifted) != side(raw) if side(raw) else within(raw, margin) and not within(shifted, margin)


def mean_labels(labels: Iterable[Label]) -> Given:
    values = defaultdict(list)
    for label in labels:
        if label.value is not None:
            values[label.item, label.run].append(label.value)
    return {key: fmean(given) for key, given in values.items()}


def _within_range_seen(given: Given, pairs: Pairs) -> tuple[Given, Bounds]:
    seen = list(range_seen(pairs))
    seen += [grade for (_, run), grade in given.items() if run]
    low, span = min(seen), max(seen) - min(seen) or 1
    return {key: (x - low) / span if key[1] else x for key, x in given.items()}, (low, low + span)


def _truth(
    ids: Sequence[str], kind: Kind, given: Given, runs: Sequence[str], span: float
) -> tuple[dict[str, float], bool]:
    """The labelled differences, and whether they are preferences between replies that have grades.

    Grades count only if both systems have one on the item. They imply a preference, but not the reverse.
    """
    grades, picks = {}, {}
    for id in ids:
        baseline, candidate = (given.get((id, run)) for run in runs)
        if baseline is not None and candidate is not None:
            grades[id] = (candidate - baseline) * span
            picks[id] = float(sign(candidate - baseline))
        elif (preference := given.get((id, None))) is not None:
            picks[id] = 2 * preference - 1
    if kind == "pairwise":
        return picks, False
    return (grades, False) if len(grades) >= min(LABELS_NEEDED, len(picks)) else (picks, True)


def _graded(pairs: Pairs, given: Given, side: Side, index: int, bounds: Bounds) -> list[tuple[float, float]]:
    """One system's (label, grade) on each item that has both, from 0 to 1."""
    graded = pairs.where(pairs.among([id for id, run in given if run == side.run]))
    cells = (((pair.baseline, pair.candidate)[index], given.get((pair.id, side.run))) for pair in graded)
    low, high = bounds
    return [
        (label, (c.value - low) / (high - low))
        for c, label in cells
        if label is not None and c.value is not None
    ]


def _differ(labelled: Floats, rest: Floats) -> bool:
    """Whether the judge's mean or spread on the two sets differs by more than one random draw in 1,000 would."""
    if min(len(labelled), len(rest)) < 10:
        return False
    both = np.concatenate([labelled, rest])
    scale = np.sqrt(1 / len(labelled) + 1 / len(rest))
    gaps = [(x[: len(labelled)].mean() - x[len(labelled) :].mean(), x.std()) for x in (both, np.abs(both))]
    return any(abs(gap) > 3.5 * spread * scale + 1e-9 for gap, spread in gaps)
