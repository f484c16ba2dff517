import os
import time
from email.utils import formatdate
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.errors import CallError, InputError, ServiceError
from harness.models import load_model
from harness.models.failures import classify
from harness.models.keys import key_variable
from harness.models.replies import LARGEST_REPLY
from harness.models.waits import retry_after
from tests.support.calls import ask, ask_all, request
from tests.support.endpoint import Endpoint, Error, Raw, in_turn


def test_an_endpoint_is_sent_only_its_own_key():
    os.environ["OPENAI_API_KEY"] = "sk-for-openai-alone"
    with Endpoint(in_turn("4")) as first, Endpoint(in_turn("4")) as second:
        Path(".env").write_text(f"{first.key_variable}=first-key\n", encoding="utf-8-sig")
        ask(load_model(f"small@{first.url}"))
        ask(load_model(f"small@{second.url}"))
    assert first.requests[0].headers["authorization"] == "Bearer first-key"
    assert "authorization" not in second.requests[0].headers


def test_look_alike_hosts_do_not_share_a_key():
    assert key_variable("api.example.com", 443) == "HARNESS_KEY_API_EXAMPLE_COM_443"
    assert len({key_variable(f"api{mark}example.com", 443) for mark in ".-_"}) == 3


def test_a_redirect_is_not_followed():
    with Endpoint(in_turn("4")) as other:
        moved = Raw(b"", 307, {"Location": f"{other.url}/chat/completions"})
        with Endpoint(in_turn(moved)) as server, pytest.raises(ServiceError, match="redirects"):
            ask(load_model(f"small@{server.url}"))
    assert other.requests == []


@pytest.mark.parametrize(
    "spec",
    [
        "small@http://me:hunter2@127.0.0.1/v1",
        "small@http://me:hunter2/x@127.0.0.1/v1",
        "small@http://127.0.0.1/v1?key=hunter2",
        "http://me:hunter2@127.0.0.1/v1",
    ],
)
def test_credentials_in_a_url_are_refused_without_being_quoted(spec):
    with pytest.raises(InputError) as caught:
        load_model(spec)
    assert "hunter2" not in str(caught.value)


def test_a_key_with_a_line_break_is_refused_before_any_call():
    os.environ["HARNESS_KEY_127_0_0_1_80"] = "abc\ndef"
    with pytest.raises(InputError, match="HARNESS_KEY_127_0_0_1_80"):
        load_model("small@http://127.0.0.1/v1").check([])


def test_max_tokens_is_renamed_once_the_server_objects():
    objection = Error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    with Endpoint(lambda sent: objection if "max_tokens" in sent.body else "4") as server:
        asked = [request(settings={"max_tokens": 9})] * 2
        _, answers = ask_all(load_model(f"small@{server.url}"), asked, concurrency=1)
    assert [answer.reply.text for answer in answers] == ["4", "4"]
    assert [sent.body.get("max_completion_tokens") for sent in server.requests] == [None, 9, 9]


def test_an_oversized_reply_fails_without_a_retry():
    with (
        Endpoint(in_turn(Raw(b" " * (LARGEST_REPLY + 1)))) as server,
        pytest.raises(CallError, match="16 MB"),
    ):
        ask(load_model(f"small@{server.url}"))
    assert len(server.requests) == 1


def test_a_body_of_the_wrong_shape_is_a_failure_not_an_empty_reply():
    choices = [7, [None], [{}], [{"message": None}], [{"message": {"content": 7}}], [{"message": "4"}]]
    choices.append([{"message": {"content": "It is"}, "finish_reason": "error"}])
    bodies = [Raw({"choices": choice}) for choice in choices] + [Raw(b"[" * 100_000), Raw(b"\xff"), Raw([])]
    with Endpoint(in_turn(*bodies)) as server:
        _, outcomes = ask_all(load_model(f"small@{server.url}"), [request()] * len(bodies), retries=0)
    assert [type(outcome) for outcome in outcomes] == [CallError] * len(bodies)


def test_retry_after_is_read_in_all_its_forms():
    assert retry_after({"retry-after-ms": "1500", "retry-after": "9"}) == 1.5
    assert retry_after({"retry-after": "2.5"}) == 2.5
    assert 3500 < retry_after({"retry-after": formatdate(time.time() + 3600, usegmt=True)}) <= 3600
    assert [retry_after({"retry-after": text}) for text in ("soon", "nan", "-3")] == [None, None, 0]


@pytest.mark.parametrize(
    ("status", "message", "kind"),
    [
        (400, "Your credit balance is too low to access the API", ServiceError),
        (400, "model 'smal' not found", ServiceError),
        (400, "API key not valid. Please pass a valid API key.", ServiceError),
        (400, "This model's maximum context length is 4096 tokens", CallError),
        (503, "model small not found in memory; loading", CallError),
    ],
)
def test_errors_without_a_code_are_told_apart_by_their_words(status, message, kind):
    assert type(classify("small", status, {"error": message}, {}, "KEY")) is kind


JSON = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["error", "message", "code"]), inner),
    max_leaves=6,
)


@given(st.integers(200, 599), JSON, st.text())
def test_any_error_body_gives_one_short_line(status, body, wait):
    message = str(classify("small", status, body, {"retry-after": wait}, "KEY"))
    assert len(message) < 700
    assert "\n" not in message
