"""Tables that set two answers or two systems against each other."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from harness.errors import InputError
from harness.store.tables.cells import (
    NUMBER,
    WINNERS,
    WORDS,
    Side,
    as_text,
    has_decimal_commas,
    number_value,
    parse_winner,
    quote,
    to_number,
    value_flag,
    winner_of,
)
from harness.store.tables.chats import read_output, read_question
from harness.store.tables.columns import DEFAULTS, TableOptions, as_flags, canonical
from harness.store.tables.hints import likely
from harness.store.tables.marks import read_mark
from harness.store.tables.paths import Several
from harness.store.tables.rows import OpenTable, Row
from harness.store.tables.targets import read_target
from harness.store.text import notice

Recorded = Literal["orders", "preference"]

OPTIONAL = ("id", "target", "cluster", "human", "a_first", "b_first", "preference", "metadata")


@dataclass(frozen=True, slots=True)
class PairRow:
    place: str
    id: str
    """Empty if the table has no id column."""
    input: str
    output_a: str | None
    """None, from a JSON null, is a failed call; "" is an empty reply."""
    output_b: str | None
    target: str | list[str] | None
    cluster: str | None
    human: Side | None
    recorded: Recorded | None
    """Which columns of judgments the table has; "orders" if it has both kinds."""
    a_first: Side | None
    b_first: Side | None
    preference: float | None
    metadata: dict[str, Any]
    said: tuple[str, ...] = ()
    """The judge's own text in each order, if it was recorded."""


@dataclass(frozen=True)
class Votes:
    """Battles between systems, as parallel lists."""

    model_a: list[str]
    model_b: list[str]
    winner: list[Side]
    cluster: list[str] | None


def read_pairs(path: str | Path, options: TableOptions = DEFAULTS) -> list[PairRow]:
    table = OpenTable(path, options, ["input", "output_a", "output_b"], OPTIONAL)
    recorded = _recorded(table)
    pairs, preferences = [], []
    winners: set[str] = set()
    for row in table:
        winners.update(map(row.text, ("human", "a_first", "b_first")))
        preferences.append((read_mark(row, "preference", options), row.place))
        pairs.append(
            PairRow(
                place=row.place,
                id=row.filled("id") if "id" in row.columns else "",
                input=read_question(row),
                output_a=read_output(table.path, row, "output_a"),
                output_b=read_output(table.path, row, "output_b"),
                target=read_target(row),
                cluster=row.optional("cluster"),
                human=_side(table.path, row, "human", options),
                recorded=recorded,
                a_first=_side(table.path, row, "a_first", options),
                b_first=_side(table.path, row, "b_first", options),
                preference=None,
                metadata=row.metadata(),
            )
        )
    taken = set(table.columns.values()) - {"chosen"}
    if "human" not in table.columns and (column := likely("human", table.first, taken)):
        notice(path, f"if {quote(column)} holds people's picks, add {as_flags({'human': column})}")
    _notice_ones(path, winners, options)
    chances = _preferences(preferences, table)
    return [
        pair if chance is None else replace(pair, preference=chance)
        for pair, chance in zip(pairs, chances, strict=True)
    ]


def _recorded(table: OpenTable) -> Recorded | None:
    orders = [name for name in ("a_first", "b_first") if name in table.columns]
    if len(orders) == 1:
        raise InputError(
            f'{table.path}: has "{orders[0]}" but not the other order. Give both a_first and b_first or, '
            "for pairs that were judged once, a preference column."
        )
    return "orders" if orders else "preference" if "preference" in table.columns else None


def _side(path: str, row: Row, name: str, options: TableOptions) -> Side | None:
    if name == "human" and (side := _marked_side(row, name) or _preferred_side(row)):
        return side
    text = read_mark(row, name, options)
    if not text or (name != "human" and text.lower() == "error"):
        return None
    side = parse_winner(text, f"{row.place}, {name}")
    if name == "b_first" and ">" in text:
        notice(path, "in b_first too, A is taken to mean output_a, although the judge saw it second.")
    return side


def _preferred_side(row: Row) -> Side | None:
    """The side whose column is mapped to `human` as well, as "chosen" is beside "rejected"."""
    sides: dict[str | None, Side] = {row.columns["output_a"]: "a", row.columns["output_b"]: "b"}
    return sides.get(row.columns.get("human"))


def _marked_side(row: Row, name: str) -> Side | None:
    """The winner, if there is a column for each of a, b and tie, and a 1 in one of them."""
    if not isinstance(cells := row.value(name), Several):
        return None
    sides = [winner_of(canonical(column).removeprefix("winner_")) for column in row.columns[name].split(",")]
    if len(sides) != 3 or set(sides) != {"a", "b", "tie"}:
        return None
    texts = [(as_text(cell) or "").strip().lower() or "0" for cell in cells]
    marks = [number_value(text) if NUMBER.fullmatch(text) else WORDS.get(text, -1) for text in texts]
    if sorted(marks) != [0, 0, 1]:
        raise InputError(
            f"{row.place}: just one of {row.columns[name]} must be 1, and the others 0. Mend the row, or remove it."
        )
    return sides[marks.index(1)]


