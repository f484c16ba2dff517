from typing import Any

import click

from harness.cli import options
from harness.cli.program import output


@click.command("history")
@click.argument("task", required=False)
@options.level
@options.missing
@options.features
@options.prices
@options.common
def command(as_json: bool, **arguments: Any) -> None:
    """Show a task's measures by commit, and where a real change began.

    TASK is its name or its file. The default is every task that has runs.
    """
    from harness.api.history import history

    output(history(**arguments), as_json)
