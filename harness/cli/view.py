from typing import Any

import click

from harness.cli import options


@click.command("view")
@click.argument("name", metavar="[RUN|ENTRY]", required=False)
@click.option(
    "--label", "queue", metavar="ENTRY|RUN", help='Open a labelling queue. "latest" is the newest verdict\'s.'
)
@options.filters
@click.option("--port", type=click.IntRange(0, 65535), help="The port.  [default: 7680, or any that is free]")
@click.option("--no-open", is_flag=True, help="Do not open a browser.")
@options.logs
def command(
    name: str | None, queue: str | None, logs: str | None, port: int | None, no_open: bool, **filters: Any
) -> None:
    """Read the verdicts, runs and items in a browser, and label.

    It opens at the ledger, at the run or entry that is named, or at its items that meet a filter.
    """
    from harness.analysis.filters import ItemFilter
    from harness.viewer.library import Library
    from harness.viewer.server import first_page, serve

    library = Library(logs)
    path = first_page(library, name, ItemFilter.of(filters), queue)
    serve(
        library, path, port, not no_open, lambda url: click.echo(f"The viewer is at {url}  (Ctrl-C stops it)")
    )
