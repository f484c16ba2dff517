"""Splitting a queue among raters.

No step looks at an item's replies or grades, so whoever labels and whenever they stop, the labelled items are a
random draw.
"""

import math
from collections.abc import Container, Sequence
from typing import NamedTuple

from harness.records import short_hash


class QueuePart(NamedTuple):
    """One of several equal parts of a queue, for raters who cannot see each other's labels."""

    number: int = 1
    of: int = 1


def shared_items(order: Sequence[str], overlap: float) -> Sequence[str]:
    """Those that every rater gets. A larger overlap only adds to them."""
    return order[: math.ceil(round(overlap * len(order), 6))]


def own_order(order: Sequence[str], rater: str, part: QueuePart) -> list[str]:
    """Another order for each rater, so that two of them seldom meet. Their own part comes first."""
    keys = {
        id: (place % part.of != part.number - 1, short_hash(f"{rater}\n{id}"))
        for place, id in enumerate(order)
    }
    return sorted(order, key=keys.__getitem__)


def interleave(shared: Sequence[str], own: Sequence[str], given: Container[str], overlap: float) -> list[str]:
    """Both lists without the items that the rater has `given` a label, shared ones at the rate of `overlap`."""
    lists = [[id for id in reversed(each) if id not in given] for each in (shared, own)]
    had_shared = len(shared) - len(lists[0])
    had = had_shared + len(own) - len(lists[1])
    merged: list[str] = []
    while all(lists):
        is_due = had_shared + 1 <= overlap * (had + len(merged) + 1) + 1e-9
        had_shared += is_due
        merged.append(lists[0 if is_due else 1].pop())
    return [*merged, *reversed(lists[0] or lists[1])]
