"""The lists of one entry or run. A filter's measure, pair and judge choose the list, and the rest narrow it."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from weakref import WeakKeyDictionary

from harness.analysis.filters import ItemFilter
from harness.analysis.trace import Trace, trace
from harness.bridges.table_export import Table
from harness.errors import InputError, unknown
from harness.records import Label
from harness.store.folder import Logs
from harness.workflows.labelling import labels_on
from harness.workflows.lists.listing import Listing, UnknownFilter
from harness.workflows.lists.members import Sides
from harness.workflows.lists.result import item_table

_CHOSEN_BY = {"measure": "a verdict or a run", "pair": "a leaderboard", "judge": "an audit"}


class Lists:
    """`choices` holds the measures, systems or judges that it has lists for, under "measure", "pair" or "judge"."""

    def __init__(self, logs: Logs, choices: dict[str, Sequence[str]]) -> None:
        self.logs, self.choices = logs, choices
        self._opened = lru_cache(3)(self.open)
        self._stamps: WeakKeyDictionary[Listing, object] = WeakKeyDictionary()

    def open(self, chosen: ItemFilter) -> Listing:
        raise NotImplementedError

    def chosen(self, wanted: ItemFilter) -> ItemFilter:
        """The conditions that choose the list, with the defaults filled in."""
        for name, value in wanted.conditions():
            if name in _CHOSEN_BY and name not in self.choices:
                raise UnknownFilter(f"Only {_CHOSEN_BY[name]} has a {name} to choose. Leave it out.")
            if name == "pick" and "judge" not in self.choices:
                raise UnknownFilter("Only an audit lists items by its judge's pick. Use --only won or lost.")
            if name in ("measure", "judge") and value not in self.choices[name]:
                raise UnknownFilter(unknown(name, value, self.choices[name]))
        measure, judge = (next(iter(self.choices.get(name, ())), None) for name in ("measure", "judge"))
        return ItemFilter(measure=wanted.measure or measure, judge=wanted.judge or judge, pair=wanted.pair)

    def listing(self, wanted: ItemFilter | None = None) -> Listing:
        """With the labels as they stand now, even where the logs are as they were recorded."""
        chosen = self.chosen(wanted or ItemFilter())
        listing = self._opened(chosen)
        stamp = [(path, path.stat().st_size) for path in self.logs.root.glob("labels/*.jsonl")]
        if self._stamps.get(listing) != stamp:
            is_primary = chosen.measure in (None, *self.choices.get("measure", ())[:1])
            listing.take_labels(self.labels(listing), None if is_primary else chosen.measure)
            self._stamps[listing] = stamp
        return listing

    def labels(self, listing: Listing) -> dict[Sides, list[Label]]:
        found = {sides: labels_on(self.logs, sides.runs, sides.given) for sides in listing.sides}
        return {sides: labels for sides, labels in found.items() if labels}

    def table(self, wanted: ItemFilter) -> Table:
        listing = self.listing(wanted)
        return item_table([listing.row(number, wanted) for number in listing.find(wanted)])

    def trace_of(self, id: str, wanted: ItemFilter) -> Trace:
        listing = self.listing(wanted)
        number = listing.number_of(id, wanted)
        return self.trace(listing, number) if number else self.unlisted(listing, id)

    def unlisted(self, listing: Listing, id: str) -> Trace:
        """The logs may still hold an item that is not listed, such as one that an early stop spared."""
        if not listing.sides:
            raise InputError(f'There is no item "{id}", nor any other, on this measure. Choose another.')
        return trace(id, listing.sides[0].runs, listing.sides[0].judging)

    def trace(self, listing: Listing, number: int) -> Trace:
        member = listing.member(number)
        found = trace(member.id, member.sides.runs, member.sides.judging)
        return found.model_copy(update={"labels": listing.labels.get(number, [])})


def named_systems(given: Sequence[str], ids: Mapping[str, str]) -> tuple[str, ...]:
    """The names of one or two systems, each given by its name or by its run's id."""
    by_id = {id: name for name, id in ids.items()}
    names = tuple(dict.fromkeys(each if each in ids else by_id.get(each, each) for each in given))
    for name in names:
        if name not in ids:
            raise UnknownFilter(unknown("system", name, ids))
    if len(names) > 2:
        raise UnknownFilter("A list holds one system or two. Name the baseline, then the candidate.")
    return names
