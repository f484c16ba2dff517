"""Every `Next:` line ends in a command that works as it is pasted, in whatever logs folder."""

import re
import shlex
from pathlib import Path

import pytest

import harness as api
from tests.support.cli import essays, harness, harness_json, refusal, scores, sums, table

LOGS = "--logs", "my logs"
NEXT = re.compile(r"^Next:(?:.+\n)*?.*?  (harness .+)\n\n", re.M)
CLOSE = "run sums.csv -m mock:accuracy=0.6,seed=1 -m mock:accuracy=0.75,seed=2"
CLEAR = "run sums.csv -m mock:accuracy=0.1,cost=0.001 -m mock:accuracy=1,cost=0.01"
JUDGED = "run essays.csv -m mock:seed=1 -m mock:seed=2 --judge mock:position=0.9"


@pytest.fixture(autouse=True)
def files(monkeypatch):
    monkeypatch.setattr("harness.viewer.server.serve", lambda *_, **__: None)
    sums(40), essays(20)
    scores("old.csv", [0] * 20), scores("new.csv", [1] * 12 + [""] * 8), scores("same.csv", [0] * 20)
    table("replies.csv", ({"id": f"q{n}", "output": f"More than {2 * n}."} for n in range(40)))


def next_command(printed):
    assert printed.count("Next:") == 1, printed
    return shlex.split(NEXT.search(printed + "\n")[1])[1:]


@pytest.mark.parametrize(
    ("typed", "status", "leads_to", "its_status"),
    [
        (CLOSE, 0, "show --only differ", 0),
        (f"{CLOSE} --limit 10", 0, "run --limit", 0),
        (f"{CLOSE} --fresh --limit=10 --gate better", 4, "run --limit --gate", 4),
        (f"{CLEAR} --gate better --guard cost=20%", 1, "view --measure cost --only lost", 0),
        (f"{CLEAR} --at-least score=0.99", 4, "show --measure score", 0),
        ("run sums.csv -m mock:accuracy=1 --at-least score=0.9 --limit 10", 4, "run --limit", 0),
        ("run sums.csv -m mock:accuracy=1 --at-least score=0.99", 4, "show --measure score", 0),
        (
            "run sums.csv -m mock:accuracy=0.5 -m mock:accuracy=1,failures=0.6 --retries 0",
            3,
            "run --retries",
            3,
        ),
        ("run sums.csv -m mock:accuracy=1 -m replay:replies.csv", 0, "show --only doubtful", 0),
        ("compare old.csv new.csv --gate not-worse --margin 0.01 --at-least score=0.7", 4, "show failed", 0),
        ("compare old.csv same.csv", 0, "show --only differ", 0),
        (JUDGED, 0, "view --label", 0),
    ],
)
def test_the_next_line_of_a_result_runs(typed, status, leads_to, its_status):
    first = next_command(harness(*typed.split(), *LOGS, status=status).stdout)
    assert set(leads_to.split()) <= set(first) and "--fresh" not in first
    assert harness_json("show", *LOGS)["next"].endswith(shlex.join(first))
    printed = harness(*first, status=its_status).stdout
    if "--limit" in first and "Next:" in printed:
        assert next_command(printed)[0] == "show", "the items have run out, so a higher limit would be a loop"
    assert not Path("logs").exists()


def test_the_commands_around_a_verdict_keep_to_its_folder():
    harness(*JUDGED.split(), *LOGS), harness("plan", "--gap", 0.1, *LOGS)
    harness(*next_command(harness("report", "--out", "r.md", *LOGS).stdout))
    assert "--logs 'my logs'" in Path("r.md").read_text() and Path("r-all.md").exists()
    assert next_command(harness("label", *LOGS).stdout) == ["label", "--read", "labels.csv", *LOGS]
    for typed in re.findall("  harness (.+)", harness("ledger", *LOGS).stdout):
        harness(*shlex.split(typed))
    assert "`harness list --logs 'my logs'`" in refusal("show", "nothing", *LOGS)
    assert not Path("logs").exists()


def test_a_result_in_python_names_its_folder_unless_it_is_the_default(monkeypatch):
    result = api.compare("old.csv", "same.csv", logs="my logs")
    assert next_command(str(result))[-2:] == list(LOGS)
    monkeypatch.setenv("HARNESS_LOGS", "my logs")
    assert "--logs" not in result.next


def test_the_folder_goes_before_an_item_whose_id_looks_like_a_flag():
    harness("compare", *(table(f"{n}.csv", [{"id": "-x", "score": n}]) for n in (0, 1)), *LOGS)
    (typed,) = re.findall("  harness (.+)", harness("show", "--only", "all", *LOGS).stdout)
    assert harness(*shlex.split(typed))


def test_a_bare_gate_comes_first():
    assert harness(*CLEAR.split(), "--gate", "better").stdout.startswith("GATE PASSED")


def test_latest_is_the_newest_entry_and_names_a_run_that_came_after_it():
    imported = harness_json("import", "old.csv")["runs"][0]["id"]
    assert harness_json("show", "--only", "all")["source"] == imported, "the ledger is empty"
    baseline = harness_json(*CLEAR.split())["runs"][0]["id"]
    assert not harness("show").stderr
    harness(*CLEAR.split()[:4])
    assert harness_json("show", "latest")["verdict"] == "better"
    assert harness("export", "latest", "--out", "items.csv").stderr.count(baseline) == 1


def test_a_not_worse_gate_asks_only_for_the_items_that_rule_out_a_loss():
    def gated(times, margin, status):
        old, new = [1] * 9 + [0] * 11 + [1] * 80, [0] * 9 + [1] * 91
        tables = scores("a.csv", old * times), scores("b.csv", new * times)
        return harness_json("compare", *tables, "--gate", "not-worse", "--margin", margin, status=status)

    # The variance is 0.2, and the lead of 0.02 is 0.06 from the limit: 7.85 * 0.2 / 0.06**2 = 436 items.
    assert gated(1, 0.04, 4)["remedy"]["items"] == pytest.approx(436, rel=0.15)
    passed = gated(4, 0.04, 0)
    assert passed["verdict"] == "inconclusive"
    assert f"{passed['items_needed']:,}" in passed["next"], "as in the first release, it is of the verdict"
    assert "Next:" not in harness("show", passed["entry"]).stdout


@pytest.mark.parametrize(
    "rest", ["-m mock:accuracy=0.6 -m replay:half.csv", "-m replay:half.csv --at-least score=0.6"]
)
def test_a_retry_that_changed_nothing_is_not_asked_for_again(rest):
    table("half.csv", ({"id": f"q{n}", "output": 2 * n} for n in range(20)))
    typed, status = ["run", "sums.csv", *rest.split()], 4 if "--at-least" in rest else 3
    assert next_command(harness(*typed, status=status).stdout) == typed
    read = next_command(harness(*typed, status=status).stdout)
    assert harness_json(*read)["found"] == 20


def test_a_run_that_its_budget_stopped_is_not_taken_for_the_verdict_before_it():
    harness(*CLEAR.split(), "--gate", "better")
    assert harness(*CLOSE.split(), "--gate", "better", "--max-calls", 10, status=3).stdout.startswith(
        "STOPPED"
    )
    stopped = next_command(harness("report").stdout)[1]
    harness("report", "latest", "--out", "r.md")
    assert stopped in Path("r.md").read_text().partition("GATE PASSED")[0]


def test_a_plan_for_a_built_in_measure_names_the_guard_that_sizes_it():
    harness(*CLEAR.split())
    assert "--guard cost=" in refusal("plan", "latest", "--measure", "cost", "--gap", 0.2)