def _notice_ones(path: str | Path, winners: Iterable[str], options: TableOptions) -> None:
    """A 2 shows that they count from 1, and a 0 is refused."""
    found = {winner.removesuffix(".0") for winner in winners}
    if "1" in found and "2" not in found and options.value_for("1") is None:
        notice(
            path,
            "the winner 1 is read as the first answer. If they count from 0, add --value 0=a --value 1=b",
        )


def _preferences(cells: list[tuple[str, str]], table: OpenTable) -> list[float | None]:
    """From 0 to 1. Beside output_1 and output_2, they may run from 1 to 2 instead, as AlpacaEval's do."""
    has_decimal_commas(cells)
    expected = "a preference. Give the chance that b wins, from 0 to 1, or leave it empty"
    values = [to_number(text, place, expected) if text else None for text, place in cells]
    given = [value for value in values if value is not None]
    is_numbered = table.columns["output_b"].endswith("2") and (
        table.was_found("output_b") or max(given, default=0) > 1
    )
    low = 1 if is_numbered and given and min(given) >= 1 else 0
    if low:
        notice(table.path, "its preferences are read as running from 1, for the first answer, to 2.")
    for value, (text, place) in zip(values, cells, strict=True):
        if value is not None and not low <= value <= low + 1:
            raise InputError(f"{place}: {quote(text)} is not {expected}.")
    return [None if value is None else value - low for value in values]


def read_votes(path: str | Path, options: TableOptions = DEFAULTS) -> Votes:
    """The cluster is the first that the table has of the columns cluster, question_id and id."""
    groups = ("cluster", "question_id", "id")
    table = OpenTable(path, options, ["model_a", "model_b", "winner"], groups)
    group = next((name for name in groups if name in table.columns), None)
    votes = Votes([], [], [], [] if group else None)
    columns = [table.columns[name] for name in ("model_a", "model_b", "winner")]
    # A million votes hold few distinct battles, so each is checked once.
    battles: dict[str, tuple[str, str, Side | None]] = {}
    failed, winners = 0, set()
    for row in table:
        key = repr(list(map(row.cells.get, columns)))
        if key not in battles:
            battles[key] = _battle(row, options)
            winners.add(row.text("winner"))
        a, b, winner = battles[key]
        if winner is None:
            failed += 1
            continue
        votes.model_a.append(a)
        votes.model_b.append(b)
        votes.winner.append(winner)
        if group and votes.cluster is not None:
            votes.cluster.append(sys.intern(row.filled(group)))
    if not votes.winner:
        raise InputError(f"{path}: no row has a winner. Judge the battles again.")
    if "1" not in {*votes.model_a, *votes.model_b}:
        _notice_ones(path, winners, options)
    if failed:
        notice(path, f"battles left out, as their judgment failed: {failed}.")
    return votes


def _battle(row: Row, options: TableOptions) -> tuple[str, str, Side | None]:
    """With a column of winners for each order, a system wins only in both. None is a failed judgment."""
    a, b = row.filled("model_a"), row.filled("model_b")
    if a == b:
        raise InputError(f"{row.place}: {quote(a)} is on both sides. Remove the row.")
    if side := _marked_side(row, "winner"):
        return a, b, side
    is_several = isinstance(row.value("winner"), Several)
    texts = (
        [(as_text(cell) or "").strip() for cell in row.value("winner")]
        if is_several
        else [row.filled("winner")]
    )
    sides = {_winner(text, a, b, row.place, options) for text in texts}
    return a, b, None if None in sides else sides.pop() if len(sides) == 1 else "tie"


def _winner(text: str, a: str, b: str, place: str, options: TableOptions) -> Side | None:
    text = text if (given := options.value_for(text)) is None else given
    named: Side | None = "a" if text == a else "b" if text == b else None
    side = winner_of(text)
    # A system may well be called 1 or model_2.
    if named and side not in (None, named) and text.lower().replace(" ", "_") in WINNERS:
        raise InputError(
            f"{place}: the winner {quote(text)} could be a side or a system's name. Rename the system."
        )
    if named or not text or text.lower() == "error":
        return named
    if side is None and text != "0":
        raise InputError(
            f"{place}: {quote(text)} is not a winner. Use a, b, tie, {quote(a)} or {quote(b)}. "
            f"Or say which it is, as in {value_flag(text, 'tie')} or, for a failure, {value_flag(text, '')}"
        )
    return parse_winner(text, place)
