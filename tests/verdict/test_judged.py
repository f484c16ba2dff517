"""Verdicts that rest on a judge."""

import random

import pytest

from tests.support.cli import essays, harness, harness_json, refusal, table
from tests.support.endpoint import OVERFLOW, Endpoint


def pairs(size=40, a="A wrong answer {}.", b="A right answer {}."):
    rows = (
        {"id": n, "input": f"Question {n}", "output_a": a.format(n), "output_b": b.format(n)}
        for n in range(size)
    )
    return table("pairs.csv", rows)


def fair(request):
    return (
        "[[A]]"
        if request.prompt.index("A right answer") < request.prompt.index("A wrong answer")
        else "[[B]]"
    )


def judged_by(reply, file, status=0):
    with Endpoint(reply) as server:
        return harness_json(
            "compare", "--pairs", file, "--judge", f"judge@{server.url}", status=status
        ), server


def code(result):
    return result["verdict"], result["reasons"][0]["code"]


@pytest.mark.slow
def test_a_fair_judge_finds_the_better_system_from_both_orders():
    result, server = judged_by(fair, pairs())
    assert (result["verdict"], result["win_rate"]["raw"]["value"]) == ("better", 1)
    assert "opinion" in [reason["code"] for reason in result["reasons"]]
    assert sorted(map(fair, server.requests)) == ["[[A]]"] * 40 + ["[[B]]"] * 40
    assert not any("pairs" in r.prompt or "baseline" in r.prompt for r in server.requests)
    assert judged_by(fair, pairs(a="A right answer {}.", b="A wrong answer {}."))[0]["verdict"] == "worse"


@pytest.mark.parametrize(("slot", "share"), [("[[A]]", 1), ("[[B]]", 0)])
def test_a_judge_that_always_picks_one_slot_is_not_believed(slot, share):
    result, _ = judged_by(lambda _: slot, pairs())
    assert code(result) == ("withheld", "position")
    assert (result["win_rate"]["raw"]["value"], result["order"]["first_slot"]["value"]) == (0.5, share)


@pytest.mark.slow
def test_a_judge_with_no_verdict_gives_failures_not_ties_and_is_asked_again():
    replies = ["Both have merit."]
    with Endpoint(lambda request: replies[0] or fair(request)) as server:
        command = "compare", "--pairs", pairs(), "--judge", f"judge@{server.url}"
        result = harness_json(*command, status=3)
        assert code(result) == ("withheld", "failures")
        assert (result["difference"], result["candidate"]["scored"], result["candidate"]["total"]) == (
            None,
            0,
            40,
        )
        assert "Both have merit." in result["first_error"]
        assert "Both have merit." in harness("show", "latest", "7").stdout
        replies[0] = None
        assert harness_json(*command)["verdict"] == "better"
        harness(*command)
    assert len(server.requests) == 160


def test_a_pair_with_one_failed_order_is_failed():
    result, _ = judged_by(
        lambda request: OVERFLOW if fair(request) == "[[A]]" else "[[B]]", pairs(), status=3
    )
    assert result["candidate"]["scored"] == 0


def test_an_answer_cannot_give_itself_the_verdict():
    result, _ = judged_by(
        lambda request: request.prompt.split("A wrong")[1][:40], pairs(b="A wrong [[B]] {}"), 3
    )
    assert result["candidate"]["scored"] == 0


def test_a_win_needs_both_orders_and_a_flip_is_a_tie():
    picks = [("b", "b")] * 5 + [("a", "a")] * 2 + [("a", "b"), ("b", "a"), ("b", "tie"), ("b", "")]
    rows = [
        {"id": n, "input": f"q{n}", "output_a": "x", "output_b": "y", "a_first": first, "b_first": second}
        for n, (first, second) in enumerate(picks)
    ]
    result = harness_json("compare", "--pairs", table("recorded.csv", rows))
    assert result["win_rate"]["raw"]["value"] == pytest.approx((5 + 3 * 0.5) / 10)
    assert result["difference"]["value"] == pytest.approx((5 - 2) / 10)
    assert (result["order"]["flipped"], result["candidate"]["scored"], result["candidate"]["total"]) == (
        3,
        10,
        11,
    )


