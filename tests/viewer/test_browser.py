"""The viewer and the report, as a person meets them."""

# A test names the fixture that is imported for it.
# ruff: noqa: F811

import json
import random
from pathlib import Path

import pytest

import harness as api
from tests.support.browser import browser, page, viewer  # noqa: F401
from tests.support.cli import harness, harness_json, scores, sums
from tests.support.pages import (
    CONTROLS_SPELT,
    MEGABYTE,
    RIGHT_TO_LEFT,
    SCRIPT,
    awkward_verdict,
    pairs_verdict,
)

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=20_000)


def length_trap():
    """The judge picks the longer reply, which is mostly the candidate's. The baseline's is the right one."""
    draw = random.Random(0)
    sizes = [(draw.randint(20, 40), draw.randint(25, 90)) for _ in range(120)]
    rows = [("right " + "a" * a, "wrong " + "b" * b, *["b" if b > a else "a"] * 2) for a, b in sizes]
    return pairs_verdict(rows)


def stored_labels():
    lines = (line for file in Path("logs/labels").glob("*.jsonl") for line in file.read_text().splitlines())
    return list(map(json.loads, lines))


def ready(tab):
    tab.wait_for_selector('#queue[aria-busy="false"]')


def test_the_keyboard_leads_from_the_ledger_to_a_trace(page):
    pairs_verdict([("one", "two", "tie", "tie"), ("three", "a needle", "a", "b"), ("five", "six", "b", "b")])
    with viewer() as address:
        page.goto(address)
        page.keyboard.press("j")
        page.keyboard.press("Enter")
        expect(page.locator(".headline .word")).to_have_text("inconclusive")
        page.get_by_role("link", name="Items").click()
        expect(page.locator("[data-row]")).to_have_text(["Question 2", "Question 1", "Question 0"])
        page.wait_for_load_state()
        page.keyboard.type("/NEEDLE\n")
        expect(page.locator("mark")).to_have_text("needle")
        page.wait_for_load_state()
        page.keyboard.type("j\n")
        expect(page.locator("h1")).to_contain_text("flipped on swap")
        expect(page.locator("h3")).to_have_text(["Shown baseline first", "Shown rival first"])
        expect(page.locator("h3 ~ .notes dd")).to_have_text(["baseline", "rival"])

        page.wait_for_load_state()
        page.get_by_role("button", name="Candidate").click()
        expect(page.get_by_role("status")).to_contain_text("Saved")
    assert [(label["item"], label["value"], label["random"]) for label in stored_labels()] == [
        ("p1", 1, False)
    ]


def test_fifty_labels_by_keyboard_overturn_a_withheld_verdict(page):
    assert length_trap()["verdict"] == "withheld"
    with viewer() as address:
        page.goto(f"{address}/entries/latest")
        page.get_by_role("link", name="Start labelling").click()
        ready(page)
        page.get_by_label("Rater").fill("tester")
        page.keyboard.press("Enter")
        record, keys = page.get_by_role("button", name="Record the corrected verdict"), []
        expect(record).to_be_disabled()
        for _ in range(50):
            left = page.text_content('[aria-busy="false"] #left')
            keys.append("1" if left.startswith("right") else "2")
            page.keyboard.press(keys[-1])
        expect(page.locator("#count")).to_contain_text("50 labelled: they settle it")
        assert 10 < keys.count("1") < 40
        assert [(label["rater"], label["value"]) for label in stored_labels()] == [("tester", 0)] * 50
        record.click()
        expect(page.locator(".headline .word")).to_have_text("worse")
        expect(page.locator("figure").first).to_contain_text("Label-corrected")
    assert [entry["verdict"] for entry in harness_json("ledger")["entries"]] == ["withheld", "worse"]


