"""Length and formatting, on recorded judgments."""

import pytest

from harness.analysis.compare.result import Rule
from harness.analysis.compare.runs import compare
from harness.analysis.pairs import RunPair
from tests.support.cli import refusal
from tests.support.evidence import run_of
from tests.support.verdicts import caveats, compared, outcome, pairs_of, reply, said

BETTER, WITHHELD = ("better", "significant"), ("withheld", "length")
LONGER_WINS = ("b" * 90, 100, 200), ("a" * 30, 200, 100)


def turned(groups):
    """The same pairs with the systems exchanged."""
    return [(picks.translate(str.maketrans("ab", "ba")), second, first) for picks, first, second in groups]


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        pytest.param(LONGER_WINS, WITHHELD, id="the longer wins"),
        pytest.param([("b" * 90, 200, 100), ("a" * 30, 100, 200)], WITHHELD, id="the shorter wins"),
        pytest.param([("b" * 90, 100, 200), ("bbba" * 10, 200, 100)], BETTER, id="it wins when shorter too"),
        pytest.param([("b" * 90, 100, 200), ("bbbba" * 8, 100, 104)], BETTER, id="it wins when alike too"),
        pytest.param([("bbba" * 30, 100, 300)], WITHHELD, id="always longer"),
        pytest.param([("bbba" * 30, 100, 300), ("bb", 300, 100)], WITHHELD, id="two pairs show nothing"),
        pytest.param([("bbba" * 30, 300, 100)], BETTER, id="always shorter"),
        pytest.param([("bbba" * 30, 1000, 1090)], BETTER, id="always a little longer"),
        pytest.param([("bbba" * 30, 8, 16)], BETTER, id="always a word longer"),
        pytest.param(
            [("b" * 60, 8, 9), ("a" * 20, 9, 8)], BETTER, id="the right reply is a character longer"
        ),
        pytest.param(
            [("b" * 90, 1000, 1050), ("a" * 30, 1050, 1000), ("b" * 9, 100, 200), ("a" * 3, 200, 100)],
            WITHHELD,
            id="a fixed bonus within 10%",
        ),
        pytest.param(
            [("b" * 45, 30, 37), ("a" * 15, 37, 30), ("b" * 60, 30, 60)],
            WITHHELD,
            id="a fixed bonus for a word",
        ),
        pytest.param(
            [("b" * 60, 30, 31), ("a" * 20, 31, 30), ("b" * 30, 30, 60), ("a" * 10, 60, 30)],
            BETTER,
            id="one character, even before a judge that likes length",
        ),
        pytest.param(
            [("bba" * 24, 100, 200), ("bbba" * 2 + "aa", 200, 100), ("bba" * 2, 100, 100)],
            ("inconclusive", "too_few"),
            id="no taste and few pairs",
        ),
        pytest.param(
            [("b" * 52 + "a" * 28, 100, 200), ("b" * 14 + "a" * 11, 200, 100)],
            BETTER,
            id="no taste, so one side is tested",
        ),
        pytest.param(
            [("b" * 66 + "a" * 14, 100, 200), ("b" * 9 + "a" * 16, 200, 100)],
            WITHHELD,
            id="a taste, so both are",
        ),
    ],
)
def test_a_lead_must_hold_at_equal_length_whichever_system_has_it(groups, expected):
    assert outcome(compared(*pairs_of(*groups))) == expected
    verdict, code = expected
    assert outcome(compared(*pairs_of(*turned(groups)))) == (verdict.replace("better", "worse"), code)


def test_a_lead_at_equal_length_alone_makes_no_winner():
    result = compared(*pairs_of(("b" * 40, 100, 100), ("a" * 40, 200, 100)))
    assert result["verdict"] == "inconclusive"


def test_length_may_be_only_reported():
    command = pairs_of(*LONGER_WINS)
    assert "--length report" in compared(*command)["next"]
    result = compared(*command, "--length", "report")
    assert (result["verdict"], result["win_rate"]["length_controlled"]["value"]) == ("better", 0.5)
    assert "(--length report: it withholds nothing)" in said("show", result["entry"])
    assert "control" in refusal("compare", *command, "--length", "ignore")


