"""Grade the number that a reply gives as its answer."""

import re
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field

from harness.errors import InputError
from harness.records import Item
from harness.scorers.answers import (
    NO_ANSWER,
    Passage,
    doubt,
    first_sentence,
    grade_answer,
    is_foreign,
    plain,
    sentences,
    unmarked,
    weigh,
)
from harness.scorers.base import Grade, scorer
from harness.scorers.mathematics import GLOSS, compare_mathematics, has_words
from harness.scorers.numbers import Number, numbers, standard
from harness.scorers.text import excerpt
from harness.scorers.units import counted

_CURRENCY = " $€£¥₹"
_TAIL = 5000
_OTHER_MARKS = str.maketrans(".,", ",.")
_NO_ONE = "The reply gives no one number as its answer."
_SEVERAL = "The reply gives several numbers, and states none as its answer."
_BARE = re.compile(r"[0-9]{1,15}\.?")
_EQUALS = re.compile(r"[-=]>|(?<![<>!])=|[≈→⇒∴]|\\(?:approx|[Rr]ightarrow|implies|therefore)|\bequals\b")
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}"
# The day of a date, the number of a list's line, and a citation.
_INCIDENTAL = re.compile(
    rf"\b(?:{_MONTH} \d\d?(?:st|nd|rd|th)?|\d\d?(?:st|nd|rd|th)? {_MONTH}),? (?=\d{{4}}\b)|(?<=\n)\d\d?[.)] (?=\w)"
    r"|(?<=[\d.\]]) ?\[\d\d?\]"
)
_COMPOUND = re.compile(r"\d ?[a-z]+ (?:and )?$")
_CONCLUSION = re.compile(r"\W*+(?:so|therefore|thus|hence|in total|finally|altogether)\b", re.I)
_ASIDE = re.compile(r"(?<=[\w%$]) \((?!or\b|maybe)[^()]{0,200}+\)|<<[^<>]{0,200}+>>")
_REASON = re.compile(r"\b(?:because|since|which|as|given|where|if|when|after)\b|;|, (?=[a-z])(?!or\b)", re.I)
_CHECK = re.compile(
    r"\W*+(?:check|double-check|to (?:check|verify)|verif|note\b|let me know|would you|confidence)", re.I
)
_DENIED = re.compile(r"(?:\bnot|n't(?: be)?|\brather than|\binstead of|\bout of) \$?$", re.I)
_CIRCUMSTANCE = re.compile(
    r"\b(?:in|after|before|for|per|during|on|with|from|across|over|every) (?:\w+ )?\$?$", re.I
)
_OR = re.compile(r" ?[a-z]{0,20} ?[,(]? ?(?:or|maybe|perhaps|possibly)(?: [a-z]{1,8}){0,3} \$?|-\$?", re.I)
# What makes a number less than the whole answer: a bound, as in "over 60" and "60+", or an expression around it.
_BEFORE = re.compile(
    r"(?:\b(?i:than|or equal to|at least|at most|(?<!add )(?<!adds )(?<!ound )(?<!ounds )(?<!ounding )up to"
    r"|over|under|above|below|twice|half of|sqrt|log|ln)"
    r"|(?i:anything but)|[<>≤≥≠√±]=?|!=|\\[a-z]{2,9}|\}\{|(?:[\d)]|\d[a-z]) ?[-+*×/÷]|\d x)[ {(]?\$?$|\d:$"
)
_AFTER = re.compile(
    r" ?(?:\\[a-z]|[π√^_]|(?i:sqrt|pi\b|plus\b|squared)|[-+*×÷x] ?[$(]?\d)|:\d|\+|(?![mgslh])[a-z]\b"
    r"|(?i:(?: [a-z]+)? or (?:more|less|fewer|higher|lower|greater|above|below))\b"
)


def target_number(target: str) -> Number | None:
    """The number that a target is, with any unit, or that ends a worked solution after GSM8K's `####` or `A:`."""
    text = re.split("####|\nA: ", target)[-1].strip()
    if not text.isdecimal():
        text = plain(standard(unmarked(text))).lstrip(_CURRENCY + "+").rstrip(_CURRENCY + ".")
    if not (number := next(numbers(text), None)) or number.match.start() or not number.values():
        return None
    rest = text[number.unit()[1] :]
    return number if not rest or (not number.spelled and re.fullmatch(r"(?: [a-z]{3,}){1,2}", rest)) else None


def _check(item: Item) -> None:
    if odd := next((target for target in item.targets if not target_number(target)), None):
        raise InputError(f'the target "{excerpt(odd)}" is not a number. Mend it, or choose another scorer.')


