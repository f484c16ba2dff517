"""What hosted services are documented to do, through the direct client and through their own SDKs."""

import os
import shutil
import ssl
import subprocess
from pathlib import Path

import pytest

from harness.errors import CallError, ServiceError
from harness.models import Reply, load_model
from harness.models.failures import classify
from harness.models.list_prices import list_price
from harness.records import Usage
from tests.support.calls import ask, ask_all, request
from tests.support.cli import harness, harness_json, refusal, sums
from tests.support.endpoint import Completion, Endpoint, Error, Raw, in_turn
from tests.support.processes import records
from tests.support.services import ROUTES, adding, bedrock_error, chat, gemini_limit, named, number, point_at

CHAT = ["direct", "openrouter"]
SAID = {"role": "assistant", "content": "4"}


def outcomes(route, service, *answers):
    """One attempt for each answer."""
    service.answer = in_turn(*answers)
    return ask_all(load_model(named(route, service)), [request()] * len(answers), retries=0, concurrency=1)[1]


@pytest.mark.slow
def test_replies_that_break_off_do_not_make_an_equal_model_worse(service):
    service.answer = lambda sent: (
        Completion("The answer", finish="error")
        if sent.model == "maker/b" and number(sent) % 5 == 1
        else adding(sent)
    )
    models = ["-m", "openrouter/maker/a", "-m", "openrouter/maker/b"]
    result = harness_json("run", sums(20), *models, "--retries", 0, status=3)
    assert [(run["scored"], run["failures"]) for run in result["runs"]] == [(20, {}), (16, {"error": 4})]
    assert result["comparison"]["difference"]["value"] == 0


@pytest.mark.parametrize("route", ROUTES)
def test_an_unknown_finish_reason_is_never_graded(service, route):
    [error] = outcomes(route, service, Completion("It is", finish="some_new_reason"))
    assert (type(error), error.status) == (CallError, "error")
    assert "some_new_reason" in str(error)


@pytest.mark.parametrize("route", CHAT)
def test_each_documented_finish_reason_has_its_outcome(service, route):
    failures = outcomes(
        route,
        service,
        chat(finish_reason="content_filter: RECITATION"),
        chat(finish_reason="content_filter: PROHIBITED_CONTENT", message={"role": "assistant"}),
        chat(finish_reason="insufficient_system_resource", message=SAID),
        chat(finish_reason="stop", message=SAID, error={"code": 502, "message": "Provider disconnected"}),
    )
    assert [(each.status, each.retry) for each in failures] == [("filtered", False)] * 2 + [
        ("error", True)
    ] * 2
    reasons = [None, "eos_token", "STOP", "end_turn", "MAX_TOKENS"]
    answers = outcomes(route, service, *(chat(finish_reason=each, message=SAID) for each in reasons))
    assert [each.reply.stop for each in answers] == ["end"] * 4 + ["length"]


@pytest.mark.parametrize("route", CHAT)
@pytest.mark.parametrize("finish", ["stop", "content_filter"])
def test_thinking_that_only_the_total_counts_is_held_to_the_cost_limit(service, route, finish):
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 1010}
    service.answer = in_turn(chat(usage, finish_reason=finish, message=SAID))
    # 1,000 tokens out at 10 a million make 0.01 a call.
    limit = ["--price", "small=0,10", "--max-cost", 0.05]
    harness("run", sums(40), "-m", named(route, service), *limit, status=3)
    assert len(service.requests) == 5


@pytest.mark.parametrize("route", CHAT)
def test_cached_tokens_are_told_from_the_rest_of_the_input(service, route):
    usage = {"prompt_tokens": 1000, "completion_tokens": 5, "total_tokens": 1005}
    usage["prompt_tokens_details"] = {"cached_tokens": 800}
    [answer] = outcomes(route, service, chat(usage, finish_reason="stop", message=SAID))
    assert answer.reply.usage == Usage(input=1000, output=5, cache_read=800)


