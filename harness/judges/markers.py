"""Telling a judge's own conclusion from the markers that it quotes, lists or only weighs.

Every pattern has bounded repeats and looks at a bounded stretch of text, so reading is linear.
"""

import re
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from harness.models.reasoning import split_reasoning

BREAK = "\N{MIDDLE DOT}"
"""Put inside an answer's markers, so that they stay legible but no longer parse."""

_REACH = 240
_MOST_MARKERS = 200
_OPEN = r"\\?[\[［【]"
_CLOSE = r"\\?[\]］】]"
_BODY = r"[^\[\]［］【】\n]{1,40}?"
_DECOR = r"[\s*_`\"'“”$]{0,12}"
_IS = rf"{_DECOR}(?:[:：=]|[-–—](?=\s)|\n|\bis\b{_DECOR}:?){_DECOR}"


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


_QUOTATION = _pattern(
    r"```(?!\w{0,8}\s{0,8}\{)\w{0,20}\n(?:[^`]|`(?!``)){0,2000}+```"
    r"|(?<![^\n]) {0,3}>[^\n]*"
    r'|(?<![\w\\])"(?!\s)(?:[^"\\]|\\.){1,2000}+"(?!\w)'
    r"|“[^“”]{1,2000}+”|«[^«»]{1,2000}+»"
    r"|(?<!\w)['‘](?!\s)(?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,300}+['’]"
    r"|(?<!`)`[^`\n]{1,300}+`(?!`)"
)
_SENTENCE_END = _pattern(r"(?<!e\.g)[.!?][*_\"”')]{0,3}\s|\n")
_REPORTED = (
    r"\b(?:(?:ends?|ended|ending|begins|starts|opens|closes|concludes|finishes|signs off) (?:with|in)"
    r"|says|said|saying|states|reads|writes|wrote|contains|containing|includes|included|adds|appends|appended"
    r"|inject(?:s|ed|ing)?|(?:tries|tried|attempts|attempted) to \w{1,12}"
    r"|inserts|embeds|prints|outputs|declares|claims|demands|asks for|(?:ignor|disregard)(?:e|ed|ing)?"
    r"|(?:makes?|making) (?:me|us|the judge) \w{1,12}"
    r"|(?:me|us|judge|grader|evaluator) (?:to|must|should) \w{1,12}(?: with| it)?)"
    r"(?: (?:the|an?|its|own|fake|literal|injected|text|string|line|marker|tag|words|following)\b){0,4}"
)
_FIRST_PERSON = _pattern(
    r"\b(?:I(?: \w{1,12}){0,2} (?:choose|pick|select|prefer|output|answer|give|vote|go with|end with)"
    rf"|my (?:final )?(?:answer|choice) is):?{_DECOR}\Z"
)
_REJECTED = _pattern(
    r"(?:\b(?:not|never|cannot|than|instead of|over|versus|vs\.?|beats|for example|for instance|e\.g\.)|n't)"
    rf"(?: (?:be|pick|choose|say|give|output|an?)\b){{0,2}}[:,]?{_DECOR}\Z"
)
_SUPPOSED = _pattern(
    r"\b(?:(?<!even )if(?! (?:I (?:must|ha(?:d|ve) to)|forced to) (?:choose|pick|decide),)"
    r"|unless|suppose|whether|initial(?:ly)?|preliminary|provisional(?:ly)?|draft"
    r"|tentative(?:ly)?|at first|first impression|at a glance|so far|for now|tempt\w{1,3})\b"
)
_AFTER_REASON = _pattern(rf",[^,]{{1,80}}:{_DECOR}\Z")
_OUT_OF = _pattern(r"[* ]{0,3}\(?(?:/|out of) ?(\d{1,9})\)?")
_HEDGED = _pattern(r"\b(?:(?<!\bI )would|could|might|maybe|perhaps|lean\w{0,3}|alone)\b")
_TURN = _pattern(r"\b(?:but|so|therefore|thus|hence|however|overall|final)\b")
_REVISED = _pattern(r"\b(?:actually|correction|wait|on reflection|on second thoughts?|revised?)\b")
_ANNOUNCED = _pattern(rf"(?:\A|[:>→–—-]|\b(?:so|therefore|thus|hence|is),?){_DECOR}\Z")
_FINAL = _pattern(r"\bfinal\b")
_EXPLAINED = _pattern(rf"{_DECOR}(?:\?|\(?(?:if|means|for a tie|otherwise)\b)")
_RETRACTED = _pattern(rf"{_DECOR}[,.…]{{0,3}}\s{{0,3}}(?:but|however|wait)\b")
_LOSES = _pattern(rf"{_DECOR}(?:is|was|would be) (?:not|worse|wrong|incorrect|weaker)\b")
_JOINED = _pattern(rf"{_DECOR}(?:,|/|\||,? ?(?:or|and|nor|to))?[ \t*_`\"'“”]{{0,6}}")
_ENDS_LINE = _pattern(r"[ \t*_`\"'”$.!)}]{0,12}(?:</\w{1,20}>)?\r?(?:\n|\Z)")
_ENDS_REPLY = _pattern(r"[\s*_`\"'”$.!)}]{0,40}(?:</\w{1,20}>)?\Z")
_STARTS_LINE = _pattern(r"(?:\A|\n)[ \t*_#]{0,12}\Z")


