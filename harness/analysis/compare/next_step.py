"""What would settle a verdict that names no winner."""

from typing import TYPE_CHECKING

from harness.analysis.checks import doubt as wording
from harness.analysis.result import side
from harness.analysis.units import count

if TYPE_CHECKING:
    from harness.analysis.compare.result import Comparison, Finding

_RETRY = "Repeat the command that made the failures, to try them again, or fill the gaps in the table."


def next_step(result: "Comparison", labels_needed: int) -> str | None:
    code = result.reasons[0].code
    if any(finding.reasons[0].code == "wording" for finding in (result, *result.kinds.values())):
        return wording.REMEDY
    if code in ("noise", "too_few"):
        return _more(result)
    if code == "failures":
        return _RETRY + " --missing drop or zero decides without them." * bool(result.difference)
    remedies = {
        "length": "{Label} to settle it",
        "agreement": "Rewrite the judge's prompt, or {label} to correct for it",
        "position": "Choose another judge with `harness audit`, or {label}",
    }
    return _labelling(result, remedies[code], labels_needed) if code in remedies else None


def _label_command(result: "Comparison") -> str:
    return f"harness view --label {result.entry or 'latest'}"


def _labelling(result: "Comparison", remedy: str, labels_needed: int) -> str:
    """Each kind of item is corrected on its own, so the counts are those of the kinds at fault."""
    kinds = result.kinds.values()
    withheld = [part for part in kinds if part.verdict == "withheld" and part.reasons[0].code != "failures"]
    judged = [part for part in kinds if part.length and part.length.difference != part.difference]
    parts: list[Finding] = withheld or judged or [result]
    given = [part.labels.random if part.labels else 0 for part in parts]
    size = min(part.raw_difference.n if part.raw_difference else 0 for part in parts)
    if size < labels_needed:
        step = f"add {count(labels_needed - size, 'more item')} of this kind and label all {labels_needed}"
        command = "harness view --label latest"
    else:
        lacking = sum(max(labels_needed - number, 1) for number in given)
        step, command = (
            f"label {count(lacking, 'more ' * any(given) + 'random item')}",
            _label_command(result),
        )
    return f"{remedy.format(label=step, Label=step.capitalize())}:  {command}"


def _more(result: "Comparison") -> str:
    scored = result.difference.n if result.difference else 0
    if any(
        f.labels and f.labels.difference and f.labels.random < f.labels.difference.n
        for f in (result, *result.kinds.values())
    ):
        return f"Label more random items to narrow the interval:  {_label_command(result)}"
    if result.stopping and result.stopping.items < result.stopping.planned:
        return "Run these two together with --stop-early to go on, or without it to use every item."
    failures = result.failures if result.rule.missing == "worst" else None
    if failures and (side(failures.pessimistic) or side(failures.optimistic)):
        return f"The {count(failures.items, 'failed item')} could decide it. {_RETRY}"
    if result.clusters == 1:
        return "Add items from other clusters: one cluster says nothing of the rest, however large it is."
    if result.items_needed is None or result.difference is None:
        return "Add items, or give a --margin within which the systems count as equivalent."
    gap = abs(round(result.difference.value, 9))
    aim = "settle a gap of this size" if gap else "show a gap half as large as the one still open"
    if result.reasons[0].code == "noise" and not result.by_preference and (result.rule.margin or 0) > 2 * gap:
        aim = "show that a gap of this size is within the margin"
    spread = (
        f" in {count(result.clusters, 'cluster')}, so add clusters, not just items" if result.clusters else ""
    )
    return f"About {result.items_needed:,} items would {aim} (80% power); there are {scored:,}{spread}."
