"""Tables that set two answers or two systems against each other."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from harness.errors import InputError
from harness.store.tables.cells import Side, has_decimal_commas, parse_winner, quote, to_number, winner_of
from harness.store.tables.columns import DEFAULTS, TableOptions
from harness.store.tables.items import read_target
from harness.store.tables.results import read_question
from harness.store.tables.rows import Row, Table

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


@dataclass(frozen=True)
class Votes:
    """Battles between systems, as parallel lists."""

    model_a: list[str]
    model_b: list[str]
    winner: list[Side]
    cluster: list[str] | None


def read_pairs(path: str | Path, options: TableOptions = DEFAULTS) -> list[PairRow]:
    table = Table(path, options, ["input", "output_a", "output_b"], OPTIONAL)
    recorded = _recorded(table)
    pairs, preferences = [], []
    for row in table:
        preferences.append((row.text("preference"), row.place))
        pairs.append(
            PairRow(
                place=row.place,
                id=row.filled("id") if "id" in row.columns else "",
                input=read_question(row),
                output_a=row.raw("output_a"),
                output_b=row.raw("output_b"),
                target=read_target(row),
                cluster=row.optional("cluster"),
                human=_side(row, "human"),
                recorded=recorded,
                a_first=_side(row, "a_first"),
                b_first=_side(row, "b_first"),
                preference=_preference(row),
                metadata=row.metadata(),
            )
        )
    has_decimal_commas(preferences)
    return pairs


def _recorded(table: Table) -> Recorded | None:
    orders = [name for name in ("a_first", "b_first") if name in table.columns]
    if len(orders) == 1:
        raise InputError(
            f'{table.path}: has "{orders[0]}" but not the other order. Give both a_first and b_first or, '
            "for pairs that were judged once, a preference column."
        )
    return "orders" if orders else "preference" if "preference" in table.columns else None


def _side(row: Row, name: str) -> Side | None:
    text = row.optional(name)
    return parse_winner(text, f"{row.place}, {name}") if text else None


def _preference(row: Row) -> float | None:
    if not (text := row.text("preference")):
        return None
    expected = "a preference. Give the chance that b wins, from 0 to 1, or leave it empty"
    value = to_number(text, row.place, expected)
    if not 0 <= value <= 1:
        raise InputError(f"{row.place}: {quote(text)} is not {expected}.")
    return value


def read_votes(path: str | Path, options: TableOptions = DEFAULTS) -> Votes:
    """The cluster is the first that the table has of the columns cluster, question_id and id."""
    groups = ("cluster", "question_id", "id")
    table = Table(path, options, ["model_a", "model_b", "winner"], groups)
    group = next((name for name in groups if name in table.columns), None)
    votes = Votes([], [], [], [] if group else None)
    columns = [table.columns[name] for name in ("model_a", "model_b", "winner")]
    # A million votes hold few distinct battles, so each is checked once.
    battles: dict[str, tuple[str, str, Side]] = {}
    for row in table:
        key = repr(list(map(row.cells.get, columns)))
        a, b, winner = battles.get(key) or battles.setdefault(key, _battle(row))
        votes.model_a.append(a)
        votes.model_b.append(b)
        votes.winner.append(winner)
        if group and votes.cluster is not None:
            votes.cluster.append(sys.intern(row.filled(group)))
    return votes


def _battle(row: Row) -> tuple[str, str, Side]:
    a, b, text = row.filled("model_a"), row.filled("model_b"), row.filled("winner")
    if a == b:
        raise InputError(f"{row.place}: {quote(a)} is on both sides. Remove the row.")
    named: Side | None = "a" if text == a else "b" if text == b else None
    side = winner_of(text)
    if named and side and named != side:
        raise InputError(
            f"{row.place}: the winner {quote(text)} could be a side or a system's name. Rename the system."
        )
    if winner := named or side:
        return a, b, winner
    raise InputError(f"{row.place}: {quote(text)} is not a winner. Use a, b, tie, {quote(a)} or {quote(b)}.")
