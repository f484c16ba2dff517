"""Does the judge's pick depend on which answer it saw first?"""

from collections.abc import Sequence

import numpy as np

from harness import stats
from harness.analysis.checks.base import CheckResult, Evidence
from harness.analysis.compare.result import Figures, OrderCheck
from harness.analysis.compare.wording import but
from harness.analysis.pairs import flipped
from harness.analysis.result import Remedy, side
from harness.analysis.sequential import at_any_size, shared_level
from harness.analysis.units import RATE, count
from harness.store.packed import Ints
from harness.store.picks import Orders


def check(evidence: Evidence) -> CheckResult | None:
    judging = evidence.setting.pairing.runs.judging
    if not (evidence.figures.win_rate and judging):
        return None
    judged, level = judging.pairs.judged(), evidence.rule.level
    given = judged.opinion[np.isin(judged.item, evidence.pairs.rows_in(judging.pairs.ids))]
    strict = shared_level(level, len(evidence.order.sizes)) if evidence.order else level
    order = _measure(judged.opinions, given, strict)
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


def _measure(opinions: Sequence[Orders], given: Ints, level: float) -> OrderCheck | None:
    """`given` holds each pair's place in `opinions`. None if no pair was read in both orders."""
    is_read = [len(orders) == 2 and all(j.status == "ok" for j in orders.values()) for orders in opinions]
    if not len(read := given[np.array(is_read, bool)[given]]):
        return None
    # For each opinion, whether each judgment that picked a side picked the first slot.
    firsts = [
        [order == f"{j.winner}_first" for order, j in orders.items() if j.winner != "tie"]
        for orders in opinions
    ]
    shares = np.array([sum(picks) / len(picks) if picks else np.nan for picks in firsts])[read]
    flips = np.array([flipped(orders) for orders in opinions])[read]
    towards = np.bincount(np.array([picks[:1] == [True] for picks in firsts])[read[flips]])
    picked = shares[~np.isnan(shares)]
    return OrderCheck(
        pairs=len(read),
        flipped=int(flips.sum()),
        flip_rate=stats.mean(flips, level=level),
        first_slot=stats.mean(picked, level=level) if len(picked) else None,
        slot_decides=bool(towards.max(initial=0) > len(read) / 2),
    )
