import csv
import math
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats as scipy_stats
from statsmodels.api import OLS
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from harness import stats
from harness.errors import InputError

Z = 1.959963984540054


def scores(path):
    with path.open() as file:
        rows = list(csv.DictReader(file))
    return [row["id"] for row in rows], np.array([float(row["score"]) for row in rows])


def tango(lost, gained, n, delta):
    """Tango's (1998) statistic, in its published closed form."""
    b = -lost - gained + (2 * n - gained + lost) * delta
    q = (math.sqrt(b * b + 8 * n * lost * delta * (1 - delta)) - b) / (4 * n)
    return (gained - lost - n * delta) / math.sqrt(n * (2 * q + delta * (1 - delta)))


@pytest.mark.parametrize(("passed", "n"), [(0, 2), (0, 20), (1, 29), (81, 263), (50, 50), (99_999, 100_000)])
def test_pass_rate_has_wilsons_interval(passed, n):
    found = stats.mean(np.arange(n) < passed)
    assert (found.low, found.high) == approx(proportion_confint(passed, n, method="wilson"), abs=1e-12)


@pytest.mark.parametrize(
    ("lost", "gained", "n"), [(17, 28, 200), (0, 3, 10), (0, 0, 500), (0, 30, 150), (9, 1, 12)]
)
def test_pass_fail_difference_has_tangos_interval(lost, gained, n):
    found = stats.difference([-1] * lost + [1] * gained + [0] * (n - lost - gained)).difference
    assert [tango(lost, gained, n, limit) for limit in (found.low, found.high)] == approx([Z, -Z], abs=1e-9)


def test_worked_pair_reproduces(data):
    (_, before), (_, after) = scores(data / "baseline.csv"), scores(data / "candidate.csv")
    result, checks = stats.paired(before, after), stats.mcnemar(before, after)
    assert (result.difference.value, result.p_value) == approx((0.055, 0.1011), abs=5e-5)
    assert (checks.baseline_only, checks.candidate_only) == (17, 28)
    assert (checks.p_exact, checks.p_corrected, checks.p_uncorrected) == approx(
        (0.1352, 0.136, 0.1011), abs=5e-5
    )
    resampled = stats.paired(before, after, method="bootstrap").difference
    assert (resampled.low, resampled.high) == approx((-0.01, 0.12), abs=0.0051)


def test_pass_fail_interval_and_mcnemar_agree_on_every_table():
    for lost in range(26):
        for gained in range(lost == 0, 26 - lost):
            result = stats.difference([-1] * lost + [1] * gained + [0] * (25 - lost - gained))
            expected = mcnemar([[0, lost], [gained, 0]], exact=False, correction=False).pvalue
            assert result.p_value == approx(expected, abs=1e-10)
            assert result.difference.excludes(0) == (expected < 0.05)


@pytest.mark.parametrize("method", ["score", "t", "bootstrap"])
@given(st.lists(st.tuples(st.integers(-6, 10), st.integers(0, 7)), min_size=1, max_size=25), st.booleans())
def test_interval_and_p_value_never_disagree(method, rows, clustered):
    tenths, clusters = zip(*rows, strict=True)
    result = stats.difference(np.array(tenths) / 10, clusters=clusters if clustered else None, method=method)
    found = result.difference
    assert found.excludes(0) == (result.p_value < 0.05)
    assert -1 <= found.low <= found.value <= found.high <= 1


@pytest.mark.parametrize("method", ["score", "t", "bootstrap"])
@pytest.mark.parametrize("values", [[0] * 5, [0] * 300, [0.1] * 300, [1] * 3, [0.1 + 0.2 - 0.3] * 300])
def test_constant_differences_keep_a_width(values, method):
    found = stats.difference(values, method=method).difference
    assert found.high - found.low > 0.002


def test_largest_difference_bounds_ratings_from_100_items():
    steps = np.array([1] * 30 + [-1] * 12 + [0] * 58)
    assert stats.difference(steps, (-9, 9)) == stats.difference(steps, (-1, 1))
    assert not stats.difference(steps[:99], (-9, 9)).difference.excludes(0)


def test_one_small_change_does_not_narrow_the_bounds():
    assert stats.difference([0.01] + [0] * 99).difference.low < -0.03


def test_unbounded_scores_get_students_t():
    values = np.random.default_rng(0).normal(3, 10, 15)
    result, expected = stats.difference(values, None), scipy_stats.ttest_1samp(values, 0)
    assert (result.difference.low, result.difference.high) == approx(tuple(expected.confidence_interval()))
    assert result.p_value == approx(expected.pvalue)
    assert stats.mean(values, None) == result.difference


def test_two_equal_unbounded_differences_prove_nothing():
    assert not stats.difference([5, 5], None).difference.excludes(0)


