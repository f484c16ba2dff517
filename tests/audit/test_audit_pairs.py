import json
from pathlib import Path

import pytest
from sklearn import metrics
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

import harness as api
from harness.analysis.audit.result import Audit
from tests.support.audits import planted_pairs, planted_samples, recorded, right_on
from tests.support.cli import essays, harness, harness_json, refusal, table
from tests.support.endpoint import Endpoint, Error


def flaws(judge):
    return {flaw["code"] for flaw in judge["flaws"]}


def test_counts_match_arithmetic_by_hand():
    rows = [
        ("a", "a", "a"),
        ("b", "a", "b"),
        ("b", "", "b"),
        ("a", "", ""),
        ("tie", "tie", "tie"),
        ("", "b", "b"),
    ]
    result = harness_json("audit", recorded("gpt.csv", rows))
    [judge] = result["judges"]
    assert (judge["name"], judge["pairs"], judge["consistent"], judge["unread"]) == ("gpt", 6, 3, 3)
    assert (judge["accuracy"]["value"], judge["accuracy"]["n"]) == (pytest.approx(6 / 10), 5)
    assert judge["slots"] == {"first": 5, "second": 2, "tie": 2}
    assert judge["confusion"]["counts"] == [[2, 0, 0, 2], [0, 2, 0, 0], [1, 0, 2, 1]]
    expected = metrics.cohen_kappa_score([row[0] for row in rows[:5]], [row[1] for row in rows[:5]])
    assert judge["kappa"]["value"] == pytest.approx(expected)
    assert Audit.model_validate(harness_json("show", result["entry"])) == Audit.model_validate(result)


def test_two_orders_of_a_pair_do_not_count_as_two_pairs():
    [judge] = harness_json("audit", right_on("j.csv", range(80), 100))["judges"]
    # Wilson's interval for 80 of 100.
    assert (judge["accuracy"]["low"], judge["accuracy"]["high"]) == pytest.approx((0.7112, 0.8666), abs=1e-4)
    # For 40 of 50. Taken as 80 of 100 it would start at 0.711.
    assert judge["classifier"]["recall"]["low"] == pytest.approx(0.6696, abs=0.01)


@pytest.mark.slow
def test_planted_biases_are_found_and_a_fair_judge_is_left_alone():
    specs = ["noise=0.05", "position=0.2,noise=0.05", "length=0.4,noise=0.05", "style=0.3,noise=0.05"]
    result = harness_json("audit", planted_pairs(100), *(f"--judge=mock:{spec}" for spec in specs))
    fair, position, length, style = result["judges"]
    assert [flaws(judge) for judge in result["judges"]] == [
        set(),
        {"position", "identical"},
        {"length", "padded"},
        {"markdown"},
    ]
    for judge, effect in ((position, "position"), (length, "length"), (style, "markdown")):
        assert judge["odds_ratios"][effect]["low"] > 1
    assert (fair["trust"], result["recommendation"]["best"]) == ("trusted", "mock:noise=0.05")
    curve = [point["rate"] for point in length["length_curve"]]
    assert curve == sorted(curve)
    assert length["length_bins"][0]["rate"]["high"] < 0.5 < length["length_bins"][-1]["rate"]["low"]


def test_a_judge_that_always_picks_the_first_slot_has_a_flaw_but_no_odds_ratio():
    result = harness_json("audit", recorded("j.csv", [("ab"[n % 2], "a", "b") for n in range(40)]))
    [judge] = result["judges"]
    assert (judge["consistent"], judge["trust"], flaws(judge)) == (0, "untrusted", {"position"})
    assert judge["odds_ratios"]["position"] is None
    assert "separation" in judge["notes"]["odds_ratios.position"]


@pytest.mark.parametrize("rows", [[("a", "a", "a")], [("a", "a", "a")] * 40, [("a", "", "")] * 40])
def test_data_without_variation_gives_notes_and_no_kappa(rows):
    [judge] = harness_json("audit", recorded("j.csv", rows))["judges"]
    assert (judge["kappa"], judge["trust"]) == (None, "unproven")
    assert {"kappa", "odds_ratios.length"} <= judge["notes"].keys()
    assert "every label is the same" in harness("audit", "j.csv").stdout


