from typing import Any

import click

from harness.cli import options
from harness.cli.program import output


@click.command("export")
@click.argument("run")
@click.option(
    "--out",
    required=True,
    metavar="FILE",
    help="A table (.jsonl, .csv, .tsv) or an Inspect log (.eval, .json). For a leaderboard, .tex.",
)
@click.option(
    "--full",
    is_flag=True,
    help="In a table, add input, target, metadata, every measure, tokens, seconds and cost.",
)
@options.prices
@options.common
def command(as_json: bool, **arguments: Any) -> None:
    """Write a run as a table of samples, or as an Inspect log.

    Given a leaderboard's entry in place of RUN, it writes a LaTeX table.
    """
    from harness.api.export import export

    output(export(**arguments), as_json)
