"""A quick, seeded version of benchmarks/planted_truth.py."""

from functools import partial

import pytest

import harness
from benchmarks import planted_truth
from benchmarks.planted_truth import GAIN, LOOKS, SCENARIOS, TASK, TASTES, Scenario, measure, shares, trial

TRIALS = 15
UNSEEN = "tone; no labels"
CASES = [
    *(scenario for scenario in SCENARIOS[1:] if "50" not in scenario.name),
    *(Scenario(f"Equal; 2x longer; {taste}", ",length=2", taste=taste) for taste in TASTES),
    Scenario("Really better and 3x longer", ",length=3", gain=GAIN),
]


@pytest.mark.slow
@pytest.mark.parametrize("scenario", CASES, ids=lambda scenario: scenario.name)
def test_the_rule_names_a_winner_only_when_there_is_one(scenario):
    found = measure(scenario, TRIALS)
    assert found["usual"] >= 0.3, "the planted bias or gain should sway the usual method"
    if scenario.tone and scenario.labels:
        assert found["named"] <= 0.6
    else:
        # At a true rate of 5%, more than 3 of 15 happen once in 180 seeds.
        assert found["named"] >= 0.7 if scenario.gain or UNSEEN in scenario.name else found["named"] <= 0.2


@pytest.mark.slow
@pytest.mark.parametrize("number", [2, 5])
def test_the_benchmark_measures_what_a_run_gives(number):
    scenario = SCENARIOS[number]
    in_memory, _ = trial(scenario, 7)
    on_disk = harness.run(TASK, scenario.models(7), judge=scenario.judge_spec(7)).comparison
    for field in ("verdict", "win_rate", "formatting"):
        assert getattr(on_disk, field) == getattr(in_memory, field)


@pytest.mark.slow
def test_a_look_after_every_label_fools_a_plain_test_and_not_the_queue():
    found = shares(partial(planted_truth.looked_at, LOOKS[1], most=60), 12)
    assert found["named"] == 0 < found["plain"]
