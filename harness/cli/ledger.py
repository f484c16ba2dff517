import click

from harness.cli import options
from harness.cli.program import output


@click.command("ledger")
@options.common
def command(logs: str | None, as_json: bool) -> None:
    """List the recorded verdicts."""
    from harness.workflows.browse import list_entries

    output(list_entries(logs=logs), as_json)