@scorer(needs=("target",), check=_check, inline=True)
def numeric(
    item: Item, output: str, *, tolerance: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0.0
) -> Grade:
    """The reply's final number is a target, to within `tolerance`."""
    targets = list(filter(None, map(target_number, item.targets)))
    return grade_answer(output, NumberReader(targets, item.question, tolerance))


@dataclass(frozen=True)
class NumberReader:
    targets: list[Number]
    question: str
    tolerance: float = 0.0

    def __call__(self, passage: Passage) -> Grade | None:
        # Most answers are a whole number and no more, which leaves nothing to weigh.
        if not passage.stressed and passage.form != "whole" and _BARE.fullmatch(passage.text):
            answer = next(numbers(passage.text))
            return Grade(float(self._is_right(answer)), answer.text)
        return self.read(passage)

    def read(self, passage: Passage) -> Grade | None:
        text = plain(standard(passage.text[-_TAIL:]))
        if any("/" in (target.unit()[0] or "") for target in self.targets):
            text = text.replace(" per ", "/")
        if passage.form == "boxed" and _is_formula(_EQUALS.split(text)[-1].strip()):
            grade = compare_mathematics([target.text for target in self.targets], passage.text)
            return grade if grade.value else replace(grade, extracted=None)
        parts = sentences(_INCIDENTAL.sub("", text)) or [""]
        if passage.form == "whole":
            guess = self._unstated(text, parts)
        else:
            stated, text = self._stated(parts[0], is_labelled=passage.form != "said"), first_sentence(text)
            guess = stated and self._beside(stated, _result(text))
        return guess and self._stressed(guess, text, passage.stressed)

    def _stressed(self, guess: Grade, text: str, stressed: str) -> Grade:
        """Among several numbers, the one in bold is meant."""
        bold = target_number(stressed) if stressed and guess.extracted else None
        if not (bold and (places := [n for n in numbers(text) if n.text == bold.text])):
            return guess
        meant = self._graded(places[-1:])
        is_plain = guess.explanation == _SEVERAL and not any(_DENIED.search(n.before) for n in places)
        return meant if is_plain else weigh(guess, meant, _SEVERAL)

    def _unstated(self, text: str, parts: list[str]) -> Grade | None:
        """The closing number. But a chat model often answers first, and then adds a remark or a check."""
        closing, concludes = self._closing(parts), _CONCLUSION.match(parts[-1])
        if len(parts) > 1 and text[0] != "#" and (alone := target_number(text.partition("\n")[0])):
            first = self._graded([alone])
            return first if first.value and not concludes else weigh(closing or first, first, _SEVERAL)
        if concludes:
            return closing
        opening = list(numbers(_EQUALS.split(first_sentence(text))[-1]))
        return self._beside(closing or NO_ANSWER, opening)

    def _beside(self, guess: Grade, others: list[Number]) -> Grade:
        """A miss is not sure if one of the others is right."""
        if guess.value or guess.doubtful or guess.explanation == _NO_ONE:
            return guess
        is_right = any(self._is_right(n) and not _DENIED.search(n.before) for n in others)
        return doubt(guess, _SEVERAL) if is_right else guess

    def _closing(self, parts: list[str]) -> Grade | None:
        for sentence in reversed([part for part in parts if not _CHECK.match(part)] or parts):
            if found := _result(GLOSS.split(sentence)[0]) or _result(sentence):
                return None if re.match(r"or\b", sentence, re.IGNORECASE) else self._among(found)
        # "One" is also a pronoun, so a number in words counts only as the last sentence's only number.
        spelled = [n for n in numbers(parts[-1]) if n.spelled and (n.text != "one" or parts[-1] == "one")]
        if len(spelled) == 1 and (spelled[0].text != "One" or parts[-1] == "One"):
            return self._graded(spelled)
        is_unread = is_foreign(parts[-1]) or re.search(r"(?i)\b(?:half|third|quarter|fifth)s?\b", parts[-1])
        return doubt(Grade(0.0), "The number may be in words, or in another script.") if is_unread else None

    def _stated(self, sentence: str, *, is_labelled: bool) -> Grade | None:
        if not (first := next(numbers(sentence), None)) or sentence.endswith(":"):
            return None
        reason = _REASON.search(sentence, first.match.end())
        claim, before = sentence[: reason.start() if reason else None], sentence[: first.match.start()]
        # "The answer is about 12" opens with its number, and "the answer is found in step 2" gives none.
        opens = len(before.split()) <= 3 and not _CIRCUMSTANCE.search(before)
        if opens and first.spelled and (first.text.lower() != "one" or not _result(claim)):
            return self._graded(list(numbers(claim)), is_stated=True)
        if not (found := _result(claim) or _result(sentence)):
            return None
        if _EQUALS.search(claim) or (opens and (len(before.split()) <= 1 or not is_labelled)):
            return self._graded(found, is_stated=True)
        return self._among(found) if is_labelled else None

    def _among(self, found: list[Number]) -> Grade:
        """The last number, unless it only gives a circumstance, as in "He earns $120 in 5 days"."""
        if len(found) == 1:
            return self._graded(found)
        given = {value for number in numbers(standard(self.question[-_TAIL:])) for value in number.values()}
        new = [n for n in found if not n.values() <= given]
        results = [n for n in new if not _CIRCUMSTANCE.search(n.before)] or new
        last = found.index(results[-1]) if results and _CIRCUMSTANCE.search(found[-1].before) else len(found)
        grade = self._graded(found[last::-1], is_stated=not re.search("[a-z]", found[0].match.string))
        # A number that the question gave is hardly meant as the answer, unless it is the right one.
        if grade.extracted and any(self._is_right(n) != grade.value for n in (new if grade.value else found)):
            return doubt(grade, _SEVERAL)
        return grade

    def _graded(self, found: list[Number], *, is_stated: bool = False) -> Grade:
        """Of the first number, unless the next is offered in its place or it is only a part of the answer."""
        answer, after = found[0], found[0].match.string[found[0].match.end() :]
        if not answer.values() or (len(found) > 1 and _hedges(answer, found[1], lists=is_stated)):
            return Grade(0.0, explanation=_NO_ONE)
        grade = Grade(float(self._is_right(answer)), excerpt(answer.text))
        if _BEFORE.search(answer.before) or _AFTER.match(after):
            # "She needs at least 5 boxes" mostly answers a question about the least.
            guess = grade if not is_stated and re.search(r"(?i)\bat \w+ \$?$", answer.before) else Grade(0.0)
            return doubt(guess, "The number is a bound, or a part of an expression.")
        if any(all(_differs(n, target) for target in self.targets) for n in found[: 1 if grade.value else 2]):
            return doubt(replace(grade, value=0.0), "The answer is in another unit.")
        if len(found) > 1 and answer.unit()[0] and found[1].unit()[0] and _COMPOUND.search(found[1].before):
            return doubt(replace(grade, value=0.0), "The answer is in two units.")
        # As in 1.250 for 1,250, and in 1.5M.
        swapped = re.fullmatch(r"-?\d{1,3}[.,]\d{3}", answer.text.translate(_OTHER_MARKS))
        fits = swapped and any(map(self._is_right, numbers(swapped[0])))
        if not grade.value and (fits or re.match(r"[KMB]\b|\d| out of \d", after)):
            return doubt(grade, "The number may be written in another way than it was read.")
        return grade

    def _is_right(self, answer: Number) -> bool:
        return any(answer.equals(target, self.tolerance) for target in self.targets)


