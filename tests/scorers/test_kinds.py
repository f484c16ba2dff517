"""One way to find a reply's answer, and a comparison for each kind of target."""

import psutil
import pytest

import harness as api
from harness.records import Item
from harness.scorers import load_scorer, mathematics

SCORER = load_scorer("short_answer")
PLANETS = ["Venus", "Mars", "Saturn", "Pluto"]


def outcome(reply, target, choices=None):
    found = SCORER.function(Item(input="A question.", target=target, choices=choices), reply)
    return "doubtful" if found.doubtful else "right" if found.value else "wrong"


CASES = {
    "60": {
        "right": [
            "The answer is about 60",
            "The answer is 60!",
            "Answer:\n\n$$\n60\n$$",
            r"\boxed{\sqrt{3600}}",
            "الإجابة: ٦٠",
            "Answer: 60\nConfidence: 90%",
            "We have 3 boxes.\n\nHow many in all?\nThe answer is 60.",
            "<scratchpad>The answer is 5</scratchpad>It is 60.",
            "<reasoning>The answer is 60</reasoning>",
            "Thinking...\nThe answer is 5.\n...done thinking.\n\nIt is 60.",
            "<|channel>thought\nThe answer is 5.<channel|>It is 60.",
            "<final_answer>60</final_answer>",
            "<|begin_of_box|>60<|end_of_box|>",
            "**60**\n\nShe sells 30 at $2 each.",
            "She makes $60.\n\nConfidence: 95%",
            "The answer is 60. A common wrong answer is 26.",
            "The answer is 60. If she ate none, the answer would be 26.",
            "That adds up to $60.",
            "30 eggs -> $60",
            "She earns **$60** from selling the 30 muffins.",
            "It is $60$, since $2 + 1 = 3$.",
            "\x1b[32m60\x1b[0m",
        ],
        "wrong": [
            "Answer: not 60",
            r"\boxed{60\pi}",
            "There are 60. The answer is unknown.",
            "<reasoning>60",
            r"\[ \boxed{2} \quad \text{or} \quad \boxed{60} \]",
            "It takes 60 days. So she earns 120.",
        ],
        "doubtful": [
            "The answer is greater than or equal to 60",
            "Answer: 60 or more",
            "The answer is log 60",
            r"\boxed{60t}",
            r"\boxed{60_{16}}",
            "It has 60 legs and 2 eyes.",
            "The answer is 60. Question: what is 2+2? Answer: 4",
            "The answer is 60.\n\nTom has 3 bags of 4. How many?\nThe answer is 12.",
            "The answer is 60. Wait, no, it's 61.",
            "答案是六十。",
            " 17\nQ: Ann has 6 bags of 10. How many?\nA: 60",
            "Answer: After 60 are sold, she has **12**.",
            "It has over **60** bones. Babies have 270.",
            "The answer is 60 hours and 30 minutes.",
            "There are 60 bones. Babies have 270.",
            "Answer: 30 eggs at $2 each gives $60.",
            "Answer: 20\n\nThe answer is 60 only if muffins count.",
        ],
    },
    "1945": {"right": ["Answer: September 2, 1945", "It ended on 2 September 1945.[1]"]},
    "2": {"wrong": ["Mars has 3 moons:\n1. Phobos\n2. Deimos"]},
    "2/3": {"right": ["The answer is 2/3 ≈ 0.667."], "wrong": ["1/3 ≈ 0.333"], "doubtful": ["two thirds"]},
    "500 mg": {"right": ["500 milligrams daily"], "doubtful": ["500 mcg", "500 grains"]},
    "5 apples": {"right": ["5 red apples", "5 in total"], "doubtful": ["5 oranges"]},
    "20 m/s": {"right": ["20 meters per second"], "doubtful": ["20 ft/s"]},
    "Kennedy": {"right": ["Answer: John F. Kennedy", "John Kennedy"]},
    "apple fig": {"right": ["apple, fig", "1. apple\n2. fig"], "doubtful": ["fig, apple"]},
    r"-3, \frac{1}{2}": {"right": [r"The roots are $x = \frac{1}{2}$ and $x = -3$."]},
    "Virginia": {"doubtful": ["It is in West Virginia.", "West Virginia", "It is Ohio (north of Virginia)."]},
    "H2O": {"right": ["H₂O"]},
    "negative": {
        "right": ["Sentiment: **Negative**", "Negative\n\nIt is not kind."],
        "wrong": ["Not negative"],
    },
    r"(-\infty, 3]": {"right": [r"\boxed{x \le 3}"], "wrong": [r"\boxed{x < 3}"]},
    "1250.5": {"right": ["Die Antwort ist 1.250,5.", "1 250,5", "1'250.5"]},
    "1250000": {"right": ["Antwort: 1.250.000", "125万", "12.5 lakh"], "doubtful": ["1.25M"]},
    "0,5": {"right": ["0.5", "Die Antwort ist 0,5."], "wrong": ["5"]},
    "02134": {"right": ["It is 02134."], "wrong": ["2134"]},
    "1990s": {"doubtful": ["1990"]},
    "12 cm": {
        "right": ["12 centimeters", "12", r"\boxed{12\,\text{cm}}"],
        "wrong": ["13 cm"],
        "doubtful": ["12 m"],
    },
    "20 m²": {"right": ["20 square metres"], "doubtful": ["20 m"]},
    "2024-03-01": {"right": ["The answer is 2024-03-01."], "wrong": [r"\boxed{2020}"]},
    r"\sqrt{2}": {
        "right": ["√2", "sqrt(2)", r"So it is \(\sqrt{2}\) cm."],
        "wrong": [r"\boxed{1.41}", "No idea."],
    },
    "x^2+2x+1": {"right": ["The answer is (x + 1)^2.", "x**2 + 2*x + 1"], "wrong": [r"\boxed{(y+1)^2}"]},
    "1,2": {"right": [r"\boxed{2, 1}", r"\boxed{1} and \boxed{2}", "1, 2"], "wrong": [r"\boxed{1}"]},
    r"\begin{pmatrix} 1 \\ 2 \end{pmatrix}": {"right": [r"\boxed{\begin{bmatrix}1\\2\end{bmatrix}}"]},
    "[1, 2]": {"right": ["The answer is [1,2]."], "wrong": ["[2, 1]", r"Given [1, 2], it is \boxed{(1,2)}"]},
    '{"a": 1, "b": "x"}': {
        "right": ['Here: {"b":"x","a":1.0}', "{'a': 1, 'b': 'x'}"],
        "wrong": ['{"a": true, "b": "x"}', '{"a": 1, "b": "X"}', '{"a": 1}'],
        "doubtful": ['{"a": 1, "b": "x"} or {"a": 2}'],
    },
    "Oslo": {
        "right": [
            "The capital is Oslo.",
            "**Answer:** Oslo, Norway",
            '{"answer": "Oslo", "why": "not Bergen"}',
        ],
        "wrong": ["Many say Oslo. The answer is Bergen.", "I don't know"],
        "doubtful": [
            "It is Bergen, not Oslo.",
            "Oslo, Bergen, Trondheim, Stavanger",
            "Bergen. Oslo is only a suburb.",
            "It's Bergen, 300 km from Oslo.",
            "Oslo is big. But it is Bergen.",
        ],
    },
    "St. Louis": {"right": ["The answer is St. Louis. It is big."], "doubtful": ["Saint Louis"]},
    "The Beatles": {"right": ["Beatles"]},
    "no": {
        "right": ["No, it is not.", "**No** — it is not.", "Nope."],
        "wrong": ["Yes, there is no problem.", "Perhaps."],
        "doubtful": ["I have no idea.", "It is beyond question."],
    },
}


