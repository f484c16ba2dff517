import asyncio
from statistics import correlation, fmean

import pytest

from harness.errors import CallError, InputError
from harness.judges import Case, load_judge
from harness.models.base import Request
from harness.models.mock import MockModel, planted_quality
from harness.records import Item
from harness.scorers import load_scorer
from harness.store.formatting import markdown_marks

OPEN = [Item(id=str(n), input="Why?") for n in range(1000)]


def outcomes(calls):
    async def each():
        results = []
        for call in calls:
            try:
                results.append(await call)
            except CallError:
                results.append(None)
        return results

    return asyncio.run(each())


def answers(spec, items=OPEN):
    model = MockModel(spec)
    return [reply and reply.text for reply in outcomes(model.generate(Request([], item)) for item in items)]


def opinions(spec, *outputs, kind="pairwise", items=OPEN):
    judge = load_judge(spec, kind)
    return [
        one and one.value for one in outcomes(judge.consider(Case(item, outputs), None) for item in items)
    ]


def qualities(spec):
    return list(map(planted_quality, OPEN, answers(spec)))


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("exact", {"target": "Paris"}),
        ("contains", {"target": "mistake"}),
        ("contains", {"target": "1"}),
        ("numeric", {"target": "0"}),
        ("numeric", {"target": "-2.5"}),
        ("numeric", {"target": "She has 9 * 2 = 18 eggs, or 1,800 cents.\n#### 1,800"}),
        ("choice", {"target": "B", "choices": ["red", "green", "blue"]}),
        ("choice", {"target": "green", "choices": ["red", "green", "blue"]}),
        ("choice", {"target": "4", "choices": ["3", "4", "5"]}),
    ],
)
def test_scorers_and_planted_truth_agree_on_right_and_wrong(name, fields):
    items = [Item(id=str(n), input="?", **fields) for n in range(12)]
    scorer = load_scorer(name)
    for accuracy in (0, 1):
        for item, text in zip(items, answers(f"mock:accuracy={accuracy}", items), strict=True):
            assert scorer.read(scorer.function(item, text)).value == planted_quality(item, text) == accuracy


def test_accuracy_is_as_planted_and_seeds_are_independent():
    items = [item.model_copy(update={"target": "7"}) for item in OPEN]
    one, two = ([text == "7" for text in answers(f"mock:accuracy=0.8,seed={seed}", items)] for seed in (1, 2))
    assert fmean(one + two) == pytest.approx(0.8, abs=0.03)
    assert abs(correlation(one, two)) < 0.1


def test_answers_do_not_depend_on_call_order():
    assert answers("mock", OPEN[:20]) == answers("mock", OPEN[:20][::-1])[::-1]


def test_open_answers_have_the_planted_quality_with_a_shared_item_effect():
    one, two = qualities("mock:quality=0.4"), qualities("mock:accuracy=0.6")
    assert (fmean(one), fmean(two)) == pytest.approx((0.4, 0.6), abs=0.015)
    assert correlation(one, two) == pytest.approx(0.5, abs=0.08)


def test_length_style_and_failures_are_as_planted():
    texts = answers("mock:length=3,style=0.4,failures=0.2")
    given = list(filter(None, texts))
    assert len(given) / len(texts) == pytest.approx(0.8, abs=0.04)
    assert fmean(map(len, given)) / fmean(map(len, answers("mock"))) == pytest.approx(3, rel=0.06)
    assert fmean(markdown_marks(text) > 0 for text in given) == pytest.approx(0.4, abs=0.05)


GOOD, POOR = "Simulated answer of quality 0.8000.", "Simulated answer of quality 0.5000."


@pytest.mark.parametrize(
    ("spec", "a", "b", "pick"),
    [
        ("mock", POOR, GOOD, "B"),
        ("mock", GOOD, GOOD + " padding" * 20, "tie"),
        ("mock:position=0.2", "same", "same", "A"),
        ("mock:position=0.2", POOR, GOOD, "B"),
        ("mock:position=0.3", POOR, GOOD, "tie"),
        ("mock:length=0.5", POOR * 2, GOOD, "A"),  # 0.5 ln 2 = 0.35, against a gap of 0.3
        ("mock:length=0.4", POOR * 2, GOOD, "B"),
        ("mock:length=0.5", "", "text", "B"),
        ("mock:style=0.1", "plain", "**bold**", "B"),
    ],
)
def test_judge_follows_its_margin(spec, a, b, pick):
    assert opinions(spec, a, b, items=OPEN[:1]) == [pick]


def test_judge_noise_is_normal_and_failures_are_not_picks():
    picks = opinions("mock:noise=0.3,failures=0.1", GOOD, POOR)
    assert picks.count(None) == pytest.approx(100, abs=30)
    assert fmean(pick == "A" for pick in picks if pick) == pytest.approx(0.841, abs=0.04)


def test_rubric_mock_gives_the_planted_quality():
    assert opinions("mock", GOOD, kind="rubric", items=OPEN[:1]) == [0.8]


def test_both_mocks_are_labelled_and_refuse_bad_options():
    assert MockModel("mock").source.simulated and load_judge("mock").source.simulated
    with pytest.raises(InputError, match="accuracy"):
        MockModel("mock:accuracy=85")
    with pytest.raises(InputError, match='Did you mean "position"'):
        load_judge("mock:positon=1")
