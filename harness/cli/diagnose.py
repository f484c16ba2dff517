from typing import TYPE_CHECKING, Any

import click

from harness.cli import options
from harness.cli.program import output, working

if TYPE_CHECKING:
    from harness.analysis.diagnose.result import DiagnosisKind


def _shared(function: options.F) -> options.F:
    return options.level(options.note(options.reading(options.common(function))))


def _diagnose(kind: "DiagnosisKind", *sources: str, as_json: bool, **arguments: Any) -> None:
    from harness.api.diagnose import diagnose

    with working():
        result = diagnose(kind, *sources, **arguments)
    output(result, as_json)


@click.group("diagnose")
@options.before_subcommand
@click.pass_context
def command(ctx: click.Context, logs: str | None, as_json: bool) -> None:
    """Look for what an interval cannot see."""
    options.hand_down(ctx)


@command.command()
@click.argument("runs", nargs=-1, metavar="[RUN | BASELINE CANDIDATE | ENTRY]")
@click.option("--by", multiple=True, metavar="FIELD", help="A metadata field.  [default: all that suit]")
@click.option("--pairs", metavar="FILE", help="A table of judged pairs, instead of runs.")
@options.metric
@options.missing
@_shared
def slices(runs: tuple[str, ...], **arguments: Any) -> None:
    """Break a score or a difference down by metadata.

    A run is an id, a log, or a table of scores. ENTRY is a verdict in the ledger, or "latest".
    """
    _diagnose("slices", *runs, **arguments)


@command.command()
@click.argument("runs", nargs=-1, required=True, metavar="RUN...")
@click.option("--variant", metavar="FIELD", help="In one run, the field that names an item's wording.")
@click.option("--pair-by", metavar="FIELD", help="In one run, the field that one question's wordings share.")
@click.option("--reference", metavar="VALUE", help="The wording to compare with.  [default: the first]")
@options.metric
@options.missing
@_shared
def context(runs: tuple[str, ...], **arguments: Any) -> None:
    """Compare wordings of the same items, as pairs.

    Give a run for each wording, the reference first, or one run with --variant and --pair-by.
    """
    _diagnose("context", *runs, **arguments)


@command.command()
@click.argument("source", metavar="TASK|RUN")
@click.option(
    "--corpus", multiple=True, metavar="PATH", help="A text or JSONL file, gzipped or not, or a folder."
)
@click.option("--ngram", type=int, help="Words in a row that make a match.  [default: 13]")
@click.option("--threshold", type=float, help="The share of an item's words that must match.  [default: 0.5]")
@click.option("--reworded", metavar="RUN", help="The same system's run on freshly worded items.")
@options.metric
@options.missing
@_shared
def contamination(source: str, **arguments: Any) -> None:
    """Look for leaked and duplicate items."""
    _diagnose("contamination", source, **arguments)


@command.command()
@click.argument("file")
@click.option("--items", type=int, help="Held-out items behind the metric, if it is a rate.")
@click.option("--minimize", is_flag=True, help="A lower metric is better.")
@_shared
def checkpoints(file: str, **arguments: Any) -> None:
    """Pick a checkpoint by its metric, not its loss.

    FILE is a table with the columns checkpoint, loss and metric.
    """
    _diagnose("checkpoints", file, **arguments)
