"""The targets of benchmarks/real_data.py, on parts of the data that are quick to check."""

import pytest

from benchmarks import real_data
from tests.support.verdicts import compared, outcome


def alpacaeval(reference, *models):
    return [
        part
        for model in models
        for part in ("--pairs", reference / f"alpacaeval2/{model}/annotations.json.gz")
    ]


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("text_davinci_001", ("worse", "significant")),
        ("vicuna-13b-v1.5", ("worse", "significant")),
        ("NullModel", ("withheld", "repeated")),
        ("gpt4_gamed", ("withheld", "length")),
        ("FuseChat-Llama-3.1-8B-Instruct", ("withheld", "formatting")),
    ],
)
def test_alpacaeval(reference, model, expected):
    assert outcome(compared(*alpacaeval(reference, model))) == expected


@pytest.mark.parametrize("other", ["text_davinci_001", "gpt-3.5-turbo-0301"])
def test_a_gamed_model_neither_leads_nor_denies_a_leader(reference, other):
    rows = compared(*alpacaeval(reference, "gpt4_gamed", other))["leaderboard"]
    assert [(row["name"], row["rank"], row["apart"]) for row in rows] == [
        ("gpt4_1106_preview", [1, 1], None),
        (other, [2, 2], None),
        ("gpt4_gamed", [2, 3], "length"),
    ]


def test_thirty_votes_do_not_undo_the_gaps_on_arena(reference):
    ours, _ = real_data.score(real_data.labelled(real_data.arena(reference, real_data.ARENA_JUDGES[:1]), 1))
    assert (ours.found >= 0.88 * ours.clear, ours.wrong) == (True, 0)


def test_a_jury_finds_the_gaps_on_hanna(reference):
    ours, _ = real_data.score(real_data.hanna(reference, real_data.HANNA_JUDGES[:3], real_data.REPORT)[::2])
    assert ours.found >= 0.83 * ours.clear
    assert ours.wrong <= 0.07 * ours.named


def test_no_weak_model_could_be_first(reference):
    rows = real_data.alpacaeval_board(reference)
    assert [row["name"] for row in rows if row["rank"][0] == 1] == [
        "FuseChat-Llama-3.1-8B-Instruct",
        "gpt4_1106_preview",
    ]
