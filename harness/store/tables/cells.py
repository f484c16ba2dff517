"""What a cell's text means: a number, a score or a winner. Also the guard against formulas."""

import json
import math
import re
import shlex
from collections.abc import Callable, Iterable
from typing import Any, Literal

from harness.errors import InputError

Side = Literal["a", "b", "tie"]

WORDS = dict.fromkeys(("true", "pass", "passed", "yes", "correct"), 1.0) | dict.fromkeys(
    ("false", "fail", "failed", "no", "incorrect"), 0.0
)
WINNERS: dict[str, Side] = {"a": "a", "b": "b", "tie": "tie", "model_a": "a", "model_b": "b"}
_WINNER = re.compile(
    r"(?:(?:model|output|response|answer|assistant|system)_?)?\(?(?:(?P<a>a|1|1\.0)|(?P<b>b|2|2\.0))\)?"
    r"|(?P<a_>a>>?b|b<<?a)|(?P<b_>b>>?a|a<<?b)|(?P<tie>a=b|b=a|draw|equal|both_?bad|tie_?\(.*)"
)
_GAP = re.compile(r"n/?a|<na>|-?nan|null|none|#(n/a|div/0!|value!|ref!|num!|name\?|null!)", re.IGNORECASE)

MAX_SCORE = 1e50
"""In size. Sums of the powers of larger ones overflow."""

NUMBER = re.compile(r"[+\-−]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?(?:\s?%)?")
_GROUPED = re.compile(r"[+\-−]?[1-9][0-9]{0,2}([,. \xa0\u202f'’])[0-9]{3}(?:\1[0-9]{3})*(?!\1)([.,])[0-9]+")
_THOUSANDS = re.compile(r"[+\-−]?[1-9][0-9]{0,2},[0-9]{3}(?:\s?%)?")
_PLAIN_NUMBER = re.compile(r"[+-]?[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")
_FORMULA = re.compile(r"'*(?:[\t\r]|[\s\x00]*[=+\-@＝＋－＠])")


class Formatted(str):
    """A workbook's number or date as it is stored. `shown()` gives it as the cell's format does."""

    shown: Callable[[], str]
    is_percent: Callable[[], bool]


def plain(value: Any) -> Any:
    """A value that a log can hold. NaN is how pandas writes a gap."""
    if isinstance(value, float):
        return None if math.isnan(value) else value if math.isfinite(value) else str(value)
    if isinstance(value, dict):
        return {key: plain(child) for key, child in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(child) for child in value]
    return value if value is None or isinstance(value, int) else str(value)


def as_text(value: Any) -> str | None:
    if isinstance(value, str):
        return str(value)
    value = plain(value)
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def as_shown(value: Any) -> str | None:
    """The text that a person sees in the cell."""
    return value.shown() if isinstance(value, Formatted) else as_text(value)


def is_gap(text: str) -> bool:
    """Whether it is how R, pandas or a spreadsheet writes a missing value."""
    return _GAP.fullmatch(text) is not None


def quote(text: str) -> str:
    """A user's text, short and free of control characters, for a message."""
    return json.dumps(text if len(text) <= 60 else text[:57] + "...", ensure_ascii=False)


def has_decimal_commas(cells: Iterable[tuple[str, str]]) -> bool:
    """Decide for a whole column of (text, place) whether its commas are decimal marks. Refuses mixed scales too."""
    seen: dict[str, tuple[str, str]] = {}
    numbers = []
    for text, place in cells:
        if NUMBER.fullmatch(text):
            numbers.append((text, place))
        if grouped := _GROUPED.fullmatch(text):
            seen.setdefault("point" if grouped[2] == "." else "comma", (text, place))
        elif ("," in text or "." in text) and NUMBER.fullmatch(text):
            mark = "point" if "." in text else "unsure" if _THOUSANDS.fullmatch(text) else "comma"
            seen.setdefault(mark, (text, place))
    if "unsure" in seen and "comma" not in seen:
        text, place = seen["unsure"]
        raise InputError(
            f"{place}: the comma in {quote(text)} could mark decimals or thousands. "
            f"Write {text.replace(',', '.')} or {text.replace(',', '')}."
        )
    if "comma" in seen and "point" in seen:
        (text, place), (other, other_place) = seen["comma"], seen["point"]
        raise InputError(
            f"{place}: {quote(text)} has a decimal comma, but {quote(other)} ({other_place}) has a point. "
            "Use one of the two throughout."
        )
    _refuse_mixed_scales(numbers)
    return "comma" in seen


