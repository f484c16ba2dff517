"""Notes that name a side, and labels that a recorded verdict does not rest on."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from harness.records import Label
from harness.store.folder import Logs
from harness.workflows.labelling import Queue, keep_browsed, note_cells
from tests.support.browser import browser, page, viewer  # noqa: F401
from tests.support.cli import harness, harness_json
from tests.support.endpoint import Endpoint
from tests.support.sheets import rows_of, save, verdict

IDS = [f"p{n}" for n in range(12)]


def noted():
    """A verdict, and the rows of a sheet whose rater always prefers the left."""
    result = verdict(IDS)
    harness("label")
    rows = [row | {"label": "left", "note": "The left is better"} for row in rows_of("labels.csv")]
    harness("label", "--read", save("labels.csv", rows))
    assert {row["left"].split()[0] for row in rows} == {"plain", "fancy"}
    return result, rows


def test_a_note_is_shown_with_the_system_that_its_writer_had_on_the_left():
    result, rows = noted()
    names = {"plain": result["baseline"]["name"], "fancy": result["candidate"]["name"]}
    reverse = harness_json("compare", result["candidate"]["run"], result["baseline"]["run"])
    for row in {row["left"].split()[0]: row for row in rows}.values():
        name = names[row["left"].split()[0]]
        for entry in (result["entry"], reverse["entry"]):
            assert f"prefers {name} (saw {name} first" in harness("show", entry, row["id"]).stdout
    listed = harness("show", result["entry"], "--labelled", "any").stdout
    assert set(re.findall(r"prefers (\w+) \(saw (\w+) first", listed)) == {(x, x) for x in names.values()}


@pytest.mark.slow
def test_an_example_has_its_answers_in_the_order_that_its_note_speaks_of():
    result, rows = noted()
    harness("export", result["entry"], "--labelled", "any", "--out", "examples.csv")
    with Endpoint(lambda request: "[[A]]") as server:
        Path("taught.yaml").write_text(f"model: judge@{server.url}\nexamples: examples.csv\n")
        harness("compare", "--pairs", "pairs.jsonl", "--judge", "taught.yaml")
    prompt = server.requests[0].prompt
    shown = re.findall(r"<example_question>\n(.*)\n.*\n<example_answer_a>\n(.*)", prompt)
    assert sorted(shown) == sorted((row["input"], row["left"]) for row in rows)
    assert prompt.count("Answer A is better. The left is better") == len(rows)


def test_of_two_notes_written_in_opposite_orders_one_says_so():
    labels = [
        Label(item="p0", rater=side, value=1, note=note, shown_first=side)
        for side, note in (("candidate", "Left"), ("baseline", "Right"))
    ]
    cells = note_cells(labels)
    first, second = cells["note"].splitlines()
    assert (cells["shown_first"], first) == ("b", "Left") and "other way round" in second


def test_a_verdict_says_that_labels_from_another_clone_are_not_in_it(page):  # noqa: F811
    first, _ = noted()
    entry = Logs().ledger.find("latest")
    queue = Queue(Logs(), entry)
    keep_browsed(Logs(), queue.runs, Label(item="p0", rater="rater-3", value=1))
    assert harness_json("show", entry.id)["labels_since"] == 0

    (path,) = Logs().label_paths()
    own = path.read_bytes()
    queue.keep([queue.label(id, "tie", "rater-2") for id in IDS[:7]])
    # A merge may put the other clone's lines first.
    path.write_bytes(path.read_bytes().removeprefix(own) + own)
    assert [harness_json("show", id)["labels_since"] for id in (first["entry"], entry.id)] == [0, 7]
    assert [each["id"] for each in harness_json("ledger")["entries"] if each["outdated"]] == [entry.id]
    assert "outdated" in harness("ledger").stdout
    harness("report", entry.id, "--out", "report.md")
    step = f"harness label {entry.id} --record"
    for text in (harness("show", entry.id).stdout, Path("report.md").read_text()):
        assert "without 7 random labels" in text and step in text
    again = harness_json(*step.split()[1:])
    assert (again["follows"], harness_json("show", again["entry"])["labels_since"]) == (entry.id, 0)

    queue.keep([queue.label("p8", "tie", "rater-2")])
    with viewer() as address:
        page.goto(address)
        assert page.locator(".line strong", has_text="outdated").count() == 1
        page.goto(f"{address}/entries/{again['entry']}")
        expect(page.locator(".headline").first).to_contain_text("without 1 random label")
        page.get_by_role("button", name="Record the verdict again").click()
        expect(page.locator("p", has_text="follows")).to_contain_text(again["entry"])
        expect(page.locator("main")).not_to_contain_text("recorded without")
