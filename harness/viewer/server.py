"""`harness view`: serving the logs on the loopback interface."""

import errno
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn

from harness.errors import InputError
from harness.viewer.app import create_app
from harness.viewer.library import Library

_HOST = "127.0.0.1"
_USUAL_PORT = 7680


def serve(
    logs: str | Path | None,
    label: str | None,
    port: int | None,
    browse: bool,
    announce: Callable[[str], None],
) -> None:
    """Serve until interrupted. `announce` is told the address once it accepts connections."""
    library, path = Library(logs), "/"
    if label:
        verdicts = [entry for entry in library.ledger()[0] if entry.kind == "verdict"]
        entry = verdicts[-1] if verdicts and label == "latest" else library.logs.ledger.find(label)
        library.queue(entry)  # An entry with nothing to label is refused here, not in the browser.
        path = f"/entries/{entry.id}/label"
    server = make_server(library)
    with listen(port) as listener, suppress(KeyboardInterrupt):
        address = f"http://{_HOST}:{listener.getsockname()[1]}{path}"
        announce(address)
        if browse:
            # A text browser holds its caller until it is closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.run([listener])


def make_server(library: Library) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(library), log_level="warning", lifespan="off", ws="none", proxy_headers=False
    )
    return uvicorn.Server(config)


def listen(port: int | None) -> socket.socket:
    """With no port given, the usual one or else any that is free."""
    try:
        listener = socket.create_server((_HOST, _USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        reason = "is in use" if error.errno == errno.EADDRINUSE else "cannot be used"
        raise InputError(f"Port {port} {reason}. Give another, or leave out --port.") from None
    # Without it, each small reply waits some 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
