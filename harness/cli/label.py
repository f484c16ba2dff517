from pathlib import Path
from typing import Any

import click

from harness.cli import options
from harness.cli.program import finish, working


def share(text: str) -> float:
    """Such as 20% or 0.2."""
    return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)


@click.command("label")
@click.argument("names", nargs=-1, metavar="[ENTRY]")
@click.option("--out", metavar="FILE", help="The sheet to write: .csv or .xlsx.  [default: labels.csv]")
@click.option(
    "--items",
    type=click.IntRange(min=1),
    help="Items to write, in all.  [default: up to the 50 that correct a verdict]",
)
@click.option(
    "--read",
    multiple=True,
    metavar="FILE",
    help="Read a filled sheet back, and record the corrected verdict. Repeatable.",
)
@click.option(
    "--rater",
    multiple=True,
    metavar="NAME",
    help="Who fills it in. Repeat it for a sheet each.  [default: a name made from the file's]",
)
@click.option(
    "--overlap", type=share, metavar="SHARE", help="The items that every rater gets.  [default: 20%]"
)
@click.option("--was", metavar="NAME", help="The name that --rater's sheet was read under before, to drop.")
@click.option("--record", is_flag=True, help="Record the verdict again, with the labels already stored.")
@options.note
@options.reading
@options.common
def command(names: tuple[str, ...], read: tuple[str, ...], as_json: bool, **arguments: Any) -> None:
    """Write a blind sheet of items to label, or read one back.

    ENTRY is a verdict in the ledger or a run; the default is the latest verdict. A sheet knows which it is for.
    """
    from harness.api.label import label
    from harness.store.jsonl import is_log

    # The shell gives all but the first of `--read labels-*.csv` as arguments.
    sheets = [name for name in names if read and Path(name).is_file() and not is_log(Path(name))]
    if len(entries := [name for name in names if name not in sheets]) > 1:
        raise click.UsageError(f"Give one ENTRY, not {len(entries)}.")
    with working():
        result = label(next(iter(entries), None), read=[*read, *sheets] or None, **arguments)  # type: ignore[arg-type]
    finish(result, as_json)
