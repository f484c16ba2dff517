"""Inspect's scorers in our tasks, and our judges and intervals in Inspect's."""

import pickle

import inspect_ai
import pytest
from inspect_ai.dataset import Sample
from inspect_ai.scorer import choice, includes, multi_scorer
from inspect_ai.util import registry_create
from statsmodels.stats.proportion import proportion_confint

import harness
from harness.models.inspect import InspectModel
from harness.scorers import load_scorer
from tests.support.cli import harness_json, refusal, table
from tests.support.endpoint import Endpoint


def graded(scorer, replies, status=0):
    items = table(
        "items.csv", ({"id": n, "input": "Capital?", "target": "Paris"} for n in range(len(replies)))
    )
    table("replies.csv", ({"id": n, "output": reply} for n, reply in enumerate(replies)))
    return harness_json("run", items, "-m", "replay:replies.csv", "--scorer", scorer, status=status)["runs"][
        0
    ]


@pytest.mark.parametrize(
    ("scorer", "right"),
    [
        ("inspect:match", 1),
        ("inspect:match:location=any", 3),
        ("inspect:match:location=any,ignore_case=false", 2),
        (r"inspect:pattern:^(\w{1,9}) ", 1),
    ],
)
def test_options_reach_the_scorer(scorer, right):
    run = graded(scorer, ["It is Paris", "Paris it is", "not paris but Rome", "Rome"])
    assert run["metrics"]["mean"]["value"] == right / 4


@pytest.mark.parametrize(
    ("scorer", "message"),
    [
        ("inspect:mach", 'Did you mean "match"'),
        ("inspect:match:location=middle", "location cannot be"),
        ("inspect:model_graded_qa", "needs a model"),
    ],
)
def test_a_bad_scorer_is_refused_before_any_call(scorer, message):
    items = table("items.csv", [{"input": "Capital?", "target": "Paris"}])
    assert message in refusal("run", items, "-m", "mock", "--scorer", scorer)


@pytest.mark.parametrize("scorer", [choice(), multi_scorer([choice(), choice()], "mean"), includes()])
def test_a_scorer_object_marks_the_right_choice_right(scorer):
    items = [harness.Item(input=f"Pick {n}", choices=["red", "blue"], target=n) for n in "AB"]
    [run] = harness.run(harness.Task(items=items, scorer=scorer), lambda prompt: "B").runs
    assert run.metrics["mean"].value == 0.5


def test_a_scorer_built_on_choice_sees_every_option_that_a_reply_selects():
    items = [harness.Item(input="Which are colours?", choices=["red", "cat", "blue"], target="A,C")]
    task = harness.Task(items=items, scorer=multi_scorer([choice()], "mean"))
    runs = harness.run(task, [lambda prompt: "A, C", lambda prompt: "A, B"]).runs
    assert [run.metrics["mean"].value for run in runs] == [1, 0]


def test_a_named_scorer_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(load_scorer("inspect:match"))).function


def test_an_unreadable_model_grade_is_a_failure():
    with Endpoint(lambda request: "GRADE: C" if "clear" in request.prompt else "Who knows.") as server:
        run = graded(f"inspect:model_graded_fact:model=g@{server.url}", ["clear", "murky"], status=3)
    assert (run["scored"], run["total"], run["metrics"]["mean"]["value"]) == (1, 2, 1)


def test_our_judge_and_interval_work_in_inspect(project):
    (project / "judges").mkdir()
    (project / "judges/even.py").write_text(
        "import harness\n"
        "@harness.judge\n"
        "def even(item, output):\n"
        "    return None if item.input == '5' else float(int(item.input) % 2 == 0)\n"
    )
    scorer = registry_create("scorer", "harness/rubric", judge="even")
    task = inspect_ai.Task([Sample(str(n)) for n in range(6)], scorer=scorer)
    with Endpoint(lambda request: "reply") as server:
        [log] = inspect_ai.eval(
            task, InspectModel(f"m@{server.url}").open(), display="none", ctl_server=False
        )
    figures = {name: metric.value for name, metric in log.results.scores[0].metrics.items()}
    low, high = proportion_confint(3, 5, method="wilson")
    assert figures == pytest.approx({"mean": 0.6, "low": low, "high": high, "items": 5})
