"""Lining two runs up, item by item. Every command that sets two systems side by side does it here."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, takewhile
from typing import Self

from harness.analysis.compare.result import Rule
from harness.analysis.corpus.choosing import corpus_of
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
from harness.records import Kind, Source, digest
from harness.store.binding import BoundLabels, LabelFile, LabelFinder
from harness.store.folder import Logs
from harness.store.judgings import Judging, Orders, TwoRuns
from harness.store.labels import Labels
from harness.store.log import Log
from harness.store.runs import Run
from harness.store.summaries import ItemSummary

_SHARE = {"baseline": 0.0, "tie": 0.5, "candidate": 1.0}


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


def share_clusters(groups: Iterable[Sequence[Pair]]) -> bool:
    """Whether some cluster has pairs in several of the groups."""
    members = {
        (pair.cluster, number) for number, pairs in enumerate(groups) for pair in pairs if pair.cluster
    }
    return len(members) > len({cluster for cluster, _ in members})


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


def reordered_items(baseline: Run, candidate: Run, ids: Iterable[str]) -> list[str]:
    """The first few of these items whose choices the two runs showed in different orders."""
    both = (id for id in ids if id in baseline.items and id in candidate.items)
    differing = (id for id in both if baseline.items[id].with_choices != candidate.items[id].with_choices)
    choices = {
        id: [run.prompt(id).item.choices or [] for run in (baseline, candidate)]
        for id in islice(differing, 20)
    }
    return sorted(id for id, (a, b) in choices.items() if a != b and sorted(a) == sorted(b))


def require_one_order(baseline: Run, candidate: Run) -> None:
    """A pairwise judge sees one list of choices, so the letters in both replies must be of that list."""
    if reordered := reordered_items(baseline, candidate, sorted(judged_items(baseline, candidate))):
        raise InputError(
            f'Item "{reordered[0]}" has its choices in another order in each run, so a judge cannot compare '
            "the two replies. Run both with the same --shuffle."
        )


def pair_up(runs: RunPair, rule: Rule) -> list[Pair]:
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
        self.judged: frozenset[str] = judged_items(*self._runs) if self.judging else frozenset()
        others = [pairing for pairing in through or () if pairing]
        self.judged = self.judged.union(*(pairing.judged for pairing in others))
        if self.judged and self._metric.name != "mean":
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
        ids = list(runs.baseline.items | runs.candidate.items)
        if self.sequential:
            # Items that it lacks are failures, and come first, or the bets could settle before meeting them.
            order, known = self.sequential[0].items, set(ids)
            ids = [*(id for id in ids if id not in order), *(id for id in order if id in known)]
        self.ids = [id for id in ids if None not in self._kinds(id)] if any(self.keys) else ids

    def reached(self, first: int | None = None) -> list[str]:
        """The items, of the `first` so many, that count. Those never dispatched are not failures."""
        if not self.sequential:
            return self.ids[:first]
        unasked = {id for run in self.sequential for id in run.items.keys() - dispatched(run)}
        return self.order().whole(list(takewhile(lambda id: id not in unasked, self.ids[:first])))

    def order(self, kind: Kind | None = None) -> DispatchOrder:
        return DispatchOrder({id: self.cluster(id) for id in self.ids if kind in (None, self._kind(id))})

    def pairs(self, first: int | None = None) -> list[Pair]:
        return [self.pair(id) for id in self.reached(first)]

    def pair(self, id: str) -> Pair:
        if id not in self.judged:
            first, second = (
                (self.corpus and self.corpus.cell(side, id))
                or cell(run, id, self._metric, self.bounds, self._fill, self.keys[side])
                for side, run in enumerate(self._runs)
            )
        elif self.through:
            first, second = (self._share(id, *each) for each in zip(self._runs, self.through, strict=True))
        else:
            assert self.judging
            first, second = _judged_cells(*self._runs, self.judging, id, self._fill)
        return Pair(id, self._kind(id), self.cluster(id), first, second)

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

    def _share(self, id: str, run: Run, pairing: "Pairing | None") -> Cell:
        if id not in run.items or (pairing and id not in pairing.judged):
            return Cell(0.0 if self._fill else None, 0, 1, 0, 1)
        if pairing:
            return pairing._candidate_cells[id]
        total = run.expected(run.items[id])
        return Cell(0.5, 0.5, 0.5, total, total, typical_length(run.items[id]))

    @cached_property
    def _candidate_cells(self) -> dict[str, Cell]:
        return {id: self.pair(id).candidate for id in self.judged}

    def _kind(self, id: str) -> Kind:
        if self._metric.reads_replies:
            return "rule"
        return "pairwise" if id in self.judged else "rubric" if "rubric" in self._kinds(id) else "rule"

    def _kinds(self, id: str) -> list[Kind | None]:
        return [run.kind(id, key) for run, key in zip(self._runs, self.keys, strict=True) if id in run.items]

    def cluster(self, id: str) -> str | None:
        given = [run.items[id].cluster for run in self._runs if id in run.items]
        return given[0] or given[-1]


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
    lengths = [typical_length(item) if item else None for item in items]
    return (
        Cell(None if value is None else 1 - value, 1 - high, 1 - low, len(read), total, lengths[0]),
        Cell(value, low, high, len(read), total, lengths[1]),
    )


def distinct_names(runs: Sequence[Run]) -> list[str]:
    """The runs' names, with the start of its id on any that is shared."""
    counts = Counter(run.name for run in runs)
    return [f"{run.name} ({run.id[:6]})" if counts[run.name] > 1 else run.name for run in runs]


def items_hash(items: Mapping[str, ItemSummary]) -> str:
    """The same for any two runs on the same questions, in whatever order."""
    return digest(sorted(f"{id} {item.question}" for id, item in items.items()))
