"""Generating, grading, resuming and reading back."""

import asyncio
import csv
import gzip
import json
import re
from pathlib import Path

import pytest

import harness as api
from tests.support.cli import essays, harness, harness_json, refusal, sums, table
from tests.support.endpoint import OVERFLOW, Endpoint


def adds(request):
    return f"It is {2 * int(re.search(r'[0-9]+', request.prompt)[0])}."


@pytest.fixture
def server():
    with Endpoint(adds) as endpoint:
        yield endpoint


def test_two_systems_give_scores_a_verdict_and_a_ledger_entry(server):
    result = harness_json("run", sums(30), "-m", "mock:accuracy=0", "-m", f"adder@{server.url}")
    assert [run["metrics"]["mean"]["value"] for run in result["runs"]] == [0, 1]
    assert result["runs"][1]["spending"]["output_tokens"] > 0
    assert result["comparison"]["verdict"] == "better"
    assert harness_json("ledger")["entries"][0]["id"] == result["comparison"]["entry"]
    assert [run["id"] for run in harness_json("list")["runs"]] == [run["id"] for run in result["runs"]]


def test_the_same_command_resumes_and_a_changed_one_uses_the_cache(server):
    command = "run", sums(10), "-m", f"adder@{server.url}"
    first, again = harness_json(*command), harness_json(*command)
    assert again["runs"][0]["id"] == first["runs"][0]["id"]
    assert "Reused 10 from the logs" in harness(*command).stdout
    regraded = harness_json(*command, "--scorer", "exact")
    assert regraded["runs"][0]["id"] != first["runs"][0]["id"]
    assert (regraded["activity"]["cached"], len(server.requests)) == (10, 10)
    harness(*command, "--set", "temperature=0.5")
    assert len(server.requests) == 20


def test_fresh_asks_again_and_keeps_the_first_log(server):
    command = "run", sums(5), "-m", f"adder@{server.url}"
    first = harness_json(*command)["runs"][0]
    before = Path(first["log"]).read_bytes()
    fresh = harness_json(*command, "--fresh")["runs"][0]
    assert (len(server.requests), Path(first["log"]).read_bytes()) == (10, before)
    assert harness_json(*command)["runs"][0]["id"] == fresh["id"] != first["id"]


def test_a_failed_call_is_counted_apart_and_tried_by_the_next_run():
    broken = {"What is 3 + 3?"}
    with Endpoint(lambda request: OVERFLOW if request.prompt in broken else adds(request)) as server:
        command = "run", sums(10), "-m", f"adder@{server.url}"
        run = harness_json(*command, status=3)["runs"][0]
        assert (run["scored"], run["total"], run["metrics"]["mean"]["value"]) == (9, 10, 1)
        assert run["first_error"].startswith('item "q3"')
        broken.clear()
        assert harness_json(*command)["runs"][0]["scored"] == 10
    assert len(server.requests) == 11


def test_each_sample_is_its_own_call(server):
    run = harness_json("run", sums(4), "-m", f"adder@{server.url}", "--samples", 3, "--metric", "pass@3")[
        "runs"
    ][0]
    assert (len(server.requests), run["total"], run["metrics"]["pass@3"]["n"]) == (12, 12, 4)


def test_a_flawless_run_reports_the_failure_rate_it_cannot_rule_out(server):
    text = harness("run", sums(20), "-m", f"adder@{server.url}").stdout
    assert f"up to {1.96**2 / (20 + 1.96**2):.1%}" in text
    assert "safe" not in text


def test_score_regrades_without_generating(server):
    run = harness_json("run", sums(6), "-m", f"adder@{server.url}", "--scorer", "exact")["runs"][0]
    by_rule = harness_json("score", run["id"][:6], "--scorer", "numeric")["runs"][0]
    with Endpoint(lambda request: "[[FAIL]]" if "2 + 2" in request.prompt else "[[PASS]]") as judge:
        by_judge = harness_json("score", run["log"], "--judge", f"judge@{judge.url}")["runs"][0]
    assert [r["metrics"]["mean"]["value"] for r in (run, by_rule, by_judge)] == pytest.approx([0, 1, 5 / 6])
    assert len(server.requests) == 6


