"""The list of items, its export and an item's trace, for any entry or run."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Literal

from fastapi import APIRouter, Request, Response

from harness.analysis.filters import ItemFilter
from harness.render.parts import about
from harness.store.tables import write_table
from harness.viewer.addresses import Wanted, list_address, run_address
from harness.viewer.entries import tabs
from harness.viewer.library import NotFound
from harness.viewer.menus import menus
from harness.viewer.pages import OpenLibrary, PageNumber, download, page, page_of
from harness.workflows.lists.base import Lists

router = APIRouter()

_ITEMS_A_PAGE = 25
Suffix = Literal["csv", "jsonl", "xlsx"]


@router.get("/entries/{id}/items")
def entry_items(
    request: Request, library: OpenLibrary, id: str, wanted: Wanted, page_number: PageNumber = 1
) -> Response:
    entry = library.entry(id)
    source = library.items(entry)
    values = listed(source, f"/entries/{entry.id}", wanted, page_number)
    return page(
        request, "items.html", 200, entry=entry, about=about(entry), tabs=tabs(entry, source), **values
    )


@router.get("/entries/{id}/items.{suffix}")
def entry_table(library: OpenLibrary, id: str, suffix: Suffix, wanted: Wanted) -> Response:
    entry = library.entry(id)
    return _table(library.items(entry), wanted, f"items-{entry.id}.{suffix}")


@router.get("/entries/{id}/items/{number}")
def entry_trace(request: Request, library: OpenLibrary, id: str, number: int, wanted: Wanted) -> Response:
    entry = library.entry(id)
    values = _traced(library.items(entry), f"/entries/{entry.id}", entry.summary, wanted, number)
    return page(request, "trace.html", 200, section="Ledger", **values)


@router.get("/runs/{id}/items.{suffix}")
def run_table(library: OpenLibrary, id: str, suffix: Suffix, wanted: Wanted) -> Response:
    return _table(library.run(id), wanted, f"items.{suffix}")


@router.get("/runs/{id}/items/{number}")
def run_trace(request: Request, library: OpenLibrary, id: str, number: int, wanted: Wanted) -> Response:
    source = library.run(id)
    values = _traced(
        source, run_address(id), f"{source.summary.name} on {source.summary.task}", wanted, number
    )
    return page(request, "trace.html", 200, section="Runs", **values)


def listed(source: Lists, address: str, wanted: ItemFilter, number: int) -> dict[str, object]:
    """What list.html needs."""
    listing = source.listing(wanted)
    shown = page_of(listing.find(wanted), number, _ITEMS_A_PAGE)
    return {
        "listing": listing,
        "address": address,
        "wanted": wanted,
        "leaf": shown,
        "rows": [listing.row(each, wanted) for each in shown.members],
        "menus": list(menus(source, listing, wanted)),
        "tagged": lambda tag: list_address(address, replace(wanted, only=None if tag == "all" else tag)),
        "paged": lambda to: list_address(address, wanted, to),
    }


def _table(source: Lists, wanted: ItemFilter, name: str) -> Response:
    with tempfile.TemporaryDirectory() as folder:
        write_table(path := Path(folder, name), *source.table(wanted))
        return download(path.read_bytes(), "application/octet-stream", name)


def _traced(source: Lists, address: str, title: str, wanted: ItemFilter, number: int) -> dict[str, object]:
    listing = source.listing(wanted)
    if not 1 <= number <= len(listing.members):
        raise NotFound(f"There is no item number {number}.")
    found, place = listing.find(wanted), listing.place_of(number, wanted)

    def beside(step: int) -> str | None:
        if place is None or not 0 <= place + step < len(found):
            return None
        return f"{address}/items/{found[place + step]}{wanted.query()}"

    return {
        "address": address,
        "row": listing.row(number, wanted),
        "trace": source.trace(listing, number),
        "nav": {"place": place, "found": len(found), "before": beside(-1), "after": beside(1)},
        "back": (title, list_address(address, wanted, (place or 0) // _ITEMS_A_PAGE + 1, f"item-{number}")),
    }
