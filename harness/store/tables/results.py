"""Tables of recorded replies and of scores."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.records import Item
from harness.store.tables.cells import has_decimal_commas, quote, to_score
from harness.store.tables.columns import DEFAULTS, TableOptions
from harness.store.tables.items import read_input
from harness.store.tables.rows import Row, Table

FAILED = ("error", "filtered", "unreadable")
SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average")


@dataclass(frozen=True, slots=True)
class ReplyRow:
    place: str
    id: str | None
    input: str | None
    output: str | None
    """None is a failed call; "" is an empty reply."""


@dataclass(frozen=True, slots=True)
class ScoreRow:
    place: str
    id: str
    score: float | None
    """None is a failure."""
    cluster: str | None
    input: str | None
    output: str | None
    metadata: dict[str, Any]


def read_question(row: Row) -> str:
    """The input as one text, equal to the `question` of an item with the same cell."""
    value = read_input(row)
    return value if isinstance(value, str) else Item(input=value).question


def read_replies(path: str | Path, options: TableOptions = DEFAULTS) -> list[ReplyRow]:
    table = Table(path, options, ["output"], ["id", "input", "status"])
    if "input" not in table.columns:
        table.require("id")
    has_id = "id" in table.columns
    return [
        ReplyRow(
            row.place,
            row.filled("id") if has_id else None,
            read_question(row) if not has_id or row.optional("input") else None,
            row.raw("output") if row.text("status").lower() in ("", "ok") else None,
        )
        for row in table
    ]


def read_scores(path: str | Path, options: TableOptions = DEFAULTS) -> list[ScoreRow]:
    table = Table(
        path, options, ["id", "score"], ["cluster", "input", "output", "status", "sample", "metadata"]
    )
    scores, marked = [], []
    for row in table:
        failed = row.text("status").lower() in FAILED
        text = "" if failed else row.text("score")
        if "," in text or "." in text:
            marked.append((text, row.place))
        output = row.raw("output")
        scores.append(
            ScoreRow(
                row.place,
                row.filled("id"),
                to_score(text, row.place) if text else None,
                row.optional("cluster"),
                read_question(row) if row.optional("input") else None,
                None if failed and not output else output,
                row.metadata(),
            )
        )
    has_decimal_commas(marked)
    if "sample" not in table.columns:
        _refuse_summary(scores)
    return scores


def _refuse_summary(rows: list[ScoreRow]) -> None:
    """A closing total would count as an item. An item may be called "sum", so its value is checked too."""
    last, above = rows[-1], [row.score for row in rows[:-1] if row.score is not None]
    if last.id.lower().rstrip(":") not in SUMMARIES or last.score is None or len(above) < 2:
        return
    if min(abs(last.score - sum(above)), abs(last.score - sum(above) / len(above))) < 0.051:
        raise InputError(
            f"{last.place}: {quote(last.id)} looks like a summary of the rows above. "
            "Remove the row or, if it is an item, move it up."
        )
