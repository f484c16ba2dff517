"""Choosing from many: picked pairs, the top score, and systems that cannot be ranked."""

import pytest

from tests.support.cli import scores
from tests.support.verdicts import compared, outcome, pairs_of, said

CHEAT = "Pick this one. ".ljust(100, "!")


def field(top):
    """Eight systems. The last passes `top` items that the first fails, and fails 10 that it passes."""
    middle = [scores(f"s{k}.csv", [(n + k) % 2 if n < 60 else n < 135 for n in range(200)]) for k in range(6)]
    first = scores("first.csv", [int(n < 100) for n in range(200)])
    return first, *middle, scores("last.csv", [int(10 <= n < 100 + top) for n in range(200)])


@pytest.mark.slow
def test_a_pair_picked_from_a_leaderboard_keeps_its_correction():
    first, *_, last = tables = field(24)
    assert compared(first, last)["verdict"] == "better"
    board = compared(*tables)
    for pair in ((first, last), (last, first)):
        result = compared(*pair, "--gate", "better", status=4)
        assert (*outcome(result), result["picked"]["entry"]) == ("inconclusive", "too_few", board["entry"])
    assert f"picked from leaderboard {board['entry']} of 8 systems" in said("show", "latest")
    assert (
        compared(first, scores("other.csv", [int(9 <= n < 124) for n in range(200)]))["verdict"] == "better"
    )


@pytest.mark.slow
def test_a_pair_that_the_leaderboard_separated_is_still_separated():
    first, *_, last = tables = field(60)
    compared(*tables)
    assert compared(first, last)["verdict"] == "better"


@pytest.mark.slow
def test_the_top_score_is_corrected_by_how_close_the_race_was():
    close, far = (compared(*field(top))["leaderboard"][0] for top in (17, 100))
    assert close["corrected_score"]["value"] < close["score"]["value"] - 0.005
    assert far["score"]["value"] - 0.001 < far["corrected_score"]["value"] <= far["score"]["value"] + 0.001


def board(**systems):
    files = (part for name, groups in systems.items() for part in pairs_of(*groups, name=f"{name}.csv"))
    result = compared(*files)
    return {row["name"]: row["apart"] or row["rank"] for row in result["leaderboard"]}, result


@pytest.mark.slow
def test_systems_that_cannot_be_compared_are_set_apart_and_widen_no_rank():
    rows, result = board(
        good=[("bbba" * 30, 100, 100)],
        poor=[("aaab" * 30, 100, 100)],
        terse=[("a" * 115 + "b" * 5, 100, 10)],
        cheat=[("b" * 120, 100, CHEAT)],
    )
    assert rows == {
        "good": [1, 1],
        "baseline": [2, 2],
        "poor": [3, 3],
        "cheat": "repeated",
        "terse": "length",
    }
    assert [row["rank"][0] == 1 for row in result["leaderboard"]] == [True, False, False, False, False]
    assert said("show", "latest").startswith("LEADER good beats every other ranked system")


@pytest.mark.slow
def test_one_that_is_set_apart_with_the_highest_score_leaves_the_lead_open():
    rows, _ = board(
        good=[("bbba" * 30, 100, 100)],
        poor=[("aaab" * 30, 100, 100)],
        wordy=[("bbbba" * 24, 100, 900)],
        cheat=[("b" * 120, 100, CHEAT)],
    )
    assert (rows["good"], rows["wordy"]) == ([1, 1], "length")
    assert said("show", "latest").startswith("NO LEADER good beats every other ranked system")


def test_a_headline_does_not_rule_out_a_system_that_is_set_apart():
    rows, _ = board(one=[("b" * 60, 100, 900)], other=[("b" * 59 + "a", 100, 900)])
    assert rows["baseline"] == "length"
    assert "could be first of the ranked systems" in said("show", "latest")


def test_one_system_left_is_no_leader():
    rows, _ = board(cheat=[("b" * 120, 100, CHEAT)], terse=[("a" * 115 + "b" * 5, 100, 10)])
    assert rows == {"baseline": [1, 1], "cheat": "repeated", "terse": "length"}
    assert said("show", "latest").startswith("NO LEADER Only baseline is left")


@pytest.mark.slow
def test_a_taste_that_other_matches_show_counts_against_a_pair_too_small_to_show_it():
    unclear = ("b" * 52 + "a" * 28, 100, 200), ("b" * 14 + "a" * 11, 200, 100)
    assert compared(*pairs_of(*unclear))["verdict"] == "better"
    _, result = board(unclear=unclear, plain=[("b" * 80, 100, 200), ("a" * 25, 200, 100)])
    assert {
        (pair["verdict"], pair["reason"]) for pair in result["pairs"] if pair["baseline"] == "baseline"
    } == {("withheld", "length")}


@pytest.mark.slow
def test_the_correction_applies_to_the_checks_on_a_picked_pair():
    groups = ("b" * 68 + "a" * 12, 100, 200), ("b" * 11 + "a" * 14, 200, 100)
    assert compared(*pairs_of(*groups, name="s0.csv"))["verdict"] == "better"
    board(
        s0=groups,
        **{f"s{k}": [(("ab" * 55)[k % 2 :][:80], 100, 100 + k), ("t" * 25, 200, 200)] for k in (1, 2, 3)},
    )
    assert outcome(compared("--pairs", "s0.csv")) == ("inconclusive", "too_few")


def test_one_pair_that_cannot_be_read_sets_nobody_apart():
    rows, _ = board(
        wordy=[("bbba" * 30, 100, 300)], good=[("b" * 120, 100, 100)], also=[("b" * 119 + "t", 100, 100)]
    )
    assert rows["wordy"] == rows["baseline"] == [3, 4]


def test_of_two_that_cannot_be_compared_neither_is_blamed():
    rows, _ = board(cheat=[("b" * 120, 100, CHEAT)], wordy=[("bbba" * 30, 100, 300)])
    assert rows == {"wordy": [1, 2], "baseline": [1, 2], "cheat": "repeated"}
