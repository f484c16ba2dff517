"""Nothing is paid for twice, new replies are never mixed with old ones, and reuse is said."""

import json
import re
import signal
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.support.cli import essays, harness, harness_json, sums
from tests.support.endpoint import Endpoint, Error, Hang
from tests.support.labelling import Service, mostly
from tests.support.processes import ended, start, wait_until


@pytest.fixture
def server():
    with Endpoint(lambda request: "old reply") as server:
        yield server


def cut_short(server, command, after, how):
    """Stop a command once it has logged so many replies and judgments, with no other call under way."""
    answer, goal = server.answer, len(server.requests) + after
    server.answer = lambda request: Hang() if len(server.requests) > goal else answer(request)
    process = start(*command, "--concurrency", 1)
    try:
        wait_until(lambda: len(server.requests) > goal)
    finally:
        process.send_signal(how)
    said = ended(process, status=130 if how == signal.SIGINT else -how)[1]
    server.answer = answer
    return said


def outputs(run):
    return {
        record["output"]
        for record in map(json.loads, Path(run["log"]).read_text().splitlines())
        if "output" in record
    }


@pytest.mark.slow
@pytest.mark.parametrize("flags", [["--fresh"], []])
def test_an_interrupted_fresh_run_goes_on_and_takes_no_old_reply(server, flags):
    command = "run", sums(20), "-m", f"one@{server.url}"
    harness(*command)
    server.answer = lambda request: "new reply"
    assert "the same command goes on" in cut_short(server, (*command, "--fresh"), 8, signal.SIGINT)
    result = harness_json(*command, *flags)
    assert (result["activity"]["calls"], outputs(result["runs"][0])) == (12, {"new reply"})
    # It is finished now, so --fresh means another run.
    assert harness_json(*command, "--fresh")["activity"]["calls"] == 20


@pytest.mark.parametrize("cut", [["--max-calls", 8], []])
@pytest.mark.parametrize("flags", [[], ["--scorer", "f1"], ["--limit", 15]])
def test_after_fresh_no_other_command_takes_the_replies_that_it_was_to_replace(server, cut, flags):
    command = "run", sums(20), "-m", f"one@{server.url}"
    harness(*command)
    server.answer = lambda request: "new reply"
    harness(*command, "--scorer", "exact", "--fresh", *cut, status=3 if cut else 0)
    planned = harness_json(*command, *flags, "--dry-run")["dry_run"]["systems"][0]["calls"]
    result = harness_json(*command, *flags)
    assert outputs(result["runs"][0]) == {"new reply"}
    assert planned == result["activity"]["calls"] == (result["runs"][0]["total"] - 8 if cut else 0)


@pytest.mark.slow
def test_a_fresh_run_stopped_by_its_budget_goes_on_with_all_of_its_logs(server):
    server.answer = Service(mostly("old"))
    models = "-m", f"old@{server.url}", "-m", f"new@{server.url}"
    command = "run", essays(10), *models, "--judge", f"fair@{server.url}", "--concurrency", 1
    harness(*command)
    # All the replies are in, and only the last judgments are lacking.
    harness(*command, "--fresh", "--max-calls", 38, status=3)
    planned = harness_json(*command, "--fresh", "--dry-run")["dry_run"]
    assert sum(each["calls"] for each in (*planned["systems"], *planned["judges"])) == 2
    assert harness_json(*command, "--fresh")["activity"]["calls"] == 2


def test_a_fresh_run_that_ends_with_failures_says_how_to_try_them_again(server):
    command = "run", sums(4), "-m", f"one@{server.url}", "--retries", 0
    harness(*command)
    server.answer = lambda request: Error(500) if "3 + 3" in request.prompt else "new reply"
    assert "the same command without --fresh" in " ".join(
        harness(*command, "--fresh", status=3).stdout.split()
    )
    server.answer = lambda request: "new reply"
    result = harness_json(*command)
    assert (result["activity"]["calls"], outputs(result["runs"][0])) == (1, {"new reply"})


@pytest.mark.slow
def test_a_killed_and_resumed_run_makes_no_call_for_another_scorer(server):
    command = "run", sums(120), "-m", f"one@{server.url}"
    cut_short(server, command, 67, signal.SIGKILL)
    assert harness_json(*command)["activity"]["calls"] == 53
    assert harness_json(*command, "--scorer", "exact", "--dry-run")["dry_run"]["systems"][0]["calls"] == 0
    assert harness_json(*command, "--scorer", "exact")["activity"]["calls"] == 0


def test_another_scorer_gets_the_latest_replies_though_the_cache_holds_older_ones(server):
    command = "run", sums(5), "-m", f"one@{server.url}"
    first = harness_json(*command)["runs"][0]
    cache = Path("logs/cache.sqlite").read_bytes()
    server.answer = lambda request: "new reply"
    harness(*command, "--fresh")
    harness("score", first["id"], "--scorer", "f1")
    Path("logs/cache.sqlite").write_bytes(cache)
    assert outputs(harness_json(*command, "--scorer", "exact")["runs"][0]) == {"new reply"}


@pytest.mark.parametrize("flags", [[], ["--scorer", "exact"]])
def test_a_verdict_on_reused_replies_says_how_old_they_are(server, flags):
    command = "run", sums(5), "-m", f"one@{server.url}", "-m", f"two@{server.url}"
    assert "reused" not in [reason["code"] for reason in harness_json(*command)["comparison"]["reasons"]]
    made = (datetime.now(UTC) - timedelta(days=40, hours=1)).isoformat()
    for path in Path("logs/runs").iterdir():
        path.write_text(re.sub(r'"created":"[^"]*"', f'"created":"{made}"', path.read_text(), count=1))
    reasons = {
        reason["code"]: reason["message"]
        for reason in harness_json(*command, *flags)["comparison"]["reasons"]
    }
    assert "10 replies" in reasons["reused"]
    assert "40 days old" in reasons["reused"]
