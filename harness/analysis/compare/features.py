"""The features of a reply that a judge may take for merit, and the difference where the two systems' are equal."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import scipy

from harness import stats
from harness.analysis.cells import Cells
from harness.analysis.checks.base import Sampled
from harness.analysis.compare.result import FeatureCheck, FeatureName
from harness.analysis.pair_values import Pairs
from harness.analysis.pooling import extend
from harness.analysis.result import side, sign
from harness.analysis.sequential import at_any_size, shared_level
from harness.records import Alteration
from harness.stats import Estimate
from harness.stats.inputs import Floats
from harness.stats.mirror import FEWEST_PAIRS
from harness.stats.sampling import critical
from harness.store.arrays import Samples, style_column
from harness.store.packed import Ints, Mask, take
from harness.store.runs import Run

_NEAR = math.log(1.1)
_NEVER_SEEN = 2
"""A difference in characters that counts for nothing, whatever the judge."""
_GOOD_OVERLAP = 0.4
"""The share of the pairs that the mirror test must be worth, for its failure to mean only that they are too few."""


@dataclass(frozen=True)
class Feature:
    name: FeatureName
    size: Callable[[Run, Ints, Cells], Floats]
    """Of a system's replies to the items in some rows of its run. NaN if they are unknown."""
    slack: float
    """Replies that differ in size by no more than this are alike."""
    alteration: Alteration
    """How to take it out of the replies, for a judge that can be asked again."""

    def is_alike(self, first: float, second: float) -> bool:
        return abs(first - second) <= self.slack or abs(math.log(max(first, 1) / max(second, 1))) <= _NEAR


def _marks(run: Run, rows: Ints, _: Cells) -> Floats:
    samples = Samples.of(run.items)
    chosen = np.isin(samples.item, rows) & (samples["hash"] >= 0)
    return take(1 + samples.mean(style_column(run, "marks", chosen), chosen), rows, np.nan)


LENGTH = Feature("length", lambda run, rows, cells: cells.length, 10, "lengthened")
FORMATTING = Feature("formatting", _marks, 0, "plain")


def _sizes(feature: Feature, sampled: Sampled) -> tuple[Mask, Floats, Floats]:
    """Which of the scored pairs have both sizes, and those."""
    pairs, runs = sampled.scored, sampled.setting.pairing.runs.both
    before, after = (
        feature.size(run, pairs.rows_in(run.items.ids), cells)
        for run, cells in zip(runs, pairs.sides, strict=True)
    )
    known = ~(np.isnan(before) | np.isnan(after))
    return known, np.maximum(before[known], 1), np.maximum(after[known], 1)


def log_ratios(feature: Feature, sampled: Sampled) -> Floats:
    """For each scored pair. Replies that are alike have 0."""
    known, first, second = _sizes(feature, sampled)
    ratios, own = np.zeros(len(known)), np.log(second / first)
    ratios[known] = np.where((np.abs(second - first) <= feature.slack) | (np.abs(own) <= _NEAR), 0, own)
    return ratios


def without_both(sampled: Sampled, at_equal_length: Estimate) -> Estimate:
    """Less what the formatting that is left at equal length gains, by a regression on both features."""
    length, marks = (log_ratios(each, sampled) for each in (LENGTH, FORMATTING))
    terms = np.column_stack([marks, np.sign(marks), length, np.sign(length), np.ones(len(marks))])
    # Win rates saturate, so the slope is fitted where the mirror test looks: on pairs that have counterparts.
    weights = np.sqrt(scipy.special.expit(-2 * length * length.mean() / max(length.var(), 1e-9)))
    values, inverse = (
        sampled.scored.differences,
        np.linalg.pinv(terms * weights[:, None]) * weights,
    )
    slopes = inverse @ values
    reach = max(1.0, float(np.abs(marks).max()))
    left = np.array([stats.mirror(term, length, (-reach, reach)).estimate.value for term in terms.T[:2]])
    error = float(np.linalg.norm(left @ inverse[:2] * (values - terms @ slopes)))
    found, added = at_equal_length, critical(at_equal_length.level) * error
    value = found.value - float(left @ slopes[:2])
    below, above = (math.hypot(limit - found.value, added) for limit in (found.low, found.high))
    return replace(found, value=value, low=value - below, high=value + above)


