"""Sheets of several raters, and of one system."""

import re
from collections import Counter
from pathlib import Path

import pytest
from sklearn.metrics import cohen_kappa_score

import harness as api
from tests.support.cli import essays, harness, harness_json, refusal, sums, table
from tests.support.endpoint import Endpoint
from tests.support.sheets import candidate_wins, filled, rightly, rows_of, save, stored, verdict, wrongly

IDS = [f"p{n}" for n in range(80)]


def right_by_rater(result):
    """How many of each rater's labels are true, and how many there are."""
    labels = stored(result)
    right = Counter(label.rater for label in labels if label.value == candidate_wins(label.item))
    return {rater: (right[rater], size) for rater, size in Counter(x.rater for x in labels).items()}


@pytest.fixture
def result():
    found = verdict(IDS)
    harness("label", "--items", 20)
    return found


def test_copies_of_a_sheet_are_kept_apart_and_each_replaces_only_its_own_labels(result):
    for name, choose in (("one/labels.csv", rightly), ("two/labels.csv", wrongly)):
        harness("label", "--read", filled("labels.csv", choose, to=name))
    assert right_by_rater(result) == {"labels.csv": (20, 20), "labels.csv (2)": (0, 20)}
    rows = rows_of("two/labels.csv")
    save("two/labels.csv", [rows[0] | {"label": rightly(rows[0])}, rows[1] | {"label": ""}, *rows[2:]])
    harness("label", "--read", Path("two/labels.csv").absolute())
    assert right_by_rater(result) == {"labels.csv": (20, 20), "labels.csv (2)": (1, 19)}


def test_a_second_sheet_in_the_same_file_is_kept_apart(result):
    Path("labels.csv").rename("first.csv")
    harness("label", "--items", 20, "--out", "second.csv")
    for name, choose in (("first.csv", rightly), ("second.csv", wrongly)):
        harness("label", "--read", filled(name, choose, to="labels.csv"))
    assert sorted(right_by_rater(result).values()) == [(0, 20), (20, 20)]


def test_a_name_given_later_takes_the_sheets_labels_over_and_is_remembered(result):
    harness("label", "--read", filled("labels.csv"))
    harness("label", "--read", "labels.csv", "--rater", "rater-1")
    assert right_by_rater(result) == {"rater-1": (20, 20)}
    assert "20 earlier labels" in harness("label", "--read", filled("labels.csv", wrongly)).stderr
    assert right_by_rater(result) == {"rater-1": (0, 20)}


def test_a_sheet_saved_under_another_name_is_pointed_out_and_can_be_joined_to_the_first(result):
    harness("label", "--read", filled("labels.csv"))
    assert "labels.csv" in harness("label", "--read", filled("labels.csv", to="labels.xlsx")).stderr
    assert "copies" in harness_json("agree", "latest")["notes"]
    harness("label", "--read", "labels.xlsx", "--rater", "labels.csv")
    assert right_by_rater(result) == {"labels.csv": (20, 20)}


def test_raters_who_take_turns_with_one_file_keep_their_labels(result):
    harness("label", "--read", filled("labels.csv"))
    harness("label", "--read", filled("labels.csv", wrongly), "--rater", "rater-2")
    assert right_by_rater(result) == {"labels.csv": (20, 20), "rater-2": (0, 20)}


def test_a_note_is_stored_with_its_label_and_can_be_edited(result):
    first, second, *_ = rows_of("labels.csv")
    for note in ("=too long", "Too long,\nand wrong"):
        save("labels.csv", [first | {"label": "tie", "note": note}, second | {"note": "Unsure"}])
        assert "row 3" in harness("label", "--read", "labels.csv").stderr
        assert [(label.item, label.note) for label in stored(result)] == [(first["id"], note)]


def test_a_team_splits_the_items_with_the_stated_overlap_and_its_sheets_are_one_sample():
    result = verdict(IDS)
    team = [word for n in (1, 2, 3) for word in ("--rater", f"rater-{n}")]
    files = harness_json("label", *team, "--items", 60, "--overlap", "25%", "--out", "team.xlsx")["files"]
    times = Counter(row["id"] for name in files for row in rows_of(name))
    assert Counter(times.values()) == {3: 15, 1: 45}
    corrected = harness_json("label", "--read", *map(filled, files))
    assert right_by_rater(result) == {f"rater-{n}": (30, 30) for n in (1, 2, 3)}
    assert (corrected["labels"]["random"], corrected["labels"]["sequential"]) == (60, False)
    agreement = harness_json("agree", result["entry"])
    assert (agreement["items"], agreement["raters"], agreement["raw"]["agreed"]) == (15, 3, 45)


