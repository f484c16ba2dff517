"""Which pairs of systems are separated, and the ranks that follow."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from harness import stats
from harness.analysis.compare.result import Comparison, Verdict
from harness.analysis.leaderboard.result import RankedPair, Standing
from harness.analysis.pooling import combine
from harness.analysis.result import rescale, side
from harness.stats import Estimate
from harness.stats.sampling import critical, two_sided


@dataclass(frozen=True)
class Claim:
    """That two systems differ, before any allowance for the other pairs."""

    baseline: str
    candidate: str
    difference: Estimate | None
    p_value: float | None
    checks: Mapping[str, float] = field(default_factory=dict)
    """The p-value of the lead under each check, by the check's code."""
    objection: tuple[Verdict, str] | None = None
    """What the verdict rule says instead of naming the leader, if it is more than noise."""

    @classmethod
    def of(cls, comparison: Comparison, at_equal_length: Estimate | None = None) -> Self:
        """`at_equal_length` takes the place of the comparison's own length check."""
        names = comparison.baseline.name, comparison.candidate.name
        claim = cls(*names, comparison.difference, comparison.p_value)
        code = comparison.reasons[0].code
        if code not in ("significant", "noise") and not (at_equal_length and code == "length"):
            return claim.opposed(comparison.verdict, code)
        if (failures := comparison.failures) and comparison.rule.missing == "worst":
            claim = claim.checked("failures", failures.pessimistic).checked("failures", failures.optimistic)
        if comparison.length and not (comparison.labels and comparison.labels.difference):
            claim = claim.checked("length", at_equal_length or comparison.length.difference)
        return claim

    @property
    def leader(self) -> int:
        return side(self.difference)

    def checked(self, code: str, difference: Estimate) -> Self:
        """The claim, which must hold for this version of the difference too."""
        if difference == self.difference:
            return self
        p_value = max(_p_value(difference, self.leader), self.checks.get(code, 0.0))
        return replace(self, checks={**self.checks, code: p_value})

    def opposed(self, verdict: Verdict, code: str) -> Self:
        return replace(self, objection=self.objection or (verdict, code))

    def scaled(self, times: float) -> Self:
        return replace(self, difference=self.difference and rescale(self.difference, times, 0))

    def reversed(self) -> Self:
        return replace(self.scaled(-1), baseline=self.candidate, candidate=self.baseline)


def _p_value(difference: Estimate, leader: int) -> float:
    """Read off the interval's limit that is nearer zero."""
    if not leader or side(difference) != leader:
        return 1.0
    reach = difference.value - difference.low if leader > 0 else difference.high - difference.value
    return two_sided(critical(difference.level) * difference.value / reach) if reach else 0.0


def gap_between(before: Estimate, after: Estimate, *, independent: bool) -> Estimate:
    """`after` minus `before`."""
    halved = combine([(after, 1), (rescale(before, -1, 0), 1)], independent).difference
    return rescale(halved, 2, 0)


def settle(
    rows: Sequence[Standing], claims: Iterable[Claim], level: float
) -> tuple[list[Standing], list[RankedPair]]:
    """The rows from the highest score down, with their ranks, and every pair's verdict."""
    rows = sorted(rows, key=lambda row: (row.score is None, -row.score.value if row.score else 0))
    place = {row.name: index for index, row in enumerate(rows)}
    facing = [c if place[c.candidate] < place[c.baseline] else c.reversed() for c in claims]
    facing.sort(key=lambda claim: (place[claim.candidate], place[claim.baseline]))
    raw = [1.0 if claim.p_value is None else claim.p_value for claim in facing]
    # A biased judge makes every raw p-value tiny. The checks then do the testing, so they need correcting too.
    weakest = [1.0 if c.objection else max([p, *c.checks.values()]) for c, p in zip(facing, raw, strict=True)]
    duels = [
        _duel(claim, adjusted, checked, 1 - level)
        for claim, adjusted, checked in zip(facing, stats.holm(raw), stats.holm(weakest), strict=True)
    ]
    ranks = _ranks(place, (duel for duel in duels if duel.verdict in ("better", "worse")))
    unchecked = _ranks(place, (duel for duel in duels if stands_out(duel, level)))
    return [
        row.model_copy(update={"rank": ranks[row.name], "widened": ranks[row.name] != unchecked[row.name]})
        for row in rows
    ], duels


def stands_out(duel: RankedPair, level: float) -> bool:
    """Whether the corrected test alone, without the checks, would separate the pair."""
    return duel.p_adjusted is not None and duel.p_adjusted < 1 - level and side(duel.difference) != 0


def _duel(claim: Claim, p_adjusted: float, p_checked: float, alpha: float) -> RankedPair:
    verdict: Verdict
    if claim.objection:
        verdict, reason = claim.objection
    elif p_adjusted >= alpha or not claim.leader:
        verdict, reason = "inconclusive", "noise"
    elif p_checked < alpha:
        verdict, reason = "better" if claim.leader > 0 else "worse", "significant"
    elif doubts := {code: p for code, p in claim.checks.items() if p > (claim.p_value or 0)}:
        verdict, reason = "withheld", max(doubts, key=doubts.__getitem__)
    else:
        verdict, reason = "inconclusive", "too_few"
    return RankedPair(
        baseline=claim.baseline,
        candidate=claim.candidate,
        difference=claim.difference,
        p_value=claim.p_value,
        p_adjusted=None if claim.p_value is None else p_adjusted,
        verdict=verdict,
        reason=reason,
    )


def _ranks(names: Iterable[str], separated: Iterable[RankedPair]) -> dict[str, tuple[int, int]]:
    best = dict.fromkeys(names, 1)
    worst = dict.fromkeys(best, len(best))
    for duel in separated:
        pair = duel.candidate, duel.baseline
        winner, loser = pair if side(duel.difference) > 0 else reversed(pair)
        worst[winner] -= 1
        best[loser] += 1
    return {name: (best[name], worst[name]) for name in best}
