"""An audit's page in a browser: each figure opens the cases that it counts, and none that is kept aside."""

# A test names the fixture that is imported for it.
# ruff: noqa: F811

import gzip
import json
import re

import pytest

import harness
from tests.support.audits import planted_pairs, planted_samples
from tests.support.browser import browser, page, viewer  # noqa: F401
from tests.support.cli import table

expect = pytest.importorskip("playwright.sync_api").expect


def linked_counts(page, address):
    """Each count on an audit's page that is a link, by where it leads."""
    page.goto(address)
    links = page.locator('a[href*="judge="]').evaluate_all(
        "links => links.map(a => [a.getAttribute('href'), (a.querySelector('text') ?? a).textContent])"
    )
    counts = ((href, re.fullmatch(r"\s*(\d+)( pairs?| samples?)?\s*", text)) for href, text in links)
    return [(href, int(found[1])) for href, found in counts if found]


def listed(page, address):
    page.goto(address)
    return page.locator("[data-row]").all_text_contents()


def test_every_count_of_two_long_named_judges_opens_as_many_pairs(page):
    names = [f"mock:position=0.1,length=0.1,noise=0.15,seed={seed}" for seed in (1, 2)]
    entry = harness.audit(planted_pairs(50), judge=names, probes=0).entry
    with viewer() as address:
        counts = linked_counts(page, f"{address}/entries/{entry}")
        text = page.locator("main").inner_text()
        forest = page.locator("figure", has_text="Accuracy against the labels").text_content()
        counts = [each for each in counts if "seed%3D2" in each[0]]
        assert len(counts) >= 6
        assert [len(listed(page, address + href)) for href, _ in counts] == [number for _, number in counts]
    assert ("judge 1" in forest, "judge 2" in forest, all(name in text for name in names)) == (True,) * 3
    assert not re.search("`|--json", text)


def test_wrong_fails_on_triviaqa_can_be_read_but_not_those_kept_aside(page, reference):
    lines = gzip.decompress((reference / "graded-replies/triviaqa.jsonl.gz").read_bytes()).splitlines()
    rows = [
        {key: line[key] for key in ("id", "input", "output")}
        | {
            "human": line["correct"],
            "judge": any(t.lower() in line["output"].lower() for t in line["target"]),
        }
        for line in map(json.loads, lines[:600])
    ]
    wrong = {row["input"] for row in rows if row["human"] and not row["judge"]}
    result = harness.audit(table("trivia.jsonl", rows))
    assert result.judges[0].classifier.false_negatives == len(wrong)
    with viewer() as address:
        page.goto(f"{address}/entries/{result.entry}")
        link = page.locator("tr", has_text="open: wrong fail").get_by_role("link")
        number = int(link.inner_text().split()[0])
        link.click()
        expect(page.locator("[data-row]")).to_have_count(number)
        shown = {text.strip() for text in page.locator("[data-row]").all_text_contents()}
    assert 0 < number < len(wrong)
    assert all(any(" ".join(question.split()).startswith(text[:40]) for question in wrong) for text in shown)


def test_an_audit_of_grades_plots_grades_and_adds_no_unfinished_run(page):
    entry = harness.audit(planted_samples(40), judge="mock:noise=0.1").entry
    with viewer() as address:
        page.goto(f"{address}/entries/{entry}")
        plot = page.locator("figure", has_text="against length").text_content()
        page.goto(f"{address}/runs")
        expect(page.locator("[data-row]")).to_have_count(1)
        assert "unfinished" not in page.locator("main").inner_text()
    assert ("mean grade" in plot, "pass" in plot.lower()) == (True, False)