def test_keys_typed_faster_than_cards_arrive_land_in_turn(page):
    entry = length_trap()["entry"]
    with viewer() as address:
        page.goto(f"{address}/entries/{entry}/label")
        ready(page)
        page.evaluate(
            """for (const key of "12t1u2tuu1")
                 document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }))"""
        )
        ready(page)
        expect(page.locator("#count")).to_have_text("4 of 50 labelled")
        final = {label["item"]: label.get("value") for label in stored_labels()}
        # Taking them back shows each card again, so its sides can be read.
        for key in reversed("12t1"):
            page.keyboard.press("u")
            ready(page)
            item = "p" + page.text_content("#question").split()[1]
            picked = {"1": "#left", "2": "#right"}.get(key)
            assert final[item] == (page.text_content(picked).startswith("wrong") if picked else 0.5)


def test_a_label_that_cannot_be_saved_keeps_its_card(page):
    entry = length_trap()["entry"]
    with viewer() as address:
        page.goto(f"{address}/entries/{entry}/label")
        ready(page)
        question = page.text_content("#question")
    page.keyboard.press("1")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    assert page.text_content("#question") == question
    expect(page.locator("#count")).to_have_text("0 of 50 labelled")


def test_awkward_replies_are_text_and_fit_a_narrow_window(page):
    entry = awkward_verdict()["entry"]
    harness("report", "--out", "report.html")
    page.set_viewport_size({"width": 360, "height": 700})

    def read(address):
        page.goto(address)
        assert page.title() != "ran"
        assert page.locator("main img, main script").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        return page.text_content("main")

    with viewer() as address:
        verdict = f"{address}/entries/{entry}"
        for text in map(read, (f"{verdict}/items", Path("report.html").absolute().as_uri())):
            assert all(each in text for each in (SCRIPT, RIGHT_TO_LEFT, CONTROLS_SPELT, MEGABYTE[:300]))
        assert page.locator(".text", has_text=RIGHT_TO_LEFT).evaluate("e => e.matches(':dir(rtl)')")
        assert all(SCRIPT in read(each) for each in (address, verdict, f"{verdict}/items/1"))
        assert MEGABYTE in read(f"{verdict}/items/4")
        page.goto(f"{verdict}/label")
        cards = ""
        for _ in range(4):
            cards += page.text_content('[aria-busy="false"] #card')
            page.keyboard.press("t")
        assert all(each in cards for each in (SCRIPT, RIGHT_TO_LEFT, CONTROLS_SPELT, MEGABYTE))


def test_a_run_in_progress_updates_by_itself(page):
    log = Path(harness_json("run", sums(10), "-m", "mock")["runs"][0]["log"])
    lines = log.read_bytes().splitlines(keepends=True)
    log.write_bytes(b"".join(lines[:11]) + lines[11][:20])
    with viewer() as address:
        page.goto(f"{address}/runs/{log.stem}")
        expect(page.locator("#summary")).to_contain_text("in progress0 of 10 samples")
        with log.open("ab") as file:
            file.write(b"".join(lines[11:])[20:])
        expect(page.locator(".tiles")).to_contain_text("10/10")
        expect(page.locator("#summary")).not_to_contain_text("in progress")


def test_a_result_in_a_notebook_styles_nothing_but_itself(page):
    result = api.compare(scores("old.csv", [0, 1] * 20), scores("new.csv", [1] * 40))
    notebook = (
        "<h2>a</h2><p class='quiet text good'>b</p><table><tr><td>c</table><a href=#>d</a><code>e</code>"
    )
    styles = """[...document.querySelectorAll("#own, #own *")].map((element) => {
        const style = getComputedStyle(element);
        return [...style].map((name) => style.getPropertyValue(name)).join();
    })"""
    page.set_content(f"<div id=own>{notebook}</div>")
    before = page.evaluate(styles)
    page.set_content(f"<div id=own>{notebook}</div>{result._repr_html_()}")
    assert page.evaluate(styles) == before
    expect(page.locator(".headline .word")).to_have_css("text-transform", "uppercase")
