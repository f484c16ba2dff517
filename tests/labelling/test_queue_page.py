"""The queue and a trace's form, as raters meet them in a browser."""

# A test names the fixture that is imported for it.
# ruff: noqa: F811

import base64
import json
import re
from pathlib import Path

import pytest
from sklearn.metrics import cohen_kappa_score

from tests.support.browser import browser, page, patient_expect, viewer  # noqa: F401
from tests.support.cli import essays, harness_json, table
from tests.support.endpoint import Completion, Endpoint
from tests.support.pages import (
    CONTROLS_SPELT,
    MEGABYTE,
    RIGHT_TO_LEFT,
    SCRIPT,
    awkward_verdict,
    pairs_verdict,
)
from tests.support.rating import asked, press, queue_of, ready, right_key, sit, stored, withheld

expect = patient_expect()

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="


@pytest.fixture
def queue():
    """The address of a withheld verdict's queue."""
    entry = withheld()
    with viewer() as address:
        yield f"{address}/entries/{entry}/label"


def hold_saves(tab):
    """Answers wait in the list that this gives, until the test lets them through."""
    held = []
    tab.route("**/label/answer", lambda route: held.append(route))
    return held


def arrived(tab, held):
    while not held:
        tab.wait_for_timeout(10)
    return held[0]


def test_nothing_is_labelled_without_a_name_and_the_name_is_asked_once(page, queue):
    page.goto(queue)
    ready(page)
    expect(page.get_by_label("Rater")).to_have_value("")
    expect(page.locator("#card")).to_be_hidden()
    page.get_by_label("Rater").blur()
    press(page, "1u")
    page.get_by_label("Rater").focus()
    page.keyboard.type("tu 12\n")
    ready(page)
    assert stored() == []
    press(page, "t")
    with viewer() as other_port:
        page.goto(f"{other_port}/entries/latest/label")
        ready(page)
        press(page, "t")
        page.goto(f"{other_port}/entries/latest/items/1")
        expect(page.get_by_label("Rater")).to_have_value("tu 12")
    assert [label["rater"] for label in stored()] == ["tu 12"] * 2


def test_two_raters_split_the_work_and_see_the_agreement_that_the_command_gives(page, browser, queue):
    with browser.new_page() as other:
        sit(page, queue, "rater-1")
        sit(other, queue, "rater-2")
        expect(other.locator("#split")).to_contain_text("20%: 24 of the 120 items")
        page.get_by_text("Change", exact=True).click()
        page.get_by_label("Overlap for the whole team").fill("50")
        page.get_by_role("button", name="Apply").click()
        ready(page)
        keys = {page: {}, other: {}}
        for turn in range(12):
            for tab, own in keys.items():
                own[asked(tab)] = key = "t" if turn % (3 if tab is page else 6) == 1 else right_key(tab)
                press(tab, key)
        shared = sorted(keys[page].keys() & keys[other].keys())
        assert len(shared) == 6
        expect(other.locator("#split")).to_contain_text("50%: 60 of the 120 items")
        expect(other.locator("#count")).to_have_text(re.compile(r"^18 .*\(12 by you\)"))
        ties = [[own[item] == "t" for item in shared] for own in keys.values()]
        kappa, agreed = cohen_kappa_score(*ties), sum(a == b for a, b in zip(*ties, strict=True))
        assert harness_json("agree", "latest")["headline"]["value"] == pytest.approx(kappa)
        expect(other.locator("#agreement")).to_contain_text(f"{agreed} of 6 pairs of labels agree")
        expect(other.locator("#agreement")).to_contain_text(f"kappa {kappa:.2f}")
        assert not re.search("baseline|candidate|rival", other.content())

        press(page, "u")
        assert asked(page) == list(keys[page])[-1]
    assert [len(queue_of(queue.split("/")[-2]).labelled(name)) for name in ("rater-1", "rater-2")] == [11, 12]


