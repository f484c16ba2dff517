"""Scripted turns and a simulated user."""

import json
import os
from pathlib import Path

import pytest

import harness as api
from tests.support.cli import harness, harness_json, refusal, table
from tests.support.endpoint import Completion, Error, in_turn
from tests.support.samples import samples


def chats(size=1, turns=("One.", "Two.", "Three."), name="chats.jsonl"):
    rows = ({"id": f"c{n}", "turns": json.dumps(turns), "target": "heard 5"} for n in range(size))
    return table(name, rows)


def said(messages):
    return [(m["role"], m["content"]) if isinstance(m, dict) else (m.role, m.text) for m in messages]


@pytest.mark.parametrize("name", ["chats.jsonl", "chats.csv"])
def test_each_turn_follows_the_reply_to_the_one_before(server, name):
    prompts = ["--system-prompt", "Be brief.", "--prompt", "Q: {{ input }}", "--price", "bot=1000,2000"]
    (sample,) = samples(harness_json("run", chats(name=name), "-m", server.model, *prompts))
    assert said(server.requests[-1].body["messages"]) == [
        *[("system", "Be brief."), ("user", "Q: One."), ("assistant", "heard 2")],
        *[("user", "Q: Two."), ("assistant", "heard 4"), ("user", "Q: Three.")],
    ]
    assert [text for _, text in said(sample.trace)] == [
        "One.",
        "heard 2",
        "Two.",
        "heard 4",
        "Three.",
        "heard 6",
    ]
    assert (sample.output, sample.usage.input, sample.usage.output, len(sample.charges)) == (
        "heard 6",
        30,
        15,
        3,
    )
    assert sample.cost == pytest.approx(3 * (10 * 1000 + 5 * 2000) / 1e6)


@pytest.mark.parametrize(
    "row",
    [
        {"input": "One.", "turns": ["Two."]},
        {"input": "One.", "turns": ["One.", "Two."]},
        {"turns": ["One.", "Two."]},
    ],
)
def test_an_input_is_the_first_turn(server, row):
    harness("run", table("t.jsonl", [row | {"target": "x"}]), "-m", server.model)
    assert [request.body["messages"][-1]["content"] for request in server.requests] == ["One.", "Two."]


@pytest.mark.parametrize(
    ("row", "flags"),
    [({"input": "One.", "turns": 3}, []), ({"turns": ["One.", "Two."]}, ["--column", "input=turns.0"])],
)
def test_a_column_that_holds_no_later_turns_stays_metadata(server, row, flags):
    harness("run", table("t.jsonl", [row | {"target": "x"}]), "-m", server.model, *flags)
    assert [request.prompt for request in server.requests] == ["One."]


@pytest.mark.parametrize("turns", [["One.", " "], '["One.", "Two.', ["One.", ["Two."]]])
def test_a_damaged_list_of_turns_is_refused_by_its_row(turns):
    rows = [{"turns": ["A.", "B."], "target": "x"}, {"turns": turns, "target": "x"}]
    assert "t.jsonl, line 2: turn" in refusal("run", table("t.jsonl", rows), "-m", "mock")


def test_a_reference_for_each_turn_gives_the_target_of_the_last():
    rows = [{"question_id": 81, "turns": ["A?", "B?"], "reference": ["", "2"]}]
    (item,) = api.Task(items=table("question.jsonl", rows)).items
    assert (item.id, item.input, item.turns, item.targets) == ("81", "A?", ["B?"], ["2"])


def test_items_that_differ_only_in_a_later_turn_share_no_id_and_no_reply(server):
    server.answer = lambda request: request.body["messages"][-1]["content"]
    items = [api.Item(turns=["Hello.", last], target=last) for last in ("Left.", "Right.")]
    assert len({item.id for item in api.Task(items=items).items}) == 2
    for item in items:
        task = api.Task(items=[item.model_copy(update={"id": "same"})])
        assert samples(api.run(task, server.model))[0].output == item.target


def test_a_failure_midway_fails_the_sample_and_only_the_rest_is_asked_again(server):
    server.answer = in_turn("first", Error(400, "bad request"), "second", "third")
    arguments = ["run", chats(), "-m", server.model, "--json"]
    api_result = api.run(arguments[1], server.model)
    (failed,) = samples(api_result)
    assert (failed.status, failed.output, failed.error[:7]) == ("error", None, "turn 2:")
    (planned,) = harness_json(*arguments[:-1], "--dry-run")["dry_run"]["systems"]
    assert (planned["calls"], planned["cached"]) == (2, 1)
    (sample,) = samples(api.run(arguments[1], server.model))
    assert [turn.text for turn in sample.trace[1::2]] == ["first", "second", "third"]
    assert len(server.requests) == 4


