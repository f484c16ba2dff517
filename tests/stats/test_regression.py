"""Logistic regression and Bradley-Terry."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit
from statsmodels.api import GLM, add_constant, families

from harness import stats
from harness.errors import InputError


def values(estimates):
    return [estimate.value for estimate in estimates.values()]


def test_worked_fit_reproduces():
    outcomes = [1] * 233 + [0] * 81 + [1] * 109 + [0] * 468
    fit = stats.logistic([1] * 314 + [0] * 577, outcomes, names=["feature"])
    odds = fit.odds_ratios["feature"]
    assert [*values(fit.coefficients), fit.standard_errors["feature"]] == approx(
        [-1.45712, 2.51371, 0.16718], abs=1e-5
    )
    assert (odds.value, odds.low, odds.high) == approx((12.351, 8.900, 17.139), abs=1e-3)
    assert fit.predict([0, 1]) == approx([109 / 577, 233 / 314])


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {}),
        ({"robust": True}, {"cov_type": "HC0"}),
        (
            {"clusters": np.arange(200) // 5},
            {"cov_type": "cluster", "cov_kwds": {"groups": np.arange(200) // 5}},
        ),
    ],
)
def test_soft_outcomes_in_any_units_match_statsmodels(ours, theirs):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(200, 2))
    outcomes = expit(features @ [1, -0.5] + rng.normal(size=200))
    features = features * [1e4, 1e-3] + [1e5, 0]
    fit = stats.logistic(features, outcomes, **ours)
    expected = GLM(outcomes, add_constant(features), families.Binomial()).fit(**theirs)
    assert values(fit.coefficients) == approx(expected.params)
    assert list(fit.standard_errors.values()) == approx(expected.bse, rel=1e-4)


def test_firth_adds_half_to_each_cell_of_a_separated_table():
    fit = stats.logistic([1] * 10 + [0] * 8, [1] * 13 + [0] * 5, firth=True)
    assert fit.odds_ratios["x1"].value == approx((10.5 / 0.5) / (3.5 / 5.5), rel=1e-4)


@pytest.mark.parametrize(
    "outcomes", [[0] * 6 + [1] * 6, [0, 1, 1, 0, 0, 1] + [1] * 6, [0] * 6 + [1, 0, 0] * 2]
)
def test_separation_is_refused_by_name(outcomes):
    with pytest.raises(stats.Undefined, match=r'separation.*"long".*Firth'):
        stats.logistic([0] * 6 + [1] * 6, outcomes, names=["long"])


def test_collinear_features_are_named():
    features = [[x, x * x, 2 * x] for x in range(8)]
    with pytest.raises(stats.Undefined, match=r'collinear features: "a", "c"\.'):
        stats.logistic(features, [0, 1] * 4, names=["a", "b", "c"])


@pytest.mark.parametrize("items", [None, 50, 3000])
def test_ratings_match_a_logistic_regression_on_the_battles(items):
    rng = np.random.default_rng(0)
    left = rng.integers(12, size=4000)
    right = (left + rng.integers(1, 12, size=4000)) % 12
    outcomes = np.where(rng.random(4000) < 0.2, 0.5, rng.logistic(size=4000) < (left - right) / 5)
    clusters = items and rng.integers(items, size=4000)
    errors = (
        {"cov_type": "cluster", "cov_kwds": {"groups": clusters}, "use_t": True}
        if items
        else {"cov_type": "HC0"}
    )
    design = (np.eye(12)[left] - np.eye(12)[right])[:, 1:]
    expected = GLM(outcomes, design, families.Binomial()).fit(**errors)
    fit = stats.bradley_terry(left, right, outcomes, clusters)
    gaps = [fit.ratings[i].value - fit.ratings[0].value for i in range(1, 12)]
    found = next(c.difference for c in fit.contrasts if (c.first, c.second) == (11, 0))
    assert gaps == approx(expected.params, abs=1e-6)
    assert [found.low, found.high] == approx(expected.conf_int()[-1], abs=0.005)
    assert sum(values(fit.ratings)) == approx(0, abs=1e-9)


def test_systems_that_never_meet_are_refused_by_group():
    with pytest.raises(InputError, match=r"\(a, b\) and \(c, d\)"):
        stats.bradley_terry(["a", "c"], ["b", "d"], [1, 0])


@pytest.mark.parametrize(("wins", "separated"), [(1, False), (3, False), (30, True)])
def test_undefeated_system_leads_only_with_enough_wins(wins, separated):
    (contrast,) = stats.bradley_terry(["a"] * wins, ["b"] * wins, [1] * wins).contrasts
    assert contrast.difference.value == approx(math.log((wins + 0.5) / 0.5))
    assert contrast.difference.excludes(0) == separated == (contrast.p_value < 0.05)


def test_ties_alone_leave_a_width():
    assert stats.bradley_terry(["a"] * 10, ["b"] * 10, [0.5] * 10).ratings["a"].high > 0.05
