"""Sheets of several raters, and of one system."""

import getpass
import re
import shlex
import shutil
from collections import Counter
from pathlib import Path

import pytest
from sklearn.metrics import cohen_kappa_score

import harness as api
from harness.store.folder import Logs
from harness.workflows.labelling import Queue
from tests.support.cli import essays, harness, harness_json, refusal, sums, table
from tests.support.endpoint import Endpoint
from tests.support.sheets import candidate_wins, filled, rightly, rows_of, save, stored, verdict, wrongly

IDS = [f"p{n}" for n in range(80)]


def right_by_rater(result):
    """How many of each rater's labels are true, and how many there are. Unnamed raters are numbered in turn."""
    labels = stored(result)
    right = Counter(label.rater for label in labels if label.value == candidate_wins(label.item))
    unnamed = list(dict.fromkeys(label.rater for label in labels if "#" in label.rater))
    names = {rater: f"{rater.partition('#')[0]}#{number}" for number, rater in enumerate(unnamed, 1)}
    return {names.get(x, x): (right[x], size) for x, size in Counter(x.rater for x in labels).items()}


@pytest.fixture
def result():
    found = verdict(IDS)
    harness("label", "--items", 20)
    return found


@pytest.mark.slow
def test_copies_of_a_sheet_are_kept_apart_and_each_replaces_only_its_own_labels(result):
    for name, choose in (("one/labels.csv", rightly), ("two/labels.csv", wrongly)):
        harness("label", "--read", filled("labels.csv", choose, to=name))
    assert right_by_rater(result) == {"labels.csv#1": (20, 20), "labels.csv#2": (0, 20)}
    rows = rows_of("two/labels.csv")
    save("two/labels.csv", [rows[0] | {"label": rightly(rows[0])}, rows[1] | {"label": ""}, *rows[2:]])
    assert "takes back 1 label" in harness("label", "--read", Path("two/labels.csv").absolute()).stderr
    assert right_by_rater(result) == {"labels.csv#1": (20, 20), "labels.csv#2": (1, 19)}


@pytest.mark.slow
def test_a_second_sheet_in_the_same_file_is_kept_apart(result):
    Path("labels.csv").rename("first.csv")
    harness("label", "--items", 20, "--out", "second.csv")
    for name, choose in (("first.csv", rightly), ("second.csv", wrongly)):
        harness("label", "--read", filled(name, choose, to="labels.csv"))
    assert sorted(right_by_rater(result).values()) == [(0, 20), (20, 20)]


@pytest.mark.slow
@pytest.mark.parametrize("same_sheet", [True, False])
def test_unnamed_raters_on_two_clones_stay_apart_once_merged(
    result, same_sheet, tmp_path_factory, monkeypatch
):
    project, clones = Path.cwd(), [tmp_path_factory.mktemp("clone") for _ in range(2)]
    for clone, choose in zip(clones, (rightly, wrongly), strict=True):
        monkeypatch.chdir(shutil.copytree(project, clone, dirs_exist_ok=True))
        if not same_sheet:
            Path("labels.csv").unlink()
            harness("label", "--items", 20)
        harness("label", "--read", filled("labels.csv", choose))
    (path,) = Logs().label_paths()
    path.write_bytes((clones[0] / path).read_bytes() + path.read_bytes())
    assert right_by_rater(result) == {"labels.csv#1": (20, 20), "labels.csv#2": (0, 20)}
    harness("label", "--read", filled("labels.csv", lambda row: "tie"))
    assert right_by_rater(result) == {"labels.csv#1": (20, 20), "labels.csv#2": (0, 20)}
    assert sum(label.value == 0.5 for label in stored(result)) == 20


@pytest.mark.slow
def test_the_same_path_on_another_machine_is_another_rater(result, monkeypatch):
    for machine, choose in (("one", rightly), ("two", wrongly)):
        monkeypatch.setattr("platform.node", lambda machine=machine: machine)
        harness("label", "--read", filled("labels.csv", choose))
    assert right_by_rater(result) == {"labels.csv#1": (20, 20), "labels.csv#2": (0, 20)}


@pytest.mark.slow
def test_a_name_given_later_takes_the_sheets_labels_over(result):
    harness("label", "--read", filled("labels.csv"))
    assert "takes back 20" in harness("label", "--read", "labels.csv", "--rater", "rater-1").stderr
    assert "rater-1" in harness("label", "--read", "labels.csv").stderr
    assert right_by_rater(result) == {"rater-1": (20, 20)}


@pytest.mark.slow
@pytest.mark.parametrize("change", [{"label": ""}, {"label": "tie"}, {"note": "Another's note"}])
def test_an_unnamed_reading_never_changes_a_named_raters_labels(result, change):
    first, *rest = rows_of(filled("labels.csv"))
    harness("label", "--read", save("got.csv", [first | {"note": "Mine"}, *rest]), "--rater", "rater-1")
    before = stored(result)
    assert (
        "rater-1"
        in harness("label", "--read", save("got.csv", [first | {"note": "Mine"} | change, *rest])).stderr
    )
    assert [label for label in stored(result) if label.rater == "rater-1"] == before
    assert list(right_by_rater(result)) == ["rater-1", "got.csv#1"]


