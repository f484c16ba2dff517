from typing import Any

import click

from harness.cli import options
from harness.cli.program import output


@click.command("export")
@click.argument("run")
@click.option("--out", required=True, metavar="FILE", help="A .jsonl, .csv or .tsv file.")
@options.common
def command(as_json: bool, **arguments: Any) -> None:
    """Write a run as a table, one row for each sample."""
    from harness.workflows.export import export

    output(export(**arguments), as_json)
