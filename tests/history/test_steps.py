"""Changes are marked in series that have them, and seldom in others. The truth is planted."""

import json

import numpy as np
import pytest

from tests.support import histories as h


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "runs", "rate"),
    [
        (h.passes, 2, 0.8),
        (h.passes, 5, 0.8),
        (h.passes, 50, 0.8),
        (h.passes, 12, 0.99),
        (h.mostly_reused, 12, 0.8),
        (h.rewritten, 12, 0.8),
        (h.growing, 12, 0.8),
        (h.clustered, 12, 0.8),
        (h.grades, 12, 0.6),
    ],
)
def test_at_most_one_flat_series_in_twenty_is_marked(shape, runs, rate):
    rng = np.random.default_rng(0)
    assert np.mean([bool(h.steps_in(shape(rng, [rate] * runs, 100), shape)) for _ in range(200)]) <= 0.05


def test_testing_each_neighbour_would_mark_many():
    rng = np.random.default_rng(0)
    assert np.mean([h.neighbours_differ(h.passes(rng, [0.8] * 20, 100)) for _ in range(40)]) > 0.4


@pytest.mark.slow
def test_several_measures_share_the_error_rate():
    rng = np.random.default_rng(0)
    flat = [h.series_of([h.passes(rng, [0.7] * 3, 60) for _ in range(5)]) for _ in range(100)]
    assert np.mean([bool(series.changes) for series in flat]) <= 0.05
    stepped = h.series_of([h.passes(rng, [0.8] * 4), h.passes(rng, [0.9, 0.9, 0.5, 0.5])])
    assert [(each.measure, each.point, each.verdict) for each in stepped.changes] == [("m0", 2, "worse")]


@pytest.mark.slow
def test_a_step_is_found_and_placed_and_its_size_covered():
    rng = np.random.default_rng(0)
    found = [h.steps_in(h.passes(rng, [0.8] * 6 + [0.7] * 4)) for _ in range(200)]
    single = [steps[0] for steps in found if len(steps) == 1]
    assert len(single) >= 0.9 * len(found)
    assert np.mean([step.window.at == 6 for step in single]) >= 0.85
    assert np.mean([step.earliest <= 6 <= step.latest for step in single]) >= 0.95
    assert np.mean([step.difference.low <= -0.1 <= step.difference.high for step in single]) >= 0.95


@pytest.mark.slow
def test_a_change_that_is_soon_reverted_has_both_of_its_ends_marked():
    rng, rates = np.random.default_rng(0), [0.8] * 20 + [0.55] + [0.8] * 20
    found = [[step.window.at for step in h.steps_in(h.passes(rng, rates))] for _ in range(30)]
    assert np.mean([places == [20, 21] for places in found]) >= 0.85


@pytest.mark.slow
def test_a_drift_that_no_two_neighbours_show_is_found_and_mostly_called_gradual():
    rng = np.random.default_rng(0)
    found = [h.steps_in(h.passes(rng, np.linspace(0.8, 0.65, 20))) for _ in range(50)]
    assert all(steps and all(step.difference.high < 0 for step in steps) for steps in found)
    assert np.mean([any(step.gradual for step in steps) for steps in found]) > 0.5


def test_samples_of_one_real_model_are_flat_and_a_switch_of_model_is_placed(reference):
    """CRUXEval (Gu et al.) has ten samples of each model, which stand for ten runs. Some files sort them."""
    rng = np.random.default_rng(0)

    def runs(name):
        scored = json.loads((reference / "cruxeval" / f"{name}_output.json").read_text())[
            "raw_scored_generations"
        ]
        return rng.permuted(np.array([scored[id] for id in sorted(scored)], float), axis=1)

    models = (
        "codellama-7b",
        "codellama-13b",
        "codellama-34b",
        "mistral-7b",
        "gpt-3.5-turbo-0613",
        "gpt-4-0613",
    )
    flat = [h.steps_in(runs(f"{model}_temp{heat}")) for model in models * 10 for heat in (0.2, 0.8)]
    assert np.mean(list(map(bool, flat))) <= 0.05
    switched = np.hstack([runs("codellama-13b_temp0.2"), runs("codellama-7b_temp0.2")])
    (step,) = h.steps_in(switched)
    assert (step.window.at, 100 * step.difference.value) == (10, pytest.approx(34.2 - 39.7, abs=0.1))
