import click

from harness.cli import options
from harness.cli.program import output


@click.command("list")
@options.common
def command(logs: str | None, as_json: bool) -> None:
    """List the runs."""
    from harness.api.list_ import list_runs

    output(list_runs(logs=logs), as_json)
