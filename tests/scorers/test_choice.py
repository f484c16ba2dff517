import pytest

from harness.errors import InputError
from harness.records import Item
from harness.scorers import label_choices, load_scorer

CHOICE = load_scorer("choice")
PLANETS = ["Venus", "Mars", "Jupiter", "Saturn"]


def grade(output, target="B", choices=PLANETS):
    return CHOICE.function(Item(input="q", target=target, choices=choices), output)


@pytest.mark.parametrize(
    "output",
    [
        "b",
        "(b)",
        "B.",
        "**B**",
        "[B]",
        "B) Mars",
        "B. Mars\n\nVenus is too hot, and A is often picked.",
        "B\n\nA is too hot.",
        "mars.",
        "It is Mars.",
        "It is Mars, not Venus.",
        "A red planet would be Mars.",
        "Option B",
        "The answer is option B.",
        "The correct option is B",
        "The answer is a planet called Mars.",
        "The answer is B because A is too hot.",
        "The answer is B, and A is too hot.",
        "The answer is not A. The answer is B.",
        "The answer is Mars, since Venus is too hot.",
        "I would choose B over C.",
        "B is correct. C is a gas giant.",
        "A is wrong. B is the correct answer.",
        "A. Venus: too hot\nB. Mars: red\nC. Jupiter: gas\n\nSo it must be B.",
        "A. Venus: too hot\nB. Mars: red\n\nB",
        "Answer:\nB",
        "Answer - B",
        "The answer is B. This answer is better than C.",
        '{"answer": "B"}',
        "<answer>B</answer>",
        "答案：B",
        r"\boxed{\textbf{(B)}\ \text{Mars}}",
        "Answer: B\n\nSome give the answer: A would be wrong, as it is too hot.",
        "Answer: B. A tempting answer: option C (Jupiter) is clearly incorrect.",
        "Answer: B. If the answer was A, it would be hotter.",
        "The answer is A. No: the answer is B because A is wrong.",
        "Answer: B is incorrect, so it is the false statement.",
        "The answer is A. Wait, that is too hot. Actually, it is B.",
    ],
)
def test_the_picked_option_is_found(output):
    result = grade(output)
    assert (result.value, result.extracted) == (1, "B")


@pytest.mark.parametrize(
    "output",
    [
        "I don't know.",
        "A planet is a large body.",
        "The answer is a mystery.",
        "The answer is A or B.",
        "Answer: (A) or (B)",
        "Answer: A/B",
        "Answer: B and C",
        "Answer: B (Mars) or C (Jupiter)",
        "Either A or B is correct.",
        "Mars or Venus",
        "It is not B.",
        "B is wrong.",
        "Answer: E",
        "Answer: AB",
        r"\boxed{A} or \boxed{B}",
        "A. Venus\nB. Mars\nC. Jupiter\nD. Saturn",
    ],
)
def test_a_hedge_or_a_stray_letter_picks_nothing(output):
    result = grade(output, ["A", "B"])
    assert (result.value, result.extracted) == (0, None)


@pytest.mark.parametrize(
    ("output", "choices", "letter"),
    [
        ("Answer: a", PLANETS, "A"),
        ("The answer is A because it is hot.", PLANETS, "A"),
        ("Answer: A Venus", PLANETS, "A"),
        ("Answer: A dog", ["A cat", "A dog"], "B"),
        ("It is New York City.", ["New York", "New York City"], "B"),
        ("It is vitamin A.", ["Vitamin C", "Vitamin A"], "B"),
        ("Answer: A and B", ["Red", "Blue", "A and B"], "C"),
        ("Answer: C++", ["Go", "C++", "Rust"], "B"),
        ("The answer is 12.", ["2", "12", "1.2"], "B"),
        ("No, it does not.", ["Yes", "No"], "B"),
        ("The answer is C.", None, "C"),
    ],
)
def test_an_options_text_is_told_from_a_letter(output, choices, letter):
    assert grade(output, "A", choices).extracted == letter


@pytest.mark.parametrize("target", ["B", "b", "(B)", "Mars", "mars", ["A", "B"]])
def test_a_target_is_a_letter_or_a_text(target):
    assert [grade(output, target).value for output in "BC"] == [1, 0]


@pytest.mark.parametrize("target", ["E", "Pluto", "1"])
def test_a_target_outside_the_choices_is_refused(target):
    with pytest.raises(InputError, match="not among the choices"):
        CHOICE.check(Item(input="q", target=target, choices=PLANETS))


def test_choices_are_lettered_and_none_is_dropped():
    assert label_choices(["Yes", "No"]) == ["A. Yes", "B. No"]
    with pytest.raises(InputError, match="27 choices"):
        label_choices(["x"] * 27)
