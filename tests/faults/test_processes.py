"""The command as a real process: killed, interrupted, out of disk, doubled, or running unruly plugins."""

import json
import signal
import threading
from pathlib import Path

import pytest

from benchmarks.faults import command, figures, honest, trial, within_flight
from tests.support.cli import harness, harness_json, sums, table
from tests.support.endpoint import Hang, in_turn
from tests.support.processes import ended, outcomes, records, start, wait_until

pytestmark = pytest.mark.slow

UNRULY = """
import asyncio, os, sys, threading, time

def chatter():
    while True:
        os.write(1, b"noise\\n")
        time.sleep(0.01)

async def answer(prompt, item):
    print("noise")
    os.system("echo noise")
    if item.id == "q0":
        await asyncio.to_thread(chatter)
    if item.id == "q1":
        sys.exit(0)
    if item.id == "q2":
        raise BaseException("odd")
    return item.target
"""
GRADER = """
import sys, harness

@harness.scorer(inline=True)
def grader(item, output):
    return sys.exit(0) if item.id == "q3" else 1 / (item.id != "q4")
"""


def test_failing_calls_and_kills_change_no_result(project):
    done = trial("direct", 12, 3, project)
    assert done.differences == []
    assert done.landed and done.failing > 0.1 and done.records["judgment"]
    assert within_flight(done.repeats)


def test_a_kill_loses_no_finished_turn_of_a_conversation(server):
    task = table("chat.jsonl", [{"turns": ["One?", "Two?", "Three?"], "target": "4"}])
    arguments = "run", task, "-m", f"small@{server.url}"
    server.answer = in_turn("1", "2", Hang(), "4")
    process = start(*arguments)
    try:
        wait_until(lambda: len(server.requests) == 3)
    finally:
        process.kill()
    ended(process, status=-9)
    assert harness_json(*arguments)["runs"][0]["scored"] == 1
    assert len(server.requests) == 4


def interrupt(process, when):
    try:
        wait_until(when)
    finally:
        process.send_signal(signal.SIGINT)
    out, err = ended(process, status=130, seconds=30)
    assert (out, err.count("\n"), err[:12]) == ("", 1, "Interrupted."), err


def test_ctrl_c_keeps_what_is_done_and_records_no_failure(server):
    server.answer = in_turn("1", "1", Hang())
    arguments = ["run", sums(4), "-m", f"small@{server.url}", "--concurrency", 1]
    interrupt(start(*arguments), lambda: len(server.requests) == 3)
    assert [record["status"] for record in records("logs", "sample")] == ["ok", "ok"]
    server.answer = honest
    assert harness_json(*arguments)["activity"]["calls"] == 2


def test_ctrl_c_ends_a_plugin_that_blocks_the_event_loop():
    Path("app.py").write_text(
        "import time\nasync def answer(prompt):\n    open('began', 'w').close()\n    time.sleep(3600)\n"
    )
    interrupt(start("run", sums(1), "-m", "py:app:answer"), Path("began").exists)


def test_unruly_plugins_fail_their_own_samples_and_leave_the_json_whole():
    Path("app.py").write_text(UNRULY)
    Path("grader.py").write_text(GRADER)
    flags = ["--scorer", "grader.py", "--timeout", 1, "--retries", 0, "--json"]
    out, err = ended(start("run", sums(6), "-m", "py:app:answer", *flags), status=3)
    (run,) = json.loads(out)["runs"]
    assert (run["scored"], run["total"], run["metrics"]["mean"]["value"]) == (1, 6, 1)
    errors = {r["item"]: r["error"][:9] for r in records("logs", "sample", "score") if "error" in r}
    assert errors == {
        "q0": "timed out",
        "q1": "SystemExi",
        "q2": "BaseExcep",
        "q3": "SystemExi",
        "q4": "ZeroDivis",
    }
    assert "noise" in err


def test_a_short_timeout_does_not_cut_across_the_code_scorers_own():
    task = table("code.jsonl", [{"id": "c", "input": "Write f.", "test": "assert f() == 1"}])
    replies = table(
        "slow.jsonl", [{"id": "c", "output": "import time\ndef f():\n    time.sleep(0.3)\n    return 1"}]
    )
    result = harness_json("run", task, "-m", f"replay:{replies}", "--allow-code", "--timeout", 0.1)
    assert result["runs"][0]["metrics"]["mean"]["value"] == 1


def test_a_full_disk_stops_the_run_and_the_same_command_completes_it(server):
    arguments = command("direct", server, 30)
    expected = harness_json(*arguments, "--logs", "roomy")
    _, err = ended(start(*arguments, limits={"RLIMIT_FSIZE": 8000}), status=2)
    assert "Cannot write logs" in err
    assert figures(harness_json(*arguments)) == figures(expected)
    assert outcomes("logs") == outcomes("roomy")


def test_two_processes_on_one_run_make_each_call_once_and_share_the_ledger(server):
    release = threading.Event()
    server.answer = lambda request: release.wait(60) and honest(request)
    arguments = [*command("direct", server, 10), "--json"]
    processes = [start(*arguments), start(*arguments)]
    wait_until(lambda: server.requests)
    release.set()
    first, second = (json.loads(ended(process)[0]) for process in processes)
    assert figures(first) == figures(second)
    assert len(server.requests) == 30
    assert len(outcomes("logs")) == 30 + 10
    earlier, later = map(json.loads, Path("logs/ledger.jsonl").read_text().splitlines())
    assert later["parents"] == [earlier["hash"]]
    harness("ledger")
