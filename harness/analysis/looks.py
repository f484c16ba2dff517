"""The judge's checks after an early stop.

They have no confidence sequence, so each shares its error rate among all the sizes at which it could be read.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from harness.analysis.checks.features import check_length
from harness.analysis.checks.order import check_order
from harness.analysis.compare.correction import check_labels
from harness.analysis.compare.result import LabelCheck, LengthCheck, OrderCheck, Side
from harness.analysis.metrics import Bounds
from harness.analysis.pairs import Pair
from harness.analysis.sequential import DispatchOrder, shared_level
from harness.records import Label
from harness.stats import Estimate
from harness.store.judgings import Orders


def length_at_look(
    pairs: Sequence[Pair], raw: Estimate, span: float, course: DispatchOrder
) -> LengthCheck | None:
    """On the items of the latest look. Before the first, nothing is known about equal length."""
    seen = course.last_look([pair.id for pair in pairs])
    scored = [pair for pair in pairs if pair.difference is not None]
    looked = [pair for pair in scored if pair.id in seen]
    # Signs of bias are sought at the usual level: a stricter one would find fewer.
    usual = check_length(looked or scored, raw, span)
    if usual is None or usual.difference == raw:
        return usual
    level = shared_level(raw.level, len(course.looks))
    strict = check_length(looked, replace(raw, level=level), span) if looked else None
    difference = strict.difference if strict else replace(usual.difference, low=-span, high=span)
    confounded = usual.confounded or bool(strict and strict.confounded)
    return usual.model_copy(update={"difference": _anytime(difference, raw.level), "confounded": confounded})


def labels_at_any_size(
    pairs: Sequence[Pair],
    labels: Sequence[Label],
    sides: tuple[Side, Side],
    bounds: Bounds | None,
    level: float,
    course: DispatchOrder,
) -> LabelCheck | None:
    """Labels are drawn from all the items reached, so the correction cannot wait for a look."""
    usual = check_labels(pairs, labels, sides, bounds, level)
    if usual is None or usual.difference is None:
        return usual
    sizes = len(course.sizes)
    strict = check_labels(pairs, labels, sides, bounds, shared_level(level, sizes))
    assert strict and strict.difference and strict.p_value is not None
    return usual.model_copy(
        update={"difference": _anytime(strict.difference, level), "p_value": min(1.0, strict.p_value * sizes)}
    )


def order_at_any_size(pairs: Iterable[Orders], level: float, course: DispatchOrder) -> OrderCheck | None:
    if (check := check_order(pairs, shared_level(level, len(course.sizes)))) is None:
        return None
    first_slot = check.first_slot and _anytime(check.first_slot, level)
    return check.model_copy(update={"flip_rate": _anytime(check.flip_rate, level), "first_slot": first_slot})


def _anytime(estimate: Estimate, level: float) -> Estimate:
    return replace(estimate, level=level, method=f"sequential {estimate.method}")
