"""Published figures, reproduced through the command line."""

import gzip
import json
from collections import Counter

import pytest

from tests.support.cli import harness_json, table

SIDES = {"1": "a", "2": "b", None: None}


def llmbar(folder, name):
    pairs = json.loads((folder.parents[1] / "dataset.json").read_text())
    [path] = folder.glob("result.json*")
    results = json.loads(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())
    rows = (
        {
            "id": n,
            "input": pair["input"],
            "output_a": pair["output_1"],
            "output_b": pair["output_2"],
            "human": SIDES[str(pair["label"])],
            "a_first": SIDES[result["results"][-1]["swap = False"]["winner"]],
            "b_first": SIDES[result["results"][-1]["swap = True"]["winner"]],
        }
        for n, (pair, result) in enumerate(zip(pairs, results, strict=True))
    )
    return table(name, rows)


# For each run: right unswapped, right swapped, orders that agree (None if it has nulls), and true kappa.
LLMBAR = {
    "Natural": {
        "GPT-4/Vanilla": (95, 96, 95, 0.8977),
        "LLaMA2/CoT": (72, 79, 67, 0.4540),
        "PaLM2/Vanilla": (78, 88, None, 0.5618),
    },
    "Neighbor": {"GPT-4/CoT": (101, 100, 121, 0.4994), "LLaMA2/Vanilla": (34, 32, 104, -0.4664)},
    "MT-Bench": {
        "GPT-4/Vanilla_NoRules": (159, 165, 174, 0.5899),
        "PaLM2/Vanilla_NoRules": (138, 143, None, 0.4028),
    },
}


@pytest.mark.parametrize("subset", LLMBAR)
def test_llmbar_accuracy_kappa_and_swap_counts(reference, subset):
    runs = LLMBAR[subset]
    files = [llmbar(reference / "llmbar" / subset / run, f"{run.replace('/', '-')}.jsonl") for run in runs]
    for judge, (first, second, agree, kappa) in zip(
        harness_json("audit", *files)["judges"], runs.values(), strict=True
    ):
        assert judge["accuracy"]["value"] == pytest.approx((first + second) / 2 / judge["pairs"])
        assert judge["kappa"]["value"] == pytest.approx(kappa, abs=5e-5)
        assert agree in (None, judge["consistent"])


def test_every_llmbar_run_has_its_published_accuracy_and_swap_count(reference):
    checked = 0
    for subset in sorted(path.parent for path in (reference / "llmbar").glob("*/dataset.json")):
        runs = sorted(subset.glob("*/*/statistics.json"))
        files = [llmbar(path.parent, f"{subset.name}-{n}.jsonl") for n, path in enumerate(runs)]
        for judge, path in zip(harness_json("audit", *files)["judges"], runs, strict=True):
            published = json.loads(path.read_text())
            first, second, equal = (
                int(published[key].split()[0]) for key in ("correct_False", "correct_True", "equal")
            )
            assert judge["accuracy"]["value"] == pytest.approx((first + second) / 2 / judge["pairs"])
            # The published count takes two unread verdicts for agreement.
            assert judge["unread"] or judge["consistent"] == equal
            checked += 1
    assert checked == 48


def test_judgebench_orders_agree(reference):
    shown, swapped = {"A>B": "a", "B>A": "b", "A=B": "tie"}, {"A>B": "b", "B>A": "a", "A=B": "tie"}
    files = []
    for path in sorted((reference / "judgebench").glob("*.jsonl.gz")):
        rows = (
            {
                "id": line["pair_id"],
                "input": line["question"],
                "output_a": line["response_A"],
                "output_b": line["response_B"],
                "human": shown[line["label"]],
                "a_first": shown.get(line["judgments"][0]["decision"]),
                "b_first": swapped.get(line["judgments"][1]["decision"]),
            }
            for line in map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
        )
        files.append(table(path.stem, rows))
    assert [judge["consistent"] for judge in harness_json("audit", *files)["judges"]] == [347, 350, 240]


def test_mt_bench_agreement_of_gpt4_and_of_experts(reference):
    rows, votes = [], Counter()
    for name in ("human.turn1.jsonl", "gpt4_pair.turn1.jsonl"):
        for line in map(json.loads, (reference / "mt-bench" / name).read_text().splitlines()):
            if line["judge"].startswith("author"):
                continue
            models = sorted([line["model_a"], line["model_b"]])
            id = f"{line['question_id']} {models}"
            label = "ab"[models.index(line[line["winner"]])] if line["winner"] in line else line["winner"]
            # The published count takes a rater's second vote on an item as another vote.
            rows.append({"id": id, "rater": line["judge"] + "'" * votes[id, line["judge"]], "label": label})
            votes[id, line["judge"]] += 1
    result = harness_json("agree", table("votes.csv", rows), "--judge", "gpt4_pair")
    shares = [part[key] for part in (result["judges"][0], result) for key in ("raw", "raw_without_ties")]
    assert [(s["agreed"], s["total"]) for s in shares] == [(886, 1343), (727, 859), (454, 721), (388, 479)]


@pytest.mark.parametrize(
    ("file", "metric", "alpha"),
    [
        ("dices_350_crowdsourced", "safety", 0.160860215658),
        ("meta_evaluation_recipes", "grammar", 0.415126997866),
        ("meta_evaluation_recipes", "fluency", 0.432398394490),
        ("meta_evaluation_recipes", "verbosity", 0.399142293520),
        ("meta_evaluation_recipes", "structure", 0.398557701411),
        ("meta_evaluation_recipes", "success", 0.362715570445),
        ("meta_evaluation_recipes", "overall", 0.435100779443),
    ],
)
def test_krippendorff_alphas(reference, file, metric, alpha):
    items = json.loads((reference / "multi-rater" / f"{file}.json").read_text())["instances"]
    scores = (item["annotations"][metric]["individual_human_scores"] for item in items)
    rows = ({"id": n} | {f"r{r}": label for r, label in enumerate(given)} for n, given in enumerate(scores))
    assert harness_json("agree", table("ratings.csv", rows))["headline"]["value"] == pytest.approx(
        alpha, abs=1e-11
    )