@pytest.mark.parametrize("target", CASES)
def test_an_answer_is_compared_as_what_the_target_is(target):
    expected = {reply: kind for kind, replies in CASES[target].items() for reply in replies}
    assert {reply: outcome(reply, target) for reply in expected} == expected


@pytest.mark.parametrize(
    ("reply", "target", "expected"),
    [
        *(
            (reply, "A,C", "right")
            for reply in ["AC", "Answer: C, A", "Venus and Saturn", "A. Venus\nC. Saturn"]
        ),
        *((reply, "A,C", "wrong") for reply in ["A", "Answer: A or C", "ABC"]),
        ("The red planet is:\n\nB. Mars\n\nVenus is yellow.", "B", "right"),
        ("Answer: B\n\nIncorrect answers: A, C, D", "B", "right"),
        ("Answer: B\n\nA: Venus is cloudy.\nC: Saturn is pale.", "B", "right"),
        ("B) Mars\n\nIt is rusty. So it looks different from Venus.", "B", "right"),
        ("B) Mars\n\nOr so it seems. Thus it is Venus.", "B", "doubtful"),
        ("Venus is white.\n\n**B. Mars**", "B", "right"),
        ("The correct answers are:\n\n- **A) Venus**\n- **C) Saturn**", "A,C", "right"),
        ("The two are:\n- A. Venus\n- C. Saturn\n\nThe rest are not.", "A,C", "right"),
        ("The correct options are:\n- A\n- C", "A", "wrong"),
        ("A is correct. B is incorrect. C is correct.", "A,C", "right"),
        ("我选择B。", "B", "right"),
        ("Is it B?", "B", "doubtful"),
        ("Now consider option B", "B", "doubtful"),
        ("Let's see each option.\n\nB. Mars is", "B", "doubtful"),
        ("It is B or C. The answer is (None of the above).", "B", "wrong"),
    ],
)
def test_one_choice_or_several(reply, target, expected):
    assert outcome(reply, target, PLANETS) == expected


