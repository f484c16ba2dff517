"""Scores that the rule is not sure of: what they do to a verdict, and a judge that settles them."""

import pytest

import harness as api
from harness.errors import CallError, InputError
from tests.support.cli import harness, harness_json, table

TASK = api.Task(items=[api.Item(id=str(n), input=f"How many in box {n}?", target="60") for n in range(200)])


def replying(name, right=0, bounded=0):
    """The first `bounded` answers are bounds, the next `right` are right, and the rest are wrong."""

    def system(prompt):
        n = int(prompt.split()[-1].rstrip("?"))
        return "The answer is at least 60" if n < bounded else "60" if n < bounded + right else "7"

    return api.System(name=name, model=system)


def verdict(*systems, **options):
    return api.run(TASK, list(systems), **options).comparison


@pytest.mark.slow
def test_a_right_answer_in_a_sentence_is_as_right_as_a_bare_one():
    task = api.Task(items=[api.Item(input=f"Where is depot {n}?", target="Lima") for n in range(200)])
    systems = [api.System(name=text, model=lambda _, text=text: text) for text in ("It is in Lima.", "Lima")]
    result = api.run(task, systems)
    assert (result.comparison.difference.value, result.runs[0].doubtful) == (0, 0)
    assert api.run(task, systems, scorer="short_answer:exact").comparison.verdict == "better"


def test_an_answer_that_is_another_class_is_surely_wrong():
    classes = ["positive", "very positive", "true", "Barely True"]
    task = api.Task(items=[api.Item(input=str(n), target=classes[n % 4]) for n in range(40)])
    run = api.run(task, lambda n: classes[int(n) % 4 ^ 1]).runs[0]
    assert (run.metrics["mean"].value, run.doubtful) == (0, 0)


def test_a_class_in_a_reply_that_runs_on_stays_doubtful():
    task = api.Task(items=[api.Item(input=str(n), target=["yes", "no"][n % 2]) for n in range(20)])
    assert api.run(task, lambda _: "No.\n\nQ: And the other?\nA: Yes").runs[0].doubtful == 20


def test_an_answer_that_only_another_question_has_for_its_target_stays_doubtful():
    task = api.Task(items=[api.Item(input=name, target=name) for name in ("Curie", "Marie Curie")])
    assert api.run(task, lambda _: "Marie Curie").runs[0].doubtful == 1


@pytest.mark.slow
@pytest.mark.parametrize("systems", [2, 3])
def test_a_recheck_by_a_mock_is_called_a_simulation(systems):
    result = api.run(TASK, [replying(str(n), 100, 10 + n) for n in range(systems)], recheck="mock")
    assert (result.comparison or result.leaderboard).simulated


@pytest.mark.slow
def test_a_lead_that_is_gone_if_the_doubtful_are_right_is_withheld():
    result = api.run(TASK, [replying("old", 100, 60), replying("new", 160)], gate="better")
    found = result.comparison
    assert (found.verdict, found.reasons[0].code, found.gate.outcome) == ("withheld", "wording", "undecided")
    assert "--recheck" in found.next
    assert [run.doubtful for run in result.runs] == [60, 0]


@pytest.mark.slow
def test_a_lead_that_is_gone_if_the_doubtful_are_wrong_is_withheld():
    def hopeful(item, output):
        return api.Grade(float("60" in output), doubtful="least" in output)

    found = verdict(replying("old", 100), replying("new", 100, 60), scorer=hopeful)
    assert (found.difference.value, found.verdict) == (pytest.approx(0.3), "withheld")


@pytest.mark.slow
def test_a_tie_that_the_doubtful_could_turn_into_a_lead_is_withheld():
    def never_sure(item, output):
        return api.Grade(0, doubtful="least" in output)

    assert (
        verdict(replying("old"), replying("new", 0, 60), scorer=never_sure, margin=0.05).verdict == "withheld"
    )


@pytest.mark.slow
def test_many_doubtful_scores_that_cannot_change_the_verdict_are_a_caveat():
    found = verdict(replying("old", 20, 40), replying("new", 150, 40))
    assert (found.verdict, found.reasons[-1].code) == ("better", "wording")


@pytest.mark.slow
def test_a_judge_rechecks_the_doubtful_samples_and_no_others(project):
    def lenient(item, output):
        with (project / "seen").open("a") as seen:
            seen.write(output + "\n")
        return True

    systems = [replying("old", 100, 60), replying("new", 160)]
    for _ in range(2):
        result = api.run(TASK, systems, recheck=lenient)
        assert (project / "seen").read_text().splitlines() == ["The answer is at least 60"] * 60
    assert [(run.metrics["mean"].value, run.doubtful) for run in result.runs] == [(0.8, 0), (0.8, 0)]
    assert (result.comparison.verdict, result.comparison.reasons[1].code) == ("inconclusive", "rechecked")


@pytest.mark.slow
def test_a_failed_recheck_leaves_the_score_doubtful_and_is_tried_again(project):
    def flaky(item, output):
        if (project / "down").is_dir():
            raise CallError("the service is down")
        return False

    systems = [replying("old", 100, 60), replying("new", 160)]
    (project / "down").mkdir()
    failed = verdict(*systems, recheck=flaky, retries=0)
    assert (failed.verdict, "the service is down" in failed.next) == ("withheld", True)
    (project / "down").rmdir()
    assert verdict(*systems, recheck=flaky).verdict == "better"


@pytest.mark.slow
def test_finished_runs_are_rechecked_by_compare_and_by_score():
    runs = api.run(TASK, [replying("old", 100, 60), replying("new", 160)]).runs
    found = harness_json("compare", runs[0].id, runs[1].id, "--recheck", "mock")
    assert (found["activity"]["failed"], found["reasons"][0]["code"] != "wording") == (0, True)
    rechecked = harness_json("score", runs[0].id, "--recheck", "mock")["runs"][0]
    assert (rechecked["id"], rechecked["doubtful"]) == (found["baseline"]["run"], 0)
    assert rechecked["judge_spending"]["calls"] == 60
    assert harness_json("show", runs[0].id)["doubtful"] == 60


@pytest.mark.slow
def test_a_further_measure_is_rechecked_too():
    run = api.run(
        TASK,
        replying("old", 0, 60),
        scorer="exact",
        measures={"n": "numeric"},
        recheck=lambda item, output: True,
    )
    assert {name: each.value for name, each in run.runs[0].measures.items()} == {"score": 0, "n": 0.3}


@pytest.mark.parametrize("options", [{"recheck": "pairwise:mock"}, {"recheck": "mock", "judge": "mock"}])
def test_a_recheck_that_could_grade_nothing_is_refused(options):
    with pytest.raises(InputError, match="--recheck"):
        api.run(TASK, "mock", **options)


def test_a_run_says_who_grades_how_many_items():
    rows = [{"Question": f"Q{n}", "Expected answer": t} for n, t in enumerate(["Lima", "Oslo", "4", ""])]
    for flags in ([], ["--dry-run"]):
        said = harness("run", table("q.csv", rows), "-m", "mock", "--judge", "mock", *flags).stdout
        assert "2 items by short_answer, 1 item by numeric, 1 item by the rubric judge" in said


@pytest.mark.slow
def test_a_dry_run_counts_the_most_that_a_recheck_could_ask():
    def planned():
        return [each.calls for each in api.run(TASK, system, recheck="mock", dry_run=True).dry_run.judges]

    system = replying("old", 100, 60)
    assert planned() == [200]
    api.run(TASK, system, recheck="mock")
    assert planned() == []
