"""The viewer and the report, as a person meets them."""

# A test names the fixture that is imported for it.
# ruff: noqa: F811

from pathlib import Path

import harness as api
from tests.support.browser import browser, page, patient_expect, viewer  # noqa: F401
from tests.support.cli import harness, harness_json, scores, sums
from tests.support.pages import (
    CONTROLS_SPELT,
    MEGABYTE,
    RIGHT_TO_LEFT,
    SCRIPT,
    awkward_verdict,
    pairs_verdict,
)

expect = patient_expect()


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


def test_awkward_replies_are_text_and_fit_a_narrow_window(page):
    entry = awkward_verdict()["entry"]
    harness("report", "--out", "report.html")
    page.set_viewport_size({"width": 360, "height": 700})

    def read(address):
        page.goto(address)
        assert page.title() != "ran"
        assert page.locator("main img, main script:not([src^='/static/'])").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        return page.text_content("main")

    with viewer() as address:
        verdict = f"{address}/entries/{entry}"
        for text in map(read, (f"{verdict}/items", Path("report.html").absolute().as_uri())):
            assert all(each in text for each in (SCRIPT, RIGHT_TO_LEFT, CONTROLS_SPELT, MEGABYTE[:300]))
        assert page.locator(".text", has_text=RIGHT_TO_LEFT).evaluate("e => e.matches(':dir(rtl)')")
        assert all(SCRIPT in read(each) for each in (address, verdict, f"{verdict}/items/1"))
        assert MEGABYTE in read(f"{verdict}/items/4")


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


def test_no_column_of_a_suite_or_a_gate_is_out_of_sight_on_a_phone(page):
    tasks, systems = (
        [sums(20, "first.csv"), sums(25, "second.csv")],
        ["mock:accuracy=0.5", "mock:accuracy=0.9"],
    )
    api.run(tasks, systems, guards={"characters": "20%"}, at_least={"score": 0.1}, gate="better")
    page.set_viewport_size({"width": 390, "height": 800})
    with viewer() as address:
        for entry in harness_json("ledger")["entries"][1:]:
            page.goto(f"{address}/entries/{entry['id']}")
            hidden = page.locator(".table").evaluate_all("all => all.map(e => e.scrollWidth - e.clientWidth)")
            assert set(hidden) == {0}


def test_a_formula_that_is_wider_than_paper_is_printed_whole(page):
    wide = "$$\\frac{" + " + ".join(f"a_{{{n}}}" for n in range(60)) + "}{2}$$"
    pairs_verdict([(f"{wide}\n\nSo $x^2$.", "No.", "a", "a")])
    with viewer() as address:
        page.goto(f"{address}/entries/latest/items/1")
        page.emulate_media(media="print")
        assert page.locator(".reply").evaluate_all("all => all.every(e => e.scrollWidth <= e.clientWidth)")
        assert "a_{59}" in page.locator("math").first.evaluate("e => getComputedStyle(e, '::after').content")
        assert page.locator("math msup").is_visible()
