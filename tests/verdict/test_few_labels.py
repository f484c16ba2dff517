"""Labels add to the judge's evidence, and take nothing from a rule that they agree with."""

import pytest

from tests.support.cli import essays, harness, table
from tests.support.endpoint import Endpoint
from tests.support.labelling import Service, label, mostly
from tests.support.verdicts import caveats, compared, graded, outcome, pairs_of


@pytest.fixture
def server():
    with Endpoint(Service(mostly("new", 0.7))) as endpoint:
        yield endpoint


LEAD = "bbba" * 50, 100, 100
WITHHELD = "withheld", "judge"


@pytest.mark.parametrize(
    ("picks", "labels", "expected"),
    [
        pytest.param("", "", ("better", "judge"), id="none"),
        pytest.param("bbba" * 7, "babb" * 7, ("better", "labels_lean"), id="poor kappa, same lean"),
        pytest.param("b" * 16, "b" * 16, ("better", "labels_confirm"), id="a few that confirm"),
        pytest.param("b" * 9, "a" * 9, ("better", "judge"), id="a handful against"),
        pytest.param("bbba" * 6, "baabaabb" * 2 + "bbaabaaa", WITHHELD, id="they lean the other way"),
        pytest.param("bbba" * 3, "bbaabaabbaaa", ("better", "judge"), id="too few to lean"),
        pytest.param(
            "baa" * 8, "baa" * 8, ("better", "judge"), id="they lean as the judge does on those items"
        ),
        pytest.param("b" * 30, "b" * 17 + "a" * 13, ("withheld", "labels_lean"), id="the judge overstates"),
        pytest.param(
            "b" * 40,
            "b" * 27 + "a" * 13,
            ("better", "labels_lean"),
            id="it overstates a lead that they confirm",
        ),
        pytest.param("bbba" * 13, "ab" * 26, ("inconclusive", "labels"), id="fifty decide"),
    ],
)
def test_a_verdict_says_what_it_stands_on(picks, labels, expected):
    result = compared(*pairs_of((picks, 100, 100, labels), LEAD))
    assert (result["verdict"], result["stands_on"]) == expected
    assert (outcome(result)[1] == "agreement") == (result["verdict"] == "withheld")
    assert ("opinion" in caveats(result)) == (expected[0] == "better" and expected[1] != "labels_confirm")


def test_poor_agreement_on_single_items_is_advice():
    assert (
        "worth rewriting" in caveats(compared(*pairs_of(("bbba" * 7, 100, 100, "babb" * 7), LEAD)))["kappa"]
    )


@pytest.mark.slow
def test_a_smaller_gap_needs_more_labels_and_fifty_are_not_promised():
    wide, narrow = (compared(*pairs_of((picks * 100, 100, 300))) for picks in ("bbbba", "bbbaa"))
    # A sign test of 60% against 50% needs 194 at 80% power, and one of 80% needs 20. Looking as you go costs more.
    assert 20 < wide["labels_needed"] < 60
    assert 194 < narrow["labels_needed"] < 450
    assert f"about {narrow['labels_needed']} would settle" in narrow["next"]


@pytest.mark.slow
def test_labels_that_come_in_several_lots_are_tested_as_if_each_was_looked_at(server):
    def width(result):
        return result["difference"]["high"] - result["difference"]["low"]

    found = []
    for logs, lots in (("once", [60]), ("twice", [30, 60])):
        models = "-m", f"old@{server.url}", "-m", f"new@{server.url}"
        harness("run", essays(100), *models, "--judge", f"fooled@{server.url}", "--logs", logs)
        found += [[label("--logs", logs, items=size) for size in lots][-1]]
    assert [result["labels"]["sequential"] for result in found] == [False, True]
    assert width(found[1]) > 1.1 * width(found[0])


OLD, NEW = [1] * 700 + [0] * 300, [0] * 30 + [1] * 732 + [0] * 238
DRAWN = range(0, 1000, 20)


def by_rule(wrong=lambda n: False):
    """With 50 labels on each system, which are the rule's grades except where the candidate's is `wrong`."""
    human = [
        [own[n] * (own is OLD or not wrong(n)) if n in DRAWN else "" for n in range(1000)]
        for own in (OLD, NEW)
    ]
    return compared(graded("old", score=OLD, human=human[0]), graded("new", score=NEW, human=human[1]))


@pytest.mark.slow
def test_labels_that_agree_with_a_rule_leave_its_verdict_as_it_was():
    unlabelled = compared(graded("old", score=OLD), graded("new", score=NEW))
    for result in (by_rule(), by_rule(lambda n: n == 100)):
        assert (result["verdict"], result["difference"]) == ("better", unlabelled["difference"])
        assert result["labels"]["random"] == 50


@pytest.mark.slow
def test_labels_that_contradict_a_rule_correct_it():
    assert by_rule(lambda n: n in (100, 200, 300))["verdict"] == "inconclusive"
    assert by_rule(lambda n: n % 40 == 0)["verdict"] == "worse"


@pytest.mark.parametrize(("second", "warned"), [("bbba", False), ("aabb", True)])
def test_raters_who_disagree_are_a_caveat(second, warned):
    rows = (
        {"id": f"p{n}", "rater": rater, "label": picks[n % 4]}
        for rater, picks in (("one", "bbba"), ("two", second))
        for n in range(40)
    )
    result = compared(*pairs_of(LEAD), "--labels", table("labels.csv", rows))
    assert ("raters" in caveats(result)) == warned
    assert (result["labels"]["rater_alpha"]["value"] < 0) == warned


@pytest.mark.slow
def test_a_few_labels_that_show_a_wide_gap_withhold_an_equivalence():
    level = "t" * 400, 100, 100
    assert compared(*pairs_of(level), "--margin", 0.05)["verdict"] == "equivalent"
    labelled = pairs_of(("t" * 20, 100, 100, "aaaab" * 4), level)
    assert outcome(compared(*labelled, "--margin", 0.05)) == ("withheld", "agreement")


@pytest.mark.slow
def test_preferences_between_replies_that_a_rule_grades_alike_do_not_contradict_it():
    rows = ({"id": f"q{n}", "label": "aaabb"[n % 5]} for n in range(100, 130))
    result = compared(
        graded("old", score=OLD), graded("new", score=NEW), "--labels", table("picks.csv", rows)
    )
    assert result["labels"]["disagreements"] == 30
    assert result["verdict"] == "better"


def test_a_large_loss_that_a_few_labels_show_passes_no_gate_on_the_judges_small_one():
    labels = "a" * 25 + "t" * 5
    small = pairs_of(("t" * 190 + "a" * 10, 100, 100, labels))
    assert compared(*small, "--gate", "not-worse", "--margin", 0.1, status=1)["verdict"] == "worse"
    none = pairs_of(("t" * 190 + "ab" * 5, 100, 100, labels))
    found = compared(*none, "--guard", "score=0.1", "--at-least", "score=0.4", status=4)["measures"]["score"]
    assert found["guard"]["outcome"] == found["floor"]["outcome"] == "undecided"
