"""The viewer as a web application.

Routes run in threads, so a large log holds up only its own pages: see `pages.OpenLibrary`.
"""

from pathlib import Path
from weakref import WeakValueDictionary

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from fastapi.staticfiles import StaticFiles
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from harness.errors import HarnessError
from harness.plugins import explain
from harness.render import html, svg
from harness.render.blocks import visible
from harness.viewer import entries, items, labels, runs
from harness.viewer.guard import guard
from harness.viewer.library import Library, NotFound
from harness.viewer.pages import page
from harness.workflows.lists.listing import UnknownFilter


def create_app(library: Library) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.library, app.state.turns = library, WeakValueDictionary()
    app.middleware("http")(guard)
    for routes in (entries, items, runs, labels):
        app.include_router(routes.router)
    styles = svg.stylesheet(*html.STYLES, "page")

    @app.get("/shared.css")
    async def shared_styles() -> Response:
        return Response(styles, media_type="text/css")

    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    for kind in (HarnessError, OSError, ValidationError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _problem)
    return app


async def _problem(request: Request, error: Exception) -> Response:
    match error:
        case NotFound() | UnknownFilter():
            status, message = 404, str(error)
        case HTTPException():
            status, message = error.status_code, "The viewer has no such page."
        case RequestValidationError():
            first = error.errors()[0]
            status, message = 400, f"{first['loc'][-1]}: {first['msg']}."
        case ValidationError():
            status, message = 409, f"This entry cannot be read ({explain(error)})."
        case _:
            status, message = 409, str(error)
    if "text/html" in request.headers.get("accept", ""):
        return page(request, "problem.html", status, message=message, missing=status == 404)
    return PlainTextResponse(visible(message), status)
