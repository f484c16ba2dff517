"""The runs, the page of each, and their history."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response

from harness.analysis.summary import RunSummary
from harness.errors import HarnessError
from harness.render.blocks import Part
from harness.render.parts import run_part
from harness.render.present import present
from harness.render.present.listing import variations
from harness.viewer.addresses import Links, Wanted, run_address
from harness.viewer.items import listed
from harness.viewer.library import Library
from harness.viewer.pages import OpenLibrary, PageNumber, page, page_of, plot_download

router = APIRouter()

_RUNS_A_PAGE = 50


@dataclass(frozen=True)
class RunLine:
    path: Path
    summary: RunSummary | None = None
    state: str = ""
    problem: str = ""


@router.get("/runs")
def runs(request: Request, library: OpenLibrary, page_number: PageNumber = 1) -> Response:
    shown = page_of(library.listed_runs(), page_number, _RUNS_A_PAGE)
    lines = [_line(library, path) for path in shown.members]
    read = [line.summary for line in lines if line.summary]
    differences = variations(read, [(run.task, run.name) for run in read])
    told = {run.id: text for run, text in zip(read, differences, strict=True)}
    return page(request, "runs.html", leaf=shown, lines=lines, differences=told)


def _line(library: Library, path: Path) -> RunLine:
    # Asked first, or a run that ended meanwhile would be called unfinished on its older counts.
    is_live = library.logs.is_being_written(path.stem)
    try:
        summary = library.summary(path)
    except (HarnessError, OSError) as error:
        return RunLine(path, problem=str(error))
    return RunLine(path, summary, _state(summary, is_live) if summary else "")


def _state(summary: RunSummary, is_live: bool) -> str:
    return "in progress" if is_live else "unfinished" * bool(summary.failures.get("missing"))


@router.get("/runs/{id}")
def run(
    request: Request, library: OpenLibrary, id: str, wanted: Wanted, page_number: PageNumber = 1
) -> Response:
    is_live = library.logs.is_being_written(id)
    source, address = library.run(id), run_address(id)
    part, summary = run_part(source), source.summary
    values = listed(source, address, wanted, page_number)
    values |= {
        "part": part,
        "summary": summary,
        "state": _state(summary, is_live),
        "replied": source.has_replies,
    }
    return page(request, "run.html", 200, links=Links(address, part, has_items=True), **values)


@router.get("/runs/{id}/plots/{name}")
def run_plot(library: OpenLibrary, id: str, name: str) -> Response:
    return plot_download(run_part(library.run(id)), name)


@router.get("/history")
def history(request: Request, library: OpenLibrary, task: str = "") -> Response:
    tasks = library.tasks()
    task = task or next(iter(tasks), "")
    part = _history(library, task) if task else None
    links = part and Links(f"/history?{urlencode({'task': task}, errors='replace')}", part, has_items=False)
    return page(request, "history.html", 200, tasks=tasks, task=task, part=part, links=links)


@router.get("/history/plots/{name}")
def history_plot(library: OpenLibrary, name: str, task: str) -> Response:
    return plot_download(_history(library, task), name)


def _history(library: Library, task: str) -> Part:
    return Part("history", task, [], present(library.history(task)))
