"""`--metric macro:COLUMN`."""

import gzip
import json
from pathlib import Path

import pandas as pd
import pytest

import harness as api
from tests.support.cli import harness, harness_json, refusal, table

MACRO = ("--metric", "macro:Subject")


def graded(name, large, small, **more):
    """Each of `large` and `small` holds the scores of one subject."""
    rows = [("law", score) for score in large] + [("art", score) for score in small]
    return table(name, ({"id": n, "Subject": s, "score": score} | more for n, (s, score) in enumerate(rows)))


@pytest.fixture
def opposed():
    """The candidate wins more items, but loses the small subject by far."""
    return graded("a.csv", [1] * 300 + [0] * 300, [1] * 40), graded("b.csv", [1] * 400 + [0] * 200, [0] * 40)


@pytest.mark.slow
def test_the_verdict_follows_the_macro_average_where_the_mean_says_otherwise(opposed):
    assert harness_json("compare", *opposed)["verdict"] == "better"
    result = harness_json("compare", *opposed, *MACRO)
    assert (result["verdict"], result["rule"]["metric"]) == ("worse", "macro:Subject")
    assert result["baseline"]["score"]["value"] == pytest.approx(3 / 4)
    assert result["difference"]["value"] == pytest.approx(1 / 3 - 3 / 4)
    assert result["mcnemar"] is None
    harness("report", "--out", "report.md")
    assert "macro:Subject" in Path("report.md").read_text()


@pytest.mark.slow
def test_a_leaderboard_ranks_by_it(opposed):
    board = harness_json("compare", *opposed, graded("c.csv", [0] * 600, [0] * 40), *MACRO)
    assert [(row["name"], row["rank"]) for row in board["leaderboard"]] == [
        ("a", [1, 1]),
        ("b", [2, 2]),
        ("c", [3, 3]),
    ]


def test_two_items_that_carry_half_the_weight_name_no_winner():
    pair = graded("a.csv", [1, 0] * 200, [0, 0]), graded("b.csv", [1, 0] * 200, [1, 1])
    result = harness_json("compare", *pair, *MACRO)
    assert (result["verdict"], result["difference"]["value"]) == ("inconclusive", pytest.approx(0.5))


def test_failures_count_with_the_weight_of_their_group():
    pair = graded("a.csv", [0, 1] * 200, [1] * 20), graded("b.csv", [1] * 400, [1] * 8 + [None] * 12)
    result = harness_json("compare", *pair, *MACRO)
    assert result["failures"]["pessimistic"]["value"] == pytest.approx((0.5 - 12 / 20) / 2)
    assert (result["verdict"], result["reasons"][0]["code"]) == ("withheld", "failures")


def test_scores_without_bounds_get_a_t_interval():
    result = harness_json(
        "compare", graded("a.csv", [2, 4] * 20, [7, 9]), graded("b.csv", [3, 4] * 20, [9, 9]), *MACRO
    )
    assert (result["difference"]["value"], result["difference"]["method"]) == (pytest.approx(0.75), "t")


def test_a_task_file_and_a_rubric_judge_take_it():
    table("open.csv", ({"input": f"Explain {n}.", "topic": "ab"[n < 10]} for n in range(60)))
    Path("task.yaml").write_text("items: open.csv\nmetric: macro:topic\nscorer: rubric\njudge: mock\n")
    result = api.run("task.yaml", ["mock:quality=0.1", "mock:quality=0.9"])
    harness("export", result.runs[0].id, "--out", "samples.csv")
    scores = pd.read_csv("samples.csv").score
    assert result.runs[0].metrics["macro:topic"].value == pytest.approx(
        (scores[:10].mean() + scores[10:].mean()) / 2
    )
    assert result.comparison.verdict == "better"


@pytest.mark.parametrize(
    ("flags", "word"),
    [
        (["--metric", "macro:subjet"], 'Did you mean "subject"'),
        (["--metric", "macro:level"], "row 3"),
        (["--metric", "macro"], "macro:COLUMN"),
        (["--metric", "macro:subject", "--stop-early"], "--stop-early"),
        (["--metric", "macro:subject", "--judge", "mock"], "pairwise"),
        (["--metric", "macro:subject", "--scorer", "bleu"], "sentences"),
        (["--metric", "macro-f1", "--scorer", "chrf"], "right class"),
        (["--metric", "bleu", "--judge", "mock"], "judge"),
        (["--metric", "bleu:tokenize=spm"], "tokenize"),
        (["--measure", "n=numeric", "--measure", "c=chrf", "--stop-early"], "--stop-early"),
    ],
)
def test_what_cannot_work_is_refused_before_any_call(flags, word):
    table("t.csv", ({"input": n, "target": n, "subject": "a", "level": "" if n else "1"} for n in range(3)))
    assert word in refusal("run", "t.csv", "-m", "mock", "-m", "mock:seed=1", *flags)
    assert not list(Path("logs").glob("runs/*"))


@pytest.mark.slow
def test_labels_plans_and_diagnoses_are_refused(opposed):
    entry = harness_json("compare", *opposed, *MACRO)["entry"]
    assert "plain mean" in refusal("plan", entry, "--gap", 0.05)
    assert "plain mean" in refusal("diagnose", "slices", entry)
    labelled = (graded(f"{name}.csv", [1] * 9, [0] * 9, human=1, output=name) for name in "cd")
    assert "labels" in refusal("compare", *labelled, *MACRO)


def test_runs_that_disagree_on_an_items_group_are_refused():
    assert '"law"' in refusal("compare", graded("a.csv", [1, 1], [0]), graded("b.csv", [1], [1, 0]), *MACRO)


def test_big_bench_hard_is_averaged_over_its_tasks(reference):
    with gzip.open(reference / "graded-replies" / "bbh.jsonl.gz") as file:
        rows = list(map(json.loads, file))
    names = ["direct_correct", "reasoned_correct"]
    files = [
        table(f"{n}.csv", ({"id": r["id"], "task": r["task"], "score": int(r[n])} for r in rows))
        for n in names
    ]
    result = api.compare(*files, metric="macro:task")
    expected = pd.DataFrame(rows).groupby("task")[names].mean().mean().tolist()
    assert [result.baseline.score.value, result.candidate.score.value] == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["macro:absent", "bleu", "macro-f1"])
def test_finished_runs_are_refused_before_a_judge_is_paid(metric):
    table("t.csv", ({"input": n, "target": n} for n in range(3)))
    runs = [run["id"] for run in harness_json("run", "t.csv", "-m", "mock", "-m", "mock:seed=1")["runs"]]
    before = sorted(Path("logs").rglob("*.jsonl"))
    for command in (["score", runs[0]], ["compare", *runs]):
        refusal(*command, "--judge", "mock", "--metric", metric)
    assert sorted(Path("logs").rglob("*.jsonl")) == before
