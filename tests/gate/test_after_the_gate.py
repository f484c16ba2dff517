"""A gate's result as it is met again: after labels, in the ledger, in reports and in lists."""

import csv
import re
from pathlib import Path

import pytest

import harness as api
from tests.support.cli import harness, harness_json, sums
from tests.support.endpoint import Completion, Endpoint

ESSAYS = api.Task(name="essays", items=[{"input": f"Essay {n}"} for n in range(200)])
MOCKS = ["mock:accuracy=0.4", "mock:accuracy=0.9"]


def label_by_quality():
    harness("label", "--out", "sheet.csv")
    with Path("sheet.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        left, right = (re.search(r"quality (\S+)\.", row[side])[1] for side in ("left", "right"))
        row["label"] = "left" if left > right else "right"
    with Path("sheet.csv").open("w") as file:
        writer = csv.DictWriter(file, rows[0].keys())
        writer.writeheader()
        writer.writerows(rows)
    return harness_json("label", "--read", "sheet.csv", status=1)


@pytest.mark.slow
def test_labels_keep_the_gate_so_a_floor_alone_cannot_pass_it():
    systems = ["mock:quality=0.7,seed=1", "mock:quality=0.5,seed=2"]
    first = api.run(ESSAYS, systems, judge="mock", measures={"q": "mock"}, gate="better", at_least={"q": 0.3})
    again = label_by_quality()["gate"]
    assert (first.gate.outcome, again["kind"], again["outcome"]) == ("refused", "better", "refused")


@pytest.mark.slow
def test_labels_keep_the_prices_that_a_guard_on_cost_had():
    systems = {"old": "mock:quality=0.4,tokens=100", "new": "mock:quality=0.7,tokens=100,seed=2"}
    runs = api.run(
        ESSAYS, [api.System(name=name, model=model) for name, model in systems.items()], judge="mock"
    )
    first = api.compare(runs, guards={"cost": "20%"}, gate="better", prices={"old": (1, 1), "new": (7, 7)})
    assert first.gate.outcome == label_by_quality()["gate"]["outcome"] == "refused"


@pytest.mark.parametrize(
    ("candidate", "outcome"), [("quality=0.5,length=2", "undecided"), ("quality=0.85", "passed")]
)
def test_a_floor_on_wins_is_not_met_by_a_judges_taste_for_length(candidate, outcome):
    systems = ["mock:quality=0.6,seed=1", f"mock:{candidate},seed=2"]
    result = api.run(ESSAYS, systems, judge="mock:length=0.4,noise=0.05", at_least={"score": 0.55})
    assert result.comparison.measures["score"].floor.score.low > 0.55
    assert result.gate.outcome == outcome


def test_a_plan_is_kept_by_the_same_margin_in_percent():
    task = api.Task(items=[{"input": f"{n}?", "target": n} for n in range(50)])
    api.register(task, falsified_if="It is not better", guards={"score": 0.07})
    plans = [api.run(task, MOCKS, guards={"score": m}).comparison.registration for m in ("7%", "8%")]
    assert [plan.kept for plan in plans] == [True, False]


@pytest.mark.slow
@pytest.mark.parametrize(("margin", "is_wide"), [(0.2, True), (0.0005, False), ("20%", False)])
def test_a_margin_that_dwarfs_the_baselines_cost_is_a_caveat(bots, margin, is_wide):
    old, new = ({"right": lambda n: 1, "cost": lambda n, c=c: c} for c in (0.001, 0.007))
    reasons = bots(old, new, guards={"cost": margin}).comparison.reasons
    assert ("wide_guard" in [reason.code for reason in reasons]) == is_wide


@pytest.mark.slow
def test_no_number_of_items_is_promised_for_a_margin_of_zero(bots):
    same = {"right": lambda n: 1, "kind": lambda n: n % 2}
    guard = bots(same, same, guards={"kind": 0}).comparison.measures["kind"].guard
    assert (guard.outcome, guard.remedy.action) == ("undecided", "margin")


@pytest.mark.slow
def test_a_floor_on_cost_is_a_caveat_and_its_items_can_be_shown(bots):
    floors = bots({"right": lambda n: 1, "cost": lambda n: 0.01}, at_least={"cost": 0.005}).floors
    assert [reason.code for reason in floors.reasons] == ["floor_on_amount"]
    assert "q7" in str(harness_json("show", floors.entry, "q7"))


@pytest.mark.slow
def test_a_suites_entry_and_report_keep_what_its_table_leaves_out():
    def brief(item, output):
        return output == "0"

    tasks = [
        api.Task(name=name, items=[{"input": f"{name} {n}", "target": "1"} for n in range(60)], **fields)
        for name, fields in (("a", {"measures": {"right": "exact", "brief": brief}}), ("b", {}))
    ]
    systems = [api.System(name=word, model=lambda _, word=word: word) for word in "01"]
    result = api.run(tasks, systems, gate="better", at_least={"right": 0.5})
    notes = [row["notes"] for row in harness_json("show", result.suite.entry)["tasks"]]
    assert ["brief" in notes[0][0], "no measure right" in notes[1][0]] == [True, True]
    api.report(result, out="suite.md")
    assert all(f"verdict {row.entry}" in Path("suite.md").read_text() for row in result.suite.tasks)


def test_measures_without_names_are_refused():
    with pytest.raises(api.InputError, match="name"):
        api.run(sums(3), "mock", measures=["f1"])


def test_two_endpoints_with_one_model_name_are_priced_listed_and_followed_apart():
    with Endpoint(lambda _: "1") as first, Endpoint(lambda _: "2") as second:
        models = [f"m@{first.url}", f"m@{second.url}"]
        result = api.run(sums(20), models, prices={f"{models[0]}/": (1, 1), "m": (7, 7)})
    assert result.comparison.measures["cost"].relative.value == pytest.approx(6)
    assert [run.model for run in result.runs] == models
    assert len(api.history().series) == 2


@pytest.mark.slow
def test_functions_of_one_name_in_one_command_have_a_series_each():
    def bot(word):
        def answer(prompt):
            return word

        return answer

    task = api.Task(items=[{"input": f"{n}?", "target": "yes"} for n in range(60)])
    api.run(task, [bot("yes"), bot("no")])
    api.run(task, [bot("Yes"), bot("No")])
    api.run(task, bot("no"), limit=50)
    found = api.history()
    assert ([len(series.points) for series in found.series], found.changes) == ([2, 3], [])
    assert len({run["code"] for run in harness_json("list")["runs"]}) == 4


def test_spending_counts_every_turn_and_every_measures_judge():
    task = api.Task(items=[{"turns": [f"{n}?", "Sure?"], "target": "1"} for n in range(5)])
    with Endpoint(
        lambda request: Completion("1" if request.model == "bot" else "[[4]]", usage=(10, 5))
    ) as server:
        judges = {name: f"{name}@{server.url}" for name in ("cheap", "dear")} | {"free": "mock"}
        prices = {"cheap": (1e6, 0), "dear": (3e6, 0)}
        run = api.run(task, f"bot@{server.url}", scorer="exact", measures=judges, prices=prices).runs[0]
    assert (run.spending.calls, run.spending.replies) == (10, 5)
    assert (run.judge_spending.calls, run.judge_spending.cost) == (10, 5 * 10 + 5 * 30)


@pytest.mark.slow
def test_a_guard_does_not_hold_on_the_few_items_that_a_budget_reached():
    runs = api.run(sums(40), ["mock:accuracy=0.1", "mock:accuracy=1"])
    with Endpoint(lambda _: "[[PASS]]") as server:
        options = {"measures": {"kind": f"judge@{server.url}"}, "guards": ["kind"], "gate": "better"}
        gates = [api.compare(runs, max_calls=calls, **options).gate for calls in (45, None)]
    assert [gate.outcome for gate in gates] == ["undecided", "passed"]
