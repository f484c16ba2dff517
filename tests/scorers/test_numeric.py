import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.errors import InputError
from harness.records import Item
from harness.scorers import load_scorer
from harness.scorers.answers import Passage
from harness.scorers.numeric import NumberReader, target_number

NUMERIC = load_scorer("numeric")


def grade(output, target, scorer=NUMERIC):
    return scorer.function(Item(input="And after 3 days?", target=target), output)


RIGHT = [
    (r"\boxed{-\dfrac{3}{4}}", "-0.75"),
    (r"\boxed{\frac{-3}{4}}", "-3/4"),
    (r"\boxed{\frac12}", "0.5"),
    (r"\boxed{2\frac{1}{2}}", "2.5"),
    (r"\boxed{\$1,\!250.50}", "1250.5"),
    (r"\boxed{10\,000}", "10000"),
    (r"\boxed{45^\circ}", "45"),
    (r"\boxed{45^{\circ}}", "45"),
    (r"\boxed{12 \text{ cm}^{2}}", "12"),
    (r"\boxed{\text{18 dollars}}", "18"),
    (r"\boxed{x = 7}", "7"),
    (r"\boxed{25\%}", "25"),
    (r"$\boxed 9$", "9"),
    (r"\boxed{6.02 \times 10^{23}}", "6.02e23"),
    ("Put it in \\boxed{}. I get 4.", "4"),
    ("The final answer is $\\boxed{8}$. I hope it is correct, 100%.", "8"),
    ("It is 3 × 10⁻⁴ m", "0.0003"),
    ("The answer is 2^10.", "1024"),
    ("The area is 48 m².", "48"),
    ("It moves at 9.8 m/s^2", "9.8"),
    ("It emits 12 kg of CO2.", "12"),
    ("The chance is 25%.", "0.25"),
    ("The chance is 25 percent.", "25%"),
    ("He loses -$5.", "-5"),
    ("The balance is $-5.", "-5"),
    ("The answer is negative 5.", "-5"),
    ("So 10 - 3 = 7", "7"),
    ("The answer is - 5", "-5"),
    ("**Answer:** - $5", "-5"),
    (r"\boxed{- 5}", "-5"),
    ("− 5", "-5"),
    ("Answer:\n- 5", "5"),
    ("The answer is – 5", "5"),
    ("The answer is 12. The usual answer: 13 would be wrong.", "12"),
    ("So 3-10=-7", "-7"),
    ("Totals:\n- 5 apples", "5"),
    ("It costs €1,234.50", "$1,234.5"),
    ("It costs ₹12,34,567", "1234567"),
    ("Revenue is $1.5 million.", "1500000"),
    ("Use 1½ cups.", "1.5"),
    ("It is .5", "0.5"),
    ("It weighs 5kg", "5"),
    ("She came 3rd.", "3"),
    ("The answer is twenty-one.", "21"),
    ("There are three hundred and five.", "305"),
    ("Answer: 12, because 3 x 4 = 12 and 5 are left.", "12"),
    ("The answer is 12 (3 boxes of 4).", "12"),
    ("The answer is 3 * 4 = 12.", "12"),
    ("The answer is 12 apples for 3 people.", "12"),
    ("The answer is 12, not 13.", "12"),
    ("The answer is not 13. It is 12.", "12"),
    ("It is 12, not 13.", "12"),
    ("Answer: After 3 days she has 12 apples.", "12"),
    ("Answer: She has 12 apples after 3 days.", "12"),
    ("She has 12 apples after 3 days.", "12"),
    ("So he earns **$120** in 5 days.", "120"),
    ("The total is 12 (that is, 3 boxes of 4).", "12"),
    ("The answer is 1/2, or 0.5.", "0.5"),
    ("The answer is 0.5 or 50%.", "0.5"),
    ("The answer is 90 minutes, or 1.5 hours.", "90"),
    ("### Final Answer\n\n42\n\nStep 3 was the hardest.", "42"),
    ("Answer:\n1. Add 2 and 3.\n2. Double it, to get 10.", "10"),
    ("Answer: First add 2 and 3.\nThen double it.\nThe total is 10.", "10"),
    ("#### 1. Add\n2 + 3 = 5\n#### 2. Double\nThat makes 10.", "10"),
    ("2 + 3 = 5\n#### 5\nThat took 1 step.", "5"),
    ("<answer>7</answer> of 9", "7"),
    ('{"answer": 7, "confidence": 0.9}', "7"),
    ("答案是42。", "42"),
    ("There are 45.\nCheck: 45 / 9 = 5.", "45"),
    ("The answer is 18. Wait, that skips the spares. Actually, it is 21.", "21"),
    ("The answer is 0.3", "0.30000000000000004"),
    ("9007199254740993", "9007199254740993"),
    ("The 3 workers finish in 5 days.", "5"),
    ("It rose from 4 to 6.", "6"),
    ("Answer: She has 12 apples.\nExplanation: each of 3 holds 4.", "12"),
    ("The answer is 1 000 000.", "1000000"),
    ("Answer: USD500", "500"),
    ("_42_", "42"),
    ("The answer is about 42. This answer is consistent with step 2.", "42"),
    ("42\n\nExplanation: 6 times 7.", "42"),
    ("It is 5", ["4", "5"]),
]
WRONG = [
    ("9007199254740992", "9007199254740993"),
    ("The answer is 0.33.", "1/3"),
    ("The answer is 3/4.", "4"),
    ("The answer is 3/4.", "3"),
    ("The answer is 1.5 million.", "1.5"),
    ("It is 25%.", "0.25%"),
    ("The answer is 12 apples for 3 people.", "3"),
    ("The answer is 5e3.", "5"),
]
NO_ANSWER = [
    "I cannot tell.",
    "No one knows.",
    "The answer is 11 or 12.",
    "The answer is 12 (or maybe 11).",
    "The answer is 10, 11, 12.",
    "It is between 11 and 12.",
    "About 11-12 people.",
    "About 11 to 12 people, I guess.",
    "It could be 11, or it could be 12.",
    r"\boxed{11} or \boxed{12}",
    r"\boxed{11, 12}",
    r"\boxed{12\pi}",
    r"\boxed{\sqrt{12}}",
    r"\boxed{12\sqrt{3}}",
    r"\boxed{\frac{\pi}{12}}",
    r"\boxed{12x + 1}",
    r"\boxed{\pm 12}",
    "There are 12 boxes.\nAnswer: unknown",
    "The answer is 12:30.",
    "The answer is 12/0.",
    "The answer is 1e999999999.",
    "9" * 5000,
]


