"""An edit counts as one to a grader if, and only if, the grader's code leads to it."""

import ast

import pytest

from harness.plugins.own_code import own_code

SOURCE = """
import math
WORDS = ["yes"]
WORDS.append("sure")
LIMITS = {}
LIMITS["most"] = 10
prompt = "Be brief."

def clean(text):
    return text.strip()

def grade(prompt, output):
    return clean(output) in WORDS and len(output) < LIMITS["most"] * math.pi

def bot(question):
    return "maybe"

if __name__ == "__main__":
    print(grade, bot, math.e)
"""


def used(source):
    scope = {"__name__": "task"}
    exec(source, scope)
    return ast.unparse(own_code(scope["grade"], ast.parse(source)))


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ('"yes"', '"ja"', True),
        ('"sure"', '"ok"', True),
        ("= 10", "= 20", True),
        ("strip", "lower", True),
        ("import math", "import cmath as math", True),
        ('"maybe"', '"no"', False),
        ("Be brief.", "Be kind.", False),
        ("def clean", "# A remark.\ndef clean", False),
    ],
)
def test_only_an_edit_that_the_grader_leads_to_counts(old, new, counts):
    assert (used(SOURCE) != used(SOURCE.replace(old, new))) == counts