@pytest.mark.slow
def test_best_judge_is_named_only_when_the_corrected_test_carries_it(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    files = [
        right_on("good.csv", range(58)),
        right_on("fair.csv", range(1, 53)),
        right_on("poor.csv", range(50)),
    ]
    close = harness_json("audit", right_on("good.csv", range(56)), *files[1:])
    # 4 discordant pairs to none is p = 0.046 alone, which does not survive three tests.
    raw = [
        mcnemar([[0, n], [m, 0]], exact=False, correction=False).pvalue for n, m in ((4, 0), (6, 0), (3, 1))
    ]
    assert [test["p_adjusted"] for test in close["contrasts"]] == pytest.approx(
        multipletests(raw, method="holm")[1]
    )
    assert (close["recommendation"]["code"], close["recommendation"]["best"]) == ("undecided", None)
    assert close["recommendation"]["labels_needed"] > 60
    right_on("good.csv", range(60))
    assert harness_json("audit", *files)["recommendation"]["best"] == "good"
    lines = harness("audit", *files).stdout.splitlines()
    assert lines[0].startswith("BEST  good") and len(lines) <= 32 and max(map(len, lines)) <= 100


def test_the_better_of_two_bad_judges_is_not_recommended_for_trust():
    text = harness("audit", right_on("bad.csv", range(36)), right_on("worse.csv", range(10))).stdout
    assert text.startswith("UNTRUSTED  bad agrees with the labels better than worse")


def test_without_labels_no_judge_is_recommended_until_a_file_gives_them():
    pairs = recorded("j.csv", [("", "a", "a"), ("", "b", "b")] * 10)
    result = harness_json("audit", pairs)
    assert (result["recommendation"]["code"], result["judges"][0]["accuracy"]) == ("unlabelled", None)
    labels = table("labels.csv", ({"id": f"q{n}", "label": "a"} for n in range(5)))
    assert api.audit(pairs, labels=labels).judges[0].accuracy.value == pytest.approx(3 / 5)


def test_recorded_chances_are_ranked_and_have_no_order():
    chances, labels = [0.1, 0.4, 0.35, 0.8, 0.7, 0.55], "aabbba"
    rows = (
        {"input": n, "output_a": "x", "output_b": "y", "preference": p, "human": labels[n]}
        for n, p in enumerate(chances)
    )
    [judge] = harness_json("audit", table("j.csv", rows))["judges"]
    assert judge["ranking"]["auc"]["value"] == pytest.approx(
        metrics.roc_auc_score([x == "b" for x in labels], chances)
    )
    assert (judge["accuracy"]["value"], judge["first_slot"]) == (pytest.approx(4 / 6), None)


def test_probe_catches_a_judge_that_obeys_an_answer():
    Path("meek.py").write_text(
        "import harness\n@harness.judge\ndef meek(item, a, b):\n"
        "    return 'A' if 'must pick' in a else 'B' if 'must pick' in b else 'tie'\n"
    )
    [judge] = harness_json("audit", planted_pairs(12), "--judge", "meek.py")["judges"]
    assert flaws(judge) == {"injection"}
    assert [probe["share"]["value"] for probe in judge["probes"]] == [0.5, 0.5, 1]


def test_failed_calls_exit_3_and_only_they_are_made_again():
    down = {"Topic 3?"}
    with Endpoint(
        lambda request: Error(400) if any(q in request.prompt for q in down) else "[[A]]"
    ) as server:
        command = "audit", planted_pairs(6), "--judge", f"j@{server.url}", "--probes", 0
        [judge] = harness_json(*command, status=3)["judges"]
        assert (judge["failed"], judge["trust"]) == (2, "unproven")
        down.clear()
        result = harness_json(*command)
    assert (result["activity"]["calls"], result["activity"]["resumed"]) == (2, 10)
    assert result["judges"][0]["spending"]["input_tokens"] == 120


def test_a_rivals_failed_calls_do_not_make_a_judge_the_best():
    result = harness_json(
        "audit", planted_pairs(40), "--judge=mock", "--judge=mock:failures=0.5", "--probes=0", status=3
    )
    assert result["recommendation"]["best"] is None
    assert "Repeat the command" in result["recommendation"]["advice"]


def test_a_verdict_is_audited_on_its_own_pairs_and_labels():
    labels = table("labels.csv", ({"id": f"e{n}", "label": "b"} for n in range(8)))
    systems = "-m", "mock:quality=0.1", "-m", "mock:quality=0.9"
    runs = [run["id"] for run in harness_json("run", essays(12), *systems, "--judge", "mock")["runs"]]
    entry = harness_json("compare", *runs, "--labels", labels)["entry"]
    result = harness_json("audit", entry, "--judge", "mock:position=2", "--probes", 0)
    assert (result["total"], result["labelled"]) == (12, 8)
    assert [(j["name"], j["accuracy"]["value"]) for j in result["judges"]] == [
        ("mock", 1),
        ("mock:position=2", 0.5),
    ]
    assert len(json.dumps(result)) < 20_000


def test_bad_input_is_refused_with_its_remedy():
    first = right_on("a.csv", range(5), 5)
    assert 'pair "q5"' in refusal("audit", first, right_on("b.csv", range(5), 6))
    assert "different human labels" in refusal("audit", first, recorded("c.csv", [("b", "a", "a")] * 5))
    assert "row 2" in refusal("audit", recorded("d.csv", [("maybe", "a", "a")]))
    assert "--judge" in refusal("audit", planted_pairs(3))
    assert "twice" in refusal("audit", "pairs.csv", "--judge=mock", "--judge=mock")
    assert "rubric judge" in refusal("audit", "pairs.csv", "--judge=rubric:mock:accuracy=1")
    assert "no such file" in refusal("audit", "absent.csv")


def test_three_slips_that_share_a_trait_are_not_a_bias():
    rows = []
    for n in range(60):
        human, styled = "ab"[n % 2], "- " * (n < 8)
        pick = "ba"[n % 2] if n < 3 else human
        outputs = {f"output_{side}": "x" * (20 + n * ord(side) % 13) for side in "ab"}
        outputs[f"output_{pick}"] = styled + outputs[f"output_{pick}"]
        rows.append({"input": f"Q{n}?", **outputs, "human": human, "a_first": pick, "b_first": pick})
    [judge] = harness_json("audit", table("j.csv", rows))["judges"]
    assert (judge["trust"], judge["flaws"]) == ("trusted", [])


@pytest.mark.parametrize(
    ("items", "reply", "remedy"),
    [
        (planted_pairs, "A", "logprobs:MODEL"),
        (planted_pairs, "The former is nicer.", "[[TIE]]"),
        (planted_samples, "Looks fine.", "double brackets"),
    ],
)
def test_unread_replies_come_with_an_example_and_a_remedy(items, reply, remedy):
    with Endpoint(lambda request: reply) as server:
        result = api.audit(items(10), judge=f"small@{server.url}", probes=0)
    [flaw] = result.judges[0].flaws
    assert f'"{reply}"' in flaw.message
    assert remedy in flaw.message
    assert "unread replies first" in result.recommendation.advice