def test_a_slip_of_the_hand_gives_at_most_one_label_for_the_card_that_was_seen(page, queue):
    sit(page, queue, hurry=False)
    tie = page.get_by_role("button", name="Tie")

    def labels_after(slip):
        before, item = len(stored()), "p" + asked(page).split()[1]
        slip()
        ready(page)
        assert {label["item"] for label in stored()[before:]} <= {item}
        return len(stored()) - before

    def slow_double_click():
        tie.click()
        ready(page)
        tie.dispatch_event("click", {"detail": 2})

    def hold(key):
        for _ in range(3):
            page.keyboard.down(key)
            ready(page)
        page.keyboard.up(key)

    def key_as_the_next_card_appears():
        page.evaluate(
            """new MutationObserver((_, observer) => {
                 observer.disconnect();
                 const key = new KeyboardEvent("keydown", { key: "2", bubbles: true });
                 setTimeout(() => document.body.dispatchEvent(key));
               }).observe(document.getElementById("left"), { childList: true })"""
        )
        page.keyboard.press("1")

    assert labels_after(tie.dblclick) == 1
    assert labels_after(slow_double_click) == 1
    assert labels_after(lambda: press(page, ["Shift+ArrowLeft", "Shift+ArrowRight"])) == 0
    assert labels_after(lambda: hold("1")) == 1
    assert labels_after(key_as_the_next_card_appears) == 1
    tie.focus()
    assert labels_after(lambda: hold("Enter")) == 1


def test_a_second_key_during_a_slow_save_is_dropped(page, queue):
    sit(page, queue)
    held = hold_saves(page)
    page.keyboard.type("t12u")
    arrived(page, held).continue_()
    ready(page)
    assert (len(held), [label["value"] for label in stored()]) == (1, [0.5])


def test_a_note_is_kept_with_its_label_and_shows_on_the_trace(page, queue):
    sit(page, queue)
    note, question = f"1 or 2? true, but {SCRIPT}", asked(page)
    page.keyboard.type(f"n{note}")
    press(page, ["ArrowLeft", "Enter"])
    assert stored() == []
    press(page, "t")
    expect(page.get_by_label("Note")).to_have_value("")
    press(page, "u")
    expect(page.get_by_label("Note")).to_have_value(note)
    press(page, right_key(page))
    page.goto(queue.replace("/label", f"/items/{int(question.split()[1]) + 1}"))
    expect(page.locator("#labels")).to_have_text(
        f"rater-1prefers baseline (saw baseline first, on the left){note}"
    )


def test_an_undo_whose_answer_was_lost_takes_back_one_label_when_it_is_pressed_again(page, queue):
    sit(page, queue)
    press(page, "tt")
    page.route("**/label/undo", lambda route: (route.fetch(), route.abort()), times=1)
    press(page, "uu")
    assert len(queue_of("latest").labelled()) == 1


def test_undo_loses_nothing_when_the_last_labels_item_is_not_in_this_queue(page):
    whole = pairs_verdict([("one", "two", "b", "b")] * 3)["entry"]
    lacking = pairs_verdict([("one", "two", "b", ""), *[("one", "two", "b", "b")] * 2])["entry"]
    earlier = queue_of(whole)
    earlier.keep([earlier.label(id, "tie", "rater-1") for id in ("p1", "p0")])
    with viewer() as address:
        sit(page, f"{address}/entries/{lacking}/label")
        press(page, "uu")
        expect(page.get_by_role("alert")).to_be_hidden()
        assert asked(page) == "Question 1"
    assert earlier.labelled() == {"p0"}


def test_record_works_after_a_failed_save_and_twice_gives_one_entry(page, queue):
    earlier = queue_of("latest")
    cards = map(earlier.card, earlier.waiting()[:49])
    earlier.keep(
        [earlier.label(c.item.id, "left" if "right" in c.left else "right", "rater-2") for c in cards]
    )
    sit(page, queue)
    press(page, right_key(page))
    record, question = page.get_by_role("button", name="Record the corrected verdict"), asked(page)
    held = hold_saves(page)
    page.keyboard.press("t")
    record.click()
    arrived(page, held).abort()
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    assert asked(page) == question
    expect(page.locator("#count")).to_contain_text("50 labelled")
    page.route("**/settle", lambda route: route.abort(), times=1)
    record.click()
    expect(page.get_by_role("alert")).to_contain_text("Not recorded")
    for _ in range(2):
        record.dblclick()
        expect(page.locator(".headline .word").first).to_have_text("worse")
        page.go_back()
        ready(page)
    assert [entry["verdict"] for entry in harness_json("ledger")["entries"]] == ["withheld", "worse"]


