"""Rows such as Total or Accuracy, which a spreadsheet puts below its items, and which would count as items."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import fmean, median, pstdev, stdev
from typing import Any, TypeVar

from harness.errors import InputError
from harness.store.tables.cells import quote

T = TypeVar("T", bound=tuple[str, dict[str, Any]])

_WORD = (
    r"(?:(?:sub|grand ?)?totals?|totale|sum|summe|summary|gesamt|mean|average|avg|mittelwert|moyenne|promedio"
    r"|median|count|accuracy|overall|rate|percent|percentage|min|max|minimum|maximum|std|stdev|sd|stderr"
    r"|deviation|agreement|passed|failed|correct|合计|总计|平均|合計)"
)
_ASIDE = r"(?: [(\[][^()]*[)\]]|\W+n ?= ?\d+)?\W*"
"""As in "Total (3 items)" or "Mean, n=3"."""
_SUMMARY = re.compile(rf"\W*(?:[a-z]+ ){{0,2}}{_WORD}(?:[ _][a-z]+){{0,2}}{_ASIDE}", re.IGNORECASE)
_BARE = re.compile(rf"\W*{_WORD}{_ASIDE}", re.IGNORECASE)
_DIGIT = re.compile(r"\d")
_TOTAL = re.compile(rf"\W*(grand |sub)?total{_ASIDE}", re.IGNORECASE)
_MOST_UNNAMED = 5
"""How many closing rows are looked at, beside those whose id names a summary."""


def _refusal(place: str, name: str) -> InputError:
    return InputError(
        f"{place}: {quote(name)} looks like a summary of the other rows. "
        "Remove the row or, if it is an item, give it another name."
    )


def without_named_summary(records: Iterable[T], column: str, *, is_id: bool) -> Iterator[T]:
    """Refuses a summary by its name alone, where all other ids hold a digit, or all questions several words."""
    summary, others, stands_out = None, 0, True
    for record in records:
        place, cells = record
        if stands_out and not (summary and _is_note(cells)):
            key = str(cells.get(column)).strip()
            if (_SUMMARY if is_id and not _DIGIT.search(key) else _TOTAL).fullmatch(key[:50]):
                summary = summary or (place, key)
            elif _DIGIT.search(key) if is_id else " " in key:
                others += 1
                # Among the questions, "Total" may be a word to translate.
                summary = summary if is_id else None
            else:
                stands_out = False
        yield record
    if summary and stands_out and others > 1:
        raise _refusal(*summary)


def _is_note(cells: dict[str, Any]) -> bool:
    return sum(cell not in (None, "") for cell in cells.values()) == 1 < len(cells)


def summary_word(cells: Iterable[Any]) -> str | None:
    """The first cell that is just a word such as Total."""
    return next((c for c in cells if isinstance(c, str) and len(c) < 50 and _BARE.fullmatch(c)), None)


def refuse_summary(
    rows: Sequence[tuple[str, str, float | None]], word: Callable[[int], str | None] = lambda _: None
) -> None:
    """Check the (place, id, value) of the closing rows. An item may be called "sum", so its value must tell too.

    `word` gives the `summary_word` among the other cells of the row at an index.
    """
    valued = [(index, place, id, value) for index, (place, id, value) in enumerate(rows) if value is not None]
    end = len(valued)
    while end and (
        _SUMMARY.fullmatch(valued[end - 1][2][:50])
        or (len(valued) - end < _MOST_UNNAMED and _own_word(word, valued[end - 1][0]))
    ):
        end -= 1
    numbered = next((n for n, row in enumerate(valued) if not _DIGIT.search(row[2])), len(valued))
    end = numbered if max(end - _MOST_UNNAMED, 2) <= numbered < end else min(end, len(valued) - 1)
    above = [value for *_, value in valued[:end]]
    if len(above) < 2:
        return
    mean = fmean(above)
    figures = [sum(above), mean, 100 * mean, len(above), valued[end][0]]
    seen = set(above)
    for index, place, id, value in valued[end:]:
        is_named, is_bare = _SUMMARY.fullmatch(id[:50]), _BARE.fullmatch(id[:50])
        is_new = value not in seen and value not in (0, 1)
        digits = len(f"{value:.6f}".rstrip("0").partition(".")[2])
        own = [*figures, median(above), stdev(above), pstdev(above)] if is_named and is_new else figures
        is_figure = any(abs(value - figure) < 0.51 / 10 ** max(digits, 1) for figure in own)
        is_odd = is_new and (seen <= {0, 1} or (is_bare and not min(seen) <= value <= max(seen)))
        stands_out = is_named or (numbered >= end and not _DIGIT.search(id))
        if (stands_out and is_figure and (is_new or is_bare)) or (is_named and is_odd):
            raise _refusal(place, id)
        if is_figure and (name := _own_word(word, index)) and (is_new or _TOTAL.fullmatch(name)):
            raise _refusal(place, name)


def _own_word(word: Callable[[int], str | None], index: int) -> str | None:
    """A word that an earlier row has too, such as "passed", describes an item."""
    name = word(index)
    return name if name and name not in map(word, range(index)) else None