@pytest.mark.parametrize(("output", "target"), RIGHT)
def test_a_right_answer_is_found_however_it_is_written(output, target):
    assert grade(output, target).value == 1


@pytest.mark.parametrize(("output", "target"), WRONG)
def test_a_similar_number_is_wrong(output, target):
    assert grade(output, target).value == 0


@pytest.mark.parametrize("output", NO_ANSWER, ids=lambda text: text[:40])
def test_a_hedge_or_an_expression_is_no_answer(output):
    result = grade(output, ["11", "12"])
    assert (result.value, result.extracted) == (0, None)


def test_tolerance_is_absolute_and_inclusive():
    scorer = load_scorer("numeric:tolerance=0.01")
    assert [grade(text, "3.14", scorer).value for text in ("3.15", "3.13", "3.151")] == [1, 1, 0]


@given(st.integers(-(10**20), 10**20), st.sampled_from(["It is {:,}.", "Answer: ${}", r"\boxed{{{}}}"]))
def test_any_integer_equals_itself_and_not_its_neighbour(n, form):
    assert [grade(form.format(n), str(target)).value for target in (n, n + 1)] == [1, 0]


@pytest.mark.parametrize("target", ["Paris", "1/0", "3 or 4", "nan", "1,2,3"])
def test_a_target_that_is_no_number_is_refused(target):
    with pytest.raises(InputError, match="not a number"):
        NUMERIC.check(Item(input="q", target=target))


def test_published_gsm8k_flags_reproduce(reference):
    with gzip.open(reference / "gsm8k/example_model_solutions.jsonl.gz") as lines:
        rows = [json.loads(line) for line in lines]
    problems = map(json.loads, (reference / "gsm8k/test.jsonl").read_text().splitlines())
    agree = [
        grade(row[model]["solution"], problem["answer"]).value == row[model]["is_correct"]
        for row, problem in zip(rows, problems, strict=True)
        for model in ("6b_verification", "175b_finetuning")
    ]
    assert sum(agree) == 2638


@pytest.mark.slow
@settings(max_examples=300)
@given(
    answer=st.from_regex(r"0{0,2}[0-9]{1,4}(000)?\.?", fullmatch=True),
    target=st.sampled_from(
        ["{}", "{}.0", "{} km", "{} apples", "{}%", "{}.001", "-{}", "7", "1,000", "5 km/h"]
    ),
    form=st.sampled_from(["boxed", "labelled", "said"]),
    tolerance=st.sampled_from([0, 0.5]),
)
def test_a_bare_whole_number_is_graded_as_the_full_reading_grades_it(answer, target, form, tolerance):
    reader = NumberReader([target_number(target.format(answer.rstrip(".")))], "What is 7 + 0?", tolerance)
    assert reader(Passage(answer, form)) == reader.read(Passage(answer, form))


@pytest.mark.parametrize(
    "reply",
    ["over 60.", "at least 60", "up to 60", "half of 60", "anything but 60", "60 or more", "60 squared"],
)
def test_a_bound_is_doubtful_whatever_its_capitals(reply):
    for written in (reply, reply.capitalize(), reply.title(), reply.upper()):
        assert grade(written, "60").doubtful, written
