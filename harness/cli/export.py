from typing import Any

import click

from harness.cli import options
from harness.cli.program import output


@click.command("export")
@click.argument("run", metavar="RUN|ENTRY")
@click.option(
    "--out",
    required=True,
    metavar="FILE",
    help="A table (.jsonl, .csv, .tsv, .xlsx) or an Inspect log (.eval, .json). For a leaderboard, .tex.",
)
@click.option(
    "--full",
    is_flag=True,
    help="In a table, add input, target, metadata, every measure, tokens, seconds and cost.",
)
@options.filters
@options.prices
@options.common
def command(as_json: bool, run: str, out: str, full: bool, **arguments: Any) -> None:
    """Write a run as a table of samples, or as an Inspect log.

    A leaderboard gives one row for each system, also as LaTeX. Another entry, or a filter, gives one for each item.
    """
    from harness.analysis.filters import ItemFilter
    from harness.api.export import export
    from harness.api.items import listed

    wanted = ItemFilter.taken_from(arguments)
    source = listed(run, wanted, **arguments) if wanted.conditions() else run
    output(export(source, out, full=full, **arguments), as_json)
