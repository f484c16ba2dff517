"""Tables of recorded judges' grades, alone and as juries."""

import pytest
from scipy import stats

from tests.support.audits import planted_pairs
from tests.support.cli import essays, harness_json, refusal
from tests.support.verdicts import caveats, compared, graded, outcome, said

LOW, HIGH = [1, 2, 3, 2] * 15, [3, 2, 5, 4] * 15


def test_a_judge_column_is_an_opinion_and_a_score_is_not():
    by_judge = compared(graded("old", judge=LOW), graded("new", judge=HIGH))
    assert (by_judge["verdict"], by_judge["stands_on"]) == ("better", "judge")
    assert by_judge["p_value"] == pytest.approx(stats.ttest_rel(HIGH, LOW).pvalue, rel=1e-3)
    assert "jury of three" in caveats(by_judge)["opinion"]
    by_score = compared(graded("old", score=LOW, judge=HIGH), graded("new", score=HIGH, judge=LOW))
    assert (by_score["verdict"], by_score["stands_on"]) == ("better", None)


def test_a_human_column_corrects_the_judge():
    result = compared(graded("old", judge=LOW, human=HIGH[:52]), graded("new", judge=HIGH, human=LOW[:52]))
    assert (result["verdict"], result["stands_on"]) == ("worse", "labels")


def test_a_grade_that_is_not_a_number_is_refused_by_row_and_column():
    message = refusal(
        "compare", graded("old", judge_a=[1, "n.a.?"], judge_b=[1, 2]), graded("new", judge=HIGH)
    )
    assert all(part in message for part in ("old.csv", "3", "judge_a", "does not begin with judge"))


def jury(third):
    """Two members see a gap, and the third grades the systems as given."""
    return (
        graded(name, judge_a=both, judge_b=both, judge_c=own)
        for name, both, own in zip(("old", "new"), (LOW, HIGH), third, strict=True)
    )


def test_a_jury_shows_each_member_and_one_may_be_unsure():
    result = compared(*jury((LOW, LOW[::-1])))
    assert outcome(result) == ("better", "significant")
    assert {name: own["value"] for name, own in result["jury"].items()} == {
        "judge_a": 1.5,
        "judge_b": 1.5,
        "judge_c": 0,
    }
    assert result["difference"]["value"] == pytest.approx(1)
    assert "jury of three" not in caveats(result)["opinion"]


def test_a_member_that_names_the_other_winner_withholds():
    result = compared(*jury((HIGH, LOW)))
    assert outcome(result) == ("withheld", "jury")
    assert "by judge_c alone it scores -1.5" in said("show", result["entry"])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["pairwise", "rubric"])
def test_a_live_jury_is_checked_by_its_members_own_opinions(kind):
    def verdict(third):
        models = "-m", "mock:quality=0.4", "-m", "mock:quality=0.6,style=1"
        judge = f"jury:mock+mock:seed=1+{third}"
        flags = "--scorer", kind, "--judge", judge, "--formatting", "report"
        return harness_json("run", essays(60), *models, *flags)["comparison"]

    assert outcome(verdict("mock:seed=2")) == ("better", "significant")
    split = verdict("mock:style=-0.4")
    assert outcome(split) == ("withheld", "jury")
    assert [own["value"] > 0 for own in split["jury"].values()] == [True, True, False]


@pytest.mark.slow
def test_a_verdict_cites_its_judges_latest_audit_and_no_other_judges():
    def cited(judge):
        models = "-m", "mock:quality=0.4", "-m", "mock:quality=0.6"
        result = harness_json("run", essays(40), *models, "--judge", judge)["comparison"]
        return [(each["entry"], each["trust"]) for each in result["audits"]], caveats(result).get("audit")

    def audit(seed, judge):
        return harness_json("audit", planted_pairs(120, seed), "--judge", judge)["entry"]

    assert cited("mock") == ([], None)
    audit(0, "mock")
    good, poor = audit(1, "mock"), audit(1, "mock:noise=0.9")
    assert cited("mock")[0] == [(good, "trusted")]
    found, caveat = cited("mock:noise=0.9")
    assert found == [(poor, "untrusted")]
    assert f"UNTRUSTED in audit {poor}" in caveat
    assert cited("mock:noise=0.01") == ([], None)


def test_a_member_is_known_however_its_column_is_spelt():
    result = compared(
        graded("old", judge_a=LOW, judge_b=LOW), graded("new", **{"Judge B": HIGH, "Judge A": HIGH})
    )
    assert list(result["jury"]) == ["judge_a", "judge_b"]


def test_labels_that_decide_outrank_a_split_jury():
    old, new = (
        graded(name, judge_a=both, judge_b=both, judge_c=own, human=both)
        for name, both, own in (("old", LOW, HIGH), ("new", HIGH, LOW))
    )
    assert compared(old, new)["verdict"] == "better"


def test_a_few_grades_that_use_little_of_their_range_can_confirm():
    old, new = (
        graded("old", judge=[1, 9] * 30, human=[4, 5] * 13),
        graded("new", judge=[2, 10] * 30, human=[5, 6] * 13),
    )
    assert compared(old, new)["stands_on"] == "labels_confirm"


def test_without_replies_the_next_step_is_a_human_column():
    assert "in a human column of both tables." in compared(*jury((HIGH, LOW)))["next"]


def test_a_fact_against_an_opinion_is_a_caveat():
    assert "graders" in caveats(compared(graded("old", score=LOW), graded("new", judge=HIGH)))
