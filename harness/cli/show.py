from typing import Any

import click

from harness.cli import options
from harness.cli.program import output


@click.command("show")
@click.argument("name", metavar="[RUN|ENTRY]", default="latest")
@click.argument("item", required=False)
@options.metric
@options.level
@options.prices
@options.reading
@options.common
def command(as_json: bool, **arguments: Any) -> None:
    """Show a run, a ledger entry, or one item's trace in either.

    The default is "latest", the newest ledger entry.
    """
    from harness.api.browse import show

    output(show(**arguments), as_json)
