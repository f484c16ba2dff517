import numpy as np
import pytest

import harness as api
from harness.analysis.diagnose.fields import Field
from harness.analysis.diagnose.observations import Observations, adjust, gap
from harness.analysis.diagnose.predictors import failure_odds
from tests.support.cli import harness, harness_json, refusal, table


def topics(name, passes, size=60, **extra):
    """Each topic has `size` items, of which the first so many pass."""
    rows = (
        {"id": f"{topic}{n}", "score": int(n < passed), "topic": topic}
        | {k: f(topic, n) for k, f in extra.items()}
        for topic, passed in passes.items()
        for n in range(size)
    )
    return table(name, rows)


def by_value(result):
    return {row["value"]: row for row in result["slices"]["slices"]}


def test_a_regression_hidden_in_a_level_total_is_found_and_recorded():
    baseline = topics("a.csv", {"law": 45, "art": 40, "maths": 40, "code": 40})
    candidate = topics("b.csv", {"law": 27, "art": 46, "maths": 46, "code": 46})
    result = harness_json("diagnose", "slices", baseline, candidate)
    law = by_value(result)["law"]
    assert result["found"]
    assert result["slices"]["overall"]["value"] == 0
    assert (law["estimate"]["value"], law["gap"]["value"]) == pytest.approx((-0.3, -0.4))
    # McNemar's statistic is 18 on 18 one-sided changes, and Holm multiplies the least of four p-values by 4.
    assert law["p_adjusted"] == pytest.approx(4 * 2.2090497e-05)
    assert law["differs_from_zero"]
    assert harness_json("show", result["entry"]) == result
    assert "Where topic is law" in harness("show", result["entry"]).stdout


@pytest.mark.parametrize(
    "changes",
    [
        {"plain": (160, 0), "up": (30, 1), "down": (10, -1)},
        {"plain": (160, 0), "up": (30, 1)},
        {"plain": (120, 0), "up": (40, 1), "also up": (40, 1)},
        {"plain": (90, 0), "also plain": (80, 0), "down": (50, -1)},
    ],
)
def test_unchanged_slices_are_no_finding_beside_those_that_changed(changes):
    def side(name, sign):
        return table(
            name,
            (
                {"id": f"{kind}{n}", "kind": kind, "score": int(sign * change >= 0)}
                for kind, (size, change) in changes.items()
                for n in range(size)
            ),
        )

    result = api.diagnose("slices", side("a.csv", -1), side("b.csv", 1))
    planted = {kind for kind, (_, change) in changes.items() if change}
    assert {row.value for row in result.slices.slices if row.differs_from_rest} == planted
    assert len(result.findings) == len(planted)


def test_an_even_gain_differs_from_zero_but_not_from_the_rest():
    files = topics("a.csv", dict.fromkeys("xyz", 30)), topics("b.csv", dict.fromkeys("xyz", 45))
    result = api.diagnose("slices", *files)
    assert not result.found
    assert [(row["differs_from_zero"], row["differs_from_rest"]) for row in result.to_rows()] == [
        (True, False)
    ] * 3
    assert "could be missed" in " ".join(str(result).split())


def test_odds_ratio_matches_the_two_by_two_table():
    cells = {(1, 1): 233, (1, 0): 81, (0, 1): 109, (0, 0): 468}
    rows = [(feature, failed) for (feature, failed), size in cells.items() for _ in range(size)]
    file = table(
        "r.csv", ({"id": n, "score": 1 - failed, "long": has} for n, (has, failed) in enumerate(rows))
    )
    (predictor,) = api.diagnose("slices", file).slices.predictors
    odds = predictor.odds_ratio
    assert (odds.value, odds.low, odds.high) == pytest.approx((12.351, 8.900, 17.139), abs=1e-3)
    assert predictor.feature == "1 against 0"