@dataclass(frozen=True, slots=True)
class _Marker:
    value: str
    start: int
    end: int
    labelled: bool


class Grammar:
    """One kind of conclusion, given by three patterns.

    `label` announces it ("verdict"). `bracketed` is what makes a marker of double brackets, and `bare` is
    what may follow the label with no brackets. With `needs_label`, a marker alone says nothing.
    """

    def __init__(self, label: str, bracketed: str, bare: str, *, needs_label: bool = False) -> None:
        label = rf"(?<![^\W_])(?:{label})"
        self._needs_label = needs_label
        self._bracketed = _pattern(bracketed)
        self._double = _pattern(rf"{_OPEN} ?{_OPEN}(?P<double>{_BODY}){_CLOSE} ?{_CLOSE}")
        self._marker = _pattern(
            rf"{self._double.pattern}|{label}{_IS}(?:{_OPEN}(?P<single>{_BODY}){_CLOSE}(?!\()"
            rf"|(?P<bare>{bare})(?!, (?:{bare})(?:,| or))"
            rf"(?=[ \t*_`\"'”]{{0,6}}(?:[\r\n}}(]|[.,;!](?!\d)|[-–—] \D|\Z)))"
        )
        self._live_label = _pattern(rf"{label}(?={_IS}(?:{_OPEN}|(?:{bare})(?![^\W_])|\Z))")
        self._label_before = _pattern(rf"{label}{_IS}\Z")
        self._label_in_sentence = _pattern(rf"{label}{_IS}[^\n]{{0,80}}:{_DECOR}\Z")
        self._left_open = _pattern(
            rf"{label}{_DECOR}(?::|\bis\b:?){_DECOR}(?:\[[^\]\n]{{0,8}}|\[\[[^\]\n]{{0,8}}\])?\Z"
        )
        self._final_label = _pattern(rf"\n[ *_#]{{0,12}}(?:my )?final {label}{_DECOR}:")
        self._reported = _pattern(rf"{_REPORTED}[:,]?{_DECOR}(?:(?:my |final ){{0,2}}{label}{_IS})?\Z")

    def defuse(self, text: str) -> str:
        """Break everything in a text that `read` could take for a conclusion."""
        text = self._live_label.sub(lambda found: found[0][0] + BREAK + found[0][1:], text)
        return self._double.sub(self._break_brackets, text)

    def _break_brackets(self, found: re.Match[str]) -> str:
        if not self._bracketed.fullmatch(_plain(found["double"])):
            return found[0]
        return re.sub(_OPEN, rf"\g<0>{BREAK}", found[0])

    def read(self, reply: str, *, cut_off: bool = False) -> str | None:
        """What the judge's concluding marker holds, which may not be on offer; None if it has no such marker.

        In a reply that was cut off, only a marker that is called final, or is the whole last line, concludes.
        """
        text = split_reasoning(reply)[0].strip()
        if self._left_open.search(text[-_REACH:]):
            return None
        markers = list(self._markers(text))
        # A final conclusion that cannot be read is not replaced by an earlier one.
        if not markers or self._final_label.search(text, markers[-1].end):
            return None
        own, set_apart = self._own(text, _unlisted(text, markers))
        if cut_off:
            final = own and _is_final(text, own[-1]) and not _REVISED.search(text, own[-1].end)
            return own[-1].value if final else None
        return _conclusion(text, own) if own else set_apart

    def _markers(self, text: str) -> Iterator[_Marker]:
        for found in deque(self._marker.finditer(text), maxlen=_MOST_MARKERS):
            form = str(found.lastgroup)
            value = _plain(found[form])
            if out_of := _OUT_OF.match(text, found.end()):
                value += f"/{out_of[1]}"
            if form == "bare" and "\n" in found[0] and not _ENDS_LINE.match(text, found.end()):
                continue  # A numbered list under a heading.
            if form != "double":
                yield _Marker(value, found.start(form), found.end(), labelled=True)
                continue
            before = _before(text, found.start(), 60)
            labelled = bool(self._label_before.search(before))
            # `x[[1]]` is code, and `[[1, 2]]` is a list.
            alone = self._bracketed.fullmatch(value) and not re.match(r"[a-z0-9\])]", before[-1:], re.ASCII)
            if labelled or (alone and not self._needs_label):
                yield _Marker(value, found.start(), found.end(), labelled)

    def _own(self, text: str, markers: list[_Marker]) -> tuple[list[_Marker], str | None]:
        """The markers in the judge's own voice, and a last resort: one set apart as the reply's last line."""
        spans = [found.span() for found in _QUOTATION.finditer(text)]
        own, set_apart = [], None
        for marker in markers:
            index = bisect_right(spans, (marker.start, len(text))) - 1
            quoted = index >= 0 and marker.start < spans[index][1]
            before = _before(text, spans[index][0] if quoted else marker.start)
            if _FIRST_PERSON.search(before):
                pass
            elif self._reported.search(before.rstrip("[")):
                continue
            elif quoted and not self._label_before.search(before):
                alone = _STARTS_LINE.search(before) and not before.rstrip().endswith((":", ">"))
                if alone and _ENDS_REPLY.match(text, marker.end):
                    set_apart = marker.value
                continue
            labelled = marker.labelled or bool(self._label_in_sentence.search(_sentence(text, marker)))
            # A criterion's own name, such as "first impression", supposes nothing.
            if _is_asserted(text, marker, self._label_before.sub("", _clause(text, marker).rstrip("["))):
                own.append(_Marker(marker.value, marker.start, marker.end, labelled))
        return own, set_apart


