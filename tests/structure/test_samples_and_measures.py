"""A sample is more than text, and is graded on named measures."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pydantic
import pytest
from fastapi.testclient import TestClient
from statsmodels.stats.multitest import multipletests

import harness as api
from harness.viewer.app import create_app
from harness.viewer.library import Library
from tests.support.cli import essays, harness, harness_json, refusal, sums
from tests.support.endpoint import Endpoint
from tests.support.processes import records

TASK = api.Task(
    name="support",
    items=[
        api.Item(id=f"q{n}", input=f"Question {n}", target="yes", metadata={"source": f"d{n}"})
        for n in range(100)
    ],
)


def bot(right, citing):
    """Right on the first `right` items, and citing the source on the first `citing`."""

    def answer(prompt):
        number = int(prompt.split()[-1])
        return api.Reply(
            text="yes" if number < right else "no",
            context=[f"<b>Passage</b> {number}"],
            data={"sources": [f"d{number}"] if number < citing else []},
            tool_calls=[{"name": "search", "arguments": {"query": prompt}}],
        )

    return api.System(name=f"bot-{right}-{citing}", model=answer)


OLD, NEW = bot(60, 95), bot(85, 70)


def cited(item, output, sample):
    return item.metadata["source"] in sample.data["sources"]


def both(item, output, sample):
    return {"correct": output == item.target, "cited": cited(item, output, sample)}


def means(measures):
    return {
        name: (each["baseline"]["value"], each["candidate"]["value"], each["verdict"])
        for name, each in measures.items()
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("grading", "primary"),
    [
        ({"scorer": both}, "correct"),
        ({"measures": {"quality": both}}, "correct"),
        ({"measures": {"correct": "exact", "cited": cited}}, "correct"),
        ({"scorer": "exact", "measures": {"cited": cited}}, "score"),
    ],
)
def test_a_reply_with_data_is_graded_on_two_named_measures_through_to_the_ledger(grading, primary):
    result = api.run(TASK, [OLD, NEW], **grading)
    assert [{name: mean.value for name, mean in run.measures.items()} for run in result.runs] == [
        {primary: 0.6, "cited": 0.95},
        {primary: 0.85, "cited": 0.7},
    ]
    (entry,) = harness_json("ledger")["entries"]
    assert means(entry["result"]["measures"]) == {
        primary: (0.6, 0.85, "better"),
        "cited": (0.95, 0.7, "worse"),
    }
    assert (entry["verdict"], entry["result"]["reasons"][1]["code"]) == ("better", "measure")
    assert api.compare(result).measures == result.comparison.measures
    again = api.run(TASK, [OLD, NEW], **grading)
    assert (again.activity.calls, len(records("logs", "score"))) == (0, 400)


@pytest.mark.slow
def test_measures_and_structure_show_in_the_terminal_the_report_and_the_viewer():
    comparison = api.run(TASK, [OLD, NEW], scorer=both).comparison
    api.report(comparison, out="report.md")
    client = TestClient(create_app(Library("logs")), base_url="http://127.0.0.1")
    page = client.get(f"/entries/{comparison.entry}").text
    for shown in (harness("show").stdout, Path("report.md").read_text(), page):
        assert "cited" in shown
        assert "-25.0 points" in shown
    traces = harness("show", "latest", "q7").stdout, client.get(f"/entries/{comparison.entry}/items/8").text
    for shown in traces:
        assert all(text in shown for text in ("Passage", "search", "d7", "measure cited"))
    assert "<b>Passage" not in traces[1]


@pytest.mark.slow
def test_stored_structure_is_graded_again_and_other_measures_are_kept():
    run = api.run(TASK, OLD, scorer="exact", measures={"cited": cited}).runs[0]

    def searched(item, output, sample):
        return sample.tool_calls[0].arguments == {"query": item.question} and len(sample.context) == 1

    regraded = api.score(run, scorer=searched).runs[0]
    assert {name: mean.value for name, mean in regraded.measures.items()} == {"score": 1, "cited": 0.95}


@pytest.mark.slow
def test_judges_are_given_the_samples():
    def rubric(item, output, sample):
        return cited(item, output, sample)

    def pairwise(item, a, b, *, sample):
        first, second = (len(each.data["sources"]) for each in sample)
        return "A" if first > second else "B" if second > first else "tie"

    assert api.run(TASK, OLD, judge=rubric).runs[0].metrics["mean"].value == 0.95
    assert api.run(TASK, [OLD, NEW], judge=pairwise).comparison.raw_difference.value == pytest.approx(-0.25)


def test_an_option_or_an_output_that_is_called_sample_still_is_one():
    Path("scorers").mkdir()
    Path("scorers/old.py").write_text(
        "import harness\n@harness.scorer\ndef sized(item, output, *, sample: int = 1):\n    return sample == 3\n"
        "@harness.scorer\ndef renamed(item, sample):\n    return isinstance(sample, str)\n"
    )
    for scorer, mean in (("sized:sample=3", 1), ("sized", 0), ("renamed", 1)):
        assert api.run(TASK, OLD, scorer=scorer, limit=2).runs[0].metrics["mean"].value == mean


class Answer(pydantic.BaseModel):
    city: str


@dataclasses.dataclass
class Hit:
    city: str


@pytest.mark.parametrize(
    ("returned", "data"),
    [
        ({"city": "Lima"}, {"city": "Lima"}),
        (Answer(city="Lima"), {"city": "Lima"}),
        (api.Reply(data=Hit("Lima")), {"city": "Lima"}),
        ({"scores": np.array([0.5, np.nan]), "top": float("inf")}, {"scores": [0.5, None], "top": None}),
    ],
)
def test_an_object_becomes_data_with_its_json_as_the_text(returned, data):
    api.run(TASK, lambda prompt: returned, limit=1)
    (sample,) = records("logs", "sample")
    assert (sample["data"], json.loads(sample["output"]), sample["stop"]) == (data, data, "end")


def test_data_that_is_no_json_fails_its_sample():
    run = api.run(TASK, lambda prompt: {"client": object()}, limit=1).runs[0]
    assert run.failures == {"error": 1}
    assert "cannot be written as JSON" in run.first_error


def test_replies_with_the_same_text_and_other_data_are_other_replies():
    hashes = {
        api.Sample(item="q", output="yes", data=data).reply_hash for data in (None, 0, {"a": 1}, {"a": 2})
    }
    assert len(hashes) == 4


@pytest.mark.slow
@pytest.mark.parametrize(
    "lacking", [{"correct": True}, {"correct": True, "cited": None}, {"correct": True, "cited": 7}]
)
def test_a_measure_without_a_value_is_a_failure_and_not_a_score(lacking):
    def patchy(item, output, sample):
        return lacking if not sample.data["sources"] else both(item, output, sample)

    result = api.run(TASK, [OLD, NEW], scorer=patchy, margin=0.1)
    measure = result.comparison.measures["cited"]
    assert (measure.candidate.value, measure.candidate.n, measure.verdict) == (1, 70, "inconclusive")
    assert "cited has no score for 30 samples" in result.runs[1].notes[0]


@pytest.mark.slow
def test_measures_are_paired_by_name_whatever_the_order_of_the_keys():
    def shuffled(item, output, sample):
        return dict(sorted(both(item, output, sample).items(), reverse=output == "yes"))

    old, new = bot(60, 95), bot(0, 70)
    measures = api.run(TASK, [old, new], scorer=shuffled).comparison.to_dict()["measures"]
    assert means(measures) == {"correct": (0.6, 0, "worse"), "cited": (0.95, 0.7, "worse")}


@pytest.mark.slow
def test_a_key_that_two_graders_give_is_named_after_each():
    run = api.run(
        TASK, OLD, scorer="exact", measures={"one": both, "two": lambda item, output: {"cited": 0}}
    ).runs[0]
    assert {name: mean.value for name, mean in run.measures.items()} == {
        "score": 0.6,
        "correct": 0.6,
        "one.cited": 0.95,
        "two.cited": 0,
    }


@pytest.mark.slow
def test_a_further_measure_is_called_worse_only_after_holms_correction():
    def many(item, output, sample):
        return both(item, output, sample) | {f"same{n}": True for n in range(6)}

    measures = api.run(TASK, [bot(60, 95), bot(60, 90)], scorer=many).comparison.measures
    p_values = [each.p_value for each in measures.values()]
    assert measures["cited"].p_value < 0.05
    assert not multipletests(p_values, method="holm")[0].any()
    assert measures["cited"].verdict == "inconclusive"


def test_a_task_file_and_the_flag_name_scorers_and_judges_alike():
    sums(6)
    with Endpoint(lambda request: "[[PASS]]") as server:
        Path("task.yaml").write_text(
            f"items: sums.csv\nmeasures:\n  right: numeric\n  polite: critic@{server.url}\n"
        )
        command = "run", "task.yaml", "-m", "mock:accuracy=0"
        assert harness_json(*command, "--dry-run")["dry_run"]["judges"][0]["calls"] == 6
        harness(*command)
        Path("logs/cache.sqlite").unlink()
        (run,) = harness_json(*command, "--measure", "overlap=f1")["runs"]
    assert {name: mean["value"] for name, mean in run["measures"].items()} == {
        "right": 0,
        "polite": 1,
        "overlap": 0,
    }
    assert len(server.requests) == 6


@pytest.mark.parametrize(
    ("measures", "said"),
    [
        (["a=numerc"], 'Did you mean "numeric"'),
        (["a=exact", "a=f1"], "two measures have one name"),
        (["a=mock", "b=exact"], 'measure b: scorer "exact" needs the item\'s "target"'),
        (["a=mock", "b=pairwise:mock"], "can only be the primary"),
        (["exact"], "NAME=GRADER"),
    ],
)
def test_a_bad_measure_is_refused_before_any_call(measures, said):
    flags = [part for measure in measures for part in ("--measure", measure)]
    assert said in refusal("run", essays(3), "-m", "mock", *flags)
    assert not Path("logs").exists()


def test_parts_and_tool_calls_of_a_chat_reach_the_model_the_judge_and_the_cache():
    def item(pixels):
        call = {
            "role": "assistant",
            "content": "",
            "tool_calls": [{"name": "look", "arguments": {}, "id": "c1"}],
        }
        parts = [
            {"type": "text", "text": "What is it?"},
            {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{pixels}"}},
        ]
        turns = [
            call,
            {"role": "tool", "content": "Done.", "tool_call_id": "c1"},
            {"role": "user", "content": parts},
        ]
        return api.Task(items=[api.Item(id="q", input=turns)], prompt="Say: {{ input }}")

    with Endpoint(lambda request: "[[PASS]]") as server:
        for pixels in ("AAAA", "AAAA", "BBBB"):
            api.run(item(pixels), f"eye@{server.url}", judge=f"critic@{server.url}")
    assert [request.model for request in server.requests] == ["eye", "critic"] * 2
    called, answered, asked = server.requests[2].body["messages"]
    assert (called["tool_calls"][0]["function"], answered["tool_call_id"]) == (
        {"name": "look", "arguments": "{}"},
        "c1",
    )
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,BBBB"}}
    assert asked["content"] == [{"type": "text", "text": "Say: What is it?"}, image]
    assert server.requests[3].body["messages"][0]["content"][1] == image