@pytest.mark.parametrize(("differing", "raters"), [(0, 1), (1, 1), (5, 2)])
def test_a_sheet_that_the_first_release_read_in_part_stays_its_users(result, differing, raters):
    rows = [row | {"sheet": row["sheet"].partition("-")[0]} for row in rows_of(filled("labels.csv"))]
    queue = Queue(Logs(), Logs().ledger.find(result["entry"]))
    old = [(wrongly if n < differing else rightly)(row) for n, row in enumerate(rows[:15])]
    queue.keep(
        [queue.label(row["id"], side, getpass.getuser()) for row, side in zip(rows, old, strict=False)]
    )
    assert getpass.getuser() in harness("label", "--read", save("old.csv", rows)).stderr
    found = right_by_rater(result)
    assert (len(found), found[getpass.getuser()]) == (raters, (20, 20) if raters == 1 else (10, 15))


@pytest.mark.slow
def test_a_sheet_saved_under_another_name_is_pointed_out_and_can_be_joined_to_the_first(result):
    harness("label", "--read", filled("labels.csv"))
    name = stored(result)[0].rater
    assert name in harness("label", "--read", filled("labels.csv", to="labels.xlsx")).stderr
    harness("label", "--read", "labels.xlsx", "--rater", name)
    assert right_by_rater(result) == {"labels.csv#1": (20, 20)}


@pytest.mark.slow
@pytest.mark.parametrize("first", [("--rater", "rater 1"), ()])
def test_the_advice_for_a_sheet_read_under_two_names_joins_them(result, first):
    harness("label", "--read", filled("labels.csv", to="copy.csv"), *first)
    harness("label", "--read", filled("labels.csv"), "--rater", "rater-1")
    advice = harness_json("agree", "latest")["notes"]["copies"].partition(": harness ")[2]
    assert "takes back 20" in harness(*shlex.split(advice.replace("FILE", "labels.csv"))).stderr
    assert right_by_rater(result) == {"rater-1": (20, 20)}
    assert "rater-1" in refusal("label", "--read", "labels.csv", "--rater", "rater-2", "--was", "nobody")
    assert right_by_rater(result) == {"rater-1": (20, 20)}


@pytest.mark.slow
def test_only_labels_for_more_items_make_the_interval_sequential():
    verdict(IDS)
    harness("label", "--items", 60)
    first, *rest = rows_of(filled("labels.csv"))
    before = harness_json("label", "--read", save("labels.csv", [first, *rest[:55]]))
    noted = harness_json("label", "--read", save("labels.csv", [first | {"note": "A typo"}, *rest[:55]]))
    assert (noted["labels"]["sequential"], noted["difference"]) == (False, before["difference"])
    save("labels.csv", [first | {"label": wrongly(first)}, *rest[:55]])
    for name in ((), ("--rater", "rater-1")):
        assert not harness_json("label", "--read", "labels.csv", *name)["labels"]["sequential"]
    assert harness_json("label", "--read", save("labels.csv", rest), *name)["labels"]["sequential"]


@pytest.mark.slow
def test_raters_who_take_turns_with_one_file_keep_their_labels(result):
    harness("label", "--read", filled("labels.csv"))
    harness("label", "--read", filled("labels.csv", wrongly), "--rater", "rater-2")
    assert right_by_rater(result) == {"labels.csv#1": (20, 20), "rater-2": (0, 20)}


def test_a_note_is_stored_with_its_label_and_can_be_edited(result):
    first, second, *_ = rows_of("labels.csv")
    for note in ("=too long", "Too long,\nand wrong"):
        save("labels.csv", [first | {"label": "tie", "note": note}, second | {"note": "Unsure"}])
        assert "row 3" in harness("label", "--read", "labels.csv").stderr
        assert [(label.item, label.note) for label in stored(result)] == [(first["id"], note)]


@pytest.mark.slow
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


@pytest.mark.slow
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
        ("--rater", "a", "--was", "b"),
        ("--record", "--items", 3),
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
    raters = {name.partition("#")[0]: size for name, size in labelled.raters.items()}
    assert (labelled.items, raters) == (30, {"rater-1": 30, "lenient.csv": 30})
    assert api.agree(runs).raw.agreed == sum(row["reference"] in row["output"] for row in rows) < 30


@pytest.mark.slow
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
    shown = (
        harness("show", run["id"], rows[1]["id"]).stdout,
        harness("show", run["id"], "--labelled", "any").stdout,
    )
    assert all("2 of 5 on clarity" in text and "0.25 on" not in text for text in shown)
    ends = [row | {"label: truth": (1, 5)[n % 2]} for n, row in enumerate(rows)]
    for rater in ("rater-1", "rater-2"):
        harness("label", "--read", save(f"{rater}.csv", ends), "--rater", rater)
    assert harness_json("agree", run["id"])["statistic"] == agreement["statistic"]
    assert "row 2" in refusal("label", "--read", save("high.csv", [rows[0] | {"label: truth": 6}]))