def measure(feature: Feature, sampled: Sampled, raw: Estimate) -> FeatureCheck | None:
    """For the pairs of one judged kind. None if the replies are unknown, or none has any of the feature."""
    has_sizes, first, second = _sizes(feature, sampled)
    if not has_sizes.any() or (feature is FORMATTING and max(first.max(), second.max()) == 1):
        return None
    pairs = sampled.scored.where(has_sizes)
    values = pairs.differences
    ratios = np.where(np.abs(second - first) <= feature.slack, 0, np.log(second / first))
    clear = np.where(np.abs(ratios) <= _NEAR, 0, ratios)
    more = _more(clear, sign(raw.value))
    found = FeatureCheck(
        ratio=float(np.median(second / first)),
        difference=raw,
        slope=_slope(sampled, pairs, first, second) if feature is LENGTH and clear.any() else None,
    )
    if not more:
        return found
    # A fixed bonus for the longer reply counts between replies that are alike, so they are mirrored too if they can
    # be: within 10% always, and within the slack if the other pairs show a taste.
    known = sampled.setting.length_taste if feature is LENGTH and sampled.kind == "pairwise" else 0
    if taste := _taste(values, clear, pairs, raw.level) or known:
        ratios = np.where(
            np.abs(second - first) <= min(feature.slack, _NEVER_SEEN), 0, np.log(second / first)
        )
    near = np.sign(ratios[ratios != clear])
    used = ratios if near.size and abs(near.mean()) < 0.9 else clear
    difference, worth, looked_at = _mirrored(sampled, has_sizes, used, raw)
    extrapolated = worth < _GOOD_OVERLAP * looked_at
    is_blind = extrapolated or worth < FEWEST_PAIRS or not (clear * more < 0).any()
    return found.model_copy(
        update={
            "difference": difference,
            "pairs": worth,
            "more": more,
            "favours": more * taste,
            "extrapolated": extrapolated,
            "confounded": bool(is_blind and side(raw) and side(difference) != side(raw)),
        }
    )


def _more(ratios: Floats, leader: int) -> int:
    """Who tends to have more, in size or in the number of pairs.

    One standard error is enough: a tendency too weak to be significant can still tip a significant lead.
    """
    totals = [(x.sum(), math.sqrt(x @ x)) for x in (ratios, np.sign(ratios))]
    sides = [sign(total) for total, error in totals if abs(total) > error * (1 + 1e-9)]
    return leader if leader in sides else next(iter(sides), 0)


def _taste(values: Floats, ratios: Floats, pairs: Pairs, level: float) -> int:
    """1 if outcomes rise with the ratio or with its sign, by the score test, and -1 if they fall."""
    terms = [term for term in (ratios, np.sign(ratios)) if term.std() > 1e-9 and values.std() > 1e-9]
    strongest = max((float(np.corrcoef(values, term)[0, 1]) for term in terms), key=abs, default=0.0)
    return sign(strongest) if abs(strongest) * math.sqrt(pairs.units) > critical(level) else 0


def _slope(sampled: Sampled, pairs: Pairs, first: Floats, second: Floats) -> Estimate | None:
    values, span, level = pairs.differences, sampled.span(), sampled.rule.level
    if sampled.kind == "pairwise" and not sampled.setting.pairing.through:
        return stats.length_control((values + 1) / 2, first, second, pairs.clusters, level=level).slope
    return stats.length_control_scores(
        values, first, second, pairs.clusters, bounds=(-span, span), level=level
    ).slope


def _mirrored(
    sampled: Sampled, has_sizes: Mask, ratios: Floats, raw: Estimate
) -> tuple[Estimate, float, int]:
    """The mirror test's difference, the pairs that it is worth, and the pairs that it was made on.

    It has no confidence sequence. In a run that can stop early it is made at fixed sizes, which share the error
    rate, and before the first of them nothing is known.
    """
    span, level, scored = sampled.span(), raw.level, sampled.scored
    if order := sampled.order:
        seen = scored.among(order.last_look(sampled.pairs.ids))
        level = shared_level(level, len(order.looks))
        ratios, has_sizes, scored = ratios[seen[has_sizes]], has_sizes[seen], scored.where(seen)
    pairs = scored.where(has_sizes)
    if not pairs:
        return replace(raw, low=-span, high=span), 0, 0
    found = stats.mirror(pairs.differences, ratios, (-span, span), pairs.clusters, level=level)
    difference = found.estimate
    if len(pairs) < len(scored):
        # A missing reply that was given the lowest score has no size, and keeps that score.
        kept = np.where(has_sizes, 0, scored.differences)
        difference = extend(difference, scored, has_sizes, kept, span).difference
    return at_any_size(difference, raw.level) if order else difference, found.pairs, len(pairs)
