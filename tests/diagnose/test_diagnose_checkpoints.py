import numpy as np
import pytest

import harness as api
from harness.analysis.diagnose import checkpoints
from harness.analysis.diagnose.result import Checkpoint
from tests.support.cli import harness_json, refusal, table


def curve(metrics):
    return table("c.csv", ({"step": n, "loss": 1 / n, "metric": m} for n, m in enumerate(metrics, 1)))


@pytest.mark.parametrize("flags", [(), ("--items", 200)])
def test_the_metric_and_the_loss_pick_different_checkpoints(data, flags):
    result = harness_json("diagnose", "checkpoints", data / "checkpoints.csv", *flags)
    part = result["checkpoints"]
    assert (part["selected"]["name"], part["selected"]["metric"]) == ("8", 0.89)
    assert (part["lowest_loss"]["name"], part["lowest_loss"]["metric"]) == ("15", 0.765)
    assert (result["found"], len(part["curve"]), result["reasons"][0]["code"]) == (True, 15, "optimistic")
    assert harness_json("show", result["entry"]) == result


def test_a_smooth_rise_and_fall_is_not_mistaken_for_noise():
    assert api.diagnose("checkpoints", curve([0.8 - 0.005 * (n - 5) ** 2 for n in range(11)])).found


def test_a_falling_error_rate_agrees_with_the_loss_and_gaps_are_counted():
    result = api.diagnose("checkpoints", curve([0.5, 0.4, "", 0.33, "nan", 0.3, 0.2]), minimize=True)
    assert (result.found, result.checkpoints.selected.name, result.checkpoints.failed) == (False, "7", 2)


def test_too_few_checkpoints_are_untested_unless_the_items_are_known():
    file = curve([0.9, 0.5])
    assert "untested" in [limit.code for limit in api.diagnose("checkpoints", file).reasons]
    assert api.diagnose("checkpoints", file, items=100).found
    assert "from 0 to 1" in refusal("diagnose", "checkpoints", curve([90, 50]), "--items", 100)


@pytest.mark.parametrize("items", [None, 200])
def test_a_noisy_plateau_rarely_raises_an_alarm(monkeypatch, items):
    monkeypatch.setattr(checkpoints, "_SIMULATED_VALUES", 12_000)
    alarms = 0
    for metrics in np.random.default_rng(0).binomial(200, 0.8, (300, 12)) / 200:
        points = [Checkpoint(name=str(n), loss=-n, metric=metric) for n, metric in enumerate(metrics)]
        alarms += checkpoints.select(points, items, False, 0.95).diverged
    assert alarms <= 23  # 15 are expected, and more than 23 has a chance of 2%.
