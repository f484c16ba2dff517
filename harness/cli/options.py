"""Flags that several commands share. Each becomes the API's keyword argument of the same name."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, TypeVar

import click

from harness.cli.process import reserve_stdout

F = TypeVar("F", bound=Callable[..., Any])


def _group(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    return lambda function: reduce(lambda wrapped, option: option(wrapped), reversed(options), function)


def assignments(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    """Read a repeated KEY=VALUE flag."""
    for text in texts:
        if "=" not in text.lstrip("="):
            raise click.BadParameter(f"{text!r} is not of the form {param.metavar}.")
    return {key.strip(): value for key, _, value in (text.partition("=") for text in texts)}


def _measures(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    if len(found := assignments(ctx, param, texts)) < len(texts):
        raise click.BadParameter("two measures have one name. Give each its own.")
    return found


def _values(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    """The last = separates, since a file's spelling may hold one, as A=B does."""
    assignments(ctx, param, tuple(text for text in texts if not text.startswith("=")))
    return {theirs.strip(): ours.strip() for theirs, _, ours in (text.rpartition("=") for text in texts)}


def _prices(
    ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]
) -> dict[str, tuple[float, float]]:
    from harness.models.prices import parse_prices

    return {name: (price.input, price.output) for name, price in parse_prices(texts).items()}


def _note_logs(ctx: click.Context, param: click.Parameter, folder: str | None) -> str | None:
    """Every command that is printed names the same folder."""
    ctx.meta["logs"] = folder
    return folder


_json = partial(click.option, "--json", "as_json", is_flag=True, help="Print one JSON document.")
as_json = _json(callback=reserve_stdout)
logs = click.option(
    "--logs", metavar="DIR", callback=_note_logs, help="The logs folder.  [default: $HARNESS_LOGS, or logs]"
)
note = click.option("--note", metavar="TEXT", help="A remark to keep in the ledger.")
metric = click.option(
    "--metric",
    metavar="NAME",
    help="mean, pass@K, pass^K, macro:COLUMN, macro-f1, bleu or chrf.  [default: mean]",
)
recheck = click.option("--recheck", metavar="JUDGE", help="Grades the scores that a rule is not sure of.")
level = click.option("--level", type=float, help="Confidence level.  [default: 0.95]")
margin = click.option("--margin", type=float, help="A difference too small to matter, such as 0.02.")
missing = click.option(
    "--missing",
    type=click.Choice(["worst", "drop", "zero"]),
    help="What a failure counts as: the worst for the leader, nothing, or the lowest score.  [default: worst]",
)
features = _group(
    *(
        click.option(
            f"--{name}",
            type=click.Choice(["control", "report"]),
            help=f"Must a judged lead hold at equal {name}? report only shows it.  [default: control]",
        )
        for name in ("length", "formatting")
    )
)
measure = click.option(
    "--measure",
    "measures",
    multiple=True,
    metavar="NAME=GRADER",
    callback=_measures,
    help="A further scorer or judge. The first is the primary, if nothing else grades.",
)
guard = click.option(
    "--guard",
    "guards",
    multiple=True,
    metavar="NAME[=MARGIN]",
    help="A measure that must not get worse, such as faithful=0.02 or cost=20%.",
)
at_least = click.option(
    "--at-least",
    multiple=True,
    metavar="NAME=X",
    help="A measure whose whole interval must lie above X. It makes a gate, for one system too.",
)
allow_code = click.option("--allow-code", is_flag=True, help="Permit running programs that a model wrote.")
prices = click.option(
    "--price",
    "prices",
    multiple=True,
    metavar="MODEL=IN,OUT",
    callback=_prices,
    help="Price of a million tokens.  [default: the list price]",
)

reading = _group(
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="OURS=THEIRS",
        callback=assignments,
        help="Map a table's column. THEIRS may be a path, such as question.stem, or several with commas between.",
    ),
    click.option(
        "--header", metavar="NAME,NAME,...", help="The names of the columns, for a file without them."
    ),
    click.option(
        "--choice-index",
        type=click.Choice(["0", "1", "text"]),
        help="Whole-number targets are positions among the choices, from 0 or from 1, or their text.",
    ),
    click.option(
        "--value",
        "values",
        multiple=True,
        metavar="THEIRS=OURS",
        callback=_values,
        help="Respell a score, a label, a winner or a target. An empty OURS is a missing one.",
    ),
    click.option("--encoding", metavar="NAME", help="The files' encoding, if the guess is wrong."),
    click.option("--sheet", metavar="NAME", help="The sheet to read in a workbook."),
)

calling = _group(
    click.option("--concurrency", type=int, help="Calls in flight.  [default: 16]"),
    click.option("--rpm", type=float, help="Most requests a minute to each model."),
    click.option("--retries", type=int, help="Further attempts at a failed call.  [default: 4]"),
    click.option("--timeout", type=float, help="Seconds for one attempt.  [default: 300]"),
    click.option("--max-calls", type=int, help="Stop, resumably, after this many calls."),
    click.option("--max-cost", type=float, help="Stop, resumably, at this cost."),
    prices,
    click.option("--fresh", is_flag=True, help="Ask again, instead of reusing logs and the cache."),
    click.option(
        "--scheduler",
        "--cluster",
        "scheduler",
        metavar="ADDRESS",
        help="Make the calls on the workers of this Dask scheduler.",
    ),
)

deciding = _group(
    metric,
    level,
    margin,
    click.option(
        "--method", type=click.Choice(["score", "bootstrap", "t"]), help="The interval.  [default: score]"
    ),
    missing,
    features,
    guard,
    at_least,
    click.option(
        "--gate",
        type=click.Choice(["better", "not-worse"]),
        help="Exit 1 if the candidate is not so or breaks a guard or a floor, and 4 if that cannot be decided.",
    ),
    note,
)

filters = _group(
    click.option(
        "--only",
        metavar="TAG",
        help="all, won, lost, differ, tied, flipped, wrong, failed, missing, doubtful, split, disagreed or disputed.",
    ),
    click.option("--measure", metavar="NAME", help="The measure to list by.  [default: the primary]"),
    click.option(
        "--where", multiple=True, metavar="FIELD=VALUE", help='A slice, as topic=law or "level=3 to 5".'
    ),
    click.option("--kind", metavar="KIND", help="How the items are graded: rule, rubric or pairwise."),
    click.option("--cause", metavar="CAUSE", help="Why a call failed or a reply ended, as error or length."),
    click.option("--rater", metavar="NAME", help="The items that this person labelled."),
    click.option("--search", metavar="WORDS", help="Words in the question, the replies or a label's note."),
    click.option(
        "--pair", multiple=True, metavar="SYSTEM", help="Of a leaderboard: one system, or twice for two."
    ),
    click.option("--judge", metavar="NAME", help="Of an audit: the judge, by name or by number."),
    click.option("--pick", metavar="WORD", help="Of an audit: what the judge said, as pass or baseline."),
    click.option("--finding", metavar="NAME", help="Of a contamination diagnosis: overlap or duplicates."),
    click.option(
        "--labelled",
        "label",
        metavar="WORD",
        help="What people said: any, none, noted, pass, fail, baseline, candidate or tie.",
    ),
)

common = _group(logs, as_json)

# Standard output is reserved once, so that is left to the subcommand.
before_subcommand = _group(logs, _json())


def hand_down(ctx: click.Context) -> None:
    """Have a group's flags mean the same before its subcommand as after it."""
    ctx.default_map = {ctx.invoked_subcommand or "": ctx.params}
