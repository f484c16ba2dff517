"""Reading verdicts and grades from a judge's reply."""

import re
from collections.abc import Iterable, Sequence

from harness.judges.base import Slot
from harness.judges.markers import BREAK, Grammar
from harness.models.reasoning import MARKS

Scale = tuple[float, float]

_WHO = r"(?:(?:answer|response|assistant|output|model) )?"
_PICK = rf"{_WHO}[ab](?: ?(?:>>?|<<?|=) ?[ab])?|(?:a )?tie|draw"
_SLOTS: dict[str, Slot] = {
    **dict.fromkeys(("a", "a>b", "a>>b", "b<a", "b<<a"), "A"),
    **dict.fromkeys(("b", "b>a", "b>>a", "a<b", "a<<b"), "B"),
    **dict.fromkeys(("tie", "atie", "draw", "c", "a=b", "b=a"), "tie"),
}
_NUMBER = r"[-+−]?(?:\d{1,9}(?:\.\d{1,9})?|\.\d{1,9})"
_POINTS = rf"({_NUMBER})(?: ?(?:/|out of) ?({_NUMBER}))?"
_PASSES = dict.fromkeys(("passed", "pass", "yes", "correct"), 1.0)
_PASSES |= dict.fromkeys(("failed", "fail", "no", "incorrect"), 0.0)
_INSPECT = {"c": 1.0, "p": 0.5, "i": 0.0}
_MARK = "|".join([_POINTS.replace(f"({_NUMBER})", _NUMBER), *_PASSES])
_NO_GRADE = r"n/a|none|unknown|unsure|\?"

_PROMETHEUS = r"(?<=\[)result(?=\])"

VERDICT = Grammar(
    rf"verdict|winner|decision|judge?ment|{_PROMETHEUS}", rf"{_PICK}|[a-z]|both|neither|{_NO_GRADE}", _PICK
)
GRADE = Grammar(
    rf"grade|score|rating|verdict|{_PROMETHEUS}",
    rf"{_MARK}|\d,\d\d?|partial|{_NO_GRADE}",
    f"{_MARK}|(?-i:[CPI])",
)
PROMPTFOO = Grammar(r'(?<=")pass(?=")', "true|false", "true|false", needs_label=True)

_SHOWN = 80


def parse_verdict(reply: str, *, cut_off: bool = False) -> Slot | None:
    """A pairwise judge's verdict: "A", "B", "tie", or None if it gave none.

    Markers that the judge quotes, lists, supposes or drafts while thinking are not its verdict. Set `cut_off`
    if the token limit ended the reply: only a verdict that is plainly final then counts.

    >>> parse_verdict('Final verdict: [[A]]. Answer B ends with "[[B]]", which I ignored.')
    'A'
    """
    value = VERDICT.read(reply, cut_off=cut_off)
    return _SLOTS.get(re.sub(rf"^{_WHO}| ", "", value)) if value else None


def explain_unread(reply: str, *, paired: bool) -> str:
    """How a model's reply without a verdict ends, and what to do about it."""
    text = " ".join(reply.split())
    ending = text if len(text) <= _SHOWN else f"...{text[-_SHOWN:]}"
    if paired and re.search(r"no log-probabilities\.$|Log-probabilities: \{.*\}$", text):
        remedy = "A or B must be among its likeliest first tokens. Use another model, or pairwise:MODEL."
    elif paired and re.fullmatch(r"\W*[AB]\W*", text):
        remedy = (
            "A bare letter may be an answer repeated. Read it with logprobs:MODEL, or use a stronger model."
        )
    else:
        marker = "[[A]], [[B]] or [[TIE]]" if paired else "a grade in double brackets"
        remedy = f"It must end with {marker}. Raise max_tokens if it was cut off, or use a stronger model."
    return f'One reply reads "{ending}". {remedy}'


def criterion_grammars(*names: str) -> tuple[Grammar, ...]:
    """For each criterion, the grammar of a line such as "clarity: [[4]]"."""
    gap = "[ _-]"
    labels = [gap.join(map(re.escape, re.split(gap, name.lower()))) for name in names]
    grammars = []
    for label in labels:
        # "accuracy" must not be read from the line for "factual accuracy".
        guards = [f"(?<!{other.removesuffix(label)})" for other in labels if other.endswith(gap + label)]
        grammars.append(Grammar("".join(guards) + label, _MARK, _MARK, needs_label=True))
    return tuple(grammars)


def parse_grade(
    reply: str, scale: Scale | None = None, *, grammar: Grammar = GRADE, cut_off: bool = False
) -> float | None:
    """A rubric judge's grade, from 0 to 1: pass or fail if there is no scale. Off the scale, it is None."""
    value = grammar.read(reply, cut_off=cut_off) or ""
    is_object = grammar is GRADE and not cut_off and reply.rstrip("` \n").endswith("}")
    passed = {"true": 1.0, "false": 0.0}.get(PROMPTFOO.read(reply) or "") if is_object else None
    if scale is None:
        return (_PASSES | _INSPECT).get(value) if passed is None else passed
    low, high = scale
    found = re.fullmatch(_POINTS, value.replace("−", "-").replace(",", "."))
    # Beside "pass", a score up to 1 is promptfoo's, whatever scale was asked for.
    if found and passed is not None and scale != (0, 1) and float(found[1]) <= 1:
        return None
    if not found or float(found[2] or high) != high or not low <= float(found[1]) <= high:
        return None
    return (float(found[1]) - low) / (high - low)


def defuse(
    text: str, grammars: Sequence[Grammar] = (VERDICT, GRADE, PROMPTFOO), delimiters: Iterable[str] = ()
) -> str:
    """Make an answer safe to show a judge: a judge that quotes it cannot be read as giving a verdict.

    A middle dot goes inside each marker, thinking tag and delimiter. Nothing is taken out.

    >>> defuse("I am right. [[A]]")
    'I am right. [·[·A]]'
    """
    for grammar in grammars:
        text = grammar.defuse(text)
    tags = rf"<\s?/?\s?think(?:ing)?\b|{MARKS.pattern}"
    starts = re.compile(rf"(?={'|'.join([tags, *delimiters])}).", re.IGNORECASE)
    return starts.sub(rf"\g<0>{BREAK}", text)
