"""From a figure to its items, in a browser, by command and in Python. Counts come from the data itself."""

# A test names the fixture that is imported for it.
# ruff: noqa: F811

import csv
import json
import shlex
from collections import Counter
from pathlib import Path

import pytest

import harness as api
from tests.support.audits import planted_samples
from tests.support.browser import browser, page, patient_expect, viewer  # noqa: F401
from tests.support.cli import harness, harness_json, refusal, scores, sums, table
from tests.support.published import alpaca_eval, bbh, cruxeval, lines

expect = patient_expect()


def found(tab, size):
    expect(tab.locator("#found")).to_have_text(f"{size:,} item{'s' * (size != 1)}")


def choose(menu, value):
    """A menu acts once its page's script has loaded."""
    menu.wait_for()
    menu.page.wait_for_load_state()
    menu.select_option(value)


def listed_ids(*arguments):
    return [row["item"]["id"] for row in harness_json("show", *arguments)["items"]]


def exported(tab):
    with tab.expect_download() as download:
        tab.get_by_role("link", name="CSV").click()
    with Path(download.value.path()).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_slice_opens_its_items_everywhere(page, reference):
    (direct, before), (reasoned, after) = bbh(reference, "direct", 4), bbh(reference, "reasoned", 4)
    entry = harness_json("compare", direct, reasoned)["entry"]
    inside = [(old, new) for old, new in zip(before, after, strict=True) if old["task"] == "word_sorting"]
    lost = {old["id"] for old, new in inside if old["score"] > new["score"]}
    with viewer() as address:
        page.goto(f"{address}/entries/{entry}")
        page.locator("svg a", has_text="task: word_sorting").click()
        found(page, len(inside))
        page.get_by_role("link", name=f"Lost {len(lost)}", exact=True).click()
        found(page, len(lost))
        assert page.url.endswith("/items?show=lost&where=task%3Dword_sorting")
        assert {row["id"] for row in exported(page)} == lost
        choose(page.locator("[name=where]").first, "")
        found(page, sum(old["score"] > new["score"] for old, new in zip(before, after, strict=True)))
    assert set(listed_ids(entry, "--only", "lost", "--where", "task=word_sorting")) == lost
    rows = api.items(entry, only="lost", where={"task": "word_sorting"}).to_rows()
    assert {(row["id"], row["score_a"], row["score_b"]) for row in rows} == {(id, 1, 0) for id in lost}


def test_among_57_slices_the_worst_shows_and_each_can_be_opened(page):
    topics = [f"topic {n:02}" for n in range(57) for _ in range(12 + (n < 56))]
    rows = [{"id": n, "topic": topic, "score": n % 2} for n, topic in enumerate(topics)]
    worse = [row | {"score": 0} if row["topic"] == "topic 56" else row for row in rows]
    entry = harness_json("compare", table("old.csv", rows), table("new.csv", worse))["entry"]
    with viewer() as address:
        page.goto(f"{address}/entries/{entry}")
        slices = page.locator("svg a", has_text="topic:")
        expect(slices.first).to_contain_text("topic 56n = 12")
        expect(slices.first).to_contain_text("-50.0")
        expect(slices.last).to_be_hidden()
        page.get_by_text("33 more slices").click()
        assert len(set(slices.locator("title").all_text_contents())) == 57
        slices.last.click()
        found(page, 13)
    assert "topic: topic 56" in harness("diagnose", "slices", entry).stdout


def test_a_range_of_numbers_is_a_slice_too():
    rows = [{"id": n, "size": n / 7, "score": n % 2} for n in range(100)]
    diagnosis = api.diagnose("slices", table("run.csv", rows))
    sizes = [api.items(diagnosis, where=f"size={each.value}").found for each in diagnosis.slices.slices]
    assert sizes == [25] * 4
    assert api.items("run.csv", where="size=1 to 2").found == 8


def test_what_only_the_candidates_log_holds_is_shown_and_filtered(page):
    old = table("old.csv", ({"id": n, "input": f"Q{n}", "output": "x", "score": 1} for n in range(12)))
    rows = ({"id": n, "output": "y", "score": 0, "target": f"T{n}", "lang": "ab"[n % 2]} for n in range(12))
    entry = harness_json("compare", old, table("new.csv", rows))["entry"]
    with viewer() as address:
        page.goto(f"{address}/entries/{entry}/items")
        page.get_by_label("Slice").select_option("lang=b")
        found(page, 6)
        expect(page.locator(".item").first).to_contain_text("target T1")
        page.locator("[data-row]").first.click()
        expect(page.locator("main")).to_contain_text("T1")
        expect(page.locator(".notes > div", has_text="lang")).to_contain_text("b")


