"""The ledger, and the page of each entry in it."""

from collections import Counter
from dataclasses import dataclass, replace

from fastapi import APIRouter, Request, Response
from markupsafe import Markup
from pydantic import ValidationError

from harness.analysis.compare.result import Comparison
from harness.analysis.compare.succession import is_off_plan, superseding
from harness.analysis.units import Units, as_wins
from harness.errors import HarnessError
from harness.render import html, svg
from harness.render.blocks import for_folder
from harness.render.parts import chapter, entry_part, standing
from harness.render.plots import Interval
from harness.render.present.comparison import TONES
from harness.store.ledger import Entry
from harness.viewer.addresses import Links, list_address, run_address
from harness.viewer.library import Library
from harness.viewer.pages import OpenLibrary, PageNumber, download, page, page_of, plot_download
from harness.workflows.entries import recorded_comparison
from harness.workflows.lists.base import Lists
from harness.workflows.lists.opening import has_items
from harness.workflows.lists.search import Search
from harness.workflows.lists.verdicts import VerdictItems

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
    later: Entry | None = None
    is_off_plan: bool = False
    is_outdated: bool = False


@dataclass(frozen=True)
class Tab:
    name: str
    address: str
    size: int = 0
    is_aside: bool = False


@dataclass(frozen=True)
class StepButton:
    """A button that stands in for the command of a verdict's next step."""

    text: str
    button: str
    address: str
    posts: bool = False


@router.get("/")
def ledger(
    request: Request, library: OpenLibrary, show: str = "", q: str = "", page_number: PageNumber = 1
) -> Response:
    entries, damage = library.ledger()
    search, later = Search(q), superseding(entries)
    sought = [e for e in reversed(entries) if search.matches(f"{e.id} {e.summary} {e.note or ''}")]
    counts = (
        {"all": len(sought)}
        | dict.fromkeys(sorted(set(map(_outcome, entries))), 0)
        | Counter(map(_outcome, sought))
    )
    shown = page_of([e for e in sought if show in ("", "all", _outcome(e))], page_number, _ENTRIES_A_PAGE)
    lines = [
        (_outcome(entry), _qualified(_line(entry), later.get(entry.id), library)) for entry in shown.members
    ]
    values = {"lines": lines, "leaf": shown, "counts": counts, "damage": damage, "empty": not entries}
    return page(request, "ledger.html", 200, group=show, q=q, **values)


def _outcome(entry: Entry) -> str:
    return str(entry.result.get("verdict", entry.kind) if entry.kind == "verdict" else entry.kind)


def _qualified(line: Line, later: Entry | None, library: Library) -> Line:
    """A gain must not look like a pass if a gate stopped it, or if it is off plan, outdated or superseded."""
    outdated = not (later or line.problem) and library.is_outdated(line.entry)
    gate, off_plan = line.entry.result.get("gate"), is_off_plan(line.entry)
    outcome = str(gate.get("outcome", "")) if isinstance(gate, dict) else ""
    tone = "plain" if later else _CLOSED_GATES.get(outcome, "caution" if off_plan or outdated else line.tone)
    return replace(line, gate=outcome, tone=tone, later=later, is_off_plan=off_plan, is_outdated=outdated)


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
    if result.win_rate or result.by_preference:
        figure = as_wins(difference)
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
    items, address = _items(library, entry), f"/entries/{entry.id}"
    result = standing(entry, library.ledger()[0], items)
    step = _step(result, items) if isinstance(result, Comparison) else None
    part = entry_part(entry, result, items, with_next_step=not step)
    part = replace(part, blocks=for_folder(part.blocks, library.context.logs.root))
    links = Links(address, part, has_items=has_items(entry) and not isinstance(items, str))
    shown = [] if isinstance(items, str) else tabs(entry, items)
    return page(request, "entry.html", 200, entry=entry, part=part, step=step, links=links, tabs=shown)


def tabs(entry: Entry, items: Lists | None) -> list[Tab]:
    address = f"/entries/{entry.id}"
    if not isinstance(items, VerdictItems):
        return [Tab(entry.kind.capitalize(), address), Tab("Items", f"{address}/items")] * has_items(entry)
    runs = zip(("Baseline run", "Candidate run"), items.match.both, strict=True)
    return [
        Tab("Verdict", address),
        Tab("Items", f"{address}/items", len(items.listing().members)),
        *[Tab("Label", f"{address}/label")] * items.has_replies,
        *(Tab(name, run_address(run.path.stem), is_aside=True) for name, run in runs),
    ]


def _step(result: Comparison, items: VerdictItems | str | None) -> StepButton | None:
    address, remedy = f"/entries/{result.entry}", result.step
    if later := result.superseded_by:
        return StepButton(
            "What follows is as it was recorded.", "Read the later verdict", f"/entries/{later.entry}"
        )
    if not (remedy and isinstance(items, VerdictItems)):
        return None
    if remedy.action == "record":
        return StepButton(f"{remedy.message}.", "Record the verdict again", f"{address}/settle", posts=True)
    if remedy.action == "label" and items.has_replies:
        hidden = "Names and the judge’s opinion are hidden."
        return StepButton(f"{remedy.message}. {hidden}", "Start labelling", f"{address}/label")
    if losses := result.losses:
        return StepButton(f"{remedy.message}.", "Read them", list_address(address, losses))
    return None


def _items(library: Library, entry: Entry) -> VerdictItems | str | None:
    """Only a verdict's page needs its logs."""
    try:
        found = library.items(entry) if entry.kind == "verdict" else None
    except HarnessError as error:
        return str(error)
    return found if isinstance(found, VerdictItems) else None


@router.get("/entries/{id}/report.html")
def entry_report(library: OpenLibrary, id: str) -> Response:
    entry = library.entry(id)
    text = html.document([chapter(entry, library.ledger()[0], _items(library, entry))])
    return download(text, "text/html", f"report-{entry.id}.html")


@router.get("/entries/{id}/plots/{name}")
def entry_plot(library: OpenLibrary, id: str, name: str) -> Response:
    entry = library.entry(id)
    items = _items(library, entry)
    return plot_download(entry_part(entry, standing(entry, library.ledger()[0], items), items), name)