def test_claudes_cache_reads_and_writes_cost_what_the_price_package_says(service):
    import genai_prices

    usage = {"input_tokens": 100, "output_tokens": 5}
    usage |= {"cache_read_input_tokens": 8000, "cache_creation_input_tokens": 2000}
    body = {
        "id": "reply",
        "type": "message",
        "role": "assistant",
        "model": "claude-sonnet-4-6",
        "usage": usage,
    }
    service.answer = in_turn(
        Raw(body | {"content": [{"type": "text", "text": "4"}], "stop_reason": "end_turn"})
    )
    reply = ask(load_model(ROUTES["anthropic"]), request(settings={"max_tokens": 50}))
    counts = genai_prices.Usage(
        input_tokens=10100, output_tokens=5, cache_read_tokens=8000, cache_write_tokens=2000
    )
    expected = genai_prices.calc_price(counts, "claude-sonnet-4-6", provider_id="anthropic").total_price
    assert reply.cost == pytest.approx(float(expected))
    # A function may hand on what the SDK gave it.
    assert list_price(ROUTES["anthropic"]).cost(Reply(usage=usage).usage) == reply.cost


@pytest.mark.parametrize("route", CHAT)
def test_a_wait_in_the_body_is_passed_on(service, route):
    [error] = outcomes(route, service, gemini_limit("GenerateRequestsPerMinutePerProjectPerModel", "23s"))
    assert (error.retry, error.throttled, error.wait) == (True, True, 23)


@pytest.mark.parametrize(
    ("error", "wait"),
    [
        ({"message": "Rate limit reached on tokens per min (TPM). Please try again in 1m3.5s."}, 63.5),
        ({"message": "Requests have exceeded the call rate limit. Please retry after 6 seconds."}, 6),
        ({"message": "Quota exceeded. Please retry in 26.5s.", "details": [{"retryDelay": "26s"}]}, 26.5),
        ({"message": "Quota exceeded.", "details": [{"retryDelay": "0s"}]}, 1),
        ({"message": "Too many requests", "retry_after": 12}, 12),
        ({"message": "Too many requests", "retry_after_ms": 2500}, 2.5),
        ({"message": "Provider returned error", "metadata": {"raw": "Try again in 9 sec"}}, 9),
        ({"message": "You get 15 requests per minute and 1500 per day. Try again later."}, None),
    ],
)
def test_a_wait_is_read_from_a_field_or_a_sentence(error, wait):
    assert classify("small", 429, {"error": error}, {}, "KEY").wait == wait


def test_a_rate_limit_suggests_rpm_once(service):
    limits = iter([Error(429, headers={"retry-after-ms": "1"})] * 3)
    service.answer = lambda sent: next(limits, None) or adding(sent)
    assert harness("run", sums(3), "-m", named("direct", service)).stderr.count("--rpm") == 1


CAP = "You have reached your specified API usage limits. You will regain access on 2027-01-01 at 00:00 UTC."
REGION = Error(403, "Country, region, or territory not supported", "unsupported_country_region_territory")


@pytest.mark.parametrize(
    ("route", "fault", "cause"),
    [
        *(
            (route, gemini_limit("GenerateRequestsPerDayPerProjectPerModel", "23s"), "daily")
            for route in CHAT
        ),
        *(
            (route, Raw({"error": {"code": 402, "message": "Top up first"}}), "Top up first")
            for route in CHAT
        ),
        ("direct", Error(429, "Limit reached. Please try again in 2h3m."), "123 minutes"),
        ("anthropic", Error(400, CAP, "invalid_request_error"), "2027-01-01"),
        ("responses", REGION, "territory"),
        ("bedrock", bedrock_error(403, "AccessDeniedException", "No access to the model"), "No access"),
        ("bedrock", bedrock_error(403, "UnrecognizedClientException", "The token is invalid"), "valid key"),
        (
            "bedrock",
            bedrock_error(400, "ValidationException", "The model identifier is invalid."),
            "not found",
        ),
        ("bedrock", bedrock_error(429, "ThrottlingException", "Too many tokens per day"), "daily"),
    ],
)
def test_a_known_lasting_fault_stops_at_the_first_call(service, route, fault, cause):
    service.answer = in_turn(fault)
    assert cause in refusal("run", sums(40), "-m", named(route, service))
    assert len(service.requests) == 1


