"""Logs, the ledger and the cache, when they are torn, damaged, oversized or given awkward text."""

import json
import shutil
from pathlib import Path

import pytest

from benchmarks.faults import command, figures
from tests.support.cli import harness, harness_json, refusal, sums, table
from tests.support.processes import outcomes, records

AWKWARD = "a\ud800b\0c\u2028d\u2029e\x85f\r\ng\U0001f600h\udfff"


@pytest.mark.slow
def test_torn_last_lines_lose_only_their_own_records(server):
    arguments = command("direct", server, 6)
    expected, whole = harness_json(*arguments), outcomes("logs")
    for path in [*Path("logs").glob("*/*.jsonl"), Path("logs/ledger.jsonl")]:
        path.write_bytes(path.read_bytes()[:-20])
    harness("list")
    assert figures(harness_json(*arguments)) == figures(expected)
    assert outcomes("logs") == whole
    assert len(server.requests) == 18
    assert all(json.loads(line) for line in Path("logs/ledger.jsonl").read_text().splitlines())


@pytest.mark.parametrize("kept", [0, 100, 4096])
def test_a_damaged_cache_costs_calls_but_changes_no_result(server, kept):
    arguments = command("direct", server, 4)
    expected = harness_json(*arguments)
    shutil.rmtree("logs/runs")
    cache = Path("logs/cache.sqlite")
    cache.write_bytes(cache.read_bytes()[:kept].ljust(cache.stat().st_size, b"\xa5"))
    again = harness(*arguments, "--json")
    assert figures(json.loads(again.stdout)) == figures(expected)
    assert "delete the file" in again.stderr


@pytest.mark.parametrize(
    "line",
    [
        "\0" * 99,
        "[" * 100_000,
        '{"type":"sample","item":"q0","sample":1000000000000}',
        '{"type":"score","item":"q0","sample":-1,"value":1}',
        '{"type":"score","item":"q0","value":NaN}',
        json.dumps({"type": "sample", "item": "q0", "output": "x" * 2**20}),
    ],
    ids=["zeros", "nested", "huge number", "negative number", "nan", "too long"],
)
def test_a_damaged_line_is_refused_by_its_number(line, monkeypatch):
    monkeypatch.setattr("harness.store.jsonl.LONGEST_LINE", 2**20)
    log = Path(harness_json("run", sums(1), "-m", "mock")["runs"][0]["log"])
    log.write_text(log.read_text() + line + "\n")
    assert "line 5 is damaged" in refusal("show", log)


def test_awkward_characters_survive_the_log_the_cache_and_every_output(server):
    server.answer = lambda request: AWKWARD + " [[A]]" * ("[[A]]" in request.prompt)
    task = table("odd.jsonl", [{"id": "q", "input": AWKWARD}])
    arguments = ["run", task, "-m", f"a@{server.url}", "-m", f"b@{server.url}", "--judge", f"c@{server.url}"]
    harness(*arguments)
    assert server.requests[0].prompt == AWKWARD
    shutil.rmtree("logs/runs")
    shutil.rmtree("logs/judgings")
    run = harness_json(*arguments)["runs"][0]["id"]
    assert len(server.requests) == 4
    assert [record["output"] for record in records("logs", "sample")] == [AWKWARD] * 2
    assert [record["text"] for record in records("logs", "judgment")] == [f"{AWKWARD} [[A]]"] * 2
    assert json.dumps(AWKWARD) in harness("show", run, "q", "--json").stdout
    assert "\0" not in harness("show", run, "q").stdout
    harness("export", run, "--out", "out.jsonl")
    assert json.loads(Path("out.jsonl").read_bytes())["output"] == AWKWARD
    harness("export", run, "--out", "out.csv")
    harness("report", "--out", "out.html")
    assert "a\\ud800b" in Path("out.csv").read_text(encoding="utf-8")
