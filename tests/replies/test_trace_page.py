"""The trace page in Chromium."""

import gzip
import json
import os
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
from inspect_ai.solver import generate, use_tools
from playwright.sync_api import expect

import harness as api
from benchmarks.faults import addresses
from tests.support.agents import echo, inspected, output, say
from tests.support.browser import browser, page, viewer  # noqa: F401
from tests.support.cli import harness, harness_json, table
from tests.support.endpoint import Completion, Endpoint
from tests.support.pages import pairs_verdict
from tests.support.processes import environment

# ruff: noqa: F811

RICH = "# Plan\n\n| a | b |\n|---|---|\n| 1 | **2** |\n\n```python\nx = 1\n```\n\n\\[\\frac{1}{2}\\]\n\n"


def one_run(system, items=({"id": "q", "input": "Why?", "target": "7"},), **options):
    return api.run(api.Task(items=list(items), scorer="exact"), system, **options).runs[0].id


def test_a_reply_is_rendered_at_full_height_and_the_raw_text_is_a_key_away(page):
    text = RICH + "a line\n" * 200 + "$" + "x + " * 99 + "1$"
    run = one_run(lambda prompt: text)
    page.set_viewport_size({"width": 390, "height": 700})
    with viewer() as address:
        page.goto(f"{address}/runs/{run}/items/1")
        reply = page.locator(".output .reply")
        expect(reply.locator("td strong")).to_have_text("2")
        expect(reply.locator("pre")).to_have_text("x = 1")
        above, below = (each.bounding_box() for each in reply.locator("mfrac mn").all())
        assert above["y"] + above["height"] <= below["y"]
        assert reply.evaluate("e => e.scrollHeight - e.clientHeight") == 0
        assert reply.bounding_box()["height"] > 200 * 14
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        page.keyboard.press("r")
        assert reply.inner_text() == text
        page.reload()
        expect(page.get_by_role("button", name="Raw text")).to_have_attribute("aria-pressed", "true")
        page.get_by_role("button", name="Raw text").click()
        expect(reply.locator("table")).to_be_visible()


def test_a_reply_runs_nothing_and_loads_nothing_even_without_the_pages_policy(browser):
    with viewer() as address:
        bait = f"{address}/bait"
        lines = [
            f'<script src="{bait}"></script><img src="{bait}" onerror="document.title = 1">',
            f'</div></main><link rel="prefetch" href="{bait}"><style>* {{ background: url({bait}) }}</style>',
            f"![picture]({bait}) [link](javascript:document.title=1) <{bait}>",
            rf"\(\text{{<img src={bait}>}}\) \(\href{{{bait}}}{{a}}\) \(\style{{position:fixed}}{{a}}\)",
        ]
        run = one_run(lambda prompt: "**Bold**\n\n" + "\n\n".join(lines))
        tab, asked = browser.new_page(bypass_csp=True), []
        tab.on("request", lambda request: asked.append(request.url))
        tab.goto(f"{address}/runs/{run}/items/1", wait_until="networkidle")
        rendered = tab.locator(".output .rendered")
        assert all(line in rendered.inner_text() for line in lines[:3])
        assert rendered.locator("strong").count() == 1
        assert tab.locator(".reply :is(a, img, script, style, link, [style], [href], [id])").count() == 0
        assert tab.title().startswith("Item q")
        assert bait not in asked
        tab.close()


def test_similar_replies_show_their_differences(page):
    same = "The train leaves **Oslo** at {} and arrives in Bergen in the evening."
    entry = pairs_verdict([(same.format("9:15"), same.format("10:15"), "b", "b"), ("Yes", "Never", "b", "b")])
    with viewer() as address:
        page.goto(f"{address}/entries/{entry['entry']}/items/1")
        expect(page.locator("ins")).to_be_hidden()
        page.get_by_role("button", name="Differences").click()
        expect(page.locator("del:visible, ins:visible")).to_have_text(["9", "10"])
        page.goto(f"{address}/entries/{entry['entry']}/items/2")
        expect(page.get_by_role("button", name="Differences")).to_have_count(0)
        assert page.locator(".output").all_inner_texts() == ["Yes", "Never"]


def call(id, city):
    return {"id": id, "type": "function", "function": {"name": "weather", "arguments": {"city": city}}}


