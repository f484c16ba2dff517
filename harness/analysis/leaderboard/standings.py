"""Ranking runs: every pair is compared as two systems would be, and then corrected for the number of pairs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import combinations

from harness.analysis.compare.result import Comparison, Rule, Side, WinRate
from harness.analysis.compare.runs import compare
from harness.analysis.leaderboard.equal_length import EqualLength
from harness.analysis.leaderboard.ranks import Claim, gap_between, settle
from harness.analysis.leaderboard.result import Leaderboard, Standing
from harness.analysis.leaderboard.win_rates import graded_by_wins
from harness.analysis.metrics import Metric
from harness.analysis.pairs import Pair, distinct_names, pair_up
from harness.analysis.result import Reason, rescale, side
from harness.records import Label
from harness.stats import Estimate
from harness.store.judgings import Judging
from harness.store.runs import Run

# Caveats that hold for the whole board. The others speak of one pair, or of labels for one pair.
_CAVEATS = ("self_grading", "graders", "imported", "selection")
# Beyond this ratio of lengths, one form of the length term leaves enough bias to separate equal systems.
_LIKE_LENGTH = 1.3


@dataclass(frozen=True)
class Entrant:
    """A candidate with its baseline. The baselines of all entrants are one system, with the same answers."""

    baseline: Run
    candidate: Run
    judging: Judging | None = None
    labels: Sequence[Label] = ()


def rank_runs(entrants: Sequence[Entrant], rule: Rule) -> Leaderboard:
    first, *names = distinct_names([entrants[0].baseline, *(entrant.candidate for entrant in entrants)])
    field = {
        name: replace(
            entrant, baseline=_named(entrant.baseline, first), candidate=_named(entrant.candidate, name)
        )
        for name, entrant in zip(names, entrants, strict=True)
    }
    direct = {name: compare(e.baseline, e.candidate, rule, e.judging, e.labels) for name, e in field.items()}
    judged = _Judged(field, direct, rule) if entrants[0].judging else None
    runs = judged.runs if judged else {name: entrant.candidate for name, entrant in field.items()}
    scored = judged.against_baseline() if judged else direct
    between = [compare(runs[a], runs[b], rule) for a, b in combinations(names, 2)]
    comparisons = [*scored.values(), *between]

    claim_of = judged.claim if judged else Claim.of
    claims = (_held_to_matches(claim_of(c), direct) for c in comparisons)
    widest = max((c.baseline for c in scored.values()), key=lambda each: each.scored)
    rows = [_row(each) for each in (widest, *(c.candidate for c in scored.values()))]
    if judged:
        claims, rows = (judged.check(claim) for claim in claims), [judged.row(row) for row in rows]
    standings, duels = settle(rows, claims, rule.level)
    whole = direct[names[0]]
    return Leaderboard(
        leaderboard=standings,
        pairs=duels,
        basis="win_rates" if judged and judged.pure else "scores",
        task=whole.task,
        rule=rule,
        bounds=comparisons[0].bounds if all(c.bounds for c in comparisons) else None,
        baseline=first if judged else None,
        length_slope=judged.equal_length.slope if judged else None,
        reasons=list(_caveats(list(direct.values()), rule)),
        judges=list(dict.fromkeys(judge for c in direct.values() for judge in c.judges)),
        simulated=any(c.simulated for c in direct.values()),
    )


class _Judged:
    """What a pairwise judge adds: win rates, one joint length fit, and the checks of each match."""

    def __init__(self, field: Mapping[str, Entrant], direct: Mapping[str, Comparison], rule: Rule) -> None:
        self.field, self.direct, self.rule = field, direct, rule
        self.pure = all(comparison.win_rate for comparison in direct.values())
        self.fill = rule.missing == "zero"
        self.pairs: dict[str, list[Pair]] = {}
        self.runs: dict[str, Run] = {}
        for name, e in field.items():
            self.pairs[name] = pair_up(e.baseline, e.candidate, e.judging, Metric(), self.fill)
            self.runs[name] = self._graded(name, e.candidate, e.judging)
        self.judged = {name: [p for p in pairs if p.kind == "pairwise"] for name, pairs in self.pairs.items()}
        self.ids = {pair.id for pairs in self.judged.values() for pair in pairs}
        stops = max(c.stopping.planned if c.stopping else 1 for c in direct.values())
        self.equal_length = EqualLength(self.judged, rule.level, stops)
        self.fits = self.equal_length.fits

    def against_baseline(self) -> Mapping[str, Comparison]:
        if self.pure:
            return self.direct
        # Among other kinds of item, a judged one must weigh the same in every pair, so it counts as a share.
        return {
            name: compare(self._graded(name, self.field[name].baseline, None), run, self.rule)
            for name, run in self.runs.items()
        }

    def _graded(self, name: str, run: Run, judging: Judging | None) -> Run:
        sequential = self.direct[name].stopping is not None
        return graded_by_wins(run, self.pairs[name], judging, fill=self.fill, sequential=sequential)

    def claim(self, comparison: Comparison) -> Claim:
        """Where two systems alone cannot tell merit from length, the joint fit, which has seen more, decides."""
        if not (self.pure and self._confounded(comparison)):
            return Claim.of(comparison)
        gap = self.equal_length.difference(comparison.baseline.name, comparison.candidate.name)
        # A match's difference runs from -1 to 1, and so is twice that in win rates.
        return Claim.of(comparison, gap and rescale(gap, 2 if comparison.win_rate else 1, 0))

    def _confounded(self, comparison: Comparison) -> bool:
        if not (length := comparison.length):
            return False
        favours = side(self.equal_length.slope) * (1 if length.ratio > 1 else -1)
        helped = favours != 0 and favours == side(comparison.difference)
        unlike = length.extrapolated or not 1 / _LIKE_LENGTH < length.ratio < _LIKE_LENGTH
        return comparison.reasons[0].code == "length" or (helped and unlike)

    def check(self, claim: Claim) -> Claim:
        if claim.baseline in self.direct:
            return self._between_candidates(claim)
        if not self.pure:
            own = Claim.of(self.direct[claim.candidate])
            if own.objection:
                return claim.opposed(*own.objection)
            return claim.checked("too_few", own.difference) if own.difference else claim
        if (fit := self.fits.get(claim.candidate)) and not _corrected(self.direct[claim.candidate]):
            claim = claim.checked("length", rescale(fit.estimate, 2, -1))
        return claim.scaled(0.5)

    def _between_candidates(self, claim: Claim) -> Claim:
        names = claim.baseline, claim.candidate
        if not self.pure and any("rubric" in self.direct[name].kinds for name in names):
            # Rubric grades and shares of wins were checked as one kind, where one could hide the other's fault.
            for part in (self._part(names, judged) for judged in (True, False)):
                claim = (
                    claim.opposed("withheld", part.reasons[0].code) if part.verdict == "withheld" else claim
                )
        if self.pure and all(name in self.fits for name in names):
            before, after = (self.fits[name].estimate.value for name in names)
            if (after - before) * claim.leader < 0:
                return claim.opposed("withheld", "length")
        return claim

    def _part(self, names: Sequence[str], judged: bool) -> Comparison:
        baseline, candidate = (
            _only(self.runs[name], lambda id: (id in self.ids) == judged) for name in names
        )
        return compare(baseline, candidate, self.rule)

    def row(self, row: Standing) -> Standing:
        if row.name not in self.direct:
            half = Estimate(0.5, 0.5, 0.5, self.rule.level, "by definition", len(self.ids))
            score = half if self.pure else row.score
            return row.model_copy(
                update={"score": score, "win_rate": WinRate(raw=half, length_controlled=half)}
            )
        comparison, fit = self.direct[row.name], self.fits.get(row.name)
        rates = comparison.kinds.get("pairwise", comparison).win_rate or WinRate(raw=None)
        rates = rates.model_copy(update={"length_controlled": fit.estimate if fit else None})
        score, extrapolated = rates.raw if self.pure else row.score, bool(fit and fit.extrapolated)
        return row.model_copy(update={"score": score, "win_rate": rates, "extrapolated": extrapolated})


def _held_to_matches(claim: Claim, direct: Mapping[str, Comparison]) -> Claim:
    """What a candidate's match with the baseline showed about the judge holds for its other pairs too."""
    if claim.baseline not in direct:
        return claim
    matches = direct[claim.baseline], direct[claim.candidate]
    for finding in (finding for match in matches for finding in (match, *match.kinds.values())):
        if finding.reasons[0].code in ("position", "agreement"):
            return claim.opposed("withheld", finding.reasons[0].code)
    before, after = (match.difference for match in matches)
    if not (before and after and any(map(_corrected, matches))):
        return claim
    # The two estimates share the baseline, so taking them as independent errs on the side of caution.
    return claim.checked("labels", gap_between(before, after, independent=True))


