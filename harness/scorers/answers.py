r"""Where a reply states its answer: in a \boxed{}, or after words such as "the answer is".

Replies can be huge and odd, so every pattern here and in the scorers built on it takes linear time: repeats
are possessive or bounded, and only a short window after each statement is read.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

WINDOW = 300
# No honest reply restates its answer more often than this; one stuck in a loop may.
_MOST = 50

_BOX = re.compile(r"\\(?:boxed|fbox|framebox)\s{0,3}(\{)?")
_LABEL = (
    r"\b(?:answer|ans|{nouns})\b"
    r"(?:[ ](?:to|for)[ ](?:the|this|your)[ ](?:question|problem))?[ ]?"
    r"(?:[\"']?[ ]?[:=：]|(?=\n)"
    r"|(?:is|was|(?:would|should|must|will)[ ]be)\b(?![ ]?(?:not\b|n't|wrong|incorrect))[ ]?:?)"
    r"|\b(?:actually|correction|sorry|on[ ]reflection)[,:]?[ ]it(?:'s|[ ]is|[ ]should[ ]be)\b(?![ ]not\b)"
    r"|<answer>|答案[是为:：]{{1,2}}"
    r"|^[ ]?\#\#\#\#(?=[ ]?[^\n ]{{1,30}}(?:(?<![.):])[ ](?-i:[a-z]){{1,20}})?[ ]?$)"
)
_OPENINGS = "ans", "actually", "correction", "sorry", "on reflection", "####"
_STEPS = re.compile(r"(?:step )?1[.):] [^\n]*+\n", re.IGNORECASE)
_EXPLAINED = re.compile(r"\b(?:explanation|reason(?:ing)?|check|because|here's (?:how|why))\b", re.IGNORECASE)
_SUPPOSED = re.compile(r"\b(?:if|unless|suppose|assume|assuming)(?: that)? the \Z", re.IGNORECASE)
_RETRACTION = re.compile(
    r"\b(?:wait|oops|hmm|sorry|correction|my mistake|scratch that|no,|actually,"
    r"|that(?:'s| is| was) (?:wrong|incorrect)|it(?:'s| is) actually)",
    re.IGNORECASE,
)
# Two words at most, since "wait, it is 3 per box" is about a step and not about the answer.
_REPLACEMENT = re.compile(
    r"\b(?:(?:(?:it(?:'s| is)|should be|I meant?|make that)(?: actually)?|correction:) "
    r"(?!not\b)(\S{1,30}?(?: \S{1,30}?)?)|(?:no,|wait[,:]|actually,?) (\S{1,30}?))"
    r"(?=[.!,]?(?:\n|\Z)|[.!] |, not\b|,? (?:because|since)\b)",
    re.IGNORECASE,
)
_ADMISSION = re.compile(
    r"\b(?:wait|oops|actually|no)[,:.!] I (?:forgot|left out|missed|mis\w{4,10}|made an? (?:mistake|error))\b",
    re.IGNORECASE,
)
_RESULT = re.compile(
    r"(?:=|\b(?:total|result|sum) (?:is|should be)) ([^=\n]{1,30}?)(?=[.!]?(?:\n|\Z)|[.!] )", re.IGNORECASE
)
_DISMISSED = re.compile(
    r"(?:option |choice )?[^\s,;]{1,20}(?: \([^()]{1,40}\))? "
    r"(?:(?:is|was|seems|(?:would|must|will) be) (?:\w{1,12}ly |also )?(?:wrong|incorrect|a mistake)"
    r"|(?:cannot|(?:is|was|would|can|could|does|ca)(?:n't| not)) (?:be )?(?:right|correct|work|fit))\b",
    re.IGNORECASE,
)
# Each branch starts with a literal and looks behind afterwards, which lets `re` skip over plain prose.
_DECORATION = re.compile(
    r"\\(?:text(?:bf|it|rm)?|math(?:bf|rm|it)|mbox|boldsymbol)[ ]?\{([^{}]{0,300}+)\}"
    r"|\\(?:left|right|displaystyle)\b|\\[()\[\]!]|\*\*++|__++|_(?<!\w_)|_\b(?!\{)|`"
    r"|\*(?<![\w)*]\*)(?=\S)|\*(?<=[^\s*]\*)(?![\w(*])"
)
_LATEX_SPACE = re.compile(r"\\[ ;:]|\\q?quad\b|~")
_ODD_SPACE = re.compile(r"[^\S\n ]")
_SPACES = re.compile(r"  ++")
_SENTENCE_END = re.compile(r"\n|[.!?](?=\s|$)|。|</answer>")
# The words between two boxes that offer both.
_ALTERNATIVE = re.compile(
    r"[\s$,(]*+(?:(or|and)\b[\s$]*+(?:maybe|perhaps|possibly)?|(?<=,)|(?<=,[ ]))[\s$]*+"
)


class Statement(NamedTuple):
    text: str
    firm: bool
    """A box, or a label with a colon. What follows is the answer, even if it is no use."""


def plain(text: str) -> str:
    """A reply without Markdown emphasis, LaTeX fonts and delimiters, or runs of spaces."""
    if any(mark in text for mark in "\\*_`~"):
        text = _LATEX_SPACE.sub(" ", _DECORATION.sub(r"\1", _DECORATION.sub(r"\1", text)))
    text = _SPACES.sub(" ", _ODD_SPACE.sub(" ", text))
    return text.replace("’", "'")


class Introduction:
    """What introduces an answer, given a scorer's other words for "answer" and its own further patterns.

    `openings` are the ways in which those can start, in lower case. The prose before the first is skipped.
    """

    def __init__(self, nouns: str, more: str, openings: Sequence[str]) -> None:
        self.pattern = re.compile(f"{_LABEL.format(nouns=nouns)}|{more}", re.IGNORECASE | re.MULTILINE)
        self._openings = (*_OPENINGS, *openings)

    def find(self, text: str) -> list[re.Match[str]]:
        start = 0
        # Beyond ASCII, lowering the case can move the positions.
        if text.isascii():
            places = [place for place in map(text.lower().find, self._openings) if place >= 0]
            start = max(min(places, default=len(text)) - 1, 0)
        return list(self.pattern.finditer(text, start))


def statements(text: str, introduction: Introduction) -> Iterator[Statement]:
    """Each stated answer in a plain text, the last first, since a correction replaces what came before.

    One that is only supposed is no statement. One that is named to be dismissed comes after the rest.
    """
    boxes = [(box.start(), *_contents(text, box)) for box in list(_BOX.finditer(text))[-_MOST:]]
    found: list[tuple[bool, int, Statement]] = []
    previous = None
    for start, end, contents in boxes:
        if previous is not None and _ALTERNATIVE.fullmatch(text[previous:start]):
            contents = f"{found[-1][-1].text} or {contents}"[-WINDOW:]
        found.append((True, start, Statement(contents, firm=True)))
        previous = end
    for match in introduction.find(text)[-_MOST:]:
        window = text[match.end() : match.end() + WINDOW].lstrip(" \n$:")
        sentence = first_sentence(window)
        if not sentence or _SUPPOSED.search(text[max(0, match.start() - 20) : match.start()]):
            continue
        if not _BOX.search(sentence) and not _is_working(text[: min(match.start(), 9)], window):
            firm = match[0].endswith((":", "：", ">"))
            found.append((not _DISMISSED.match(sentence), match.start(), Statement(sentence, firm)))
    if found and (retraction := _RETRACTION.search(text, max(max(found)[1], len(text) - WINDOW))):
        corrections = _corrections(text[retraction.start() :])
        found += [(True, len(text) + n, correction) for n, correction in enumerate(corrections)]
    return (statement for *_, statement in sorted(found, reverse=True) if statement.text.strip())


def _corrections(text: str) -> Iterator[Statement]:
    """What replaces an answer that is taken back with no new label, as in "wait, no, it's 21"."""
    if admission := _ADMISSION.search(text):
        yield from (Statement(result, firm=False) for result in _RESULT.findall(text, admission.end()))
    for match in _REPLACEMENT.finditer(text):
        yield Statement(match[1] or match[2], firm=False)


def _is_working(before: str, window: str) -> bool:
    """An "Answer:" may head the whole working, rather than its result."""
    sentence = first_sentence(window)
    rest = window[len(sentence) :]
    opens_reply = not before.strip("# \n")
    goes_on = re.search(r"\d", sentence) and re.search(r"\d", rest) and not _EXPLAINED.search(rest)
    calculates = "=" in sentence or (len(sentence.split()) > 3 and re.match(r"[A-Za-z]{2}", sentence))
    return bool(_STEPS.match(window) or (opens_reply and goes_on and calculates))


def first_sentence(text: str) -> str:
    return _SENTENCE_END.split(text, maxsplit=1)[0].strip()


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def _contents(text: str, box: re.Match[str]) -> tuple[int, str]:
    window = text[box.end() : box.end() + WINDOW]
    if not box[1]:
        word = re.split(r"[\s$]", window, maxsplit=1)[0]
        return box.end() + len(word), word
    depth = 1
    for brace in re.finditer(r"[{}]", window):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return box.end() + brace.end(), window[: brace.start()]
    return box.end(), ""
