"""An imported agent keeps every tool call, each turn's reasoning, and every call with its tokens."""

import gzip
import json
import zipfile
from pathlib import Path

import pytest
from inspect_ai.agent import react
from inspect_ai.solver import generate, use_tools

import harness as api
from harness import records
from harness.store.runs import Run
from tests.support.agents import echo, inspected, output, say
from tests.support.cli import harness, harness_json, table
from tests.support.endpoint import Completion, Endpoint, in_turn

LONG = "long enough to become an attachment " * 9


def imported(path):
    """The run's summary, its first sample, and that item as `harness show` prints it."""
    summary = harness_json("import", path)["runs"][0]
    sample = next(Run.open(Path(summary["log"])).records(records.Sample))
    return summary, sample, harness("show", summary["id"], sample.item).stdout


def in_order(text, *parts):
    return [text.count(part) for part in parts] == [1] * len(parts) and sorted(parts, key=text.index) == list(
        parts
    )


def spent(summary):
    return tuple(summary["spending"][key] for key in ("calls", "input_tokens", "output_tokens"))


@pytest.mark.slow
def test_each_turn_of_inspects_agent_is_a_call_with_its_reasoning_and_the_grader_is_none():
    outputs = [
        output("first", "", say("a"), say("b")),
        output("second", "", say("c")),
        output("third", "Six."),
    ]
    path = inspected([use_tools(echo()), generate()], outputs)
    summary, sample, text = imported(path)
    assert spent(summary) == (3, 30, 15)
    assert in_order(text, "first", "heard a", "heard b", "second", "heard c", "third")
    harness("export", summary["id"], "--out", "again.json")
    again, copy, _ = imported("again.json")
    assert (spent(again), copy.turn_reasoning) == (spent(summary), sample.turn_reasoning)


@pytest.mark.slow
@pytest.mark.parametrize("before", [[], [output("first", "", say("a"))]])
def test_the_call_that_react_takes_out_of_its_messages_is_kept(before):
    path = inspected(
        react(tools=[echo()]), [*before, output("last thought", "", ("submit", {"answer": LONG}))]
    )
    summary, sample, text = imported(path)
    assert [call.name for call in sample.tool_calls] == ["echo"] * len(before) + ["submit"]
    assert sample.tool_calls[-1].arguments == {"answer": LONG}
    assert sample.trace[-1].words == LONG
    assert (spent(summary)[0], text.count("last thought")) == (len(before) + 1, 1)


@pytest.mark.slow
def test_a_lone_call_and_the_turn_that_reached_a_limit_are_kept():
    lone = inspected([use_tools(echo()), generate(tool_calls="none")], [output("first", "", say("alone"))])
    assert in_order(imported(lone)[2], "first", "tool call: echo", "alone")
    outputs = [output("first", "", say("a")), output("second", "", say("too late"))]
    summary, _, text = imported(inspected([use_tools(echo()), generate()], outputs, token_limit=20))
    assert spent(summary) == (2, 20, 10)
    assert in_order(text, "first", "heard a", "second", "too late")


def test_a_real_log_does_not_charge_the_system_for_its_graders_tokens(reference):
    [path] = (reference / "inspect-logs").glob("*security-guide*")
    with zipfile.ZipFile(path) as log:
        samples = [json.loads(log.read(name)) for name in log.namelist() if name.startswith("samples/")]
    own = [sum(each["output"]["usage"][key] for each in samples) for key in ("input_tokens", "output_tokens")]
    assert spent(imported(path)[0]) == (16, *own)


def test_a_real_chat_counts_a_call_for_each_turn_after_its_question(reference):
    path = reference / "tau-bench" / "gpt-4o-airline.json.gz"
    chats = [
        "".join(turn["role"][0] for turn in row["traj"])
        for row in json.loads(gzip.decompress(path.read_bytes()))
    ]
    turns = sum(chat.rstrip("u").rpartition("u")[2].count("a") for chat in chats)
    assert spent(imported(path)[0]) == (turns, None, None)
    assert turns > len(chats)


CALL = {"id": "c", "type": "function", "function": {"name": "find", "arguments": "{}"}}
RESULT = {"role": "tool", "tool_call_id": "c", "content": "found"}
CHATS = {
    "chat": [
        {"role": "assistant", "reasoning_content": "first", "tool_calls": [CALL]},
        RESULT,
        {"role": "assistant", "reasoning_content": "second", "content": "Done."},
    ],
    "anthropic": [
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "first"},
                {"type": "tool_use", "id": "c", "name": "find"},
            ],
        },
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "found"}]},
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "second"}, "Done."]},
    ],
    "responses": [
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "first"}]},
        {"type": "function_call", "call_id": "c", "name": "find", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c", "output": "found"},
        {"type": "reasoning", "content": [{"type": "reasoning_text", "text": "second"}]},
        {"role": "assistant", "content": "Done."},
    ],
}


