"""What a judging keeps in memory of each judgment, in packed rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import isnan, nan
from typing import Any, NamedTuple, Self, cast, get_args

from harness.records import Judgment, Order, Status, Winner
from harness.store.packed import Ids, Ints, Places, Rows, alike
from harness.store.summaries import STATUSES

_WINNERS: tuple[Winner | None, ...] = (None, *get_args(Winner))
_PICK = {"offset": "q", "status": "b", "winner": "b", "value": "d"}


@dataclass(frozen=True, slots=True)
class JudgmentSummary:
    offset: int
    status: Status
    winner: Winner | None
    value: float | None
    members: "dict[str, JudgmentSummary] | None" = None

    @classmethod
    def of(cls, judgment: Judgment, offset: int) -> Self:
        members = {
            name: JudgmentSummary(offset, each.status, each.winner, each.value)
            for name, each in (judgment.members or {}).items()
        }
        return cls(offset, judgment.status, judgment.winner, judgment.value, members or None)


Orders = dict[Order | None, JudgmentSummary]
"""The judgments of one pair of samples, by the order shown."""


class Picks:
    """One judge's judgments in one order, in the rows of their pairs."""

    def __init__(self) -> None:
        self._rows = Rows(_PICK)
        self._members: dict[str, Picks] = {}

    def get(self, row: int) -> JudgmentSummary | None:
        offset, status, winner, value = self._rows[row]
        if not status:
            return None
        members = {name: own for name, each in self._members.items() if (own := each.get(row))}
        return JudgmentSummary(
            offset,
            cast(Status, STATUSES[status]),
            _WINNERS[winner],
            None if isnan(value) else value,
            members or None,
        )

    def set(self, row: int, judgment: JudgmentSummary) -> None:
        status, winner = STATUSES.index(judgment.status), _WINNERS.index(judgment.winner)
        self._rows[row] = judgment.offset, status, winner, nan if judgment.value is None else judgment.value
        for each in self._members.values():
            each._rows.clear(row)
        for name, own in (judgment.members or {}).items():
            if name not in self._members:
                self._members[name] = Picks()
            self._members[name].set(row, own)

    def opinions(self, rows: Ints) -> Iterator[Any]:
        """The columns that hold what it said."""
        yield from (self._rows.column(name, rows) for name in ("status", "winner", "value"))
        for each in self._members.values():
            yield from each.opinions(rows)


class JudgedPairs(NamedTuple):
    """Every pair of samples that has a judgment, by item and then by index."""

    item: Ints
    sample: Ints
    opinion: Ints
    """Its place in `opinions`."""
    opinions: list[Orders]
    """Each way in which a pair was judged, with the offsets of the first pair that was."""


class PairJudgments(Mapping[tuple[str, int], Orders]):
    """By item and sample."""

    def __init__(self, ids: Ids) -> None:
        self.ids, self._places = ids, Places()
        self._picks: dict[Order | None, Picks] = {}
        self._judged: JudgedPairs | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_judged": None}

    def __getitem__(self, key: tuple[str, int]) -> Orders:
        if (row := self._places.find(self.ids.rows.get(key[0], -1), key[1])) < 0:
            raise KeyError(key)
        return self._orders(row)

    def __iter__(self) -> Iterator[tuple[str, int]]:
        items, indices, _ = self._places.every()
        return zip(self.ids.named(items), indices.data, strict=True)

    def __len__(self) -> int:
        return self._places.size

    def set(self, id: str, index: int, order: Order | None, judgment: JudgmentSummary) -> None:
        self._judged = None
        if id not in self.ids.rows:
            self.ids = self.ids.with_one_more(id)
        if order not in self._picks:
            self._picks[order] = Picks()
        self._picks[order].set(self._places.take(self.ids.rows[id], index), judgment)

    def judged(self) -> JudgedPairs:
        if self._judged is None:
            items, indices, rows = self._places.every()
            first, opinion = alike(
                rows * 0, *(c for each in self._picks.values() for c in each.opinions(rows))
            )
            self._judged = JudgedPairs(
                items, indices, opinion, [self._orders(row) for row in rows[first].data]
            )
        return self._judged

    def _orders(self, row: int) -> Orders:
        return {order: found for order, picks in self._picks.items() if (found := picks.get(row))}
