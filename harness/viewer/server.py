"""`harness view`: serving the logs on the loopback interface."""

import errno
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from harness.analysis.filters import ItemFilter
from harness.errors import InputError
from harness.viewer.addresses import list_address, run_address
from harness.viewer.app import create_app
from harness.viewer.library import Library
from harness.workflows.entries import find_entry, find_verdict
from harness.workflows.importing import resolve_run

_HOST = "127.0.0.1"
_USUAL_PORT = 7680


def first_page(library: Library, name: str | None, wanted: ItemFilter, queue: str | None) -> str:
    """Where to open. What cannot be shown is refused here, not in the browser."""
    if queue and (name or wanted.conditions()):
        raise InputError(
            "--label opens a queue, and takes no filter. To list labelled items, use --labelled."
        )
    if not (queue or name or wanted.conditions()):
        return "/"
    context, name = library.context, queue or name or "latest"
    entry = find_verdict(context, name) if queue else find_entry(context.logs, name)
    id = entry.id if entry else resolve_run(context, name).path.stem
    address = f"/entries/{id}" if entry else run_address(id)
    if queue:
        library.queue(entry) if entry else library.run_queue(id)
        return f"{address}/label"
    if not wanted.conditions():
        return address
    (library.items(entry) if entry else library.run(id)).listing(wanted).find(wanted)
    return list_address(address, wanted)


def serve(
    library: Library, path: str, port: int | None, browse: bool, announce: Callable[[str], None]
) -> None:
    """Serve until interrupted. `announce` is told the address of `path` once it accepts connections."""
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