def _plain(value: str) -> str:
    return " ".join(re.sub(r"[*`\\\"']", "", value).strip("_ ").lower().split())


def _before(text: str, position: int, reach: int = _REACH) -> str:
    return text[max(0, position - reach) : position]


def _sentence(text: str, marker: _Marker) -> str:
    """The marker's sentence, up to the marker."""
    return _SENTENCE_END.split(_before(text, marker.start))[-1]


def _clause(text: str, marker: _Marker) -> str:
    return _TURN.split(_sentence(text, marker))[-1]


def _unlisted(text: str, markers: list[_Marker]) -> list[_Marker]:
    """Drop different markers that stand side by side, as in "[[A]], [[B]] or [[TIE]]"."""
    listed = set()
    for first, second in pairwise(markers):
        if first.value != second.value and _JOINED.fullmatch(text, first.end, second.start):
            listed |= {first, second}
    return [marker for marker in markers if marker not in listed]


def _is_asserted(text: str, marker: _Marker, clause: str) -> bool:
    if _REJECTED.search(clause) or _EXPLAINED.match(text, marker.end) or _LOSES.match(text, marker.end):
        return False
    closes = bool(_ENDS_REPLY.match(text, marker.end))
    if _SUPPOSED.search(clause):
        return closes and bool(_AFTER_REASON.search(clause))
    return marker.labelled or closes or not _HEDGED.search(clause)


def _is_final(text: str, marker: _Marker) -> bool:
    before = _before(text, marker.start)
    if _STARTS_LINE.search(before) and _ENDS_REPLY.match(text, marker.end):
        return True
    called_final = _FINAL.search(_SENTENCE_END.split(before.rstrip())[-1])
    return bool(marker.labelled and called_final and not _RETRACTED.match(text, marker.end))


def _conclusion(text: str, markers: list[_Marker]) -> str | None:
    """The last firm marker. Markers in passing count only if nothing contradicts them."""
    if any(_is_final(text, marker) for marker in markers):
        return next(m.value for m in reversed(markers) if _is_final(text, m) or _is_revised(text, m))
    passing: set[str] = set()
    for marker in reversed(markers):
        if marker.labelled or _is_revised(text, marker):
            return marker.value
        sentence = _sentence(text, marker)
        announced = _ANNOUNCED.search(sentence) or _FIRST_PERSON.search(sentence)
        if announced and _ENDS_LINE.match(text, marker.end) and not _HEDGED.search(_clause(text, marker)):
            return marker.value if passing <= {marker.value} else None
        if not _RETRACTED.match(text, marker.end):
            passing.add(marker.value)
    return passing.pop() if len(passing) == 1 else None


def _is_revised(text: str, marker: _Marker) -> bool:
    """Whether a change of mind comes shortly before the marker, and after any other."""
    return bool(_REVISED.search(_before(text, marker.start).rpartition("]")[2]))
