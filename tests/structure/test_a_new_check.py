"""A check is one function and one registration. Everything that decides or shows a verdict obeys it."""

from dataclasses import replace
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

import harness as api
from harness.analysis.checks.base import CheckResult
from harness.analysis.checks.every import CHECKS
from harness.analysis.result import Remedy
from harness.testing import assert_not_worse
from harness.viewer.app import create_app
from harness.viewer.library import Library
from tests.support.cli import essays, harness, harness_json, sums

MODELS = "mock:accuracy=0.2", "mock:accuracy=0.9"
REMEDY = Remedy(action="wait", message="Wait for the new moon", command="harness ledger")


def objects(evidence):
    return CheckResult(code="moon", objection="The moon is full.", remedy=REMEDY, facts=[("phase", "waxing")])


def widens(evidence):
    interval = replace(evidence.figures.difference, low=-1, high=1)
    return CheckResult(code="moon", intervals=[interval], remedy=REMEDY, facts=[("phase", "waxing")])


@pytest.fixture(params=[objects, widens])
def register(request):
    yield lambda: CHECKS.append(request.param)
    CHECKS.remove(request.param)


@pytest.mark.parametrize(("gate", "margin"), [("better", None), ("not-worse", 0.1)])
def test_the_verdict_and_the_gate_obey_it(register, gate, margin):
    assert api.run(sums(100), MODELS, gate=gate, margin=margin).comparison.gate.outcome == "passed"
    register()
    result = api.run(sums(100), MODELS, gate=gate, margin=margin).comparison
    assert (result.verdict, result.reasons[0].code, result.gate.outcome) == ("withheld", "moon", "undecided")
    assert result.next == "Wait for the new moon:  harness ledger"
    with pytest.raises(AssertionError):
        assert_not_worse(result)


@pytest.mark.slow
def test_an_equivalence_and_a_gate_with_no_winner_obey_it(register):
    def outcomes():
        twins = [api.System(name=name, model=MODELS[1]) for name in "ab"]
        close = [lambda prompt: "0", lambda prompt: "2" if "1 + 1" in prompt else "0"]
        equal = api.run(sums(100), twins, margin=0.1).comparison
        return equal.verdict, api.run(sums(100), close, margin=0.04, gate="not-worse").comparison.gate.outcome

    assert outcomes() == ("equivalent", "passed")
    register()
    assert outcomes() == ("withheld", "undecided")


@pytest.mark.slow
def test_early_stopping_obeys_it(register):
    assert api.run(sums(200), MODELS, stop_early=True, logs="without").activity.stopped == "settled"
    register()
    assert api.run(sums(200), MODELS, stop_early=True).comparison.stopping.items == 200


@pytest.mark.slow
@pytest.mark.parametrize("judge", [None, "mock"])
def test_the_leaderboard_obeys_it(register, judge):
    def board():
        return api.run(
            essays(100) if judge else sums(100), ["mock:accuracy=0.55", *MODELS], judge=judge
        ).comparison

    assert [row.rank for row in board().leaderboard] == [(1, 1), (2, 2), (3, 3)]
    register()
    held = board()
    assert {row.rank for row in held.leaderboard} == {(1, 3)}
    assert {(pair.verdict, pair.reason) for pair in held.pairs} == {("withheld", "moon")}
    assert "moon" in str(held)


@pytest.mark.slow
def test_every_rendering_shows_it_even_once_it_is_gone():
    CHECKS.append(objects)
    try:
        result = api.run(sums(100), MODELS).comparison
    finally:
        CHECKS.remove(objects)
    for name in ("report.md", "report.html"):
        harness("report", "--out", name)
    page = TestClient(create_app(Library("logs")), base_url="http://127.0.0.1").get(
        f"/entries/{result.entry}"
    )
    files = [Path(name).read_text() for name in ("report.md", "report.html")]
    for shown in (str(result), result._repr_html_(), harness("show").stdout, page.text, *files):
        assert all(text in shown for text in ("The moon is full.", "waxing", "Wait for the new moon"))
    assert harness_json("show")["checks"][-1]["remedy"]["action"] == "wait"


def test_a_name_that_reads_like_a_command_stays_a_name():
    systems = [
        api.System(name=name, model=model) for name, model in zip(("a", "b:  rm -rf x"), MODELS, strict=True)
    ]
    assert "<code>rm" not in api.run(sums(100), systems).comparison._repr_html_()
