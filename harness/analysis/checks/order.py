"""Does the judge's pick depend on which answer it saw first?"""

from collections import Counter
from collections.abc import Iterable

from harness import stats
from harness.analysis.checks.base import CheckResult, Evidence
from harness.analysis.compare.result import Figures, OrderCheck
from harness.analysis.compare.wording import but
from harness.analysis.pairs import flipped
from harness.analysis.result import Remedy, side
from harness.analysis.sequential import at_any_size, shared_level
from harness.analysis.units import RATE, count
from harness.store.judgings import Orders


def check(evidence: Evidence) -> CheckResult | None:
    judging = evidence.setting.pairing.runs.judging
    if not (evidence.figures.win_rate and judging):
        return None
    ids, level = {pair.id for pair in evidence.pairs}, evidence.rule.level
    judged = (orders for (id, _), orders in judging.pairs.items() if id in ids)
    order = _measure(judged, shared_level(level, len(evidence.order.sizes)) if evidence.order else level)
    if order and evidence.order:
        first_slot = order.first_slot and at_any_size(order.first_slot, level)
        order = order.model_copy(
            update={"flip_rate": at_any_size(order.flip_rate, level), "first_slot": first_slot}
        )
    return assess(evidence.figures, order)


def assess(figures: Figures, order: OrderCheck | None) -> CheckResult | None:
    if order is None:
        once = [("order", "each pair was judged once, so position bias is unchecked")]
        return CheckResult(code="position", facts=once) if figures.win_rate and figures.difference else None
    objection = None
    # A flip counts as a tie, so position can hide a lead but cannot make one.
    if (
        order.slot_decides
        and figures.difference
        and not side(figures.difference)
        and not figures.rests_on_labels
    ):
        slot = "second" if order.first_slot and order.first_slot.value < 0.5 else "first"
        objection = but(
            figures,
            f"that says little: this judge picks whichever answer comes {slot}. "
            f"{order.flipped:,} of {count(order.pairs, 'pair')} flipped when swapped.",
        )
    first = f"; the first slot won {RATE.score(order.first_slot)}" if order.first_slot else ""
    return CheckResult(
        code="position",
        objection=objection,
        faults_the_judge=True,
        remedy=Remedy(action="label", message="Choose another judge with `harness audit`"),
        facts=[("order", f"{RATE.score(order.flip_rate)} of pairs flipped when swapped{first}")],
        figures={"order": order},
    )


def _measure(pairs: Iterable[Orders], level: float) -> OrderCheck | None:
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
