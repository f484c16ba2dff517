"""What real applications return and read, and what their faults may cost."""

import json
from pathlib import Path

import pytest

import harness as api
from harness.models.mock import MockModel
from harness.store.runs import Run
from harness.store.tables import TableOptions, read_items
from tests.support.cli import harness, harness_json, table
from tests.support.endpoint import Endpoint
from tests.support.samples import samples

ARGUMENTS = {"city": "Lima"}
OPENAI_CALL = {"id": "1", "type": "function", "function": {"name": "rain", "arguments": '{"city": "Lima"}'}}


def first_item(**cells):
    Path("items.jsonl").write_text(json.dumps({"input": "Q", "target": "A"} | cells))
    return next(iter(read_items("items.jsonl", TableOptions())))[1]


@pytest.mark.parametrize(
    "call",
    [
        OPENAI_CALL,
        {"type": "tool_call", "id": "1", "name": "rain", "args": ARGUMENTS},
        {"type": "tool_use", "id": "1", "name": "rain", "input": ARGUMENTS},
        {
            "type": "function_call",
            "id": "fc",
            "call_id": "1",
            "name": "rain",
            "arguments": '{"city": "Lima"}',
        },
    ],
)
def test_a_reply_takes_a_call_as_each_sdk_gives_it(call):
    (read,) = api.Reply(tool_calls=[call]).tool_calls
    assert (read.name, read.arguments, read.id) == ("rain", ARGUMENTS, "1")


def test_an_agents_own_messages_can_be_asked_and_traced(server):
    turns = [
        {
            "role": "assistant",
            "content": None,
            "refusal": None,
            "annotations": [],
            "tool_calls": [OPENAI_CALL],
        },
        {"role": "tool", "name": "rain", "tool_call_id": "1", "content": {"wet": False}},
    ]

    def agent(messages, ask):
        return api.Reply(text=ask(server.model, messages + turns), trace=turns, context="One passage.")

    result = api.run(api.Task(items=[{"input": "Q", "target": [OPENAI_CALL]}]), [agent])
    assert result.runs[0].metrics["mean"].value == 1
    assert samples(result.to_dict())[0].context == ["One passage."]
    assert server.requests[0].body["messages"][-1] == {
        "role": "tool",
        "content": '{"wet": false}',
        "tool_call_id": "1",
    }


@pytest.mark.parametrize("ids_first", [False, True])
def test_plain_passages_stop_a_run_unless_a_reply_was_scored(ids_first):
    asked = []

    def bot(prompt):
        asked.append(prompt)
        return api.Reply(text="Yes", context=["d1" if ids_first and prompt == "0" else "The sky is blue."])

    items = [{"input": str(n), "metadata": {"relevant": ["d1"]}} for n in range(9)]
    task = api.Task(items=items, scorer="retrieval")
    if ids_first:
        api.run(task, [bot], concurrency=1)
    else:
        with pytest.raises(api.InputError, match="never be a relevant id"):
            api.run(task, [bot], concurrency=1)
    assert len(asked) == (9 if ids_first else 1)


def test_a_budget_finishes_conversations_that_could_not_be_resumed():
    Path("app.py").write_text("def bot(prompt):\n    return 'yes'\n")
    items = table("chats.jsonl", ({"turns": [f"Hi {n}", "Well?"], "target": "yes"} for n in range(6)))
    finished = []
    for status in (3, 3, 0):
        harness("run", items, "-m", "py:app:bot", "--max-calls", "5", status=status)
        (log,) = Path("logs/runs").glob("*.jsonl")
        finished.append([json.loads(line)["type"] for line in log.read_text().splitlines()].count("score"))
    assert finished == [2, 4, 6]


def test_every_system_is_warmed_up_before_any_is_timed(monkeypatch):
    events, generate = [], MockModel.generate
    monkeypatch.setattr(MockModel, "warm_up", lambda model: events.append("warm"))
    monkeypatch.setattr(MockModel, "generate", lambda *given: events.append("call") or generate(*given))
    api.run(api.Task(items=[{"input": q, "target": "1"} for q in "ab"]), ["mock:seed=1", "mock:seed=2"])
    assert events == ["warm"] * 2 + ["call"] * 4


