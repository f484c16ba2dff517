"""Rows such as Total or Accuracy, which a spreadsheet puts below its items, and which would count as items."""

import re
from collections.abc import Iterable, Iterator, Sequence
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
_SUMMARY = re.compile(rf"\W*(?:[a-z]+ ){{0,2}}{_WORD}(?:[ _][a-z]+){{0,2}}\W*", re.IGNORECASE)
_BARE = re.compile(rf"\W*{_WORD}\W*", re.IGNORECASE)
_DIGIT = re.compile(r"\d")
_TOTAL = re.compile(r"\W*(grand |sub)?total\W*", re.IGNORECASE)


def _refusal(place: str, name: str) -> InputError:
    return InputError(
        f"{place}: {quote(name)} looks like a summary of the other rows. "
        "Remove the row or, if it is an item, give it another name."
    )


def without_named_summary(records: Iterable[T], column: str, *, is_id: bool) -> Iterator[T]:
    """Refuses a summary by its name alone, where all other ids hold a digit, or all questions several words."""
    summary, others, stands_out = None, 0, True
    for record in records:
        if stands_out and isinstance(key := record[1].get(column), str):
            if _DIGIT.search(key) if is_id else " " in key and not _TOTAL.fullmatch(key):
                others += 1
            elif (_SUMMARY if is_id else _TOTAL).fullmatch(key.strip()[:50]):
                summary = summary or (record[0], key.strip())
            else:
                stands_out = False
        elif stands_out:
            others += 1
        yield record
    if summary and stands_out and others > 1:
        raise _refusal(*summary)


def refuse_summary(rows: Sequence[tuple[str, str, float | None]]) -> None:
    """Check the (place, id, value) of the closing rows. An item may be called "sum", so its value must tell too."""
    end = len(rows)
    while end and _SUMMARY.fullmatch(rows[end - 1][1][:50]):
        end -= 1
    end = min(end, len(rows) - 1)
    above = [value for _, _, value in rows[:end] if value is not None]
    if len(above) < 2:
        return
    is_numbered = all(_DIGIT.search(id) for _, id, _ in rows[:end])
    mean = fmean(above)
    figures = [sum(above), mean, 100 * mean, len(above), end]
    for place, id, value in rows[end:]:
        is_named, is_bare = _SUMMARY.fullmatch(id[:50]), _BARE.fullmatch(id)
        if value is None or not (is_named or (is_numbered and not _DIGIT.search(id))):
            continue
        is_new = value not in above
        spreads = [median(above), stdev(above), pstdev(above)] if is_named and is_new else []
        digits = len(f"{value:.6f}".rstrip("0").partition(".")[2])
        is_figure = any(abs(value - figure) < 0.51 / 10 ** max(digits, 1) for figure in figures + spreads)
        is_odd = is_new and (set(above) <= {0, 1} or (is_bare and not min(above) <= value <= max(above)))
        if (is_figure and (is_new or is_bare)) or (is_named and is_odd):
            raise _refusal(place, id)
