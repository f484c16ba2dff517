"""What the pages say of verdicts and runs, their plots, and how they print."""

# A test names the fixture that is imported for it.
# ruff: noqa: F811

import os
import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness as api
from harness.render.names import told_apart
from tests.support.browser import browser, page, patient_expect, viewer  # noqa: F401
from tests.support.cli import essays, harness, harness_json, scores, sums, table
from tests.support.endpoint import Endpoint, Error
from tests.support.published import bbh

expect = patient_expect()


def test_preferences_on_graded_items_are_a_win_rate_on_their_own_axis(page):
    def graded(name, lift):
        rows = ({"id": n, "input": f"Q{n}", "output": name, "judge": n % 5 + lift} for n in range(100))
        return table(f"{name}.csv", rows)

    labels = table("labels.csv", ({"id": n, "human": "ab"[n % 4 > 0]} for n in range(100)))
    harness("compare", graded("old", 1), graded("new", 3), "--labels", labels)
    with viewer() as address:
        page.goto(address)
        expect(page.locator(".figure")).to_contain_text("wins 75.0%")
        page.locator("[data-row]").click()
        wins, grades = page.locator("figure").nth(0), page.locator("figure").nth(1)
        expect(wins).to_contain_text("75.0%")
        expect(wins).to_contain_text("pairs won")
        expect(grades).to_contain_text("+2.000")
        expect(grades).not_to_contain_text("Label-corrected")
        expect(page.locator(".tiles")).to_contain_text("Preferred by people75.0%")


def test_only_a_verdict_on_the_same_question_supersedes(page):
    old, new = scores("old.csv", [0, 1] * 30), scores("new.csv", [1] * 60)
    first = harness_json("compare", old, new)["entry"]
    harness("compare", new, old)
    harness("compare", old, new, "--metric", "pass@1")
    with viewer() as address:
        page.goto(f"{address}/entries/{first}")
        expect(page.locator(".headline .word")).to_have_text(["better"])
        expect(page.locator("main")).not_to_contain_text("later verdict")
        later = harness_json("compare", old, new, "--level", 0.9999999999)["entry"]
        page.goto(address)
        expect(page.locator(".line", has_text="superseded")).to_contain_text(
            f"{first} · superseded by {later}"
        )
        page.goto(f"{address}/entries/{first}")
        page.get_by_role("link", name="Read the later verdict").click()
        expect(page).to_have_url(f"{address}/entries/{later}")
    harness("report", first, "--out", "report.html")
    page.goto(Path("report.html").absolute().as_uri())
    expect(page.locator(".headline .word")).to_have_text(["superseded", "better"])


def test_an_off_plan_verdict_says_so_in_the_ledger_and_in_its_report(page):
    harness("ledger", "register", sums(80), "--attempts", 1, "--falsified-if", "it is no better")
    result = harness_json(
        "run", "sums.csv", "-m", "mock:accuracy=0.3", "-m", "mock:accuracy=0.9", "--level", 0.8
    )
    assert result["comparison"]["verdict"] == "better"
    with viewer() as address:
        page.goto(address)
        expect(page.locator(".line").first).to_contain_text("off plan")
        expect(page.locator(".line .pill").first).to_have_class("pill caution")
    harness("report", "--out", "report.html")
    page.goto(Path("report.html").absolute().as_uri())
    expect(page.locator(".headline .word")).to_have_text(["better", "off plan"])


def test_a_run_whose_judge_failed_says_how_many_were_judged_and_why(page):
    def judge(request):
        return Error(400, "the judge is down") if re.search(r"topic \d\.", request.prompt) else "[[A]]"

    with Endpoint(judge) as server:
        flags = ["-m", "mock:seed=1", "-m", "mock:seed=2", "--judge", f"judge@{server.url}", "--retries", 0]
        runs = harness_json("run", essays(40), *flags, status=3)["runs"]
    with viewer() as address:
        for run in runs:
            page.goto(f"{address}/runs/{run['id']}")
            expect(page.locator(".tiles")).to_contain_text("Judged30/40")
            expect(page.locator(".tiles")).not_to_contain_text("Scored")
            expect(page.locator("#summary")).to_contain_text("the judge is down")
            expect(page.get_by_role("link", name="Failed 10")).to_be_visible()
            page.get_by_role("link", name="20 calls: error").click()
            expect(page.locator(".found")).to_contain_text("10 items, with 20 calls")
    assert "30 of 40 pairs" in harness("show", runs[0]["id"]).stdout


@contextmanager
def running(*arguments):
    with subprocess.Popen(
        [sys.executable, "-m", "harness", *map(str, arguments)], stdout=subprocess.DEVNULL
    ) as run:
        try:
            yield run
        finally:
            run.kill()


def test_a_runs_state_is_whether_a_command_is_at_work_on_it(page):
    asked, release, is_down = threading.Event(), threading.Event(), True

    def model(request):
        if int(request.prompt.split()[2]) < 6:
            return "0"
        if is_down:
            return Error(400, "down")
        asked.set()
        release.wait(60)
        return "0"

    with Endpoint(model) as server, viewer() as address:
        command = ["run", sums(10), "-m", f"model@{server.url}", "--scorer", "numeric", "--retries", 0]
        log = Path(harness_json(*command, status=3)["runs"][0]["log"])
        is_down = False
        with running(*command) as again:
            assert asked.wait(60)
            os.utime(log, (0, 0))
            page.goto(f"{address}/runs")
            expect(page.locator(".pill")).to_have_text("in progress")
            page.locator("[data-row]").click()
            expect(page.locator(".step")).to_contain_text("in progress10 of 10 samples, of which 4 failed")
            expect(page.get_by_role("link", name="Failed 4")).to_be_visible()
            release.set()
            assert again.wait(60) == 0
        expect(page.locator(".step")).to_have_count(0)
        expect(page.locator(".tiles")).to_contain_text("10/10")
        expect(page.get_by_label("Filters")).to_have_text("All 10 Wrong 9 Failed 0 Not yet asked 0")
        expect(page.locator(".item", has_text="Failed")).to_have_count(0)


