from typing import Any

import click

from harness.cli import options
from harness.cli.program import finish, working


@click.command("audit")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option(
    "--judge", multiple=True, metavar="JUDGE", help="A judge to ask: a name, or any MODEL. Repeatable."
)
@click.option("--labels", metavar="FILE", help="People's labels, beside any in a `human` column.")
@click.option("--probes", type=int, help="Items on which to probe each live judge.  [default: 20]")
@click.option("--grades", multiple=True, metavar="COLUMN", help="A column of recorded grades. Repeatable.")
@click.option(
    "--scale", type=(float, float), metavar="LOW HIGH", help="The range of the grades.  [default: 0 1]"
)
@click.option(
    "--dry-run", is_flag=True, help="Show the first prompt, the calls and their cost, and make none."
)
@options.level
@options.note
@options.calling
@options.reading
@options.common
def command(files: tuple[str, ...], as_json: bool, **arguments: Any) -> None:
    """Say which judges can be trusted.

    FILE is a table of pairs, a table of graded samples, or a verdict's or a run's id. Several tables of the same
    pairs set their recorded judges side by side. About half of the labels are kept aside, to test a judge that you
    choose or improve on the rest.
    """
    from harness.api.audit import audit

    with working():
        result = audit(*files, **arguments)
    finish(result, as_json)
