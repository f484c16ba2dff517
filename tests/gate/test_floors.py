"""Floors, which gate one system too."""

from pathlib import Path

import pytest
from statsmodels.stats.proportion import proportion_confint

import harness as api
from harness.testing import assert_gate
from tests.support.cli import harness, harness_json, refusal, scores, sums

LOW, HIGH = proportion_confint(85, 100, method="wilson")


@pytest.mark.parametrize(
    ("least", "status"), [(LOW - 0.002, 0), (LOW + 0.002, 4), (HIGH - 0.002, 4), (HIGH + 0.002, 1)]
)
def test_the_whole_wilson_interval_must_lie_above_the_floor(least, status):
    result = harness_json(
        "score", scores("a.csv", [1] * 85 + [0] * 15), "--at-least", f"score={least}", status=status
    )
    assert result["floors"]["floors"]["score"]["score"]["low"] == pytest.approx(LOW)


def test_one_system_is_gated_recorded_and_reported():
    result = harness_json("run", sums(200), "-m", "mock:accuracy=0.5", "--at-least", "score=0.8", status=1)
    assert result["gate"]["outcome"] == "refused"
    assert harness("show", result["floors"]["entry"]).stdout.startswith("GATE REFUSED")
    harness("report", "--out", "report.md")
    assert "broken" in Path("report.md").read_text()
    harness("run", sums(200), "-m", "mock:accuracy=0.95", "--at-least", "score=0.8", "--gate", "better")
    harness("ledger", "verify")


def test_a_guard_needs_a_baseline():
    assert "--at-least" in refusal("run", sums(5), "-m", "mock", "--guard", "score")


@pytest.mark.parametrize(
    ("missing", "outcome"), [("worst", "undecided"), ("drop", "passed"), ("zero", "refused")]
)
def test_failures_count_against_a_floor(bots, missing, outcome):
    flaky = {"correct": lambda n: True, "replies": lambda n: None if n % 4 == 0 else True}
    assert bots(flaky, at_least={"correct": 0.9}, missing=missing).gate.outcome == outcome


def test_a_floor_does_not_rest_on_doubtful_scores():
    def unsure(item, output):
        return api.Grade(1.0, doubtful=int(item.input) % 3 == 0)

    result = api.run(
        api.Task(items=list(map(str, range(90))), scorer=unsure), "mock", at_least={"score": 0.9}
    )
    assert result.gate.outcome == "undecided"
    assert "--recheck" in result.floors.next


@pytest.mark.slow
def test_a_floor_holds_the_candidate_even_when_it_wins(bots):
    old, new = {"correct": lambda n: n % 10 < 2}, {"correct": lambda n: n % 10 < 6}
    assert bots(old, new, gate="better", at_least={"correct": 0.8}).gate.outcome == "refused"
    assert_gate(bots(old, new, at_least={"correct": 0.5}))


def test_a_floor_is_of_the_metric_that_was_asked_for():
    flags = "-m", "mock:accuracy=0.6", "--samples", 4, "--at-least", "score=0.8"
    harness("run", sums(100), *flags, status=1)
    harness("run", sums(100), *flags, "--metric", "pass@4")


def test_a_floor_on_a_judges_grade_says_what_it_rests_on():
    result = harness_json(
        "run", sums(100), "-m", "mock:accuracy=1", "--judge", "mock", "--at-least", "score=0.5"
    )
    assert [reason["code"] for reason in result["floors"]["reasons"]] == ["floor"]
