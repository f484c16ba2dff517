"""The mirror test, the highest of several scores, and levels that hold at any number of values."""

import numpy as np
import pytest
from scipy.stats import norm

from harness import stats
from harness.stats import Estimate

TASTES = {
    "log": lambda r: r,
    "levels off": lambda r: np.tanh(4 * r),
    "bonus": np.sign,
    "brevity": lambda r: -r,
}


def test_a_band_weighs_its_two_sides_alike():
    # 40 alike pairs at +0.5, and a band of 60 at +0.8 and 20 at -0.4, worth 4 * 60 * 20 / 80 = 60.
    found = stats.mirror([0.5] * 40 + [0.8] * 60 + [-0.4] * 20, [0] * 40 + [0.3] * 60 + [-0.3] * 20)
    assert (found.estimate.value, found.pairs) == (pytest.approx((40 * 0.5 + 60 * 0.2) / 100), 100)


def test_pairs_with_no_counterpart_are_left_out():
    near = [0.2] * 20 + [-0.2] * 20
    assert stats.mirror([0] * 40 + [1] * 500, near + [2] * 500).estimate.value == 0


def test_under_ten_pairs_say_nothing():
    found = stats.mirror([1] * 109, [0] * 9 + [1] * 100).estimate
    assert (found.low, found.high) == (-1, 1)


@pytest.mark.parametrize("taste", TASTES)
@pytest.mark.parametrize("size", [200, 4000])
def test_any_odd_taste_cancels(taste, size):
    rng, missed = np.random.default_rng(0), 0
    for _ in range(200):
        ratios = rng.normal(np.log(1.6), 0.5, size)
        missed += stats.mirror(
            np.sign(TASTES[taste](ratios) + rng.normal(size=size)), ratios
        ).estimate.excludes(0)
    assert missed <= 18


def test_copies_within_a_cluster_add_nothing():
    rng = np.random.default_rng(0)
    values, ratios = rng.choice([-1, 1], 80), rng.normal(0.2, 0.5, 80)
    once = stats.mirror(values, ratios).estimate
    copied = stats.mirror(values.repeat(10), ratios.repeat(10), clusters=np.arange(80).repeat(10)).estimate
    assert copied.high - copied.low == pytest.approx(once.high - once.low, rel=0.25)


def test_intervals_at_the_anytime_level_hold_at_every_size_together():
    sizes = np.arange(1, 2001)
    walks = np.abs(np.random.default_rng(0).normal(size=(2000, 2000)).cumsum(axis=1)) / np.sqrt(sizes)
    limits = norm.ppf([(1 + stats.anytime_level(0.95, size)) / 2 for size in sizes])
    assert 0.02 < (walks > limits).any(axis=1).mean() <= 0.05


def normal(value, error):
    return Estimate(value, value - 1.959964 * error, value + 1.959964 * error, 0.95, "z", 100)


@pytest.mark.slow
def test_the_highest_of_equal_scores_is_covered_only_once_corrected():
    rng, found = np.random.default_rng(0), []
    for _ in range(600):
        top, *rest = sorted(rng.normal(size=20), reverse=True)
        corrected = stats.highest(normal(top, 1), [(normal(x, 1), normal(top - x, 2**0.5)) for x in rest])
        found.append((normal(top, 1).excludes(0), corrected.excludes(0), corrected.value > 0))
    raw, ours, too_high = np.mean(found, axis=0)
    assert (raw > 0.3, ours < 0.07, 0.43 < too_high < 0.57) == (True, True, True)
