"""The default scorer beside published grades, people's grades, and cases from public bug reports."""

import gzip
import json

import pytest

import harness as api
from harness.records import Item
from harness.scorers import default_scorer, load_scorer
from tests.support.cli import harness_json


def grade(reply, scorer=None, **fields):
    item = Item(**fields)
    loaded = load_scorer(scorer or default_scorer(item))
    loaded.check(item)
    return loaded.read(loaded.function(item, reply))


def rows_of(reference, name):
    with gzip.open(reference / "graded-replies" / f"{name}.jsonl.gz") as lines:
        return [json.loads(line) for line in lines]


@pytest.mark.parametrize(
    ("name", "reply", "flag", "agreeing", "doubtful"),
    [
        ("bbh", "reasoned", "reasoned_correct", 0.99, 0.03),
        ("bbh", "direct", "direct_correct", 0.99, 0.03),
        ("math", "output", "correct", 0.98, 0.03),
        ("triviaqa", "output", "correct", 0.88, 0.25),
    ],
)
def test_published_grades_are_reproduced(reference, name, reply, flag, agreeing, doubtful):
    rows = rows_of(reference, name)
    graded = [(grade(row[reply], input=row["input"], target=row["target"]), row[flag]) for row in rows]
    credited = [found.value for found, is_right in graded if not is_right]
    assert sum(found.value == is_right for found, is_right in graded) >= agreeing * len(rows)
    assert sum(found.doubtful for found, _ in graded) <= doubtful * len(rows)
    assert sum(credited) <= 0.15 * len(credited)


@pytest.mark.parametrize("flags", [[], ["--scorer", "short_answer:contains"]])
def test_snarks_gives_its_published_scores_and_no_winner(reference, project, flags):
    rows = [row for row in rows_of(reference, "bbh") if row["task"] == "snarks"]
    for name in ("direct", "reasoned"):
        lines = ({key: row[key] for key in ("id", "input", "target")} | {"output": row[name]} for row in rows)
        (project / f"{name}.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    result = harness_json(
        "run", "direct.jsonl", "-m", "replay:direct.jsonl", "-m", "replay:reasoned.jsonl", *flags
    )
    assert [round(100 * run["metrics"]["mean"]["value"], 1) for run in result["runs"]] == [61.2, 59.6]
    assert result["comparison"]["verdict"] == "inconclusive"


def test_reported_cases_are_right_or_doubtful_and_mostly_sure(data):
    cases = [json.loads(line) for line in (data / "field-grading.jsonl").read_text().splitlines()]
    sure = []
    for case in cases:
        found = grade(
            case["reply"], case.get("scorer"), **{k: case.get(k) for k in ("input", "target", "choices")}
        )
        is_right = found.value < 1 if case["expected"] == "<1" else found.value == case["expected"]
        assert is_right or found.doubtful, case
        sure.append(not found.doubtful)
    assert sum(sure) >= 0.7 * len(cases)


def test_a_perfect_model_scores_full_marks_on_targets_padded_to_three_digits():
    task = api.Task(items=[{"input": str(n), "target": f"{n:03}"} for n in range(0, 1000, 37)])
    assert api.run(task, lambda n: rf"So it is $\boxed{{{n}}}$.").runs[0].metrics["mean"].value == 1