def test_show_traces_an_item_and_keeps_a_reply_from_driving_the_terminal():
    replies = table("replies.jsonl", [{"id": "q1", "output": "<think>hmm</think>\x1b[2J[red]It is 2."}])
    run = harness_json("run", sums(2), "-m", f"replay:{replies}", status=3)["runs"][0]
    text = harness("show", run["id"], "q1").stdout
    assert all(part in text for part in ("What is 1 + 1?", "hmm", r"\x1b[2J[red]It is 2.", "extracted  2"))
    assert "\x1b" not in text
    assert "unknown item" in refusal("show", run["id"], "q9")


def test_export_has_a_row_for_each_sample_and_no_score_for_a_failure():
    replies = table("replies.jsonl", [{"id": "q0", "output": "0"}, {"id": "q0", "output": "=1+1"}])
    run = harness_json("run", sums(2), "-m", f"replay:{replies}", status=3)["runs"][0]
    harness("export", run["id"], "--out", "out.jsonl")
    harness("export", run["id"], "--out", "out.csv")
    assert [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()] == [
        {"id": "q0", "sample": 0, "status": "ok", "output": "0", "score": 1},
        {"id": "q0", "sample": 1, "status": "ok", "output": "=1+1", "score": 0},
        {"id": "q1", "sample": 0, "status": "error", "output": None, "score": None},
    ]
    assert not any(
        cell.startswith("=") for row in csv.reader(Path("out.csv").read_text().splitlines()) for cell in row
    )


def test_a_scorer_and_a_judge_on_closed_items_give_two_verdicts():
    models = "-m", "mock:accuracy=0.2,seed=1", "-m", "mock:accuracy=0.9,seed=2"
    result = harness_json("run", sums(60), *models, "--scorer", "numeric", "--judge", "mock")
    assert result["comparison"]["win_rate"] is None
    assert result["judged_comparison"]["difference"]["value"] == result["comparison"]["difference"]["value"]


def test_compare_reuses_the_judgments_of_the_verdict_and_not_of_a_later_audit():
    result = harness_json("run", essays(20), "-m", "mock:seed=1", "-m", "mock:seed=2", "--judge", "mock")
    harness("audit", "latest", "--judge", "mock:position=1")
    again = harness_json("compare", *(run["id"] for run in result["runs"]))
    assert again["win_rate"] == result["comparison"]["win_rate"]


def test_code_runs_only_when_it_is_allowed():
    test = "def check(candidate):\n    assert candidate() == 1\n"
    items = table("code.jsonl", [{"id": "c", "input": "def one():\n", "test": test, "entry_point": "one"}])
    replies = table("code_replies.jsonl", [{"id": "c", "output": f"    return {n}\n"} for n in (1, 2)])
    assert "--allow-code" in refusal("run", items, "-m", f"replay:{replies}")
    run = harness_json("run", items, "-m", f"replay:{replies}", "--allow-code")["runs"][0]
    assert (run["metrics"]["pass@1"]["value"], run["metrics"]["pass@2"]["value"]) == (0.5, 1)
    assert run["isolation"]


def test_the_api_works_inside_a_running_event_loop():
    async def cell():
        return api.run(sums(5), lambda prompt: "4"), await api.arun(sums(5), "mock:accuracy=1")

    blocking, awaited = asyncio.run(cell())
    assert [row["metrics_mean_value"] for row in blocking.to_rows() + awaited.to_rows()] == [0.2, 1]


def test_the_demo_shows_noise_two_caught_judges_a_real_win_and_a_broken_guard():
    comparisons = [scene["comparison"] for scene in harness_json("demo")["scenes"]]
    assert [c["reasons"][0]["code"] for c in comparisons] == [
        "noise",
        "position",
        "length",
        *["significant"] * 2,
    ]
    assert (comparisons[-1]["verdict"], comparisons[-1]["gate"]["outcome"]) == ("better", "refused")
    assert comparisons[0]["difference"]["value"] == pytest.approx(0.05)
    assert all(c["simulated"] for c in comparisons)


def test_init_makes_a_project_that_runs_and_overwrites_nothing(project, monkeypatch):
    harness("init", "study")
    monkeypatch.chdir(project / "study")
    result = harness_json("run", "example")
    assert (
        harness_json("score", result["runs"][0]["id"], "--scorer", "brief")["runs"][0]["graded_by"][0]
        == "brief"
    )
    Path("tasks/example.csv").write_text("mine")
    assert (harness_json("init")["files"], Path("tasks/example.csv").read_text()) == ([], "mine")


