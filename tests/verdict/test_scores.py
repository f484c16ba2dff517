"""Verdicts on tables of scores."""

import hashlib
import random

import pytest
from scipy import stats as scipy_stats

from tests.support.cli import harness, harness_json, refusal, scores, table


def compare(baseline, candidate, *flags, status=0):
    return harness_json(
        "compare", scores("old.csv", baseline), scores("new.csv", candidate), *flags, status=status
    )


def test_worked_example_reproduces(data):
    result = harness_json("compare", data / "baseline.csv", data / "candidate.csv")
    assert result["verdict"] == "inconclusive"
    assert [result[side]["score"]["value"] for side in ("baseline", "candidate")] == pytest.approx(
        [0.805, 0.860]
    )
    assert result["difference"]["value"] == pytest.approx(0.055)
    assert result["p_value"] == pytest.approx(0.1011, abs=1e-4)
    expected = {"baseline_only": 17, "candidate_only": 28, "p_exact": 0.1352, "p_corrected": 0.1360}
    assert {key: result["mcnemar"][key] for key in expected} == pytest.approx(expected, abs=1e-4)
    assert [result["bootstrap"][end] for end in ("low", "high")] == pytest.approx([-0.010, 0.120], abs=0.006)
    # 7.85 x variance / gap squared, for 80% power.
    assert result["items_needed"] == pytest.approx(7.85 * (45 / 200 - 0.055**2) / 0.055**2, rel=0.1)


@pytest.mark.slow
def test_worked_pass_at_k_reproduces(data):
    run = harness_json("import", data / "samples.csv")["runs"][0]
    expected = {"pass@1": 0.3097, "pass@2": 0.5234, "pass@5": 0.8424, "pass@10": 0.9740}
    assert {name: run["metrics"][name]["value"] for name in expected} == pytest.approx(expected, abs=1e-4)
    assert (run["metrics"]["mean"]["n"], run["scored"], run["total"]) == (500, 10_000, 10_000)
    assert "pass@21 needs 21 samples" in refusal("import", data / "samples.csv", "--metric", "pass@21")


def test_items_pair_by_id_and_not_by_row():
    rows = [{"id": f"q{n}", "score": n % 2} for n in range(40)]
    result = harness_json("compare", table("a.csv", rows), table("b.csv", rows[::-1]))
    assert result["mcnemar"]["baseline_only"] == result["mcnemar"]["candidate_only"] == 0


def test_samples_of_one_item_count_as_one_item():
    def repeated(name, values):
        return table(name, ({"id": f"q{n}", "score": v} for n, v in enumerate(values) for _ in range(50)))

    result = harness_json("compare", repeated("a.csv", [0, 0, 1, 1]), repeated("b.csv", [1, 1, 1, 1]))
    assert (result["verdict"], result["difference"]["n"]) == ("inconclusive", 4)