def test_a_budget_counts_turns_and_no_turn_is_paid_twice(server):
    for limit in (5, 10, 12):
        api.run(chats(4), server.model, max_calls=5)
        assert len(server.requests) == limit


def test_a_fresh_run_is_resumed_from_its_own_turns_and_no_older_ones(server):
    api.run(chats(), server.model)
    server.answer = lambda request: "new"
    api.run(chats(), server.model, fresh=True, max_calls=2)
    (sample,) = samples(api.run(chats(), server.model))
    assert ([turn.text for turn in sample.trace[1::2]], len(server.requests)) == (["new"] * 3, 6)


def test_cached_turns_keep_their_cost_and_time(server):
    (first,) = samples(harness_json("run", chats(), "-m", server.model, "--price", "bot=1000,2000"))
    (again,) = samples(harness_json("run", chats(name="other.jsonl"), "-m", server.model))
    assert (again.cached, again.cost, again.seconds, len(server.requests)) == (
        True,
        first.cost,
        first.seconds,
        3,
    )


def test_a_function_without_the_history_sees_every_turn_and_its_owner_is_told(caplog):
    def bot(prompt):
        os.environ["HEARD"] = os.environ.get("HEARD", "") + prompt
        return "Yes."

    api.run(chats(), bot, max_calls=2)
    api.run(chats(), bot)
    assert os.environ.pop("HEARD") == "One.Two.One.Two.Three."
    assert "`messages`" in caplog.text


def test_a_replay_gives_the_last_of_the_recorded_turns():
    table("said.jsonl", [{"question_id": "c0", "choices": [{"turns": ["a", "b", "heard 5"]}]}])
    (sample,) = samples(api.run(chats(), "replay:said.jsonl"))
    assert [turn.text for turn in sample.trace] == ["One.", "a", "Two.", "b", "Three.", "heard 5"]
    assert (sample.output, sample.seconds) == ("heard 5", None)


def shop(user, max_turns=4):
    goal = "Return order {{ order }}."
    items = [{"input": "Hello.", "target": "x", "metadata": {"order": "A7"}}]
    Path("shop.yaml").write_text(
        json.dumps({"items": items, "user": {"model": user, "goal": goal, "max_turns": max_turns}})
    )
    return "shop.yaml"


@pytest.mark.parametrize(("ending", "replies", "asked"), [("Thanks! [END]", 2, 2), ("And?", 4, 3)])
def test_a_simulated_user_goes_on_until_it_ends_or_runs_out_of_turns(server, ending, replies, asked):
    user = in_turn(*(Completion(text, usage=(900, 900)) for text in ("It is A7.", ending)))
    server.answer = lambda request: user(request) if request.model == "user" else "Which?"
    result = api.run(shop(f"user@{server.url}"), server.model)
    (sample,), own = samples(result), [r for r in server.requests if r.model == "user"]
    assert [turn.text for turn in sample.trace[:4]] == ["Hello.", "Which?", "It is A7.", "Which?"]
    assert (len(sample.trace), sample.usage.input, result.activity.calls) == (
        2 * replies,
        10 * replies,
        replies + asked,
    )
    assert "Return order A7." in own[0].prompt
    assert said(own[0].body["messages"])[-2:] == [("assistant", "Hello."), ("user", "Which?")]
    assert not any("Return order" in r.prompt for r in server.requests if r.model == "bot")


def test_a_function_or_a_mock_can_play_the_user():
    def customer(messages, goal):
        return None if "Done" in messages[-1]["content"] else goal

    def clerk(messages):
        return "Done." if "Ann" in messages[-1]["content"] else "Who are you?"

    items = [api.Item(input="Hello.", target="Done.", metadata={"name": "Ann"})]
    (sample,) = samples(
        api.run(api.Task(items=items, user={"model": customer, "goal": "I am {{ name }}."}), clerk)
    )
    assert [turn.text for turn in sample.trace] == ["Hello.", "Who are you?", "I am Ann.", "Done."]
    result = harness_json("run", shop("mock"), "-m", "mock")
    assert samples(result)[0].trace[-1].role == "assistant"


def test_a_users_missing_key_or_field_is_refused_before_any_call(server):
    del os.environ["ANTHROPIC_API_KEY"]
    assert "ANTHROPIC_API_KEY" in refusal("run", shop("anthropic/claude-sonnet-4-6"), "-m", server.model)
    data = table("t.csv", [{"input": "Hi.", "target": "x"}])
    assert "order" in refusal("run", shop("mock"), "--data", data, "-m", server.model)
    assert not server.requests


def test_a_dry_run_counts_the_most_that_both_sides_could_say(server):
    plan = harness_json("run", shop(f"user@{server.url}"), "-m", server.model, "--dry-run")["dry_run"]
    assert ([each["calls"] for each in plan["systems"]], server.requests) == ([4, 3], [])
