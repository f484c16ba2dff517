"""Does the judge's pick depend on which answer it saw first?"""

from collections import Counter
from collections.abc import Iterable

from harness import stats
from harness.analysis.compare.result import OrderCheck
from harness.analysis.pairs import flipped
from harness.store.judgings import Orders


def check_order(pairs: Iterable[Orders], level: float) -> OrderCheck | None:
    """None if no pair was read in both orders."""
    read = [orders for orders in pairs if len(orders) == 2 and all(j.status == "ok" for j in orders.values())]
    if not read:
        return None
    # For each pair, whether each judgment that picked a side picked the first slot.
    firsts = [
        [order == f"{j.winner}_first" for order, j in orders.items() if j.winner != "tie"] for orders in read
    ]
    shares = [sum(picks) / len(picks) for picks in firsts if picks]
    flips = [flipped(orders) for orders in read]
    towards = Counter(picks[0] for picks, flip in zip(firsts, flips, strict=True) if flip)
    return OrderCheck(
        pairs=len(read),
        flipped=sum(flips),
        flip_rate=stats.mean(flips, level=level),
        first_slot=stats.mean(shares, level=level) if shares else None,
        slot_decides=max(towards.values(), default=0) > len(read) / 2,
    )
