"""Several tasks in one command, and the tasks that come with the project."""

import shutil
from pathlib import Path

import pytest

import harness as api
from harness.testing import assert_better
from tests.support.cli import harness, harness_json, refusal, sums, table
from tests.support.endpoint import Endpoint

MOCKS = "-m", "mock:accuracy=0.4", "-m", "mock:accuracy=0.9"


def task(name, size, old, new, **fields):
    """The two systems are right on these shares of its items."""
    items = [
        {"input": f"{name} {n} {n < old * size:d} {n < new * size:d}", "target": "1"} for n in range(size)
    ]
    return api.Task(name=name, items=items, scorer="exact", **fields)


SYSTEMS = [
    api.System(name="old", model=lambda prompt: prompt.split()[2]),
    api.System(name="new", model=lambda prompt: prompt.split()[3]),
]


@pytest.mark.slow
def test_each_task_weighs_equally_in_the_macro_average():
    suite = api.run([task("large", 400, 0.5, 0.6), task("small", 50, 0.2, 0.8)], SYSTEMS, gate="better").suite
    assert [score.value for score in suite.macro.scores] == pytest.approx([0.35, 0.7])
    assert suite.macro.difference.value == pytest.approx(0.35)
    # Half the root of the two squared standard errors, by arithmetic, times 1.96.
    assert (suite.macro.difference.high - suite.macro.difference.low) / 2 == pytest.approx(0.0695, abs=0.005)
    assert (suite.macro.verdict, suite.gate.outcome) == ("better", "passed")


@pytest.mark.slow
def test_a_loss_on_one_task_is_not_hidden_by_the_average():
    result = api.run([task("up", 100, 0.2, 0.9), task("down", 100, 0.9, 0.7)], SYSTEMS, gate="better")
    assert [row.verdict for row in result.suite.tasks] == ["better", "worse"]
    assert (result.suite.macro.verdict, result.gate.outcome) == ("better", "refused")
    with pytest.raises(AssertionError):
        assert_better(result)


@pytest.mark.slow
def test_each_task_may_have_its_own_gate():
    tasks = [
        task("aim", 100, 0.2, 0.9, gate="better"),
        task("keep", 100, 0.9, 0.9, gate="not-worse", margin=0.05),
    ]
    assert api.run(tasks, SYSTEMS).gate.outcome == "passed"
    assert api.run(tasks, SYSTEMS, gate="better").gate.outcome == "refused"


@pytest.mark.slow
def test_a_withheld_task_withholds_the_average():
    Path("open.yaml").write_text(
        f"items: {table('e.csv', ({'input': f'Why {n}?'} for n in range(60)))}\njudge: mock:position=0.9\n"
    )
    suite = harness_json("run", sums(100), "open.yaml", *MOCKS, "--gate", "better", status=4)["suite"]
    assert suite["macro"]["verdict"] == "withheld"


@pytest.mark.slow
def test_a_guard_goes_to_the_tasks_that_have_its_measure():
    tasks = [task("a", 60, 0.2, 0.9, measures={"near": "f1"}), task("b", 60, 0.2, 0.9)]
    result = api.run(tasks, SYSTEMS, gate="better", guards={"near": 0.05})
    assert [list(each.comparison.rule.guards) for each in result.tasks] == [["near"], []]
    with pytest.raises(api.InputError, match="unknown measure"):
        api.run(tasks, SYSTEMS, guards=["far"])


def test_every_task_is_checked_before_any_is_run():
    calls = []
    with Endpoint(lambda request: calls.append(request) or "4") as server:
        bad = table("bad.csv", [{"input": "Why?"}])
        assert "target" in refusal("run", sums(5), bad, "-m", f"a@{server.url}")
    assert not calls


def test_a_task_given_twice_is_refused():
    assert "twice" in refusal("run", sums(5), f"./{sums(5)}", *MOCKS)


@pytest.mark.slow
def test_the_tasks_share_one_budget_and_the_command_resumes():
    command = "run", sums(20, "a.csv"), sums(30, "b.csv"), *MOCKS
    stopped = harness_json(*command, "--max-calls", 50, status=3)
    assert (stopped["activity"]["calls"], stopped["suite"]) == (50, None)
    assert harness_json(*command)["activity"]["calls"] == 50
    assert [entry["kind"] for entry in harness_json("ledger")["entries"]][-1] == "suite"
    harness("report", "--out", "report.html")
    assert "macro average" in Path("report.html").read_text()
    harness("ledger", "verify")


@pytest.mark.parametrize("systems", [1, 3])
def test_any_number_of_systems_get_a_macro_average(systems):
    models = [word for n in range(systems) for word in ("-m", f"mock:seed={n}")]
    result = harness_json("run", sums(20, "a.csv"), sums(60, "b.csv"), *models)
    means = [run["metrics"]["mean"]["value"] for run in result["runs"]]
    expected = [(a + b) / 2 for a, b in zip(means[:systems], means[systems:], strict=True)]
    assert [score["value"] for score in result["suite"]["macro"]["scores"]] == pytest.approx(expected)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "status"), [("support_bot", 0), ("tool_use", 0), ("conversation", 1)])
def test_the_projects_tasks_reach_a_gated_decision_with_no_key(name, status):
    shutil.copytree(Path(__file__).parents[2] / "tasks", "tasks")
    assert harness("run", name, status=status).stdout.startswith("GATE")
