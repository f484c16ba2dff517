from typing import Any

import click

from harness.cli import options
from harness.cli.program import finish, working


@click.command("agree")
@click.argument("file", metavar="FILE|ENTRY")
@click.option("--rater", "raters", multiple=True, metavar="NAME", help="Use only this rater. Repeatable.")
@click.option("--judge", multiple=True, metavar="NAME", help="A rater to hold against each vote of the rest.")
@click.option(
    "--scale",
    type=click.Choice(["nominal", "ordinal", "interval"]),
    help="What the labels are.  [default: nominal for words, ordinal for numbers]",
)
@click.option("--order", metavar="LOW,...,HIGH", help="Labels that are words, from lowest to highest.")
@options.level
@options.note
@options.reading
@options.common
def command(file: str, order: str | None, as_json: bool, **arguments: Any) -> None:
    """Say how far raters agree, and on which items they do not.

    FILE has the columns id, rater and label, or an id and one column for each rater. ENTRY is a verdict or a
    run, whose stored labels are read.
    """
    from harness.api.agree import agree

    with working():
        result = agree(file, order=order.split(",") if order else (), **arguments)
    finish(result, as_json)
