"""The ledger, and the page of each entry in it."""

from collections import Counter
from dataclasses import dataclass, replace

from fastapi import APIRouter, Request, Response
from markupsafe import Markup
from pydantic import ValidationError

from harness.analysis.result import rescale
from harness.analysis.units import RATE, Units
from harness.errors import HarnessError
from harness.render import html, svg
from harness.render.parts import chapter, entry_part
from harness.render.plots import Interval
from harness.render.present.comparison import TONES
from harness.store.ledger import Entry
from harness.viewer.library import Library
from harness.viewer.pages import OpenLibrary, PageNumber, download, page, page_of, plot_download, plot_links
from harness.workflows.entries import recorded_comparison
from harness.workflows.listing import PairListing

router = APIRouter()

_ENTRIES_A_PAGE = 50
_CLOSED_GATES = {"refused": "bad", "undecided": "caution"}


@dataclass(frozen=True)
class Line:
    """An entry as the ledger lists it."""

    entry: Entry
    tone: str = "plain"
    figure: str = ""
    basis: str = ""
    spark: str = ""
    problem: str = ""
    gate: str = ""


@router.get("/")
def ledger(
    request: Request, library: OpenLibrary, show: str = "", q: str = "", page_number: PageNumber = 1
) -> Response:
    entries, damage = library.ledger()
    sought = [e for e in reversed(entries) if q.casefold() in f"{e.id} {e.summary} {e.note or ''}".casefold()]
    counts = (
        {"all": len(sought)}
        | dict.fromkeys(sorted(set(map(_outcome, entries))), 0)
        | Counter(map(_outcome, sought))
    )
    shown = page_of([e for e in sought if show in ("", "all", _outcome(e))], page_number, _ENTRIES_A_PAGE)
    lines = [(_outcome(entry), _with_gate(_line(entry))) for entry in shown.members]
    values = {"lines": lines, "leaf": shown, "counts": counts, "damage": damage, "empty": not entries}
    return page(request, "ledger.html", 200, group=show or "all", q=q, **values)


def _outcome(entry: Entry) -> str:
    return str(entry.result.get("verdict", entry.kind) if entry.kind == "verdict" else entry.kind)


def _with_gate(line: Line) -> Line:
    """A gain that a gate stopped must not look like a pass."""
    gate = line.entry.result.get("gate")
    outcome = str(gate.get("outcome", "")) if isinstance(gate, dict) else ""
    return replace(line, gate=outcome, tone=_CLOSED_GATES.get(outcome, line.tone))


def _line(entry: Entry) -> Line:
    if entry.kind != "verdict":
        return Line(entry)
    try:
        result = recorded_comparison(entry)
    except ValidationError:
        return Line(entry, problem="This entry cannot be read.")
    tone = TONES[result.verdict]
    if (difference := result.difference) is None:
        return Line(entry, tone)
    figure = Units.of(result.bounds).difference(difference)
    if result.win_rate:
        figure = f"wins {RATE.score(rescale(difference, 0.5, 0.5))}"
    # Entries measure different things, so each is drawn on a scale of its own.
    reach = max(abs(difference.low), abs(difference.high)) * 1.1
    basis = (
        "label-corrected" if difference != result.raw_difference else "raw" * (result.verdict == "withheld")
    )
    spark = Markup(svg.sparkline(Interval("difference", difference, figure, tone), reach))
    return Line(entry, tone, figure, basis, spark)


@router.get("/entries/{id}")
def entry_page(request: Request, library: OpenLibrary, id: str) -> Response:
    entry = library.entry(id)
    items = _items(library, entry)
    listing = items if isinstance(items, PairListing) else None
    remedy = listing.comparison.remedy if listing else None
    # Where the next step is to label, a button stands in for its command.
    to_label = f"{remedy.message}." if remedy and remedy.action == "label" else None
    part = entry_part(entry, items, with_next_step=not to_label)
    values = {"entry": entry, "part": part, "listing": listing, "to_label": to_label}
    saved = plot_links(part, f"/entries/{entry.id}")
    return page(request, "entry.html", 200, saved=saved, later=_later(library, entry), **values)


def _items(library: Library, entry: Entry) -> PairListing | str | None:
    try:
        return library.items(entry) if entry.kind == "verdict" else None
    except HarnessError as error:
        return str(error)


def _later(library: Library, entry: Entry) -> Entry | None:
    """The newest verdict on the same logs, if it is not this one."""

    def subject(each: Entry) -> tuple[str, set[str]]:
        return each.kind, {e.path for e in each.evidence if not e.path.startswith("labels/")}

    newest = next(each for each in reversed(library.ledger()[0]) if subject(each) == subject(entry))
    return newest if entry.kind == "verdict" and newest.hash != entry.hash else None


@router.get("/entries/{id}/report.html")
def entry_report(library: OpenLibrary, id: str) -> Response:
    entry = library.entry(id)
    text = html.document([chapter(entry, _items(library, entry))])
    return download(text, "text/html", f"report-{entry.id}.html")


@router.get("/entries/{id}/plots/{name}")
def entry_plot(library: OpenLibrary, id: str, name: str) -> Response:
    entry = library.entry(id)
    return plot_download(entry_part(entry, _items(library, entry)), name)
