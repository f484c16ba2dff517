import click

from harness.cli import options


@click.command("view")
@click.option("--label", metavar="ENTRY", help='Open a verdict\'s labelling queue. "latest" is the newest.')
@click.option("--port", type=click.IntRange(0, 65535), help="The port.  [default: 7680, or any that is free]")
@click.option("--no-open", is_flag=True, help="Do not open a browser.")
@options.logs
def command(logs: str | None, label: str | None, port: int | None, no_open: bool) -> None:
    """Read the verdicts, runs and items in a browser, and label."""
    from harness.viewer.server import serve

    serve(
        logs, label, port, not no_open, lambda url: click.echo(f"The viewer is at {url}  (Ctrl-C stops it)")
    )