def test_a_run_that_has_just_stopped_short_is_not_in_progress(page):
    harness("run", sums(10), "-m", "mock", "--max-calls", 4, status=3)
    early = harness_json("run", sums(300), "-m", "mock:accuracy=0", "-m", "mock:accuracy=1", "--stop-early")[
        "runs"
    ][0]
    with viewer() as address:
        page.goto(f"{address}/runs")
        expect(page.locator(".pill")).to_have_text("unfinished")
        page.goto(f"{address}/runs/{early['id']}")
        size = early["items"]
        expect(page.get_by_label("Filters")).to_have_text(f"All {size} Wrong {size} Failed 0 Not yet asked 0")


def test_history_is_plotted_and_a_point_opens_its_run(page):
    runs = [api.run(sums(150), f"mock:accuracy={a},seed={n}").runs[0] for n, a in enumerate([0.9, 0.9, 0.4])]
    with viewer() as address:
        page.goto(address)
        page.get_by_role("link", name="History").click()
        plot = page.get_by_label("score by commit")
        expect(plot.locator(".guide")).to_have_count(1)
        heights = [float(dot.get_attribute("cy")) for dot in plot.locator("circle").all()]
        assert heights[2] > max(heights[:2])
        with page.expect_download() as saved:
            page.get_by_role("link", name="Save SVG").first.click()
        assert "score by commit" in Path(saved.value.path()).read_text()
        plot.locator("circle").last.click()
        expect(page.locator(".about")).to_contain_text(runs[2].id)


@pytest.mark.parametrize("costs", [(0.001, 0.004), (0.00001, 0.001, 0.1)])
def test_quality_is_plotted_against_cost(page, costs):
    api.run(sums(60), [f"mock:accuracy={0.2 + 0.35 * n:g},cost={cost}" for n, cost in enumerate(costs)])
    with viewer() as address:
        page.goto(f"{address}/entries/latest")
        dots = page.get_by_label("Quality against cost").locator("a:has(circle):not(:has(text))")
        boxes = {dot.text_content(): dot.bounding_box() for dot in dots.all()}
    ordered = [boxes[name] for name in sorted(boxes)]
    assert len(ordered) == len(costs)
    assert all(b["x"] > a["x"] + 100 and b["y"] < a["y"] for a, b in pairwise(ordered))


@given(
    st.lists(
        st.text("ab-1", max_size=12).map(lambda text: "x" * 9 + "y" * 9 + "-".join(text) * 3 + "z" * 30),
        unique=True,
    ),
    st.integers(12, 60),
)
def test_names_that_differ_are_never_shortened_to_one(names, limit):
    assert len(set(told_apart(names, limit).values())) == len(names)


def test_long_names_are_told_apart_at_the_width_of_a_phone(page):
    long = "an-organisation/a-model-with-a-long-name-{}-instruct-quantised-and-merged-final-version"
    rows = [{"id": n, "output": "x", "score": n % 2, "subject": long.format(n % 3)} for n in range(60)]
    files = [table(long.format(n).replace("/", "-") + ".csv", rows) for n in (7, 13, 70)]
    steps = ({"checkpoint": long.format(n), "loss": 1 / n, "metric": n / 9} for n in range(1, 5))
    results = [
        api.compare(*files),
        api.compare(*files[:2]),
        api.diagnose("checkpoints", table("c.csv", steps)),
    ]
    page.set_viewport_size({"width": 390, "height": 800})
    with viewer() as address:
        for result, title, size in zip(
            results, ["Leaderboard", "Difference by slice", "Loss by checkpoint"], [3, 3, 4], strict=True
        ):
            page.goto(f"{address}/entries/{result.entry}")
            texts = (
                page.get_by_label(title, exact=True)
                .locator(".label, .tick.middle, .tick.end")
                .filter(has_text="…")
            )
            assert len({text.evaluate("e => e.firstChild.data") for text in texts.all()}) == size
            assert all(text.evaluate("e => e.getBoundingClientRect().right") < 376 for text in texts.all())
        page.goto(f"{address}/runs")
        assert len(set(page.locator("[data-row]").all_inner_texts())) == 3


def test_pages_are_worded_for_the_page_and_fit_paper(page, reference):
    def part(row):
        return f"{row['task']} {int(row['id'].rpartition('-')[2]) % 4}"

    files = [bbh(reference, style, 3, part=part)[0] for style in ("direct", "reasoned")]
    entry = api.diagnose("slices", api.compare(*files)).entry
    assert "--json has" in harness("show", entry).stdout
    harness("report", "--all", "--out", "all.html")
    with viewer() as address:
        for url in (
            f"{address}/entries/{entry}/label",
            f"{address}/entries/{entry}",
            Path("all.html").absolute().as_uri(),
        ):
            page.goto(url)
            words = page.evaluate(
                "[...document.querySelectorAll('main :is(p, dd, summary)')].map(e => e.textContent).join()"
            )
            assert not re.search(r"--json has|`|\ba [aeio]", words)
    # Whatever cannot be broken must fit a sheet, or it leaves the one before it empty.
    page.emulate_media(media="print")
    tallest = page.evaluate(
        """Math.max(...[...document.querySelectorAll("main *")]
             .filter((e) => e.matches("figure > svg") || getComputedStyle(e).breakInside == "avoid")
             .map((e) => e.getBoundingClientRect().height))"""
    )
    assert tallest < 700
    assert page.locator("details svg").first.evaluate("e => e.checkVisibility()")