def _corrected(comparison: Comparison) -> bool:
    return comparison.difference != comparison.raw_difference


def _named(run: Run, name: str) -> Run:
    named = copy(run)
    named.header = run.header.model_copy(
        update={"system": run.header.system.model_copy(update={"name": name})}
    )
    return named


def _only(run: Run, keep: Callable[[str], bool]) -> Run:
    part = copy(run)
    part.items = {id: item for id, item in run.items.items() if keep(id)}
    return part


def _row(of: Side) -> Standing:
    return Standing(name=of.name, run=of.run, score=of.score, rank=(1, 1), scored=of.scored, total=of.total)


def _caveats(direct: Sequence[Comparison], rule: Rule) -> Iterator[Reason]:
    yield from dict.fromkeys(reason for c in direct for reason in c.reasons if reason.code in _CAVEATS)
    if any(c.judges and not _corrected(c) for c in direct):
        yield Reason(
            code="opinion", message="This is the judge's opinion: no check here can see a bias of style."
        )
    findings = [finding for c in direct for finding in (c, *c.kinds.values())]
    if any(f.win_rate and f.difference and not f.order for f in findings):
        yield Reason(code="one_order", message="Pairs were judged once, so position bias is unchecked.")
    if rule.missing != "worst" and any(c.failures for c in direct):
        yield Reason(code="missing", message=f"--missing {rule.missing} overrides the check on failed items.")
