from typing import Any

import click

from harness.cli import options
from harness.cli.program import finish, working


@click.command("label")
@click.argument("entry", required=False)
@click.option("--out", metavar="FILE", help="The sheet to write.  [default: labels.csv]")
@click.option(
    "--items",
    type=click.IntRange(min=1),
    help="Rows to write.  [default: up to the 50 that correct a verdict]",
)
@click.option("--read", metavar="FILE", help="Read a filled sheet back, and record the corrected verdict.")
@click.option("--rater", metavar="NAME", help="Who filled it in.  [default: your user name]")
@options.note
@options.reading
@options.common
def command(
    entry: str | None,
    out: str | None,
    items: int | None,
    read: str | None,
    rater: str | None,
    as_json: bool,
    **arguments: Any,
) -> None:
    """Write a blind sheet of items to label, or read one back.

    ENTRY is a verdict in the ledger; the default is the latest. A sheet knows which verdict it is for.
    """
    from harness.api.label import read_sheet, write_sheet

    if read and (out or items):
        raise click.UsageError("--read takes neither --out nor --items.")
    with working():
        result = (
            read_sheet(read, rater, **arguments)
            if read
            else write_sheet(out or "labels.csv", entry, items, **arguments)
        )
    finish(result, as_json)
