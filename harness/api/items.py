"""`harness show` with a filter: the items behind a figure."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Unpack

from harness.analysis.filters import ItemFilter
from harness.api.arguments import READING, Named, entry_or_run, uses
from harness.errors import InputError
from harness.workflows.context import Context, Options
from harness.workflows.lists.opening import named_items
from harness.workflows.lists.result import ItemList


@uses("prices", *READING)
def items(
    source: Named = "latest",
    *,
    only: str | None = None,
    measure: str | None = None,
    where: str | Sequence[str] | Mapping[str, object] = (),
    kind: str | None = None,
    label: str | None = None,
    rater: str | None = None,
    judge: str | None = None,
    pick: str | None = None,
    pair: str | Sequence[str] = (),
    cause: str | None = None,
    finding: str | None = None,
    search: str | None = None,
    limit: int | None = None,
    **options: Unpack[Options],
) -> ItemList:
    """List the items of a run, a verdict, an audit, a leaderboard or a diagnosis that meet all the conditions.

    They are the flags of `harness show`. `limit` keeps only the first so many.

    >>> import harness
    >>> task = harness.Task(items=[{"input": f"{n} + {n}?", "target": 2 * n} for n in range(50)])
    >>> result = harness.run(task, ["mock:accuracy=1", "mock:accuracy=0"])
    >>> harness.items(result, only="lost").found
    50
    """
    if limit is not None and limit < 0:
        raise InputError(f"limit cannot be {limit}. Give a number of items, or leave it out.")
    return listed(entry_or_run(source), ItemFilter.of(locals()), limit, **options)


def listed(
    name: str | Path, wanted: ItemFilter, limit: int | None = None, **options: Unpack[Options]
) -> ItemList:
    context = Context(options)
    id, lists = named_items(context, name)
    listing = lists.listing(wanted)
    found = listing.find(wanted)
    return ItemList(
        source=id,
        filter=wanted,
        about=listing.about,
        found=len(found),
        total=len(listing.members),
        counts=listing.counts(wanted),
        items=[listing.row(number, wanted) for number in found[:limit]],
    ).kept_in(context.logs.root)
