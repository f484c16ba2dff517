"""Tables of recorded replies and of scores."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

from harness.errors import InputError
from harness.records import Item
from harness.store.tables.cells import has_decimal_commas, quote, to_score
from harness.store.tables.columns import DEFAULTS, TableOptions, canonical
from harness.store.tables.items import read_input
from harness.store.tables.rows import Row, Table
from harness.store.text import notice

FAILED = ("error", "filtered", "unreadable")
SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average")
_JUDGE = re.compile(r"judge(_.+|\d+)?")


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
    judges: Mapping[str, float | None] = field(default_factory=dict)
    """Recorded judges' grades by column, if those stand in place of a score. The score is then their mean."""
    human: str | None = None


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
    optional = ["score", "judge", "human", "cluster", "input", "output", "status", "sample", "metadata"]
    table = Table(path, options, ["id"], optional)
    judges = _judge_columns(table)
    graded = judges or {"score": table.columns["score"]}
    # Beside a score, these two stay metadata as well.
    human = table.columns.get("human") if judges else table.columns.pop("human", None)
    scores, marked = [], defaultdict(list)
    for row in table:
        failed = row.text("status").lower() in FAILED
        cells, grades = Row(row.place, row.cells, graded | ({"human": human} if human else {})), {}
        for name in graded:
            place = f"{row.place}, {name}" if judges else row.place
            text = "" if failed else (cells.optional(name) or "") if judges else cells.text(name)
            if "," in text or "." in text:
                marked[name].append((text, place))
            try:
                grades[name] = to_score(text, place) if text else None
            except InputError as error:
                hint = (
                    " If this column holds no judge's grades, give it a name that does not begin with judge."
                )
                raise InputError(f"{error}{hint * bool(judges)}") from None
        read, output = [grade for grade in grades.values() if grade is not None], row.raw("output")
        scores.append(
            ScoreRow(
                row.place,
                row.filled("id"),
                fmean(read) if len(read) == len(grades) else None,
                row.optional("cluster"),
                read_question(row) if row.optional("input") else None,
                None if failed and not output else output,
                row.metadata(without=judges.values()),
                grades if judges else {},
                cells.optional("human"),
            )
        )
    for column in marked.values():
        has_decimal_commas(column)
    if "sample" not in table.columns:
        _refuse_summary(scores)
    _notice_scales(table.path, scores)
    return scores


def _judge_columns(table: Table) -> dict[str, str]:
    """The file's column for each recorded judge, by its name. With a score there are none."""
    plain = table.columns.pop("judge", None)
    if "score" in table.columns:
        return {}
    columns = [name for name in table.others() if name == plain or _JUDGE.fullmatch(canonical(name))]
    if not columns:
        table.require("score")
    return dict(sorted((canonical(name), name) for name in columns))


def _notice_scales(path: str, rows: list[ScoreRow]) -> None:
    highest = {name: max(abs(row.judges[name] or 0) for row in rows) for name in rows[0].judges}
    if highest and max(highest.values()) > 1 and max(highest.values()) > 3 * min(highest.values()):
        low, high = min(highest, key=highest.__getitem__), max(highest, key=highest.__getitem__)
        notice(
            path,
            f"{quote(high)} reaches {highest[high]:g} but {quote(low)} only {highest[low]:g}. A jury's grade is "
            "the mean of its members', so put them on one scale.",
        )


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
