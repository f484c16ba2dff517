"""Inspect's logs in and out, written and read by Inspect itself."""

from pathlib import Path

import pytest
from inspect_ai.log import (
    EvalConfig,
    EvalDataset,
    EvalError,
    EvalLog,
    EvalSample,
    EvalSpec,
    read_eval_log,
    write_eval_log,
)
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import Score

import harness as api
from harness.store.runs import Run
from tests.support.cli import essays, harness, harness_json, refusal, sums
from tests.support.endpoint import FILTERED, OVERFLOW, Completion, Endpoint


def sample(id, value, epoch=1, stop="stop", **fields):
    scores = {"match": value if isinstance(value, Score) else Score(value=value)}
    output = ModelOutput.from_content("m", "reply", stop)
    fields = {"output": output, "scores": scores} | fields
    return EvalSample(id=id, epoch=epoch, input=f"Question {id}", target="x", **fields)


def log(samples, status="success", ids=None, epochs=1):
    spec = EvalSpec(
        created="2025-01-01T00:00:00",
        task="t",
        model="p/m",
        dataset=EvalDataset(sample_ids=ids),
        config=EvalConfig(epochs=epochs),
    )
    write_eval_log(EvalLog(status=status, eval=spec, samples=samples), "log.json")
    return "log.json"


def test_nothing_doubtful_becomes_a_zero():
    samples = [
        sample(1, "C"),
        sample(2, "P"),
        sample(3, "I", error=EvalError(message="boom", traceback="", traceback_ansi="")),
        sample(4, "I", stop="content_filter"),
        sample(5, "I", stop="model_length"),
        sample(6, "I", scores=None),
        sample(7, "maybe"),
        sample(8, Score.unscored(reason="grader_failed")),
        sample(9, Score(value="I", explanation="Grade not found in model output: hm")),
    ]
    [run] = harness_json("import", log(samples))["runs"]
    assert run["metrics"]["mean"]["value"] == 0.75
    assert run["failures"] == {"error": 4, "filtered": 1, "unreadable": 2}


def test_what_a_cancelled_log_never_reached_is_counted():
    file = log([sample(1, "C"), sample(1, "I", 2), sample(2, "C")], "cancelled", [1, 2, 3], epochs=2)
    [run] = harness_json("import", file)["runs"]
    assert (run["scored"], run["total"], run["metrics"]["mean"]["value"]) == (3, 6, 0.75)


def graded(id, match, a):
    style = Score(value={"a": a, "b": 4, "why": "Plain.", "cost": 0.5})
    return sample(id, 0, scores={"match": Score(value=match), "style": style})


def means(run):
    return {name: mean["value"] for name, mean in run["measures"].items()}


def test_every_scorer_and_each_of_its_values_is_a_measure_of_one_run():
    run, *alone = harness_json("import", log([graded(1, "C", 0.25), graded(2, "I", 0.5)]))["runs"]
    assert [means(each)["score"] for each in alone if each["scored"]] == [0.375, 4, 0.5]
    assert list(means(run).items()) == [("match", 0.5), ("a", 0.375), ("b", 4), ("style.cost", 0.5)]
    assert (run["bounds"], run["measure_bounds"]["b"]) == ([0, 1], None)


def test_scorers_can_be_chosen_and_the_first_is_the_primary():
    file = log([graded(1, "C", 0.25), graded(2, "I", 0.5)])
    assert means(harness_json("import", f"{file}#style.b")["runs"][0]) == {"score": 4}
    assert list(means(harness_json("import", f"{file}#style.a,match")["runs"][0])) == ["a", "match"]
    assert "style.a" in refusal("import", f"{file}#match,style.z")


def test_a_guard_holds_on_an_imported_measure():
    Path(log([graded(n, "I", 1) for n in range(30)])).rename("old.json")
    logs = "old.json", log([graded(n, "C", 0) for n in range(30)])
    harness("compare", *logs, "--gate", "better")
    result = harness_json("compare", *logs, "--gate", "better", "--guard", "a=0.1", status=1)
    assert result["measures"]["a"]["verdict"] == "worse"


