"""Chats in OpenAI's format as a run, and that run as the items and the baseline for a new system."""

import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harness.bridges.reading import read_traces
from harness.bridges.traces import as_run
from harness.errors import InputError
from harness.store.runs import Run
from harness.store.tables import TableOptions
from tests.bridges.test_spans import call, imported
from tests.support.cli import harness, harness_json, refusal, table
from tests.support.endpoint import Endpoint

CALL = {"id": "c1", "type": "function", "function": {"name": "find", "arguments": '{"n": 7}'}}
TOOLS = [{"type": "function", "function": {"name": "find", "parameters": {"type": "object"}}}]
PICTURE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}


def turn(role, content, **fields):
    return {"role": role, "content": content, **fields}


def completion(text, finish="stop", **fields):
    choice = {"message": turn("assistant", text, **fields), "finish_reason": finish}
    return {"model": "old", "choices": [choice], "usage": {"prompt_tokens": 9, "completion_tokens": 2}}


def logged(n, **fields):
    request = {"model": "old", "messages": [turn("system", "Old rules."), turn("user", f"Question {n}")]}
    return {"request": request, "response": completion(f"Logged reply {n}"), "latency_ms": 1500} | fields


CACHED = {
    "prompt_tokens": 100_000,
    "completion_tokens": 1,
    "prompt_tokens_details": {"cached_tokens": 80_000},
}
CACHED_SPAN = {"response__model": "gpt-4o-mini", "usage__cache_read__input_tokens": 80_000}


@pytest.mark.parametrize(
    "row",
    [
        logged(1, response=completion("A") | {"model": "gpt-4o-mini", "usage": CACHED}),
        call("only", 1, 2, tokens=100_000, parent=None, **CACHED_SPAN),
    ],
    ids=["chat", "span"],
)
def test_tokens_from_a_prompt_cache_cost_their_own_price(row):
    [run] = harness_json("import", table("log.jsonl", [row]))["runs"]
    # OpenAI's prices for a million tokens: 0.15 for input, 0.075 for cached input, and 0.60 for output.
    assert run["spending"]["cost"] == pytest.approx((20_000 * 0.15 + 80_000 * 0.075 + 0.60) / 1e6)


def test_what_follows_the_last_question_is_the_reply():
    question = [{"type": "text", "text": "Where?"}, PICTURE, {"type": "input_audio", "input_audio": {}}]
    messages = [
        turn("developer", "Be brief."),
        turn("user", question),
        turn("assistant", None, tool_calls=[CALL]),
        turn("tool", {"at": "Oslo"}, tool_call_id="c1"),
        turn("assistant", None, function_call={"name": "note", "arguments": "{broken"}),
        turn("function", "ok", name="note"),
        turn("assistant", [{"type": "text", "text": "In Oslo."}]),
    ]
    row = {"id": "a", "messages": messages, "tools": TOOLS, "metadata": {"plan": "pro"}, "api_key": "k"}
    [(item, sample)] = imported(table("chats.jsonl", [row]))
    assert (item.id, item.target, item.tools, item.metadata) == ("a", None, TOOLS, {"plan": "pro"})
    assert [m.role for m in item.input] == ["system", "user"] and len(item.images) == 1
    assert [(c.name, c.arguments) for c in sample.tool_calls] == [("find", {"n": 7}), ("note", "{broken")]
    assert sample.output == "In Oslo." and sample.trace[3].tool_call_id == sample.tool_calls[1].id


ASKED = {"model": "old", "messages": [turn("user", "Q")]}
USAGE = {"input_tokens": 9, "output_tokens": 2}
CHUNKS = [{"choices": [{"delta": {"content": "A"}}]}, {"choices": [{"delta": {}, "finish_reason": "stop"}]}]
OUTPUT = [{"type": "reasoning"}, turn("assistant", [{"type": "output_text", "text": "A"}], type="message")]
SHAPES = [
    [{"request": ASKED, "response": completion("A")}],
    [{"request": json.dumps(ASKED), "response": json.dumps(completion("A"))}],
    [{"request": {"body": ASKED}, "response": {"status_code": 200, "body": completion("A")}, "error": None}],
    [ASKED | completion("A")],
    [ASKED | {"response": "A", "usage": {"prompt_tokens": "9", "completion_tokens": 2.0}}],
    [{"request": ASKED, "response": CHUNKS, "usage": USAGE}],
    [{"request": {"model": "old", "input": "Q"}, "response": {"output": OUTPUT, "usage": USAGE}}],
    [{"custom_id": "r", "body": ASKED}, {"custom_id": "r", "response": {"body": completion("A")}}],
]