def test_a_broken_guard_leads_to_the_items_that_lost_its_measure(page):
    def cited(item, output):
        return not (output.endswith("!") and int(item.id[1:]) % 4 == 0)

    systems = [api.System(name="old", model=lambda prompt: "1"), api.System(name="new", model=lambda p: "1!")]
    measures = {"correct": "numeric", "cited": cited}
    result = api.run(
        sums(80), systems, measures=measures, guards={"cited": 0.02}, gate="not-worse", margin=0.1
    )
    words = shlex.split(result.comparison.step.command)
    assert words[:5] == ["harness", "view", result.comparison.entry, "--measure", "cited"]
    assert set(listed_ids(*words[2:])) == {f"q{n}" for n in range(0, 80, 4)}
    with viewer() as address:
        page.goto(f"{address}/entries/latest")
        expect(page.get_by_label("Difference by measure")).to_contain_text("-25.0")
        page.get_by_role("link", name="Read them").click()
        found(page, 20)
        expect(page.locator(".sides .caption span").nth(1)).to_have_text("cited 0")
        page.goto(f"{address}/runs/{result.runs[1].id}")
        page.get_by_label("Score by measure").get_by_role("link", name="cited").click()
        page.get_by_role("link", name="Wrong 20").click()
        found(page, 20)


def test_a_cell_of_a_confusion_matrix_opens_as_many_cases(page, reference):
    entry = harness_json("audit", reference / "judgebench/o1-mini-2024-09-12.jsonl.gz")["entry"]
    with viewer() as address:
        page.goto(f"{address}/entries/{entry}")
        cells = page.locator("svg a:has(.count)")
        sizes = [int(text) for text in cells.locator(".count").all_text_contents()]
        assert len(sizes) >= 4
        for number, size in enumerate(sizes):
            cells.nth(number).click()
            found(page, size)
            page.go_back()
        page.goto(f"{address}/entries/{entry}/items?show=disagreed")
        page.locator("[data-row]").first.click()
        expect(page.locator(".judgments section")).to_have_count(2)


@pytest.mark.slow
def test_an_audits_list_holds_its_mistakes_but_no_case_that_is_kept_aside():
    audit = api.audit(planted_samples(200), judge="mock:noise=0.4", probes=0)
    with Path("samples.csv").open(newline="") as file:
        truth = {row["id"]: row["human"] == "True" for row in csv.DictReader(file)}
    shown = api.items(audit).items
    assert 70 < len(shown) < 130
    wrong_passes = {row.item.id for row in shown if row.answers[0].value >= 0.5 and not truth[row.item.id]}
    assert wrong_passes == set(listed_ids(audit.entry, "--pick", "pass", "--labelled", "fail")) != set()
    aside = min(truth.keys() - {row.item.id for row in shown})
    assert "kept aside" in refusal("show", audit.entry, aside)
    assert aside not in listed_ids(audit.entry, "--search", aside)


def test_a_leaderboard_says_which_pairs_are_separated_and_opens_each(page, reference):
    files, passes = zip(
        *(cruxeval(reference, m) for m in ("codellama-7b", "mistral-7b", "gpt-4-0613")), strict=True
    )
    assert "gpt-4-0613 beats codellama-7b, mistral-7b" in harness("compare", *files).stdout
    leads = {id: sum(own) - sum(passes[1][id]) for id, own in passes[2].items()}
    with viewer() as address:
        page.goto(f"{address}/entries/latest")
        expect(page.get_by_role("row", name="codellama-7b against mistral-7b")).to_contain_text(
            "not separated"
        )
        page.get_by_role("link", name="gpt-4-0613 against mistral-7b").click()
        page.get_by_role("link", name=f"Won {sum(lead > 0 for lead in leads.values())}", exact=True).click()
        page.locator("[data-row]").first.click()
        expect(page.locator(".samples h2")).to_contain_text(["mistral-7b", "gpt-4-0613"])
        page.locator(".crumb a").click()
        choose(page.get_by_label("Baseline"), "")
        page.get_by_label("Filters").get_by_text("Wrong").click()
        found(page, sum(not all(own) for own in passes[2].values()))
    lost = listed_ids("latest", "--pair", "mistral-7b", "--pair", "gpt-4-0613", "--only", "lost")
    assert set(lost) == {id for id, lead in leads.items() if lead < 0}


