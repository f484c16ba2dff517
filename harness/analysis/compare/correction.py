"""Correcting a difference by labels, where not every item was equally likely to be labelled.

Labels drawn before items were added say nothing of those items. Until they have labels of their own, the interval
spans three cases: the judge is right there, it errs as it does on the older items, or the new items are in truth
like the older ones. So it can be wrong only if the new items are unlike the older ones and fool the judge in a new
way.
"""

from collections.abc import Callable, Collection, Mapping
from copy import copy
from dataclasses import replace
from statistics import fmean
from typing import Self

import numpy as np

from harness import stats
from harness.analysis.compare.result import LABELS_NEEDED
from harness.analysis.pair_values import Pairs, share_clusters
from harness.analysis.pooling import clipped, combine, extend, tested
from harness.stats import Paired
from harness.store.binding import BoundLabels
from harness.store.packed import Floats, Mask, alike

_FEWEST_IN_A_STRATUM = 10


def labels_wanted(size: int, total: int) -> int:
    """For a stratum of `size` among `total` items to be corrected by labels of its own."""
    return min(size, max(_FEWEST_IN_A_STRATUM, LABELS_NEEDED // 2 * size // total))


class Strata:
    """Pairs that were equally likely to be labelled. A stratum with enough labels of its own is covered."""

    def __init__(self, pairs: Pairs, bound: BoundLabels, labelled: Collection[str]) -> None:
        first, places = alike(np.zeros(len(pairs), bool), *(pairs.among(draw) for draw in bound.draws))
        self.all = [pairs.where(places == place) for place in np.argsort(first)]
        self.covered: list[Pairs] = []
        self.lacking = 0
        uncovered = np.zeros(len(pairs), bool)
        for place, stratum in zip(np.argsort(first), self.all, strict=True):
            lacking = labels_wanted(len(stratum), len(pairs)) - int(stratum.among(labelled).sum())
            if lacking > 0:
                uncovered |= places == place
                self.lacking += lacking
            else:
                self.covered.append(stratum)
        self.uncovered = pairs.where(uncovered)
        self.independent = not share_clusters(self.all)

    def as_one(self) -> Self:
        """With every stratum covered, however few its labels."""
        whole = copy(self)
        whole.covered, whole.uncovered, whole.lacking = self.all, self.uncovered.where(slice(0)), 0
        return whole


def are_graded(pairs: Pairs) -> Mask:
    """False too for a failure that `--missing zero` gave a value."""
    return pairs.has_difference & (pairs.baseline["scored"] > 0) & (pairs.candidate["scored"] > 0)


def correct(
    valued: Pairs,
    strata: Strata,
    truth: Mapping[str, float],
    judged: Callable[[Pairs], Floats],
    span: float,
    level: float,
) -> Paired:
    """`truth` holds the labelled differences by item, and `judged` gives the grader's, all within `span` of zero."""
    limits = -span, span

    def corrected(stratum: Pairs) -> Paired:
        has_label = stratum.among(truth)
        labelled, rest = stratum.where(has_label), stratum.where(~has_label)
        clusters = stratum.where(np.argsort(~has_label, stable=True)).clusters
        given = [truth[id] for id in labelled.ids]
        return stats.ppi(given, judged(labelled), judged(rest), limits, clusters=clusters, level=level)

    each = [corrected(stratum) for stratum in strata.covered]
    parts = [(part.difference, part.difference.n) for part in each]
    result = each[0] if len(each) == 1 else combine(parts, strata.independent)
    if rest := strata.uncovered:
        # No label speaks for these pairs. The interval spans three cases: their grades are right, their grades
        # err as the others' do, or they are in truth like the others.
        others = result.difference
        raw = stats.difference(judged(rest), limits, rest.clusters, level=level).difference
        right = combine([*parts, (raw, len(rest))], strata.independent).difference
        error = others.value - fmean(np.concatenate(list(map(judged, strata.covered))).data)
        share = len(rest) / right.n
        low = min(others.low, right.low, right.low + share * (error - (others.value - others.low)))
        high = max(others.high, right.high, right.high + share * (error + (others.high - others.value)))
        result = tested(clipped(replace(right, value=right.value + share * error, low=low, high=high), span))
    if (covered := are_graded(valued)).all():
        return result
    filled = np.where(covered, 0, judged(valued))
    return extend(result.difference, valued, covered, filled, span)
