"""Tools, the calls that come back, and targets that are objects."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness as api
from harness.records import Sample, ToolCall
from harness.store.tables import TableOptions, read_items
from harness.tasks.loading import load_task
from tests.support.cli import harness, harness_json, refusal, table
from tests.support.endpoint import Completion
from tests.support.samples import samples

SCHEMA = {"type": "object", "properties": {"city": {"type": "string", "maxLength": 30}}}
BARE = {"name": "weather", "description": "The forecast.", "parameters": SCHEMA}
TOOL = {"type": "function", "function": BARE}
CALL = {"name": "weather", "arguments": {"city": "Lima"}}


def task(tools=(BARE,), **fields):
    return api.Task(items=[api.Item(input="Rain in Lima?", target=[CALL], **fields)], tools=list(tools))


def test_a_call_is_logged_and_is_no_empty_reply(server, route):
    server.answer = lambda request: Completion(None, calls=[("weather", '{"city": "Lima"}')])
    (sample,) = samples(api.run(task(), route))
    assert (sample.stop, [(c.name, c.arguments) for c in sample.tool_calls]) == (
        "end",
        [tuple(CALL.values())],
    )
    (sent,) = server.requests[0].body["tools"]
    assert ("The forecast." in str(sent), "city" in str(sent), "'strict': True" in str(sent)) == (
        True,
        True,
        False,
    )


@pytest.mark.parametrize("route", ["direct", "openai-api/local/bot", "openai/gpt-5"], indirect=True)
def test_arguments_that_are_not_json_are_kept_as_they_came(server, route):
    written = ['{"city": "Lima', "Lima", '{"city": NaN}']
    server.answer = lambda request: Completion(None, calls=[("weather", text) for text in written])
    (sample,) = samples(api.run(task(), route))
    assert [call.arguments for call in sample.tool_calls] == written


@pytest.mark.slow
def test_calls_made_at_once_each_keep_their_own_arguments(server):
    server.answer = lambda request: Completion(None, calls=[("weather", request.prompt)])
    items = [api.Item(input=f"city {n}", target=[CALL]) for n in range(24)]
    found = samples(api.run(api.Task(items=items, tools=[BARE]), "openai-api/local/bot"))
    assert [sample.tool_calls[0].arguments for sample in found] == [item.input for item in items]


@given(st.text() | st.integers(0, 300).map(lambda depth: '{"a":' * depth + "1" + "}" * depth))
def test_any_arguments_can_be_logged_and_read_back(text):
    sample = Sample(item="q", tool_calls=[ToolCall(name="f", arguments=text)])
    assert Sample.model_validate_json(sample.model_dump_json()) == sample


def test_a_schemas_references_reach_an_inspect_provider(server):
    schema = {"type": "object", "properties": {"to": {"$ref": "#/$defs/Place"}}, "$defs": {"Place": SCHEMA}}
    api.run(
        task([BARE | {"parameters": schema}]), "openai-api/local/bot", settings={"tool_choice": "required"}
    )
    body = server.requests[0].body
    assert "city" in body["tools"][0]["function"]["parameters"]["properties"]["to"]["properties"]
    assert body["tool_choice"] == "required"


def test_other_tools_are_another_run_and_another_request(server):
    other = BARE | {"description": "Rain or shine."}
    tasks = [task(), task([other]), task(tools=[TOOL]), task([BARE]).model_copy(update={"name": "renamed"})]
    ids = [api.run(each, server.model).runs[0].id for each in tasks]
    assert (ids[0] != ids[1], ids[0] == ids[2], len(server.requests)) == (True, True, 2)
    for tool in (BARE | {"name": "a"}, BARE | {"name": "b"}):
        own = api.Task(items=[api.Item(id="q", input="Rain?", target="x", tools=[tool])], tools=[BARE])
        api.run(own, server.model)
        assert server.requests[-1].body["tools"] == [{"type": "function", "function": tool}]


def test_a_task_file_keeps_numbers_in_tools_and_targets(server):
    Path("tasks").mkdir()
    Path("tasks/tools.json").write_text(json.dumps([BARE]))
    Path("tasks/t.yaml").write_text(
        "tools: tools.json\nitems:\n"
        "  - input: Rain?\n"
        "    target: [{name: weather, arguments: {days: 3, zip: '90210', code: 007, metric: true, land: no}}]\n"
        "    tools: [{name: weather, description: The forecast., parameters: {type: object, properties: "
        "{city: {type: string, maxLength: 30}}}}]\n"
        "  - {input: Hello., target: []}\n  - {input: Price., target: [1.10, 2]}\n"
    )
    loaded = load_task("t", TableOptions())
    arguments = {"days": 3, "zip": "90210", "code": "007", "metric": True, "land": "no"}
    assert json.loads(loaded.items[0].target) == [{"name": "weather", "arguments": arguments}]
    assert loaded.tools == loaded.items[0].tools == [TOOL]
    assert [item.targets for item in loaded.items[1:]] == [["[]"], ["1.10", "2"]]


@pytest.mark.parametrize("write", [lambda value: value, json.dumps, repr])
def test_a_table_holds_calls_and_tools_natively_or_in_a_cell(write):
    rows = [
        {"input": "Q?", "target": write(target), "tools": write([BARE]), "relevant": ["d1"]}
        for target in ([CALL], [])
    ]
    items = [item for _, item in read_items(table("t.jsonl", rows))]
    assert [[json.loads(each) for each in item.targets] for item in items] == [[[CALL]], [[]]]
    assert (items[0].tools, items[0].metadata["relevant"]) == ([TOOL], ["d1"])


def test_an_empty_list_of_answers_and_a_list_of_tools_names_mean_what_they_did():
    rows = [{"input": "Q?", "target": target, "tools": ["saw"]} for target in (["a", "b"], [], {"n": 1})]
    items = [item for _, item in read_items(table("t.jsonl", rows))]
    assert [item.targets for item in items] == [["a", "b"], [], ['{"n": 1}']]
    assert (items[0].tools, items[0].metadata) == (None, {"tools": ["saw"]})


@pytest.mark.parametrize("tools", [[{"description": "x"}], [BARE, BARE], "[{", "none.json"])
def test_bad_tools_are_refused_by_their_row(tools):
    rows = [{"input": f"Q{n}?", "target": "x", "tools": each} for n, each in enumerate(([BARE], tools))]
    assert "t.jsonl, line 2" in refusal("run", table("t.jsonl", rows), "-m", "mock")


def test_a_function_gets_the_tools_and_may_return_openais_calls():
    def agent(prompt, tools):
        call = {"name": tools[0]["function"]["name"], "arguments": '{"city": "Lima"}'}
        return api.Reply(tool_calls=[{"id": "c", "type": "function", "function": call}])

    assert samples(api.run(task(), agent))[0].tool_calls == [ToolCall(**CALL, id="c")]


def test_a_call_in_an_earlier_turn_gets_a_result_so_that_the_service_takes_the_next(server):
    server.answer = lambda r: (
        "Dry." if len(r.body["messages"]) > 1 else Completion(None, calls=[("weather", "{}")])
    )
    result = api.run(task(turns=["Well?"]), server.model)
    _, call, outcome, _ = server.requests[1].body["messages"]
    assert outcome["tool_call_id"] == call["tool_calls"][0]["id"]
    assert [turn.role for turn in samples(result)[0].trace] == ["user", "assistant"] * 2
    shown = harness("show", result.runs[0].id, samples(result)[0].item).stdout
    assert [shown.count(text) for text in ("Rain in Lima?", "tool call: weather", "Well?", "Dry.")] == [1] * 4


@pytest.mark.slow
@pytest.mark.parametrize("target", [[CALL], [], {"city": "Lima", "days": 3}])
def test_the_mock_is_right_as_often_as_its_accuracy(target):
    items = [api.Item(input=f"Q{n}?", target=target) for n in range(400)]
    found = samples(
        api.run(api.Task(items=items, tools=[BARE]), "mock:accuracy=0.8,cost=0.5,seconds=2,tokens=100")
    )
    given = [
        json.loads(each.output)
        if isinstance(target, dict)
        else [c.model_dump(exclude={"id"}) for c in each.tool_calls]
        for each in found
    ]
    assert given.count(target) / 400 == pytest.approx(0.8, abs=0.06)
    means = [
        sum(values) / 400
        for values in zip(*((s.cost, s.seconds, s.usage.input + s.usage.output) for s in found), strict=True)
    ]
    assert means == pytest.approx([0.5, 2, 100], rel=0.05)


@pytest.mark.parametrize(
    "row",
    [
        {"output": None, "tool_calls": [CALL]},
        {"tool_calls": json.dumps([CALL])},
        {"output": {"role": "assistant", "content": None, "tool_calls": [{"function": CALL}]}},
    ],
)
def test_a_replay_carries_all_that_was_returned(row):
    table("said.jsonl", [{"id": "q", "context": ["Lima is dry."], "cost": 0.25, "seconds": 3} | row])
    data = table("t.jsonl", [{"id": "q", "input": "Rain?", "target": [CALL]}])
    first = harness_json("run", data, "-m", "replay:said.jsonl")
    for result in (first, harness_json("run", data, "-m", f"replay:{first['runs'][0]['log']}")):
        (sample,) = samples(result)
        assert (sample.output, sample.stop, sample.tool_calls) == ("", "end", [ToolCall(**CALL)])
        assert (sample.context, sample.cost, sample.seconds) == (["Lima is dry."], 0.25, 3)
