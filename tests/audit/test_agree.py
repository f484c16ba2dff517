import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

import harness as api
from harness.analysis.agree.raters import Ratings, agreement
from tests.support.cli import harness, harness_json, refusal, table


def wide(**raters):
    rows = zip(*raters.values(), strict=True)
    return table(
        "wide.csv", ({"id": f"q{n}", **dict(zip(raters, row, strict=True))} for n, row in enumerate(rows))
    )


def test_worked_raters_fall_short_and_are_told_to_rewrite_the_rubric(data):
    pairs = harness_json("agree", data / "raters.csv")["pairs"]
    assert [round(pair["kappa"]["value"], 4) for pair in pairs[:2]] == [0.0722, 0.5745]
    text = harness("agree", data / "raters.csv", "--rater", "first", "--rater", "Clear").stdout
    assert text.startswith("LOW  Cohen's kappa is 0.57") and "rewrite the rubric" in text


def test_kappas_match_independent_libraries_in_long_and_wide_tables():
    rng = np.random.default_rng(0)
    grades = (rng.integers(1, 6, (50, 1)) + rng.integers(-1, 2, (50, 3))).clip(1, 5)
    result = api.agree(wide(x=grades[:, 0], y=grades[:, 1], z=grades[:, 2]))
    assert result.fleiss.value == pytest.approx(fleiss_kappa(aggregate_raters(grades)[0]))
    pair = result.pairs[0]
    for found, weights in ((pair.kappa, None), (pair.linear, "linear"), (pair.quadratic, "quadratic")):
        assert found.value == pytest.approx(cohen_kappa_score(grades[:, 0], grades[:, 1], weights=weights))
    rows = ({"id": f"q{n}", "rater": "xyz"[r], "label": grade} for (n, r), grade in np.ndenumerate(grades))
    assert api.agree(table("long.csv", rows)).alpha == result.alpha
    assert harness_json("show", result.entry)["pairs"] == result.to_dict()["pairs"]


def test_alpha_with_gaps_matches_krippendorffs_own_example():
    lines = {"a": "123321412...", "b": "1233224125.3", "c": ".3332342251.", "d": "12332441251."}
    result = harness_json(
        "agree", wide(**{rater: [x.strip(".") for x in line] for rater, line in lines.items()})
    )
    assert [round(alpha["value"], 3) for alpha in result["alpha"].values()] == [0.743, 0.815, 0.849]
    assert [dispute["id"] for dispute in result["disputed"]] == ["q5", "q1", "q7"]


def test_one_label_throughout_is_undefined_and_not_perfect():
    result = harness_json("agree", wide(x=["ok"] * 5, y=["ok"] * 5))
    assert (result["conclusion"], result["headline"], result["pairs"][0]["kappa"]) == (
        "undefined",
        None,
        None,
    )
    assert harness("agree", "wide.csv").stdout.startswith("UNDEFINED")


def test_a_judge_is_held_against_each_vote_with_and_without_ties():
    file = wide(x=["a", "b", "tie"], y=["a", "a", "b"], gpt=["a", "b", "Tie (inconsistent)"])
    result = harness_json("agree", file, "--judge", "gpt")
    shares = [part[key] for part in (result, result["judges"][0]) for key in ("raw", "raw_without_ties")]
    assert [(share["agreed"], share["total"]) for share in shares] == [(1, 3), (1, 2), (4, 6), (3, 4)]
    assert (
        "without ties 3/4" in harness("agree", file, "--judge", "gpt", "--rater", "x", "--rater", "y").stdout
    )


def test_words_are_ranked_by_order_and_others_are_refused_by_row():
    file = wide(x=["low", "mid", "high", "low"], y=["low", "high", "high", "mid"])
    [pair] = harness_json("agree", file, "--order", "low,mid,high")["pairs"]
    assert pair["linear"]["value"] == pytest.approx(
        cohen_kappa_score([0, 1, 2, 0], [0, 2, 2, 1], weights="linear")
    )
    assert 'row 3: "mid" is not on offer' in refusal("agree", file, "--order", "low,high")
    assert 'row 4: "good" is not a number' in refusal("agree", wide(x=[1, 2, 3], y=[1, 2, "good"]))
    assert "two raters" in refusal("agree", wide(x=[1, 2]))


@pytest.mark.slow
def test_raw_agreement_interval_covers_when_raters_share_items():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(100):
        # Half the items are unanimous and half are coin tosses, so two raters agree 75% of the time.
        items = [rng.choice(["x", "y"], 12) if rng.random() < 0.5 else ["x"] * 12 for _ in range(20)]
        labels = {
            (str(n), None): {str(r): str(x) for r, x in enumerate(item)} for n, item in enumerate(items)
        }
        covered += not agreement("t", Ratings(labels, "nominal", None), [], 0.95).raw.rate.excludes(0.75)
    assert covered >= 90
