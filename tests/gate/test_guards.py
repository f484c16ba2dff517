"""Guards on two systems whose every value is planted."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import harness as api
from benchmarks import guards as simulated
from harness.testing import assert_better, assert_gate, assert_not_worse
from tests.support.cli import harness, harness_json, refusal, scores, sums, table
from tests.support.endpoint import Endpoint


def share(percent):
    return lambda n: n % 100 < percent


OLD = {"correct": share(60), "faithful": share(99)}
NEW = {"correct": share(80), "faithful": share(99)}
UNFAITHFUL = NEW | {"faithful": share(81)}
MOCKS = "-m", "mock:accuracy=0.5,cost=0.001", "-m", "mock:accuracy=0.9,cost=0.007"


def guard(result, name="faithful"):
    return result.comparison.measures[name].guard


@pytest.mark.slow
def test_a_gain_is_refused_by_a_broken_guard(bots):
    result = bots(OLD, UNFAITHFUL, gate="better", guards={"faithful": 0.02})
    assert (result.comparison.verdict, result.gate.outcome) == ("better", "refused")
    assert (guard(result).outcome, guard(result).lost) == ("broken", 36)
    assert str(result).startswith("GATE REFUSED")
    shown = harness_json("show", *shlex.split(result.comparison.step.command)[2:])["items"]
    assert {int(row["item"]["id"][1:]) % 100 for row in shown} == set(range(81, 99))


@pytest.mark.slow
def test_a_loss_without_a_guard_is_only_a_caveat(bots):
    result = bots(OLD, UNFAITHFUL, gate="better")
    assert result.gate.outcome == "passed"
    assert guard(result) is None
    assert "measure" in [reason.code for reason in result.comparison.reasons]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("faithful", "margin", "outcome", "gate"),
    [
        (99, 0.02, "holds", "passed"),
        (99, "2%", "holds", "passed"),
        (99, 0.01, "undecided", "undecided"),
        (98, 0.02, "undecided", "undecided"),
        (98, None, "holds", "passed"),
        (81, None, "broken", "refused"),
        (93, 0.15, "holds", "passed"),
        (93, 0.08, "undecided", "undecided"),
    ],
)
def test_a_margin_must_be_ruled_out_and_no_margin_needs_a_loss_shown(bots, faithful, margin, outcome, gate):
    result = bots(OLD, NEW | {"faithful": share(faithful)}, gate="better", guards={"faithful": margin})
    assert (guard(result).outcome, result.gate.outcome) == (outcome, gate)
    assert (result.comparison.remedy is None) == (gate == "passed")


@pytest.mark.slow
def test_grades_that_are_all_alike_cannot_rule_out_a_rare_whole_loss(bots):
    old, new = (OLD | {"faithful": lambda n, k=k: 0.9 + n * k % 7 / 1000} for k in (2, 3))
    outcomes = [guard(bots(old, new, items=items, guards={"faithful": 0.02})).outcome for items in (120, 200)]
    assert outcomes == ["undecided", "holds"]


@pytest.mark.slow
def test_a_guard_does_not_rest_on_doubtful_scores():
    def near(item, output):
        return api.Grade(1.0, doubtful=output == "new" and int(item.input) % 5 == 0)

    task = api.Task(items=list(map(str, range(200))), measures={"any": lambda item, output: 1, "near": near})
    systems = [api.System(name=name, model=lambda prompt, name=name: name) for name in ("old", "new")]
    result = api.run(task, systems, guards={"near": 0.05})
    assert guard(result, "near").outcome == "undecided"
    assert "--recheck" in str(guard(result, "near").remedy)


@pytest.mark.slow
def test_guards_cannot_pass_a_gate_that_the_primary_fails(bots):
    assert bots(OLD, OLD, gate="better", guards={"faithful": 0.05}).gate.outcome == "undecided"
    assert bots(NEW, OLD, gate="better", guards={"faithful": 0.05}).gate.outcome == "refused"


@pytest.mark.slow
def test_guards_alone_make_no_gate_and_say_so(bots):
    result = bots(OLD, UNFAITHFUL, guards=["faithful"])
    assert result.gate is None
    assert "no_gate" in [reason.code for reason in result.comparison.reasons]


@pytest.mark.slow
@pytest.mark.parametrize(("missing", "outcome"), [("worst", "undecided"), ("drop", "holds")])
def test_failed_grades_could_hide_a_loss(bots, missing, outcome):
    patchy = NEW | {"faithful": lambda n: None if n % 10 == 5 else share(99)(n)}
    assert (
        guard(bots(OLD, patchy, gate="better", guards={"faithful": 0.03}, missing=missing)).outcome == outcome
    )


@pytest.mark.slow
def test_a_failure_that_could_only_spoil_a_gain_leaves_the_guard_holding(bots):
    old = OLD | {"faithful": share(97)}
    new = NEW | {"faithful": lambda n: None if n == 50 else True}
    result = bots(old, new, guards={"faithful": 0.03})
    assert result.comparison.measures["faithful"].verdict != "better"
    assert guard(result).outcome == "holds"


@pytest.mark.slow
def test_a_loss_that_is_withheld_does_not_pass_a_guard_without_a_margin(bots):
    patchy = NEW | {"faithful": lambda n: None if n % 100 < 25 else share(85)(n)}
    old = OLD | {"faithful": lambda n: None if n % 100 < 25 else True}
    result = bots(old, patchy, gate="better", guards=["faithful"])
    assert result.comparison.measures["faithful"].verdict == "withheld"
    assert result.gate.outcome == "undecided"


@pytest.mark.slow
def test_a_guard_that_nothing_measured_does_not_hold(bots):
    result = bots(OLD, NEW | {"faithful": lambda n: None}, gate="better", guards=["faithful"])
    assert result.gate.outcome == "undecided"


@pytest.mark.slow
def test_cost_is_better_when_lower_and_its_interval_is_the_paired_t(bots):
    before, after = np.random.default_rng(0).lognormal(0, 0.3, (2, 200)) * [[1], [0.7]]
    result = bots(
        OLD | {"cost": before.__getitem__}, NEW | {"cost": after.__getitem__}, guards={"cost": "0%"}
    )
    cost, expected = result.comparison.measures["cost"], stats.ttest_rel(after, before).confidence_interval()
    assert (cost.verdict, cost.guard.outcome) == ("better", "holds")
    assert (cost.difference.low, cost.difference.high) == pytest.approx(tuple(expected))
    assert cost.relative.value == pytest.approx(after.sum() / before.sum() - 1)
    assert result.runs[1].measures["cost"].value == pytest.approx(after.mean())


@pytest.mark.parametrize(
    ("before", "after", "margin", "outcome"),
    [(2, 2, "10%", "holds"), (2, 2.1, "10%", "holds"), (2, 2.3, "10%", "broken"), (2, 2.3, 0.5, "holds"),
     (2, 2.6, 0.5, "broken"), (0, 0, "10%", "holds"), (0, 1, "10%", "broken"), (1, 0, "10%", "holds")],
)  # fmt: skip
def test_a_margin_on_cost_is_relative_or_absolute(bots, before, after, margin, outcome):
    result = bots(
        OLD | {"cost": lambda n: before}, NEW | {"cost": lambda n: after}, items=60, guards={"cost": margin}
    )
    assert guard(result, "cost").outcome == outcome


@pytest.mark.slow
def test_a_failed_reply_may_have_been_as_costly_as_any(bots):
    costs = {"cost": lambda n: 20 if n == 0 else 1}
    flaky = NEW | costs | {"replies": lambda n: None if n % 20 == 1 else True}
    assert guard(bots(OLD | costs, flaky, guards={"cost": "20%"}), "cost").outcome == "undecided"


def test_a_known_cost_is_shown_unasked_and_a_guard_gates_on_it():
    result = harness_json("run", sums(100), *MOCKS, "--gate", "better")["comparison"]
    assert result["measures"]["cost"]["verdict"] == "worse"
    assert "measure" in [reason["code"] for reason in result["reasons"]]
    again = harness_json("run", sums(100), *MOCKS, "--gate", "better", "--guard", "cost=20%", status=1)
    assert again["comparison"]["measures"]["cost"]["relative"]["value"] == pytest.approx(6, abs=0.7)
    assert again["activity"]["calls"] == 0


def test_a_guard_is_recorded_reported_and_kept_by_compare():
    ran = harness_json("run", sums(100), *MOCKS)
    ids = [run["id"] for run in ran["runs"]]
    entry = harness_json("compare", *ids, "--gate", "better", "--guard", "cost=20%", status=1)["entry"]
    assert harness_json("show", entry)["rule"]["guards"] == {"cost": "20%"}
    assert "gate refused" in harness("ledger").stdout
    harness("report", "--out", "report.md")
    text = Path("report.md").read_text().lower()
    assert text.index("gate refused") < text.index("broken") < text.index("what was established")
    harness("ledger", "verify")


def test_a_plan_fixes_the_guards():
    harness("ledger", "register", sums(100), "--falsified-if", "no gain", "--guard", "cost=20%")
    kept = harness_json("run", sums(100), *MOCKS, "--guard", "cost=20.0%")["comparison"]["registration"]
    loosened = harness_json("run", sums(100), *MOCKS, "--guard", "cost=900%")["comparison"]["registration"]
    assert kept["kept"]
    assert [each["code"] for each in loosened["departures"]] == ["guards"]


@pytest.mark.slow
def test_a_pilot_can_plan_for_any_measure(bots):
    pilot = bots(OLD, UNFAITHFUL | {"correct": share(62)}).comparison
    assert (
        api.plan(pilot, gap=0.02, measure="faithful").for_gap.items
        > 4 * api.plan(pilot, gap=0.02).for_gap.items
    )
    with pytest.raises(api.InputError, match="unknown measure"):
        api.plan(pilot, gap=0.02, measure="loyal")


@pytest.mark.slow
def test_the_assertions_know_of_guards(bots):
    assert_better(bots(OLD, NEW, guards={"faithful": 0.05}))
    broken = bots(OLD, UNFAITHFUL, guards={"faithful": 0.05}, margin=0.02)
    for assertion in (assert_better, assert_not_worse):
        with pytest.raises(AssertionError, match="GATE REFUSED"):
            assertion(broken)
    with pytest.raises(api.InputError):
        assert_gate(broken)


@pytest.mark.slow
def test_a_run_does_not_stop_early_on_the_primary_alone(bots):
    old, new = OLD | {"correct": share(10)}, NEW | {"correct": share(95)}
    alone = bots(old, new, items=600, stop_early=True, gate="better")
    guarded = bots(old, new, items=600, stop_early=True, gate="better", guards={"faithful": 0.06})
    unlimited = bots(old, new, items=600, stop_early=True, gate="better", guards=["faithful"])
    sizes = [each.comparison.stopping.items for each in (alone, guarded, unlimited)]
    assert sizes[0] < sizes[1] < sizes[2] == 600
    assert guarded.gate.outcome == "passed"


@pytest.mark.slow
def test_a_broken_guard_ends_a_gated_run_early(bots):
    old, new = OLD | {"cost": lambda n: 1 + n % 3}, OLD | {"cost": lambda n: 7 + n % 5}
    result = bots(old, new, items=600, stop_early=True, gate="better", guards={"cost": "20%"})
    assert result.gate.outcome == "refused"
    assert result.comparison.stopping.items < 100


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--guard", "scor"], 'Did you mean "score"'),
        (["--guard", "score=2"], "score=0.02"),
        (["--guard", "score=-0.1"], "margin"),
        (["--guard", "score=nan"], "margin"),
        (["--guard", "score="], "no number"),
        (["--guard", "score", "--guard", "score=0.1"], "twice"),
        (["--guard", "cost=20%"], "--price"),
        (["--at-least", "score"], "score=0.8"),
        (["--at-least", "score=80"], "score=0.8"),
        (["--at-least", "score=1"], "never"),
        (["--at-least", "recall=0.5"], "unknown measure"),
        (["--guard", "score", "-m", "mock"], "leaderboard"),
    ],
)
def test_a_bad_condition_is_refused_before_any_call(flags, said):
    calls = []
    with Endpoint(lambda request: calls.append(request) or "4") as server:
        assert said in refusal("run", sums(5), "-m", f"a@{server.url}", "-m", f"b@{server.url}", *flags)
    assert not calls


@pytest.mark.parametrize("name", ["loyal", "cost", "tokens"])
def test_what_only_a_reply_can_show_is_refused_at_the_first(bots, name):
    with pytest.raises(api.InputError, match=name):
        bots(OLD, NEW, guards=[name], concurrency=1)
    logged = [line for path in Path("logs/runs").glob("*") for line in path.read_text().splitlines()]
    assert sum(json.loads(line)["type"] == "sample" for line in logged) == 2


def test_tables_of_scores_have_no_other_measure():
    files = scores("a.csv", [0, 1, 1]), scores("b.csv", [1, 1, 1])
    assert "has no seconds" in refusal("compare", *files, "--guard", "seconds")
    assert "--measure" in refusal("compare", *files, "--guard", "faithful")


@pytest.mark.slow
@pytest.mark.parametrize(
    "guards", ["{cost: 20%, seconds: }", "[cost=20%, seconds]", "[{cost: 20 %}, seconds]"]
)
def test_a_task_file_holds_its_gate(guards):
    Path("t.yaml").write_text(
        f"items: {sums(100)}\ngate: better\nguards: {guards}\nat_least: {{score: 70%}}\n"
    )
    rule = harness_json("run", "t.yaml", *MOCKS, status=1)["comparison"]["rule"]
    assert (rule["guards"], rule["at_least"]) == ({"cost": "20%", "seconds": None}, {"score": 0.7})
    harness("run", "t.yaml", *MOCKS, "--guard", "cost=900%")
    assert "cannot apply" in harness("run", "t.yaml", *MOCKS[2:]).stderr


def test_compare_adds_a_measure_without_asking_again():
    task = table("t.csv", ({"input": f"Say {n}", "target": f"word{n}"} for n in range(40)))
    calls = []

    def answer(request):
        calls.append(request)
        return f"word{request.prompt[4:]}" + " and so on" * (request.model == "wordy")

    with Endpoint(answer) as server:
        ran = harness_json(
            "run", task, "-m", f"terse@{server.url}", "-m", f"wordy@{server.url}", "--scorer", "contains"
        )
    flags = "--measure", "overlap=f1", "--guard", "overlap=0.1", "--gate", "not-worse", "--margin", "0.1"
    found = harness_json("compare", *(run["id"] for run in ran["runs"]), *flags, status=1)["measures"]
    assert len(calls) == 80
    assert [found[name]["candidate"]["value"] for name in ("score", "overlap")] == pytest.approx([1, 0.4])


@pytest.mark.slow
@pytest.mark.parametrize(
    "scenario",
    [
        "80% to 70%, 50 items",
        "cost +20%, 20 items",
        "floor at a true 50%, 30 items",
        "unchanged, five guards, 30 items",
    ],
)
def test_at_most_one_trial_in_twenty_goes_wrong(scenario):
    assert simulated.share(simulated.ERRORS[scenario], 300) <= 0.05


@pytest.mark.slow
def test_an_unchanged_cost_usually_passes():
    assert simulated.share(simulated.POWER["unchanged cost, 20%, 50 items"], 60) >= 0.8


@pytest.mark.slow
def test_a_guard_on_cost_allows_for_one_more_reply_like_the_costliest(bots):
    # One reply in 40 costs 3 more: t's upper limit is 0.23. With a second such reply, one-sided, it is 0.32.
    old = {"right": lambda n: 1, "cost": lambda n: 1}
    new = {"right": lambda n: 1, "cost": lambda n: 4 if n == 0 else 1 + 0.01 * (-1) ** n}
    found = [bots(old, new, items=40, guards={"cost": m}).comparison.measures["cost"] for m in (0.3, 0.4)]
    assert found[0].difference.high < 0.3
    assert [each.guard.outcome for each in found] == ["undecided", "holds"]
