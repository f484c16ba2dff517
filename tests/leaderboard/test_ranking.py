import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests

import harness as api
from harness.analysis.compare.result import Rule
from harness.analysis.leaderboard.ratings import rank_votes
from harness.store.tables import Votes
from tests.support import studies
from tests.support.cli import harness, harness_json, refusal, scores, table


def ranks(result):
    return {row["name"]: row["rank"] for row in result["leaderboard"]}


def pair(result, *names):
    return next(pair for pair in result["pairs"] if {pair["baseline"], pair["candidate"]} == set(names))


def passing(name, passed, size=100):
    return scores(f"{name}.csv", [1] * passed + [0] * (size - passed))


@pytest.fixture
def three():
    return passing("low", 20), passing("high", 90), passing("near", 22)


def test_only_separated_pairs_narrow_the_ranks(three):
    result = harness_json("compare", *three)
    assert list(ranks(result).items()) == [("high", [1, 1]), ("near", [2, 3]), ("low", [2, 3])]
    assert [row["score"]["value"] for row in result["leaderboard"]] == [0.9, 0.22, 0.2]
    assert pair(result, "high", "near")["difference"]["value"] == pytest.approx(0.68)
    expected = multipletests([pair["p_value"] for pair in result["pairs"]], method="holm")[1]
    assert [pair["p_adjusted"] for pair in result["pairs"]] == pytest.approx(expected)


def test_a_lead_that_wins_alone_can_fall_to_the_correction():
    # Five discordant items give McNemar's p = 0.025, and three such pairs make that 0.076.
    files = passing("a", 50), passing("b", 55), passing("c", 55)
    assert harness_json("compare", *files[:2])["verdict"] == "better"
    assert set(map(tuple, ranks(harness_json("compare", *files)).values())) == {(1, 3)}
    assert ranks(harness_json("compare", *files, "--level", 0.9))["a"] == [3, 3]


def test_the_ledger_shows_the_same_leaderboard_again(three):
    result = api.compare(*three)
    assert harness_json("show", result.entry) == json.loads(json.dumps(result.to_dict()))
    assert "high beats every other system" in harness("show", result.entry).stdout
    assert [(row["rank_best"], row["rank_worst"]) for row in result.to_rows()] == [(1, 1), (2, 3), (2, 3)]


@pytest.mark.slow
def test_failures_that_could_explain_a_lead_widen_the_range():
    steady = scores("a.csv", [1] * 50 + [0] * 15 + [1] * 35)
    files = steady, passing("b", 10), scores("flaky.csv", [1] * 65 + [""] * 35)
    result = harness_json("compare", *files)
    assert (pair(result, "a", "flaky")["verdict"], pair(result, "a", "flaky")["reason"]) == (
        "withheld",
        "failures",
    )
    assert [(row["rank"], row["widened"]) for row in result["leaderboard"]] == [
        ([1, 2], True),
        ([1, 2], True),
        ([3, 3], False),
    ]
    assert "* widened" in harness("compare", *files).stdout
    assert ranks(harness_json("compare", *files, "--missing", "drop"))["flaky"] == [1, 1]
    assert ranks(harness_json("compare", *files, "--missing", "zero"))["a"] == [1, 1]


def test_a_system_with_no_score_stands_last_with_every_rank_open(three):
    result = harness_json("compare", *three[:2], scores("dead.csv", [""] * 100))
    assert list(ranks(result).items()) == [("high", [1, 2]), ("low", [2, 3]), ("dead", [1, 3])]


def test_clustered_items_separate_less():
    def files(size):
        return [
            table(
                f"{name}.csv",
                ({"id": n, "score": int(n < passed), "cluster": n // size} for n in range(100)),
            )
            for name, passed in (("a", 20), ("b", 40), ("c", 60))
        ]

    assert ranks(harness_json("compare", *files(1)))["b"] == [2, 2]
    assert ranks(harness_json("compare", *files(20)))["b"] == [1, 3]


def test_the_metric_and_the_method_apply():
    files = [
        table(f"{name}.csv", ({"id": n, "score": s} for n in range(30) for s in (int(n < passed), 0)))
        for name, passed in (("a", 3), ("b", 15), ("c", 27))
    ]
    result = harness_json("compare", *files, "--metric", "pass@2", "--method", "t")
    assert [row["score"]["value"] for row in result["leaderboard"]] == [0.9, 0.5, 0.1]
    assert {pair["difference"]["method"] for pair in result["pairs"]} == {"t"}


@pytest.mark.parametrize("flag", [("--gate", "better"), ("--labels", "labels.csv")])
def test_a_flag_for_two_systems_is_refused(three, flag):
    assert f"{flag[0]} " in refusal("compare", *three, *flag)
    assert not Path("logs/ledger.jsonl").exists()


def test_a_system_given_twice_is_refused(three):
    assert "high is given twice" in refusal("compare", *three, three[1])


def battles(*records):
    rows = [{"model_a": a, "model_b": b, "winner": winner} for a, b, winner, n in records for _ in range(n)]
    return table("votes.csv", rows)


def test_votes_give_the_planted_odds():
    votes = battles(("x", "y", "a", 300), ("x", "y", "b", 100), ("y", "z", "tie", 50))
    result = harness_json("compare", "--votes", votes)
    assert pair(result, "x", "y")["difference"]["value"] == pytest.approx(np.log(3))
    assert ranks(result) == {"x": [1, 1], "y": [2, 3], "z": [2, 3]}
    assert harness_json("compare", votes)["leaderboard"] == result["leaderboard"]
    evidence = harness_json("ledger")["entries"][0]["evidence"]
    assert Path("logs", evidence[0]["path"]).is_file()


def test_groups_that_never_meet_are_named():
    message = refusal("compare", battles(("p", "q", "a", 3), ("r", "s", "b", 3)))
    assert "votes.csv: these groups never meet: (p, q) and (r, s)" in message


@pytest.mark.parametrize("flag", [("--metric", "pass@2"), ("--missing", "drop"), ("--judge", "mock")])
def test_a_flag_that_votes_cannot_use_is_refused(flag):
    assert flag[0] in refusal("compare", "--votes", battles(("p", "q", "a", 3)), *flag)


@pytest.mark.slow
def test_ten_equal_systems_are_rarely_separated_by_votes():
    rng, false = np.random.default_rng(0), 0
    for _ in range(150):
        first = rng.integers(10, size=1000)
        second = (first + rng.integers(1, 10, size=1000)) % 10
        columns = first.astype(str), second.astype(str), rng.choice(["a", "b", "tie"], 1000)
        board = rank_votes(Votes(*(column.tolist() for column in columns), None), "equal", Rule())
        false += any(row.rank != (1, 10) for row in board.leaderboard)
    assert false / 150 <= 0.05


def test_ten_equal_runs_are_not_separated_where_uncorrected_tests_would_be():
    ours, uncorrected = studies.false_claims(studies.equal_scores, trials=4, systems=8, items=60)
    assert ours <= 0.05 < uncorrected


def test_the_next_step_lists_the_items_of_the_highest_pair_that_is_not_separated():
    passes = {"top": range(60), "second": range(30), "third": range(3, 32)}
    files = [scores(f"{name}.csv", (int(n in own) for n in range(60))) for name, own in passes.items()]
    (command,) = re.findall(r"harness (show .*)", harness("compare", *files).stdout)
    assert {row["item"]["id"] for row in harness_json(*shlex.split(command))["items"]} == {
        "q0",
        "q1",
        "q2",
        "q30",
        "q31",
    }