@pytest.mark.parametrize("rows", SHAPES)
def test_each_way_to_log_a_call_gives_the_same_sample(rows):
    Path("array.json").write_text(json.dumps(rows, indent=2), encoding="utf-16")
    for file in (table("lines.jsonl", rows), "array.json"):
        [(item, sample)] = imported(file)
        assert (item.question, item.metadata["logged_model"]) == ("user: Q", "old")
        assert (sample.output, sample.usage.input, sample.usage.output) == ("A", 9, 2)


def test_a_logged_error_is_never_a_reply():
    rows = [
        logged(0, cost=0.25),
        logged(1, response={"error": {"message": "rate limit"}}),
        logged(2, response="Bad gateway", status_code=502),
        logged(3, response=None),
        logged(4, error="timed out"),
        logged(5, response=CHUNKS[:1]),
        logged(6, response=completion("", "content_filter")),
        logged(7, response=completion(None, "tool_calls", tool_calls=[CALL])),
        logged(8, response=completion(None, refusal="No.")),
    ]
    samples = [sample for _, sample in imported(table("log.jsonl", rows))]
    assert [s.status for s in samples] == ["ok", *["error"] * 5, "filtered", "ok", "ok"]
    assert (samples[0].seconds, samples[0].cost, samples[1].error) == (1.5, 0.25, "rate limit")
    assert [(s.output, s.stop) for s in samples[7:]] == [("", "end"), ("No.", "refusal")]


def test_sessions_and_repeated_questions_are_clusters():
    rows = [
        logged(0, session_id="s"),
        logged(1, metadata={"session_id": "s"}),
        logged(2),
        logged(2),
        logged(3),
    ]
    items = [item for item, _ in imported(table("log.jsonl", rows))]
    assert len({item.id for item in items}) == 5
    assert [item.cluster for item in items] == ["s", "s", items[2].id, items[2].id, None]


def test_a_fault_names_its_line():
    Path("log.jsonl").write_text(json.dumps(logged(0)) + "\n" + json.dumps(logged(1))[:40])
    assert "log.jsonl, line 2" in refusal("import", "log.jsonl")
    assert "cat input" in refusal("import", table("out.jsonl", SHAPES[-1][1:]))


def test_a_table_of_scores_with_chats_stays_one():
    rows = [
        {"id": n, "messages": [turn("user", "Q"), turn("assistant", "A")], "score": n % 2} for n in range(4)
    ]
    assert harness_json("import", table("s.jsonl", rows))["runs"][0]["metrics"]["mean"]["value"] == 0.5


