"""Keeping other sites out: they may neither read the logs nor post labels."""

import re
from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse

# Any port, so that a forwarded one works. A name that merely resolves here is someone else's site.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


async def guard(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
    refusal = _refusal(request)
    response = PlainTextResponse(refusal, 403) if refusal else await proceed(request)
    response.headers.update(_HEADERS)
    return response


def _refusal(request: Request) -> str | None:
    host, origin = request.headers.get("host", ""), request.headers.get("origin")
    if not _OWN_HOST.fullmatch(host):
        return "The viewer answers only at 127.0.0.1 or localhost."
    if origin != f"http://{host}" and (origin is not None or request.method not in ("GET", "HEAD")):
        return "The viewer takes requests only from its own pages."
    return None
