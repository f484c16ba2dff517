"""Data on which a plain reading of the rule would print a wrong number or useless advice."""

import csv
import shutil
from pathlib import Path

import pytest

from tests.support.cli import essays, harness, harness_json, refusal, scores, table
from tests.support.endpoint import Endpoint


def said(*arguments, status=0):
    return " ".join(harness(*arguments, status=status).stdout.split())


def codes(result):
    return [reason["code"] for reason in result["reasons"]]


def two(baseline, candidate):
    return "compare", scores("old.csv", baseline), scores("new.csv", candidate)


def recorded(picks, humans=(), outputs=("aaaa", "bbbb")):
    human = dict(enumerate(humans))
    rows = (
        {"id": n, "input": f"Q{n}", "output_a": outputs[0], "output_b": outputs[1]}
        | {"a_first": pick, "b_first": pick, "human": human.get(n, "")}
        for n, pick in enumerate(picks)
    )
    return "compare", "--pairs", table("pairs.csv", rows)


def grades(values, prefix="q", systems=("baseline", "candidate")):
    rows = ({"id": f"{prefix}{n}", "system": s, "label": v} for n, v in enumerate(values) for s in systems)
    return "--labels", table("grades.csv", rows)


def test_unanimous_labels_count_against_a_judge_that_contradicts_them():
    assert codes(harness_json(*recorded("b" * 200, "a" * 30)))[0] == "agreement"
    assert harness_json(*recorded("b" * 28 + "a" * 2 + "b" * 170, "b" * 30))["verdict"] == "better"


def test_a_label_on_a_failed_judgment_counts_towards_fifty():
    result = harness_json(*recorded([""] * 5 + ["b"] * 195, "ab" * 25))
    assert (result["verdict"], result["labels"]["random"]) == ("inconclusive", 50)
    assert result["win_rate"]["label_corrected"]["value"] == pytest.approx(23 / 45)


def test_the_worst_case_beside_labels_allows_for_chance_in_which_items_failed():
    worst = harness_json(*recorded(["", "b"] * 60, "b" * 120))["failures"]["pessimistic"]
    # 60 wins and 60 losses: 1.96 / sqrt(120) either way.
    assert worst["value"] == pytest.approx(0)
    assert worst["high"] == pytest.approx(0.18, abs=0.01)


def test_labels_leave_in_the_failures_that_were_given_zero():
    command = *two([1] * 100, [1] * 60 + [""] * 40), *grades([1] * 60), "--missing", "zero"
    result = harness_json(*command)
    assert (result["verdict"], result["difference"]["value"]) == ("worse", pytest.approx(-0.4))


def test_preferences_on_grades_are_told_as_wins_and_take_no_margin():
    def command(picks):
        labels = table("picks.csv", ({"id": f"q{n}", "label": pick} for n, pick in enumerate(picks)))
        return *two([5] * 80, [5.5] * 80), "--labels", labels, "--margin", 0.5

    assert said(*command("bbba" * 15)).startswith("BETTER new wins 75.0%")
    result = harness_json(*command("ab" * 30), "--gate", "not-worse", status=4)
    assert (result["verdict"], codes(result)) == ("inconclusive", ["noise", "preferences", "unconfirmed"])


def test_ratings_are_corrected_by_labels_on_their_own_scale():
    true = [1 + n % 4 for n in range(200)]
    command = two(true, [rating + 1 for rating in true])
    result = harness_json(*command, *grades(true[:60]))
    assert (result["verdict"], result["raw_difference"]["value"]) == ("inconclusive", 1)
    assert result["difference"]["value"] == pytest.approx(0)
    assert "scores' scale" in refusal(*command, *grades(["pass"]))


@pytest.mark.slow
def test_labels_may_use_the_scale_that_the_judge_was_given(project):
    with Endpoint(lambda request: "[[4]]") as server:
        (project / "five.yaml").write_text(f"kind: rubric\nmodel: j@{server.url}\nscale: [1, 5]\n")
        rows = [{"id": f"q{n}", "input": f"Q{n}", "output": "Yes.", "score": 1} for n in range(50)]
        labels = [
            {"id": row["id"], "system": system, "label": label}
            for row in rows
            for system, label in (("baseline", 2), ("candidate", 5))
        ]
        tables = table("old.csv", rows), table("new.csv", rows)
        result = harness_json("compare", *tables, "--judge", "five.yaml", "--labels", table("l.csv", labels))
    assert result["difference"]["value"] == pytest.approx((5 - 2) / 4)
    assert harness("list").stdout.count(" 4.00 [") == 2


def test_grades_for_one_system_alone_say_what_is_lacking():
    text = said(*two([0] * 80, [1] * 80), *grades([0, 1] * 30, systems=["new"]))
    assert "with 0 labels" not in text
    assert "once both systems have a grade" in text


def test_missing_zero_keeps_the_length_control():
    ids = [f"e{n}" for n in range(120)]
    old = table("old.csv", ({"id": id, "output": "word " * 30} for id in ids))
    new = table("new.csv", ({"id": id, "output": "word " * (25 + n % 50)} for n, id in enumerate(ids[1:])))
    models = "-m", f"replay:{old}", "-m", f"replay:{new}"
    command = "run", essays(120), *models, "--judge", "mock:length=2", "--missing", "zero"
    assert codes(harness_json(*command, status=3)["comparison"])[0] == "length"


