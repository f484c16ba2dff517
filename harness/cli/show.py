from typing import Any

import click

from harness.cli import options
from harness.cli.program import output

_LISTED = 10


@click.command("show")
@click.argument("name", metavar="[RUN|ENTRY]", default="latest")
@click.argument("item", required=False)
@options.filters
@click.option("--limit", type=click.IntRange(0), help="The items to list.  [default: 10, or all with --json]")
@options.metric
@options.level
@options.prices
@options.reading
@options.common
def command(as_json: bool, name: str, item: str | None, limit: int | None, **arguments: Any) -> None:
    """Show a run, a ledger entry, the items of either that meet a filter, or one item's trace.

    The default is "latest", the newest ledger entry. With an empty ledger it is the newest run.
    """
    from harness.analysis.filters import ItemFilter
    from harness.api.browse import show
    from harness.api.items import listed

    wanted = ItemFilter.taken_from(arguments)
    if item is None and (wanted.conditions() or limit is not None):
        output(
            listed(name, wanted, _LISTED if limit is None and not as_json else limit, **arguments), as_json
        )
    else:
        output(show(name, item, wanted, **arguments), as_json)