@pytest.mark.parametrize("turns", CHATS.values(), ids=CHATS)
def test_a_logged_chat_keeps_each_turns_reasoning_apart_from_its_text(turns):
    earlier = {"role": "assistant", "content": "Hello.", "reasoning": "zeroth"}
    chat = [{"role": "user", "content": "Hi"}, earlier, {"role": "user", "content": "Find it"}, *turns]
    row = {"messages": chat, "usage": {"prompt_tokens": 30, "completion_tokens": 7}}
    summary, sample, text = imported(table("log.jsonl", [row]))
    assert spent(summary) == (2, 30, 7)
    assert in_order(text, "zeroth", "Hello.", "first", "tool call: find", "found", "second", "Done.")
    assert "first" not in json.dumps(sample.model_dump()["trace"])


@pytest.mark.parametrize(
    "turns",
    [
        [
            {"type": "mcp_call", "id": "m", "name": "find", "arguments": '{"q": "Oslo"}', "output": "found"},
            {"role": "assistant", "content": "Done."},
        ],
        [
            {
                "role": "assistant",
                "content": [
                    {"type": "server_tool_use", "id": "s", "name": "find", "input": {"q": "Oslo"}},
                    {"type": "web_search_tool_result", "tool_use_id": "s", "content": "found"},
                    {"type": "text", "text": "Done."},
                ],
            }
        ],
    ],
)
def test_a_tool_that_the_provider_ran_is_kept_and_is_no_further_call(turns):
    row = {"messages": [{"role": "user", "content": "Q"}, *turns]}
    summary, sample, text = imported(table("log.jsonl", [row]))
    assert (spent(summary)[0], sample.output) == (1, "Done.")
    assert in_order(text, "tool call: find", "Oslo", "found", "Done.")


def test_two_spans_of_one_tool_are_two_calls():
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "roll"}
    rolls = [tool | {"gen_ai.tool.call.result": face} for face in ("three", "five")]
    chat = {"gen_ai.operation.name": "chat", "gen_ai.prompt": "Roll twice", "gen_ai.completion": "Eight."}
    spans = ({"trace_id": "t", "span_id": f"s{n}", "attributes": a} for n, a in enumerate([*rolls, chat]))
    _, sample, text = imported(table("spans.jsonl", spans))
    assert len(sample.tool_calls) == 2
    assert in_order(text, "three", "five", "Eight.")


def test_a_chat_that_failed_keeps_the_calls_that_it_had_made():
    rows = [
        {"messages": [{"role": "user", "content": "Q"}, *CHATS["chat"][:2]], "error": "timeout"},
        {"messages": [{"role": "user", "content": "R"}, *CHATS["chat"]]},
    ]
    _, sample, text = imported(table("log.jsonl", rows))
    assert sample.status == "error"
    assert in_order(text, "first", "tool call: find", "found", "timeout")


def test_spans_give_a_turn_the_reasoning_that_later_histories_leave_out():
    def span(n, asked, said):
        messages = {"gen_ai.input.messages": json.dumps(asked), "gen_ai.output.messages": json.dumps([said])}
        usage = {"gen_ai.usage.input_tokens": 10, "gen_ai.usage.output_tokens": 5}
        return {
            "trace_id": "t",
            "span_id": n,
            "attributes": {"gen_ai.operation.name": "chat"} | messages | usage,
        }

    question, (calling, _, closing) = {"role": "user", "content": "Q"}, CHATS["chat"]
    history = [question, {"role": "assistant", "tool_calls": [CALL]}, RESULT]
    summary, _, text = imported(
        table("spans.jsonl", [span("a", [question], calling), span("b", history, closing)])
    )
    assert spent(summary) == (2, 20, 10)
    assert in_order(text, "first", "tool call: find", "found", "second", "Done.")


def test_a_conversation_that_is_run_here_keeps_each_turns_reasoning_too():
    replies = Completion("One.", reasoning="first"), Completion("Two.", reasoning="second")
    with Endpoint(in_turn(*replies)) as server:
        task = api.Task(items=[api.Item(id="q", turns=["Why?", "Sure?"], target="x")])
        run = api.run(task, f"bot@{server.url}").runs[0].id
    assert in_order(harness("show", run, "q").stdout, "first", "One.", "Sure?", "second")
