from typing import Any

import click

from harness.cli import options
from harness.cli.program import output


@click.command("import")
@click.argument("source")
@options.metric
@options.level
@options.reading
@options.common
def command(as_json: bool, **arguments: Any) -> None:
    """Store a table of scores as a run."""
    from harness.workflows.export import import_runs

    output(import_runs(**arguments), as_json)
