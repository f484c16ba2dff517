"""Agreement among raters, from their labels."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np

from harness import stats
from harness.analysis.agree.result import Agreement, Dispute, RaterPair, Share
from harness.analysis.audit.dependence import clustered_kappa
from harness.analysis.compare.result import KAPPA_NEEDED
from harness.records import digest
from harness.stats import Estimate
from harness.stats.agreement import Scale
from harness.stats.score import Distribution

TIE = "tie"
MOST_LABELS = 50
"""Numbers with more distinct values than this are measurements, for which exact matches mean little."""
_MOST_RATERS_IN_PAIRS = 10
_DISPUTES = 10

Key = tuple[str, str | None] | tuple[str, str | None, str]
"""An item's id, the system whose reply was labelled, and whatever tells its samples apart."""


@dataclass(frozen=True)
class Ratings:
    labels: Mapping[Key, Mapping[str, str]]
    """Each item's labels, by rater."""
    scale: Scale
    points: Mapping[str, float] | None
    """Where each label lies on the scale, unless that is nominal."""

    @property
    def categorical(self) -> bool:
        return self.points is None or len(self.points) <= MOST_LABELS

    def value(self, label: str) -> Hashable:
        return label if self.points is None else self.points[label]


def agreement(source: str, ratings: Ratings, judges: Sequence[str], level: float) -> Agreement:
    """`judges` are held against each vote of the other raters, and take no part in the other figures."""
    votes = {
        key: {rater: label for rater, label in given.items() if rater not in judges}
        for key, given in ratings.labels.items()
    }
    raters = list(dict.fromkeys(rater for given in votes.values() for rater in given))
    tallies = {key: Counter(given.values()) for key, given in votes.items() if len(given) > 1}
    fleiss, alpha, notes = _pooled(ratings, list(tallies.values()), level)
    has_ties = any(TIE in given.values() for given in ratings.labels.values())
    pairs = []
    if len(raters) > _MOST_RATERS_IN_PAIRS:
        notes["pairs"] = f"it is given for at most {_MOST_RATERS_IN_PAIRS} raters; choose some with --rater"
    else:
        pairs = [
            _pair(ratings, one, [other], other, has_ties, level) for one, other in combinations(raters, 2)
        ]
    against = [_pair(ratings, judge, raters, None, has_ties, level) for judge in judges]
    statistic, headline = f"Krippendorff's {ratings.scale} alpha", alpha[ratings.scale]
    if len(raters) == 2 and ratings.scale == "nominal":
        statistic, headline = "Cohen's kappa", pairs[0].kappa
    conclusion, advice = _conclude(headline)
    return Agreement(
        source=source,
        data=digest(sorted([str(key), sorted(given.items())] for key, given in ratings.labels.items())),
        raters=len(raters),
        items=len(tallies),
        scale=ratings.scale,
        conclusion=conclusion,
        statistic=statistic,
        headline=headline,
        advice=advice,
        raw=_share([_within(tally) for tally in tallies.values()], level),
        raw_without_ties=_share([_within(t, TIE) for t in tallies.values()], level) if has_ties else None,
        fleiss=fleiss,
        alpha=alpha,
        pairs=[pair for pair in pairs if pair.raw.total],
        judges=against,
        disputed=_disputed(tallies, ratings.points),
        notes=notes,
    )


def _pooled(
    ratings: Ratings, tallies: Sequence[Counter[str]], level: float
) -> tuple[Estimate | None, dict[Scale, Estimate | None], dict[str, str]]:
    rows = [[ratings.value(label) for label in tally.elements()] for tally in tallies]
    scales: list[Scale] = ["nominal"] if ratings.categorical else []
    if ratings.points is not None:
        scales += ["ordinal", "interval"]
    why = None
    if not rows:
        why = "no item has labels from two raters"
    elif len({value for row in rows for value in row}) == 1:
        why = f'every label is "{next(iter(tallies[0]))}", so agreement cannot be told from chance'
    if why:
        return None, dict.fromkeys(scales), {"fleiss": why, "alpha": why}
    alpha: dict[Scale, Estimate | None] = {s: stats.krippendorff_alpha(rows, s, level=level) for s in scales}
    if not ratings.categorical:
        return None, alpha, {"fleiss": "the labels are measurements, not categories"}
    return stats.fleiss_kappa(rows, level=level), alpha, {}


