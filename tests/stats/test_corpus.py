"""Intervals for figures of a whole set of items, by the scenarios in benchmarks/corpus_metrics.py."""

from functools import partial

import numpy as np
import pytest
from sacrebleu import BLEU
from sklearn.metrics import f1_score

from benchmarks.corpus_metrics import classes, macro, measure, translation
from harness import stats
from harness.stats.corpus import Gap, MacroF1, MacroMean, corpus_difference, corpus_estimate


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scenario", "bounds"),
    [
        (partial(macro, [200, 2, 2, 2], 0.5), (0, 1)),
        (partial(macro, [1, 2, 3, 5, 8, 13, 40] * 3, 0.85), (0, 1)),
        (partial(classes, 100, [80, 15, 5], 0.5), (0, 1)),
        (partial(translation, BLEU, 30, 0.7), (0, 100)),
    ],
)
def test_intervals_cover_and_equal_systems_seldom_win(scenario, bounds):
    one, gap, false_winners, _, _ = measure(scenario, bounds, trials=200)
    assert one >= 0.89
    assert gap >= 0.92
    assert false_winners <= 0.08


def test_a_few_predictions_of_a_class_that_is_never_true_name_no_winner():
    rng = np.random.default_rng(0)
    gaps = (Gap(*classes(300, [1, 1, 1], 0.8, 0, rng, stray=0.025)) for _ in range(200))
    assert np.mean([corpus_difference(gap, (-1, 1)).p_value < 0.05 for gap in gaps]) <= 0.08


@pytest.mark.parametrize("clusters", [None, np.arange(60) // 4])
def test_groups_of_one_size_give_the_plain_means_intervals(clusters):
    before, after = (np.random.default_rng(0).random((2, 60)) < 0.6).astype(float)
    group = np.arange(60) % 3
    one, plain = (
        corpus_estimate(MacroMean(before, group), (0, 1), clusters),
        stats.mean(before, (0, 1), clusters),
    )
    assert (one.low, one.high) == pytest.approx((plain.low, plain.high))
    gap = corpus_difference(MacroMean(after - before, group), (-1, 1), clusters)
    assert gap.p_value == pytest.approx(stats.paired(before, after, (0, 1), clusters).p_value)


def test_macro_f1_has_the_spread_of_scikit_learns_with_each_item_left_out():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=40)
    predicted = np.where(rng.random(40) < 0.6, truth, rng.integers(3, size=40))
    left_out = [f1_score(np.delete(truth, n), np.delete(predicted, n), average="macro") for n in range(40)]
    figure = MacroF1(truth, np.arange(40), predicted)
    assert figure.value == pytest.approx(f1_score(truth, predicted, average="macro"))
    assert figure.pseudo_values.std() == pytest.approx(39 * np.std(left_out))
