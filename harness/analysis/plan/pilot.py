"""What a pilot shows about how items vary.

A pilot with no variance, such as 20 passes in 20, would promise that a few items settle anything. The plan then
assumes the largest share of differing items that the pilot leaves open.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Self

import numpy as np

from harness import stats
from harness.analysis.compare.findings import find
from harness.analysis.compare.result import Comparison, Rule
from harness.analysis.corpus.choosing import metric_for
from harness.analysis.measures.graded import setting_for
from harness.analysis.metrics import Bounds, Metric, cell, clusters_of, extremes
from harness.analysis.pair_values import Pair
from harness.analysis.pairs import Pairing, RunPair, outcome
from harness.analysis.plan.sizing import Variation
from harness.analysis.sequential import dispatched
from harness.analysis.units import count
from harness.errors import InputError, unknown
from harness.stats import Estimate
from harness.stats.sampling import critical
from harness.store.measures import BUILT_IN, MeasureKey
from harness.store.runs import Run

_FEW_CHANGES, _FEW_CLUSTERS = 30, 20


@dataclass(frozen=True)
class Pilot:
    """One value for each scored item: a run's score, or the difference between two runs."""

    runs: Sequence[Run]
    values: Sequence[float]
    clusters: Sequence[str] | None
    bounds: Bounds | None
    noise: float | None
    """The part of the values' variance that comes from sampling replies. None without repeated samples."""
    judged: bool
    comparison: Comparison | None = None

    @classmethod
    def of_run(cls, run: Run, rule: Rule, measure: str | None = None) -> Self:
        key = _key(run, measure)
        metric, bounds = metric_for("mean" if key else rule.metric, [run], [key]), extremes([run], [key])
        _require_mean(metric)
        graded = [id for id in dispatched(run) if run.kind(id, key) in ("rule", "rubric")]
        cells = {id: cell(run, id, metric, bounds, rule.missing == "zero", key) for id in graded}
        if not cells:
            raise InputError(f"{run.name} has no scores of its own. Give both runs, or their verdict's id.")
        values = {id: c.value for id, c in cells.items() if c.value is not None}
        return cls(
            [run],
            list(values.values()),
            clusters_of(list(values), [run.items[id].cluster for id in values]),
            run.bounds(key),
            _noise(_scores(run, id, key) for id in values) if metric.name == "mean" else None,
            any(run.kind(id, key) == "rubric" for id in graded),
        )

    @classmethod
    def of_match(cls, runs: RunPair, comparison: Comparison, measure: str | None = None) -> Self:
        rule, keys = comparison.rule, [_key(run, measure) for run in runs.both]
        pairing = Pairing(RunPair(*runs.both, runs.judging), rule)
        if measure and any(keys):
            setting = setting_for(runs, rule, measure, (runs.baseline.name, runs.candidate.name))
            pairing, rule = setting.pairing, setting.rule
            comparison = comparison.model_copy(
                update=dict(find(pairing.pairs(), setting)[0]) | {"judging": None}
            )
        _require_mean(Metric.parse(rule.metric))
        scored = pairing.pairs().scored
        return cls(
            runs.both,
            scored.differences.tolist(),
            None if scored.clusters is None else list(map(str, scored.clusters)),
            comparison.bounds,
            _paired_noise(list(scored), pairing) if rule.metric == "mean" else None,
            any(kind != "rule" for kind in scored.kinds),
            comparison,
        )

    @property
    def simulated(self) -> bool:
        header = self.runs[0].header
        own = header.system.simulated or bool(header.judge and header.judge.simulated)
        return self.comparison.simulated if self.comparison else own

    @property
    def corrected(self) -> Estimate | None:
        """The label-corrected difference, if that is the one tested."""
        found = self.comparison
        return found.difference if found and found.is_corrected else None

    @property
    def constant(self) -> bool:
        return len({round(value, 12) for value in self.values}) == 1

    @property
    def design_effect(self) -> float:
        return len(self.values) / stats.effective_size(self.values, self.clusters)

    def variation(self, level: float) -> tuple[Variation, list[str]]:
        """With the assumptions that it rests on."""
        sizes = np.array(list(Counter(self.clusters or range(len(self.values))).values()))
        if len(sizes) < 2:
            unit = "cluster" if self.clusters else "scored item"
            raise InputError(
                f"A pilot of {count(len(sizes), unit)} cannot show how they vary. Run a larger one."
            )
        names = " and ".join(run.name for run in self.runs)
        said = [f"New items are like the {len(self.values):,} scored for {names}, with as many samples each."]
        variation, measured = self._unvarying(level) if self.constant else self._measured()
        if sizes.max() > 1:
            size = float(sizes @ sizes / sizes.sum())
            variation = replace(variation, design_effect=self.design_effect, cluster_size=size)
            if len(sizes) < _FEW_CLUSTERS:
                measured.append(f"{len(sizes)} clusters measure their effect only roughly.")
        if corrected := self.corrected:
            variance = len(self.values) * variance_of(corrected) / variation.design_effect
            variation = replace(variation, variance=variance, paired=variance, disagreement=None)
            measured = [
                "The variance is that of the label-corrected difference, so the same share is labelled."
            ]
        elif self.judged:
            measured.append("The judge's checks are not planned for. Length control can call for more items.")
        if self.comparison and self.comparison.judging:
            measured.append("A judged pair counts -1, 0 or 1, so a win rate of 55% is a gap of 10 points.")
        return variation, said + measured

    def _measured(self) -> tuple[Variation, list[str]]:
        values = np.array(self.values)
        variance = float(values.var(ddof=1))
        variation = Variation(variance, variance, span=self._span)
        whole = self.bounds == (0, 1) and bool(np.isin(values, (-1, 0, 1)).all())
        said = f"An item's {'difference' if self.comparison else 'score'} has an SD of {variance**0.5:.3g}."
        if self.comparison and whole:
            variation = replace(variation, disagreement=float(np.abs(values).mean()))
            said = f"The systems differ on {np.abs(values).mean():.1%} of items, or on at least the gap."
        elif whole:
            variation = replace(variation, rate=float(values.mean()))
            said = f"Items pass or fail, at a rate of {values.mean():.1%}."
        elif not self.comparison:
            variation = replace(variation, paired=2 * variance)
            said += " A second system varies as much, and independently. A pilot of both usually needs fewer."
        changes = len(values) - Counter(self.values).most_common(1)[0][1]
        rough = f"Only {changes} of the pilot's items stand apart from the rest, so the variance is rough. Allow more."
        return variation, [said, rough] if changes < _FEW_CHANGES else [said]

    def _unvarying(self, level: float) -> tuple[Variation, list[str]]:
        """A variance of zero would promise that a handful of items settles anything."""
        if not (span := self._span):
            raise InputError(
                "Every item of the pilot has the same value, so it shows no variance. Use --sd instead."
            )
        share = min(stats.mean([0] * len(self.values), level=level).high, 0.5)
        variance = share * (1 - share) * span**2
        said = (
            f"The pilot shows no variance, so the plan takes the most it could hide: {share:.1%} of items "
            "differing by the whole range. A larger pilot would tell more."
        )
        paired = variance if self.comparison else 2 * variance
        disagreement = min(share * (1 if self.comparison else 2), 1.0) if span == 1 else None
        return Variation(variance, paired, disagreement=disagreement, span=span), [said]

    @property
    def _span(self) -> float | None:
        return self.bounds[1] - self.bounds[0] if self.bounds else None


