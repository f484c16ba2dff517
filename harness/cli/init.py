import click

from harness.cli import options
from harness.cli.program import output


@click.command("init")
@click.argument("folder", default=".", metavar="[DIR]")
@options.as_json
def command(folder: str, as_json: bool) -> None:
    """Start a project with an example task, judge and scorer."""
    from harness.api.init import init

    output(init(folder), as_json)
