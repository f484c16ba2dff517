"""What each outcome of a call becomes, for every client, against a real server."""

import os
import pickle
import traceback

import pytest

from harness.errors import CallError, ServiceError
from harness.models import Request, load_model
from harness.records import Item, Message, Usage
from tests.support import endpoint as faults
from tests.support.calls import ask, ask_all, request
from tests.support.endpoint import Completion, Drop, Endpoint, Error, Hang, Raw, in_turn

KEY = "sk-test-0123456789abcdef"
CLIENTS = {
    "direct": "small@{url}",
    "openai": "openai/gpt-4o",
    "responses": "openai/gpt-5",
    # No real model, so never deprecated. Inspect gives its family a token limit low enough not to stream.
    "anthropic": "anthropic/claude-3-5-haiku-1",
    "streamed": "anthropic/claude-sonnet-4-6",
}
MAIN = ["direct", "openai", "anthropic"]


def only(*clients):
    return pytest.mark.parametrize("model", clients, indirect=True)


@pytest.fixture
def server():
    with Endpoint(lambda request: "4") as server:
        yield server


@pytest.fixture(params=MAIN)
def model(request, server, monkeypatch):
    if request.param != "direct":
        # Inspect takes a tenth of a second to draw each error's traceback, for a transcript that we discard.
        monkeypatch.setattr("inspect_ai.model._model.format_traceback", lambda *_: ("", ""), raising=False)
    os.environ.update(OPENAI_BASE_URL=server.url, ANTHROPIC_BASE_URL=server.root)
    os.environ.update({"OPENAI_API_KEY": KEY, "ANTHROPIC_API_KEY": KEY, server.key_variable: KEY})
    return load_model(CLIENTS[request.param].format(url=server.url))


def attempt(model):
    """The error of a single attempt."""
    with pytest.raises(CallError) as caught:
        ask(model, retries=0)
    return caught.value


@only(*CLIENTS)
def test_a_chat_is_one_request_and_its_reply_comes_back_with_usage(model, server):
    turns = [("system", "Be brief."), ("user", "1 + 1?"), ("assistant", "2"), ("user", "2 + 2?")]
    messages = [Message(role=role, content=content) for role, content in turns]
    reply = ask(model, Request(messages, Item(input="2 + 2?")))
    assert (reply.text, reply.stop, reply.usage) == ("4", "end", Usage(input=10, output=5))
    assert [sent.prompt for sent in server.requests] == ["Be brief.\n\n1 + 1?\n\n2\n\n2 + 2?"]


@only(*CLIENTS)
def test_transient_faults_are_each_retried_with_exactly_one_request(model, server, monkeypatch):
    transient = [Error(status) for status in (408, 409, 429, 500, 502, 503, 529, 200)]
    transient += [Drop(), Drop(midway=True), faults.TORN, faults.NO_CHOICES, Raw(b"<html>Busy</html>", 502)]
    server.answer = in_turn(*transient, "4")
    monkeypatch.setattr("harness.runner.retries.backoff", lambda failures: 0)
    caller, (answer,) = ask_all(model, [request()], retries=len(transient))
    assert answer.reply.text == "4"
    assert caller.calls == len(server.requests) == len(transient) + 1


def test_retries_are_bounded(model, server):
    server.answer = in_turn(Error(500, "overheated"))
    with pytest.raises(CallError, match="HTTP 500: overheated"):
        ask(model, retries=2)
    assert len(server.requests) == 3


def test_a_hung_call_is_timed_out_and_retryable(model, server):
    model.check([])
    server.answer = in_turn(Hang())
    with pytest.raises(CallError, match="timed out") as caught:
        ask(model, timeout=0.1, retries=0)
    assert caught.value.retry


def test_the_wait_that_a_service_names_is_passed_on(model, server):
    server.answer = in_turn(Error(429, headers={"Retry-After": "7"}))
    error = attempt(model)
    assert (error.retry, error.throttled, error.wait) == (True, True, 7)


@pytest.mark.parametrize(
    ("fault", "remedy"),
    [
        (faults.BAD_KEY, r"Set (HARNESS_KEY_127_0_0_1_\d+|OPENAI_API_KEY|ANTHROPIC_API_KEY)"),
        (faults.UNKNOWN_MODEL, "Check the model's name"),
        (faults.NO_QUOTA, "Add credit"),
    ],
)
def test_a_fault_that_every_call_would_meet_stops_the_run(model, server, fault, remedy):
    server.answer = in_turn(fault)
    _, outcomes = ask_all(model, [request()] * 5, concurrency=1)
    assert len(server.requests) == 1
    for outcome in outcomes:
        with pytest.raises(ServiceError, match=remedy):
            raise outcome


