"""Cost, seconds, tokens and characters: what a reply took, with no upper limit, and better when lower."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from heapq import nlargest
from statistics import fmean

from harness import stats
from harness.analysis.checks.failures import RETRY
from harness.analysis.compare.result import Check, MeasureVerdict
from harness.analysis.measures.base import Measured
from harness.analysis.metrics import Case, Cell, average
from harness.analysis.pairs import Pair, Pairing, clusters
from harness.analysis.result import Remedy, rescale
from harness.analysis.sequential import at_any_size, shared_level
from harness.analysis.spending import taken
from harness.analysis.units import AMOUNT, count
from harness.analysis.verdict import Test, decide
from harness.models.prices import Price
from harness.stats import Estimate, Paired
from harness.stats.means import CHANGES_TO_TRUST_RANGE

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
        ids, runs = pairing.reached(first), pairing.runs.both
        if pairing.sequential:
            order = pairing.order()
            self._looks, seen = len(order.looks), order.last_look(ids)
            ids = [id for id in ids if id in seen]
        # One system alone is paired with itself, and its log is read once.
        replies = {run: taken(run, name, prices) for run in set(runs)}
        known = [{id: [x for x in replies[run].get(id, ()) if x is not None] for id in ids} for run in runs]
        values = [value for own in known for each in own.values() for value in each]
        self._lowest, self._highest = min(values, default=0.0), max(values, default=0.0)
        self.pairs: list[Pair] = []
        for id in ids:
            totals = [run.expected(run.items[id]) if id in run.items else 1 for run in runs]
            baseline, candidate = (self._cell(own[id], n) for own, n in zip(known, totals, strict=True))
            self.pairs.append(Pair(id, "rule", pairing.cluster(id), baseline, candidate))

    def _cell(self, values: Sequence[float], total: int) -> Cell:
        """A failure could have taken as little or as much as any reply did."""
        total = max(total, len(values))
        low, high = (
            fmean([*values, *[end] * (total - len(values))]) for end in (self._lowest, self._highest)
        )
        return Cell(fmean(values) if values else None, low, high, len(values), total)

    def score(self, index: int, case: Case = "found") -> Estimate | None:
        pairs = [p for p in self.pairs if (p.baseline, p.candidate)[index].scored or case in ("low", "high")]
        values = [(pair.baseline, pair.candidate)[index].under(case) for pair in pairs]
        groups, level = clusters(pairs), shared_level(self._level, self._looks)
        if len(set(values)) == 1 and len(set(groups or range(len(values)))) > 1:
            return Estimate(values[0], values[0], values[0], self._level, "constant", len(values))
        found = average(values, None, groups, level)
        return found and self._at_any_size(replace(found, low=max(found.low, 0.0)))

    def measured(self, names: tuple[str, str], missing: str) -> Measured:
        scored = [pair for pair in self.pairs if pair.difference is not None]
        found, relative = self._gaps(scored)
        worst, best = (self._gaps(self.pairs, *cases) for cases in (("low", "high"), ("high", "low")))
        failed = sum(pair.failed for pair in self.pairs)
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
        worst_pair = nlargest(bool(found), scored, key=lambda pair: pair.difference or 0.0)
        again = self._gaps([*scored, *worst_pair], one_sided=True)
        whole, share = (rescale(gap.difference, -1, 0) if gap else None for gap in again)
        return Measured(figures, self.pairs, tests[0], tests[1], (whole, share))

    def _gaps(
        self,
        pairs: Sequence[Pair],
        baseline: Case = "found",
        candidate: Case = "found",
        *,
        one_sided: bool = False,
    ) -> tuple[Paired | None, Paired | None]:
        """The mean difference, and the same as a share of the baseline's mean."""
        groups = clusters(pairs)
        if len(set(groups) if groups else pairs) < 2:
            return None, None
        before = [pair.baseline.under(baseline) for pair in pairs]
        gaps = [pair.candidate.under(candidate) - old for pair, old in zip(pairs, before, strict=True)]
        gaps = [gap if abs(gap) > max(self._resolution, 1e-9 * self._highest) else 0.0 for gap in gaps]
        level, span = shared_level(self._level, self._looks), max(self._highest, self._resolution)
        level = max(2 * level - 1, 0.5) if one_sided else level
        if not span:
            nothing = Paired(Estimate(0.0, 0.0, 0.0, self._level, "constant", len(pairs)), 1.0)
            return nothing, nothing
        # Where few items differ, t knows nothing of how large the next difference could be.
        varies = sum(map(bool, gaps)) >= max(min(CHANGES_TO_TRUST_RANGE, len(gaps)), _FEWEST_FOR_T)
        span = max(span, *map(abs, gaps))
        found = stats.difference(gaps, None if varies else (-span, span), groups, level=level)
        whole = Paired(self._at_any_size(found.difference), min(1.0, found.p_value * self._looks))
        if not (base := max(fmean(before), self._resolution)):
            return whole, None
        share = rescale(found.difference, 1 / base, 0)
        if varies and found.difference.method == "t" and share.value > -1:
            share = _ratio(before, gaps, base, groups, level)
        return whole, Paired(self._at_any_size(replace(share, low=max(share.low, -1.0))), whole.p_value)

    def _at_any_size(self, estimate: Estimate) -> Estimate:
        return at_any_size(estimate, self._level) if self._looks > 1 else estimate


def _ratio(
    before: Sequence[float], gaps: Sequence[float], base: float, groups: Sequence[str] | None, level: float
) -> Estimate:
    """The ratio of two means, less 1, by the delta method on its logarithm."""
    change = fmean(gaps) / base
    residuals = [(gap - change * old) / (base * (1 + change)) for gap, old in zip(gaps, before, strict=True)]
    spread = stats.mean(residuals, None, groups, level=level)
    times = math.exp(min(spread.high - spread.value, 50))
    return Estimate(change, (1 + change) / times - 1, (1 + change) * times - 1, level, "delta", len(gaps))
