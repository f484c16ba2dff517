"""Lists of items and their traces, for a verdict and for a run."""

import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Request, Response

from harness.analysis.summary import RunSummary
from harness.errors import HarnessError, unknown
from harness.render.parts import about, run_part
from harness.viewer.library import Library, NotFound
from harness.viewer.pages import OpenLibrary, PageNumber, page, page_of, plot_download, plot_links
from harness.workflows.labelling import default_rater
from harness.workflows.listing import Listing

router = APIRouter()

_ITEMS_A_PAGE, _RUNS_A_PAGE = 25, 50
_QUIET_SECONDS = 60


@router.get("/entries/{id}/items")
def entry_items(
    request: Request,
    library: OpenLibrary,
    id: str,
    show: str = "all",
    q: str = "",
    page_number: PageNumber = 1,
) -> Response:
    entry = library.entry(id)
    listing = library.items(entry)
    values = _listed(listing, f"/entries/{entry.id}", show, q, page_number)
    return page(request, "items.html", 200, entry=entry, about=about(entry), **values)


@router.get("/entries/{id}/items/{number}")
def entry_trace(
    request: Request, library: OpenLibrary, id: str, number: int, show: str = "all", q: str = ""
) -> Response:
    entry = library.entry(id)
    listing = library.items(entry)
    values = _traced(listing, f"/entries/{entry.id}", number, show, q)
    rater = default_rater()
    back = entry.summary, f"/entries/{entry.id}/items{values['list_query']}"
    return page(request, "trace.html", 200, back=back, section="Ledger", rater=rater, **values)


@dataclass(frozen=True)
class RunLine:
    path: Path
    summary: RunSummary | None = None
    score: str = ""
    state: str = ""
    problem: str = ""


@router.get("/runs")
def runs(request: Request, library: OpenLibrary, page_number: PageNumber = 1) -> Response:
    shown = page_of(library.run_paths(), page_number, _RUNS_A_PAGE)
    return page(request, "runs.html", leaf=shown, lines=[_run_line(library, path) for path in shown.members])


def _run_line(library: Library, path: Path) -> RunLine:
    try:
        summary = library.summary(path)
    except (HarnessError, OSError) as error:
        return RunLine(path, problem=str(error))
    return RunLine(path, summary, summary.headline, _state(summary))


def _state(summary: RunSummary) -> str:
    if not summary.failures.get("missing"):
        return ""
    recent = time.time() - Path(summary.log).stat().st_mtime < _QUIET_SECONDS
    return "in progress" if recent else "unfinished"


@router.get("/runs/{id}")
def run(
    request: Request,
    library: OpenLibrary,
    id: str,
    show: str = "all",
    q: str = "",
    page_number: PageNumber = 1,
) -> Response:
    listing = library.run(id)
    part, summary = run_part(listing), listing.summary
    values = _listed(listing, f"/runs/{quote(id)}", show, q, page_number)
    values |= {"part": part, "summary": summary, "state": _state(summary)}
    return page(request, "run.html", 200, saved=plot_links(part, f"/runs/{quote(id)}"), **values)


@router.get("/runs/{id}/items/{number}")
def run_trace(
    request: Request, library: OpenLibrary, id: str, number: int, show: str = "all", q: str = ""
) -> Response:
    listing = library.run(id)
    values = _traced(listing, f"/runs/{quote(id)}", number, show, q)
    back = f"{listing.summary.name} on {listing.summary.task}", f"/runs/{quote(id)}{values['list_query']}"
    return page(request, "trace.html", 200, back=back, section="Runs", rater=None, **values)


@router.get("/runs/{id}/plots/{name}")
def run_plot(library: OpenLibrary, id: str, name: str) -> Response:
    return plot_download(run_part(library.run(id)), name)


def _found(listing: Listing, group: str, text: str) -> list[int]:
    if group not in listing.groups:
        raise NotFound(unknown("filter", group, listing.groups))
    return listing.find(group, text)


def _listed(listing: Listing, address: str, group: str, text: str, number: int) -> dict[str, object]:
    shown = page_of(_found(listing, group, text), number, _ITEMS_A_PAGE)
    return {
        "listing": listing,
        "address": address,
        "group": group,
        "q": text,
        "leaf": shown,
        "rows": [listing.row(each) for each in shown.members],
        "counts": {name: len(listing.find(name, text)) for name in listing.groups},
    }


def _traced(listing: Listing, address: str, number: int, group: str, text: str) -> dict[str, object]:
    if not 1 <= number <= len(listing.ids):
        raise NotFound(f"There is no item number {number}.")
    found = _found(listing, group, text)
    place = listing.places(group, text).get(number)

    def query(page: int = 1) -> str:
        given = {"show": group != "all" and group, "q": text, "page": page > 1 and page}
        return f"?{urlencode({k: v for k, v in given.items() if v})}".rstrip("?")

    def beside(step: int) -> str | None:
        if place is None or not 0 <= place + step < len(found):
            return None
        return f"{address}/items/{found[place + step]}{query()}"

    return {
        "address": address,
        "row": listing.row(number),
        "trace": listing.trace(number),
        "nav": {"place": place, "found": len(found), "before": beside(-1), "after": beside(1)},
        "list_query": query((place or 0) // _ITEMS_A_PAGE + 1),
    }
