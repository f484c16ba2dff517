r"""Finding a reply's answer, whatever its kind: in a \boxed{}, after words such as "the answer is", or in the whole.

Each kind of target brings a `Reader`, which grades one passage. Where two passages could be the answer and their
grades differ, the grade is doubtful. Replies can be huge and odd, so every pattern takes linear time.
"""

import re
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Literal, NamedTuple

from harness.models.reasoning import without_thinking
from harness.scorers.base import Grade

WINDOW = 1000
NO_ANSWER = Grade(0.0, explanation="The reply gives no answer.")
# No honest reply restates its answer more often than this; one stuck in a loop may.
_MOST = 50

_ANSWER = (
    "answers?|ans|final result|(?:correct|best|right|final|my) (?:option|choice|letter)s?"
    "|antwort|antwoord|respuesta|resposta|risposta|réponse|jawaban|jibu|ответ"
)
_QUESTION = "q|question|problem|user|human|frage|pregunta|pergunta|domanda|swali|вопрос|задача|问题|問題|質問|질문|문제"
_EXPLANATION = "explanation|reason|because|here's (?:how|why)"
_BOX = re.compile(r"\\(?:boxed|fbox|framebox)\s{0,3}(\{)?")
# The first line lets `re` pass quickly over the places where no label can start.
_LABEL = re.compile(
    r"(?:\b(?=[abcfijmrо])|^|(?=[<答정]))(?:"
    rf"\b(?:{_ANSWER})\b(?: (?:to|for) (?:the|this|your) (?:question|problem))?[\"']? ?"
    r"(?:(?P<firm>[:：])|=|(?=\n)|(?:is|are|was|(?:would|should|must|will) be|ist|es|est)\b(?!n't) ?(?P<colon>:)?)"
    r"|\bi(?:'d|'ll| would| will)? (?:choose|pick|select|go with)\b|(?:答案|答え|정답)[是为は은:：]{1,2}"
    rf"|\A(?=[^\n]{{1,80}}\n\s*+(?:{_EXPLANATION}))"
    r"|(?P<mark><answer>|^(?-i:A:(?![^\n]*+\s++[B-E]:))"
    r"|^ ?####(?= ?[^\n ]{1,30}(?:(?<![.):]) (?-i:[a-z]){1,20})? ?$)))",
    re.IGNORECASE | re.MULTILINE,
)
_LABEL_STARTS = (
    *("ans", "ant", "final ", "correct ", "best ", "right ", "my ", "resp", "risp", "jawaban", "jibu"),
    *("i'", "i ", "<answer>", "a:", " ####", "####"),
)
"""Every match of `_LABEL` in ASCII begins with one of these, unless it opens the reply."""
# Each branch starts with a literal, which lets `re` skip over plain prose.
_NEW_QUESTION = re.compile(
    rf"\n(?P<heading>[ #]*+(?:{_QUESTION})(?: ?\d{{1,3}})? ?[:：])|<\|(?P<token>im_start|im_end|endoftext|eot_id)\|>"
    rf"|\. (?:{_QUESTION}) ?[:：]|\n[^\n?？]{{4,300}}+[?？]",
    re.IGNORECASE,
)
_NOT_OWN = re.compile(
    r"(?i)\b(?:(?:if|unless|suppose|assume|assuming)(?: that)? the|wrong|incorrect|other|remaining|second-best) \Z"
)
_CONDITION = re.compile(r"(?i)(?:^|[.!\n] ?)\(?if\b[^.\n]*\Z")
_OPTION_LINES = re.compile(r"(?:[-•* ]*+\(?[A-Z](?:[.)][^\n]*+)?(?:\n|\Z))+")
_ROUNDING = re.compile(r"(?<=[\d})]) ?(?:≈|\\approx) ?[\d.,]*\d(?: ?\\?%)?")
_ANSWER_TAG = re.compile(
    r"<(/?)(?:final[_ ]answer|result|output)>|<\|(?:begin|(end))_of_box\|>", re.IGNORECASE
)
_DISMISSED = re.compile(r"(?:(?!because|since|and )[^,;.]){1,60}? (?:is|be) (?:\w+ )?(?:wrong|incorrect)")
_WORKING = re.compile(
    rf"(?:1[.):] |[^\n]{{0,80}}=|[a-z]{{2}}\S*+(?: \w++){{3}}|step 1)[^\n]*+\n(?!\s*+(?:{_EXPLANATION}))",
    re.I,
)
_RETRACTION = re.compile(r"(?i)\b(?:wait|oops|hmm|sorry|correction|my mistake|no,|actually|that.{,5}wrong)")
# Two words at most, since "wait, it is 3 per box" is about a step and not about the answer.
_REPLACEMENT = re.compile(
    r"(?:\b(?:is|it's|be|meant?|actually)|[:=]|\b(?:no|wait|actually),) "
    r"(?!actually|it's)([^\s,:]\S{0,30}?(?: \w{1,30})?)"
    r"(?=[.!]?(?:\n|\Z)|[.!] |, not\b|,? (?:because|since)\b)",
    re.IGNORECASE,
)
# Each branch starts with a literal and looks behind afterwards, which lets `re` skip over plain prose.
_EMPHASIS = re.compile(
    r"\*\*(?:(?<![a-z\d)]\*\*)|(?![a-z\d(]))\**+|</?(?:b|strong)>|\x1b\[[\d;]*+m|__++|`|_(?<![\w}]_)|_\b(?![{\\])"
    r"|\*(?<![\w)}*]\*)(?=\S)|\*(?<=[^\s*^]\*)(?![\w(*\\])"
)
_BOLD = re.compile(r"\*\*([^*\n]{1,200}+)\*\*")
_FONT = re.compile(
    r"\\(?:text(?:bf|it|rm)?|math(?:bf|rm|it)|mbox|boldsymbol) ?\{([^{}]{0,300}+)\}"
    r"|\\(?:left|right|displaystyle)\b|\\[()\[\]!]"
)
_SPACE = re.compile(r"[^\S\n](?:[^\S\n]++|(?<! ))")
_SENTENCE_END = re.compile(r"\n|[.!?](?=\s|$)|[。！？]|</answer>")
_LEAD_IN = re.compile(r"\A(?:\n> |[\s:]|\}(?= ?[\w\\])|(?:\$\$|\\\[)\n)++")
_BETWEEN_BOXES = re.compile(
    r"[\s$()\\]{0,9}(?:,|,? ?(?:or|and)(?: maybe| perhaps)?)[\s$()\\]{0,9}(?:\w ?= ?)?"
)


