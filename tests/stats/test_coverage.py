"""A quick run of the scenarios in benchmarks/coverage.py."""

import numpy as np
import pytest

from benchmarks import coverage


def test_paired_pass_fail_covers_by_exact_enumeration():
    assert min(coverage.paired_pass_fail(sizes=(10, 11, 15, 20, 30))) >= 0.929


@pytest.mark.slow
@pytest.mark.parametrize(
    ("draw", "trials", "floor"),
    [
        (coverage.bounded_mean, 150, 0.93),
        (coverage.rating_difference, 150, 0.93),
        (coverage.clustered_mean, 200, 0.92),
        (coverage.label_corrected, 80, 0.93),
        (coverage.area, 100, 0.93),
        (coverage.equal_length, 20, 0.93),
        (coverage.equal_length_scores, 80, 0.93),
        (coverage.rating, 100, 0.92),
        (coverage.joint, 15, 0.9),
        (coverage.cohen, 50, 0.91),
        (coverage.alpha, 20, 0.9),
    ],
)
def test_interval_covers_the_planted_truth(monkeypatch, draw, trials, floor):
    monkeypatch.setattr("harness.stats.kappa._DRAWS", 800)
    plan = next(plan for plan in coverage.SIMULATED.values() if plan[0] is draw)
    found = coverage.simulated(*plan, trials=trials)
    assert np.mean(found) >= floor
    assert min(found) >= floor - 2 * np.sqrt(floor * (1 - floor) / trials)
