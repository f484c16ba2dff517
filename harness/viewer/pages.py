"""What the routes share: the library, the templates, and long lists a page at a time."""

import asyncio
import math
import re
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar
from urllib.parse import urlencode

from fastapi import Depends, Query, Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import PackageLoader

from harness.render import html, rows, svg
from harness.render.blocks import Figure, Part
from harness.render.parts import plot_files
from harness.render.present.runs import when
from harness.viewer import transcripts
from harness.viewer.library import Library, NotFound
from harness.viewer.trace_page import lay_out

T = TypeVar("T")

_CONTEXT = 80


async def _library(request: Request) -> AsyncIterator[Library]:
    """Requests about one entry or run take turns, so nothing that is read for it needs a lock of its own."""
    library: Library = request.app.state.library
    subject = request.path_params.get("id", request.url.path)
    if request.url.path.startswith("/entries/"):
        subject = library.entry(subject).hash
    async with request.app.state.turns.setdefault(subject, asyncio.Lock()):
        yield library


OpenLibrary = Annotated[Library, Depends(_library)]
PageNumber = Annotated[int, Query(alias="page")]


def excerpt(text: str, sought: str, limit: int) -> tuple[str, str, str]:
    """At most `limit` characters of a text, as what comes before, at and after the first match."""
    match = re.search(re.escape(sought), text, re.IGNORECASE) if sought else None
    if match is None:
        return text[:limit] + "…" * (len(text) > limit), "", ""
    start = match.start() - _CONTEXT if match.start() > 2 * _CONTEXT else 0
    end = max(start + limit, match.end())
    before = "…" * bool(start) + text[start : match.start()]
    return before, match[0], text[match.end() : end] + "…" * (len(text) > end)


_TEMPLATES = html.environment(PackageLoader("harness.viewer"))
_TEMPLATES.filters |= {"when": when, "number": "{:,}".format, "excerpt": excerpt}
_TEMPLATES.filters |= transcripts.FILTERS | {"lay_out": lay_out}
_TEMPLATES.filters |= {"grade": rows.grade, "stand_in": rows.stand_in, "said": rows.said}


def page(request: Request, template: str, status: int = 200, **values: object) -> HTMLResponse:
    def link(**changes: object) -> str:
        """This address with other filters. A change of filter goes back to the first page."""
        query = dict(request.query_params) | {"page": None} | changes
        return f"{request.url.path}?{urlencode({k: v for k, v in query.items() if v})}".rstrip("?")

    folder = request.app.state.library.logs.root
    return HTMLResponse(_TEMPLATES.get_template(template).render(values, link=link, folder=folder), status)


@dataclass(frozen=True)
class Page(Generic[T]):
    """One page of a list."""

    members: Sequence[T]
    number: int
    last: int
    start: int
    total: int


def page_of(members: Sequence[T], number: int, size: int) -> Page[T]:
    last = max(1, math.ceil(len(members) / size))
    number = min(max(number, 1), last)
    start = (number - 1) * size
    return Page(members[start : start + size], number, last, start, len(members))


def download(text: str, media_type: str, name: str) -> Response:
    return Response(text, 200, {"Content-Disposition": f'attachment; filename="{name}"'}, media_type)


def plot_links(part: Part, address: str) -> Callable[[Figure], str]:
    names = {id(figure): name for name, figure in plot_files(part).items()}
    return lambda figure: f"{address}/plots/{names[id(figure)]}"


def plot_download(part: Part, name: str) -> Response:
    if (figure := plot_files(part).get(name)) is None:
        raise NotFound(f'There is no plot "{name}".')
    return download(svg.as_file(figure), "image/svg+xml", name)