@pytest.mark.parametrize(("values", "clusters"), [([1], None), ([1, 1, 0] * 50, ["a"] * 150)])
def test_one_item_or_cluster_rules_nothing_out(values, clusters):
    found = stats.mean(values, clusters=clusters)
    assert (found.low, found.high, stats.difference(values, clusters=clusters).p_value) == (0, 1, 1)


def test_equal_clusters_match_the_cluster_robust_t_interval():
    rng, clusters = np.random.default_rng(0), np.arange(12).repeat(5)
    values = rng.normal(size=12)[clusters] + rng.normal(size=60)
    fit = OLS(values, np.ones(60)).fit(cov_type="cluster", cov_kwds={"groups": clusters}, use_t=True)
    found = stats.mean(values, None, clusters)
    assert [found.low, found.high] == approx(fit.conf_int()[0])


def test_copies_of_an_item_add_no_evidence():
    clusters = np.arange(40).repeat(10)
    assert stats.effective_size(clusters % 2, clusters) == approx(40, rel=0.03)
    assert stats.effective_size(np.ones(400), clusters) == approx(40)


def test_clusters_of_one_change_nothing():
    assert stats.mean([1, 0, 1, 1], clusters=list("abcd")) == stats.mean([1, 0, 1, 1])


@pytest.mark.parametrize("statistic", [None, np.mean])
@pytest.mark.parametrize("copies", [1, 4])
@pytest.mark.parametrize("digits", [0, 6])
def test_bootstrap_of_a_mean_nears_the_normal_interval(statistic, copies, digits):
    values = np.random.default_rng(0).random(300).round(digits)
    clusters = np.arange(300).repeat(copies)
    found = stats.bootstrap(values[clusters], 2000, statistic=statistic, clusters=clusters)
    error = values.std() / math.sqrt(300)
    assert (found.low, found.high) == approx(values.mean() + np.array([-Z, Z]) * error, abs=0.25 * error)


def test_bootstrap_keeps_rows_whole_and_follows_its_seed():
    rows = np.random.default_rng(0).random((50, 1)) + np.array([0, 1])
    found = stats.bootstrap(rows, 200, statistic=lambda sample: np.diff(sample.mean(axis=0))[0])
    assert (found.low, found.high) == approx((1, 1))
    assert stats.bootstrap(rows[:, 0]) == stats.bootstrap(rows[:, 0]) != stats.bootstrap(rows[:, 0], seed=1)


def test_worked_pass_at_k_reproduces(data):
    ids, passed = scores(data / "samples.csv")
    counts = np.bincount(np.unique(ids, return_inverse=True)[1], passed).astype(int)
    found = [np.mean([stats.pass_at_k(20, c, k) for c in counts]) for k in (1, 2, 5, 10)]
    assert found == approx([0.3097, 0.5234, 0.8424, 0.9740], abs=5e-5)


@given(st.integers(1, 2000), st.integers(0, 2000), st.integers(1, 2000))
def test_pass_rates_match_the_binomial_coefficients(n, c, k):
    c, k = min(c, n), min(k, n)
    assert stats.pass_all_k(n, c, k) == approx(math.comb(c, k) / math.comb(n, k))
    assert stats.pass_at_k(n, c, k) == approx(1 - math.comb(n - c, k) / math.comb(n, k))


def test_holm_matches_statsmodels():
    raw = [0.04, 0.001, 0.6, 0.04, 0.012, 0.9]
    assert stats.holm(raw) == approx(multipletests(raw, method="holm")[1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (partial(stats.mean, []), "empty"),
        (partial(stats.mean, [1, math.nan]), "nan"),
        (partial(stats.mean, [1, "yes"]), "yes"),
        (partial(stats.mean, [0, 7.5]), "7.5"),
        (partial(stats.mean, [0, 1], (1, 0)), r"\(1, 0\)"),
        (partial(stats.mean, [0, 1], level=95), "95"),
        (partial(stats.mean, [0, 1], method="wald"), "wald"),
        (partial(stats.mean, [3], None), "1 item"),
        (partial(stats.mean, [0, 1], clusters=["a"]), "clusters has 1"),
        (partial(stats.paired, [0, 1], [1]), "candidate has 1"),
        (partial(stats.difference, [0, 1], (0, 1)), "either side of zero"),
        (partial(stats.mcnemar, [0, 0.5], [1, 1]), "0.5"),
        (partial(stats.bootstrap, [0, 1], 10), "10 resamples"),
        (partial(stats.pass_at_k, 3, 1, 5), "k=5"),
        (partial(stats.pass_all_k, 3, 4, 1), "c=4"),
        (partial(stats.holm, [1.2]), "1.2"),
        (partial(stats.items_needed, 0, 0.2), "gap"),
        (partial(stats.items_for_error, 0.01, 0), "variance"),
        (partial(stats.length_control, [1], [-3], [4]), "-3"),
        (partial(stats.Bets().add, 2), "2"),
    ],
)
def test_bad_input_is_refused_with_its_value(call, message):
    with pytest.raises(InputError, match=message):
        call()
