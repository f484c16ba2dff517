"""A rubric's criteria, and the keys of a judge's mapping, are measures."""

import json
import re
from pathlib import Path

import pytest

import harness as api
from harness.judges import Opinion
from harness.tasks.grading import Grading
from tests.support.cli import essays, harness_json, refusal
from tests.support.endpoint import Endpoint

TASK = api.Task(name="essays", items=[api.Item(id=f"q{n}", input=f"Topic {n}") for n in range(100)])


def writer(name, clear, true, filler=""):
    """Its first `clear` answers are clear, and its first `true` are true."""

    def answer(prompt):
        n = int(prompt.split()[-1])
        return f"clear{n < clear:d} true{n < true:d} on {n}{filler}"

    return api.System(name=name, model=answer)


OLD, NEW = writer("old", 40, 99), writer("new", 90, 81)
PLANTED = {"clarity": (0.4, 0.9, "better"), "truth": (0.99, 0.81, "worse")}


def critic(request):
    clear, true = (
        ["FAIL", "PASS"][int(each)] for each in re.search(r"clear(\d) true(\d)", request.prompt).groups()
    )
    return f"clarity: [[{clear}]]\ntruth: [[{'PASS' if request.model == 'lenient' else true}]]"


def rubric(server, model="critic", criteria="{clarity: Easy to read., truth: Nothing false.}"):
    Path(f"{model}.yaml").write_text(f"model: {model}@{server.url}\ncriteria: {criteria}\n")
    return f"{model}.yaml"


def found(result):
    return {
        name: (pytest.approx(each.baseline.value), pytest.approx(each.candidate.value), each.verdict)
        for name, each in result.comparison.measures.items()
    }


def names(scorer=None, judges=(), measures=None, items=TASK.items):
    return Grading(items, str, scorer, judges, 1, measures).measure_names


@pytest.mark.slow
@pytest.mark.parametrize("role", ["judge", "first measure", "second measure"])
def test_a_fall_on_one_criterion_shows_beside_a_better_mean(role):
    with Endpoint(critic) as server:
        judge = rubric(server)
        grading, mean = {
            "judge": ({"judge": judge}, "score"),
            "first measure": ({"measures": {"quality": judge}}, "quality"),
            "second measure": ({"measures": {"any": lambda item, output: 1, "quality": judge}}, "quality"),
        }[role]
        result = api.run(TASK, [OLD, NEW], **grading)
        asked = len(server.requests)
        assert found(api.run(TASK, [OLD, NEW], **grading)) == found(result)
        assert len(server.requests) == asked
    measures = found(result)
    assert list(measures) == names(None, [judge] * (role == "judge"), grading.get("measures"))[0]
    assert {name: measures[name] for name in (mean, *PLANTED)} == {mean: (0.695, 0.855, "better"), **PLANTED}
    assert result.runs[0].judge_spending is None or result.runs[0].judge_spending.calls == 100


@pytest.mark.slow
def test_a_jurys_criteria_are_its_members_means():
    with Endpoint(critic) as server:
        judge = f"jury:{rubric(server)}+{rubric(server, 'lenient')}"
        measures = found(api.run(TASK, [OLD, NEW], judge=judge))
    assert measures["truth"][:2] == (0.995, 0.905)
    assert names(judges=[judge]) == (["score", "clarity", "truth"], False)


def both(item, output):
    return {"clarity": "clear1" in output, "truth": "true1" in output}


@pytest.mark.slow
def test_a_python_judges_mapping_gives_a_measure_for_each_key_and_the_first_is_the_primary():
    result = api.run(TASK, [OLD, NEW], judge=both)
    assert list(found(result).items()) == list(PLANTED.items())
    assert names(judges=[both]) == (["score"], True)


@pytest.mark.slow
def test_a_python_judge_may_give_criteria_beside_its_own_grade():
    def weighed(item, output):
        return Opinion(0.5, criteria=both(item, output))

    measures = found(api.run(TASK, [OLD, NEW], judge=weighed))
    assert (measures.pop("score")[:2], measures) == ((0.5, 0.5), PLANTED)


@pytest.mark.slow
def test_a_key_without_an_opinion_is_a_failure_on_that_measure_alone():
    def patchy(item, output):
        return both(item, output) | ({"truth": None} if "true0" in output else {})

    truth = api.run(TASK, [OLD, NEW], judge=patchy).comparison.measures["truth"]
    assert (truth.candidate.value, truth.candidate.n, truth.verdict) == (1, 81, "inconclusive")


@pytest.mark.slow
@pytest.mark.parametrize("jury", [False, True])
def test_judgments_stored_without_criteria_gain_them_with_no_call(jury):
    with Endpoint(critic) as server:
        judge = f"jury:{rubric(server)}+{rubric(server, 'twin')}" if jury else rubric(server)
        api.run(TASK, OLD, judge=judge)
        (log,) = Path("logs/runs").glob("*.jsonl")
        lines = [json.loads(line) for line in log.read_text().splitlines()]
        log.write_text(
            "".join(json.dumps({k: v for k, v in each.items() if k != "criteria"}) + "\n" for each in lines)
        )
        Path("logs/cache.sqlite").unlink()
        asked = len(server.requests)
        (run,) = api.run(TASK, OLD, judge=judge).runs
        assert len(server.requests) == asked
    assert (run.measures["clarity"].value, run.measures["truth"].value, run.judge_spending.calls) == (
        0.4,
        0.99,
        100,
    )


@pytest.mark.slow
def test_grading_again_keeps_another_judges_mean_and_criteria():
    with Endpoint(critic) as server:
        (run,) = api.run(TASK, OLD, scorer=lambda item, output: 1, measures={"quality": rubric(server)}).runs
    (again,) = api.score(run, scorer=lambda item, output: 0).runs
    means = {name: mean.value for name, mean in again.measures.items()}
    assert means == pytest.approx({"score": 0, "quality": 0.695, "clarity": 0.4, "truth": 0.99})


@pytest.mark.slow
def test_a_criterion_that_only_rewards_length_is_withheld_and_a_real_one_is_not():
    def likes_length(item, output):
        return {"clarity": "clear1" in output, "depth": len(output) > 100}

    measures = api.run(
        TASK, [OLD, writer("new", 90, 99, " and so on" * 20)], judge=likes_length
    ).comparison.measures
    assert (measures["clarity"].verdict, measures["depth"].verdict) == ("better", "withheld")


@pytest.mark.slow
def test_a_key_with_a_built_in_measures_name_is_named_after_its_grader():
    def thrift(item, output):
        return {"cost": "clear1" in output, "tokens": True}

    measures = found(api.run(TASK, [OLD, NEW], measures={"thrift": thrift}))
    assert (measures["thrift.cost"], measures["thrift.tokens"][:2]) == (PLANTED["clarity"], (1, 1))
    assert "built-in measure" in refusal("run", essays(3), "-m", "mock", "--measure", "cost=mock")
    assert harness_json("run", essays(3), "-m", "mock", "--measure", "costly=mock")["runs"]
