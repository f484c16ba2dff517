"""Lining two runs up, item by item. Every command that sets two systems side by side does it here."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Self

import numpy as np

from harness.analysis.cells import Cells, item_cells, with_lengths
from harness.analysis.compare.result import Rule
from harness.analysis.corpus.choosing import corpus_of
from harness.analysis.metrics import Cell, Metric, cell, declared_bounds, extremes, lacking_cell
from harness.analysis.pair_values import Pairs
from harness.analysis.sequential import DispatchOrder, reach
from harness.errors import InputError
from harness.records import SHARES, Kind, Source
from harness.store.arrays import Samples, expected_counts, item_kinds, typical_lengths
from harness.store.binding import BoundLabels, LabelFile, LabelFinder
from harness.store.folder import Logs
from harness.store.judgings import Judging, TwoRuns
from harness.store.labels import Labels
from harness.store.log import Log
from harness.store.packed import Chosen, Ids, Ints, alike, rows_where, take
from harness.store.picks import Orders
from harness.store.runs import Run
from harness.store.summaries import KINDS, PAIRWISE, RUBRIC, RULE


@dataclass(frozen=True)
class RunPair:
    """The data behind one comparison."""

    baseline: Run
    candidate: Run
    judging: Judging | None = None
    given_labels: Sequence[Labels] = ()
    """Files of labels that came with the command."""
    labels: BoundLabels = field(default_factory=BoundLabels)
    """Those, and all that were collected for these replies. See `with_labels`."""

    @property
    def both(self) -> TwoRuns:
        return self.baseline, self.candidate

    @property
    def logs(self) -> list[Log]:
        return [*self.both, *filter(None, [self.judging])]

    @property
    def evidence(self) -> list[Log | LabelFile]:
        """The files that a result on it rests on. The runs and the judging come first."""
        return [*self.logs, *self.labels.files]

    def with_labels(self, logs: Logs) -> Self:
        return replace(self, labels=LabelFinder(logs, self.both, self.given_labels).find())


def outcome(orders: Orders) -> float | None:
    """The candidate's share of one pair. A win needs both orders, a flip is a tie, and one failure fails it."""
    judgments = list(orders.values())
    if (len(judgments) < 2 and None not in orders) or any(j.status != "ok" for j in judgments):
        return None
    chances = [j.value for j in judgments if j.value is not None]
    if len(chances) == len(judgments):
        return sum(chances) / len(chances)
    winners = {j.winner or "tie" for j in judgments}
    return SHARES[winners.pop()] if len(winners) == 1 else 0.5


def flipped(orders: Orders) -> bool:
    """Whether both orders were read and disagree."""
    return len({j.winner for j in orders.values() if j.status == "ok"}) > 1


def judged_items(baseline: Run, candidate: Run) -> Chosen:
    """The items that a pairwise judge decides: those marked for it, or else all."""
    ids = baseline.items.ids.joined(candidate.items.ids)
    first, second = (take(item_kinds(run), run.items.ids.rows_of(ids), -1) for run in (baseline, candidate))
    marked = (first == PAIRWISE) | (second == PAIRWISE)
    return Chosen(ids, marked if marked.any() else ~marked)


def _differing(baseline: Run, candidate: Run, column: str) -> list[str]:
    """The items for which both runs know a hash, and differ in it."""
    before, after = (run.items.rows.column(column) for run in (baseline, candidate))
    after = take(after, candidate.items.ids.rows_of(baseline.items.ids), -1)
    return baseline.items.ids.named(rows_where((before != after) & (before >= 0) & (after >= 0)))


def check_comparable(baseline: Run, candidate: Run) -> None:
    if not (candidate.items.ids.rows_of(baseline.items.ids) >= 0).any():
        first, second = (next(iter(run.items), "") for run in (baseline, candidate))
        raise InputError(
            f'{baseline.name} and {candidate.name} share no items: their ids are like "{first}" and "{second}". '
            "Run both on the same task, or give both tables the same ids."
        )
    for id in _differing(baseline, candidate, "question"):
        raise InputError(
            f'Item "{id}" is a different question in {baseline.name} and in {candidate.name}, '
            "so they cannot be paired. Run both on the same items."
        )


def reordered_items(baseline: Run, candidate: Run, among: Container[str] | None = None) -> list[str]:
    """The first few items whose choices the two runs showed in different orders."""
    differing = _differing(baseline, candidate, "with_choices")
    differing = differing if among is None else sorted(id for id in differing if id in among)
    choices = {
        id: [run.prompt(id).item.choices or [] for run in (baseline, candidate)] for id in differing[:20]
    }
    return sorted(id for id, (a, b) in choices.items() if a != b and sorted(a) == sorted(b))


def require_one_order(baseline: Run, candidate: Run) -> None:
    """A pairwise judge sees one list of choices, so the letters in both replies must be of that list."""
    if reordered := reordered_items(baseline, candidate, judged_items(baseline, candidate)):
        raise InputError(
            f'Item "{reordered[0]}" has its choices in another order in each run, so a judge cannot compare '
            "the two replies. Run both with the same --shuffle."
        )


