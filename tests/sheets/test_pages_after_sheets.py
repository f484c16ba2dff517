"""What the browser shows once sheets are read."""

import ast
import gzip
import json

import pytest

from tests.support.browser import browser, page, viewer  # noqa: F401
from tests.support.cli import harness, harness_json, table
from tests.support.sheets import as_excel_saves, candidate_wins, filled, rightly, rows_of, save, verdict


def test_a_corrected_verdict_and_the_one_before_it_lead_to_each_other(page):  # noqa: F811
    old = verdict([f"1.{n}" for n in range(1, 61)])["entry"]
    harness("label", "--items", 60)
    rows = [row | {"id": as_excel_saves(row["id"]), "label": rightly(row)} for row in rows_of("labels.csv")]
    new = harness_json("label", "--read", save("labels.xlsx", rows), "--note", "From a workbook")["entry"]
    wins = sum(candidate_wins(f"1.{n}") for n in range(1, 61)) / 60
    with viewer() as address:
        page.goto(f"{address}/entries/{old}")
        assert not page.get_by_role("link", name="Start labelling").count()
        page.locator(".headline", has_text="superseded").get_by_role("link", name=new).click()
        page.wait_for_url(f"**/entries/{new}")
        assert {f"{wins:.1%}", "workbook"} <= set(page.inner_text("main").split())
        page.locator("p", has_text="follows").get_by_role("link", name=old).click()
        page.wait_for_url(f"**/entries/{old}")


def test_the_notes_of_two_unnamed_copies_of_a_sheet_both_show_on_the_trace(page):  # noqa: F811
    entry = verdict(["007"])["entry"]
    harness("label")
    for name in ("first", "second"):
        (row,) = rows_of(filled("labels.csv"))
        harness("label", "--read", save(f"{name}.xlsx", [row | {"id": 7, "note": f"<b>{name} note</b>"}]))
    with viewer() as address:
        page.goto(f"{address}/entries/{entry}/items/1")
        text = page.inner_text("main")
    assert all(f"{name}.xlsx" in text and f"<b>{name} note</b>" in text for name in ("first", "second"))


def test_mt_benchs_votes_through_sheets_give_the_published_agreement_and_its_disputes(reference, page):  # noqa: F811
    folder = reference / "alt-test" / "mtbench"
    votes = json.loads((folder / "human_annotations.json").read_text())
    pairs = [
        {"id": id, "input": id, "a_first": "a", "b_first": "a"}
        | {f"output_{s}": f"{s}: {ast.literal_eval(item[f'conversation_{s}'])[-1]['content']}" for s in "ab"}
        for id, item in json.loads(gzip.decompress((folder / "prompts.json.gz").read_bytes())).items()
    ]
    entry = harness_json("compare", "--pairs", table("pairs.jsonl", pairs))["entry"]
    team = [word for rater in votes for word in ("--rater", rater)]
    files = harness_json("label", *team, "--overlap", 1, "--items", 120, "--out", "votes.xlsx")["files"]
    for name, own in zip(files, votes.values(), strict=True):

        def vote(row, own=own):
            sides = {f"model_{row[side][0]}": side for side in ("left", "right")}
            return sides.get(own.get(row["id"]), own.get(row["id"]))

        filled(name, vote)
    harness("label", "--read", *files)
    agreement = harness_json("agree", entry)
    assert (agreement["raters"], agreement["items"]) == (3, 120)
    assert agreement["raw"]["rate"]["value"] == pytest.approx(0.6591, abs=5e-5)
    disputed = sum(len({own[p["id"]] for own in votes.values() if p["id"] in own}) > 1 for p in pairs)
    assert harness_json("show", entry, "--only", "disputed")["found"] == disputed
    with viewer() as address:
        page.goto(f"{address}/entries/{agreement['entry']}")
        assert "65.9%" in page.inner_text("main")
        page.get_by_role("link", name="raters differ").click()
        page.wait_for_url(f"**/entries/{entry}/items?show=disputed")
        assert str(disputed) in page.inner_text("main").split()
