"""Scorers that compare a reply's words with the target's."""

import re
import unicodedata
from collections import Counter

from harness.models.reasoning import without_thinking
from harness.records import Item
from harness.scorers.base import Grade, scorer

_EXCERPT = 200
# Scripts written without spaces, where each character counts as a word.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")
_LETTER = rf"[^\W{_UNSPACED}]"
_PIECE = re.compile(r".{1,200}\W{0,30}", re.DOTALL)
# The marks that make 2.75 differ from 275, -5 from 5, and C++ from C.
_MEANINGFUL = re.compile(
    r"((?<=\d)(?:[-.:/^]|,(?!\d{3}\b))(?=\d)|(?<![\w.])[-.](?=\d)|(?<=[a-z])[+#]{1,2}(?!\w))"
)
_WRAPPERS = ("**", "`", '"', "'", "*")


def excerpt(text: str) -> str | None:
    """Enough of a text to recognise it; the log already holds the whole reply."""
    return (text if len(text) <= _EXCERPT else text[:_EXCERPT] + "…") or None


def fold(text: str) -> str:
    """A text without its differences of case, spacing, quote style and Unicode composition."""
    # In pieces, since normalising takes quadratic time on one long run of combining marks.
    text = "".join(unicodedata.normalize("NFC", piece) for piece in _PIECE.findall(text)).casefold()
    return " ".join(text.replace("’", "'").replace("“", '"').replace("”", '"').split())


def bare(text: str) -> str:
    """A folded text without a final full stop, or the quotes and emphasis around it."""
    text = _unstopped(fold(text))
    for mark in _WRAPPERS:
        if len(text) > 2 * len(mark) and text.startswith(mark) and text.endswith(mark):
            text = text[len(mark) : -len(mark)].strip()
    return _unstopped(text)


def _unstopped(text: str) -> str:
    return text[:-1] if len(text) > 1 and text[-1] in ".。" and text[-2] != "." else text


@scorer(needs=("target",), inline=True)
def exact(item: Item, output: str, *, strict: bool = False) -> Grade:
    """The whole reply is a target. Unless `strict`, case, spacing and decoration do not matter."""
    clean = str.strip if strict else bare
    answer = clean(output if strict else without_thinking(output))
    return Grade(float(bool(answer) and answer in map(clean, item.targets)), excerpt(answer))


@scorer(needs=("target",), inline=True)
def contains(item: Item, output: str) -> Grade:
    """A target appears in the reply, in any case, and not as a part of a longer word or number."""
    reply = fold(without_thinking(output))
    for target in filter(None, map(fold, item.targets)):
        if find(reply, target) >= 0:
            return Grade(1.0, excerpt(target))
    return Grade(0.0)


def find(text: str, phrase: str) -> int:
    """Where a phrase first stands outside a longer word or number, or -1."""
    # The edges are few, and stay compiled. A whole pattern for each target takes milliseconds to compile.
    before, after = map(re.compile, _edges(phrase))
    start = text.find(phrase)
    while start >= 0 and not (before.match(text, start) and after.match(text, start + len(phrase))):
        start = text.find(phrase, start + 1)
    return start


def whole(phrase: str) -> str:
    """A pattern for a phrase that is not inside a longer word or number."""
    return re.escape(phrase).join(_edges(phrase))


def _edges(phrase: str) -> tuple[str, str]:
    before = rf"(?<!{_LETTER})" if re.match(_LETTER, phrase[0]) else ""
    after = rf"(?!{_LETTER})" if re.match(_LETTER, phrase[-1]) else ""
    if phrase[0].isdigit():
        before += r"(?<!\d[.,])(?<!(?<!\w)[-−.])"
    if phrase[-1].isdigit():
        after += r"(?![.,]\d)"
    return before, after


@scorer(needs=("target",), inline=True)
def f1(item: Item, output: str) -> Grade:
    """Token F1 against the nearest target, without English articles or punctuation outside numbers."""
    words = words_of(without_thinking(output))
    counts = Counter(words)
    best = max(_overlap(counts, Counter(words_of(target))) for target in item.targets)
    return Grade(best, excerpt(" ".join(words)))


def words_of(text: str) -> list[str]:
    text = fold(text)
    marks = {ord(c): None for c in set(text) if unicodedata.category(c)[0] in "PS"}
    pieces = _MEANINGFUL.split(text)
    pieces[::2] = [piece.translate(marks) for piece in pieces[::2]]
    words = _WORD.findall("".join(pieces))
    # An answer such as "A" or "?" would otherwise vanish, and equal an empty reply.
    return [word for word in words if word not in ("a", "an", "the")] or words or text.split()


def _overlap(reply: Counter[str], target: Counter[str]) -> float:
    shared = (reply & target).total()
    return 2 * shared / (reply.total() + target.total()) if shared else 0.0