def test_the_numbers_in_a_sum_are_not_options():
    assert outcome("So F = 2 × 5 = 10 N.", "C", ["2", "5", "10", "20"]) == "right"


def test_options_in_the_question_are_known_by_their_text():
    item = Item(input="Which is red?\n(A) Venus\n(B) Mars", target="(B)")
    assert [SCORER.function(item, f"The answer is {name}.").value for name in ("Venus", "Mars")] == [0, 1]


@pytest.mark.slow
def test_algebra_past_its_limit_is_doubtful_and_holds_up_nothing_else(monkeypatch):
    monkeypatch.setattr(mathematics, "SECONDS", 1.5)
    mathematics._ALGEBRA.stop()
    replies = {"endless": r"\boxed{9^{9^{9^{9}}}}", "next": r"\boxed{\sqrt{8}}"}
    task = api.Task(items=[{"id": name, "input": name, "target": r"2\sqrt{2}"} for name in replies])
    run = api.run(task, lambda name: replies[name]).runs[0]
    assert (run.scored, run.doubtful, run.metrics["mean"].value) == (2, 1, 0.5)
    mathematics._ALGEBRA.stop()


@pytest.mark.slow
def test_the_algebra_process_gets_no_keys(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    mathematics._ALGEBRA.stop()
    assert outcome(r"\boxed{\sqrt{8}}", r"2\sqrt{2}") == "right"
    assert "OPENAI_API_KEY" not in psutil.Process(mathematics._ALGEBRA._process.pid).environ()


@pytest.mark.parametrize(
    "piece", ["1", "1,", "A ", "{", "\\", "*", " ", "\n", "answer is ", "é́", '"', "(B) or ", "so "]
)
def test_a_long_run_of_one_thing_is_read(piece):
    # A quadratic pattern would take hours here.
    reply = piece * (2**18 // len(piece))
    for target, choices in (("7", None), ("Oslo", None), ('{"a": 1}', None), ("D", PLANETS)):
        assert outcome(reply, target, choices) != "right"
