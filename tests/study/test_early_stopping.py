import asyncio
import random

import pytest

import harness as api
from benchmarks.early_stopping import Scenario, simulate
from harness.analysis.sequential import DispatchOrder
from tests.support.cli import essays, harness, harness_json, refusal, scores, sums, table

WEAK, STRONG = "mock:accuracy=0.4", "mock:accuracy=0.9"
EARLY = "-m", WEAK, "-m", STRONG, "--stop-early"


def methods(document):
    """The method of every estimate in a JSON document."""
    if isinstance(document, dict):
        own = {document["method"]} if "low" in document else set()
        return own.union(*map(methods, document.values()))
    return set().union(*map(methods, document)) if isinstance(document, list) else set()


def test_clear_gap_stops_early_and_unasked_items_are_not_failures():
    result = harness_json("run", sums(200), *EARLY)
    comparison, asked = result["comparison"], result["runs"][0]["total"]
    assert comparison["verdict"] == "better"
    assert asked < 100
    assert result["activity"]["saved"] == 2 * (200 - asked)
    assert comparison["stopping"] == {"items": asked, "planned": 200}
    assert comparison["failures"] is comparison["mcnemar"] is None
    assert [run["failures"] for run in result["runs"]] == [{}, {}]
    assert methods(result) == {"sequential"}


def test_repeating_a_settled_run_on_reordered_rows_makes_no_calls():
    asked = []

    async def right(prompt):
        asked.append(prompt)
        await asyncio.sleep(0.001)
        return "yes"

    items = [api.Item(id=f"q{n}", input=f"Question {n}", target="yes") for n in range(200)]
    first = api.run(api.Task(items=items), [WEAK, right], stop_early=True)
    calls = list(asked)
    again = api.run(api.Task(items=items[::-1]), [WEAK, right], stop_early=True)
    assert asked == calls != [item.input for item in items[: len(calls)]]
    assert again.comparison.difference == first.comparison.difference
    assert f"saved {2 * (200 - len(calls))} calls" in str(again)


@pytest.mark.slow
def test_later_comparisons_and_regrades_keep_the_confidence_sequence():
    weak, strong = (run["id"] for run in harness_json("run", sums(200), *EARLY)["runs"])
    regraded = harness_json("score", strong, "--scorer", "exact")
    full = scores("full.csv", [1] * 200)
    for pair in ((weak, regraded["runs"][0]["id"]), (weak, full), (full, weak)):
        comparison = harness_json("compare", *pair)
        assert comparison["verdict"] in ("better", "worse")
        assert comparison["failures"] is None
        assert methods([comparison, regraded]) == {"sequential"}
    board = harness_json("compare", weak, strong, full)
    assert methods(board["pairs"]) == {"sequential"}
    assert "not valid" in refusal("compare", weak, strong, "--method", "bootstrap")


@pytest.mark.slow
def test_lead_that_failures_could_explain_does_not_stop_the_run():
    flaky = "mock:accuracy=0.5,failures=0.5"
    result = harness_json("run", sums(150), "-m", flaky, "-m", "mock:accuracy=0.8", "--stop-early", status=3)
    assert result["comparison"]["verdict"] == "withheld"
    assert result["comparison"]["reasons"][0]["code"] == "failures"
    assert result["activity"]["saved"] == 0


@pytest.mark.slow
def test_equivalence_within_a_margin_stops_the_run():
    models = "-m", "mock:accuracy=1", "-m", "mock:accuracy=1,seed=2"
    result = harness_json("run", sums(200), *models, "--stop-early", "--margin", 0.1)
    assert result["comparison"]["verdict"] == "equivalent"
    assert result["activity"]["saved"] > 0


def test_what_cannot_stop_early_is_refused():
    assert "two systems" in refusal("run", sums(5), "-m", WEAK, "--stop-early")
    assert "two systems" in refusal("run", sums(5), *EARLY, "-m", "mock")
    assert "--method" in refusal("run", sums(5), *EARLY, "--method", "t")
    weak = harness_json("run", sums(5), *EARLY)["runs"][0]["id"]
    assert "known range" in refusal("compare", weak, scores("open.csv", [3, 40, 7, 1, 2]))


def test_clusters_count_only_when_whole():
    rows = ({"id": f"q{n}", "input": f"Say {n}", "target": n, "cluster": n % 60} for n in range(300))
    comparison = harness_json("run", table("grouped.csv", rows), *EARLY)["comparison"]
    assert comparison["verdict"] == "better"
    assert comparison["difference"]["n"] in range(5, 300, 5)


def test_many_small_clusters_do_not_outvote_a_few_large_ones():
    # 200 lone items win, and 50 clusters of four lose: item for item, the systems are equal.
    units = [(f"s{n}", 1, 1.0) for n in range(200)] + [(f"l{n}", 4, -1.0) for n in range(50)]
    random.Random(0).shuffle(units)
    items = {f"{name}-{n}": (name, value) for name, size, value in units for n in range(size)}
    course = DispatchOrder({id: name for id, (name, _) in items.items()})
    found = course.difference({id: value for id, (_, value) in items.items()}, 1, 0.95).difference
    assert found.low < found.value == 0 < found.high


@pytest.mark.slow
@pytest.mark.parametrize(
    ("candidate", "judge", "verdict"),
    [
        ("mock:quality=0.8", "mock:noise=0.05", "better"),
        ("mock:quality=0.8,length=1.5", "mock:noise=0.05", "better"),
        ("mock:quality=0.5,length=1.5", "mock:length=0.5,noise=0.05", "withheld"),
        ("mock:quality=0.5,length=0.4", "mock:length=-0.5,noise=0.05", "withheld"),
        ("mock:quality=0.5,length=3", "mock:length=0.5,noise=0.05", "withheld"),
    ],
)
def test_judged_run_stops_only_on_a_lead_that_survives_length_control(candidate, judge, verdict):
    models = "-m", "mock:quality=0.5", "-m", candidate
    result = harness_json("run", essays(120), *models, "--judge", judge, "--stop-early")
    comparison = result["comparison"]
    assert comparison["verdict"] == verdict
    assert result["activity"]["saved"] == 4 * (120 - comparison["stopping"]["items"])
    assert (result["activity"]["saved"] > 0) == (verdict == "better")
    assert comparison["length"]["difference"]["method"].startswith("sequential")


@pytest.mark.slow
def test_label_correction_allows_for_the_stop():
    models = "-m", "mock:quality=0.5", "-m", "mock:quality=0.57"
    runs = harness_json("run", essays(120), *models, "--judge", "mock", "--stop-early")["runs"]
    labels = table("labels.csv", ({"id": f"e{n}", "rater": "r", "label": "b"} for n in range(120)))
    comparison = harness_json("compare", *(run["id"] for run in runs), "--labels", labels)
    assert comparison["win_rate"]["label_corrected"]["method"].startswith("sequential")
    assert comparison["verdict"] == "better"
    assert "early stop" in harness("show", comparison["entry"]).stdout


@pytest.mark.slow
@pytest.mark.parametrize("scenario", [Scenario(items=100, concurrency=100), Scenario(items=100, cluster=10)])
def test_equal_systems_seldom_get_a_winner_when_one_sides_wins_are_slow(scenario):
    assert simulate(scenario, 20)[0] <= 0.05
