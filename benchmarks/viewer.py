"""Time the viewer's pages on a comparison of 100,000 samples against one of 1,000, after each page's first view."""

import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from fastapi.testclient import TestClient
from first_release import write_tables

import harness
from harness.viewer.app import create_app
from harness.viewer.library import Library

SIZES = 1_000, 100_000
PAGES = {
    "ledger": "/",
    "verdict": "/entries/latest",
    "items": "/entries/latest/items?page={n}",
    "filtered": "/entries/latest/items?show=tied&page={n}",
    "search": "/entries/latest/items?q=answer&page={n}",
    "trace": "/entries/latest/items/{n}",
    "run": "/runs/{run}?page={n}",
}


def comparison(folder, size):
    """Record a verdict on `size` samples from each system, and return the candidate's run."""
    folder.mkdir()
    write_tables(folder, 2, size)
    return harness.compare(*sorted(folder.glob("*.csv")), logs=folder / "logs").candidate.run


def seconds(client, address):
    start = time.perf_counter()
    client.get(address).raise_for_status()
    return time.perf_counter() - start


def main():
    with tempfile.TemporaryDirectory() as root, ExitStack() as stack:
        viewers = []
        for size in SIZES:
            run = comparison(Path(root, str(size)), size)
            app = create_app(Library(Path(root, str(size), "logs")))
            viewers.append((stack.enter_context(TestClient(app, base_url="http://127.0.0.1")), run))
        print(f"{'page':10}{'first, large':>14}{'later, small':>14}{'later, large':>14}{'ratio':>7}")
        for name, address in PAGES.items():
            # The two sizes take turns, so that a busy moment slows both alike.
            first, *later = (
                [seconds(client, address.format(n=n, run=run)) for client, run in viewers]
                for n in range(1, 22)
            )
            small, large = map(statistics.median, zip(*later, strict=True))
            print(
                f"{name:10}{first[1]:12.2f} s{small * 1000:11.1f} ms{large * 1000:11.1f} ms{large / small:7.2f}"
            )


if __name__ == "__main__":
    main()