def pair_up(runs: RunPair, rule: Rule) -> Pairs:
    """Every item of either run, as far as both went. One that a run lacks is that run's failure."""
    return Pairing(runs, rule).pairs()


class Pairing:
    """Two runs' items, in the baseline's order, or in that of a run which could stop early.

    `measure` is the primary by default. On a leaderboard, `through` holds each system's pairing with the first
    one, and None for the first itself. An item that was judged there counts as its share of wins there.
    """

    def __init__(
        self,
        runs: RunPair,
        rule: Rule,
        measure: str | None = None,
        through: "tuple[Pairing | None, Pairing] | None" = None,
    ) -> None:
        check_comparable(*runs.both)
        self.runs, self.through = runs, through
        self._runs, self.judging = runs.both, None if measure else runs.judging
        self._metric, self._fill = Metric.parse(rule.metric), rule.missing == "zero"
        self.measure: str = measure or (through[1].measure if through else _primary(*self._runs))
        self.keys = [run.measures.get(self.measure) for run in self._runs]
        others = [pairing for pairing in through or () if pairing]
        self._known = runs.baseline.items.ids.joined(runs.candidate.items.ids)
        self._rows = [run.items.ids.rows_of(self._known) for run in self._runs]
        judged = [*([judged_items(*self._runs)] if self.judging else []), *(each.judged for each in others)]
        masks = (self._known.mask_of(each) for each in judged)
        self.judged: Chosen = Chosen(
            self._known, reduce(np.logical_or, masks, np.zeros(len(self._known), bool))
        )
        if any(judged) and self._metric.name != "mean":
            raise InputError(f"{rule.metric} does not apply to a pairwise judge's picks. Leave out --metric.")
        if self.judging:
            require_one_order(*self._runs)
        self.corpus = corpus_of(self._metric, self._runs, self._fill)
        self.declared_bounds = self._metric.bounds(declared_bounds(self._runs, self.keys))
        self.bounds = extremes(self._runs, self.keys)
        if self._fill and not self.declared_bounds:
            # The lowest score seen may be a good one.
            self.bounds = min(self.bounds[0], 0.0), self.bounds[1]
        self.sequential: list[Run] = [run for run in self._runs if run.header.sequential]
        self.sequential += [run for pairing in others if pairing.judged for run in pairing.sequential]
        order = np.arange(len(self._known), dtype=np.int32)
        if self.sequential:
            # Items that it lacks are failures, and come first, or the bets could settle before meeting them.
            order = order[np.argsort(self.sequential[0].items.ids.rows_of(self._known), stable=True)]
        first, second = (
            take(item_kinds(run, key), rows, RULE)
            for run, key, rows in zip(self._runs, self.keys, self._rows, strict=True)
        )
        kinds = np.where(
            self.judged.mask, PAIRWISE, np.where((first == RUBRIC) | (second == RUBRIC), RUBRIC, RULE)
        )
        self._kinds = (np.full_like(kinds, RULE) if self._metric.reads_replies else kinds).astype(np.int8)
        self.planned = order[((first >= 0) & (second >= 0))[order]]
        """The rows in `_known` of the items that the measure applies to."""
        self._orders: dict[Kind | None, DispatchOrder] = {}

    def reached(self, first: int | None = None) -> Ints:
        """The rows of the items, of the `first` so many, that count. Those never dispatched are not failures."""
        rows = self.planned[:first]
        if not self.sequential:
            return rows
        for run in self.sequential:
            unasked = run.items.ids.rows_of(self._known)[rows] >= reach(run)
            rows = rows[: np.argmax(unasked)] if unasked.any() else rows
        return self._known.rows_of(self.order().whole(self._known.named(rows)))

    def order(self, kind: Kind | None = None) -> DispatchOrder:
        if kind not in self._orders:
            rows = (
                self.planned if kind is None else self.planned[self._kinds[self.planned] == KINDS.index(kind)]
            )
            names, clusters = self._clusters
            own = [None if place < 0 else names.names[place] for place in clusters[rows].data]
            self._orders[kind] = DispatchOrder(dict(zip(self._known.named(rows), own, strict=True)))
        return self._orders[kind]

    def pairs(self, first: int | None = None) -> Pairs:
        return self.pairs_in(self.reached(first))

    def pairs_in(self, rows: Ints, cells: Sequence[Cells] = ()) -> Pairs:
        """For some of those `planned`. Both sides' `cells`, if given, stand in for the measure's own."""
        names, clusters = self._clusters
        return Pairs(self._known, rows, self._kinds[rows], names, clusters[rows], *cells or self._cells(rows))

    def in_runs(self, rows: Ints) -> list[Ints]:
        """For each run, its own row for each of these. -1 if it lacks the item."""
        return [own[rows] for own in self._rows]

    def at_last_look(self, rows: Ints) -> Ints:
        """Of rows that were `reached`, those that a check with no confidence sequence may use."""
        return rows[self._known.mask_of(self.order().last_look(self._known.named(rows)))[rows]]

    def difference(self, id: str) -> float | None:
        """On one item, as the runs stand now."""
        if self.judging and id in self.judged:
            first, second = _judged_cells(*self._runs, self.judging, id, self._fill)
        else:
            first, second = (self._cell(side, id) for side in (0, 1))
        return None if first.value is None or second.value is None else second.value - first.value

    @property
    def grader(self) -> str:
        """The name under which the measure's grader was given."""
        return self.keys[0].grader if self.keys[0] else self.runs.baseline.header.primary

    def judges(self, kind: Kind) -> list[Source | None]:
        """The judges of one kind of item. None is one that the logs do not name."""
        if kind == "rubric":
            return [run.judge(key) for run, key in zip(self._runs, self.keys, strict=True)]
        matches = filter(None, self.through or [self]) if kind == "pairwise" else ()
        return [match.judging.header.judge if match.judging else None for match in matches]

    def _cell(self, side: int, id: str) -> Cell:
        own = self.corpus and self.corpus.cell(side, id)
        return own or cell(self._runs[side], id, self._metric, self.bounds, self._fill, self.keys[side])

    def _cells(self, rows: Ints) -> list[Cells]:
        if self._metric.reads_replies:
            return [Cells.of(self._cell(side, id) for id in self._known.named(rows)) for side in (0, 1)]
        lacking = lacking_cell(self.bounds, self._fill)
        found = [
            item_cells(run, self._metric, self.bounds, self._fill, key).or_else(own[rows], lacking)
            for run, key, own in zip(self._runs, self.keys, self._rows, strict=True)
        ]
        if not (is_judged := self.judged.mask[rows]).any():
            return found
        rows = rows[is_judged]
        judged = [self._shares(side, rows) for side in (0, 1)] if self.through else self._judged_cells(rows)
        return [own.replacing(is_judged, each) for own, each in zip(found, judged, strict=True)]

    def _judged_cells(self, rows: Ints) -> list[Cells]:
        """Items with one pair of samples have the same cells if they were answered and judged alike."""
        assert self.judging
        judged, there = self.judging.pairs.judged(), self.judging.pairs.ids.rows_of(self._known)[rows]
        opinions = np.full(len(self.judging.pairs.ids), -1, np.int32)
        opinions[judged.item[judged.sample == 0]] = judged.opinion[judged.sample == 0]
        columns, has_several = [take(opinions, there, -1)], np.zeros(len(rows), bool)
        for run, own in zip(self._runs, self._rows, strict=True):
            samples = Samples.of(run.items)
            columns.append(take(samples.count(samples.replied & (samples.index == 0)), own[rows], -1))
            has_several |= take(expected_counts(run), own[rows], 1) > 1
        first, places = alike(*columns, np.where(has_several, rows, -1))
        both = [
            _judged_cells(*self._runs, self.judging, id, self._fill) for id in self._known.named(rows[first])
        ]
        return [
            with_lengths(Cells.of(each[side] for each in both).where(places), run, self._rows[side][rows])
            for side, run in enumerate(self._runs)
        ]

    def _shares(self, side: int, rows: Ints) -> Cells:
        assert self.through
        run, own, match = self._runs[side], self._rows[side][rows], self.through[side]
        if match:
            there = match._known.rows_of(self._known)[rows]
            shares, own = (
                match._candidate_shares,
                np.where((own >= 0) & take(match.judged.mask, there, 0), there, -1),
            )
        else:
            half, totals = np.full(len(run.items), 0.5), expected_counts(run)
            shares = replace(
                Cells.of_values(half, half, half, totals, totals), length=typical_lengths(run.items)
            )
        return shares.or_else(own, lacking_cell((0.0, 1.0), self._fill))

    @cached_property
    def _candidate_shares(self) -> Cells:
        return self._cells(np.arange(len(self._known), dtype=np.int32))[1]

    @cached_property
    def _clusters(self) -> tuple[Ids, Ints]:
        """Their names, and the place there of each item's. The baseline's word comes first."""
        names = self._runs[0].items.clusters.joined(self._runs[1].items.clusters)
        if not names:
            return names, np.full(len(self._known), -1, np.int32)
        first, second = (
            take(names.rows_of(run.items.clusters), take(run.items.rows.column("cluster"), rows, -1), -1)
            for run, rows in zip(self._runs, self._rows, strict=True)
        )
        return names, np.where(first < 0, second, first)


def _primary(baseline: Run, candidate: Run) -> str:
    """Where the other run has no measure of this name, its own primary is taken."""
    name = baseline.primary_key or candidate.primary_key or baseline.primary
    if baseline.primary_key and candidate.primary_key and name not in candidate.measures:
        raise InputError(
            f'{baseline.name} is graded on "{name}", but {candidate.name} on "{candidate.primary}". '
            "Grade both with one scorer, which returns the same keys for every reply."
        )
    return name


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
    return (
        Cell(None if value is None else 1 - value, 1 - high, 1 - low, len(read), total),
        Cell(value, low, high, len(read), total),
    )


def distinct_names(runs: Sequence[Run]) -> list[str]:
    """The runs' names, with the start of its id on any that is shared."""
    counts = Counter(run.name for run in runs)
    return [f"{run.name} ({run.id[:6]})" if counts[run.name] > 1 else run.name for run in runs]