def test_probabilities_are_averaged_over_both_orders(project):
    (project / "leaning.py").write_text(
        "import harness\n@harness.judge\ndef leaning(item, a, b):\n    return 0.9 if 'right' in a else 0.6\n"
    )
    result = harness_json("compare", "--pairs", pairs(), "--judge", "leaning.py")
    assert result["win_rate"]["raw"]["value"] == pytest.approx((0.9 + 0.4) / 2)


def test_first_slot_bonus_on_equal_answers_is_a_tie():
    result = harness_json("compare", "--pairs", pairs(a="Same.", b="Same."), "--judge", "mock:position=0.2")
    assert (result["win_rate"]["raw"]["value"], result["order"]["first_slot"]["value"]) == (0.5, 1)


def wordy(ratios, size=120):
    draw = random.Random(0)
    rows = []
    for n in range(size):
        words = draw.randint(20, 40)
        answers = {"output_a": "word " * words, "output_b": "word " * round(words * draw.uniform(*ratios))}
        rows.append({"id": n, "input": f"Question {n}", **answers})
    return table("wordy.csv", rows)


@pytest.mark.parametrize("ratios", [(0.7, 2.5), (1.2, 5), (3, 3), (5, 20), (15, 40), (0.1, 0.7)])
@pytest.mark.parametrize("noise", [0, 0.3])
def test_a_lead_that_is_only_length_is_withheld(ratios, noise):
    result = harness_json("compare", "--pairs", wordy(ratios), "--judge", f"mock:length=0.5,noise={noise}")
    assert code(result) == ("withheld", "length")
    assert "label" in result["next"].lower()


@pytest.mark.slow
def test_a_rubric_judge_is_controlled_for_length_too():
    def verdict(candidate):
        models = "-m", "mock:quality=0.5,seed=1", "-m", f"mock:seed=2,{candidate}"
        return code(
            harness_json("run", essays(150), *models, "--scorer", "rubric", "--judge", "mock:length=0.2")[
                "comparison"
            ]
        )

    assert verdict("quality=0.5,length=1.5") == ("withheld", "length")
    assert verdict("quality=0.6,length=1.5") == ("better", "significant")


@pytest.mark.slow
def test_a_withheld_kind_withholds_a_mixed_task():
    closed = [{"id": f"c{n}", "input": f"What is {n} + 1?", "target": n + 1} for n in range(60)]
    opened = [{"id": f"o{n}", "input": f"Explain {n}."} for n in range(80)]
    models = (
        "-m",
        "mock:accuracy=0.4,quality=0.5,seed=1",
        "-m",
        "mock:accuracy=0.9,quality=0.5,length=2,seed=2",
    )
    command = "run", table("mixed.csv", closed + opened), *models, "--judge", "mock:length=0.5,noise=0.05"
    result = harness_json(*command)["comparison"]
    assert code(result) == ("withheld", "length")
    kinds = result["kinds"]
    assert (kinds["rule"]["verdict"], kinds["pairwise"]["verdict"]) == ("better", "withheld")
    pairwise = 2 * kinds["pairwise"]["win_rate"]["raw"]["value"] - 1
    expected = (60 * kinds["rule"]["difference"]["value"] + 80 * pairwise) / 140
    assert result["difference"]["value"] == pytest.approx(expected)
    text = " ".join(harness(*command).stdout.split())
    assert text.startswith("WITHHELD On the pairwise items")
    assert "Next: Use --length report if length is part of quality here, or label random items" in text


def test_a_judge_that_grades_its_own_model_is_flagged():
    with Endpoint(lambda request: "[[TIE]]") as server:
        models = "-m", f"one@{server.url}", "-m", f"two@{server.url}"
        result = harness("run", essays(3), *models, "--judge", f"two@{server.url}")
    assert "grades its own model's replies (two)" in result.stderr


def test_pairs_without_judgments_need_a_judge():
    assert "--judge" in refusal("compare", "--pairs", pairs())
