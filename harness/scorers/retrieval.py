"""How well the passages that a system retrieved cover the relevant ones, as trec_eval defines each figure."""

import math
from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import Field

from harness.errors import UnusableContext
from harness.records import Item, Sample
from harness.scorers.base import Grade, scorer
from harness.scorers.relevant import near_miss, relevant_ids, retrieved_ids
from harness.scorers.text import excerpt


def _has_relevant_ids(item: Item[Any], *, column: str | None = None) -> bool:
    """Give the ids of the relevant passages in a column "relevant", or name theirs: retrieval:column=NAME."""
    return bool(relevant_ids(item, column))


def _discounted(gains: Iterable[float]) -> float:
    return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains, 1))


@scorer(
    needs=("context",),
    check=_has_relevant_ids,
    applies=_has_relevant_ids,
    keys=("recall", "precision", "mrr", "ndcg"),
    inline=True,
)
def retrieval(
    item: Item,
    output: str,
    sample: Sample,
    *,
    k: Annotated[int, Field(ge=1)] | None = None,
    column: str | None = None,
    id: str | None = None,
) -> dict[str, Grade]:
    """Of the first `k` different passages, or of all. `id` names the field that identifies one."""
    relevant = relevant_ids(item, column)
    try:
        ids = retrieved_ids(sample.context or [], relevant, id)[:k]
    except ValueError as error:
        raise UnusableContext(str(error)) from None
    gains = [relevant.get(each, 0.0) for each in ids]
    ranks = [rank for rank, gain in enumerate(gains, 1) if gain]
    figures = {
        "recall": len(ranks) / len(relevant),
        "precision": len(ranks) / (k or len(ids) or 1),
        "mrr": 1 / ranks[0] if ranks else 0.0,
        "ndcg": min(1.0, _discounted(gains) / _discounted(sorted(relevant.values(), reverse=True)[:k])),
    }
    said = f"It found {len(ranks)} of {len(relevant)} relevant passages."
    if alike := None if ranks else near_miss(ids, relevant):
        said = f"The retrieved {alike[0]!r:.60} may be the relevant {alike[1]!r:.60}. Write both ids alike."
    return {name: Grade(value, excerpt(", ".join(ids)), said, bool(alike)) for name, value in figures.items()}
