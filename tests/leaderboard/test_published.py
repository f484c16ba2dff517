"""Published figures, through the command line."""

import csv
import gzip
import json
import statistics

import pytest

from tests.support.cli import harness_json, refusal, table

# pass@1 at temperature 0.2 and pass@5 at 0.8, from CRUXEval's leaderboard for output prediction.
CRUXEVAL = {
    "codellama-7b": (34.2, 48.4),
    "mistral-7b": (34.3, 48.6),
    "codellama-13b": (39.7, 53.9),
    "codellama-34b": (42.4, 55.9),
    "gpt-3.5-turbo-0613": (49.4, 59.3),
    "gpt-4-0613": (68.7, 73.0),
}


def cruxeval(reference, model, temperature):
    return reference / "cruxeval" / f"{model}_temp{temperature}_output.json"


def imported(file, metric):
    return harness_json("import", file, "--metric", metric)["runs"][0]["metrics"][metric]["value"]


@pytest.mark.parametrize("model", CRUXEVAL)
def test_cruxeval_pass_at_5_reproduces(reference, model):
    assert round(100 * imported(cruxeval(reference, model, 0.8), "pass@5"), 1) == CRUXEVAL[model][1]


def test_cruxeval_pass_at_1_reproduces_and_leaves_the_7b_models_unseparated(reference):
    result = harness_json(
        "compare", *(cruxeval(reference, model, 0.2) for model in CRUXEVAL), "--metric", "pass@1"
    )
    rows = {row["name"].partition("_temp")[0]: row for row in result["leaderboard"]}
    assert {name: round(100 * row["score"]["value"], 1) for name, row in rows.items()} == {
        name: published[0] for name, published in CRUXEVAL.items()
    }
    assert rows["codellama-7b"]["rank"] == rows["mistral-7b"]["rank"] == [5, 6]
    assert rows["gpt-4-0613"]["rank"] == [1, 1]


def test_pass_at_5_from_three_samples_is_refused(reference):
    ragged = cruxeval(reference, "gpt-4o+cot", 0.2)
    assert round(100 * imported(ragged, "pass@1"), 1) == 76.0
    assert "pass@5 needs 5 samples" in refusal("import", ragged, "--metric", "pass@5")


def test_tau_bench_pass_all_k_reproduces(reference):
    trials = json.loads(gzip.decompress((reference / "tau-bench" / "gpt-4o-airline.json.gz").read_bytes()))
    file = table("airline.csv", ({"id": trial["task_id"], "score": trial["reward"]} for trial in trials))
    assert [round(imported(file, f"pass^{k}"), 3) for k in (1, 2, 3, 4)] == [0.420, 0.273, 0.220, 0.200]


def test_alpacaeval_win_rates_reproduce_and_length_control_levels_the_variants(reference):
    folder, flags = reference / "alpacaeval2", []
    for path in sorted(folder.glob("*/annotations.json.gz")):
        pairs = (
            {
                "input": r["instruction"],
                "output_a": r["output_1"],
                "output_b": r["output_2"],
                "preference": r["preference"] - 1,
            }
            for r in json.loads(gzip.decompress(path.read_bytes()))
        )
        flags += ["--pairs", table(f"{path.parent.name}.jsonl", pairs)]
    rates = {row["name"]: row["win_rate"] for row in harness_json("compare", *flags)["leaderboard"]}
    del rates["baseline"]
    published = {
        row[""]: row["win_rate"]
        for row in csv.DictReader((folder / "leaderboard.csv").read_text().splitlines())
    }
    assert len(rates) == 10
    for name, rate in rates.items():
        assert 100 * rate["raw"]["value"] == pytest.approx(float(published[name]), abs=1e-6)
    variants = [
        rates[f"gpt-3.5-turbo-1106{end}"]["length_controlled"]["value"]
        for end in ("", "_concise", "_verbose")
    ]
    assert statistics.stdev(variants) / statistics.mean(variants) < 0.07
    assert rates["gpt4_gamed"]["length_controlled"]["value"] < 0.06


def test_mt_bench_votes_rate_the_three_large_models_above_the_small(reference):
    rows = harness_json("compare", reference / "mt-bench" / "human.turn1.jsonl")["leaderboard"]
    assert {row["name"] for row in rows[:3]} == {"gpt-4", "claude-v1", "gpt-3.5-turbo"}
    assert [row["name"] for row in rows[3:]] == ["vicuna-13b-v1.2", "alpaca-13b", "llama-13b"]
    assert sum(row["total"] for row in rows) == 2 * 1689