@pytest.mark.parametrize("before", [[], ["--scorer", "exact"]])
def test_a_measure_may_name_a_scorer_as_a_system_is_named(before):
    Path("app.py").write_text("def quarter(item, output):\n    return 0.25\n")
    items = table("q.csv", [{"input": "Q", "target": "A"}])
    result = harness_json("run", items, "-m", "mock", *before, "--measure", "part=py:app:quarter")
    assert result["runs"][0]["measures"]["part"]["value"] == 0.25


@pytest.mark.parametrize(
    "cells", [{"tools": [{"name": "hammer", "price": 3}]}, {"functions": [{"name": "f", "code": "pass"}]}]
)
def test_things_with_names_are_no_tools(cells):
    item = first_item(**cells)
    assert (item.tools, item.metadata) == (None, cells)


def test_a_function_can_still_read_the_column_of_tools():
    tools = [{"name": "rain", "parameters": {"type": "object"}}]
    item = first_item(tools=tools)
    assert (item.tools[0]["function"], item.metadata["tools"]) == (tools[0], tools)


def test_images_under_another_name_are_sent_only_when_asked():
    data = table("shop.csv", [{"input": "Price?", "target": 3, "image_url": "https://example.com/a.png"}])
    plain, mapped = (
        harness("run", data, "-m", "mock", "--dry-run", *flags)
        for flags in ([], ["--column", "image=image_url"])
    )
    assert "--column image=image_url" in plain.stderr
    assert ("[image" in plain.stdout, "[image" in mapped.stdout, mapped.stderr) == (False, True, "")


@pytest.mark.parametrize(
    "target",
    [
        [{"text": "Ann", "type": "person"}, {"text": "Lima", "type": "place"}],
        {"name": "Ann", "aliases": ["Annie"]},
    ],
)
def test_an_extracted_object_is_one_answer_and_no_list_of_alternatives(target):
    assert json.loads(first_item(target=target).target) == target


def in_a_list_then_in_a_trace(messages):
    call = {"name": f"tool_{len(messages)}", "arguments": {}}
    trace = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "content": "Done."}]
    return api.Reply(text="Yes", **({"trace": trace} if messages[1:] else {"tool_calls": [call]}))


def as_an_object(messages):
    return {"tool_calls": [{"name": f"tool_{len(messages)}", "arguments": {}}]}


@pytest.mark.parametrize("agent", [in_a_list_then_in_a_trace, as_an_object])
def test_the_calls_of_every_turn_are_graded_however_they_are_returned(agent):
    item = {"turns": ["One", "Two"], "target": [{"name": f"tool_{n}", "arguments": {}} for n in (1, 3)]}
    assert api.run(api.Task(items=[item]), [agent]).runs[0].metrics["mean"].value == 1


@pytest.mark.parametrize(("declared", "warns"), [(None, True), ("rian", True), ("rain", False)])
def test_a_target_that_calls_an_undeclared_tool_gets_a_warning(server, caplog, declared, warns):
    task = api.Task(items=[{"input": "Q", "target": [OPENAI_CALL]}], tools=declared and [{"name": declared}])
    api.run(task, server.model, dry_run=True)
    assert ('"rain"' in caplog.text) == warns


def test_judges_of_further_measures_are_tallied(server):
    server.answer = lambda request: "[[PASS]]"
    task = api.Task(items=[{"input": q, "target": "1"} for q in "ab"], scorer="exact")
    api.run(task, "mock", measures={"apt": f"relevance:{server.model}"})
    run = Run.open(next(Path("logs/runs").glob("*.jsonl")))
    assert (run.measure_tallies["apt"].input_tokens, run.judge_tally.calls) == (20, 0)


def test_turns_in_a_word_processors_quotes_are_refused_and_not_dropped():
    with pytest.raises(api.InputError, match="quotes"):
        first_item(turns="[“One.”, “Two.”]")


def test_a_change_in_the_tools_alone_asks_again():
    with Endpoint(lambda request: "4") as server:

        def calls(description):
            task = api.Task(
                items=[{"input": "2 + 2?", "target": 4}], tools=[{"name": "add", "description": description}]
            )
            return api.run(task, f"m@{server.url}").activity.calls

        assert [calls("Adds."), calls("Adds."), calls("Sums.")] == [1, 0, 1]
