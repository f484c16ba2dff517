"""Holding a judge's grades against people's labels, and correcting the difference by them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Literal

import numpy as np

from harness import stats
from harness.analysis.comparison import LABELS_NEEDED, LabelCheck, Side
from harness.analysis.metrics import Bounds
from harness.analysis.pairing import Pair, clusters, differences
from harness.records import Label
from harness.stats import Estimate

Given = Mapping[tuple[str, str | None], float]
"""The raters' mean label, by item and by the run graded (None for a preference)."""


def check_labels(
    pairs: Sequence[Pair], labels: Sequence[Label], sides: tuple[Side, Side], bounds: Bounds, level: float
) -> LabelCheck | None:
    """For the scored pairs of one kind. None if none of them has a label."""
    ids = {pair.id for pair in pairs}
    if not (labels := [label for label in labels if label.item in ids]):
        return None
    given = _by_item([label for label in labels if label.random])
    span = bounds[1] - bounds[0]
    truth = {p.id: d * span for p in pairs if (d := _labelled_difference(p, given, sides)) is not None}
    labelled = [pair for pair in pairs if pair.id in truth]
    rest = [pair for pair in pairs if pair.id not in truth]
    corrected = None
    if len(labelled) >= LABELS_NEEDED:
        judged = differences(labelled), differences(rest)
        corrected = stats.ppi(
            list(truth.values()), *judged, (-span, span), clusters=clusters(labelled + rest), level=level
        )
    graded = {side.name: _graded(pairs, given, side, index, bounds) for index, side in enumerate(sides)}
    pooled = [row for rows in graded.values() for row in rows]
    by_grade = bool(pooled) and pairs[0].kind != "pairwise"
    picks = [(_pick(truth[p.id]), _pick(d)) for p in labelled for d in differences([p])]
    return LabelCheck(
        random=len(labelled),
        browsed=len({label.item for label in labels if not label.random} - truth.keys()),
        kappa=_grade_kappa(pooled, level) if by_grade else _kappa(picks, None, level),
        kappa_by_system={name: _grade_kappa(rows, level) for name, rows in graded.items() if by_grade},
        difference=corrected.difference if corrected else None,
        p_value=corrected.p_value if corrected else None,
        unrepresentative=_differ(differences(labelled), differences(rest)),
    )


def _by_item(labels: Sequence[Label]) -> Given:
    values = defaultdict(list)
    for label in labels:
        if label.value is not None:
            values[label.item, label.run].append(label.value)
    return {key: fmean(given) for key, given in values.items()}


def _labelled_difference(pair: Pair, given: Given, sides: tuple[Side, Side]) -> float | None:
    """From -1 to 1. Grades count only if both systems have one on the item."""
    baseline, candidate = (given.get((pair.id, side.run)) for side in sides)
    if baseline is not None and candidate is not None:
        return float(np.sign(candidate - baseline)) if pair.kind == "pairwise" else candidate - baseline
    preference = given.get((pair.id, None))
    return None if preference is None else 2 * preference - 1


def _pick(difference: float) -> int:
    return int(np.sign(round(difference, 9)))


def _graded(
    pairs: Sequence[Pair], given: Given, side: Side, index: int, bounds: Bounds
) -> list[tuple[float, float]]:
    """One system's (label, grade) on each item that has both, from 0 to 1."""
    cells = (((pair.baseline, pair.candidate)[index], given.get((pair.id, side.run))) for pair in pairs)
    low, high = bounds
    return [
        (label, (c.value - low) / (high - low))
        for c, label in cells
        if label is not None and c.value is not None
    ]


def _grade_kappa(rows: Sequence[tuple[float, float]], level: float) -> Estimate | None:
    """On pass or fail if the labels are such, and otherwise on five ordered steps."""
    steps = 1 if all(label in (0, 1) for label, _ in rows) else 4
    binned = [(int(label * steps + 0.5), int(grade * steps + 0.5)) for label, grade in rows]
    return _kappa(binned, None if steps == 1 else "quadratic", level)


def _kappa(
    rows: Sequence[tuple[int, int]], weights: Literal["quadratic"] | None, level: float
) -> Estimate | None:
    # People who all give one label make kappa zero whatever the judge does, which says nothing about it.
    if len({label for label, _ in rows}) < 2:
        return None
    return stats.cohen_kappa([row[0] for row in rows], [row[1] for row in rows], weights=weights, level=level)


def _differ(labelled: Sequence[float], rest: Sequence[float]) -> bool:
    """Whether the judge's mean or spread on the two sets differs by more than one random draw in 1,000 would."""
    if min(len(labelled), len(rest)) < 10:
        return False
    both = np.array([*labelled, *rest])
    scale = np.sqrt(1 / len(labelled) + 1 / len(rest))
    gaps = [(x[: len(labelled)].mean() - x[len(labelled) :].mean(), x.std()) for x in (both, np.abs(both))]
    return any(abs(gap) > 3.5 * spread * scale + 1e-9 for gap, spread in gaps)
