"""What the routes share: the library, the templates, and long lists a page at a time."""

import asyncio
import math
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Annotated, Generic, TypeVar
from urllib.parse import urlencode

from fastapi import Depends, Query, Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import PackageLoader

from harness.analysis.units import count
from harness.render import html, rows, svg
from harness.render.blocks import Part
from harness.render.parts import plot_files
from harness.render.present.runs import when
from harness.viewer import transcripts
from harness.viewer.label_form import form_data
from harness.viewer.library import Library, NotFound
from harness.viewer.trace_page import lay_out
from harness.workflows.lists.search import Search

T = TypeVar("T")

_CONTEXT, _MOST_MARKS = 80, 50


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


def excerpt(text: str, sought: str | None, limit: int) -> list[tuple[str, bool]]:
    """About `limit` characters of a text, around its first match, in pieces that say whether they are matches."""
    spans = list(islice(Search(sought).spans(text), _MOST_MARKS))
    start = spans[0][0] - _CONTEXT if spans and spans[0][0] > 2 * _CONTEXT else 0
    end = max(start + limit, spans[0][1] if spans else 0)
    cuts = [start, *(cut for span in spans if span[1] <= end for cut in span), end]
    pieces = [(text[a:b], number % 2 == 1) for number, (a, b) in enumerate(pairwise(cuts))]
    return [("…" * bool(start), False), *pieces, ("…" * (len(text) > end), False)]


_TEMPLATES = html.environment(PackageLoader("harness.viewer"))
_TEMPLATES.filters |= {"when": when, "number": "{:,}".format, "excerpt": excerpt}
_TEMPLATES.filters |= transcripts.FILTERS | {"lay_out": lay_out, "form_data": form_data}
_TEMPLATES.filters |= {"grade": rows.grade, "stand_in": rows.stand_in, "said": rows.said, "count": count}
_TEMPLATES.filters |= {"label_text": rows.label_text, "tag_name": lambda tag: rows.TAG_NAMES.get(tag, tag)}


def page(request: Request, template: str, status: int = 200, **values: object) -> HTMLResponse:
    def changed(**changes: object) -> str:
        """This address with other filters. A change of filter goes back to the first page."""
        query = dict(request.query_params) | {"page": None} | changes
        return f"{request.url.path}?{urlencode({k: v for k, v in query.items() if v})}".rstrip("?")

    usual = {
        "folder": request.app.state.library.logs.root,
        "paged": lambda number: changed(page=number),
        "tagged": lambda tag: changed(show=tag != "all" and tag),
    }
    return HTMLResponse(_TEMPLATES.get_template(template).render(usual | values), status)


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


def download(text: str | bytes, media_type: str, name: str) -> Response:
    return Response(text, 200, {"Content-Disposition": f'attachment; filename="{name}"'}, media_type)


def plot_download(part: Part, name: str) -> Response:
    if (figure := plot_files(part).get(name)) is None:
        raise NotFound(f'There is no plot "{name}".')
    return download(svg.as_file(figure), "image/svg+xml", name)
