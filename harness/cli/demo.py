import click

from harness.cli import options
from harness.cli.program import output, working


@click.command("demo")
@options.common
def command(logs: str | None, as_json: bool) -> None:
    """See five decisions on simulations. Needs no key or network."""
    from harness.api.demo import demo

    with working():
        result = demo(logs=logs)
    output(result, as_json)
