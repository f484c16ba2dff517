"""Cost, seconds, tokens and characters: what a reply took, with no upper limit, and better when lower."""

import math
from collections.abc import Mapping
from dataclasses import replace
from statistics import fmean

import numpy as np

from harness import stats
from harness.analysis.cells import Cells
from harness.analysis.checks.failures import RETRY
from harness.analysis.compare.result import Check, MeasureVerdict
from harness.analysis.measures.base import Measured
from harness.analysis.metrics import Case, average
from harness.analysis.pair_values import Pairs
from harness.analysis.pairs import Pairing
from harness.analysis.result import Remedy, rescale, sign
from harness.analysis.sequential import at_any_size, shared_level
from harness.analysis.spending import amounts
from harness.analysis.units import AMOUNT, count
from harness.analysis.verdict import Test, decide
from harness.models.prices import Price
from harness.stats import Estimate, Paired
from harness.stats.means import CHANGES_TO_TRUST_RANGE
from harness.store.arrays import Samples, expected_counts
from harness.store.packed import Floats, Ints, known_range, take
from harness.store.runs import Run
from harness.store.summaries import RULE

SHORTEST_SECONDS = 0.005
"""A smaller difference in time counts as none, since the order in which calls are served can make it."""

_FEWEST_FOR_T = 5


