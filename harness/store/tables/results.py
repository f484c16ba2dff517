"""Tables of recorded replies and of scores."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

from harness.errors import InputError
from harness.store.tables.cells import quote, to_score
from harness.store.tables.chats import as_question, read_input, read_output, read_question, split_reply
from harness.store.tables.closing import refuse_summary, summary_word
from harness.store.tables.columns import DEFAULTS, TableOptions, canonical
from harness.store.tables.marks import read_mark, without_failures
from harness.store.tables.returned import RETURNED, read_reply, read_returned, read_turns
from harness.store.tables.rows import OpenTable, Row, column_names
from harness.store.text import notice

FAILED = ("error", "filtered", "unreadable")
JUDGE = re.compile(r"judge(_.+|\d+)?")


@dataclass(frozen=True, slots=True)
class ReplyRow:
    place: str
    id: str | None
    input: str | None
    output: str | None
    """None is a failed call; "" is an empty reply."""
    asked: str | None = None
    """The input without its closing assistant turn, if it is a chat that has one."""
    returned: Mapping[str, Any] = field(default_factory=dict)
    """Whichever it has of tool_calls, context, data, cost and seconds."""
    turns: Sequence[str] = ()
    """A reply for each turn, if it lists them."""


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


def _table_of_replies(path: str | Path, options: TableOptions) -> OpenTable:
    """Tool calls or data can stand in for the output."""
    optional = ["id", "input", "status", *RETURNED]
    try:
        return OpenTable(path, options, ["output"], optional)
    except InputError:
        if {"tool_calls", "data"}.isdisjoint(column_names(path, options)):
            raise
        table = OpenTable(path, options, [], optional)
        if not any(read_returned(row).keys() & {"tool_calls", "data"} for row in table.head):
            raise
        return table


def read_replies(path: str | Path, options: TableOptions = DEFAULTS) -> list[ReplyRow]:
    table = _table_of_replies(path, options)
    if "input" not in table.columns:
        table.require("id")
    replies = []
    for row in table:
        id = row.filled("id") if "id" in table.columns else None
        asked = read_input(row) if id is None or row.optional("input") else ""
        before, closing = split_reply(asked)
        output, returned = None, read_returned(row)
        if row.text("status").lower() in ("", "ok"):
            output = read_reply(table.path, row, returned)
        question = None if closing is None else as_question(before)
        replies.append(
            ReplyRow(row.place, id, as_question(asked) or None, output, question, returned, read_turns(row))
        )
    return replies


def read_scores(path: str | Path, options: TableOptions = DEFAULTS) -> list[ScoreRow]:
    optional = ["score", "judge", "human", "cluster", "input", "output", "status", "sample", "metadata"]
    table = OpenTable(path, options, ["id"], optional, expected=["score"])
    judges = _judge_columns(table)
    graded = judges or {"score": table.columns["score"]}
    # Beside a score, these two stay metadata as well.
    human = table.columns.get("human") if judges else table.columns.pop("human", None)
    marked = graded | ({"human": human} if human else {})
    marks: dict[str, list[tuple[str, str]]] = {name: [] for name in marked}
    fields = []
    for row in table:
        failed, cells = row.text("status").lower() in FAILED, Row(row.place, row.cells, marked)
        for name in graded:
            place = f"{row.place}, {name}" if judges else row.place
            marks[name].append(("" if failed else read_mark(cells, name, options), place))
        if human:
            # Beside a score it need not be a grade at all.
            is_grade = judges or not isinstance(cells.value("human"), list | dict)
            marks["human"].append((read_mark(cells, "human", options) if is_grade else "", row.place))
        output = read_output(table.path, row)
        question = read_question(row) if row.optional("input") else None
        about = row.optional("cluster"), question, None if failed and not output else output
        fields.append((row.place, row.filled("id"), about, row.metadata(without=judges.values())))
    labels = [text for text, _ in marks["human"]] if human else [""] * len(fields)
    if human and judges:
        labels = without_failures(table.path, human, marks["human"], options, is_label=True)
    values = [
        _scores(table.path, graded[name], marks[name], options, is_judge=bool(judges)) for name in graded
    ]
    scores = []
    for (place, id, about, metadata), label, grades in zip(
        fields, labels, zip(*values, strict=True), strict=True
    ):
        score = None if None in grades else fmean(grade or 0.0 for grade in grades) if judges else grades[0]
        by_judge = dict(zip(judges, grades, strict=True)) if judges else {}
        scores.append(ScoreRow(place, id, score, *about, metadata, by_judge, label or None))
    if "sample" not in table.columns:
        refuse_summary([(row.place, row.id, row.score) for row in scores], lambda n: _word_in(scores[n]))
    _notice_scales(table.path, scores)
    return scores


def _word_in(row: ScoreRow) -> str | None:
    return summary_word([row.input, row.output, row.cluster, *row.metadata.values()])


def _scores(
    path: str, column: str, cells: list[tuple[str, str]], options: TableOptions, *, is_judge: bool
) -> list[float | None]:
    texts = without_failures(path, column, cells, options)
    try:
        return [
            to_score(text, place) if text else None for text, (_, place) in zip(texts, cells, strict=True)
        ]
    except InputError as error:
        hint = " If this column holds no judge's grades, give it a name that does not begin with judge."
        raise InputError(f"{error}{hint * is_judge}") from None


def _judge_columns(table: OpenTable) -> dict[str, str]:
    """The file's column for each recorded judge, by its name. With a score there are none."""
    plain = table.columns.pop("judge", None)
    if "score" in table.columns:
        return {}
    columns = [name for name in table.others() if name == plain or JUDGE.fullmatch(canonical(name))]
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