def test_a_lead_within_two_clusters_is_not_a_win():
    def rows(lead, clustered):
        for n in range(200):
            yield {"id": n, "score": int(lead and n < 40)} | ({"cluster": n // 20} if clustered else {})

    for clustered, verdict in ((False, "better"), (True, "inconclusive")):
        tables = table("a.csv", rows(False, clustered)), table("b.csv", rows(True, clustered))
        assert harness_json("compare", *tables)["verdict"] == verdict


def test_unbounded_scores_get_the_paired_t_interval():
    draw = random.Random(1)
    old = [draw.gauss(50, 10) for _ in range(30)]
    new = [value + draw.gauss(2, 3) for value in old]
    result, oracle = compare(old, new), scipy_stats.ttest_rel(new, old)
    assert result["p_value"] == pytest.approx(oracle.pvalue)
    assert (result["difference"]["low"], result["difference"]["high"]) == pytest.approx(
        oracle.confidence_interval()
    )


def test_a_failure_is_not_a_zero():
    result = compare([1] * 20, [1] * 10 + [""] * 10)
    assert (result["candidate"]["score"]["value"], result["candidate"]["scored"]) == (1, 10)
    assert result["candidate"]["total"] == 20


@pytest.mark.parametrize("lost", [[""] * 20, []], ids=["failed", "missing"])
def test_a_lead_that_the_failures_could_undo_is_withheld(lost):
    old, new = [0] * 12 + [1] * 88, [1] * 80 + lost
    result = compare(old, new)
    assert (result["verdict"], result["reasons"][0]["code"]) == ("withheld", "failures")
    assert result["failures"]["pessimistic"]["value"] == pytest.approx((12 - 20) / 100)
    assert compare(new, old)["verdict"] == "withheld"
    dropped = compare(old, new, "--missing", "drop")
    assert dropped["verdict"] == "better"
    assert "missing" in [reason["code"] for reason in dropped["reasons"]]
    assert harness_json("ledger")["entries"][-1]["result"]["rule"]["missing"] == "drop"
    assert compare(old, new, "--missing", "zero")["difference"]["value"] == pytest.approx(-0.08)


def test_a_clear_lead_survives_a_few_failures():
    assert compare([0] * 40 + [1] * 60, [1] * 98 + [""] * 2)["verdict"] == "better"


def test_a_lead_on_which_the_cross_checks_disagree_is_called_borderline():
    result = compare([0] * 5 + [1] * 45, [1] * 50)
    assert result["verdict"] == "better"
    assert result["mcnemar"]["p_exact"] == pytest.approx(2 / 32)
    assert "borderline" in [reason["code"] for reason in result["reasons"]]


@pytest.mark.slow
def test_equal_scores_are_equivalent_only_within_a_margin():
    same = [0, 1] * 200
    assert compare(same, same)["verdict"] == "inconclusive"
    assert compare(same, same, "--margin", 0.02)["verdict"] == "equivalent"
    assert compare(same[:20], same[:20], "--margin", 0.02)["verdict"] == "inconclusive"


WIN, SAME, UNCLEAR = ([0] * 30 + [1] * 70, [1] * 100), ([0, 1] * 200,) * 2, ([0, 1] * 10, [1, 0] * 10)


@pytest.mark.parametrize(
    ("tables", "flags", "status"),
    [
        (WIN, "--gate better", 0),
        (WIN, "--gate not-worse", 0),
        (WIN[::-1], "", 0),
        (WIN[::-1], "--gate better", 1),
        (WIN[::-1], "--gate not-worse --margin 0.02", 1),
        (SAME, "--gate not-worse --margin 0.02", 0),
        (SAME, "--gate better --margin 0.02", 1),
        (SAME, "--gate not-worse", 4),
        (UNCLEAR, "--gate better", 4),
        (UNCLEAR, "--gate not-worse --margin 0.02", 4),
        (([0] * 3 + [1] * 97, [1] * 100), "--gate not-worse --margin 0.02", 0),
        (([0] * 3 + [1] * 97, [1] * 90 + [""] * 10), "--gate not-worse --margin 0.02", 4),
    ],
)
def test_only_a_gate_turns_a_verdict_into_an_exit_status(tables, flags, status):
    assert compare(*tables, *flags.split(), status=status)["verdict"]


def test_runs_that_share_no_items_are_refused():
    message = refusal("compare", scores("a.csv", [1]), table("b.csv", [{"id": "other", "score": 1}]))
    assert "share no items" in message
    assert "q0" in message


def test_equal_ids_with_different_questions_are_refused():
    tables = [table(f"{name}.csv", [{"id": 1, "input": name, "score": 1}]) for name in ("cats", "dogs")]
    assert "different question" in refusal("compare", *tables)


def test_the_ledger_keeps_the_verdict_its_note_and_hashes_of_its_data(project):
    result = compare(*WIN, "--note", "first try")
    (entry,) = harness_json("ledger")["entries"]
    assert (entry["id"], entry["verdict"], entry["note"]) == (result["entry"], "better", "first try")
    assert entry["result"]["difference"] == result["difference"]
    assert len(entry["evidence"]) == 2
    for evidence in entry["evidence"]:
        assert (
            evidence["sha256"]
            == hashlib.sha256((project / "logs" / evidence["path"]).read_bytes()).hexdigest()
        )
    assert harness("show", result["entry"][:5]).stdout.startswith("BETTER")