def _differs(answer: Number, target: Number) -> bool:
    """Whether both name what they count, in a known unit or in any other word, and not the same."""
    if target.match.end() == len(target.match.string):
        return False
    if (wanted := target.unit()[0]) and (given := answer.unit()[0]):
        return wanted != given
    own, said = (counted(n.match.string[n.match.end() :]) for n in (target, answer))
    return bool((wanted or own) and said and not own & said)


def _hedges(one: Number, other: Number, *, lists: bool) -> bool:
    """As "11 or 12" and "between 11 and 12" do, but not "from 11 to 12" or "90 minutes, or 1.5 hours"."""
    if len({one.unit()[0], other.unit()[0]} - {None}) == 2 or one.values() & other.values():
        return False
    left, right = sorted((one, other), key=lambda number: number.match.start())
    gap = one.match.string[left.match.end() : right.match.start()]
    word, lead = gap.strip(" $"), left.before.rstrip(" $").lower()
    is_range = (word == "and" and lead.endswith("between")) or (word == "to" and not lead.endswith("from"))
    return is_range or bool(_OR.fullmatch(gap)) or (lists and word in (",", "and", ", and", "to"))


def _is_formula(text: str) -> bool:
    """math-verify would take the t of 9t for a unit, so one letter after a number is left in doubt."""
    return not (target_number(text) or has_words(text) or re.fullmatch(r"-?\d+[a-z]", text))


def _result(sentence: str) -> list[Number]:
    """The numbers in digits after a sentence's last equals sign, outside brackets, and not denied."""
    for text in (_EQUALS.split(_ASIDE.sub("", sentence))[-1], sentence):
        if found := [n for n in numbers(text) if not n.spelled and not _DENIED.search(n.before)]:
            break
    return found
