"""What would settle a verdict that names no winner."""

from collections.abc import Mapping, Sequence

from harness.analysis.checks.failures import RETRY
from harness.analysis.compare.findings import items_needed
from harness.analysis.compare.result import FEWEST_LABELS, Check, Finding, Rule, Stopping
from harness.analysis.result import Remedy, rescale, side
from harness.analysis.units import count
from harness.records import Kind
from harness.stats import Estimate


def next_step(
    whole: Finding, kinds: Mapping[Kind, Finding], rule: Rule, stopping: Stopping | None
) -> Remedy | None:
    parts = list(kinds.values())
    if whole.verdict == "inconclusive":
        return _more(whole, parts, rule, stopping)
    remedy = check.remedy if (check := whole.withheld_by) else None
    if not (check and remedy and remedy.action == "label"):
        return remedy
    # Each kind of item is corrected on its own, so the counts are those of the kinds at fault.
    withheld = [part for part in parts if _asks_for_labels(part.withheld_by)]
    suspect = [
        p
        for p in parts
        if any(c.code == check.code and c.intervals not in ([], [p.difference]) for c in p.checks)
    ]
    return _labelling(remedy, withheld or suspect or [whole])


def _asks_for_labels(check: Check | None) -> bool:
    return bool(check and check.remedy and check.remedy.action == "label")


def _labelling(remedy: Remedy, parts: Sequence[Finding]) -> Remedy:
    """A check asks for labels, and may name another way in its message. This says about how many."""
    given = sum(part.labels.random for part in parts if part.labels)
    step = "label more random items" if given else "label random items"
    if all(part.labels_needed for part in parts):
        needed = sum(part.labels_needed or 0 for part in parts)
        size = sum(part.raw_difference.n for part in parts if part.raw_difference)
        gap = "the gap that the labels show" if given >= FEWEST_LABELS else "a gap as large as the judge sees"
        step += f": about {needed - given:,}{' more' * bool(given)} would settle {gap} (80% power)"
        step += f", which takes more items than the {size:,} there are" * (needed > size)
    message = f"{remedy.message}, or {step}" if remedy.message else step.capitalize()
    return remedy.model_copy(update={"message": message})


def _more(result: Finding, parts: Sequence[Finding], rule: Rule, stopping: Stopping | None) -> Remedy:
    if lacking := sum(f.labels.lacking for f in (result, *parts) if f.labels):
        return Remedy(
            action="label", message=f"Label {lacking:,} of the items that the labels were not drawn from"
        )
    corrected = [f for f in (result, *parts) if f.labels and f.labels.difference]
    if unfinished := [f for f in corrected if f.labels and f.difference and f.labels.random < f.difference.n]:
        return _labelling(Remedy(action="label"), unfinished)
    if stopping and stopping.items < stopping.planned:
        message = "Run these two together with --stop-early to go on, or without it to use every item."
        return Remedy(action="resume", message=message)
    failures = result.failures if rule.missing == "worst" else None
    if failures and (side(failures.pessimistic) or side(failures.optimistic)):
        return Remedy(
            action="retry", message=f"The {count(failures.items, 'failed item')} could decide it. {RETRY}"
        )
    return Remedy(action="add_items", message=_how_many(result, rule), items=result.items_needed)


def items_to_settle(condition: str, distance: Estimate, items: int) -> Remedy:
    """For a guard or a floor. `distance` is the estimate less the limit that it must clear."""
    needed = items_needed(distance, None)
    message = f"About {needed:,} items would settle {condition} (80% power); there are {items:,}."
    return Remedy(action="add_items", message=message, items=needed)


def to_rule_out_a_loss(whole: Finding, rule: Rule, otherwise: Remedy) -> Remedy:
    """A not-worse gate needs no winner, so it may be settled by fewer items than the verdict is."""
    margin, found = whole.margin(rule), whole.difference
    if not (otherwise.items and margin and found and whole.reasons[0].code == "noise" and found.value > 0):
        return otherwise
    sooner = items_to_settle("the gate", rescale(found, 1, margin), found.n)
    return sooner if found.low < -margin and (sooner.items or 0) < otherwise.items else otherwise


def _how_many(result: Finding, rule: Rule) -> str:
    if result.clusters == 1:
        return "Add items from other clusters: one cluster says nothing of the rest, however large it is."
    if result.items_needed is None or result.difference is None:
        return "Add items, or give a --margin within which the systems count as equivalent."
    gap = abs(round(result.difference.value, 9))
    aim = "settle a gap of this size" if gap else "show a gap half as large as the one still open"
    if result.reasons[0].code == "noise" and (result.margin(rule) or 0) > 2 * gap:
        aim = "show that a gap of this size is within the margin"
    spread = (
        f" in {count(result.clusters, 'cluster')}, so add clusters, not just items" if result.clusters else ""
    )
    return f"About {result.items_needed:,} items would {aim} (80% power); there are {result.difference.n:,}{spread}."
