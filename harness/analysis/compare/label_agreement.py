"""How well a comparison's labels agree with its grades, and its raters with each other."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

from harness import stats
from harness.analysis.compare.result import KAPPA_NEEDED
from harness.records import Label
from harness.stats import Estimate

_FEWEST_SHARED = 5


def grade_kappa(rows: Sequence[tuple[float, float]], level: float) -> Estimate | None:
    """On pass or fail if the labels are such, and otherwise on five ordered steps."""
    steps = 1 if all(label in (0, 1) for label, _ in rows) else 4
    binned = [(int(label * steps + 0.5), int(grade * steps + 0.5)) for label, grade in rows]
    return kappa(binned, None if steps == 1 else "quadratic", level)


def kappa(
    rows: Sequence[tuple[int, int]], weights: Literal["quadratic"] | None, level: float
) -> Estimate | None:
    if not rows:
        return None
    # People who all give one label make kappa zero whatever the judge does. That counts only against a judge
    # that plainly differs from them.
    agreement = stats.mean([label == grade for label, grade in rows], level=level)
    if len({label for label, _ in rows}) < 2 and agreement.high >= KAPPA_NEEDED:
        return None
    return stats.cohen_kappa([row[0] for row in rows], [row[1] for row in rows], weights=weights, level=level)


def rater_alpha(labels: Iterable[Label], level: float) -> Estimate | None:
    """None if few replies or pairs have labels from several raters, or if those are all the same."""
    given: dict[tuple[str, str | None], dict[str, float]] = defaultdict(dict)
    for label in labels:
        if label.value is not None:
            given[label.item, label.run][label.rater] = label.value
    rows = [list(values.values()) for values in given.values() if len(values) > 1]
    if len(rows) < _FEWEST_SHARED or len({value for row in rows for value in row}) < 2:
        return None
    return stats.krippendorff_alpha(rows, "interval", level=level)