def test_a_later_rater_can_be_given_what_the_first_labelled(result):
    harness("label", "--read", filled("labels.csv"), "--rater", "rater-1")
    assert "two raters" in refusal("agree", result["entry"])
    harness("label", "--rater", "rater-2", "--overlap", 1, "--items", 20, "--out", "second.csv")
    rows = rows_of("second.csv")
    save("second.csv", (r | {"label": (wrongly if n < 4 else rightly)(r)} for n, r in enumerate(rows)))
    harness("label", "--read", "second.csv")
    first = [candidate_wins(row["id"]) for row in rows]
    kappa = cohen_kappa_score(first, [wins != (n < 4) for n, wins in enumerate(first)])
    for name in (result["entry"], "latest", "latest"):
        assert harness_json("agree", name)["headline"]["value"] == pytest.approx(kappa)
    assert api.agree(result["entry"], judge="rater-2").judges[0].raw.agreed == 16
    assert harness_json("ledger", "verify")["sound"]


@pytest.mark.parametrize(
    "flags",
    [
        ("--overlap", "20%"),
        ("--rater", "a", "--overlap", "20"),
        ("--rater", "a", "--overlap", "nan"),
        ("--rater", "a b", "--rater", "A/B"),
        ("--rater", " "),
        ("--out", "labels.doc"),
    ],
)
def test_bad_flags_write_no_sheet(flags):
    verdict(IDS[:5])
    refusal("label", *flags)
    assert not list(Path().glob("labels*"))


def test_a_sheet_shows_the_prompts_passage_and_the_choices():
    item = {
        "input": "Which is red?",
        "choices": ["Mars", "Venus"],
        "target": "A",
        "passage": "Mars is rusty.",
    }
    table("planets.jsonl", [item])
    Path("planets.yaml").write_text(
        'items: planets.jsonl\nprompt: "{{ passage }} {{ input }} {{ choices }}"\n'
    )
    harness("run", "planets.yaml", "-m", "mock", "-m", "mock:seed=1")
    harness("label")
    assert {"rusty", "Which", "Venus"} <= set(re.findall(r"\w+", rows_of("labels.csv")[0]["input"]))


def test_one_systems_replies_pass_or_fail_from_python():
    runs = api.run(sums(30), "mock:accuracy=0.6", logs="elsewhere")
    (name,) = api.label(runs, out="sums.xlsx").files
    rows = rows_of(name)
    assert list(rows[0]) == ["id", "input", "reference", "output", "label", "note", "sheet"]
    assert "row 2" in refusal("label", "--read", filled(name, lambda row: "left"), "--logs", "elsewhere")
    api.label(runs, read=filled(name, lambda row: row["reference"] in row["output"]), rater="rater-1")
    labelled = api.label(read=filled(name, lambda row: "Pass", to="lenient.csv"), logs="elsewhere")
    assert (labelled.items, labelled.raters) == (30, {"rater-1": 30, "lenient.csv": 30})
    assert api.agree(runs).raw.agreed == sum(row["reference"] in row["output"] for row in rows) < 30


def test_criteria_are_graded_on_the_rubrics_scale_and_agreement_is_by_criterion():
    with Endpoint(lambda request: "clarity: [[4]]\ntruth: [[2]]") as server:
        criteria = "{clarity: Easy to read., truth: Nothing false.}"
        Path("critic.yaml").write_text(f"model: critic@{server.url}\nscale: [1, 5]\ncriteria: {criteria}")
        run = harness_json("run", essays(20), "-m", "mock", "--judge", "critic.yaml")["runs"][0]
    harness("label", run["id"])
    rows = rows_of("labels.csv")
    assert "Nothing false." in rows[0]["criteria"]
    for rater, shift in (("rater-1", 0), ("rater-2", 2)):
        grades = ({"label: clarity": 1 + n % 5, "label: truth": 1 + (n + shift) % 5} for n in range(20))
        harness("label", "--read", save(f"{rater}.csv", map(dict.__or__, rows, grades)), "--rater", rater)
    values = {x.measure: x.value for x in stored(run) if (x.item, x.rater) == (rows[1]["id"], "rater-2")}
    assert values == {"clarity": 0.25, "truth": 0.75}
    agreement = harness_json("agree", run["id"])
    assert {name: each["raw"]["agreed"] for name, each in agreement["criteria"].items()} == {
        "clarity": 20,
        "truth": 0,
    }
    assert (agreement["criterion"], agreement["conclusion"]) == ("truth", "low")
    assert set(agreement["disputed"][0]["labels"]) <= set("12345")
    assert "row 2" in refusal("label", "--read", save("high.csv", [rows[0] | {"label: truth": 6}]))
