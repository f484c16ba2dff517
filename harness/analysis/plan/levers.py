"""What would narrow a pilot's interval most: twice the items, the samples, or the labels."""

import math

import numpy as np

from harness.analysis.compare.result import LABELS_NEEDED
from harness.analysis.plan.pilot import Pilot, variance_of
from harness.analysis.plan.result import Lever


def levers(pilot: Pilot) -> list[Lever]:
    """The squared error is a part that every item shrinks, plus a part that only labelled items do."""
    if pilot.constant:
        return [Lever(name="items", narrows=None, note="The pilot shows no variance. Start with more items.")]
    n = len(pilot.values)
    from_items = float(np.var(pilot.values, ddof=1)) * pilot.design_effect / n
    labelled = _labelled(pilot) if pilot.corrected else n
    whole = variance_of(pilot.corrected) if pilot.corrected else from_items
    # An unlabelled share leaves the judge's error in: its variance times (1 / labelled - 1 / n).
    error = max(whole - from_items, 0) / (1 / labelled - 1 / n) if labelled < n else 0.0
    from_items = whole - error * (1 / labelled - 1 / n)

    def narrows(variance: float) -> float:
        return 1 - math.sqrt(variance / whole)

    doubled = from_items / 2 + error * (1 / labelled - 1 / (2 * n))
    found = [Lever(name="items", narrows=narrows(doubled), note=f"Twice its {n:,} items.")]

    if pilot.noise is None:
        note = "Unknown: it takes a pilot with --samples 2 or more, and the metric mean."
        found.append(Lever(name="samples", narrows=None, note=note))
    else:
        noise = min(pilot.noise / n, from_items)
        note = f"Twice the samples an item. Sampling makes {noise / whole:.0%} of the variance."
        found.append(Lever(name="samples", narrows=narrows(whole - noise / 2), note=note))

    if labelled < n:
        more = min(2 * labelled, n)
        note = f"{more:,} random labels instead of its {labelled:,}."
        found.append(
            Lever(name="labels", narrows=narrows(from_items + error * (1 / more - 1 / n)), note=note)
        )
    else:
        found.append(Lever(name="labels", narrows=None, note=_why_not_labels(pilot)))
    return sorted(found, key=lambda lever: (lever.narrows is None, -round(lever.narrows or 0, 9)))


def _labelled(pilot: Pilot) -> int:
    assert pilot.comparison
    findings = list(pilot.comparison.kinds.values()) or [pilot.comparison]
    return sum(f.labels.random for f in findings if f.labels and f.labels.difference)


def _why_not_labels(pilot: Pilot) -> str:
    if pilot.corrected:
        return "Every item is labelled already."
    if pilot.judged:
        return f"The first {LABELS_NEEDED} random labels check the judge. They do not narrow its interval."
    return "No judge grades these items, so labels change nothing."