def test_bedrocks_other_errors_fail_one_call(service):
    bad, reply, busy = outcomes(
        "bedrock",
        service,
        bedrock_error(400, "ValidationException", "The image is damaged"),
        "4",
        bedrock_error(429, "ThrottlingException", "Too many requests"),
    )
    assert (bad.retry, reply.reply.text, busy.throttled) == (False, "4", True)


def test_azures_api_version_is_sent_with_its_key_header(service):
    os.environ[service.key_variable] = "azure-key"
    url = f"{service.root}/openai/deployments/small/chat/completions?api-version=2024-10-21"
    harness("run", sums(1), "-m", f"small@{url}")
    [sent] = service.requests
    assert (f"{service.root}{sent.path}?{sent.query}", sent.headers["api-key"]) == (url, "azure-key")
    assert "hunter2" not in refusal("run", sums(1), "-m", f"small@{url}&api-key=hunter2")


@pytest.fixture
def secure(service):
    """A server whose certificate, in `own.pem`, is signed by nobody else."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=own"
    command += " -addext subjectAltName=IP:127.0.0.1 -keyout own.key -out own.pem"
    subprocess.run(command.split(), check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("own.pem", "own.key")
    with Endpoint(adding, tls) as server:
        point_at(server)
        yield server


@pytest.mark.parametrize("route", ["direct", "openai", "anthropic"])
def test_the_remedy_for_an_untrusted_certificate_works(secure, route):
    command = ["run", sums(2), "-m", named(route, secure)]
    assert "SSL_CERT_FILE" in refusal(*command)
    Path(".env").write_text("SSL_CERT_FILE=missing.pem\n")
    assert "missing.pem" in refusal(*command)
    del os.environ["SSL_CERT_FILE"]
    Path(".env").write_text("SSL_CERT_FILE=own.pem\n")
    assert harness_json(*command)["runs"][0]["scored"] == 2


def test_https_to_a_plain_server_is_told_from_a_server_that_is_down(service):
    with pytest.raises(ServiceError, match="http://"):
        ask(load_model(f"small@https://127.0.0.1:{service.port}/v1"))


def test_an_error_that_quotes_a_prompt_about_money_fails_only_its_item():
    quoted = {"error": "Invalid input: 'I hit my spending limit, with insufficient funds'"}
    assert type(classify("small", 400, quoted, {}, "KEY")) is CallError


@pytest.fixture
def inspect_task():
    Path("doubling.py").write_text(
        "from inspect_ai import Task, task\n"
        "from inspect_ai.dataset import Sample\n"
        "from inspect_ai.scorer import match\n"
        "@task\n"
        "def doubling():\n"
        "    samples = [Sample(f'What is {n} + {n}?', target=str(2 * n)) for n in range(30)]\n"
        "    return Task(samples, scorer=match())\n"
    )
    return "doubling.py"


@pytest.mark.slow
def test_an_inspect_task_grades_no_broken_reply_and_records_what_was_not_sent(service, inspect_task):
    service.answer = lambda sent: adding(sent) if number(sent) else Completion("It is", finish="odd")
    flags = ["-m", ROUTES["anthropic"], "--set", "seed=1", "--limit", 3]
    [run] = harness_json("run", inspect_task, *flags, status=3)["runs"]
    assert (run["scored"], run["metrics"]["mean"]["value"]) == (2, 1)
    assert [header["unsent"] for header in records("logs", "run")] == [{ROUTES["anthropic"]: ["seed"]}]


@pytest.mark.slow
def test_an_inspect_task_stops_when_every_call_fails(service, inspect_task):
    service.answer = in_turn(Error(400, "Das geht so nicht"))
    assert "Das geht" in refusal("run", inspect_task, "-m", named("direct", service), "--concurrency", 1)
    assert len(service.requests) == 13
