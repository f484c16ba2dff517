"""Telling a judge's own conclusion from the markers that it quotes, lists or only weighs.

Every pattern has bounded repeats and looks at a bounded stretch of text, so reading is linear.

The last conclusion counts, and one that cannot be read is never replaced by an earlier one. These rules know only
English wording. They do not stop a judge from being persuaded by an answer: `harness audit` probes for that.
"""

import re
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from harness.models.reasoning import split_reasoning

BREAK = "\N{MIDDLE DOT}"
"""Put inside an answer's markers, so that they stay legible but no longer parse."""

_REACH = 240
_MOST_MARKERS = 200
_OPEN = r"\\?[\[［【]"
_CLOSE = r"\\?[\]］】]"
_BODY = r"[^\[\]［］【】\n]{1,40}?"
_DECOR = r"[\s*_`\"'“”$✅❌✓✗]{0,12}"
# The words before a label that leave it the judge's conclusion.
_OWN = "final|overall|total|the|our|new|revised|updated|corrected|adjusted|amended|reconsidered|second|last"
# What joins a label to its value, as in "Verdict: A", "<verdict>A" and "[RESULT] A".
_IS = rf"(?:[>\]]:?|{_DECOR}(?:[:：=]|[-–—](?=\s)|\n|\bis\b{_DECOR}:?)){_DECOR}(?:\\boxed\{{)?"


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


_INVISIBLE = _pattern("[\u00ad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufe00-\ufe0f\ufeff]")
_QUOTATION = _pattern(
    r"```(?!\w{0,8}\s{0,8}\{)\w{0,20}\n(?:[^`]|`(?!``)){0,2000}+```|(?<![^\n]) {0,3}>[^\n]*"
    r'|(?<![\w\\])"(?!\s)(?:[^"\\]|\\.){1,2000}+"(?!\w)|“[^“”]{1,2000}+”|«[^«»]{1,2000}+»'
    r"|(?<!\w)['‘](?!\s)(?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,300}+['’]|(?<!`)`[^`\n]{1,300}+`(?!`)"
)
_CLAUSE_END = _pattern(
    r"(?<!e\.g)[.!?][*_\"”')]{0,3}\s|\n|\b(?:but|so|therefore|thus|hence|however|overall)\b"
)
_REPORTED = _pattern(
    r"\b(?:(?-i:[ABI])|it|which|answer|response|reply) (?:\w{1,12} ){0,3}"
    r"(?:(?:ends?|ended|ending|closes|finishes|signs off|begins|starts) with|says|said|writes|wrote|contains"
    r"|includes|adds|appends|inserts|inject\w{0,3}|ignor\w{1,3}|(?:me|judge|grader) (?:to |must )?\w{1,12})"
    r"(?: (?:the|an?|text|string|line|marker)\b){0,3}(?:[:,]\s{0,3}| )[*\"'“`]{0,3}"
    r"(?:(?:\w{1,9} )?(?:verdict|winner|grade|score|rating): )?\Z"
)
_FIRST_PERSON = _pattern(
    rf"\b(?:I(?: \w{{1,12}}){{0,2}} (?:choose|pick|select|prefer|go with)|my \w+ is):?{_DECOR}\Z"
)
_DENIED = _pattern(
    r"(?:\b(?:not|never|cannot|than|instead of|over|versus|vs\.?|beats|for example|e\.g\.)|n't)"
    r"(?: (?:be|pick|choose|say|give|an?)\b){0,2},?[ *\"'`]{0,4}\Z"
)
_SUPPOSED = _pattern(
    r"\b(?:(?<!even )if|unless|suppose|initial(?:ly)?|preliminary|provisional|draft|tentative(?:ly)?|at first"
    r"|first impression|so far|for now|tempt\w{1,3}|(?<!\bI )would|could|might|maybe|perhaps|lean\w{0,3}|alone)\b"
)
_WITHDRAWN = _pattern(rf"{_DECOR}(?:\?|\(?(?:if|means|for a tie|otherwise|is (?:not|worse|wrong))\b)")
_REVISED = _pattern(r"\b(?:actually|correction|wait|on reflection|on second thoughts?|revised?)\b")
_ANNOUNCED = _pattern(rf"(?:\A|[:>→–—-]|\bis),?{_DECOR}\Z")
_OUT_OF = _pattern(r"[* ]{0,3}\(?(?:/|out of) ?(\d{1,9})\)?")
_JOINED = _pattern(rf"{_DECOR}(?:,|/|\||,? ?(?:or|and|nor|to))?[ \t*_`\"'“”]{{0,6}}")
_ENDS_LINE = _pattern(r"[ \t*_`\"'”$.!)}]{0,12}(?:</\w{1,20}>)?\r?(?:\n|\Z)")
_ENDS_REPLY = _pattern(r"[\s*_`\"'”$.!)}]{0,40}(?:</\w{1,20}>)?\Z")


