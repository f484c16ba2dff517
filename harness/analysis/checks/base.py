"""What a check is given, and what it returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness import stats
from harness.analysis.compare.result import Check, Figures, Finding, Picked, Rule
from harness.analysis.corpus.macro import Macro
from harness.analysis.metrics import Bounds, Case
from harness.analysis.pair_values import Pairs, range_seen, share_clusters
from harness.analysis.pairs import Pairing
from harness.analysis.pooling import combine
from harness.analysis.result import Reason
from harness.analysis.sequential import DispatchOrder
from harness.records import Kind
from harness.stats import Estimate, Paired
from harness.stats.corpus import Gap, corpus_difference
from harness.store.packed import Floats
from harness.store.rejudging import Rejudging


class CheckResult(Check):
    """A check, with what is needed only while the verdict is made."""

    shortfall: str | None = None
    """What to say if one of its intervals falls short."""
    caveats: list[Reason] = []
    """What a reader should know, though it changes nothing."""
    caveats_on_a_claim: list[Reason] = []
    """The same, said only beside a winner or an equivalence."""
    figures: dict[str, Any] = {}
    """Further fields of the `Finding`."""

    def stored(self) -> Check:
        return Check(**{name: getattr(self, name) for name in Check.model_fields})


@dataclass(frozen=True)
class Setting:
    """What the findings of one comparison have in common."""

    pairing: Pairing
    names: tuple[str, str]
    rule: Rule
    caveats: Sequence[Reason] = ()
    """What only the command knows."""
    matches: tuple[Finding | None, Finding] | None = None
    """On a leaderboard, each system's finding against the first one. The first itself has none."""
    length_taste: int = 0
    """1 if a leaderboard's matches together show that the pairwise judge favours length, and -1 for brevity."""
    picked: Picked | None = None
    among: int = 1
    """The most comparisons that this one may have to share its error rate with."""
    wanted: list[Rejudging] | None = None
    """If the command can ask the judge again, a check adds to this the judgments that it lacks."""


@dataclass(frozen=True)
class Sampled:
    """The pairs of one kind of item, or of a whole task."""

    pairs: Pairs
    setting: Setting
    kind: Kind | None
    """None for the whole of a task that mixes kinds."""
    bounds: Bounds | None
    order: DispatchOrder | None
    """Set if a run could stop early, so that no interval for a fixed number of items is valid."""

    @property
    def rule(self) -> Rule:
        return self.setting.rule

    @property
    def scored(self) -> Pairs:
        return self.pairs.scored

    def span(self, pairs: Pairs | None = None) -> float:
        """The largest difference that an item could show. Without bounds, the scores seen stand in for them."""
        low, high = self.bounds or range_seen(pairs or self.pairs)
        return high - low or abs(low) or 1.0

    def gap(self, pairs: Pairs, baseline: Case = "found", candidate: Case = "found") -> Paired | None:
        """The difference in the metric over these pairs, with each system's scores taken as its case says."""
        corpus = self.setting.pairing.corpus
        if corpus is None or isinstance(corpus, Macro) or not pairs:
            return self.test(pairs.candidate.under(candidate) - pairs.baseline.under(baseline), pairs)
        gap = Gap(
            corpus.figure(0, pairs.baseline.by_id(pairs.ids), baseline),
            corpus.figure(1, pairs.candidate.by_id(pairs.ids), candidate),
        )
        span, rule = self.span(), self.rule
        return corpus_difference(gap, (-span, span), pairs.clusters, level=rule.level, method=rule.method)

    def test(self, values: Floats, pairs: Pairs) -> Paired | None:
        """The mean of one difference for each of these pairs, by the verdict's method and weights."""
        if not len(values):
            return None
        span, rule = self.span(pairs), self.rule
        if self.order and self.bounds:
            return self.order.difference(dict(zip(pairs.ids, values.tolist(), strict=True)), span, rule.level)
        # Where no item differs, t would claim to know that none ever will.
        limits = (-span, span) if self.bounds or (len(values) > 1 and not np.any(values)) else None
        if isinstance(macro := self.setting.pairing.corpus, Macro):
            gap = macro.mean(values, pairs.ids)
            return corpus_difference(gap, limits, pairs.clusters, level=rule.level, method=rule.method)
        return stats.difference(values, limits, pairs.clusters, level=rule.level, method=rule.method)

    def pooled(self, parts: Mapping[Kind, Finding], estimate: Callable[[Finding], Estimate | None]) -> Paired:
        """The kinds' estimates as one. A kind that gives None counts with the difference that it was tested on."""
        groups = [self.pairs.where(self.pairs.are(kind)) for kind in parts]
        return combine(
            [
                (estimate(p) or p.difference, p.raw_difference.n)
                for p in parts.values()
                if p.difference and p.raw_difference
            ],
            independent=not self.order and not share_clusters(groups),
        )


@dataclass(frozen=True)
class Evidence(Sampled):
    """A check sees each kind of item on its own, and then, if there are several, the whole."""

    figures: Figures
    is_whole: bool
    parts: Mapping[Kind, Finding]
    """For the whole of a task that mixes kinds, the finding on each."""
    checks: Sequence[CheckResult] = ()
    """The results of the checks that come before this one."""
