"""Series of estimates, for plots."""

import math

import numpy as np

from harness.analysis.metrics import Metric, average
from harness.analysis.pair_values import Pairs
from harness.analysis.summary import RunSummary, estimate
from harness.stats import Estimate
from harness.store.arrays import expected_counts
from harness.store.runs import Run

_EVERY_K_UP_TO = 10
_BINS, _FEWEST_IN_BIN = 8, 20

Curve = list[tuple[float, Estimate]]


def pass_curves(run: Run, summary: RunSummary) -> dict[str, Curve]:
    """pass@k and pass^k against k. Empty unless every item has several samples that pass or fail."""
    if (first := summary.metrics.get("pass@1")) is None:
        return {}
    most = int(expected_counts(run).min())
    spaced = {most} | {m * 10**power for m in (1, 2, 5) for power in range(6)}
    ks = range(1, most + 1) if most <= _EVERY_K_UP_TO else sorted(k for k in spaced if k <= most)
    return {
        f"pass{sign}k": [(k, e) for k in ks if (e := estimate(run, Metric(f"pass{sign}{k}", k), first.level))]
        for sign in "@^"
    }


def wins_by_length(pairs: Pairs, level: float) -> Curve:
    """The candidate's share of wins against its length over the baseline's, in bins of like size."""
    known = pairs.where(pairs.are("pairwise") & pairs.candidate.has_value & pairs.has_lengths)
    if (bins := min(_BINS, len(known) // _FEWEST_IN_BIN)) < 2:
        return []
    ratios = np.log(np.maximum(known.candidate.length, 1) / np.maximum(known.baseline.length, 1))
    # Cut by value, since equal ratios in different bins would draw the items' order as a trend.
    places = np.searchsorted(np.quantile(ratios, np.arange(1, bins) / bins), ratios)
    curve = []
    for place in np.unique(places):
        members = known.where(places == place)
        if rate := average(members.candidate["value"], (0, 1), members.clusters, level):
            curve.append((math.exp(np.median(ratios[places == place])), rate))
    return curve if len(curve) > 1 else []
