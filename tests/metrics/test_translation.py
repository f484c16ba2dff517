"""BLEU and chrF, against sacrebleu."""

import random
from pathlib import Path

import pytest
from sacrebleu import BLEU, CHRF

from tests.support.cli import harness, harness_json, refusal, table

WORDS = "the a cat dog sat ran on under mat tree, Red green quickly slowly home. away".split()  # noqa: SIM905
REFERENCES = [" ".join(random.Random(n).choices(WORDS, k=5 + n % 17)) for n in range(60)]


def altered(share, seed=0):
    rng = random.Random(seed)
    return [
        " ".join(w if rng.random() > share else rng.choice(["x", ""]) for w in r.split()) for r in REFERENCES
    ]


def items(targets=REFERENCES):
    return table("items.jsonl", ({"id": n, "input": f"Text {n}", "target": t} for n, t in enumerate(targets)))


def model(name, replies):
    rows = ({"id": n, "output": reply} for n, reply in enumerate(replies) if reply is not None)
    return "-m", "replay:" + table(f"{name}.jsonl", rows)


@pytest.mark.parametrize("flag", ["--metric", "--scorer"])
@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("bleu", BLEU()),
        ("chrf", CHRF()),
        ("bleu:lowercase=true,tokenize=intl", BLEU(lowercase=True, tokenize="intl")),
        ("chrf:word_order=2", CHRF(word_order=2)),
    ],
)
def test_a_runs_figure_and_signature_are_sacrebleus(flag, name, theirs):
    replies = ["", *altered(0.3)[1:]]
    expected = theirs.corpus_score(replies, [REFERENCES]).score
    command = "run", items(), *model("a", replies), flag, name
    run = harness_json(*command)["runs"][0]
    assert run["metric"] == name
    assert run["metrics"][name]["value"] == run["measures"]["score"]["value"] == pytest.approx(expected)
    assert run["signatures"] == {name: str(theirs.get_signature())}
    for text in (harness(*command).stdout, harness("list").stdout):
        assert f"{expected:.2f}" in text
        assert f"{run['metrics']['mean']['value']:.2f} [" not in text


@pytest.mark.parametrize(("name", "theirs"), [("bleu", BLEU()), ("chrf", CHRF())])
def test_a_list_of_targets_is_several_references(name, theirs):
    second, replies = [text if n % 3 else None for n, text in enumerate(altered(0.2, 1))], altered(0.3)
    targets = [list(filter(None, each)) for each in zip(REFERENCES, second, strict=True)]
    run = harness_json("run", items(targets), *model("a", replies), "--metric", name)["runs"][0]
    assert run["metrics"][name]["value"] == pytest.approx(
        theirs.corpus_score(replies, [REFERENCES, second]).score
    )
    assert run["signatures"][name] == str(theirs.get_signature())


@pytest.mark.parametrize(
    ("reference", "reply", "tokenizer"),
    [
        ("我今天想去北京看朋友。", "我明天想去北京看朋友。", "zh"),
        ("今日は東京に行きます。", "明日は東京に行きます。", "char"),
    ],
)
def test_text_without_spaces_gets_a_tokenizer_that_splits_it(reference, reply, tokenizer):
    run = harness_json("run", items([reference]), *model("a", [reply]), "--metric", "bleu")["runs"][0]
    expected = BLEU(tokenize=tokenizer).corpus_score([reply], [[reference]]).score
    assert run["metrics"]["bleu"]["value"] == pytest.approx(expected)
    assert expected > 50


@pytest.mark.slow
def test_a_verdict_and_its_measures_are_on_corpus_scores():
    old, new = altered(0.4), altered(0.2, 1)
    flags = "--measure", "bleu=bleu", "--measure", "chrf=chrf"
    result = harness_json("run", items(), *model("a", old), *model("b", new), *flags)["comparison"]
    assert (result["verdict"], result["rule"]["metric"], result["bounds"]) == ("better", "bleu", [0, 100])
    for name, theirs in (("bleu", BLEU()), ("chrf", CHRF())):
        before, after = (theirs.corpus_score(replies, [REFERENCES]).score for replies in (old, new))
        assert result["measures"][name]["difference"]["value"] == pytest.approx(after - before)
    harness("report")
    assert "tok:13a" in Path("report.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("method", ["score", "t", "bootstrap"])
def test_runs_that_another_scorer_graded_are_compared_on_their_replies(method):
    wordy = [f"{text} Hope this helps" for text in REFERENCES]
    runs = [
        harness_json("run", items(), *model(*each))["runs"][0]["id"]
        for each in (("a", altered(0.4)), ("b", wordy))
    ]
    result = harness_json("compare", *runs, "--metric", "bleu", "--method", method)
    assert (result["verdict"], result["reasons"][1:], result["difference"]["method"]) == (
        "better",
        [],
        method,
    )
    assert result["candidate"]["score"]["value"] == pytest.approx(
        BLEU().corpus_score(wordy, [REFERENCES]).score
    )
    rescored = harness_json("score", runs[1], "--scorer", "bleu")["runs"][0]
    assert rescored["metrics"]["bleu"] == result["candidate"]["score"]


@pytest.mark.slow
def test_a_leaderboard_ranks_by_it():
    systems = [flag for n, share in enumerate((0.6, 0.05, 0.3)) for flag in model(f"m{n}", altered(share, n))]
    board = harness_json("run", items(), *systems, "--scorer", "chrf")["comparison"]
    assert [(row["name"], row["rank"]) for row in board["leaderboard"]] == [
        ("m1", [1, 1]),
        ("m2", [2, 2]),
        ("m0", [3, 3]),
    ]
    expected = CHRF().corpus_score(altered(0.05, 1), [REFERENCES]).score
    assert board["leaderboard"][0]["score"]["value"] == pytest.approx(expected)


def test_a_failure_is_left_out_and_the_verdict_must_survive_it():
    new = altered(0.2, 1)[:35]
    command = "run", items(), *model("a", altered(0.35)), *model("b", new), "--metric", "bleu"
    result = harness_json(*command, status=3)["comparison"]
    assert result["candidate"]["score"]["value"] == pytest.approx(
        BLEU().corpus_score(new, [REFERENCES[:35]]).score
    )
    assert (result["verdict"], result["reasons"][0]["code"]) == ("withheld", "failures")
    filled = harness_json(*command, "--missing", "zero", status=3)["comparison"]["candidate"]["score"][
        "value"
    ]
    assert filled == pytest.approx(BLEU().corpus_score(new + [""] * 25, [REFERENCES]).score)


@pytest.mark.slow
def test_the_same_replies_leave_an_interval_and_one_change_names_no_winner():
    old = altered(0.3)
    for new in (old, [*old[:-1], REFERENCES[-1]]):
        gap = harness_json("run", items(), *model("a", old), *model("b", new), "--metric", "bleu")[
            "comparison"
        ]
        assert gap["difference"]["low"] < -1 < 1 < gap["difference"]["high"]


def test_an_item_without_a_reference_is_refused():
    assert '"target"' in refusal("run", items(["a b c", None]), "-m", "mock", "--metric", "chrf")


@pytest.mark.slow
def test_a_huge_reply_is_a_failure_and_is_never_left_out_in_silence():
    command = "run", items(), *model("looping", ["[a] " * 300_000, *REFERENCES[1:]])
    (run,) = harness_json(*command, "--scorer", "bleu", status=3)["runs"]
    assert (run["scored"], run["total"]) == (59, 60)
    assert 'item "0"' in refusal(*command, "--scorer", "exact", "--metric", "chrf")
