"""Grade the number that a reply gives as its answer."""

import re
from fractions import Fraction
from typing import Annotated

from pydantic import Field

from harness.errors import InputError
from harness.records import Item
from harness.scorers.answers import Introduction, Statement, plain, sentences, statements
from harness.scorers.base import Grade, scorer
from harness.scorers.numbers import Number, numbers, standard
from harness.scorers.text import excerpt

_LABEL = Introduction("final result", r"^(?-i:A):", ["final result", "a:"])
_EQUALS = re.compile(r"=|≈|\\approx|\bequals\b")
_ASIDE = re.compile(r"(?<=[\w%$]) \([^()]{0,200}+\)|<<[^<>]{0,200}+>>")
_REASON = re.compile(r"\b(?:because|since|which|as|given|where|if|when|after)\b|;|, (?=[a-z])(?!or\b)", re.I)
_CHECK = re.compile(r"\W*+(?:check|double-check|to (?:check|verify)|verif|note\b|let me know)", re.I)
_DENIED = re.compile(r"(?:\bnot|n't(?: be)?|\brather than|\binstead of|\bout of) \$?$", re.I)
_HEDGE = re.compile(
    r"[ $]*+(?:[a-z]{1,20} ?)?[,(]? ?(?:or|maybe|perhaps|possibly)"
    r"(?: (?:maybe|perhaps|possibly|it|is|could|might|may|be|even|about))*+ [$€£]?|-\$?",
    re.I,
)
_SECOND_GUESS = re.compile(r"or,? (?:maybe|perhaps|possibly|it (?:might|could|may) be)\b", re.I)
_ONLY_NUMBERS = re.compile(r"[-\d$., ]++")
_UNIT = re.compile(
    r" ?(sec|min|hour|day|week|month|year|cent|dollar|inch|feet|yard|mile|[ckm]?[mgl]\b)", re.I
)
_CIRCUMSTANCE = re.compile(r"\b(?:in|after|for|over|per|during|across|on|at|with|of|from) (?:the |all )?\$?$")
_BOLD = re.compile(r"\*\*([^*\n]{1,60}+)\*\*")
_LIST = re.compile(r"\$?(?:, ?|,? and | to )\$?")
# A number that is only a part of an expression: 2\pi, \sqrt{2}, 3 + 4, 1:30.
_OPERAND_BEFORE = re.compile(
    r"(?:sqrt[ {(]?|√\(?|frac\{|\}\{|\\pm ?|±|[<>≤≥] ?|(?:[\d)]|\d[a-z]) ?[-+*×/÷] ?\$?|\d:|\d x )$"
)
_OPERAND_AFTER = re.compile(
    r" ?(?:\\pi|π|\\sqrt|√|sqrt|\\times|\\cdot|[-+*×÷x] ?[$(]?\d|\^(?!\{?\\circ))|:\d|[a-z] ?[-+] ?\d"
)
_CURRENCY = " $€£¥₹"
_LEAD = re.compile(
    r"(?:[ ,$€£¥₹\"'(+]|about|approximately|around|roughly|exactly|just|simply|either|between|equal to"
    r"|therefore|thus|then|indeed|actually|still|probably|a total of)*+",
    re.I,
)
_ANSWER_FIRST = re.compile(r"\s*+([^\n]{1,40})\n\s*+(?:explanation|reason|because|here's (?:how|why))", re.I)
_TAIL = 5000


def target_number(target: str) -> Number | None:
    """The number that a target is, or that ends a worked solution after GSM8K's `####`."""
    text = target.rpartition("####")[2].strip()
    if not text.isdecimal():
        text = plain(standard(text)).strip().lstrip(_CURRENCY + "+").rstrip(_CURRENCY + ".")
    number = next(numbers(text), None)
    return number if number and number.text == text and number.values() else None


def _check(item: Item) -> None:
    for target in item.targets:
        if not target_number(target):
            raise InputError(
                f'the target "{excerpt(target)}" is not a number. Mend it, or choose another scorer.'
            )


@scorer(needs=("target",), check=_check, inline=True)
def numeric(
    item: Item, output: str, *, tolerance: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0.0
) -> Grade:
    """The reply's final number is a target, to within `tolerance`."""
    offered = _answer(standard(output), item.question)
    if not offered or not offered[0].values():
        return Grade(0.0, explanation="The reply gives no number as its answer.")
    answer = offered[0]
    if any(other.values().isdisjoint(answer.values()) for other in offered[1:]):
        listed = ", ".join(number.text for number in offered)
        return Grade(0.0, explanation=excerpt(f"The reply offers several answers: {listed}."))
    targets = filter(None, map(target_number, item.targets))
    right = any(_equal(answer, target, tolerance) for target in targets)
    return Grade(float(right), excerpt(answer.text))


def _equal(answer: Number, target: Number, tolerance: float) -> bool:
    if answer.text == target.text:
        return True
    given, wanted = answer.values(), target.values()
    if answer.match["percent"] and target.match["percent"] and given:
        given, wanted = {max(given, key=abs)}, {max(wanted, key=abs)}
    # A target computed in floating point, such as 0.30000000000000004, is right only to its 15th digit.
    noisy = "." in target.text and sum(map(str.isdigit, target.text.lstrip("-0."))) >= 15
    allowed = Fraction(str(tolerance))
    return any(abs(a - b) <= allowed + (abs(b) / 10**14 if noisy else 0) for a in given for b in wanted)


