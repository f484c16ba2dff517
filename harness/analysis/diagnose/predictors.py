"""Which features of an item go with failing it: one logistic regression on all of them.

With two runs the odds ratios describe the candidate, and are no finding. A category is set against its commonest
value, and a number is taken per standard deviation. A column that records the outcome predicts it perfectly, so
such a table needs --by.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness import stats
from harness.analysis.diagnose.fields import EMPTY, Field
from harness.analysis.diagnose.observations import Observations
from harness.stats import Paired
from harness.stats.inputs import Codes, Floats
from harness.stats.regression import LogisticFit
from harness.store.packed import Mask

_FEWEST_UNITS = 10
_EVENTS_PER_FEATURE = 5
_MOST_FEATURES = 60


@dataclass(frozen=True)
class FeatureOdds:
    field: str
    feature: str
    test: Paired
    """Its estimate is the odds ratio."""


def failure_odds(
    scores: Observations, fields: Sequence[Field], level: float
) -> tuple[list[FeatureOdds], dict[str, str]]:
    """The odds ratios, and why any field has none. A partial score is a partial failure."""
    if scores.bounds is None:
        return [], {}
    known, (low, high) = scores.scored(), scores.bounds
    failures = (high - known.values) / (high - low)
    events = min(failures.sum(), len(known) - failures.sum(), _units(known.clusters, len(known)))
    room = min(_MOST_FEATURES, events // _EVENTS_PER_FEATURE)
    columns: dict[tuple[str, str], Floats] = {}
    skipped = {}
    for field in sorted(fields, key=lambda field: 2 if field.numbers is not None else len(field.groups)):
        features = _features(field, scores.has_score, known.clusters) if len(known) else {}
        if not features or len(columns) + len(features) > room:
            skipped[field.name] = "has too little data for odds ratios"
        elif _collinear([*columns.values(), *features.values()]):
            skipped[field.name] = "follows from other fields, so it has no odds ratios"
        else:
            columns |= {(field.name, name): column for name, column in features.items()}
    if not columns:
        return [], skipped
    design = np.column_stack(list(columns.values()))
    # The sandwich is too narrow for a feature that few failures have, so the wider interval stands.
    fits = [_fit(design, failures, None, level)]
    if known.clusters is not None:
        fits.append(_fit(design, failures, known.clusters, level))
    odds = []
    for key, name in zip(columns, list(fits[0].p_values)[1:], strict=True):
        tests = [Paired(fit.odds_ratios[name], fit.p_values[name]) for fit in fits]
        odds.append(FeatureOdds(*key, max(tests, key=lambda test: test.p_value)))
    return odds, skipped


def _fit(design: Floats, failures: Floats, clusters: Codes | None, level: float) -> LogisticFit:
    try:
        return stats.logistic(design, failures, clusters=clusters, level=level)
    except stats.Undefined:
        return stats.logistic(design, failures, clusters=clusters, level=level, firth=True)


def _units(clusters: Codes | None, items: int) -> int:
    return items if clusters is None else len(np.unique(clusters))


def _features(field: Field, scored: Mask, clusters: Codes | None) -> dict[str, Floats]:
    if field.numbers is not None:
        return _trend(field.numbers[scored])
    if len(field.groups) > _MOST_FEATURES:
        return {}
    members = {}
    for value, positions in field.groups.items():
        inside = np.bincount(positions, minlength=len(scored))[scored] > 0
        if _units(None if clusters is None else clusters[inside], int(inside.sum())) >= _FEWEST_UNITS:
            members[value] = inside
    if sum(map(len, field.groups.values())) > len(scored):
        return {f"{value} against without": inside.astype(float) for value, inside in members.items()}
    if len(members) < 2:
        return {}
    commonest = max(members, key=lambda value: members[value].sum())
    absent = [value for value in members if value.lower() in ("0", "false", "no")]
    reference = absent[0] if absent else commonest
    against = reference + " and rare values" * (len(members) < len(field.groups))
    return {
        f"{value} against {against}": inside.astype(float)
        for value, inside in members.items()
        if value != reference
    }


def _trend(numbers: Floats) -> dict[str, Floats]:
    empty = np.isnan(numbers)
    if empty.all() or not (spread := float(f"{numbers[~empty].std():.2g}")):
        return {}
    trend = {f"each {spread:g} more": np.where(empty, 0, numbers - numbers[~empty].mean()) / spread}
    return trend | (
        {f"{EMPTY} against the mean": empty.astype(float)} if empty.sum() >= _FEWEST_UNITS else {}
    )


def _collinear(columns: list[Floats]) -> bool:
    return bool(np.linalg.eigvalsh(np.atleast_2d(np.cov(columns)))[0] < 1e-10)
