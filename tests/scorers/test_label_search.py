"""The quick search for "the answer is" finds what trying the pattern at every character does."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.scorers import answers

# Every word of the pattern itself, so that one added to it and not to its starts is met.
WORDS = sorted(set(re.findall(r"[a-z']{1,20}", re.sub(r"\\[a-zA-Z]", " ", answers._LABEL.pattern))))
PIECES = ["A:", "B:", "I", "####", " ####", "<answer>", "Answer", "FINAL", "\n", ":", "=", "12", "'d", "'ll"]


def spans(labels):
    return [(label.span(), label.lastgroup) for label in labels]


def test_it_finds_every_label_of_up_to_three_words():
    found = 0
    for first in (*WORDS, "i'd", "i'll"):
        text = "So " + " x ".join(
            f"{first} {rest}" for word in WORDS for rest in (f"{word} is", f"{word} pick")
        )
        expected = spans(answers._LABEL.finditer(text))
        assert spans(answers.labels(text)) == expected
        found += len(expected)
    assert found > 500


@pytest.mark.slow
@settings(max_examples=300)
@given(
    st.lists(st.tuples(st.sampled_from(PIECES) | st.sampled_from(WORDS), st.sampled_from(["", " ", "\n"])))
)
def test_it_finds_the_same_in_any_text(pieces):
    text = "".join(piece + gap for piece, gap in pieces)
    assert spans(answers.labels(text)) == spans(answers._LABEL.finditer(text))