def _answer(reply: str, question: str) -> list[Number]:
    """The numbers offered as the answer: one, none, or several from a reply that hedges."""
    text = plain(reply)
    for statement in statements(text, _LABEL):
        if (offered := _stated(statement)) is not None:
            return offered
    if first := _ANSWER_FIRST.match(text):
        text = first[1] if _in_digits(first[1]) else text
    ending = sentences(text[-_TAIL:])
    if len(text) > _TAIL:
        ending[:1] = [ending[0].partition(" ")[2]] if ending else []
    ending = [sentence for sentence in ending if not _CHECK.match(sentence)] or ending
    for sentence in reversed(ending):
        if found := _in_digits(sentence) or _in_digits(sentence, asides=True):
            if _SECOND_GUESS.match(sentence):
                return []
            listed = bool(_ONLY_NUMBERS.fullmatch(sentence))
            return _with_alternatives(_up_to_result(found, reply, question)[::-1], lists=listed)
    # "One" is also a pronoun, so a number in words counts only as the last sentence's only number.
    spelled = list(numbers(ending[-1])) if ending else []
    alone = len(spelled) == 1 and (spelled[0].text.lower() != "one" or len(ending[-1]) == len("one"))
    return spelled if alone and spelled[0].spelled else []


def _up_to_result(found: list[Number], reply: str, question: str) -> list[Number]:
    """Drop the numbers that trail a sentence's result, as in "He earns $120 in 5 days"."""
    if len(found) == 1:
        return found
    bold = " ".join(map(plain, _BOLD.findall(reply[-_TAIL:])[-1:]))
    stressed = [number.text for number in numbers(bold)] if bold in found[0].match.string else []
    given = {value for number in numbers(standard(question[-_TAIL:])) for value in number.values()}
    for end in range(len(found), 0, -1):
        number = found[end - 1]
        aside = [number.text] != stressed if len(stressed) == 1 else number.values() <= given
        if not (aside and _CIRCUMSTANCE.search(_before(number))):
            return found[:end]
    return found


def _stated(statement: Statement) -> list[Number] | None:
    """None if the words only looked like a statement, as in "the answer is found below"."""
    text = statement.text
    first = next(numbers(text), None)
    if first is None:
        return [] if statement.firm and not text.endswith(":") and len(text.split()) <= 4 else None
    opening = bool(_LEAD.fullmatch(text[: first.match.start()]))
    if not opening and (text.endswith(":") or not (statement.firm or _EQUALS.search(text))):
        return None
    reason = _REASON.search(text, first.match.end())
    claim = text[: reason.start()] if reason else text
    claim = _EQUALS.split(_ASIDE.sub(_unless_hedge, claim))[-1]
    found = _in_digits(claim) or _in_digits(text)
    if first.spelled and opening and (first.text.lower() != "one" or not found):
        return _with_alternatives(list(numbers(text)), lists=True)
    if not found:
        return None
    if opening or _EQUALS.search(text):
        return _with_alternatives(found, lists=True)
    # A whole sentence after "Answer:" ends on its result, as one without a label does.
    return _with_alternatives(found[::-1], lists=False)


def _unless_hedge(aside: re.Match[str]) -> str:
    return aside[0] if re.match(r" \((?:or|maybe|perhaps|possibly)\b", aside[0]) else ""


def _in_digits(text: str, *, asides: bool = False) -> list[Number]:
    text = text if asides else _ASIDE.sub(_unless_hedge, text)
    return [n for n in numbers(text) if not n.spelled and not _DENIED.search(_before(n))]


def _with_alternatives(found: list[Number], *, lists: bool) -> list[Number]:
    """The first of these numbers, and its neighbours if they are offered in its place."""
    offered = found[:1]
    text = found[0].match.string
    for number in found[1:]:
        left, right = sorted((offered[-1].match, number.match), key=re.Match.start)
        gap = text[left.end() : right.start()]
        if _converts(left, right) or not (
            _offers_both(gap, Number(left)) or (lists and _LIST.fullmatch(gap))
        ):
            break
        offered.append(number)
    partial = _OPERAND_BEFORE.search(_before(found[0])) or _OPERAND_AFTER.match(text, found[0].match.end())
    return [] if partial and len(offered) == 1 else offered


def _offers_both(gap: str, left: Number) -> bool:
    lead, word = _before(left).rstrip("$").lower(), gap.strip(" $")
    ranged = (word == "and" and lead.endswith("between ")) or (word == "to" and not lead.endswith("from "))
    return ranged or bool(_HEDGE.fullmatch(gap))


def _converts(*matches: re.Match[str]) -> bool:
    """One answer in two units, as in "90 minutes, or 1.5 hours"."""
    units = [_UNIT.match(match.string, match.end()) for match in matches]
    return len({unit[1].lower() for unit in units if unit}) == len(matches)


def _before(number: Number) -> str:
    start = number.match.start()
    return number.match.string[max(0, start - 16) : start]
