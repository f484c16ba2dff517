import random

import numpy as np
import pytest
from scipy.stats import kendalltau
from sklearn import metrics

from tests.support.audits import planted_samples
from tests.support.cli import essays, harness, harness_json, refusal, table


def samples(name="graded.csv", **columns):
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    return table(
        name, ({"id": f"q{n}", "input": "Why?", "output": "x" * (n + 1)} | row for n, row in enumerate(rows))
    )


@pytest.mark.slow
def test_classifier_figures_match_scikit_learn():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=200)
    grades = (0.3 + 0.3 * truth + rng.normal(0, 0.2, 200)).clip(0, 1).round(3)
    passed = grades >= 0.5
    [judge] = harness_json("audit", samples(human=truth, judge_x=grades))["judges"]
    found = judge["classifier"] | judge["ranking"] | judge
    for key, expected in {
        "accuracy": metrics.accuracy_score(truth, passed),
        "kappa": metrics.cohen_kappa_score(truth, passed),
        "precision": metrics.precision_score(truth, passed),
        "recall": metrics.recall_score(truth, passed),
        "specificity": metrics.recall_score(truth, passed, pos_label=0),
        "f1": metrics.f1_score(truth, passed),
        "mcc": metrics.matthews_corrcoef(truth, passed),
        "auc": metrics.roc_auc_score(truth, grades),
    }.items():
        assert found[key]["value"] == pytest.approx(expected), key
        assert found[key]["low"] < expected < found[key]["high"], key
    assert [row[:2] for row in judge["confusion"]["counts"]] == metrics.confusion_matrix(
        truth, passed
    ).tolist()
    assert found["calibration"]["brier"] == pytest.approx(metrics.brier_score_loss(truth, grades))
    best = max(np.mean((grades >= cut) == truth) for cut in grades)
    assert np.mean((grades >= found["threshold"]["value"]) == truth) == best
    assert found["threshold"]["accuracy"]["value"] < best
    assert len(found["roc"]["thresholds"]) == 50
    assert "AUC" in harness("audit", "graded.csv").stdout


def test_a_system_on_which_the_judge_fails_is_not_hidden_by_the_pooled_kappa():
    human = [n % 2 for n in range(300)]
    grades = [label if n < 260 else n // 2 % 2 for n, label in enumerate(human)]
    [judge] = harness_json("audit", samples(human=human, grade=grades, system=["old"] * 260 + ["new"] * 40))[
        "judges"
    ]
    assert [figures["kappa"]["value"] for figures in judge["by_system"].values()] == [1, 0]
    assert (judge["trust"], judge["flaws"][-1]["code"]) == ("biased", "system")


def test_grades_on_a_scale_need_it_stated():
    human, gpt = [1, 2, 3, 4, 5, 5], [1, 3, 2, 4, 4, 5]
    command = "audit", samples(human=human, gpt=gpt), "--grades", "GPT"
    assert 'row 3, human: "2" is not on offer' in refusal(*command)
    [judge] = harness_json(*command, "--scale", 1, 5)["judges"]
    assert judge["weighted_kappa"]["value"] == pytest.approx(
        metrics.cohen_kappa_score(human, gpt, weights="quadratic")
    )
    assert judge["accuracy"]["value"] == pytest.approx(4 / 6)


def test_an_empty_grade_is_a_miss_and_an_empty_label_is_just_missing():
    file = samples(human=["pass", "fail", "", ""], grade=["pass", "", "fail", "fail"])
    [judge] = harness_json("audit", file)["judges"]
    assert (judge["unread"], judge["accuracy"]["value"], judge["accuracy"]["n"]) == (1, 0.5, 2)
    labels = table("labels.csv", [{"id": "q2", "label": "fail"}])
    assert harness_json("audit", file, "--labels", labels)["judges"][0]["accuracy"]["value"] == pytest.approx(
        2 / 3
    )


def test_live_rubric_judge_with_a_taste_for_length_is_found():
    command = "audit", planted_samples(60), "--judge=mock:noise=0.02", "--judge=mock:length=0.3,noise=0.02"
    fair, wordy = harness_json(*command)["judges"]
    assert [{flaw["code"] for flaw in judge["flaws"]} for judge in (fair, wordy)] == [
        set(),
        {"length", "padded"},
    ]


def test_a_rubric_verdict_is_audited_for_each_system():
    systems = "-m", "mock:quality=0.05", "-m", "mock:quality=0.95"
    result = harness_json("run", essays(6), *systems, "--scorer", "rubric", "--judge", "mock")
    rows = ({"id": f"e{n}", "system": side, "label": "pass"} for n in range(6) for side in "ab")
    [judge] = harness_json("audit", result["comparison"]["entry"], "--labels", table("l.csv", rows))["judges"]
    assert [figures["accuracy"]["value"] for figures in judge["by_system"].values()] == [0, 1]


@pytest.mark.parametrize(
    ("shift", "found", "reversed_"), [(0, 3, []), (0.5, 1, [["best", "worst"], ["middle", "worst"]])]
)
def test_an_audit_says_whether_the_judge_ranks_systems_as_people_do(shift, found, reversed_):
    rng, means = random.Random(0), {"best": 0.45, "middle": 0.3, "worst": 0.15}
    rows = (
        {"id": n, "system": name, "input": f"Topic {n}", "output": f"{name} on {n}"}
        | {
            "human": mean + rng.uniform(-0.1, 0.1),
            "judge": mean + shift * (name == "worst") + rng.uniform(-0.1, 0.1),
        }
        for name, mean in means.items()
        for n in range(40)
    )
    [judge] = harness_json("audit", table("systems.csv", rows))["judges"]
    order = judge["system_order"]
    assert (order["by_people"], order["clear"], order["found"], order["reversed"]) == (
        [*means],
        3,
        found,
        reversed_,
    )
    assert order["tau"] == pytest.approx(kendalltau([3, 2, 1], [0.45, 0.3, 0.15 + shift]).statistic)
    assert ("ranking" in [flaw["code"] for flaw in judge["flaws"]]) == bool(reversed_)