class Passage(NamedTuple):
    text: str
    form: Literal["boxed", "labelled", "said", "whole"]
    """"labelled" follows "Answer:", and "said" follows "the answer is", which may lead to no answer at all."""
    stressed: str = ""
    """The reply's words in bold, if it has only one such place."""

    @property
    def is_firm(self) -> bool:
        """Whether it is the answer even if it holds nothing of the target's kind, as "Answer: unknown" is."""
        sentence = first_sentence(self.text)
        declines = self.form == "said" and re.match(r"(?i)\W?(?:none|neither|unknown)\b", sentence)
        is_short = sentence.count(" ") < 4 and sentence[-1:] != ":"
        return is_short and (self.form in ("boxed", "labelled") or bool(declines))


Reader = Callable[[Passage], Grade | None]
"""None says that the passage gives no answer of the target's kind."""


def grade_answer(reply: str, reader: Reader) -> Grade:
    text = without_thinking(reply)
    bold = {words for words in _BOLD.findall(text) if not words.endswith(":")}
    stressed = bold.pop() if len(bold) == 1 else ""
    text = _ANSWER_TAG.sub(lambda tag: "</answer>" if tag[1] or tag[2] else "<answer>", unmarked(text))
    return _own_answer(text, lambda passage: reader(passage._replace(stressed=stressed)))


def _own_answer(text: str, reader: Reader) -> Grade:
    whole = _settled(text, reader)
    for cut in islice(_NEW_QUESTION.finditer(text), 5):
        own = text[: cut.start()]
        # A reply may also put a question to itself on the way to its answer.
        is_over = cut.lastgroup or _BOX.search(own) or _LABEL.search(own)
        if is_over and (grade := _settled(own, reader)).extracted and not _RETRACTION.match(cut[0].strip()):
            return weigh(grade, whole, "The reply runs on into a new question.")
    return whole


def weigh(guess: Grade, rival: Grade | None, reason: str) -> Grade:
    return doubt(guess, reason) if rival and rival.value != guess.value else guess


def doubt(guess: Grade, reason: str) -> Grade:
    return replace(guess, explanation=reason, doubtful=True)


def _settled(text: str, reader: Reader) -> Grade:
    """The last answer that can be read, since a correction replaces what came before."""
    passages = _passages(text)
    for start, passage in passages:
        if not (grade := _read(passage, reader) or (NO_ANSWER if passage.is_firm else None)):
            continue
        # "The answer is ..." after an answer may be a remark, unless it is called final or follows second thoughts.
        earlier, rival = next(passages, (start, passage))
        between = text[earlier:start]
        if (
            passage.form == "said"
            and between
            and not (_RETRACTION.search(between) or "final" in text[earlier : start + 5].lower())
        ):
            grade = weigh(grade, _read(rival, reader), "The reply states two answers.")
        retraction = _RETRACTION.search(text, max(start, len(text) - WINDOW))
        if not retraction or re.search("check|verif", rest := text[retraction.start() :]):
            return grade
        reason = "The reply has second thoughts after its answer."
        for words in reversed(_REPLACEMENT.findall(rest)):
            if replacement := reader(Passage(words, "said")):
                return weigh(replacement, grade, reason)
        return weigh(grade, reader(Passage(rest, "whole")), reason)
    return NO_ANSWER