class Amounts:
    """One built-in measure on the items of a pairing.

    No confidence sequence exists for values without bounds. So where a run could stop early, they are tested
    at a few fixed sizes, which share the error rate.
    """

    def __init__(
        self,
        pairing: Pairing,
        name: str,
        level: float,
        prices: Mapping[str, Price] | None,
        first: int | None = None,
    ) -> None:
        self._name, self._level, self._looks = name, level, 1
        self._resolution = SHORTEST_SECONDS * (name == "seconds")
        reached, runs = pairing.reached(first), pairing.runs.both
        if pairing.sequential:
            self._looks, reached = len(pairing.order().looks), pairing.at_last_look(reached)
        rows = pairing.in_runs(reached)
        found = [amounts(run, name, prices) for run in runs]
        own = (
            x[np.isin(Samples.of(run.items).item, at)] for run, at, x in zip(runs, rows, found, strict=True)
        )
        self._lowest, self._highest = known_range(own)
        pairs = pairing.pairs_in(reached, list(map(self._cells, runs, rows, found)))
        self.pairs = replace(pairs, kind=np.full_like(pairs.kind, RULE))

    def _cells(self, run: Run, rows: Ints, values: Floats) -> Cells:
        """A failure could have taken as little or as much as any reply did."""
        samples, is_known = Samples.of(run.items), ~np.isnan(values)
        means, known = (
            take(samples.mean(values, is_known), rows, np.nan),
            take(samples.count(is_known), rows, 0),
        )
        totals = np.maximum(take(expected_counts(run), rows, 1), known)
        share = known / totals
        low, high = (
            np.nan_to_num(means) * share + end * (1 - share) for end in (self._lowest, self._highest)
        )
        return Cells.of_values(means, low, high, known, totals)

    def score(self, index: int, case: Case = "found") -> Estimate | None:
        pairs = self.pairs if case in ("low", "high") else self.pairs.where(self.pairs.sides[index].has_value)
        values = pairs.sides[index].under(case)
        if pairs.units > 1 and (value := float(values.min())) == values.max():
            return Estimate(value, value, value, self._level, "constant", len(values))
        found = average(values, None, pairs.clusters, shared_level(self._level, self._looks))
        return found and self._at_any_size(replace(found, low=max(found.low, 0.0)))

    def measured(self, names: tuple[str, str], missing: str) -> Measured:
        scored = self.pairs.scored
        found, relative = self._gaps(scored)
        worst, best = (self._gaps(self.pairs, *cases) for cases in (("low", "high"), ("high", "low")))
        failed = int(self.pairs.failed.sum())
        tests = []
        for number, gap in enumerate((found, relative)):
            ends = [rescale(end.difference, -1, 0) for end in (worst[number], best[number]) if end]
            check = Check(
                code="failures",
                intervals=ends if missing == "worst" else [],
                remedy=Remedy(action="retry", message=RETRY),
                facts=[("failures", f"{count(failed, 'item')} with no {self._name}")],
            )
            tests.append(
                Test(rescale(gap.difference, -1, 0), gap.p_value, [check] * bool(failed))
                if gap
                else Test(None, None)
            )
        decision = decide(tests[0].difference, tests[0].checks)
        change = AMOUNT.change(*(gap.difference if gap else None for gap in (found, relative)))
        figures = MeasureVerdict(
            verdict=decision.verdict,
            reason=decision.code,
            message=f"{names[1]} differs from {names[0]} by {change}.",
            baseline=self.score(0),
            candidate=self.score(1),
            difference=found.difference if found else None,
            p_value=found.p_value if found else None,
            bounds=None,
            checks=[
                c.model_copy(update={"intervals": [rescale(e, -1, 0) for e in c.intervals]})
                for c in tests[0].checks
            ],
            lower_is_better=True,
            relative=relative.difference if relative else None,
        )
        # On a long tail, a sample that missed the largest values has both a low mean and a narrow t interval.
        worst_pair = [np.argmax(scored.differences)] if found else []
        again = self._gaps(
            scored.where(np.append(np.arange(len(scored)), worst_pair).astype(int)), one_sided=True
        )
        whole, share = (rescale(gap.difference, -1, 0) if gap else None for gap in again)
        return Measured(figures, self.pairs, tests[0], tests[1], (whole, share))

    def _gaps(
        self,
        pairs: Pairs,
        baseline: Case = "found",
        candidate: Case = "found",
        *,
        one_sided: bool = False,
    ) -> tuple[Paired | None, Paired | None]:
        """The mean difference, and the same as a share of the baseline's mean."""
        if pairs.units < 2:
            return None, None
        groups, before = pairs.clusters, pairs.baseline.under(baseline)
        gaps = pairs.candidate.under(candidate) - before
        gaps[np.abs(gaps) <= max(self._resolution, 1e-9 * self._highest)] = 0.0
        level, span = shared_level(self._level, self._looks), max(self._highest, self._resolution)
        level = max(2 * level - 1, 0.5) if one_sided else level
        if not span:
            nothing = Paired(Estimate(0.0, 0.0, 0.0, self._level, "constant", len(pairs)), 1.0)
            return nothing, nothing
        # Where few items differ, t knows nothing of how large the next difference could be.
        varies = np.count_nonzero(gaps) >= max(min(CHANGES_TO_TRUST_RANGE, len(gaps)), _FEWEST_FOR_T)
        span = max(span, float(np.abs(gaps).max()))
        found = stats.difference(gaps, None if varies else (-span, span), groups, level=level)
        whole = Paired(self._at_any_size(found.difference), min(1.0, found.p_value * self._looks))
        if not (base := max(fmean(before.data), self._resolution)):
            return whole, None
        share = rescale(found.difference, 1 / base, 0)
        # A candidate that takes nothing has a ratio of zero, which has no logarithm.
        if varies and found.difference.method == "t" and sign(share.value + 1) > 0:
            share = _ratio(before, gaps, base, groups, level)
        return whole, Paired(self._at_any_size(replace(share, low=max(share.low, -1.0))), whole.p_value)

    def _at_any_size(self, estimate: Estimate) -> Estimate:
        return at_any_size(estimate, self._level) if self._looks > 1 else estimate


def _ratio(before: Floats, gaps: Floats, base: float, groups: Ints | None, level: float) -> Estimate:
    """The ratio of two means, less 1, by the delta method on its logarithm."""
    change = fmean(gaps.data) / base
    residuals = (gaps - change * before) / (base * (1 + change))
    spread = stats.mean(residuals, None, groups, level=level)
    times = math.exp(min(spread.high - spread.value, 50))
    return Estimate(change, (1 + change) / times - 1, (1 + change) * times - 1, level, "delta", len(gaps))