def test_any_two_systems_of_a_judged_leaderboard_can_be_read_either_way(reference):
    names = "gpt-3.5-turbo-1106", "FuseChat-Llama-3.1-8B-Instruct"
    (first, weak), (second, strong) = (alpaca_eval(reference, name) for name in names)
    base = harness_json("compare", "--pairs", first, "--pairs", second)["baseline"]

    def won(*pair):
        return {row.item.input for row in api.items(pair=pair, only="won").items}

    assert won(base, names[1]) == {text for text, share in strong.items() if share > 0.5}
    assert won(names[0], base) == {text for text, share in weak.items() if share < 0.5}
    assert won(*names) == {text for text, share in strong.items() if share > weak[text] + 1e-9}


def test_a_lost_item_shows_samples_that_lost(page, reference):
    (old, before), (new, after) = cruxeval(reference, "codellama-13b"), cruxeval(reference, "codellama-34b")
    lost = api.items(api.compare(old, new), only="lost").items
    assert {row.item.id for row in lost} == {id for id in before if sum(after[id]) < sum(before[id])}
    for row in lost:
        first, second = (answer.sample.sample for answer in row.answers)
        assert (before[row.item.id][first], after[row.item.id][second]) == (True, False)
    last = lost[-1]
    with viewer() as address:
        page.goto(f"{address}/entries/latest/items?show=lost&q={last.item.id}")
        expect(page.locator(f"#item-{last.number}")).to_contain_text(
            f"{sum(after[last.item.id])} of 10 right"
        )


@pytest.mark.parametrize("of_a_run", [False, True])
def test_a_finding_of_contamination_opens_its_items(page, reference, of_a_run):
    asked = [row["question"] for row in lines(reference / "gsm8k/test.jsonl")[:40]]
    Path("web.txt").write_text("\n".join(asked[5:12]))
    rows = [{"id": f"g{n}", "input": text, "target": 1} for n, text in enumerate([*asked, asked[20]])]
    source = table("gsm.jsonl", rows)
    source = harness_json("run", source, "-m", "mock")["runs"][0]["id"] if of_a_run else source
    entry = harness_json("diagnose", "contamination", source, "--corpus", "web.txt")["entry"]
    with viewer() as address:
        page.goto(f"{address}/entries/{entry}")
        page.get_by_role("link", name="The corpus overlaps 7").click()
        found(page, 7)
        page.locator("[data-row]").first.click()
        expect(page.locator("main")).to_contain_text("first in web.txt")
    assert listed_ids(entry, "--finding", "duplicates") == ["g20", "g40"]
    assert len(harness_json("list")["runs"]) == of_a_run
    assert harness_json("ledger", "verify")["sound"]


def test_two_wordings_stand_side_by_side():
    def run(name, lost):
        return table(
            name, ({"id": n, "input": f"{name} {n}?", "score": int(n not in lost)} for n in range(30))
        )

    diagnosis = api.diagnose("context", run("plain.csv", ()), run("test.csv", (3, 4)))
    assert [row.item.id for row in api.items(diagnosis, only="lost").items] == ["3", "4"]
    trace = harness_json("show", diagnosis.entry, "3")
    assert [run["messages"][0]["content"] for run in trace["runs"]] == ["plain.csv 3?", "test.csv 3?"]


def test_a_cause_of_failure_and_the_doubtful_scores_open_their_items(page):
    def system(prompt):
        n = int(prompt.split()[2])
        if n < 3:
            raise api.CallError("no answer")
        return "" if n < 5 else f"It is over {2 * n}." if n < 9 else str(2 * n)

    run = api.run(sums(20), system, retries=0).runs[0]
    with viewer() as address:
        for name, ids in {"3 error": range(3), "2 empty": range(3, 5), "4 scores": range(5, 9)}.items():
            page.goto(f"{address}/runs/{run.id}")
            page.get_by_role("link", name=name, exact=True).click()
            found(page, len(ids))
            assert {row["id"] for row in exported(page)} == {f"q{n}" for n in ids}
    assert set(listed_ids(run.id, "--cause", "error")) == {"q0", "q1", "q2"}