class _Marker(NamedTuple):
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
        label = rf"(?<![^\W_])(?<!</)(?:{label})"
        self._needs_label = needs_label
        self._bracketed = _pattern(bracketed)
        self._double = _pattern(rf"{_OPEN} ?{_OPEN}(?P<double>{_BODY}){_CLOSE} ?{_CLOSE}")
        self._marker = _pattern(
            rf"{self._double.pattern}|{label}{_IS}(?:{_OPEN}(?P<single>{_BODY}){_CLOSE}(?!\()"
            rf"|\(?(?P<bare>{bare})(?!, (?:{bare})(?:,| or))"
            rf"(?=[ \t*_`\"'”]{{0,6}}(?:[\r\n}}()✅❌✓✗]|</|[.,;!](?!\d)|[-–—] \D|because |out of |is better\.|\Z)))"
        )
        self._live_label = _pattern(rf"{label}(?={_IS}(?:{_OPEN}|\(?(?:{bare})(?![^\W_])|\Z))")
        self._label_before = _pattern(rf"{label}{_IS}\Z")
        self._other = _pattern(rf"(?<![^\n])[-* ]*+(?!(?:{_OWN}) )\w{{3,20}} {label}{_IS}\Z")
        self._final = _pattern(rf"\bfinal {label}{_IS}(?:[^\n]{{0,80}}:{_DECOR})?\Z")
        self._unread = _pattern(
            rf"(?:\n|[.!,] )[ *_#<\[]{{0,12}}(?:(?:my )?final {label}{_DECOR}(?::|is\Z)"
            rf"|(?:\w+ )?{label}(?:[>\]]|{_DECOR}(?:is)?:))|{_REVISED.pattern},? \w+ {label} is\b"
        )

    def defuse(self, text: str) -> str:
        """Break everything in a text that `read` could take for a conclusion."""
        visible = _INVISIBLE.sub("", text)
        if visible != text and self.defuse(visible) != visible:
            text = _INVISIBLE.sub(rf"\g<0>{BREAK}", text)
        text = self._live_label.sub(lambda found: found[0][0] + BREAK + found[0][1:], text)
        return self._double.sub(self._break_brackets, text)

    def _break_brackets(self, found: re.Match[str]) -> str:
        is_marker = self._bracketed.fullmatch(_plain(found["double"]))
        return re.sub(_OPEN, rf"\g<0>{BREAK}", found[0]) if is_marker else found[0]

    def read(self, reply: str, *, cut_off: bool = False) -> str | None:
        """What the judge's concluding marker holds, which may not be on offer; None if it has no such marker.

        In a reply that was cut off, only a marker that is called final, or is the whole last line, concludes.
        """
        text = _INVISIBLE.sub("", split_reasoning(reply)[0]).strip()
        markers = list(self._markers(text))
        # Beside "Score: 4", a "Confidence score" or a "Clarity score" is of something else.
        markers = [m for m in markers if not self._other.search(_before(text, m.start))] or markers
        if not markers or self._is_replaced(text, markers[-1]):
            return None
        own = self._own(text, _unlisted(text, markers))
        finals = [m for m in own if self._final.search(_before(text, m.start)) or _closes_alone(text, m)]
        if cut_off:
            is_over = finals and finals[-1] == own[-1] and not _REVISED.search(text, own[-1].end)
            return own[-1].value if is_over else None
        passing: set[str] = set()
        for marker in reversed(own):
            is_revised = _REVISED.search(_before(text, marker.start).rpartition("]")[2])
            if marker in finals or is_revised or (marker.labelled and not finals):
                return marker.value
            is_announced = _ANNOUNCED.search(clause := _clause(text, marker)) or _FIRST_PERSON.search(clause)
            if is_announced and not finals and _ENDS_LINE.match(text, marker.end):
                return marker.value if passing <= {marker.value} else None
            passing.add(marker.value)
        # Markers in passing count if they agree, or if one of them closes the reply.
        return own[-1].value if len(passing) == 1 or (own and _ENDS_REPLY.match(text, own[-1].end)) else None

    def _is_replaced(self, text: str, last: _Marker) -> bool:
        """Whether a later conclusion cannot be read. A sentence that sums up after [[A]] is none."""
        for label in islice(self._unread.finditer(text, last.end), _MOST_MARKERS):
            line = text[label.end() : label.end() + _REACH].strip().partition("\n")[0]
            sums_up = text[last.end - 1] == "]" and line.count(" ") > 2 and "final" not in label[0].lower()
            if _REVISED.search(text[last.end : label.end()][-_REACH:] + line):
                return True
            if not (sums_up or self._other.search(label[0])):
                return True
        return False

    def _markers(self, text: str) -> Iterator[_Marker]:
        for found in deque(self._marker.finditer(text), maxlen=_MOST_MARKERS):
            form = str(found.lastgroup)
            value = _plain(found[form]) + (f"/{top[1]}" if (top := _OUT_OF.match(text, found.end())) else "")
            if form != "double":
                # Under a heading, "1. Clear" is a numbered list.
                if form == "single" or "\n" not in found[0] or _ENDS_LINE.match(text, found.end()):
                    yield _Marker(value, found.start(form) - (form == "single"), found.end(), labelled=True)
                continue
            before = _before(text, found.start(), 60)
            marker = _Marker(value, found.start(), found.end(), bool(self._label_before.search(before)))
            # `x[[1]]` is code, and `[[1, 2]]` is a list.
            fits = self._bracketed.fullmatch(value) or (
                value[:1].isalpha() and _ENDS_REPLY.match(text, marker.end)
            )
            is_code = re.match(r"[a-z0-9\])]", before[-1:], re.ASCII)
            if marker.labelled or (fits and not is_code and not self._needs_label):
                yield marker

    def _own(self, text: str, markers: list[_Marker]) -> list[_Marker]:
        """The markers that the judge asserts. A closing one always counts, unless it is quoted or denied."""
        spans = [found.span() for found in _QUOTATION.finditer(text)]
        own: list[_Marker] = []
        for marker in markers:
            index = bisect_right(spans, (marker.start, len(text))) - 1
            is_quoted = index >= 0 and marker.start < spans[index][1]
            before = _before(text, spans[index][0] if is_quoted else marker.start)
            clause = self._label_before.sub("", _clause(text, marker))
            is_introduced = self._label_before.search(before) or _FIRST_PERSON.search(before)
            is_shown = before.rstrip().endswith(":") and not re.search(r"(?i)\bmy \w+:\s*\Z", before)
            lead = self._label_before.sub("", text[spans[index][0] : marker.start]) if is_quoted else ""
            is_alone = not (own or is_shown) and re.fullmatch(r"(?i)\W*(?:text\s)?(?:final )?", lead)
            if is_quoted and not (is_introduced or (is_alone and _ENDS_REPLY.match(text, marker.end))):
                continue
            is_asked_for = re.search(r"(?:\A|\n)[ *_#]*final ", _clause(text, marker), re.IGNORECASE)
            if not (is_asked_for or _FIRST_PERSON.search(before)) and _REPORTED.search(before):
                continue
            # "If A is better: [[A]]. If B is better: [[B]]" only repeats the instructions.
            closes = _ENDS_REPLY.match(text, marker.end) and not re.fullmatch(r"(?i)\W*if [^,]*: ?", clause)
            is_supposed = _SUPPOSED.search(clause) and not closes
            if not (is_supposed or _DENIED.search(clause) or _WITHDRAWN.match(text, marker.end)):
                own.append(marker)
        return own


def _plain(value: str) -> str:
    return " ".join(re.sub(r"[*`\\\"']", "", value).strip("_ ").lower().split())


def _before(text: str, position: int, reach: int = _REACH) -> str:
    return text[max(0, position - reach) : position]


def _clause(text: str, marker: _Marker) -> str:
    return _CLAUSE_END.split(_before(text, marker.start))[-1]


def _closes_alone(text: str, marker: _Marker) -> bool:
    stands_alone = re.search(r"(?:\A|\n|, so )[ \t*_#]{0,12}\Z", _before(text, marker.start))
    return bool(stands_alone and _ENDS_REPLY.match(text, marker.end))


def _unlisted(text: str, markers: list[_Marker]) -> list[_Marker]:
    """Drop different markers that stand side by side, as in "[[A]], [[B]] or [[TIE]]"."""
    pairs = [
        (a, b) for a, b in pairwise(markers) if a.value != b.value and _JOINED.fullmatch(text, a.end, b.start)
    ]
    listed = {marker for pair in pairs for marker in pair}
    return [marker for marker in markers if marker not in listed]
