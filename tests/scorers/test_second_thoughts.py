import pytest

from harness.records import Item
from harness.scorers import load_scorer

PLANETS = ["Venus", "Mars", "Jupiter", "Saturn"]


@pytest.mark.parametrize(
    ("output", "answer"),
    [
        ("The answer is 18. Wait, no, it's 21.", "21"),
        ("The answer is 12. No, wait: 14.", "14"),
        ("Answer: 18\nCorrection: 21", "21"),
        ("\\boxed{40}\nOops, I mean 3.5.", "3.5"),
        ("The answer is 8.\nThat is wrong. It should be 1,200 apples.", "1,200"),
        ("I first thought the answer is 10, but it is actually 12.", "12"),
        ("Answer: 18\nWait, I forgot three spares: 18 + 3 = 21.", "21"),
        ("Answer: 18\nWait, I left out the spares, so the total is 21.", "21"),
        ("If the answer is 10, the sum fails. So there must be 12.", "12"),
        ("The answer is 20.\nWait, it's 5 per box, so that holds.", "20"),
        ("The answer is 9. Wait, let me check. Yes, it is right.", "9"),
        ("The answer is 9. A common mistake is to say it is 10.", "9"),
        ("It might be 11. Or it might be 12.", None),
        ("1, 2, 3, 4, 5, 6, 7, 8", None),
    ],
)
def test_numeric_reads_the_number_that_a_reply_settles_on(output, answer):
    assert load_scorer("numeric").function(Item(input="q", target="0"), output).extracted == answer


@pytest.mark.parametrize(
    ("output", "answer"),
    [
        ("The answer is B. Wait, no, it's C.", "C"),
        ("The answer is B. Hmm, actually C.", "C"),
        ("Answer: A\nSorry, I meant D.", "D"),
        ("Many think the answer is A, but it is actually C.", "C"),
        ("It can't be A or B, which leaves C.", "C"),
        ("Answer: C\n\nA) Venus: no, it is hot.\nB) Mars: no, it is small.", "C"),
        ("The answer is B. A common mistake is to think it is C.", "B"),
        ("Answer: N/A", None),
    ],
)
def test_choice_reads_the_option_that_a_reply_settles_on(output, answer):
    item = Item(input="q", target="A", choices=PLANETS)
    assert load_scorer("choice").function(item, output).extracted == answer
