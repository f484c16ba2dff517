"""What an audit and `agree` tell a user to do next, and that it leads there."""

import shlex

import pytest

import harness as api
from tests.support.audits import recorded, right_on
from tests.support.cli import essays, harness, harness_json, refusal, table
from tests.support.sheets import filled, verdict


@pytest.mark.slow
@pytest.mark.parametrize(("flips", "trust", "flaws"), [(2, "trusted", []), (16, "biased", ["position"])])
def test_a_lean_to_one_slot_is_a_flaw_unless_it_could_be_chance(flips, trust, flaws):
    # The first slot takes 100 + flips / 2 of every 200 picks: 50.5% or 54%.
    rows = [("ab"[n % 2], "a", "b") if n < flips else ("ab"[n % 2],) * 3 for n in range(200)]
    [judge] = api.audit(recorded("judge.csv", rows)).judges
    assert (judge.trust, [flaw.code for flaw in judge.flaws]) == (trust, flaws)


def test_an_audit_of_the_latest_verdict_names_it_and_leads_to_its_queue():
    entry = verdict([f"p{n}" for n in range(12)])["entry"]
    result = api.audit("latest")
    assert result.source == f"verdict {entry}"
    assert result.recommendation.command == f"harness view --label {entry}"
    assert result.recommendation.command in str(result)
    api.label(read=filled(api.label(items=12).files[0]), rater="rater-1")
    assert api.audit("latest").recommendation.command is None


def test_an_audit_of_a_rubric_verdict_leads_to_a_queue_of_grades():
    runs = [api.run(essays(12), f"mock:seed={seed}", judge="mock").runs[0] for seed in (1, 2)]
    entry = api.compare(*runs).entry
    *_, run = shlex.split(api.audit(entry).recommendation.command)
    api.label(read=filled(api.label(run, items=5).files[0], lambda row: "pass"), rater="rater-1")
    assert api.audit(entry).labelled == 5


def test_the_sides_of_a_table_are_not_named_after_its_judge():
    entry = api.audit(right_on("gpt.csv", range(5), 20)).entry
    rows = harness_json("show", entry, "--only", "disagreed")["items"]
    assert {tuple(answer["name"] for answer in row["answers"]) for row in rows} == {("output_a", "output_b")}


def test_a_system_that_is_called_baseline_keeps_its_name_in_an_audit():
    systems = {"baseline": {"model": "mock"}, "terse": {"model": "mock:seed=1"}}
    api.run(api.Task(items=essays(4), systems=systems, judge="mock"))
    rows = harness_json("show", api.audit("latest").entry, "--only", "all")["items"]
    assert {tuple(answer["name"] for answer in row["answers"]) for row in rows} == {("baseline", "terse")}


def test_agreement_on_too_few_items_leads_to_a_second_opinion():
    verdict([f"p{n}" for n in range(20)])
    sheets = api.label(items=10, rater=["rater-1", "rater-2"], overlap=0.6).files
    api.label(read=list(map(filled, sheets)))
    before = api.agree("latest")
    assert (before.conclusion, before.items) == ("unproven", 6)
    harness(*shlex.split(before.command)[1:])
    api.label(read=filled("labels.csv"))
    assert api.agree("latest").items > 6


@pytest.mark.parametrize(("raters", "conclusion"), [(["first", "second"], "high"), (["first"], "undefined")])
def test_the_headline_of_the_raters_agreement_gives_the_judges_kappa_too(raters, conclusion):
    rows = (
        {"id": n, "first": "ab"[n % 2], "second": "ab"[n % 2], "gpt": "ab"[n // 2 % 2]} for n in range(40)
    )
    result = api.agree(table("votes.csv", rows), raters=raters, judge="gpt")
    assert (result.conclusion, result.judges[0].kappa.value) == (conclusion, 0)
    assert "0.00" in str(result).partition("\n\n")[0]


def test_a_grade_off_the_scale_that_was_given_is_not_blamed_on_the_flag():
    rows = ({"input": f"Q{n}", "output": "A", "judge": grade} for n, grade in enumerate([3, 0.2, 5]))
    message = refusal("audit", table("graded.csv", rows), "--scale", 1, 5)
    assert ("row 3" in message, "--scale" in message) == (True, False)