def test_the_card_shows_a_passage_choices_an_image_and_a_chats_last_turn_but_no_systems_own_prompt(page):
    Path("dot.png").write_bytes(base64.b64decode(PIXEL))
    chat = [
        {"role": role, "content": f"Turn {n}."}
        for n, role in enumerate(["user", "assistant"] * 10 + ["user"])
    ]
    item = {"input": chat, "choices": ["Oak", "Elm"], "image": "dot.png", "scorer": "pairwise"}
    table("trees.jsonl", [item | {"passage": "Elms line the river, and oaks the hill.", "tuned_for": "new"}])
    prompts = [
        "Be terse and use {{ passage }} for {{ input }}",
        "As a pirate, read {{ passage }}\n{{ input }}",
    ]
    with Endpoint(
        lambda r: "[[A]]" if r.model == "critic" else "**Elm**\n\n" + "line\n\n" * 80 + "End."
    ) as server:
        flags = [word for prompt in prompts for word in ("--prompt", prompt)]
        harness_json(
            "run", "trees.jsonl", "-m", f"one@{server.url}", *flags, "--judge", f"critic@{server.url}"
        )
    with viewer() as address:
        sit(page, f"{address}/entries/latest/label")
        sent = page.request.get(f"{address}/entries/latest/label/card").text()
    text = page.inner_text("#question")
    expect(page.get_by_text("Turn 20.").first).to_be_in_viewport()
    assert all(each in text for each in ("Elms line the river", "A. Oak", "B. Elm", "Turn 0.", "Turn 20."))
    assert not re.search("terse|pirate|tuned_for|prompt-[12]", sent + page.content())
    assert page.locator("#question img").evaluate("image => image.naturalWidth") == 1
    assert page.locator("#card .text").evaluate_all("all => all.every(e => e.scrollHeight <= e.clientHeight)")
    expect(page.locator("#left strong")).to_be_visible()
    press(page, "r")
    assert page.inner_text("#left").startswith("**Elm**")


def test_awkward_replies_are_text_on_a_narrow_card(page):
    entry, cards = awkward_verdict()["entry"], ""
    page.set_viewport_size({"width": 360, "height": 700})
    with viewer() as address:
        sit(page, f"{address}/entries/{entry}/label")
        for _ in range(4):
            cards += page.text_content("#card")
            assert page.locator("main img, main script").count() == 0
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
            press(page, "t")
        expect(page.locator("#finished")).to_be_visible()
    assert all(each in cards for each in (SCRIPT, RIGHT_TO_LEFT, CONTROLS_SPELT, MEGABYTE))


def test_real_pairs_labelled_by_their_published_labels_are_stored_as_those(page, reference):
    pairs = json.loads((reference / "llmbar/Natural/dataset.json").read_text())
    rows = (
        {
            "id": n,
            "input": p["input"],
            "output_a": p["output_1"],
            "output_b": p["output_2"],
            "a_first": "b",
            "b_first": "b",
        }
        for n, p in enumerate(pairs)
    )
    harness_json("compare", "--pairs", table("llmbar.jsonl", rows))
    gold = {" ".join(pair[f"output_{pair['label']}"].split()) for pair in pairs}
    with viewer() as address:
        sit(page, f"{address}/entries/latest/label")
        press(page, "r")
        for _ in range(12):
            press(page, "1" if " ".join(page.inner_text("#left").split()) in gold else "2")
    assert [label["value"] + 1 for label in stored()] == [pairs[int(x["item"])]["label"] for x in stored()]
    assert len(stored()) == 12


def school(request):
    """A writer whose every reply is clear and whose odd ones are false, and a judge that sees nothing false."""
    if request.model == "critic":
        return Completion("clarity: [[5]]\ntruth: [[4]]", reasoning="It reads well.")
    number = int(re.search(r"\d+", request.prompt)[0])
    return f"A {'false' if number % 2 else 'true'} account of {number}."


