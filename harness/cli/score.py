from typing import Any

import click

from harness.cli import options
from harness.cli.program import finish, working


@click.command("score")
@click.argument("run")
@click.option("--scorer", metavar="SCORER", help="Grades by rule.")
@click.option("--judge", metavar="JUDGE", help="A rubric judge, or any MODEL.")
@options.measure
@options.recheck
@options.allow_code
@options.metric
@options.level
@options.at_least
@options.note
@options.calling
@options.reading
@options.common
def command(as_json: bool, **arguments: Any) -> None:
    """Grade a run's replies again, without generating them again.

    RUN is a run's id, the start of one, or a log's path. The new grades make a new run.
    """
    from harness.api.score import score

    with working():
        result = score(**arguments)
    finish(result, as_json)
