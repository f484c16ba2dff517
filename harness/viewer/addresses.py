"""A filter as an address holds it, and the addresses that a page's figures lead to."""

from typing import Annotated
from urllib.parse import quote

from fastapi import Depends, Request

from harness.analysis.filters import IN_ADDRESS, SEVERAL, ItemFilter
from harness.render.blocks import Figure, Linked, Part
from harness.render.parts import plot_files


def _filter(request: Request) -> ItemFilter:
    query = request.query_params
    given = {name: query.get(key) for name, key in IN_ADDRESS.items()}
    return ItemFilter.of(dict(query) | given | {name: query.getlist(name) for name in SEVERAL})


Wanted = Annotated[ItemFilter, Depends(_filter)]


def run_address(id: str) -> str:
    return f"/runs/{quote(id)}"


def list_address(page: str, wanted: ItemFilter, number: int = 1, place: str = "list") -> str:
    """A run's list stands on its page, below its figures. An entry's has a page of its own."""
    query = wanted.query()
    query += f"{'&' if query else '?'}page={number}" * (number > 1)
    if page.startswith("/runs/"):
        return f"{page}{query}#{place}"
    return f"{page}/items{query}" + f"#{place}" * (place != "list")


class Links:
    """Where the blocks of the page at `address` lead. With `has_items` false, only to other pages."""

    def __init__(self, address: str, part: Part, *, has_items: bool) -> None:
        self._address, self._has_items = address, has_items
        self._files = {id(figure): name for name, figure in plot_files(part).items()}

    def plot(self, figure: Figure) -> str:
        path, mark, query = self._address.partition("?")
        return f"{path}/plots/{self._files[id(figure)]}{mark}{query}"

    def items(self, text: str) -> str | None:
        if not isinstance(text, Linked):
            return None
        if other := (text.entry and f"/entries/{quote(text.entry)}") or (text.run and run_address(text.run)):
            return list_address(other, text.opens) if text.opens.conditions() else other
        return list_address(self._address, text.opens) if self._has_items else None
