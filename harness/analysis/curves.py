"""Series of estimates, for plots."""

import math
from collections.abc import Sequence

import numpy as np

from harness.analysis.metrics import Metric, average
from harness.analysis.pairs import Pair, clusters
from harness.analysis.summary import RunSummary, estimate
from harness.stats import Estimate
from harness.store.runs import Run

_EVERY_K_UP_TO = 10
_BINS, _FEWEST_IN_BIN = 8, 20

Curve = list[tuple[float, Estimate]]


def pass_curves(run: Run, summary: RunSummary) -> dict[str, Curve]:
    """pass@k and pass^k against k. Empty unless every item has several samples that pass or fail."""
    if (first := summary.metrics.get("pass@1")) is None:
        return {}
    most = min(run.expected(item) for item in run.items.values())
    spaced = {most} | {m * 10**power for m in (1, 2, 5) for power in range(6)}
    ks = range(1, most + 1) if most <= _EVERY_K_UP_TO else sorted(k for k in spaced if k <= most)
    return {
        f"pass{sign}k": [(k, e) for k in ks if (e := estimate(run, Metric(f"pass{sign}{k}", k), first.level))]
        for sign in "@^"
    }


def wins_by_length(pairs: Sequence[Pair], level: float) -> Curve:
    """The candidate's share of wins against its length over the baseline's, in bins of like size."""
    known = [
        (math.log(max(pair.candidate.length, 1) / max(pair.baseline.length, 1)), pair.candidate.value, pair)
        for pair in pairs
        if pair.kind == "pairwise"
        and pair.candidate.value is not None
        and pair.candidate.length is not None
        and pair.baseline.length is not None
    ]
    if (bins := min(_BINS, len(known) // _FEWEST_IN_BIN)) < 2:
        return []
    ratios = np.array([ratio for ratio, _, _ in known])
    # Cut by value, since equal ratios in different bins would draw the items' order as a trend.
    places = np.searchsorted(np.quantile(ratios, np.arange(1, bins) / bins), ratios)
    curve = []
    for place in np.unique(places):
        members = [known[index] for index in np.flatnonzero(places == place)]
        shares, grouped = [share for _, share, _ in members], clusters([pair for _, _, pair in members])
        if rate := average(shares, (0, 1), grouped, level):
            curve.append((math.exp(np.median(ratios[places == place])), rate))
    return curve if len(curve) > 1 else []
