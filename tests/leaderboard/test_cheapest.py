"""Quality against cost. The scores and the costs are planted."""

import numpy as np
import pytest

import harness as api
from tests.support.cli import harness, harness_json, refusal, table
from tests.support.histories import sweep


def system(name, wrong, tokens=1000, failing=()):
    def reply(prompt):
        if int(prompt) in failing:
            raise RuntimeError("no answer")
        return api.Reply(
            text="no" if int(prompt) in wrong else "yes", usage=api.Usage(input=tokens, output=0)
        )

    return api.System(name=name, model=reply)


def run(systems, prices, **options):
    table("task.csv", ({"input": n, "target": "yes"} for n in range(400)))
    return api.run("task.csv", systems, prices={name: (rate, 0) for name, rate in prices.items()}, **options)


FIELD = [
    system("large", range(40)),
    system("medium", range(2, 43)),
    system("small", range(25, 75)),
    system("tiny", range(200)),
]
PRICES = {"large": 10, "medium": 4, "small": 2, "tiny": 1}


@pytest.mark.slow
def test_a_margin_asks_for_proof_and_without_one_the_possible_loss_is_said():
    result = run(FIELD, PRICES)
    board = result.comparison
    assert [row.cost.value for row in board.leaderboard] == pytest.approx([0.01, 0.004, 0.002, 0.001])
    assert (board.cheapest.name, board.cheapest.top, board.cheapest.margin) == ("small", "large", None)
    assert board.cheapest.difference.value == pytest.approx(-10 / 400)
    assert board.cheapest.could_lose > -board.cheapest.difference.low > 0.05
    assert "not shown to be worse" in " ".join(str(result).split())

    ids = [each.id for each in result.runs]
    proven = harness_json("compare", *ids, "--margin", 0.03)
    assert proven["cheapest"]["name"] == "medium"
    assert [row["rank"] for row in proven["leaderboard"]] == [list(row.rank) for row in board.leaderboard]
    assert (
        harness_json("compare", *ids, "--margin", 0.03, "--price", "large=1,0")["cheapest"]["name"] == "large"
    )
    unproven = harness_json("compare", *ids, "--margin", 0.001)
    assert unproven["cheapest"] is None
    assert unproven["reasons"][0]["code"] == "cheapest"
    assert "cost an item" in harness("show", "latest").stdout


@pytest.mark.slow
def test_an_unknown_cost_is_not_free():
    board = run(FIELD, {"large": 10, "tiny": 1}).comparison
    assert board.cheapest.name == "large"
    assert "unpriced" in [reason.code for reason in board.reasons]
    assert [row.cost is None for row in board.leaderboard] == [False, True, True, False]


@pytest.mark.slow
@pytest.mark.parametrize("margin", [None, 0.05])
def test_a_system_whose_failures_hide_its_score_is_not_named(margin):
    systems = [*FIELD[:2], system("flaky", range(40), failing=range(200, 400))]
    cheapest = run(systems, {"large": 10, "medium": 4, "flaky": 1}, margin=margin).comparison.cheapest
    assert cheapest is None or cheapest.name != "flaky"


@pytest.mark.slow
def test_a_system_worse_by_the_margin_is_seldom_named_and_an_equal_one_usually():
    rng = np.random.default_rng(0)

    def named(rates, trials):
        boards = [sweep(rng, rates, [9, 1, 1], 0.15, 120) for _ in range(trials)]
        return np.mean([bool(board.cheapest and board.cheapest.cost == 1) for board in boards])

    assert named([0.8, 0.65, 0.65], 200) <= 0.05
    assert named([0.8] * 3, 20) >= 0.7


def test_votes_take_no_margin():
    votes = table("votes.csv", [{"model_a": "a", "model_b": "b", "winner": "a"}])
    assert "--margin" in refusal("compare", "--votes", votes, "--margin", 0.1)
