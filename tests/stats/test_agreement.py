"""Agreement between raters, and a judge as a classifier."""

import csv
import json

import krippendorff
import numpy as np
import pytest
from pytest import approx
from sklearn import metrics
from sklearn.calibration import calibration_curve
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from harness import stats
from harness.errors import InputError

RNG = np.random.default_rng(0)
RATINGS = (RNG.integers(1, 6, (80, 1)) + RNG.integers(-1, 2, (80, 4))).clip(1, 5)
TRUTH = RNG.random(400) < 0.35
SCORES = (0.3 * TRUTH + 0.7 * RNG.random(400)).round(1)


def test_worked_kappas_reproduce(data):
    with (data / "raters.csv").open() as file:
        _, first, vague, clear = zip(*list(csv.reader(file))[1:], strict=True)
    assert [stats.cohen_kappa(first, other).value for other in (vague, clear)] == approx(
        [0.0722, 0.5745], abs=5e-5
    )


@pytest.mark.parametrize("weights", [None, "linear", "quadratic"])
def test_cohens_kappa_matches_scikit_learn(weights):
    a, b = RATINGS.T[:2]
    assert stats.cohen_kappa(a, b, weights=weights).value == approx(
        metrics.cohen_kappa_score(a, b, weights=weights)
    )


def test_words_have_no_distance():
    with pytest.raises(InputError, match="good"):
        stats.cohen_kappa(["good", "bad"], ["bad", "bad"], weights="linear")


def by_cohen(ratings):
    return stats.cohen_kappa(*zip(*ratings, strict=True))


@pytest.mark.parametrize("agreement", [by_cohen, stats.fleiss_kappa, stats.krippendorff_alpha])
def test_agreement_on_a_single_label_is_undefined(agreement):
    with pytest.raises(stats.Undefined, match="pass"):
        agreement([["pass", "pass"]] * 20)


@pytest.mark.parametrize("agreement", [by_cohen, stats.fleiss_kappa, stats.krippendorff_alpha])
@pytest.mark.parametrize("labels", [2, 15])
def test_perfect_agreement_on_few_items_is_uncertain_but_high(agreement, labels):
    found = agreement([[i % labels] * 2 for i in range(30)])
    assert 0.7 < found.low < 0.95
    assert found.value == found.high == 1


def test_fleiss_kappa_matches_statsmodels():
    assert stats.fleiss_kappa(RATINGS.tolist()).value == approx(fleiss_kappa(aggregate_raters(RATINGS)[0]))


@pytest.mark.parametrize("scale", ["nominal", "ordinal", "interval"])
def test_alpha_with_gaps_matches_the_krippendorff_package(scale):
    gaps = np.random.default_rng(1).random(RATINGS.shape) < 0.35
    expected = krippendorff.alpha(np.where(gaps, np.nan, RATINGS**2).T, level_of_measurement=scale)
    assert stats.krippendorff_alpha(np.where(gaps, None, RATINGS**2).tolist(), scale).value == approx(
        expected
    )


@pytest.mark.parametrize(
    ("name", "metric", "scale", "published"),
    [
        ("dices_350_crowdsourced", "safety", "nominal", 0.160860215658),
        ("meta_evaluation_recipes", "grammar", "ordinal", 0.415126997866),
        ("meta_evaluation_recipes", "fluency", "ordinal", 0.432398394490),
        ("meta_evaluation_recipes", "verbosity", "ordinal", 0.399142293520),
        ("meta_evaluation_recipes", "structure", "ordinal", 0.398557701411),
        ("meta_evaluation_recipes", "success", "ordinal", 0.362715570445),
        ("meta_evaluation_recipes", "overall", "ordinal", 0.435100779443),
    ],
)
def test_published_alphas_reproduce(reference, name, metric, scale, published):
    items = json.loads((reference / "multi-rater" / f"{name}.json").read_bytes())["instances"]
    ratings = [item["annotations"][metric]["individual_human_scores"] for item in items]
    assert stats.krippendorff_alpha(ratings, scale).value == approx(published, abs=1e-11)


def test_roc_and_auc_with_ties_match_scikit_learn():
    curve = stats.roc(TRUTH, SCORES)
    false, true, thresholds = metrics.roc_curve(TRUTH, SCORES, drop_intermediate=False)
    assert curve.false_positive_rates + curve.true_positive_rates == approx([*false, *true])
    assert curve.thresholds == [None, *thresholds[1:]]
    assert stats.auc(TRUTH, SCORES).value == approx(metrics.roc_auc_score(TRUTH, SCORES))


def test_perfect_ranking_of_few_items_is_uncertain():
    assert stats.auc([0, 0, 0, 1, 1, 1], range(6)).low < 0.5


def test_calibration_matches_scikit_learn():
    found = stats.calibration(TRUTH, SCORES)
    observed, predicted = calibration_curve(TRUTH, SCORES, n_bins=10)
    assert [b.observed.value for b in found.bins] == approx(observed)
    assert [b.predicted for b in found.bins] == approx(predicted)
    assert found.brier == approx(metrics.brier_score_loss(TRUTH, SCORES))


def test_threshold_finds_a_planted_cut():
    assert stats.choose_threshold(SCORES > 0.65, SCORES).value == approx(0.65)


def test_threshold_on_noise_does_not_flatter_itself():
    noise = np.random.default_rng(0).random((60, 40))
    found = [stats.choose_threshold(np.arange(40) % 2, scores).accuracy.value for scores in noise]
    assert np.mean(found) == approx(0.5, abs=0.04)
