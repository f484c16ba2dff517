"""The whole command against a service that fails, while it generates and while it judges."""

import os
from collections import Counter
from pathlib import Path

import pytest

from benchmarks.faults import FAULTS, command, figures, honest
from tests.support import endpoint as faults
from tests.support.cli import essays, harness, harness_json, refusal, sums
from tests.support.endpoint import Completion, Endpoint, Error, Hang, in_turn
from tests.support.processes import outcomes, records

KEY = "sk-test-0123456789abcdef"


def is_judging(request):
    return "[[A]]" in request.prompt


@pytest.mark.slow
def test_passing_faults_leave_no_mark_on_the_results(client, server):
    arguments = command(client, server, 2)
    expected = harness_json(*arguments, "--logs", "calm")
    pending = {judging: iter(FAULTS) for judging in (False, True)}
    server.answer = lambda request: next(pending[is_judging(request)], None) or honest(request)
    result = harness_json(*arguments, "--retries", len(FAULTS))
    assert result["activity"]["calls"] == 6 + 2 * len(FAULTS)
    assert figures(result) == figures(expected)
    assert outcomes("logs") == outcomes("calm")


@pytest.mark.slow
@pytest.mark.parametrize("judging", [False, True])
def test_lasting_faults_are_never_scores_and_only_they_are_asked_again(client, server, judging):
    lasting = [Error(500), faults.OVERFLOW, faults.FILTERED]
    lasting += [Completion("I lean to", finish="length"), Completion("")] * judging
    pending = iter(lasting)
    server.answer = lambda request: (
        (is_judging(request) == judging and next(pending, None)) or honest(request)
    )
    arguments = [*command(client, server, 6), "--retries", 0]
    assert harness_json(*arguments, status=3)["activity"]["failed"] == len(lasting)
    failed = [r for r in records("logs", "judgment" if judging else "sample") if r["status"] != "ok"]
    assert Counter(r["status"] for r in failed) == Counter(error=2, filtered=1, unreadable=2 * judging)
    assert not any({"output", "winner", "value"} & record.keys() for record in failed)
    harness(*arguments)
    assert len(server.requests) == 18 + len(lasting)
    assert len(outcomes("logs")) == 18 + 6


@pytest.mark.slow
@pytest.mark.parametrize(
    ("judging", "fault", "remedy"),
    [(False, faults.BAD_KEY, "needs a valid key"), (True, faults.NO_QUOTA, "Add credit")],
)
def test_a_fatal_fault_stops_the_run_though_other_calls_hang(client, server, judging, fault, remedy):
    broken = in_turn(Hang(), Hang(), fault)
    server.answer = lambda request: (broken if is_judging(request) == judging else honest)(request)
    arguments = command(client, server, 4)
    assert remedy in refusal(*arguments)
    assert {record["status"] for record in records("logs", "sample", "judgment")} <= {"ok"}
    server.answer = honest
    harness(*arguments)
    assert len(outcomes("logs")) == 12 + 4


def test_a_cost_limit_holds_from_the_first_call(server):
    # 10 tokens in and 5 out make 0.02 a call.
    flags = ["--price", "small=1000,2000", "--max-cost", 0.1]
    harness("run", sums(40), "-m", f"small@{server.url}", *flags, status=3)
    assert len(server.requests) == 5


def test_a_judge_that_asks_outlasts_its_models_timed_out_attempt(server):
    Path("asking.py").write_text(
        "import harness\n"
        "@harness.judge\n"
        "async def asking(item, output, ask):\n"
        f"    return await ask('critic@{server.url}', output) == 'good'\n"
    )
    server.answer = in_turn(Hang(), "good")
    result = harness_json(
        "run", essays(1), "-m", "mock", "--judge", "asking.py", "--timeout", 0.3, "--retries", 20
    )
    assert result["runs"][0]["metrics"]["mean"]["value"] == 1


@pytest.mark.slow
def test_no_key_is_written_or_shown_even_if_the_service_echoes_it(client, server):
    names = (server.key_variable, "OPENAI_API_KEY", "ANTHROPIC_API_KEY")
    for name in names:
        os.environ.pop(name, None)
    Path(".env").write_text("".join(f"{name}={KEY}\n" for name in names))
    echoes = {
        judging: iter([Error(400, f"bad {KEY}"), f"[[A]] {KEY}"[6 * (not judging) :]]) for judging in (0, 1)
    }
    server.answer = lambda request: next(echoes[is_judging(request)], None) or honest(request)
    arguments = [*command(client, server, 6), "--note", f"with {KEY}"]
    shown = [harness(*arguments, status=3), harness("ledger", "--json"), harness("show", "latest")]
    shown.append(harness("report", "--out", "report.html"))
    server.answer = in_turn(Error(401, f"bad {KEY}"))
    shown.append(harness(*arguments, status=2))
    assert all(KEY in "".join(request.headers.values()) for request in server.requests)
    files = {
        path.name: path.read_bytes() for path in Path().rglob("*") if path.is_file() and path.name != ".env"
    }
    assert not [name for name, content in files.items() if KEY.encode() in content]
    assert not [result.output for result in shown if KEY in result.output]
    assert all(b"[key]" in files[name] for name in ("cache.sqlite", "ledger.jsonl"))
    assert "[key]" in shown[-1].stderr


@pytest.mark.slow
@pytest.mark.parametrize("client", ["anthropic"], indirect=True)
def test_a_reply_loses_the_token_that_an_sdk_read_and_keeps_an_unrelated_secret(client, server):
    planted = "a-word-that-the-model-must-not-tell"
    os.environ.pop("ANTHROPIC_API_KEY", None)
    os.environ.update(ANTHROPIC_AUTH_TOKEN=KEY, PLANTED_SECRET=planted)
    server.answer = lambda request: f"{request.headers['authorization']} {planted}"
    harness(*command(client, server, 1)[:4])
    assert [sample["output"] for sample in records("logs", "sample")] == [f"Bearer [key] {planted}"]


def test_each_endpoint_is_sent_its_own_key_and_no_other(client, server):
    with Endpoint(honest) as keyed, Endpoint(honest) as keyless:
        os.environ.update(dict.fromkeys((server.key_variable, "OPENAI_API_KEY", "ANTHROPIC_API_KEY"), KEY))
        os.environ[keyed.key_variable] = "another-key"
        run, task, _, baseline, *_ = command(client, server, 2)
        harness(run, task, "-m", baseline, "-m", f"b@{keyed.url}", "--judge", f"c@{keyless.url}")
    assert {request.headers["authorization"] for request in keyed.requests} == {"Bearer another-key"}
    assert {request.headers.get("authorization") for request in keyless.requests} == {None}
    assert KEY not in repr(keyed.requests + keyless.requests)
    assert KEY in repr(server.requests)
    assert "another-key" not in repr(server.requests)


@pytest.mark.parametrize("setting", [f"api_key={KEY}", f'extra_headers={{"Authorization": "Bearer {KEY}"}}'])
def test_a_key_given_as_a_setting_is_refused_before_anything_is_written(server, setting):
    message = refusal("run", sums(1), "-m", f"small@{server.url}", "--set", setting)
    assert "put the key in the environment" in message
    assert KEY not in message
    assert not Path("logs").exists()