def test_missing_zero_gives_a_failed_rating_zero():
    result = harness_json(*two([5] * 10 + [""] * 10, [5] * 20), "--missing", "zero")
    assert result["baseline"]["score"]["value"] == 2.5


def test_missing_zero_makes_no_equivalence_of_a_silent_judge():
    result = harness_json(*recorded([""] * 100), "--missing", "zero", "--margin", 0.1)
    assert (result["verdict"], codes(result)[0]) == ("withheld", "failures")


def test_a_strict_level_drops_the_bootstrap_and_keeps_the_verdict():
    result = harness_json(*two([0] * 80, [0, 1] * 40), "--level", 0.99999)
    assert (result["verdict"], result["bootstrap"]) == ("better", None)


@pytest.mark.slow
def test_each_withheld_kind_asks_for_its_own_labels():
    rows = ({"id": n, "input": f"Explain {n}.", "scorer": ("rubric", "pairwise")[n % 2]} for n in range(140))
    models = "-m", "mock:quality=0.5,seed=1", "-m", "mock:quality=0.5,length=2,seed=2"
    command = "run", table("mixed.csv", rows), *models, "--judge", "mock:length=0.3,noise=0.05"
    text, kinds = said(*command), harness_json(*command)["comparison"]["kinds"]
    assert f"label random items: about {sum(kind['labels_needed'] for kind in kinds.values())} would" in text
    assert "with the judged items at equal length" in text


def test_a_few_equal_ratings_do_not_prove_equivalence():
    assert harness_json(*two([7] * 3, [7] * 3), "--margin", 0.5)["verdict"] == "inconclusive"
    assert harness_json(*two([6, 8] * 50, [6, 8] * 50), "--margin", 0.5)["verdict"] == "equivalent"


def test_tiny_scores_do_not_print_as_zero():
    assert "scores -2e-06" in said(*two([-1e-6] * 30, [-3e-6] * 30))


def test_tables_on_different_scales_are_flagged():
    assert "scales" in codes(harness_json(*two([0.2, 0.8] * 10, [20, 80] * 10)))


def test_a_bootstrap_winner_on_few_items_is_flagged():
    assert "method" in codes(harness_json(*two([2, 3], [4, 6]), "--method", "bootstrap"))


def test_mcnemar_is_no_cross_check_on_clustered_items():
    def clustered(name, passes):
        return table(name, ({"id": n, "cluster": n % 4, "score": int(n % 4 < passes)} for n in range(80)))

    text = said("compare", clustered("old.csv", 1), clustered("new.csv", 2))
    assert text.startswith("INCONCLUSIVE")
    assert "McNemar" not in text
    assert "in 4 clusters, so add clusters" in text


def test_items_needed_takes_the_shorter_way_to_a_verdict():
    command = two([1, 0] * 50, [1, 0] * 48 + [1, 1] + [0, 1])
    alone, within = (harness_json(*command, *margin) for margin in ((), ("--margin", 0.05)))
    # A gap of 1 point, against the 4 points between it and the margin.
    assert alone["items_needed"] / within["items_needed"] == pytest.approx(16, rel=0.01)
    assert "within the margin" in within["next"]


def test_failures_that_could_decide_come_before_more_items():
    assert "50 failed items could decide" in harness_json(*two([1, 0] + [""] * 50, [1] * 52))["next"]


def test_too_few_items_to_label_asks_for_items():
    text = said(
        *recorded("b" * 23 + "a" * 7, outputs=("Short.", "A good deal longer than the other one is."))
    )
    assert "which takes more items than the 30 there are" in text
    assert "cannot show the result at equal length" in text


@pytest.mark.slow
def test_judgments_and_labels_hold_with_the_runs_the_other_way_round():
    models = "-m", "mock:quality=0.4,seed=1", "-m", "mock:quality=0.6,seed=2"
    runs = harness_json("run", essays(70), *models, "--judge", "mock:position=0.1,noise=0.05")["runs"]
    ids = [run["id"] for run in runs]
    harness("label", "--out", "sheet.csv")
    with Path("sheet.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    table("sheet.csv", (row | {"label": "left" if row["left"] < row["right"] else "right"} for row in rows))
    there = harness_json("label", "--read", "sheet.csv")
    back = harness_json("compare", *ids[::-1])
    assert back["order"] == there["order"]
    for rate in ("raw", "length_controlled", "label_corrected"):
        assert back["win_rate"][rate]["low"] == pytest.approx(1 - there["win_rate"][rate]["high"], abs=1e-6)
    assert "Explain topic 3" in said("show", "latest", "e3")


def test_a_verdict_on_logs_under_other_names_can_be_opened():
    runs = harness_json("run", essays(5), "-m", "mock:seed=1", "-m", "mock:seed=2", "--judge", "mock")["runs"]
    copies = [shutil.copy(run["log"], f"{name}.jsonl") for run, name in zip(runs, "xy", strict=True)]
    harness("compare", *copies)
    assert "Explain topic 3" in said("show", "latest", "e3")


def test_an_unknown_name_points_to_runs_and_to_entries():
    message = refusal("show", "7f3z")
    assert "harness list" in message
    assert "harness ledger" in message
