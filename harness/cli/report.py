from typing import Any

import click

from harness.cli import options
from harness.cli.program import output, working


@click.command("report")
@click.argument("names", nargs=-1, metavar="[RUN|ENTRY]...")
@click.option(
    "--out",
    default="report.html",
    show_default=True,
    metavar="FILE",
    help="An .html or .md file, or .tex for a leaderboard.",
)
@click.option("--all", "whole_ledger", is_flag=True, help="Report every entry in the ledger.")
@click.option("--plots", metavar="DIR", help="Also save each plot there, as SVG.")
@options.reading
@options.common
def command(names: tuple[str, ...], as_json: bool, **arguments: Any) -> None:
    """Write a report as one HTML file, or as Markdown.

    With no arguments, it is of the latest verdict. Two runs stand for their latest verdict, and are compared
    if they have none. A .tex file holds the table of a leaderboard, by default the latest.
    """
    from harness.api.report import report

    with working():
        result = report(*names, **arguments)
    output(result, as_json)
