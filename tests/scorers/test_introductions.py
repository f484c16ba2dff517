import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.scorers.choice import _LABEL as CHOICE
from harness.scorers.numeric import _LABEL as NUMERIC

PIECES = [
    "The Answer is ",
    "ans: ",
    "<answer>",
    "\n #### 4\n",
    "\nA: ",
    "Final result: ",
    "Actually, it is ",
    "Correction: it's ",
    "Sorry it is ",
    "On reflection, it is ",
    "my choice: ",
    "best option is ",
    "right letter: ",
    "correct option = ",
    "I'd pick ",
    "I choose ",
    "4 ",
    "means ",
    "\n",
    "İ",
]


@pytest.mark.parametrize("introduction", [NUMERIC, CHOICE])
@given(pieces=st.lists(st.sampled_from(PIECES), max_size=6))
def test_skipping_the_prose_before_an_introduction_misses_none(introduction, pieces):
    for text in ("Some prose. " + "".join(pieces), *(f"Some prose. {piece}" for piece in PIECES)):
        assert [m.span() for m in introduction.find(text)] == [
            m.span() for m in introduction.pattern.finditer(text)
        ]
