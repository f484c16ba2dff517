"""A difference, or one run's score, by the items' metadata.

A slice is tested against zero by the score test, which alone is no finding: if the candidate is better everywhere,
every large slice differs from zero. It is tested against the rest by t, with the larger of the pooled and Welch
variances, on scored items only. That is conservative when failing is rare.

One odd slice moves "the rest" of all the others, so a slice must also differ from the rest without the odder ones.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from harness.analysis.compare.result import Rule
from harness.analysis.diagnose.fields import Field, fields_among, merged_columns
from harness.analysis.diagnose.observations import Observations, adjust, gap, observe, significant
from harness.analysis.diagnose.predictors import failure_odds
from harness.analysis.diagnose.result import Predictor, Slice, Slices
from harness.analysis.metrics import Metric, declared_bounds
from harness.analysis.pairs import RunPair, distinct_names, pair_up
from harness.stats import Paired
from harness.stats.inputs import Codes
from harness.store.judgings import Judging
from harness.store.runs import Run

FEWEST_ITEMS = 5


def slices(
    baseline: Run, candidate: Run, judging: Judging | None, rule: Rule, by: Sequence[str] = ()
) -> Slices:
    """Candidate minus baseline in each slice. Without usable metadata, the list of slices is empty."""
    runs, metric = [baseline, candidate], Metric.parse(rule.metric)
    metric.require_mean("A diagnosis")
    pairs = pair_up(RunPair(baseline, candidate, judging), rule)
    bounds = (0.0, 1.0) if pairs.kinds == ["pairwise"] else declared_bounds(runs)
    before, after = (Observations.of(cells, pairs.clusters, bounds) for cells in pairs.sides)
    return _slice(runs, pairs.ids, after - before, after, rule, by)


def run_slices(run: Run, rule: Rule, by: Sequence[str] = ()) -> Slices:
    """One run's score in each slice."""
    ids, scores = observe(run, rule)
    return _slice([run], ids, scores, scores, rule, by)


def _slice(
    runs: Sequence[Run],
    ids: Sequence[str],
    figures: Observations,
    scores: Observations,
    rule: Rule,
    by: Sequence[str],
) -> Slices:
    compared, level = len(runs) == 2, rule.level
    fields, skipped = fields_among(*merged_columns(runs, ids), by)
    groups = {
        (field.name, value): positions
        for field in fields
        for value, positions in field.groups.items()
        if len(positions) >= FEWEST_ITEMS
    }
    parts = [figures[positions] for positions in groups.values()]
    tests = [part.against_zero(level) if compared else None for part in parts]
    gaps = {key: _against_rest(figures, positions, level) for key, positions in groups.items()}
    odds, unfitted = failure_odds(scores, fields, level)

    # The two halves of a field make one test between them.
    twins = {second: first for first, second in _halves(fields, len(ids)) if first in gaps and second in gaps}
    family = {key: test for key, test in gaps.items() if key not in twins}
    gap_tests, odds_tests = list(family.values()), [each.test for each in odds]
    # For one run, both kinds of test ask where it fails, so they share one error rate.
    adjusted = adjust(gap_tests) + adjust(odds_tests) if compared else adjust(gap_tests + odds_tests)
    gap_p = dict(zip(family, adjusted, strict=False))

    rows = [
        Slice(
            field=key[0],
            value=key[1],
            items=len(part),
            failed=part.failures,
            estimate=test.difference if test else part.mean(level),
            p_adjusted=p_value,
            differs_from_zero=significant(p_value, level) and part.survives_failures(rule),
            gap=contrast.difference if contrast else None,
            gap_p_adjusted=gap_p[twins.get(key, key)],
            differs_from_rest=significant(gap_p[twins.get(key, key)], level),
        )
        for (key, contrast), part, test, p_value in zip(
            gaps.items(), parts, tests, adjust(tests), strict=True
        )
    ]
    ordinary = {key for field in fields for key in _explained(field, rows, figures, level)}
    rows = [
        row.model_copy(update={"differs_from_rest": False}) if (row.field, row.value) in ordinary else row
        for row in rows
    ]
    predictors = [
        Predictor(
            field=each.field,
            feature=each.feature,
            odds_ratio=each.test.difference,
            p_adjusted=p_value,
            predicts=significant(p_value, level),
        )
        for each, p_value in zip(odds, adjusted[len(family) :], strict=True)
        if p_value is not None
    ]
    overall = figures.against_zero(level) if compared else None
    return Slices(
        systems=distinct_names(runs),
        bounds=scores.bounds,
        overall=overall.difference if overall else figures.mean(level),
        items=len(ids),
        failed=figures.failures,
        slices=rows,
        predictors=predictors,
        skipped=skipped | unfitted | _small(fields),
    )


def _explained(
    field: Field, rows: Sequence[Slice], figures: Observations, level: float
) -> Iterator[tuple[str, str]]:
    """A field's slices that differ from the rest only because odder slices are among the rest."""

    def is_usual(row: Slice) -> bool:
        return 2 * row.items > len(figures) and not row.differs_from_zero

    found = [row for row in rows if row.field == field.name and row.differs_from_rest]
    found.sort(key=lambda row: (is_usual(row), -abs(row.gap.value) if row.gap else 0))
    odder = [field.groups[row.value] for row in found[:1]]
    for row in found[1:]:
        test = _against_rest(figures, field.groups[row.value], level, odder)
        if is_usual(row) or (test and not significant(test.p_value * len(found), level)):
            yield row.field, row.value
        else:
            odder.append(field.groups[row.value])


def _against_rest(
    figures: Observations, positions: Codes, level: float, without: Sequence[Codes] = ()
) -> Paired | None:
    rest = np.ones(len(figures), dtype=bool)
    rest[np.concatenate([positions, *without])] = False
    return gap(figures[positions], figures[rest], level)


def _halves(fields: Sequence[Field], items: int) -> list[list[tuple[str, str]]]:
    return [
        [(field.name, value) for value in field.groups]
        for field in fields
        if len(field.groups) == 2 and sum(map(len, field.groups.values())) == items
    ]


def _small(fields: Sequence[Field]) -> dict[str, str]:
    return {
        field.name: f"has under {FEWEST_ITEMS} items for {small:,} of its {len(field.groups):,} values"
        for field in fields
        if (small := sum(len(positions) < FEWEST_ITEMS for positions in field.groups.values()))
    }