def variance_of(estimate: Estimate) -> float:
    """The squared standard error that an interval's width implies."""
    return ((estimate.high - estimate.low) / (2 * critical(estimate.level))) ** 2


def _key(run: Run, measure: str | None) -> MeasureKey | None:
    if measure in BUILT_IN and measure not in run.measures:
        raise InputError(
            f"A plan is for a grader's measure. For {measure}, compare the pilot's runs with --gate and "
            f"--guard {measure}=MARGIN: an undecided guard says how many items it needs."
        )
    if measure and measure not in run.measures:
        raise InputError(f"{run.name}: {unknown('measure', measure, run.measures)}")
    return run.measures[measure] if measure else None


def _scores(run: Run, id: str, key: MeasureKey | None) -> list[float]:
    samples = run.items[id].samples if id in run.items else []
    return [score for sample in samples if sample and (score := sample.on(key).score) is not None]


def _require_mean(metric: Metric) -> None:
    if not metric.is_mean:
        raise InputError(
            f"A plan needs a plain mean over items, which {metric.name} is not. "
            "`harness compare` on two pilot runs says how many items would settle their gap."
        )


def _noise(items: Iterable[Sequence[float]]) -> float | None:
    """The mean variance of an item's mean. Items with one sample are taken to vary as the others do."""
    samples = [scores for scores in items if scores]
    repeated = [float(np.var(scores, ddof=1)) for scores in samples if len(scores) > 1]
    return fmean(repeated) * fmean(1 / len(scores) for scores in samples) if repeated else None


def _paired_noise(pairs: Sequence[Pair], pairing: Pairing) -> float | None:
    judging, runs = pairing.judging, zip(pairing.runs.both, pairing.keys, strict=True)

    def picks(pair: Pair) -> list[float]:
        assert judging
        shares = (outcome(judging.pairs.get((pair.id, index), {})) for index in range(pair.candidate.total))
        return [2 * share - 1 for share in shares if share is not None]

    judged = [picks(pair) for pair in pairs if pair.kind == "pairwise"]
    graded = [[_scores(run, pair.id, key) for pair in pairs if pair.kind != "pairwise"] for run, key in runs]
    parts = [(_noise(part), len(part)) for part in (judged, *graded) if part]
    if not parts or any(noise is None for noise, _ in parts):
        return None
    return sum((noise or 0) * size for noise, size in parts) / len(pairs)
