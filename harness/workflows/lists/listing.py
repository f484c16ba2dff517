"""A list of items, indexed once so that any filter and any page of it is cheap to read."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, reduce
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from harness.analysis.filters import ItemFilter
from harness.errors import InputError, unknown
from harness.records import Kind, Label
from harness.store.packed import Ints, Mask
from harness.workflows.lists import people
from harness.workflows.lists.members import Marks, Member, Members, Sides
from harness.workflows.lists.metadata import Metadata, item_of
from harness.workflows.lists.replies import judge_errors, replies
from harness.workflows.lists.result import ListedItem
from harness.workflows.lists.search import Search

RARE_TAGS = ("doubtful", "split", "disagreed", "disputed")
"""Any list takes these, and offers those that an item has."""

_FAILURES = ("error", "filtered", "unreadable")
_VALUES = {
    "cause": (*_FAILURES, "missing", "length", "refusal", "empty", *(f"judge-{each}" for each in _FAILURES)),
    "kind": get_args(Kind),
    "label": people.WORDS,
}
_EVERYTHING = ItemFilter()


class UnknownFilter(InputError):
    """A condition that this list cannot answer."""


@contextmanager
def as_unknown_filter() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise UnknownFilter(str(error)) from None


class Listing:
    """Items are numbered from 1 in the order of `members`, and shown in that of `urgency`'s columns.

    `offered` holds the tags, and any findings, that it always offers. `about` says how to read it.
    """

    def __init__(
        self,
        members: Members,
        offered: Mapping[str, Sequence[str]],
        about: str,
        measure: str = "score",
        urgency: Sequence[NDArray[Any]] = (),
    ) -> None:
        self.members, self.offered, self.about, self.measure = members, offered, about, measure
        self._order = np.lexsort([np.arange(len(members)), *reversed(urgency)]).astype(np.int32)
        self.sides: list[Sides] = list(members.sides)
        self._marks = members.marks
        self._has_own_labels = any(name == "label" for name, _ in self._marks)
        """An audit's members keep the labels that it was made with."""
        self.labels: dict[int, list[Label]] = {}
        self.metadata = Metadata(members)
        self._criterion: str | None = None
        self._said = Marks(len(members))
        self._meeting = lru_cache(32)(self._meet)
        self._found = lru_cache(8)(self._find)
        self._matching = lru_cache(8)(self._scan)
        self._slice = lru_cache(16)(self._sliced)

    def take_labels(self, labels: Mapping[Sides, Sequence[Label]], criterion: str | None) -> None:
        """`criterion` is what the labels call the measure that is listed; None for the primary."""
        self.labels, self._criterion, self._said = defaultdict(list), criterion, Marks(len(self.members))
        for sides, own in labels.items():
            ids, shows_them = {label.item for label in own}, self.members.sides[sides]
            numbers = {id: n + 1 for n, id in enumerate(self.members.ids) if id in ids and shows_them[n]}
            for label in own:
                if number := numbers.get(label.item):
                    self.labels[number].append(label)
        self._said.add_each(
            (number - 1, ("only", tag))
            for number, given in self.labels.items()
            for tag in people.tags(self.member(number), given, criterion)
        )
        self._meeting.cache_clear()
        self._found.cache_clear()

    def member(self, number: int) -> Member:
        return self.members.at(number - 1)

    def find(self, wanted: ItemFilter) -> Sequence[int]:
        """The numbers of the items that a filter leaves, in the order shown."""
        return self._found(wanted).data

    def place_of(self, number: int, wanted: ItemFilter) -> int | None:
        """Where an item stands among those that a filter leaves."""
        return next(iter(np.flatnonzero(self._found(wanted) == number).data), None)

    def row(self, number: int, wanted: ItemFilter = _EVERYTHING) -> ListedItem:
        member = self.member(number)
        tags = [tag for tag in self._tags() if tag != "differ" and self._tagged(tag)[number - 1]]
        return ListedItem(
            number=number,
            item=item_of(member),
            kind=member.kind,
            tags=tags,
            answers=list(replies(member, self.measure, wanted)),
            labels=self.labels.get(number, []),
            remark=f"{member.remark} {judge_errors(member)}".strip(),
        )

    def number_of(self, id: str, wanted: ItemFilter) -> int | None:
        """An audit of samples may hold an id once for each system, and then the filter chooses."""
        numbers = [n for n, own in enumerate(self.members.ids, 1) if own == id]
        meets = self._meeting(wanted)
        return min(numbers, key=lambda n: (not meets[n - 1], self.place_of(n, _EVERYTHING)), default=None)

    def counts(self, wanted: ItemFilter) -> dict[str, int]:
        """How many items each tag on offer would leave, under the filter's other conditions."""
        rest, shown = self._meeting(replace(wanted, only=None)), (*self.offered["only"], wanted.only)
        tagged = {tag: self._tagged(tag) for tag in self._tags()}
        left = {"all": rest} | {tag: rest & has for tag, has in tagged.items() if tag in shown or has.any()}
        return {tag: int(np.count_nonzero(has)) for tag, has in left.items()}

    def occurrences(self, wanted: ItemFilter) -> tuple[int, str] | None:
        """Where a figure counts calls or scores, how many of them the items hold, and their noun."""
        if wanted.cause:
            mark, noun = ("cause", wanted.cause), "call"
        elif wanted.only == "doubtful":
            mark, noun = ("only", "doubtful"), "doubtful score"
        else:
            return None
        return int(self._marks.times(mark)[self._meeting(wanted)].sum()), noun

    def values(self, condition: str) -> list[str]:
        """Those that leave some item."""
        if condition == "rater":
            return sorted({label.rater for labels in self.labels.values() for label in labels})
        if condition == "label":
            return [word for word in people.WORDS if self.labels and self._labelled(word, None).any()]
        return sorted(value for name, value in self._marks if name == condition)

    def _tags(self) -> list[str]:
        return list(dict.fromkeys([*self.offered["only"], *RARE_TAGS]))

    def _tagged(self, tag: str) -> Mask:
        # A tag that is always offered is the members' own, as where an audit has already set judge against labels.
        is_own = ("only", tag) in self._marks or tag in self.offered["only"]
        return (self._marks if is_own else self._said).has(("only", tag))

    def _meet(self, wanted: ItemFilter) -> Mask:
        return reduce(np.logical_and, self._conditions(wanted), np.ones(len(self.members), bool))

    def _find(self, wanted: ItemFilter) -> Ints:
        return self._order[self._meeting(wanted)[self._order]] + 1

    def _conditions(self, wanted: ItemFilter) -> Iterator[Mask]:
        known = {**_VALUES, "finding": (), **self.offered, "only": ["all", *self._tags()]}
        known["rater"] = self.values("rater")
        for name, value in wanted.conditions():
            if name in known and value not in known[name]:
                noun = "filter" if name == "only" else name
                raise UnknownFilter(
                    unknown(noun, value, known[name]) + " These items have none." * (not known[name])
                )
            if name == "only" and value != "all":
                yield self._tagged(value)
            elif name in ("cause", "pick", "finding", "kind"):
                yield self._marks.has((name, value))
            elif name == "where":
                yield self._slice(value)
            elif name == "search":
                yield self._found_by(value)
        if wanted.label or wanted.rater:
            yield self._labelled(wanted.label or "any", wanted.rater)

    def _labelled(self, word: str, rater: str | None) -> Mask:
        if self._has_own_labels and not rater and word != "noted":
            return self._marks.has(("label", word))
        found = np.full(len(self.members), people.answers([], word, self._criterion))
        for number, labels in self.labels.items():
            found[number - 1] = people.answers(
                [x for x in labels if rater in (None, x.rater)], word, self._criterion
            )
        return found

    def _sliced(self, condition: str) -> Mask:
        with as_unknown_filter():
            return self.metadata.slice(condition)

    def _scan(self, text: str) -> Mask:
        """For each item and each term, whether the logs have it there."""
        search = Search(text)
        found = np.zeros((len(self.members), len(search.terms)), bool)
        for sides, shows_them in self.members.sides.items():
            for run in sides.runs:
                rows = np.where(shows_them & ~found.all(axis=1), run.items.ids.rows_of(self.members.ids), -1)
                found[rows >= 0] |= search.scan(run, rows[rows >= 0])
        return found

    def _found_by(self, text: str) -> Mask:
        search, found = Search(text), self._matching(text).copy()
        for number, labels in self.labels.items():
            noted = search.within("\n".join(label.note or "" for label in labels))
            found[number - 1] |= np.array([term in noted for term in search.terms], bool)
        return np.asarray(found.all(axis=1))