def _pair(
    ratings: Ratings, rater: str, others: Sequence[str], name: str | None, has_ties: bool, level: float
) -> RaterPair:
    """One rater's labels against each vote of `others`."""
    shared = (given for given in ratings.labels.values() if rater in given)
    items = [[(given[rater], given[other]) for other in others if other in given] for given in shared]

    def share(counted: Callable[[tuple[str, str]], bool]) -> Share:
        kept = ([a == b for a, b in item if counted((a, b))] for item in items)
        return _share([(sum(same), len(same)) for same in kept], level)

    rows = [
        (ratings.value(a), ratings.value(b), str(index)) for index, item in enumerate(items) for a, b in item
    ]
    note = None
    if not rows:
        note = "they share no item"
    elif len({value for row in rows for value in row[:2]}) == 1:
        note = "both use one and the same label"
    elif not ratings.categorical:
        note = "the labels are measurements, not categories"

    def kappa(weights: Literal["linear", "quadratic"] | None) -> Estimate | None:
        return None if note or (weights and ratings.points is None) else clustered_kappa(rows, weights, level)

    return RaterPair(
        rater=rater,
        other=name,
        raw=share(lambda _: True),
        raw_without_ties=share(lambda labels: TIE not in labels) if has_ties else None,
        kappa=kappa(None),
        linear=kappa("linear"),
        quadratic=kappa("quadratic"),
        note=note,
    )


def _within(tally: Counter[str], without: str | None = None) -> tuple[int, int]:
    """An item's pairs of labels that agree, and all of them."""
    counts = [times for label, times in tally.items() if label != without]
    return sum(math.comb(times, 2) for times in counts), math.comb(sum(counts), 2)


def _share(items: Sequence[tuple[int, int]], level: float) -> Share:
    """A ratio of sums over items, with the score interval at its variance between items."""
    if not (items := [item for item in items if item[1]]):
        return Share(agreed=0, total=0, rate=None)
    agreed, total = np.array(items, dtype=np.float64).T
    value, size = float(agreed.sum() / total.sum()), float(total.sum() ** 2 / (total @ total))
    variance = float(((agreed - value * total) ** 2).sum() / total.sum() ** 2)
    rate = Distribution.of_rate(value, variance * size, size, math.inf).interval(
        value, level, "score", len(items)
    )
    return Share(agreed=int(agreed.sum()), total=int(total.sum()), rate=rate)


def _disputed(tallies: Mapping[Key, Counter[str]], points: Mapping[str, float] | None) -> list[Dispute]:
    def disagreement(tally: Counter[str]) -> float:
        apart = combinations(tally.items(), 2)
        distance = sum(m * n * (abs(points[a] - points[b]) if points else 1) for (a, m), (b, n) in apart)
        return distance / math.comb(tally.total(), 2)

    scores = {key: disagreement(tally) for key, tally in tallies.items() if len(tally) > 1}
    worst = sorted(scores, key=lambda key: (-scores[key], -tallies[key].total()))[:_DISPUTES]
    return [
        Dispute(id=key[0], system=key[1], disagreement=scores[key], labels=dict(tallies[key].most_common()))
        for key in worst
    ]


def _conclude(
    headline: Estimate | None,
) -> tuple[Literal["high", "unproven", "low", "undefined"], str | None]:
    if headline is None:
        return "undefined", "Have two or more raters label the same items, with some that deserve each label."
    if headline.value < KAPPA_NEEDED:
        return "low", f"Below {KAPPA_NEEDED}, rewrite the rubric. Start from the items most disputed."
    if headline.low < KAPPA_NEEDED:
        return (
            "unproven",
            f"Have the raters share more items, to show that agreement is above {KAPPA_NEEDED}.",
        )
    return "high", None
