from typing import Any

import click

from harness.cli import options
from harness.cli.program import finish, working


@click.command("plan")
@click.argument("pilot", nargs=-1, metavar="[PILOT]...")
@click.option("--gap", type=float, help="Ask: the items that detect this difference, such as 0.05.")
@click.option("--se", type=float, help="Ask: the items that reach this standard error, such as 0.01.")
@click.option("--items", type=int, help="Ask: the smallest gap that this many items detect.")
@click.option("--power", type=float, help="The chance of detecting the gap.  [default: 0.8]")
@click.option("--rate", type=float, help="Assume: the baseline's pass rate.  [default: 0.5]")
@click.option("--disagreement", type=float, help="Assume: the share of items that only one system passes.")
@click.option("--sd", type=float, help="Assume: the standard deviation of an item's score or difference.")
@click.option("--cluster-size", type=float, help="Assume: the items in a cluster.")
@click.option("--icc", type=float, help="Assume: the correlation of items within a cluster.")
@click.option("--measure", metavar="NAME", help="The pilot's measure to plan for.  [default: the primary]")
@options.metric
@options.level
@options.note
@options.reading
@options.common
def command(pilot: tuple[str, ...], as_json: bool, **arguments: Any) -> None:
    """Say how many items a question needs, before paying for them.

    PILOT is a run, two runs, or a verdict's id in the ledger. Without one, the plan rests on assumptions.
    """
    from harness.api.plan import plan

    with working():
        result = plan(*pilot, **arguments)
    finish(result, as_json)
