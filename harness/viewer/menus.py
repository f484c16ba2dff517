"""The choices that a list offers, besides its tags and its search."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.analysis.filters import ItemFilter
from harness.render.names import told_apart
from harness.workflows.lists.base import Lists
from harness.workflows.lists.listing import Listing

_LONGEST = 60
_SAID = {"any": "labelled", "none": "not labelled", "noted": "with a note"}


@dataclass(frozen=True)
class Menu:
    name: str
    """In the address."""
    title: str
    options: Sequence[tuple[str, str]]
    """Each as its value and its text."""
    chosen: str


def menus(source: Lists, listing: Listing, wanted: ItemFilter) -> Iterator[Menu]:
    """Those that choose the list come first. One with nothing to choose between is left out."""
    chosen = source.chosen(wanted)
    if systems := source.choices.get("pair"):
        yield _menu("pair", "Baseline", systems, chosen.pair[0] if chosen.pair[1:] else None, "none")
        yield _menu("pair", "Candidate", systems, chosen.pair[-1])
    for name, value in (("judge", chosen.judge), ("measure", chosen.measure)):
        if len(names := source.choices.get(name, ())) > 1:
            yield _menu(name, name.capitalize(), names, value)
    if len(kinds := listing.values("kind")) > 1 or wanted.kind:
        yield _menu("kind", "Graded by", kinds, wanted.kind, "anything")
    slices = [f"{field.name}={value}" for field in listing.metadata.fields for value in field.groups]
    more = [None] * (len(listing.metadata.fields) > len(wanted.where))
    for number, where in enumerate((*wanted.where, *more)):
        yield _menu("where", "and" if number else "Slice", slices, where, "any")
    titles = {
        "finding": "Finding",
        "pick": "Judge said",
        "label": "People said",
        "rater": "Rater",
        "cause": "Cause",
    }
    for name, title in titles.items():
        if (values := listing.values(name)) or getattr(wanted, name):
            yield _menu(name, title, values, getattr(wanted, name), "anything" if "said" in title else "any")


def _menu(name: str, title: str, values: Sequence[str], chosen: str | None, empty: str | None = None) -> Menu:
    texts = told_apart([*values, *filter(None, [chosen])], _LONGEST) | (_SAID if name == "label" else {})
    options = [(value, texts[value]) for value in dict.fromkeys([*values, *filter(None, [chosen])])]
    return Menu(name, title, [("", empty), *options] if empty else options, chosen or "")
