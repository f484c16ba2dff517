"""Settings that a provider drops. What the server really receives is the oracle."""

import json
from pathlib import Path

import pytest

import harness as api
from harness.errors import InputError
from harness.models import load_model
from tests.support.calls import ask, request
from tests.support.cli import essays, harness, harness_json, refusal, sums
from tests.support.endpoint import Completion, Error
from tests.support.processes import records
from tests.support.services import ROUTES, adding, named, number

MARKED = {
    "temperature": (0.37, "0.37"),
    "seed": (4242, "4242"),
    "max_tokens": (777, "777"),
    "stop": (["HALT"], "HALT"),
    "thinking": ({"budget_tokens": 2121}, "2121"),
    "response_format": ({"type": "json_object"}, "json_object"),
    "min_p": (0.0625, "0.0625"),
}
"""Each setting's value, and a text that shows it in a request."""


@pytest.mark.parametrize("route", ROUTES)
def test_the_settings_called_unsent_are_those_that_the_server_never_gets(service, route):
    model, settings = load_model(named(route, service)), {name: each[0] for name, each in MARKED.items()}
    unsent = model.sent_settings(settings).unsent
    assert not service.requests
    ask(model, request(settings=settings))
    body = json.dumps(service.requests[0].body)
    assert unsent == [name for name, (_, mark) in MARKED.items() if mark not in body]


def test_a_setting_that_equals_the_providers_default_is_sent(service):
    model = load_model(ROUTES["anthropic"])
    ask(model)
    assert model.sent_settings({"max_tokens": service.requests[0].body["max_tokens"]}).unsent == []


@pytest.mark.slow
def test_a_dropped_setting_is_said_and_recorded_for_systems_and_judges(service):
    Path("critic.yaml").write_text(f"model: {ROUTES['anthropic']}\nsettings: {{top_logprobs: 2}}\n")
    models = ["-m", ROUTES["responses"], "-m", ROUTES["openai"], "--judge", "critic.yaml"]
    result = harness("run", essays(2), *models, "--set", "seed=1", "--json")
    assert "seed" in result.stderr
    recorded = [header.get("unsent") for header in records("logs", "run", "judging")]
    assert sorted(recorded, key=str) == [None, {"critic": ["top_logprobs"]}, {ROUTES["responses"]: ["seed"]}]
    runs = [run["id"] for run in json.loads(result.stdout)["runs"]]
    assert [reason["code"] for reason in harness_json("compare", *runs)["reasons"]].count("not_sent") == 2


@pytest.mark.slow
def test_systems_that_differ_only_in_what_is_dropped_are_refused(service):
    def compare(model):
        return api.run(sums(2), [api.System(name=f"s{n}", model=model, settings={"seed": n}) for n in (1, 2)])

    with pytest.raises(InputError, match="seed"):
        compare(ROUTES["anthropic"])
    assert not service.requests
    assert compare(ROUTES["openai"]).comparison
    assert "not_sent" in [reason.code for reason in compare(lambda prompt: "4").comparison.reasons]


def judged_by_logprobs(service, judge):
    return [
        "run",
        essays(30),
        "-m",
        f"a@{service.url}",
        "-m",
        f"b@{service.url}",
        "--judge",
        f"logprobs:{judge}",
    ]


@pytest.mark.parametrize("route", ["responses", "anthropic"])
def test_a_judge_that_cannot_be_asked_for_logprobs_is_refused_before_any_call(service, route):
    assert "log-probabilities" in refusal(*judged_by_logprobs(service, ROUTES[route]))
    assert not service.requests


@pytest.mark.parametrize(
    "answer",
    [
        Completion("A"),
        Completion("<think>", logprobs={"<think>": 0.0}),
        Error(400, "logprobs are not supported"),
    ],
)
def test_a_judge_that_gives_no_logprobs_stops_the_run_after_one_item(service, answer):
    service.answer = lambda sent: answer if sent.model == "small" else adding(sent)
    assert "log-probabilities" in refusal(*judged_by_logprobs(service, named("direct", service)))
    assert sorted(sent.model for sent in service.requests if sent.model != "small") == ["a", "b"]


@pytest.mark.slow
def test_one_reply_without_logprobs_stops_no_run(service):
    service.answer = lambda sent: Completion(
        "A", logprobs=None if number(sent) == 0 else {"A": -0.1, "B": -2.0}
    )
    for _ in range(2):
        result = harness_json(*judged_by_logprobs(service, named("direct", service)), status=3)
        assert result["activity"]["failed"] == 2


def test_one_token_is_asked_for_with_the_least_limit_that_the_responses_api_takes(service):
    ask(load_model("openai/gpt-5.1"), request(settings={"top_logprobs": 5, "max_tokens": 1}))
    assert service.requests[0].body["max_output_tokens"] == 16