@pytest.fixture
def graded_run():
    with Endpoint(school) as server:
        criteria = "{clarity: Easy to read., truth: Nothing false.}"
        Path("critic.yaml").write_text(f"model: critic@{server.url}\nscale: [1, 5]\ncriteria: {criteria}\n")
        found = harness_json("run", essays(6), "-m", f"writer@{server.url}", "--judge", "critic.yaml")
    return found["runs"][0]["id"]


def test_a_rubrics_run_is_labelled_by_criterion_and_audited_on_the_overall_labels(page, graded_run):
    with viewer() as address:
        page.goto(f"{address}/runs/{graded_run}")
        sit(page, address + page.get_by_role("link", name=re.compile("^Label")).first.get_attribute("href"))
        expect(page.get_by_role("group", name="truth")).to_contain_text("Nothing false.")
        assert "reads well" not in page.content()
        press(page, "p")
        assert stored() == []
        press(page, "1u55pu")
        for _ in range(5):
            press(page, "51f" if "false" in page.inner_text("#left") else "55p")
        page.get_by_label("Label by criterion too").uncheck()
        last = "e" + asked(page).split()[-1].rstrip(".")
        press(page, "f" if "false" in page.inner_text("#left") else "p")
        expect(page.locator("#count")).to_have_text("6 of 6 labelled")
        number = 2 if last != "e1" else 4
        page.goto(f"{address}/runs/{graded_run}/items/{number}")
        expect(page.locator("#labels b")).to_contain_text(["clarity", "truth", "fail"])
    truth = {f"e{n}": 1.0 - n % 2 for n in range(6)}
    expected = {(id, None): value for id, value in truth.items()}
    del truth[last]
    expected |= {(id, "truth"): value for id, value in truth.items()} | {(id, "clarity"): 1 for id in truth}
    final = {(label["item"], label.get("measure")): label.get("value") for label in stored()}
    assert final == expected
    [judge] = harness_json("audit", graded_run)["judges"]
    assert (judge["accuracy"]["value"], judge["accuracy"]["n"]) == (0.5, 6)


def test_a_trace_takes_a_label_by_criterion_with_a_note_and_gives_it_back(page, graded_run):
    with viewer() as address:
        page.goto(f"{address}/runs/{graded_run}/items/2")
        fail, status = page.get_by_role("button", name="Fail"), page.locator("#label [role=status]")
        fail.click()
        expect(page.get_by_label("Rater")).to_be_focused()
        assert stored() == []
        page.keyboard.type("rater-1")
        page.get_by_label("Note").press_sequentially("not proper")
        page.get_by_role("group", name="truth").get_by_role("button", name="2").click()
        expect(page.locator("#labels .note")).to_have_text("not proper")
        fail.click()
        expect(page.locator("#labels b")).to_have_count(2)
        page.reload()
        expect(fail).to_have_attribute("aria-pressed", "true")
        expect(page.get_by_label("Note")).to_have_value("not proper")
        page.get_by_label("Note").fill("made up")
        page.keyboard.press("Enter")
        expect(page.locator("#labels .note")).to_have_text("made up")
        final = {x.get("measure"): (x["item"], x["value"], x["random"], x.get("note")) for x in stored()}
        assert final == {"truth": ("e1", 0.25, False, None), None: ("e1", 0, False, "made up")}
        assert queue_of(graded_run).labelled() == set()
        page.get_by_role("button", name="Take back").click()
        expect(status).to_contain_text("Taken back")
        expect(page.locator("#labels")).to_have_count(0)


def test_a_verdicts_trace_takes_a_preference_that_undo_in_the_queue_leaves_alone(page, queue):
    page.goto(queue.replace("/label", "/items/3"))
    page.get_by_label("Rater").fill("rater-1")
    page.get_by_role("button", name="Candidate").click()
    expect(page.locator("#labels")).to_contain_text("prefers rival")
    sit(page, queue)
    press(page, "u")
    expect(page.get_by_role("status")).to_contain_text("no label to take back")
    assert [(label["item"], label["value"], label["random"]) for label in stored()] == [("p2", 1, False)]
