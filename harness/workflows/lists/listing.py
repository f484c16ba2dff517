"""A list of items, indexed once so that any filter and any page of it is cheap to read."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import get_args

from harness.analysis.filters import ItemFilter
from harness.errors import InputError, unknown
from harness.records import Kind, Label
from harness.workflows.lists import people
from harness.workflows.lists.members import Mark, Member, Sides
from harness.workflows.lists.metadata import Metadata, item_of
from harness.workflows.lists.replies import judge_errors, replies
from harness.workflows.lists.result import Row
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
    """Items are numbered from 1 in the order of `members`, and shown in that of `urgency`, the lowest first.

    `offered` holds the tags, and any findings, that it always offers. `about` says how to read it.
    """

    def __init__(
        self,
        members: Sequence[Member],
        offered: Mapping[str, Sequence[str]],
        about: str,
        measure: str = "score",
        urgency: Callable[[Member], tuple[float, ...]] = lambda member: (),
    ) -> None:
        self.members, self.offered, self.about, self.measure = members, offered, about, measure
        self.order = sorted(range(1, len(members) + 1), key=lambda number: urgency(members[number - 1]))
        self.sides: list[Sides] = list(dict.fromkeys(member.sides for member in members))
        self._index: defaultdict[Mark, Counter[int]] = defaultdict(Counter)
        for number, member in enumerate(members, 1):
            for mark in (*member.marks, ("kind", member.kind)):
                self._index[mark][number] += 1
        self._has_own_labels = any(name == "label" for name, _ in self._index)
        """An audit's members keep the labels that it was made with."""
        self.labels: dict[int, list[Label]] = {}
        self.metadata = Metadata(members)
        self._criterion: str | None = None
        self._said: dict[str, set[int]] = {}
        self.find = lru_cache(32)(self._find)
        self.places = lru_cache(8)(self._places)
        self._matching = lru_cache(8)(self._scan)
        self._slice = lru_cache(16)(self._sliced)

    def take_labels(self, labels: Mapping[Sides, Sequence[Label]], criterion: str | None) -> None:
        """`criterion` is what the labels call the measure that is listed; None for the primary."""
        numbers = {(member.sides, member.id): n for n, member in enumerate(self.members, 1)} if labels else {}
        self.labels, self._criterion, self._said = defaultdict(list), criterion, defaultdict(set)
        for sides, own in labels.items():
            for label in own:
                if number := numbers.get((sides, label.item)):
                    self.labels[number].append(label)
        for number, given in self.labels.items():
            for tag in people.tags(self.members[number - 1], given, criterion):
                self._said[tag].add(number)
        self.find.cache_clear()
        self.places.cache_clear()

    def row(self, number: int, wanted: ItemFilter = _EVERYTHING) -> Row:
        member = self.members[number - 1]
        tags = [tag for tag in self._tags() if tag != "differ" and number in self._tagged(tag)]
        return Row(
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
        return next((n for n in (*self.find(wanted), *self.order) if self.members[n - 1].id == id), None)

    def counts(self, wanted: ItemFilter) -> dict[str, int]:
        """How many items each tag on offer would leave, under the filter's other conditions."""
        rest = self.find(replace(wanted, only=None))
        shown = (*self.offered["only"], wanted.only)
        tagged = {tag: self._tagged(tag) for tag in self._tags() if tag in shown or self._tagged(tag)}
        inside = self.places(replace(wanted, only=None)) if len(rest) < len(self.order) else None
        return {"all": len(rest)} | {
            tag: len(numbers) if inside is None else sum(number in inside for number in numbers)
            for tag, numbers in tagged.items()
        }

    def occurrences(self, wanted: ItemFilter) -> tuple[int, str] | None:
        """Where a figure counts calls or scores, how many of them the items hold, and their noun."""
        if wanted.cause:
            mark, noun = ("cause", wanted.cause), "call"
        elif wanted.only == "doubtful":
            mark, noun = ("only", "doubtful"), "doubtful score"
        else:
            return None
        return sum(self._index[mark][number] for number in self.find(wanted)), noun

    def values(self, condition: str) -> list[str]:
        """Those that leave some item."""
        if condition == "rater":
            return sorted({label.rater for labels in self.labels.values() for label in labels})
        if condition == "label":
            return [word for word in people.WORDS if self.labels and self._labelled(word, None)]
        return sorted(
            value for (name, value), numbers in self._index.items() if name == condition and numbers
        )

    def _tags(self) -> list[str]:
        return list(dict.fromkeys([*self.offered["only"], *RARE_TAGS]))

    def _tagged(self, tag: str) -> Collection[int]:
        # A tag that is always offered is the members' own, as where an audit has already set judge against labels.
        own = self._index.get(("only", tag), ())
        return own if own or tag in self.offered["only"] else self._said.get(tag, ())

    def _find(self, wanted: ItemFilter) -> list[int]:
        found = self.order
        for numbers in self._conditions(wanted):
            found = [number for number in found if number in numbers]
        return found

    def _places(self, wanted: ItemFilter) -> dict[int, int]:
        """Where each item that a filter leaves stands among them."""
        return {number: place for place, number in enumerate(self.find(wanted))}

    def _conditions(self, wanted: ItemFilter) -> Iterator[Collection[int]]:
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
                yield self._index[name, value]
            elif name == "where":
                yield self._slice(value)
            elif name == "search":
                yield self._found_by(value)
        if wanted.label or wanted.rater:
            yield self._labelled(wanted.label or "any", wanted.rater)

    def _labelled(self, word: str, rater: str | None) -> Collection[int]:
        if self._has_own_labels and not rater and word != "noted":
            return self._index["label", word]
        numbers = self.order if word == "none" else self.labels
        given = ((n, [x for x in self.labels.get(n, ()) if rater in (None, x.rater)]) for n in numbers)
        return {number for number, labels in given if people.answers(labels, word, self._criterion)}

    def _sliced(self, condition: str) -> set[int]:
        with as_unknown_filter():
            return self.metadata.slice(condition)

    def _scan(self, text: str) -> dict[int, set[str]]:
        search = Search(text)
        scans = {run: search.scan(run) for sides in self.sides for run in sides.runs}
        found: defaultdict[int, set[str]] = defaultdict(set)
        for number, member in enumerate(self.members, 1):
            for terms in filter(None, (scans[run].get(member.id) for run in member.sides.runs)):
                found[number] |= terms
        return found

    def _found_by(self, text: str) -> Collection[int]:
        search, found = Search(text), dict(self._matching(text))
        for number, labels in self.labels.items():
            notes = "\n".join(label.note or "" for label in labels)
            found[number] = found.get(number, set()) | search.within(notes)
        return (
            {n for n, terms in found.items() if len(terms) == len(search.terms)}
            if search.terms
            else set(self.order)
        )
