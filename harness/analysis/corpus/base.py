"""What the metrics of a whole set of items share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

from harness.analysis.metrics import Bounds, Case, Cell, Metric
from harness.errors import InputError
from harness.records import Item, Prompt
from harness.stats import Estimate, Undefined
from harness.stats.corpus import CorpusStatistic, corpus_estimate
from harness.stats.inputs import Labels
from harness.store.arrays import lacks_outputs
from harness.store.runs import Run

T = TypeVar("T")

Cells = Mapping[str, Cell]
"""One system's, by item."""

_READ: WeakKeyDictionary[Run, dict[Hashable, object]] = WeakKeyDictionary()


class Corpus(ABC):
    """One metric on one or two runs. A `side` is a run's place among them."""

    def __init__(self, metric: Metric, runs: Sequence[Run], fill: bool) -> None:
        self.metric, self.runs = metric, runs
        self.fill = fill
        """Whether a failure counts as no answer, as with `--missing zero`."""

    @abstractmethod
    def figure(self, side: int, cells: Cells, case: Case = "found") -> CorpusStatistic: ...

    @abstractmethod
    def signature(self, ids: Sequence[str]) -> str:
        """What a reader needs to compute the same figure on these items."""

    def cell(self, side: int, id: str) -> Cell | None:
        """An item's own value, if the metric does not take that from its scores."""
        return None

    def remark(self, side: int) -> str | None:
        """What a reader should know of one run's figure."""
        return None

    def by_item(self, read: Callable[[Item[Any]], T]) -> list[dict[str, T]]:
        """For each run, what is read from its items. Where it lacks one, or None is read, the other run's serves."""

        def of(run: Run) -> dict[str, T]:
            found = {}
            for prompt in run.records(Prompt):
                try:
                    found[prompt.item.id] = read(prompt.item)
                except InputError as error:
                    raise InputError(f'{run.name}, item "{prompt.item.id}": {error}') from None
            return {id: value for id, value in found.items() if value is not None}

        own = [once(run, self.metric, of) for run in self.runs]
        return [own[0] | own[-1] | each for each in own]

    def first_lacking(self, known: Iterable[str]) -> tuple[str, Item[Any]] | None:
        """The place of an item of which nothing could be read, and the item."""
        known = set(known)
        lacking = ((run, id) for run in self.runs for id in run.items if id not in known)
        return next(((f'{run.name}, item "{id}"', run.prompt(id).item) for run, id in lacking), None)


def interval_of(
    figure: CorpusStatistic, bounds: Bounds | None, clusters: Labels | None, level: float
) -> Estimate | None:
    """None where there is too little to give any."""
    try:
        return corpus_estimate(figure, bounds, clusters, level=level)
    except Undefined:
        return None


def once(run: Run, key: Hashable, read: Callable[[Run], T]) -> T:
    """A leaderboard pairs each run with every other, and should read its log only once."""
    known = _READ.setdefault(run, {})
    if (key, run.size) not in known:
        known[key, run.size] = read(run)
    return cast(T, known[key, run.size])


def no_target(place: str, metric: Metric) -> InputError:
    return InputError(
        f'{place}: {metric.name} needs a "target". Add that column, or map one: --column target=NAME.'
    )


def require_replies(run: Run, metric: Metric) -> None:
    if lacks_outputs(run):
        raise InputError(
            f'{metric.name} needs replies, and {run.name} holds only scores. Import it with an "output" column.'
        )
