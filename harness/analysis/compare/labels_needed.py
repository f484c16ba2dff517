"""About how many labels from the queue would name a winner."""

import math

import numpy as np

from harness import stats
from harness.analysis.checks.base import Sampled
from harness.analysis.compare.labels import LabelledPairs
from harness.analysis.compare.result import FEWEST_LABELS, LABELS_NEEDED
from harness.analysis.result import sign, signs
from harness.stats.sampling import critical

_POWER = 0.8416
"""The normal curve's 80th percentile."""
_MOST = 1_000_000


def labels_needed(sampled: Sampled) -> int | None:
    """In all, for the gap that the labels show, or before there are ten, if people prefer what the judge does.

    None if that gap is nil.
    """
    labelled = LabelledPairs.of(sampled)
    pairs, explained = labelled.pairs, 0.0
    if len(pairs) >= FEWEST_LABELS:
        values, judged = np.array(labelled.values), labelled.judged(pairs)
        if values.std() > 1e-9 and judged.std() > 1e-9:
            explained = max(0.0, float(np.corrcoef(values, judged)[0, 1])) ** 2
    else:
        pairs = sampled.scored
        values = pairs.differences if sampled.kind == "pairwise" else signs(pairs.differences)
    if not len(values) or not sign(gap := abs(float(values.mean()))):
        return None
    effect, items = len(values) / stats.effective_size(values, pairs.clusters), len(sampled.scored)
    size = max(FEWEST_LABELS, len(labelled.truth) + 1)
    while size < _MOST:
        # From 50 on, the judge's grades of the unlabelled items take over the part of the variance that they explain.
        left = 1 - explained * max(0, 1 - size / items) * (size >= LABELS_NEEDED)
        z = critical(stats.anytime_level(sampled.rule.level, size))
        reach = z * math.sqrt(np.mean(values**2)) + _POWER * float(values.std())
        if gap >= reach * math.sqrt(left * effect / size):
            return size
        size = math.ceil(size * 1.03)
    return None
