"""Correcting a difference by labels, where not every item was equally likely to be labelled."""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from copy import copy
from dataclasses import replace
from statistics import fmean
from typing import Self

from harness import stats
from harness.analysis.compare.result import LABELS_NEEDED
from harness.analysis.pairs import Pair, clusters, share_clusters
from harness.analysis.pooling import clipped, combine, extend, tested
from harness.stats import Paired
from harness.store.binding import BoundLabels

_FEWEST_IN_A_STRATUM = 10


def labels_wanted(size: int, total: int) -> int:
    """For a stratum of `size` among `total` items to be corrected by labels of its own."""
    return min(size, max(_FEWEST_IN_A_STRATUM, LABELS_NEEDED // 2 * size // total))


class Strata:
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
        self.independent = not share_clusters(self.all)

    def as_one(self) -> Self:
        """With every stratum covered, however few its labels."""
        whole = copy(self)
        whole.covered, whole.uncovered, whole.lacking = self.all, [], 0
        return whole


def is_graded(pair: Pair) -> bool:
    """False too for a failure that `--missing zero` gave a value."""
    return pair.difference is not None and bool(pair.baseline.scored and pair.candidate.scored)


def correct(
    valued: Sequence[Pair],
    strata: Strata,
    truth: Mapping[str, float],
    judged: Mapping[str, float],
    span: float,
    level: float,
) -> Paired:
    """`truth` holds the labelled differences and `judged` the grader's, by item, all within `span` of zero."""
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
        result = tested(clipped(replace(right, value=right.value + share * error, low=low, high=high), span))
    if all(covered := [is_graded(pair) for pair in valued]):
        return result
    filled = [0 if is_graded(pair) else judged[pair.id] for pair in valued]
    return extend(result.difference, valued, covered, filled, span)
