import sys
from typing import Any

import click

from harness.cli import options
from harness.cli.program import output, working

UNSOUND = 1


@click.group("ledger", invoke_without_command=True)
@options.before_subcommand
@click.pass_context
def command(ctx: click.Context, logs: str | None, as_json: bool) -> None:
    """List the verdicts, register a plan, or verify the record."""
    if ctx.invoked_subcommand:
        options.hand_down(ctx)
        return
    from harness.api.browse import list_entries

    output(list_entries(logs=logs), as_json)


@command.command("register")
@click.argument("task")
@click.option("--falsified-if", required=True, metavar="TEXT", help="What would show the claim to be wrong.")
@click.option("--claim", metavar="TEXT", help="What you expect.  [default: the candidate is better]")
@click.option("--attempts", type=int, default=1, help="Candidates you may try.  [default: 1]")
@options.metric
@options.level
@options.margin
@options.features
@options.guard
@options.at_least
@click.option("--limit", type=int, help="Use only the first N items.")
@click.option("--data", metavar="FILE", help="A table that replaces the task's items.")
@options.note
@options.reading
@options.common
def register_command(as_json: bool, **arguments: Any) -> None:
    """Fix a comparison's terms before running it.

    Each later verdict on TASK's items says whether it kept to them, and must hold at a level that allows
    for all the attempts.
    """
    from harness.api.register import register

    with working():
        result = register(**arguments)
    output(result, as_json)


@command.command("verify")
@options.common
def verify_command(logs: str | None, as_json: bool) -> None:
    """Check the entries and their logs. Exit 1 if any has changed."""
    from harness.api.verify import verify

    result = verify(logs=logs)
    output(result, as_json)
    if not result.sound:
        sys.exit(UNSOUND)