def test_numbers_are_binned_and_ids_are_skipped():
    rows = (
        {
            "id": n,
            "score": int(n < 75),
            "words": 3 * n,
            "row": n,
            "url": f"u{n}",
            "tags": ["all", f"t{n % 2}"],
        }
        for n in range(100)
    )
    result = harness_json("diagnose", "slices", table("r.jsonl", rows))
    values = {value: row["estimate"]["value"] for value, row in by_value(result).items()}
    assert values == {
        **{"0 to 72": 1, "75 to 147": 1, "150 to 222": 1, "225 to 297": 0},
        **{"all": 0.75, "t0": 0.76, "t1": 0.74},
    }
    assert all("like an id" in result["slices"]["skipped"][field] for field in ("row", "url"))


def test_a_field_that_describes_replies_is_not_a_slice():
    files = [topics(f"{m}.csv", {"x": 30, "y": 30}, slow=lambda _, n, m=m: n % m == 0) for m in (2, 3)]
    assert "describes replies" in api.diagnose("slices", *files).slices.skipped["slow"]


def test_copies_in_one_cluster_are_not_evidence():
    passes = {"x": 20, "y": 40}
    assert api.diagnose("slices", topics("loose.csv", passes)).found
    assert not api.diagnose("slices", topics("tied.csv", passes, cluster=lambda t, n: f"{t}{n // 10}")).found


def test_failures_are_counted_and_can_undo_a_difference():
    baseline = topics("a.csv", {"x": 30, "y": 30})
    candidate = topics(
        "b.csv", {"x": 0, "y": 0}, score=lambda t, n: "" if t == "x" and n < 25 else int(n < 42)
    )
    row = by_value(harness_json("diagnose", "slices", baseline, candidate))["x"]
    assert (row["failed"], row["estimate"]["n"], row["differs_from_zero"]) == (25, 35, False)
    assert row["estimate"]["value"] == pytest.approx(12 / 35)
    dropped = harness_json("diagnose", "slices", baseline, candidate, "--missing", "drop")
    assert by_value(dropped)["x"]["differs_from_zero"]


def test_a_verdict_on_judged_pairs_is_sliced_at_its_own_level():
    rows = (
        {
            "id": n,
            "input": f"Q{n}",
            "output_a": "a",
            "output_b": "b",
            "lang": lang,
            "a_first": won,
            "b_first": won,
        }
        for n, (lang, won) in enumerate([("en", "b"), ("de", "a")] * 20)
    )
    harness("compare", "--pairs", table("p.csv", rows), "--level", 0.9)
    for _ in range(2):
        result = harness_json("diagnose", "slices", "latest")
        assert {value: row["estimate"]["value"] for value, row in by_value(result).items()} == {
            "de": -1,
            "en": 1,
        }
        assert result["level"] == 0.9
    assert harness_json("diagnose", "slices", "--pairs", "p.csv")["found"]


def test_unusable_input_is_refused_with_the_remedy():
    file = topics("a.csv", {"x": 3})
    assert '"topic" has one value' in refusal("diagnose", "slices", file)
    assert 'Did you mean "topic"' in refusal("diagnose", "slices", file, "--by", "topik")
    with pytest.raises(api.HarnessError, match="corpus applies to contamination"):
        api.diagnose("slices", file, corpus="web.txt")


@pytest.mark.parametrize(("rate", "cluster_size"), [(0.5, 1), (0.95, 1), (0.7, 5)])
def test_false_alarms_among_equal_slices_stay_within_the_level(rate, cluster_size):
    random, size, alarms = np.random.default_rng(1), 400, 0
    clusters = np.arange(size) // cluster_size
    topic = np.searchsorted([10, 30, 100, 200, 300], np.arange(size), side="right")
    field = Field("topic", {str(t): np.flatnonzero(topic == t) for t in range(6)})
    for _ in range(100):
        values = (random.random(size) < rate)[clusters].astype(float)
        scores = Observations(
            values, values, values, values < 0, clusters if cluster_size > 1 else None, (0, 1)
        )
        tests = [gap(scores[topic == t], scores[topic != t], 0.95) for t in range(6)]
        tests += [odds.test for odds in failure_odds(scores, [field], 0.95)[0]]
        alarms += min(adjust(tests)) < 0.05
    assert alarms <= 5