def test_labels_are_found_by_what_was_said_who_said_it_and_their_notes(page):
    rows = [
        {"id": f"p{n}", "input": f"Q{n}", "output_a": "x", "output_b": "y", "preference": 1} for n in range(6)
    ]
    entry = harness_json("compare", "--pairs", table("pairs.csv", rows))["entry"]
    given = [
        (1, "rater-1", "candidate", ""),
        (2, "rater-1", "baseline", "It’s rude"),
        (1, "rater-2", "tie", ""),
    ]
    with viewer() as address:
        page.goto(f"{address}/entries/{entry}/items")
        for number, rater, winner, note in given:
            data = {"rater": rater, "winner": winner, "note": note}
            posted = f"{address}/entries/{entry}/items/{number}/label"
            assert page.request.post(posted, data=data, headers={"Origin": address}).ok
        page.reload()
        page.get_by_label("People said").select_option("noted")
        found(page, 1)
        said = "rater-1: prefers baseline (not drawn at random; saw baseline first, on the left). It"
        expect(page.locator(".said")).to_contain_text(said)
    cases = {
        "--labelled any": ["p0", "p1"],
        "--labelled none": ["p2", "p3", "p4", "p5"],
        "--labelled tie --rater rater-1": [],
        "--rater rater-2": ["p0"],
        "--only disagreed": ["p1"],
        "--only disputed": ["p0"],
        "--search it's": ["p1"],
    }
    assert {flags: listed_ids(entry, *flags.split()) for flags in cases} == cases


def test_search_finds_words_apart_and_any_apostrophe(page, reference):
    asked = [row["question"] for row in lines(reference / "gsm8k/test.jsonl")]
    run = harness_json(
        "import", table("gsm.jsonl", ({"id": n, "input": q, "score": 1} for n, q in enumerate(asked)))
    )
    plain = [text.lower().replace("\u2019", "'") for text in asked]
    assert "Janet\u2019s" in asked[0]
    expected = {
        "janet's": sum("janet's" in text for text in plain),
        "eggs  DOZEN": sum("eggs" in text and "dozen" in text for text in plain),
        '"per dozen" eggs': sum("eggs" in text and "per dozen" in text for text in plain),
    }
    with viewer() as address:
        page.goto(f"{address}/runs/{run['runs'][0]['id']}")
        for words, size in expected.items():
            page.get_by_role("searchbox").fill(words)
            page.keyboard.press("Enter")
            found(page, size)
            expect(page.locator("mark").first).to_be_in_viewport()


@pytest.mark.parametrize("way", ["link", "key", "browser"])
def test_back_from_a_trace_is_the_same_row(page, way):
    run = harness_json("compare", scores("old.csv", [0] * 60), scores("new.csv", [1] * 60))["candidate"][
        "run"
    ]
    with viewer() as address:
        for start in ("/entries/latest/items?show=won&page=2", f"/runs/{run}?page=2"):
            page.goto(address + start)
            row = page.get_by_role("link", name="Item q47")
            row.click()
            expect(page.locator("h1")).to_contain_text("q47")
            page.wait_for_load_state()
            {"link": page.locator(".crumb a").click, "key": lambda: page.keyboard.press("b")}.get(
                way, page.go_back
            )()
            expect(row).to_be_in_viewport()
            expect(row).to_be_focused()


def test_an_export_is_safe_in_a_spreadsheet_and_can_be_read_as_pairs():
    rows = [("=1+1", "b", 1), ("x", "y", 0), ("z", "w", 1)]
    pairs = (
        {"id": f"00{n}", "input": "Q", "output_a": a, "output_b": b, "preference": p}
        for n, (a, b, p) in enumerate(rows)
    )
    entry = harness_json("compare", "--pairs", table("pairs.csv", pairs))["entry"]
    for name in ("won.csv", "won.xlsx", "won.jsonl"):
        harness("export", entry, "--only", "won", "--out", name)
    assert "'=1+1" in Path("won.csv").read_text()
    written = map(json.loads, Path("won.jsonl").read_text().splitlines())
    assert Counter((row["id"], row["output_a"]) for row in written) == {("000", "=1+1"): 1, ("002", "z"): 1}
    harness("compare", "--pairs", "won.xlsx", "--judge", "mock")
    assert all("another name" in refusal("export", entry, "--out", name) for name in ("pairs.csv", "won.csv"))
    assert "nothing to write" in refusal("export", entry, "--only", "tied", "--out", "tied.csv")


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--only wrong", "Choose from: all"),
        ("--measure scor", 'Did you mean "score"?'),
        ("--where topic", "FIELD=VALUE"),
        ("--where topic=a", "no metadata"),
        ("--pair old", "Only a leaderboard"),
        ("--pick pass", "Only an audit"),
        ("--rater nobody", "have none"),
        ("--finding overlap", "have none"),
    ],
)
def test_a_filter_that_cannot_apply_is_refused(flags, said):
    harness("compare", scores("old.csv", [0, 1]), scores("new.csv", [1, 1]))
    for command in (["show"], ["view", "--no-open"], ["export", "--out", "items.csv"]):
        assert said in refusal(*command, "latest", *flags.split())