def test_each_result_is_beside_its_own_call_in_the_page_and_the_terminal(page):
    turns = [
        {"role": "assistant", "tool_calls": [call("a", "Oslo"), call("b", "Lima"), call("c", "Rome")]},
        {"role": "tool", "tool_call_id": "b", "content": "fog"},
        {"role": "tool", "tool_call_id": "a", "content": "snow"},
        {"role": "tool", "tool_call_id": "z", "content": "stray"},
        {"role": "assistant", "tool_calls": [call("c", "Pune")]},
        {"role": "tool", "tool_call_id": "c", "content": "heat"},
    ]
    passages = ["Plain passage", {"id": "d7", "text": "Keyed passage"}]
    run = one_run(lambda prompt: api.Reply(text="Mixed.", trace=turns, context=passages))
    with viewer() as address:
        page.goto(f"{address}/runs/{run}/items/1")
        for city, result in {"Oslo": "snow", "Lima": "fog", "Pune": "heat", "Rome": "No result"}.items():
            expect(page.locator(".tool", has_text=city)).to_contain_text(result)
        expect(page.locator(".turn", has_text="stray")).to_contain_text("no known call")
        expect(page.locator(".passage .reply")).to_have_text(["Plain passage", "Keyed passage"])
        expect(page.locator(".passage .caption").last).to_contain_text("d7")
    text, order = harness("show", run, "q").stdout, ["Oslo", "snow", "Lima", "fog", "Rome", "Pune", "heat"]
    assert sorted(order, key=text.index) == order


def test_a_real_agents_calls_each_have_their_result_although_its_ids_repeat(page, reference):
    path = reference / "tau-bench" / "gpt-4o-airline.json.gz"
    row = json.loads(gzip.decompress(path.read_bytes()))[0]
    calls = [call for turn in row["traj"] for call in turn.get("tool_calls") or ()]
    results = [turn["content"] for turn in row["traj"] if turn["role"] == "tool"]
    assert len({call["id"] for call in calls}) < len(calls)
    run = harness_json("import", table("tau.jsonl", [row]))["runs"][0]["id"]
    with viewer() as address:
        page.goto(f"{address}/runs/{run}/items/1")
        page.keyboard.press("r")
        expect(page.locator(".tool > .caption code")).to_have_text([c["function"]["name"] for c in calls])
        assert page.locator(".tool .result .reply").all_inner_texts() == results


def test_an_imported_inspect_agent_shows_every_turn_call_and_token(page):
    turns = [output("first thought", "", say("a"), say("b")), output("second thought", "", say("c"))]
    # Inspect runs an event loop of its own, and this thread holds the browser's.
    with ThreadPoolExecutor() as pool:
        solver = [use_tools(echo()), generate()]
        log = pool.submit(inspected, solver, [*turns, output("third thought", "Six.")]).result()
        run = pool.submit(harness_json, "import", log).result()["runs"][0]["id"]
    with viewer() as address:
        page.goto(f"{address}/runs/{run}")
        expect(page.locator("#summary")).to_contain_text("3 calls for 1 sample, 30 tokens in, 15 out")
        page.locator("[data-row]").click()
        expect(page.locator(".tool .result .reply")).to_contain_text(["heard a", "heard b", "heard c"])
        expect(page.locator(".sample .reasoning")).to_contain_text(
            ["first thought", "second thought", "third thought"]
        )


@pytest.mark.parametrize("model", ["direct", "openai/gpt-5", "anthropic/claude-sonnet-4-6"])
def test_a_judges_reasoning_reaches_the_trace_with_answer_a_marked_in_each_order(page, model):
    def judge(request):
        slot = "A" if request.prompt.index("Lima") < request.prompt.index("Quito") else "B"
        return Completion(
            f"Final verdict: [[{slot}]]", reasoning=f"Only Answer {slot} names the **capital**."
        )

    def old(prompt):
        return "Quito"

    def new(prompt):
        return "Lima"

    with (
        Endpoint(judge) as server,
        mock.patch.dict(os.environ, environment() | addresses(server), clear=True),
    ):
        task = api.Task(items=[{"id": "q", "input": "Peru's capital?"}])
        entry = api.run(
            task, [old, new], judge=f"j@{server.url}" if model == "direct" else model
        ).comparison.entry
    with viewer() as address:
        page.goto(f"{address}/entries/{entry}/items/1")
        for first, second, slot in (("old", "new", "B"), ("new", "old", "A")):
            order = page.locator(".judgments section", has_text=f"Shown {first} first")
            expect(order.locator(".badge")).to_have_text([f"Answer A is {first}", f"Answer B is {second}"])
            expect(order.locator(".reasoning strong")).to_have_text("capital")
            expect(order.locator('.reasoning .slot[data-side="candidate"]:visible')).to_have_text(
                f"Answer {slot}"
            )
        expect(page.locator(".sample", has_text="Lima").locator(".badge")).to_have_text(
            ["Answer B with the baseline first", "Answer A with the candidate first"]
        )
    text = harness("show", entry, "q").stdout
    order = ["Answer A is old", "Only Answer B", "Answer A is new", "Only Answer A"]
    assert sorted(order, key=text.index) == order


