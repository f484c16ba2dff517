"""Where two similar texts differ, word by word."""

import re
from collections import Counter
from difflib import Match, SequenceMatcher
from itertools import takewhile

from markupsafe import Markup

from harness.render.blocks import visible
from harness.render.replies.markdown import LONGEST
from harness.render.replies.syntax import check_time

_SIMILAR = 0.4
"""The share of their words that two texts must have in common. Below it, nearly all would be marked."""
_MOST_COMPARISONS = 2_000_000
# Chinese, Japanese and Thai have no spaces, so each character stands for a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"( ?)(\d+(?:[.,]\d+)+|[^\W{_UNSPACED}]+|\S|\s+)")


class _Matcher(SequenceMatcher[str]):
    deadline = 0.0

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        check_time(self.deadline)
        return super().find_longest_match(alo, ahi, blo, bhi)


def differences(old: str, new: str, deadline: float) -> tuple[Markup, Markup] | None:
    """Each text with what only it holds marked. None if they are the same, unlike, or too slow to compare.

    `deadline` is in `time.thread_time`.
    """
    if old == new or max(len(old), len(new)) > LONGEST:
        return None
    a, b = (["".join(word) for word in _WORD.findall(visible(text))] for text in (old, new))
    start = _shared(a, b)
    end = _shared(a[start:][::-1], b[start:][::-1])
    inner_a, inner_b = a[start : len(a) - end], b[start : len(b) - end]
    counts = Counter(inner_a)
    if sum(counts[word] for word in inner_b) > _MOST_COMPARISONS:
        return None
    matcher = _Matcher(None, inner_a, inner_b, autojunk=False)
    matcher.deadline = deadline
    try:
        edits = matcher.get_opcodes()
    except TimeoutError:
        return None
    common = start + end + sum(block.size for block in matcher.get_matching_blocks())
    if 2 * common < _SIMILAR * (len(a) + len(b)):
        return None
    head, tail = "".join(a[:start]), "".join(a[len(a) - end :])
    removed = (_marked("del", kind, inner_a[i:j]) for kind, i, j, _, _ in edits)
    added = (_marked("ins", kind, inner_b[i:j]) for kind, _, _, i, j in edits)
    return Markup().join([head, *removed, tail]), Markup().join([head, *added, tail])


def _shared(a: list[str], b: list[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(a, b, strict=False)))


def _marked(tag: str, kind: str, words: list[str]) -> str:
    text = "".join(words)
    if kind == "equal" or not text:
        return text
    gap = " " * (text[0] == " " and not text.isspace())
    return Markup("{0}<{1}>{2}</{1}>").format(gap, tag, text[len(gap) :])