def test_a_damaged_log_is_briefly_refused():
    Path("torn.eval").write_bytes(b"PK\x03\x04 torn")
    Path("odd.json").write_text('{"status": "success", "eval": {}}')
    for name in ("torn.eval", "odd.json"):
        assert "not a whole Inspect log" in (message := refusal("import", name)) and len(message) < 250


def round_trip(run, out):
    harness("export", run["id"], "--out", out)
    [back] = harness_json("import", out)["runs"]
    for key in ("name", "scored", "total", "metrics", "failures", "stops", "graded_by", "simulated", "notes"):
        assert back[key] == run[key], key
    return Run.open(Path(run["log"])), Run.open(Path(back["log"]))


@pytest.mark.parametrize("out", ["run.eval", "run.json"])
def test_an_exported_log_comes_back_with_its_failures(out):
    faults = {"0 + 0": FILTERED, "1 + 1": OVERFLOW, "2 + 2": Completion("It is", "length", "hm")}
    with Endpoint(lambda request: faults.get(request.prompt[8:13], "6 <b>é\x00")) as server:
        arguments = ["-m", f"m@{server.url}", "--samples", 2, "--max-calls", 9, "--concurrency", 1]
        [run] = harness_json("run", sums(5), *arguments, status=3)["runs"]
    assert run["failures"] == {"filtered": 2, "error": 2, "missing": 1}
    before, after = round_trip(run, out)
    assert after.output("q3", 1) == before.output("q3", 1)
    assert after.sample("q2", 0).reasoning == "hm"
    assert sum(bool(sample.error) for sample in read_eval_log(out).samples) == 5
    assert "never overwritten" in refusal("export", run["id"], "--out", out)


def test_a_judged_simulation_comes_back_as_one():
    [run] = harness_json("run", essays(3), "-m", "mock", "--judge", "mock")["runs"]
    before, after = round_trip(run, "run.json")
    assert run["simulated"] and after.grade("e0", 0).value == before.grade("e0", 0).value


@pytest.mark.slow
def test_measures_criteria_and_tool_calls_go_out_and_come_back():
    call = {"name": "find", "arguments": {"n": 7}, "id": "c"}
    steps = [
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "content": "14", "tool_call_id": "c"},
    ]
    with Endpoint(lambda request: "clear: [[PASS]]\nkind: [[FAIL]]") as judge:
        Path("style.yaml").write_text(f"model: j@{judge.url}\ncriteria: {{clear: Clear., kind: Kind.}}\n")
        result = api.run(
            sums(8),
            lambda prompt: api.Reply(text="14", tool_calls=[call], trace=steps, context=["7 + 7"]),
            measures={
                "right": "numeric",
                "style": "style.yaml",
                "size": lambda item, output: {"short": 0.25},
            },
        )
    run = result.runs[0].model_dump(mode="json")
    before, after = round_trip(run, "run.eval")
    assert means(harness_json("import", "run.eval")["runs"][0]) == means(run)
    assert after.sample("q7", 0).tool_calls == before.sample("q7", 0).tool_calls
    assert after.sample("q7", 0).context == ["7 + 7"]
    written = read_eval_log("run.eval")
    assert [score.name for score in written.results.scores] == ["right", "style", "clear", "kind", "short"]
    messages = written.samples[0].messages
    assert [message.role for message in messages] == ["user", "assistant", "tool", "assistant"]
    assert messages[1].tool_calls[0].arguments == {"n": 7}


def test_a_conversation_is_exported_turn_by_turn():
    task = api.Task(items=[{"turns": ["One?", "Two?"], "target": "3"}])
    api.export(api.run(task, lambda messages: str(len(messages))), "run.json")
    assert [message.text for message in read_eval_log("run.json").samples[0].messages] == [
        "One?",
        "1",
        "Two?",
        "3",
    ]
