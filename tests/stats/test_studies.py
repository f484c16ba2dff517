"""Planning, early stopping and label correction."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from harness import stats


def stop(differences, bounds=(-1, 1)):
    bets = stats.Bets(bounds)
    for count, difference in enumerate(differences, 1):
        bets.add(difference)
        if bets.settled:
            return count
    return None


def test_worked_sizes_reproduce():
    assert [stats.items_for_error(error, 0.85 * 0.15) for error in (0.01, 0.005)] == [1275, 5100]


@pytest.mark.parametrize(
    ("gap", "changed", "binary"),
    [(0.03, 0.2, False), (0.055, 0.225, False), (0.2, 0.5, False), (0.1, 0.15, True), (0.3, 0.5, True)],
)
def test_planned_size_gives_its_power(gap, changed, binary):
    n = stats.items_needed(gap, changed - gap**2, binary=binary)
    chances = [(changed - gap) / 2, 1 - changed, (changed + gap) / 2]
    tables = np.random.default_rng(0).multinomial(n, chances, 2000)
    tables, counts = np.unique(tables, axis=0, return_counts=True)
    found = [stats.difference(np.repeat([-1, 0, 1], table)).difference.low > 0 for table in tables]
    assert np.average(found, weights=counts) == approx(0.8, abs=0.03)


def test_looking_after_every_item_rarely_names_a_false_winner():
    runs = np.random.default_rng(0).choice([-1, 0, 1], (100, 300), p=[0.3, 0.4, 0.3])
    assert np.mean([stats.sequential(run).difference.excludes(0) for run in runs]) <= 0.05


def test_ten_point_gap_settles_within_a_fifth_of_1319_items():
    runs = np.random.default_rng(0).choice([-1, 0, 1], (30, 1319), p=[0.05, 0.8, 0.15])
    assert np.median([stop(run) or 1319 for run in runs]) <= 0.2 * 1319


@given(st.lists(st.tuples(st.sampled_from([-2, -1, 0, 0.5, 1]), st.integers(1, 30)), min_size=1, max_size=4))
def test_sequence_excludes_zero_exactly_when_the_bets_settle(streaks):
    values = [value for value, length in streaks for _ in range(length)]
    result = stats.sequential(values, (-2, 1))
    found = result.difference
    assert found.excludes(0) == (stop(values, (-2, 1)) is not None) == (result.p_value < 0.05)
    assert -2 <= found.low <= found.value <= found.high <= 1


def test_labels_remove_a_judges_bias_and_the_judge_narrows_their_interval():
    rng = np.random.default_rng(0)
    truth = rng.choice([-1, 1], 4000)
    judged = np.where(rng.random(4000) < 0.85, truth, 1)
    found = stats.ppi(truth[:300], judged[:300], judged[300:]).difference
    alone = stats.difference(truth[:300]).difference
    assert stats.difference(judged).difference.low > 0.1
    assert not found.excludes(0)
    assert found.high - found.low < 0.7 * (alone.high - alone.low)


def test_corrected_mean_matches_hand_arithmetic():
    # Covariance 1/8, over (1 + 4/4) times the judge's variance of 3/14, gives the weight 7/24.
    found = stats.ppi([1, 0, 0, 0], [1, 1, 0, 0], [1, 1, 1, 1], (0, 1)).difference
    assert found.value == approx(1 / 4 + 7 / 24 * (1 - 1 / 2))


@pytest.mark.parametrize(("seen", "unseen"), [([1] * 30 + [-1] * 20, []), ([1] * 50, [1] * 200)])
def test_judge_that_adds_nothing_leaves_the_labels_own_result(seen, unseen):
    labels = [1] * 35 + [-1] * 15
    result, alone = stats.ppi(labels, seen, unseen), stats.difference(labels)
    assert (result.difference.low, result.p_value) == approx((alone.difference.low, alone.p_value))


def test_clusters_widen_the_corrected_interval():
    clusters = np.arange(60).repeat(10)
    truth, judged = np.where(clusters % 2, 1, -1), np.where(clusters % 2 | (clusters % 6 == 0), 1, -1)
    plain, clustered = (
        stats.ppi(truth[:120], judged[:120], judged[120:], clusters=c).difference for c in (None, clusters)
    )
    assert clustered.high - clustered.low > 2.5 * (plain.high - plain.low)
