"""A corrected verdict, and which verdicts supersede which."""

import csv
import zlib
from pathlib import Path

import pytest

import harness as api
from tests.support.cli import essays, harness, harness_json, scores, table

SYSTEMS = "-m", "mock:quality=0.5,seed=1", "-m", "mock:quality=0.5,length=3,seed=2"
BIASED = "--judge", "mock:length=0.6"


def withheld(*flags, status=0):
    found = harness_json("run", essays(120), *SYSTEMS, *BIASED, *flags, status=status)["comparison"]
    assert found["verdict"] == "withheld"
    return found


def sheet(*flags, name="sheet.csv"):
    """A sheet whose labels prefer the shorter reply, which is the baseline's."""
    harness("label", *flags, "--out", name)
    with Path(name).open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    return table(name, [r | {"label": "left" if len(r["left"]) < len(r["right"]) else "right"} for r in rows])


def ledger():
    return {entry["id"]: entry for entry in harness_json("ledger")["entries"]}


@pytest.mark.slow
def test_a_correction_names_its_entry_and_keeps_its_note_gate_and_command():
    conditions = "--gate", "better", "--guard", "characters=20%", "--at-least", "score=0.1"
    old = withheld("--note", "release 7", "--level", "0.9", *conditions, status=1)
    new = harness_json("label", "--read", sheet(), status=1)
    assert (new["follows"], new["verdict"], new["rule"]) == (old["entry"], "worse", old["rule"])
    assert (new["gate"]["kind"], new["measures"]["characters"]["guard"]["outcome"]) == ("better", "broken")
    first, second = ledger().values()
    assert (second["note"], second["command"]) == ("release 7", first["command"])
    assert first["command"].startswith("harness run")
    assert old["entry"] in harness("show", new["entry"]).stdout
    assert harness_json("ledger", "verify")["sound"]


@pytest.mark.slow
def test_the_corrected_entry_no_longer_asks_for_labels():
    old = withheld()["entry"]
    assert "--label" in harness("show", old).stdout
    new = harness_json("label", "--read", sheet())["entry"]
    shown = harness_json("show", old)
    assert shown["superseded_by"] == {"entry": new, "verdict": "worse", "gate": None}
    assert shown["next"].endswith(f"harness show {new}")
    assert "--label" not in harness("show", old).stdout
    assert [entry["superseded_by"] for entry in ledger().values()] == [new, None]


@pytest.mark.slow
def test_only_new_labels_make_another_entry():
    old = withheld()["entry"]
    first, again = (harness_json("label", "--read", name) for name in [sheet()] * 2)
    assert (again["entry"], len(ledger())) == (first["entry"], 2)
    more = harness_json("label", "--read", sheet(old, "--items", 5, name="more.csv"))
    assert (more["follows"], more["labels"]["random"]) == (first["entry"], 55)
    assert harness_json("show", old)["superseded_by"]["entry"] == more["entry"]


@pytest.mark.slow
def test_a_correction_stands_to_the_plan_as_its_verdict_did():
    api.register(essays(120), falsified_if="It is not better", attempts=2)
    old = withheld()
    labels = sheet()
    for seed in (3, 4):
        harness("run", "essays.csv", *SYSTEMS[:3], f"mock:quality=0.5,seed={seed}", *BIASED)
    new = harness_json("label", "--read", labels)
    assert (new["registration"]["kept"], new["attempt"]["number"]) == (True, 1)
    assert new["rule"]["level"] == old["rule"]["level"] == pytest.approx(1 - 0.05 / 2)


@pytest.mark.slow
def test_a_sheet_corrects_the_verdict_that_it_was_written_for():
    old = withheld()
    labels = sheet()
    other = harness_json("compare", old["baseline"]["run"], old["candidate"]["run"], "--judge", "mock:seed=9")
    new = harness_json("label", "--read", labels)
    assert (new["follows"], new["judges"]) == (old["entry"], old["judges"])
    assert harness_json("show", other["entry"])["superseded_by"] is None


def test_a_verdict_with_another_primary_measure_supersedes_nothing():
    task = api.Task(items=[{"input": f"Essay {n}"} for n in range(20)])
    graders = {"long": lambda item, output: len(output) > 9, "short": lambda item, output: len(output) < 9}
    for order in (graders, dict(reversed(graders.items()))):
        api.run(task, ["mock", "mock:seed=1"], measures=order)
    assert [entry["superseded_by"] for entry in ledger().values()] == [None, None]


@pytest.mark.slow
def test_the_reverse_or_another_metric_supersedes_nothing():
    def samples(name, share):
        draws = ((n, zlib.crc32(f"{name}{n}{k}".encode()) % 100) for n in range(60) for k in range(3))
        return table(name, ({"id": f"q{n}", "score": int(draw < share)} for n, draw in draws))

    old, new = samples("old.csv", 30), samples("new.csv", 80)
    first = harness_json("compare", old, new)["entry"]
    harness("compare", new, old)
    harness("compare", old, new, "--metric", "pass@2")
    harness("compare", old, scores("third.csv", [1] * 60))
    assert [entry["superseded_by"] for entry in ledger().values()] == [None] * 4
    again = harness_json("compare", old, new, "--level", "0.99")["entry"]
    assert {id: e["superseded_by"] for id, e in ledger().items() if e["superseded_by"]} == {first: again}