def _read(passage: Passage, reader: Reader) -> Grade | None:
    """In "2/3 ≈ 0.667", either form is the answer."""
    grade, exact = reader(passage), _ROUNDING.sub("", passage.text)
    if exact != passage.text and not (grade and grade.value):
        unrounded = reader(passage._replace(text=exact))
        return unrounded if unrounded and unrounded.value and not unrounded.doubtful else grade
    return grade


def _passages(text: str) -> Iterator[tuple[int, Passage]]:
    """The stated answers from the last to the first, then the whole reply. One named to dismiss it is left out."""
    stated, dismissed = _boxes(text), list[tuple[int, Passage]]()
    for label in deque(labels(text), _MOST):
        start, rest = label.start(), text[label.end() : label.end() + WINDOW]
        rest = _LEAD_IN.sub("", re.sub(r"^ ?- (?=[$\d])", "-", rest))
        # An "Answer:" that opens a reply may head its working, rather than its result.
        heads_working = not text[: min(start, 9)].strip("# \n") and _WORKING.match(rest)
        before = text[max(0, start - 200) : start]
        is_supposed = _NOT_OWN.search(before[-20:]) or (
            stated and "would" in label[0] and _CONDITION.search(before)
        )
        listed = text.startswith("\n", label.end()) and _OPTION_LINES.match(rest)
        line = listed[0].strip() if listed else re.split("\n|</answer>", rest, maxsplit=1)[0]
        if line and not (heads_working or is_supposed or _BOX.search(first_sentence(line))):
            passage = Passage(line, "labelled" if label.lastgroup else "said")
            (dismissed if _DISMISSED.match(line) else stated).append((start, passage))
    # A reply that opens "Answer: B is incorrect" answers a question about what is incorrect.
    yield from sorted(stated, reverse=True) or (each for each in dismissed if each[0] == 0)
    yield len(text), Passage(text.strip(), "whole")


def labels(text: str) -> Iterator[re.Match[str]]:
    """As `_LABEL.finditer`, which tries every character and so takes as long as all the rest of the grading."""
    if not text.isascii() or _LABEL.match(text):
        yield from _LABEL.finditer(text)
        return
    lower, starts, end = text.lower(), set[int](), 0
    for word in _LABEL_STARTS:
        # One character is found far more quickly than several, and many replies have no "#", "<" or ":".
        start = 0 if word[0] in lower and word[-1] in lower else len(lower)
        while (start := lower.find(word, start + 1)) > 0:
            starts.add(start)
    for start in sorted(starts):
        if start >= end and (label := _LABEL.match(text, start)):
            yield label
            end = label.end()


def _boxes(text: str) -> list[tuple[int, Passage]]:
    """Boxes that are joined by a comma, "and" or "or" hold one list."""
    found, end = list[tuple[int, Passage]](), 0
    for box in deque(_BOX.finditer(text), _MOST):
        contents, gap = _contents(text, box), text[end : box.start()]
        end = box.end() + len(contents) + 1
        if found and len(gap) < 60 and _BETWEEN_BOXES.fullmatch(plain(gap)) and contents != found[-1][1].text:
            contents = f"{found.pop()[1].text}, {contents}"[-WINDOW:]
        if contents.strip():
            found.append((box.start(), Passage(contents, "boxed")))
    return found


def _contents(text: str, box: re.Match[str]) -> str:
    window, depth = text[box.end() : box.end() + WINDOW], 1
    if not box[1]:
        return re.split(r"[\s$]", window, maxsplit=1)[0]
    for brace in re.finditer(r"(?<!\\)[{}]", window):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return window[: brace.start()]
    return ""


def unmarked(text: str) -> str:
    """A text without emphasis, a terminal's colours or runs of spaces."""
    text = _EMPHASIS.sub("", text)
    is_tidy = "  " not in text and text.replace("\n", "").isprintable()
    return (text if is_tidy else _SPACE.sub(" ", text)).replace("’", "'")


def plain(text: str) -> str:
    """A text without LaTeX's fonts, delimiters and spacing."""
    if "\\" not in text:
        return text
    return re.sub(r"(?:\\[ ;:]|\\q?quad\b|[~ ])++", " ", _FONT.sub(r"\1", _FONT.sub(r"\1", text))).strip()


def first_sentence(text: str) -> str:
    return _SENTENCE_END.split(text, maxsplit=1)[0].strip()


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def is_foreign(text: str) -> bool:
    """Whether it has a letter outside the Latin alphabet."""
    return re.search(r"[^\W\da-zA-Z_À-ž]", text) is not None
