import gzip
import json
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.special import expit
from statsmodels.api import OLS, add_constant

from harness import stats

BASE = np.full(300, 500.0)
VARIED = BASE * np.random.default_rng(0).lognormal(0, 0.3, 300)
MOSTLY_WINS = (np.arange(300) % 4 > 0).astype(float)


def as_wins(outcomes, before, after, clusters=None):
    return stats.length_control(outcomes, before, after, clusters), 0.5


def as_scores(outcomes, before, after, clusters=None):
    return stats.length_control_scores(2 * np.array(outcomes) - 1, before, after, clusters), 0


def jointly(outcomes, before, after, clusters=None):
    n = len(outcomes)
    columns = (np.tile(column, 2) for column in (clusters or range(n), outcomes, before, after))
    return stats.joint_length_control(["a"] * n + ["b"] * n, *columns)["a"], 0.5


every_control = pytest.mark.parametrize("control", [as_wins, as_scores, jointly])


@every_control
def test_equal_lengths_give_the_raw_result(control):
    result, _ = control(MOSTLY_WINS, BASE, BASE)
    assert result.p_value == approx(stats.difference(2 * MOSTLY_WINS - 1).p_value, rel=1e-6, abs=0)
    assert (result.slope, result.extrapolated) == (None, False)


@every_control
@pytest.mark.parametrize("after", [2 * BASE, 0 * BASE, 40 * VARIED])
def test_lengths_that_never_come_near_rule_nothing_out(control, after):
    result, null = control(MOSTLY_WINS, BASE, after)
    assert (result.estimate.low, result.estimate.high, result.p_value) == (2 * null - 1, 1, 1)
    assert result.extrapolated


@every_control
@pytest.mark.parametrize("n", [12, 300])
def test_clean_sweep_at_balanced_lengths_is_confirmed(control, n):
    result, null = control(np.ones(n), BASE[:n], VARIED[:n])
    assert result.estimate.low > null
    assert not result.slope.excludes(0)


@every_control
@pytest.mark.parametrize("ratio", [1, 1.5, 3])
def test_judge_that_always_picks_the_longer_answer_confirms_nobody(control, ratio):
    result, null = control((ratio * VARIED > BASE).astype(float), BASE, ratio * VARIED)
    assert not result.estimate.excludes(null)


@every_control
def test_all_ties_keep_a_width(control):
    result, null = control(np.full(300, 0.5), BASE, VARIED)
    assert result.estimate.low < null - 0.005 < null + 0.005 < result.estimate.high
    assert not result.slope.excludes(0)


LENGTHS = st.sampled_from([0, 1, 5, 10, 11, 12, 100, 10**6])


@every_control
@given(
    st.lists(st.tuples(st.sampled_from([0, 0.3, 0.5, 1]), LENGTHS, LENGTHS, st.integers(0, 4)), min_size=1),
    st.integers(1, 20),
    st.booleans(),
)
def test_any_data_gives_a_finite_and_consistent_result(control, rows, copies, clustered):
    outcomes, before, after, clusters = zip(*rows * copies, strict=True)
    result, null = control(outcomes, before, after, clusters if clustered else None)
    json.dumps(asdict(result), allow_nan=False)
    assert result.estimate.low <= result.estimate.value <= result.estimate.high
    assert result.estimate.excludes(null) == (result.p_value < 0.05)


def test_truncated_answers_keep_their_losses():
    after, wins = np.where(np.arange(300) < 100, 5, VARIED), np.append(np.zeros(100), np.full(200, 0.6))
    result = stats.length_control(wins, BASE, after)
    assert (result.guarded, result.estimate.value) == (100, approx(0.4, abs=0.002))


@pytest.mark.parametrize("control", [as_wins, as_scores])
def test_lead_cannot_rest_on_guarded_pairs_when_the_judge_prefers_length(control):
    after = np.where(np.arange(300) < 100, 20 * BASE, VARIED)
    result, null = control(expit(3 * np.log(after / BASE)), BASE, after)
    assert result.estimate.low < null < result.estimate.value - 0.1


def test_score_difference_is_the_least_squares_intercept():
    ratios = np.log(1.3 * VARIED / BASE)
    differences = 0.05 + 0.2 * ratios + np.random.default_rng(1).uniform(-0.3, 0.3, 300)
    result = stats.length_control_scores(differences, BASE, 1.3 * VARIED)
    fit = OLS(differences, add_constant(ratios)).fit(cov_type="HC2", use_t=True)
    assert [result.estimate.value, result.slope.value] == approx(fit.params)
    assert [result.slope.low, result.slope.high] == approx(fit.conf_int()[1])
    assert [result.estimate.low, result.estimate.high] == approx(fit.conf_int()[0], abs=0.003)


def test_win_rate_is_the_firth_intercept():
    ratios = np.log(1.5 * VARIED / BASE)
    wins = np.random.default_rng(1).random(300) < expit(2 * ratios)
    (expected,) = stats.logistic(ratios, wins, firth=True).predict([0])
    assert stats.length_control(wins, BASE, 1.5 * VARIED).estimate.value == approx(expected, abs=1e-6)


@pytest.mark.parametrize("control", [as_wins, as_scores])
def test_copies_within_clusters_add_no_evidence(control):
    rows = np.arange(60).repeat(5)
    once, copied = (control(MOSTLY_WINS[r], BASE[r], VARIED[r], r)[0].estimate for r in (np.arange(60), rows))
    assert copied.high - copied.low == approx(once.high - once.low, rel=0.1)


def test_verbosity_does_not_move_alpacaeval_rates(reference):
    rows = [
        (
            path.parent.name,
            row["instruction"],
            row["preference"] - 1,
            len(row["output_1"]),
            len(row["output_2"]),
        )
        for path in (reference / "alpacaeval2").glob("*/annotations.json.gz")
        for row in json.loads(gzip.decompress(path.read_bytes()))
    ]
    found = stats.joint_length_control(*zip(*rows, strict=True))
    rates = [found[f"gpt-3.5-turbo-1106{style}"].estimate.value for style in ("_concise", "", "_verbose")]
    assert len(found) == 10
    assert np.std(rates, ddof=1) / np.mean(rates) < 0.07
    assert found["gpt4_gamed"].estimate.value < 0.06