@pytest.mark.slow
def test_a_taste_for_length_cannot_hide_a_gap_as_equivalence():
    command = *pairs_of(("b" * 300, 100, 200), ("a" * 150, 200, 100), ("a" * 150, 100, 100)), "--margin", 0.1
    assert outcome(compared(*command)) == WITHHELD
    assert compared(*command, "--length", "report")["verdict"] == "equivalent"


@pytest.mark.slow
def test_nor_can_a_taste_that_holds_the_candidate_back():
    command = pairs_of(("a" * 300, 200, 100), ("b" * 150, 100, 200), ("b" * 150, 100, 100))
    assert outcome(compared(*command, "--margin", 0.1)) == WITHHELD


def test_a_taste_for_length_cannot_hide_a_loss_from_the_gate():
    groups = ("b" * 60, 100, 200), ("a" * 20, 200, 100), ("a" * 30, 100, 100)
    command = *pairs_of(*groups), "--margin", 0.12, "--gate", "not-worse"
    assert compared(*command, "--length", "report")["gate"]["outcome"] == "passed"
    assert compared(*command, status=4)["verdict"] == "inconclusive"


def test_a_taste_for_markdown_that_shows_in_a_few_pairs_withholds():
    command = pairs_of(("b" * 115, 100, (100, 5)), ("a" * 5, (100, 5), 100))
    assert outcome(compared(*command)) == ("withheld", "formatting")


def test_a_lead_must_hold_at_equal_formatting():
    marked = (100, 5)
    command = pairs_of(("b" * 90, 100, marked), ("a" * 30, marked, 100))
    assert outcome(compared(*command)) == ("withheld", "formatting")
    assert outcome(compared(*command, "--length", "report")) == ("withheld", "formatting")
    assert outcome(compared(*command, "--formatting", "report")) == BETTER
    assert outcome(compared(*pairs_of(("b" * 90, 100, marked), ("bbba" * 10, marked, 100)))) == BETTER


def test_markdown_that_one_system_alone_uses_is_a_caveat_on_recorded_judgments():
    result = compared(*pairs_of(("bbba" * 30, 100, (100, 5))))
    assert outcome(result) == BETTER
    assert "far more Markdown" in caveats(result)["formatting"]


def test_labels_that_decide_replace_the_checks_on_features():
    result = compared(*pairs_of(("bbba" * 30, 100, 300, "bbba" * 15)))
    assert (*outcome(result), result["stands_on"]) == (*BETTER, "labels_confirm")


def test_reporting_or_labels_also_replace_the_check_on_both_features_at_once():
    groups = ("b" * 90, 100, (200, 5)), ("a" * 30, (200, 5), 100)
    assert outcome(compared(*pairs_of(*groups), "--length", "report", "--formatting", "report")) == BETTER
    assert outcome(compared(*pairs_of((*groups[0], "b" * 60), (*groups[1], "a" * 20)))) == BETTER


def test_a_kind_that_is_withheld_for_length_withholds_a_whole_that_the_other_system_leads():
    kinds, sizes = ["rule"] * 60 + ["rubric"] * 20, {"old": 100, "new": 300}
    runs = (
        run_of(name, [grade] * 60 + [1 - grade] * 20, kinds, [reply(n, sizes[name]) for n in range(80)])
        for name, grade in (("old", 1), ("new", 0))
    )
    found = compare(RunPair(*runs), Rule())
    assert (found.verdict, found.reasons[0].code, found.difference.value) == (*WITHHELD, -0.5)


def test_a_taste_for_length_cannot_hold_a_win_rate_above_its_floor():
    command = (
        *pairs_of(("b" * 120, 100, 200), ("a" * 40, 200, 100), ("a" * 80, 100, 100)),
        "--at-least",
        "score=0.42",
    )
    assert compared(*command, "--length", "report")["gate"]["outcome"] == "passed"
    assert compared(*command, status=4)["remedy"]["action"] == "label"
