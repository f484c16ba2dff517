import json

import numpy as np
import pytest
from statsmodels.stats.power import TTestPower

import harness as api
from tests.support import studies
from tests.support.cli import harness, harness_json, refusal, scores, table


def levers(result):
    return {lever["name"]: lever["narrows"] for lever in result["levers"]}


@pytest.mark.parametrize(("error", "items"), [(0.01, 1275), (0.005, 5100)])
def test_items_for_a_standard_error_are_p_q_over_its_square(error, items):
    assert harness_json("plan", "--rate", 0.85, "--se", error)["for_error"]["items"] == items


def test_the_output_states_the_answer_and_the_assumptions_and_is_recorded():
    result = api.plan(rate=0.85, se=0.01, gap=0.05)
    text = " ".join(harness("show", result.entry).stdout.split())
    assert "1,275 items give the score a standard error of 0.01" in text
    assert "independently, at 85% and 90%" in text
    assert harness_json("show", result.entry) == json.loads(json.dumps(result.to_dict()))


@pytest.mark.parametrize(("assumptions", "draw"), studies.PLANS)
def test_the_planned_size_has_the_promised_power(assumptions, draw):
    assert studies.power(draw, api.plan(**assumptions).for_gap.items, 1000) == pytest.approx(0.8, abs=0.03)


def test_unbounded_scores_need_what_a_t_test_needs():
    expected = TTestPower().solve_power(effect_size=0.5 / 2, alpha=0.01, power=0.9)
    assert api.plan(sd=2, gap=0.5, power=0.9, level=0.99).for_gap.items == pytest.approx(expected, abs=1.5)


@pytest.mark.parametrize("assumed", [{}, {"rate": 0.85}, {"disagreement": 0.3}, {"sd": 0.2}, {"sd": 3}])
def test_the_smallest_gap_is_the_one_that_needs_those_items(assumed):
    gap = api.plan(items=400, **assumed).for_items.gap
    assert (
        api.plan(gap=gap, **assumed).for_gap.items <= 400 < api.plan(gap=0.99 * gap, **assumed).for_gap.items
    )


def test_a_handful_of_items_detects_no_gap():
    assert "3 items detect no gap" in harness("plan", "--items", 3).stdout


def test_clusters_multiply_the_items_by_the_design_effect():
    size = api.plan(rate=0.5, se=0.01, cluster_size=10, icc=0.2).for_error
    assert (size.items, size.clusters) == (2500 * 2.8, 700)


def test_two_runs_and_their_verdict_plan_from_how_often_they_differ():
    files = scores("a.csv", [1] * 10 + [0] * 90), scores("b.csv", [0] * 10 + [1] * 10 + [0] * 80)
    expected = api.plan(disagreement=0.2, gap=0.05).for_gap.items
    assert api.plan(*files, gap=0.05).for_gap.items == expected
    assert api.plan(api.compare(*files).entry, gap=0.05).for_gap.items == expected


def test_a_pilot_whose_clusters_are_copies_needs_that_many_times_the_items():
    file = table("copies.csv", ({"id": n, "cluster": n // 5, "score": n // 5 % 2} for n in range(500)))
    result = api.plan(file, se=0.01)
    assert result.design_effect == pytest.approx(5, rel=0.02)
    assert result.for_error.items == pytest.approx(5 * 2500, rel=0.02)


@pytest.mark.parametrize("runs", [1, 2])
def test_a_pilot_without_variance_does_not_promise_a_tiny_study(runs):
    result = api.plan(*(scores(f"{n}.csv", [1] * 20) for n in range(runs)), gap=0.02, se=0.01)
    # Wilson's upper limit for none of 20 is 0.1611.
    assert result.for_error.items == pytest.approx(0.1611 * 0.8389 / 0.01**2, abs=2)
    assert result.for_gap.items > 3000
    assert any("no variance" in text for text in result.assumptions)


@pytest.mark.parametrize(("chances", "narrows"), [((0.5, 0.5), 1 - 0.5**0.5), ((0, 1), 0)])
def test_more_samples_help_only_as_far_as_samples_vary(chances, narrows):
    rng = np.random.default_rng(0)
    rows = ({"id": n, "score": int(rng.random() < chances[n % 2])} for n in range(400) for _ in range(4))
    found = levers(harness_json("plan", table("sampled.csv", rows)))
    assert found == {
        "items": pytest.approx(1 - 0.5**0.5),
        "samples": pytest.approx(narrows, abs=0.03),
        "labels": None,
    }


@pytest.mark.slow
def test_labels_come_first_when_few_correct_a_judge_and_narrow_as_much_as_promised():
    rng = np.random.default_rng(0)
    truth, right = rng.integers(2, size=1000), rng.random(1000) < 0.8

    def verdict(labels):
        rows = (
            {"input": f"Q{n}", "output_a": "old", "output_b": "new", "preference": t if right[n] else 1 - t}
            | {"human": "ab"[t] if n < labels else ""}
            for n, t in enumerate(truth)
        )
        return api.compare(pairs=table("judged.csv", rows))

    before, after = verdict(100), verdict(200)
    best = api.plan(before.entry).levers[0]
    narrowed = 1 - (after.difference.high - after.difference.low) / (
        before.difference.high - before.difference.low
    )
    assert (best.name, best.narrows) == ("labels", pytest.approx(narrowed, abs=0.06))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Say what to plan"),
        ("--gap 5", "Write 5 points as 0.05"),
        ("--gap 0", "gap of 0"),
        ("--gap nan", "--gap cannot be nan"),
        ("--se 0", "--se cannot be 0"),
        ("--gap 0.1 --power 80", "--power cannot be 80"),
        ("--gap 0.1 --rate 0.95", "--gap -0.1"),
        ("--gap 0.1 --rate 0.5 --sd 1", "Give one"),
        ("--gap 0.3 --disagreement 0.1", "Raise --disagreement"),
        ("--gap 0.1 --icc 0.2", "go together"),
        ("--gap 0.1 --metric pass@2", "--metric does not apply"),
        ("one.csv --rate 0.5", "--rate does not apply"),
        ("one.csv", "1 scored item"),
        ("flat.csv", "Use --sd"),
    ],
)
def test_a_question_without_an_answer_is_refused(arguments, message):
    scores("one.csv", [1])
    scores("flat.csv", [7, 7, 7])
    assert message in refusal("plan", *arguments.split())
