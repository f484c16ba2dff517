"""OpenTelemetry's GenAI spans as a run. Those in tests/data/spans were written by real instrumentations."""

import json
from pathlib import Path

import pytest

from harness.store.runs import Run
from tests.support.cli import harness_json, refusal, table

CAPTURED = [
    "events.console.json",
    "events.jsonl",
    "attributes.jsonl",
    "details.jsonl",
    "indexed.jsonl",
    "agent.jsonl",
]


def imported(file):
    [summary] = harness_json("import", file)["runs"]
    run = Run.open(Path(summary["log"]))
    return [(run.prompt(id).item, run.sample(id, 0)) for id in run.items]


@pytest.mark.parametrize("name", CAPTURED)
def test_every_convention_gives_the_same_agent_loop(data, name):
    _, (item, sample), (_, failed) = imported(data / "spans" / name)
    assert [(m.role, m.text) for m in item.input] == [("system", "Be brief."), ("user", "Weather in Oslo?")]
    assert sample.output == "It is 18 degrees." and item.target is None and item.cluster
    assert [(c.name, c.arguments) for c in sample.tool_calls] == [("weather", {"city": "Oslo"})]
    assert [(m.role, m.words) for m in sample.trace] == [
        ("assistant", ""),
        ("tool", "18"),
        ("assistant", sample.output),
    ]
    assert (sample.usage.input, sample.usage.output) == (20, 6) and sample.seconds > 0
    assert [charge.model for charge in sample.charges] == ["small-1"] * 2
    assert (failed.status, failed.output) == ("error", None) and "overloaded" in failed.error


@pytest.mark.parametrize("name", ["events.console.json", "events.jsonl", "indexed.jsonl"])
def test_an_image_is_kept(data, name):
    assert imported(data / "spans" / name)[0][0].images == ["https://example.org/a.png"]


@pytest.mark.parametrize("name", ["indexed.jsonl", "agent.jsonl"])
def test_the_tools_on_offer_are_kept(data, name):
    [tool] = imported(data / "spans" / name)[1][0].tools
    assert tool["function"]["parameters"]["properties"] == {"city": {"type": "string"}}


def test_spans_without_content_say_how_to_capture_it(data):
    assert "CAPTURE_MESSAGE_CONTENT" in refusal("import", data / "spans" / "uncaptured.jsonl")


def test_a_consoles_other_lines_and_a_second_export_change_nothing(data):
    text = (data / "spans" / "events.console.json").read_text()
    Path("app.log").write_text("[INFO] started\n" + text + "done\n")
    assert imported("app.log") == imported(data / "spans" / "events.console.json")
    Path("twice.jsonl").write_text((data / "spans" / "indexed.jsonl").read_text() * 2)
    assert imported("twice.jsonl") == imported(data / "spans" / "indexed.jsonl")


def span(id, start, end, parent="root", error=False, **attributes):
    return {
        "traceId": "t",
        "spanId": id,
        "parentSpanId": parent,
        "startTimeUnixNano": str(start * 10**9),
        "endTimeUnixNano": str(end * 10**9),
        "status": {"code": 2, "message": f"{id} broke"} if error else {},
        "attributes": {f"gen_ai.{key.replace('__', '.')}": value for key, value in attributes.items()},
    }


def said(role, text):
    return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])


def call(id, start, end, reply="A", question="Q", operation="chat", tokens=10, **fields):
    messages = {"input__messages": said("user", question), "output__messages": said("assistant", reply)}
    usage = {"usage__input_tokens": tokens, "usage__output_tokens": 1}
    return span(id, start, end, operation__name=operation, request__model="m", **messages, **usage, **fields)


def test_retrieval_and_tools_that_no_message_shows_are_part_of_the_sample():
    passages = [{"id": "d1", "content": "Lima"}]
    tool = {"operation__name": "execute_tool", "tool__name": "look", "tool__call__arguments": '{"n": 1}'}
    spans = [
        call("answer", 5, 7),
        call("helper", 3, 4, "inner", "other", parent="tool"),
        span("tool", 3, 4, tool__call__result="found", **tool),
        span("search", 2, 3, operation__name="retrieval", retrieval__documents=json.dumps(passages)),
        span("root", 1, 9, None),
    ]
    [(item, sample)] = imported(table("spans.jsonl", spans))
    assert (item.question, sample.output, sample.context, sample.seconds) == ("user: Q", "A", passages, 8)
    assert [m.text for m in sample.trace] == ['look({"n": 1})', "found", "A"]
    assert sample.usage.input == 20


def test_tokens_that_an_outer_span_repeats_count_once():
    spans = [
        call("root", 1, 9, "final", operation="invoke_agent", tokens=30, parent=None),
        call("framework", 2, 3),
        call("client", 2, 3, parent="framework"),
        call("second", 4, 5, tokens=20),
    ]
    [(_, sample)] = imported(table("spans.jsonl", spans))
    assert (sample.output, sample.usage.input) == ("final", 30)


@pytest.mark.parametrize(("broken", "status"), [("first", "ok"), ("last", "error"), ("root", "error")])
def test_only_an_error_that_was_not_recovered_from_is_a_failure(broken, status):
    spans = [
        span("root", 1, 9, None, error=broken == "root"),
        call("first", 2, 3, error=broken == "first"),
        call("last", 4, 5, error=broken == "last"),
    ]
    [(_, sample)] = imported(table("spans.jsonl", spans))
    assert sample.status == status


def test_messages_that_an_exporter_cut_short_are_no_reply():
    cut = call("a", 1, 2)
    cut["attributes"]["gen_ai.output.messages"] = said("assistant", "A long reply")[:55]
    [(_, sample)] = imported(table("spans.jsonl", [cut]))
    assert (sample.status, sample.output) == ("error", None)


def bare(n, **fields):
    return {"name": "chat", "attributes": call("", 0, 0, f"A{n}", f"Q{n}")["attributes"]} | fields


def as_otlp(spans):
    pairs = (
        [{"key": k, "value": {"stringValue": str(v)}} for k, v in s["attributes"].items()] for s in spans
    )
    return [{"resourceSpans": [{"scopeSpans": [{"spans": [{"attributes": each} for each in pairs]}]}]}]


@pytest.mark.parametrize(
    "rows",
    [
        [bare(0), bare(1)],
        [bare(n)["attributes"] for n in range(2)],
        [bare(n, trace_id=f"t{n}") for n in range(2)],
        [bare(n, span_id="same") for n in range(2)],
        [{"name": "GET /", "trace_id": "t", "span_id": "r"}, bare(0, trace_id="t"), bare(1, trace_id="u")],
        [bare(7, span_id="a", parent_span_id="r"), bare(0, span_id="b", parent_span_id="r"), bare(1)],
        as_otlp([bare(0), bare(1)]),
    ],
)
def test_spans_need_no_ids(rows):
    found = [(item.question, sample.output) for item, sample in imported(table("spans.jsonl", rows))]
    assert found == [("user: Q0", "A0"), ("user: Q1", "A1")]


@pytest.mark.parametrize(
    ("times", "seconds"),
    [
        *(({"start_time": 17e8 * k, "end_time": (17e8 + 1.5) * k}, 1.5) for k in (1, 1e3, 1e6, 1e9)),
        ({"startTime": "2025-01-01T00:00:00Z", "endTime": "2025-01-01T00:00:01.5Z"}, 1.5),
        ({"start_time": 1, "end_time": 1500}, None),
    ],
)
def test_a_time_is_read_in_its_own_unit_or_not_at_all(times, seconds):
    assert imported(table("spans.jsonl", [bare(0, **times)]))[0][1].seconds == seconds