def test_a_real_judges_words_and_the_candidates_metadata_are_shown(page, reference):
    path = reference / "judgebench" / "o1-mini-2024-09-12.jsonl.gz"
    row = json.loads(gzip.decompress(path.read_bytes()).splitlines()[0])
    assert [each["decision"] for each in row["judgments"]] == ["A>B", "B>A"]
    entry = harness_json("compare", "--pairs", table("pairs.jsonl", [row]))["entry"]
    with viewer() as address:
        page.goto(f"{address}/entries/{entry}/items/1")
        expect(page.locator('.slot[data-side="baseline"]:visible')).to_have_text(
            ["Assistant A", "Assistant B"]
        )
        expect(page.locator(".notes").first).to_contain_text(row["source"])
        expect(page.locator("#labels")).to_contain_text("prefers response_A")


def test_a_target_and_metadata_that_only_the_candidates_log_holds_are_shown(page):
    rows = [{"id": f"q{n}", "input": f"Why {n}?", "output": "So.", "score": n % 2} for n in range(4)]
    richer = (row | {"target": "Because.", "topic": "physics"} for row in rows)
    entry = harness_json("compare", table("old.csv", rows), table("new.csv", richer))["entry"]
    with viewer() as address:
        page.goto(f"{address}/entries/{entry}/items/1")
        for text in (page.inner_text("main"), harness("show", entry, "q0").stdout):
            assert "Because." in text
            assert "physics" in text


def test_the_trace_opens_on_the_sample_that_shows_the_loss(page):
    def log(name, wrong):
        rows = (
            {"id": "q", "input": "Why?", "sample": n, "output": f"{name} try {n}", "score": int(n != wrong)}
            for n in range(4)
        )
        return table(f"{name}.csv", rows)

    entry = harness_json("compare", log("old", None), log("new", 2))["entry"]
    with viewer() as address:
        page.goto(f"{address}/entries/{entry}/items/1")
        expect(page.locator(".output", has_text="new").first).to_contain_text("new try 2")
        expect(page.locator(".output")).to_have_count(8)
        expect(page.get_by_label("Samples").last.locator("[aria-current]")).to_have_text("Sample 2: 0")


def test_a_label_and_its_note_show_in_the_page_and_the_terminal(page):
    entry = pairs_verdict([("Quito", "Lima", "b", "b")] * 2)["entry"]
    note = "<b>Lima</b> is right"
    with viewer() as address:
        page.goto(f"{address}/entries/{entry}/items/1")
        page.get_by_label("Rater").fill("rater-1")
        page.get_by_placeholder("Note").fill(note)
        page.get_by_role("button", name="Candidate").click()
        expect(page.get_by_role("status")).to_contain_text("Saved")
        page.reload()
        texts = page.inner_text("#labels"), harness("show", entry, "p0").stdout
    assert all(each in text for text in texts for each in ("rater-1", "prefers rival", note))
    assert note not in harness("show", entry, "p1").stdout


def test_an_audits_trace_shows_what_each_judge_said(page):
    def strict(item, output):
        return api.judges.Opinion(0.0, "Too **short**.")

    def kind(item, output):
        return api.judges.Opinion(1.0, "Fine.")

    rows = ({"id": f"q{n}", "input": f"Why {n}?", "output": f"So {n}.", "human": n % 2} for n in range(12))
    entry = api.audit(table("graded.csv", rows), judge=[api.judge(strict), api.judge(kind)]).entry
    with viewer() as address:
        page.goto(f"{address}/entries/{entry}/items")
        page.locator("[data-row]").first.click()
        expect(page.locator(".sample .rendered strong")).to_have_text("short")
        expect(page.locator("h2:has-text('Judge kind') + .judgments")).to_contain_text("Fine.")
        expect(page.locator("#labels")).to_contain_text("human")
