"""Lining two runs up, item by item."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from harness.analysis.metrics import (
    Cell,
    Metric,
    cell,
    clusters_of,
    declared_bounds,
    extremes,
    typical_length,
)
from harness.analysis.sequential import DispatchOrder, dispatched
from harness.errors import InputError
from harness.records import Kind
from harness.store.judgings import Judging, Orders
from harness.store.runs import Run

_SHARE = {"baseline": 0.0, "tie": 0.5, "candidate": 1.0}


@dataclass(frozen=True, slots=True)
class Pair:
    """Both systems on one item. A pairwise item's two values are shares of one win, so they differ by -1 to 1."""

    id: str
    kind: Kind
    cluster: str | None
    baseline: Cell
    candidate: Cell

    @property
    def difference(self) -> float | None:
        if self.baseline.value is None or self.candidate.value is None:
            return None
        return self.candidate.value - self.baseline.value

    @property
    def failed(self) -> bool:
        """Whether any sample or judgment of it is missing."""
        return self.baseline.scored < self.baseline.total or self.candidate.scored < self.candidate.total


def clusters(pairs: Sequence[Pair]) -> list[str] | None:
    return clusters_of([pair.id for pair in pairs], [pair.cluster for pair in pairs])


def differences(pairs: Sequence[Pair]) -> list[float]:
    return [difference for pair in pairs if (difference := pair.difference) is not None]


def outcome(orders: Orders) -> float | None:
    """The candidate's share of one pair. A win needs both orders, a flip is a tie, and one failure fails it."""
    judgments = list(orders.values())
    if (len(judgments) < 2 and None not in orders) or any(j.status != "ok" for j in judgments):
        return None
    chances = [j.value for j in judgments if j.value is not None]
    if len(chances) == len(judgments):
        return sum(chances) / len(chances)
    winners = {j.winner or "tie" for j in judgments}
    return _SHARE[winners.pop()] if len(winners) == 1 else 0.5


def flipped(orders: Orders) -> bool:
    """Whether both orders were read and disagree."""
    return len({j.winner for j in orders.values() if j.status == "ok"}) > 1


def judged_items(baseline: Run, candidate: Run) -> frozenset[str]:
    """The items that a pairwise judge decides: those marked for it, or else all."""
    marked = {
        id for run in (baseline, candidate) for id, item in run.items.items() if item.kind == "pairwise"
    }
    return frozenset(marked or baseline.items.keys() | candidate.items.keys())


def check_comparable(baseline: Run, candidate: Run) -> None:
    shared = [id for id in baseline.items if id in candidate.items]
    if not shared:
        first, second = (next(iter(run.items), "") for run in (baseline, candidate))
        raise InputError(
            f'{baseline.name} and {candidate.name} share no items: their ids are like "{first}" and "{second}". '
            "Run both on the same task, or give both tables the same ids."
        )
    for id in shared:
        questions = {baseline.items[id].question, candidate.items[id].question}
        if len(questions - {None}) > 1:
            raise InputError(
                f'Item "{id}" is a different question in {baseline.name} and in {candidate.name}, '
                "so they cannot be paired. Run both on the same items."
            )


def pair_up(
    baseline: Run, candidate: Run, judging: Judging | None, metric: Metric, failures_score_low: bool = False
) -> list[Pair]:
    """Every item of either run, as far as both went. One that a run lacks is that run's failure."""
    pairing = Pairing(baseline, candidate, judging, metric, failures_score_low)
    return [pairing.pair(id) for id in pairing.reached()]


class Pairing:
    """Two runs' items, in the baseline's order, or in that of a run which could stop early."""

    def __init__(
        self, baseline: Run, candidate: Run, judging: Judging | None, metric: Metric, failures_score_low: bool
    ) -> None:
        check_comparable(baseline, candidate)
        self._runs = baseline, candidate
        self._judging, self._metric, self._fill = judging, metric, failures_score_low
        self._judged = judged_items(baseline, candidate) if judging else frozenset()
        self.bounds = extremes(self._runs)
        if failures_score_low and not declared_bounds(self._runs):
            # The lowest score seen may be a good one.
            self.bounds = min(self.bounds[0], 0.0), self.bounds[1]
        self.sequential = [run for run in self._runs if run.header.sequential]
        self.ids = list(baseline.items | candidate.items)
        if self.sequential:
            # Items that it lacks are failures, and come first, or the bets could settle before meeting them.
            order = self.sequential[0].items
            self.ids = [*(id for id in self.ids if id not in order), *order]

    def reached(self, first: int | None = None) -> list[str]:
        """The items, of the `first` so many, that count. Those never dispatched are not failures."""
        if not self.sequential:
            return self.ids[:first]
        unasked = {id for run in self.sequential for id in run.items.keys() - dispatched(run)}
        return self.course().whole(list(takewhile(lambda id: id not in unasked, self.ids[:first])))

    def course(self, kind: Kind | None = None) -> DispatchOrder:
        return DispatchOrder(
            {id: self._cluster(id) for id in self.ids if kind is None or self._kind(id) == kind}
        )

    def pair(self, id: str) -> Pair:
        if self._judging and id in self._judged:
            first, second = _judged_cells(*self._runs, self._judging, id, self._fill)
        else:
            first, second = (cell(run, id, self._metric, self.bounds, self._fill) for run in self._runs)
        return Pair(id, self._kind(id), self._cluster(id), first, second)

    def _kind(self, id: str) -> Kind:
        if id in self._judged:
            return "pairwise"
        return (
            "rubric" if "rubric" in [run.items[id].kind for run in self._runs if id in run.items] else "rule"
        )

    def _cluster(self, id: str) -> str | None:
        given = [run.items[id].cluster for run in self._runs if id in run.items]
        return given[0] or given[-1]


def _judged_cells(baseline: Run, candidate: Run, judging: Judging, id: str, fill: bool) -> tuple[Cell, Cell]:
    items = [run.items.get(id) for run in (baseline, candidate)]
    total = min(run.expected(run.items[id]) for run in (baseline, candidate) if id in run.items)
    outcomes = [outcome(judging.pairs.get((id, index), {})) for index in range(total)]
    read = [share for share in outcomes if share is not None]
    low = sum(read) / total
    high = low + 1 - len(read) / total
    value = sum(read) / len(read) if read else None
    if fill:
        # A system that failed to reply loses the pair. If the judge failed, neither does.
        replied = [[bool(item and item.replied(index)) for item in items] for index in range(total)]
        unread = [(1 + c - b) / 2 for (b, c), share in zip(replied, outcomes, strict=True) if share is None]
        value = low + sum(unread) / total
    lengths = [typical_length(item) if item else None for item in items]
    return (
        Cell(None if value is None else 1 - value, 1 - high, 1 - low, len(read), total, lengths[0]),
        Cell(value, low, high, len(read), total, lengths[1]),
    )


def distinct_names(runs: Sequence[Run]) -> list[str]:
    """The runs' names, with the start of its id on any that is shared."""
    counts = Counter(run.name for run in runs)
    return [f"{run.name} ({run.id[:6]})" if counts[run.name] > 1 else run.name for run in runs]
