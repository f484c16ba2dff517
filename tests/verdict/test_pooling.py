"""Intervals built around a label-corrected estimate, against planted truth."""

import numpy as np
import pytest

from harness import stats
from harness.analysis.metrics import Cell
from harness.analysis.pair_values import Pair, Pairs
from harness.analysis.pooling import combine, extend

TRIALS = 300
CELL = Cell(0, 0, 0, 1, 1)
PAIRS = Pairs.of(Pair(str(n), "pairwise", None, CELL, CELL) for n in range(200))


def corrected(draw, size, wins, labels=50):
    """The judge is right four times in five, and otherwise picks the candidate."""
    truth = np.where(draw.random(size) < wins, 1, -1)
    judged = np.where(draw.random(size) < 0.8, truth, 1)
    return stats.ppi(truth[:labels], judged[:labels], judged[labels:]).difference


@pytest.mark.parametrize("wins", [0.5, 0.9])
def test_a_corrected_kind_pooled_with_a_ruled_one_covers(wins):
    draw, hits = np.random.default_rng(0), 0
    for _ in range(TRIALS):
        ruled = stats.difference(draw.choice([-1, 0, 1], 100, p=[0.1, 0.7, 0.2])).difference
        found = combine([(corrected(draw, 200, wins), 200), (ruled, 100)], True)
        assert found.difference.excludes(0) == (found.p_value < 0.05)
        hits += found.difference.low <= (200 * (2 * wins - 1) + 100 * 0.1) / 300 <= found.difference.high
    assert hits / TRIALS >= 0.92


@pytest.mark.parametrize(("wins", "failing"), [(0.6, 0.05), (0.98, 0.4)])
def test_the_worst_case_beside_a_corrected_estimate_covers(wins, failing):
    draw, hits = np.random.default_rng(0), 0
    for _ in range(TRIALS):
        read = draw.random(200) >= failing
        worst = extend(corrected(draw, read.sum(), wins), PAIRS, read, read - 1.0, 1).difference
        hits += worst.low <= (1 - failing) * (2 * wins - 1) - failing <= worst.high
    assert hits / TRIALS >= 0.92