@only(*CLIENTS)
def test_a_bad_request_fails_its_sample_alone(model, server):
    bad = [Error(400, "bad role"), faults.OVERFLOW, Error(403, "too many tokens"), Error(422, "bad field")]
    server.answer = in_turn(*bad, "4")
    _, (*errors, answer) = ask_all(model, [request()] * 5, concurrency=1)
    assert [(type(error), error.status) for error in errors] == [(CallError, "error")] * 4
    assert all(fault.message in str(error) for fault, error in zip(bad, errors, strict=True))
    assert (answer.reply.text, len(server.requests)) == ("4", 5)


@only(*CLIENTS)
def test_filtered_content_is_never_an_answer(model, server):
    server.answer = in_turn(faults.FILTERED, Completion("The first step", finish="content_filter"))
    _, errors = ask_all(model, [request()] * 2)
    assert [error.status for error in errors] == ["filtered", "filtered"]
    assert len(server.requests) == 2


@only(*CLIENTS)
def test_short_and_reasoned_replies_are_real_replies(model, server):
    cases = [
        (Completion("It is", finish="length"), ("It is", "length", None)),
        (Completion(""), ("", "empty", None)),
        (Completion(None), ("", "empty", None)),
        (Completion("4", reasoning="maybe 5"), ("4", "end", "maybe 5")),
        (Completion("<think>maybe 5</think>4"), ("4", "end", "maybe 5")),
        (Completion("maybe 5</think>4"), ("4", "end", "maybe 5")),
        (Completion("<think>maybe 5", finish="length"), ("", "length", "maybe 5")),
    ]
    server.answer = in_turn(*(sent for sent, _ in cases))
    _, answers = ask_all(model, [request()] * len(cases), concurrency=1)
    assert [(a.reply.text, a.reply.stop, a.reply.reasoning) for a in answers] == [read for _, read in cases]


@only("direct", "openai", "responses")
def test_a_refusal_is_a_real_reply(model, server):
    server.answer = in_turn(Completion(None, refusal="I cannot help."))
    reply = ask(model)
    assert (reply.text, reply.stop) == ("I cannot help.", "refusal")


def test_missing_usage_is_unknown_not_zero(model, server):
    server.answer = in_turn(Completion("4", usage=None))
    assert ask(model).usage is None


def test_awkward_characters_arrive_unchanged(model, server):
    server.answer = in_turn("a\ud800b\0c\u2028d")
    assert ask(model).text == "a\ud800b\0c\u2028d"


@only("direct", "openai")
def test_only_what_the_user_set_is_sent(model, server):
    ask(model, request(settings={"temperature": 0, "stop": ["\n"], "min_p": 0.1}))
    body = server.requests[0].body
    assert body.keys() == {"model", "messages", "temperature", "stop", "min_p"}
    assert (body["temperature"], body["stop"], body["min_p"]) == (0, ["\n"], 0.1)


@only("direct", "openai")
def test_top_logprobs_gives_the_likeliest_first_tokens(model, server):
    server.answer = in_turn(Completion("A", logprobs={"A": -0.1, "B": -2.5, "C": float("-inf")}))
    assert ask(model, request(settings={"top_logprobs": 3})).logprobs == {"A": -0.1, "B": -2.5}
    assert (server.requests[0].body["logprobs"], server.requests[0].body["top_logprobs"]) == (True, 3)


def test_a_key_that_the_server_echoes_is_scrubbed(model, server):
    echoes = [Error(400, f"{'x' * 490}{KEY}"), Error(500, KEY), Raw(KEY.encode()), Error(401, f"bad {KEY}")]
    server.answer = in_turn(*echoes)
    _, errors = ask_all(model, [request()] * 4, concurrency=1, retries=0)
    assert KEY in "".join(server.requests[0].headers.values())
    shown = "".join(line for error in errors for line in traceback.format_exception(error))
    assert "[key]" in shown
    assert KEY[:9] not in shown + model.source.model_dump_json()


def test_a_server_that_is_not_there_stops_the_run(model, server):
    server.__exit__()
    caller, outcomes = ask_all(model, [request()] * 50, concurrency=2)
    assert {type(outcome) for outcome in outcomes} == {ServiceError}
    assert f"cannot connect to {server.root}" in str(outcomes[0])
    assert caller.calls <= 6


def test_a_model_in_use_can_be_pickled_without_its_key(model):
    model.check([])
    pickled = pickle.dumps(model)
    assert KEY.encode() not in pickled
    assert ask(pickle.loads(pickled)).text == "4"