KEYS = [
    "role",
    "content",
    "parts",
    "type",
    "text",
    "tool_calls",
    "function",
    "name",
    "choices",
    "message",
    "body",
]
VALUES = st.recursive(
    st.none()
    | st.floats()
    | st.integers()
    | st.sampled_from(["user", "assistant", "text", "", "[{", "\ud800"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
    max_leaves=8,
)


@pytest.mark.slow
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(["response", "tools", "metadata", "usage", "model", "cost", "context", "target"]), VALUES
)
def test_any_json_is_read_or_refused_in_words(key, value):
    span = call("a", 1, 2)
    spans = (
        span | {"attributes": span["attributes"] | {f"gen_ai.{n}.messages": value}}
        for n in ("input", "output")
    )
    for row in (
        logged(0) | {key: value},
        {"messages": [turn("user", "Q"), value, turn("assistant", value)]},
        *spans,
    ):
        try:
            path = Path(table("any.jsonl", [row]))
            found = read_traces(path, TableOptions())
            assert found is None or len(as_run(path, found).records) == 2
        except InputError as error:
            assert "any.jsonl" in str(error)


def test_a_new_system_gets_the_questions_and_never_the_replies():
    rows = [logged(n % 5, session_id=n // 2) for n in range(6)]
    [old] = harness_json("import", table("log.jsonl", rows))["runs"]
    with Endpoint(lambda request: "New reply") as server:
        [new] = harness_json("run", old["id"][:6], "-m", f"m@{server.url}")["runs"]
        [same] = harness_json("run", "log.jsonl", "-m", f"m@{server.url}")["runs"]
        assert same["id"] == new["id"] and not new["failures"]
        sent = json.dumps([request.body for request in server.requests])
    assert "Old rules." in sent and "Logged reply" not in sent + Path(new["log"]).read_text()
    result = harness_json("compare", "log.jsonl", new["id"], "--judge", "mock")
    assert result["difference"]["n"] == 6


def test_a_new_system_prompt_replaces_the_logged_one():
    file = table("log.jsonl", [logged(0)])
    with Endpoint(lambda request: "New reply") as server:
        harness("run", file, "-m", f"m@{server.url}", "--system-prompt", "New rules.")
    assert [m["content"] for m in server.requests[0].body["messages"]] == ["New rules.", "Question 0"]


def test_one_command_sets_a_new_system_against_the_log():
    file = table("log.jsonl", [logged(n, cost=0.5) for n in range(8)])
    result = harness_json("run", file, "-m", f"replay:{file}", "-m", "mock", "--judge", "mock")
    spent = result["runs"][0]["spending"]
    assert (result["comparison"]["difference"]["n"], spent["mean_seconds"], spent["cost"]) == (8, 1.5, 4)


def test_a_replayed_log_keeps_its_list_price():
    file = table("log.jsonl", [logged(0, response=completion("A") | {"model": "gpt-4o"})])
    costs = [
        harness_json(*command)["runs"][0]["spending"]["cost"]
        for command in (["import", file], ["run", file, "-m", f"replay:{file}"])
    ]
    assert costs[0] > 0 and costs[1] == pytest.approx(costs[0])


def test_chats_with_right_answers_and_outputs_stay_a_table():
    rows = [{"messages": [turn("user", f"Q{n}")], "answer": 1, "output": str(n % 2)} for n in range(4)]
    file = table("graded.jsonl", rows)
    assert harness_json("run", file, "-m", f"replay:{file}")["runs"][0]["metrics"]["mean"]["value"] == 0.5


def test_an_agents_logged_turns_are_neither_sent_nor_a_target():
    steps = [turn("assistant", None, tool_calls=[CALL]), turn("tool", "Logged", tool_call_id="c1")]
    row = {"messages": [turn("user", "Q"), *steps, turn("assistant", "Logged")], "tools": TOOLS}
    with Endpoint(lambda request: "New reply") as server:
        [new] = harness_json("run", table("agent.jsonl", [row]), "-m", f"m@{server.url}")["runs"]
    [request] = server.requests
    assert (request.body["messages"], request.body["tools"]) == ([turn("user", "Q")], TOOLS)
    assert "Logged" not in Path(new["log"]).read_text()


def test_a_task_file_grades_the_traces_given_as_its_data():
    Path("bot.yaml").write_text("items: [Hello]\njudge: mock\n")
    file = table("log.jsonl", map(logged, range(3)))
    assert harness_json("run", "bot.yaml", "--data", file, "-m", "mock")["runs"][0]["scored"] == 3


def test_a_run_of_traces_can_be_graded():
    file = table("log.jsonl", [logged(n, target=f"reply {n // 2 * 2}") for n in range(4)])
    assert harness_json("score", file, "--scorer", "contains")["runs"][0]["metrics"]["mean"]["value"] == 0.5
    assert harness_json("score", file, "--judge", "mock")["runs"][0]["metrics"]["mean"]["n"] == 4


def test_a_judge_never_sees_the_baselines_reply_as_the_reference():
    rows = [{"messages": [turn("user", f"Q{n % 5}"), turn("assistant", f"Logged {n}")]} for n in range(6)]
    [new] = harness_json("run", table("tuning.jsonl", rows), "-m", "mock")["runs"]
    as_table = Run.open(Path(new["log"]))
    assert [as_table.prompt(id).item.target for id in as_table.items] == [f"Logged {n}" for n in range(6)]
    with Endpoint(lambda request: "[[A]]") as judge:
        result = harness_json("compare", "tuning.jsonl", new["id"], "--judge", f"j@{judge.url}")
    assert result["difference"]["n"] == 6
    assert all("reference" not in request.prompt.lower() for request in judge.requests)


def test_tau_benchs_conversations_are_clustered_by_task(reference):
    rows = imported(reference / "tau-bench" / "gpt-4o-airline.json.gz")
    assert (len(rows), len({item.cluster for item, _ in rows})) == (200, 50)
    assert all(sample.status == "ok" and item.input[-1].role == "user" for item, sample in rows)
    assert sum(item.metadata["reward"] for item, _ in rows) == 0.42 * 200


@pytest.mark.parametrize("response", ["Logged\n", None, {"usage": {"prompt_tokens": 1}}])
def test_a_reply_among_the_requests_messages_is_never_part_of_the_question(response):
    steps = [turn("assistant", None, tool_calls=[CALL]), turn("tool", "7", tool_call_id="c1")]
    row = {"messages": [turn("user", "Q"), *steps, turn("assistant", "Logged")], "response": response}
    [(item, sample)] = imported(table("log.jsonl", [row]))
    assert (item.question, sample.output.strip(), len(sample.trace)) == ("user: Q", "Logged", 3)


@pytest.mark.parametrize("input", [[turn("user", "Q")], {"messages": [turn("user", "Q")]}])
def test_a_chat_may_be_logged_as_an_input_with_its_output(input):
    [(item, sample)] = imported(table("log.jsonl", [{"input": input, "output": turn("assistant", "A")}]))
    assert (item.question, sample.output) == ("user: Q", "A")


@pytest.mark.parametrize(
    "row",
    [
        logged,
        lambda n: {"messages": [turn("user", f"Q{n}"), turn("assistant", "Logged reply")]},
        lambda n: {"messages": [turn("user", f"Q{n}")], "completion": "Logged reply"},
    ],
)
def test_a_gate_on_one_new_system_takes_the_log_as_its_baseline(row):
    file = table("log.jsonl", map(row, range(12)))
    Path("new.py").write_text(
        "import harness\n@harness.scorer\ndef new(item, output):\n    return 'New' in output and not item.targets\n"
    )
    with Endpoint(lambda request: "New reply") as server:
        flags = "-m", f"m@{server.url}", "--measure", "new=new.py", "--gate", "better"
        result = harness_json("run", file, *flags)
    assert result["comparison"]["difference"]["value"] == 1
    assert not any("Logged" in request.prompt for request in server.requests)


def test_two_prompts_on_a_log_are_gated_against_each_other():
    file = table("log.jsonl", map(logged, range(4)))
    flags = "--system-prompt", "A", "--system-prompt", "B", "--judge", "mock", "--guard", "characters"
    runs = harness_json("run", file, "-m", "mock", *flags)["runs"]
    assert [run["name"] for run in runs] == ["system-prompt-1", "system-prompt-2"]


def test_grades_made_against_the_logged_replies_give_no_verdict_on_them():
    rows = [{"messages": [turn("user", f"Q{n}"), turn("assistant", f"Logged {n}")]} for n in range(6)]
    file = table("chats.jsonl", rows)
    commands = ["score", file], ["run", file, "-m", "mock"]
    ids = [harness_json(*command, "--judge", "mock")["runs"][0]["id"] for command in commands]
    assert "--judge" in refusal("compare", *ids)
    assert harness_json("compare", *ids, "--judge", "mock")["difference"]["n"] == 6


def test_rows_with_a_tables_own_columns_stay_a_table():
    rows = [{"n": n, "input": "Own", "messages": [turn("user", "Q")], "response": "A"} for n in range(4)]
    [run] = harness_json("run", table("items.jsonl", rows), "-m", "mock", "--judge", "mock")["runs"]
    stored = Run.open(Path(run["log"]))
    assert {stored.prompt(id).item.input for id in stored.items} == {"Own"}
    scored = table("scores.jsonl", [row | {"score": row["n"] % 2} for row in rows])
    assert harness_json("import", scored, "--column", "id=n")["runs"][0]["metrics"]["mean"]["value"] == 0.5
