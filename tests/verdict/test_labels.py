"""Labels correct a verdict."""

import csv
from pathlib import Path

import pytest

from tests.support.cli import harness, harness_json, refusal, scores, table


def styled(human=lambda n: ""):
    """The judge always prefers the candidate, whose answer is in truth the better one on even items only."""
    rows = (
        {
            "id": f"p{n}",
            "input": f"Question {n}",
            "output_a": "plain " + ("poor", "good")[n % 2],
            "output_b": "fancy " + ("good", "poor")[n % 2],
            "a_first": "b",
            "b_first": "b",
            "human": human(n),
        }
        for n in range(200)
    )
    return table("styled.csv", rows)


def truth(size):
    return table(
        "truth.csv", ({"id": f"p{n}", "rater": "planted", "label": "ba"[n % 2]} for n in range(size))
    )


def fill(path, choose):
    with Path(path).open(newline="") as file:
        rows = list(csv.DictReader(file))
    table(path, [row | {"label": choose(row)} for row in rows])
    return rows


def test_fifty_labels_overturn_a_bias_of_style():
    result = harness_json("compare", "--pairs", styled(), "--labels", truth(50))
    assert result["verdict"] == "inconclusive"
    assert result["win_rate"]["raw"]["value"] == 1
    assert result["win_rate"]["label_corrected"]["value"] == pytest.approx(0.5, abs=0.02)
    assert harness_json("compare", "--pairs", styled())["verdict"] == "better"


def test_fewer_labels_correct_nothing_but_expose_a_poor_judge():
    result = harness_json("compare", "--pairs", styled(), "--labels", truth(49))
    assert (result["verdict"], result["reasons"][0]["code"]) == ("withheld", "agreement")
    assert result["win_rate"]["label_corrected"] is None


def test_a_human_column_counts_as_labels_and_its_gaps_are_just_missing():
    result = harness_json("compare", "--pairs", styled(lambda n: "ba"[n % 2] if n < 60 else ""))
    assert (result["verdict"], result["labels"]["random"]) == ("inconclusive", 60)


def test_a_label_that_is_not_on_offer_is_refused_by_row():
    labels = table("labels.csv", [{"id": "p0", "label": "a"}, {"id": "p1", "label": "maybe"}])
    assert "labels.csv, row 3" in refusal("compare", "--pairs", styled(), "--labels", labels)


def test_grades_correct_scores_and_show_kappa_for_each_system():
    right = [n % 2 for n in range(300)]
    inflated = [int(n % 2 or n % 4 == 0) for n in range(300)]
    rows = [
        {"id": f"q{n}", "system": name, "label": ("fail", "pass")[right[n]]}
        for n in range(80)
        for name in ("old", "new")
    ]
    tables = scores("old.csv", right), scores("new.csv", inflated)
    result = harness_json("compare", *tables, "--labels", table("grades.csv", rows))
    assert result["raw_difference"]["value"] == 0.25
    assert (result["verdict"], result["difference"]["value"]) == ("inconclusive", pytest.approx(0, abs=0.02))
    # The candidate's grades agree on 3 items in 4, where chance gives 1 in 2.
    kappas = {name: kappa["value"] for name, kappa in result["labels"]["kappa_by_system"].items()}
    assert kappas == pytest.approx({"old": 1, "new": 0.5})


@pytest.mark.slow
def test_a_sheet_is_random_and_blind_and_reads_back():
    harness("compare", "--pairs", styled())
    harness("label", "--out", "sheet.csv")
    rows = fill("sheet.csv", lambda row: "Left " if "poor" in row["right"] else "right")
    assert len(rows) == 50
    assert list(rows[0]) == ["id", "input", "left", "right", "label", "note", "sheet"]
    assert 12 <= sum("fancy" in row["left"] for row in rows) <= 38
    assert 12 <= sum(int(row["id"][1:]) < 100 for row in rows) <= 38
    result = harness_json("label", "--read", "sheet.csv")
    wins = sum(int(row["id"][1:]) % 2 == 0 for row in rows) / 50
    assert result["win_rate"]["label_corrected"]["value"] == pytest.approx(wins, abs=0.02)
    assert harness_json("compare", "--pairs", styled())["labels"]["random"] == 50


def test_sides_are_mapped_back_to_systems():
    harness("compare", "--pairs", styled())
    harness("label")
    fill("labels.csv", lambda row: "left" if "plain" in row["left"] else "right")
    assert harness_json("label", "--read", "labels.csv")["verdict"] == "worse"


@pytest.mark.slow
def test_a_sheet_is_never_overwritten_or_half_read():
    harness("compare", "--pairs", styled())
    harness("label")
    assert "may hold labels" in refusal("label")
    assert "no labels yet" in refusal("label", "--read", "labels.csv")
    answers = iter(["left"] * 9 + ["a"] + [""] * 40)
    fill("labels.csv", lambda row: next(answers))
    assert "labels.csv, row 11" in refusal("label", "--read", "labels.csv")
    assert "blind sheet" in refusal("compare", "--pairs", "styled.csv", "--labels", "labels.csv")
    assert harness_json("compare", "--pairs", "styled.csv")["labels"] is None
