"""A quick, seeded version of benchmarks/planted_truth.py."""

import pytest

import harness
from benchmarks.planted_truth import SCENARIOS, TASK, measure, trial

TRIALS = 25
UNSEEN = "no labels"


@pytest.mark.parametrize("scenario", [s for s in SCENARIOS[1:] if "50" not in s.name], ids=lambda s: s.name)
def test_the_rule_names_a_winner_only_when_there_is_one(scenario):
    shares = measure(scenario, TRIALS)
    assert shares["usual"] >= 0.3, "the planted bias or gain should sway the usual method"
    # At a true rate of 5%, more than 4 of 25 happen once in 140 seeds.
    assert shares["named"] >= 0.76 if scenario.gain or UNSEEN in scenario.name else shares["named"] <= 0.16


def test_the_benchmark_measures_what_a_run_gives():
    scenario = SCENARIOS[2]
    in_memory, _ = trial(scenario, 7)
    on_disk = harness.run(TASK, scenario.models(7), judge=scenario.judge_spec(7)).comparison
    assert (on_disk.verdict, on_disk.win_rate) == (in_memory.verdict, in_memory.win_rate)
