from typing import Any

import click

from harness.cli import options
from harness.cli.program import finish, working


@click.command("compare")
@click.argument("runs", nargs=-1, metavar="[BASELINE CANDIDATE [MORE]...]")
@click.option(
    "--pairs",
    multiple=True,
    metavar="FILE",
    help="A table of both systems' answers, instead of runs. Repeat it to rank several against one baseline.",
)
@click.option("--votes", metavar="FILE", help="A table of battles between systems, to rate them.")
@click.option("--judge", metavar="JUDGE", help="Grades by opinion: a judge's name, or any MODEL.")
@click.option("--labels", metavar="FILE", help="People's labels for randomly chosen items.")
@options.measure
@options.recheck
@options.allow_code
@options.deciding
@options.calling
@options.reading
@options.common
def command(runs: tuple[str, ...], as_json: bool, **arguments: Any) -> None:
    """Say whether a candidate beats a baseline, or rank several.

    Each is a run's id, a log, or a table of scores. The result goes into the ledger.
    """
    from harness.api.compare import compare

    with working():
        result = compare(*runs, **arguments)
    finish(result, as_json)