def test_gsm8k_replay_matches_the_published_flags(reference):
    with gzip.open(reference / "gsm8k/example_model_solutions.jsonl.gz", "rt") as file:
        published = [json.loads(line) for line in file]
    names = "175b_finetuning", "6b_verification"
    for name in names:
        table(
            f"{name}.jsonl",
            ({"question": row["question"], "output": row[name]["solution"]} for row in published),
        )
    models = [argument for name in names for argument in ("-m", f"replay:{name}.jsonl")]
    result = harness_json("run", "gsm8k", "--data", reference / "gsm8k/test.jsonl", *models)
    wrong = 0
    for name, run in zip(names, result["runs"], strict=True):
        harness("export", run["id"], "--out", "flags.jsonl")
        flags = [json.loads(line)["score"] for line in Path("flags.jsonl").read_text().splitlines()]
        wrong += sum(flag != row[name]["is_correct"] for flag, row in zip(flags, published, strict=True))
    assert wrong <= 5
    assert result["comparison"]["verdict"] == "better"
    assert result["comparison"]["difference"]["value"] == pytest.approx(0.043215, abs=0.002)


@pytest.mark.slow
def test_a_dry_run_counts_the_calls_that_the_run_then_makes(server):
    def planned(*flags):
        plan = harness_json(*command, *flags, "--dry-run")["dry_run"]
        return [(p["calls"], p["cached"], p["logged"]) for p in plan["systems"] + plan["judges"]]

    with Endpoint(lambda request: "[[TIE]]") as judge:
        models = "-m", f"one@{server.url}", "-m", f"two@{server.url}", "--judge", f"judge@{judge.url}"
        command = "run", essays(5), *models, "--samples", 2, "--prompt", "Please: {{ input }}"
        # The last is the most that the checks could ask again: five items, two features, two orders.
        assert planned() == [(10, 0, 0), (10, 0, 0), (20, 0, 0), (5 * 2 * 2, 0, 0)]
        assert "Please: Explain topic 0." in harness(*command, "--dry-run").stdout
        assert not (server.requests or Path("logs").exists())
        harness(*command)
        assert (len(server.requests), len(judge.requests)) == (20, 20)
        assert planned() == [(0, 0, 10), (0, 0, 10), (0, 0, 20)]
        assert planned("--samples", 3)[0] == (5, 10, 0)
        assert planned("--fresh")[0] == (10, 0, 0)


def test_a_budget_stops_a_run_cleanly_and_the_same_command_goes_on(server):
    command = "run", sums(10), "-m", f"adder@{server.url}", "--max-calls", 6, "--price", "adder=1000,2000"
    assert harness_json(*command, status=3)["activity"]["stopped"] == "budget"
    assert len(server.requests) == 6
    spending = harness_json(*command)["runs"][0]["spending"]
    assert len(server.requests) == 10
    assert spending["cost"] == pytest.approx(
        spending["input_tokens"] / 1000 + spending["output_tokens"] / 500
    )


def test_a_run_stopped_at_its_budget_gives_no_verdict():
    result = harness_json(
        "run", sums(10), "-m", "mock:seed=1", "-m", "mock:seed=2", "--max-calls", 6, status=3
    )
    assert (result["comparison"], result["activity"]["calls"]) == (None, 6)


@pytest.mark.slow
def test_three_systems_give_a_leaderboard():
    models = [part for accuracy in (0.5, 0.1, 0.9) for part in ("-m", f"mock:accuracy={accuracy}")]
    for task in ([sums(80)], [essays(80), "--judge", "mock"]):
        result = harness_json("run", *task, *models)
        assert result["leaderboard"] == result["comparison"]["leaderboard"]
        assert (result["leaderboard"][0]["name"], result["leaderboard"][-1]["rank"]) == (
            "mock:accuracy=0.9",
            [3, 3],
        )


@pytest.mark.slow
def test_runs_that_start_together_are_listed_in_the_order_given():
    models = [f"--model=mock:seed={seed}" for seed in range(20)]
    started = harness_json("run", sums(2), *models)["runs"]
    assert [run["id"] for run in harness_json("list")["runs"]] == [run["id"] for run in started]
