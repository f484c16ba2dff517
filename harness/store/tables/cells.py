"""What a cell's text means: a number, a score or a winner. Also the guard against formulas."""

import json
import math
import re
from collections.abc import Iterable
from typing import Literal

from harness.errors import InputError

Side = Literal["a", "b", "tie"]

WORDS = dict.fromkeys(("true", "pass", "passed", "yes", "correct"), 1.0) | dict.fromkeys(
    ("false", "fail", "failed", "no", "incorrect"), 0.0
)
WINNERS: dict[str, Side] = {"a": "a", "b": "b", "tie": "tie", "model_a": "a", "model_b": "b"}

MAX_SCORE = 1e50
"""In size. Sums of the powers of larger ones overflow."""

NUMBER = re.compile(r"[+\-−]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?(?:\s?%)?")
_GROUPED = re.compile(r"[+\-−]?[1-9][0-9]{0,2}([,. \xa0\u202f'’])[0-9]{3}(?:\1[0-9]{3})*(?!\1)([.,])[0-9]+")
_THOUSANDS = re.compile(r"[+\-−]?[1-9][0-9]{0,2},[0-9]{3}(?:\s?%)?")
_PLAIN_NUMBER = re.compile(r"[+-]?[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")
_FORMULA = re.compile(r"'*(?:[\t\r]|[\s\x00]*[=+\-@＝＋－＠])")


def quote(text: str) -> str:
    """A user's text, short and free of control characters, for a message."""
    return json.dumps(text if len(text) <= 60 else text[:57] + "...", ensure_ascii=False)


def has_decimal_commas(cells: Iterable[tuple[str, str]]) -> bool:
    """Decide for a whole column of (text, place) whether its commas are decimal marks."""
    seen: dict[str, tuple[str, str]] = {}
    for text, place in cells:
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
    return "comma" in seen


def to_number(text: str, place: str, expected: str) -> float:
    """A finite number, from a column that has passed `has_decimal_commas`."""
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    if NUMBER.fullmatch(text):
        value = float(text.rstrip("%").replace(",", ".").replace("−", "-"))
        if math.isfinite(value):
            return value / 100 if text.endswith("%") else value
    raise InputError(f"{place}: {quote(text)} is not {expected}.")


def to_score(text: str, place: str) -> float:
    """A score, from a column that has passed `has_decimal_commas`."""
    if text.lower() in WORDS:
        return WORDS[text.lower()]
    score = to_number(
        text,
        place,
        "a score. Use a number, true/false, pass/fail or yes/no, or leave it empty if there is none",
    )
    if abs(score) > MAX_SCORE:
        raise InputError(f"{place}: {quote(text)} is too large a score. Rescale it to {MAX_SCORE:g} or less.")
    return score


def parse_score(text: str, place: str) -> float:
    """One score: a finite number, or a word such as TRUE or fail."""
    has_decimal_commas([(text.strip(), place)])
    return to_score(text.strip(), place)


def winner_of(text: str) -> Side | None:
    word = text.strip().lower().replace(" ", "_")
    return "tie" if word.startswith(("tie_(", "tie(")) else WINNERS.get(word)


def parse_winner(text: str, place: str) -> Side:
    """One winner: a, b or tie, also spelt model_a, model_b or "tie (...)"."""
    if winner := winner_of(text):
        return winner
    raise InputError(f"{place}: {quote(text)} is not a winner. Use a, b or tie, or leave it empty.")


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