def _refuse_mixed_scales(numbers: list[tuple[str, str]]) -> None:
    def is_percent(text: str) -> bool:
        return text.is_percent() if isinstance(text, Formatted) else text.endswith("%")

    large = next(
        (cell for cell in numbers if abs(number_value(cell[0])) > 1 and not is_percent(cell[0])), None
    )
    if large and (percent := next((cell for cell in numbers if is_percent(cell[0])), None)):
        shown = percent[0] if percent[0].endswith("%") else f"{100 * number_value(percent[0]):g}%"
        raise InputError(
            f"{large[1]}: {quote(large[0])} has no percent sign, but {quote(shown)} ({percent[1]}) has one. "
            "Give them all one, or none."
        )


def number_value(text: str) -> float:
    return float(text.rstrip("%").replace(",", ".").replace("−", "-"))


def to_number(text: str, place: str, expected: str) -> float:
    """A finite number, from a column that has passed `has_decimal_commas`."""
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    if NUMBER.fullmatch(text):
        value = number_value(text)
        if math.isfinite(value):
            return value / 100 if text.endswith("%") else value
    raise InputError(f"{place}: {quote(text)} is not {expected}.")


def value_flag(theirs: str, ours: str) -> str:
    return (
        f"--value {shlex.quote(f'{theirs}={ours}')}"
        if theirs.isprintable() and len(theirs) < 60
        else f"--value THEIRS={ours}"
    )


def to_score(text: str, place: str) -> float:
    """A score, from a column that has passed `has_decimal_commas`."""
    if text.lower() in WORDS:
        return WORDS[text.lower()]
    try:
        score = to_number(text, place, "a score")
    except InputError as error:
        raise InputError(
            f"{error} Use a number, true/false, pass/fail or yes/no, or leave it empty if there is none. "
            f"Or say what it means, as in {value_flag(text, '1')} or, for a failure, {value_flag(text, '')}"
        ) from None
    if abs(score) > MAX_SCORE:
        raise InputError(f"{place}: {quote(text)} is too large a score. Rescale it to {MAX_SCORE:g} or less.")
    return score


def parse_score(text: str, place: str) -> float:
    """One score: a finite number, or a word such as TRUE or fail."""
    has_decimal_commas([(text.strip(), place)])
    return to_score(text.strip(), place)


def winner_of(text: str) -> Side | None:
    word = re.sub(r" ?([<>=]+) ?", r"\1", text.strip().strip("[]").lower()).replace(" ", "_")
    match = _WINNER.fullmatch(word)
    return WINNERS.get((match.lastgroup or "").rstrip("_") if match else word)


def parse_winner(text: str, place: str) -> Side:
    """One winner: a, b or tie, also spelt 1, model_a, output_2, A>B, "tie (...)" and the like."""
    if winner := winner_of(text):
        return winner
    if text == "0":
        raise InputError(
            f'{place}: "0" could be the first answer or a tie. Add --value 0=a --value 1=b, or --value 0=tie'
        )
    raise InputError(
        f"{place}: {quote(text)} is not a winner. Use a, b or tie, or leave it empty. "
        f"Or say which it is, as in {value_flag(text, 'a')}"
    )


def guard(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if not _FORMULA.match(text) or _PLAIN_NUMBER.fullmatch(text):
        return text
    # Doubled before text with its own apostrophe, so that a user's quoted '-' never looks guarded.
    return ("''" if "'" in text else "'") + text


def unguard(text: str) -> str:
    """Undo `guard`, and leave any other text alone."""
    if text.startswith("'"):
        for original in (text[1:], text[2:]):
            if guard(original) == text:
                return original
    return text
