"""Ranking runs: every pair faces the checks that two systems do, and is corrected for the number of pairs.

In a task that mixes kinds of item, a judged item counts as its share of wins, from 0 to 1. That is half the weight
that it has in a verdict between two systems, so a pair with the baseline must pass that verdict too.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cache, partial
from itertools import combinations

from harness.analysis.audit.citations import citations
from harness.analysis.checks.base import Setting
from harness.analysis.checks.labels import OPINION
from harness.analysis.checks.provenance import is_simulated, judges_of
from harness.analysis.compare.findings import find
from harness.analysis.compare.result import Activity, Finding, Rule, Side, WinRate
from harness.analysis.corpus.choosing import metric_for
from harness.analysis.leaderboard.cheapest import with_cheapest
from harness.analysis.leaderboard.equal_length import EqualLength
from harness.analysis.leaderboard.ranks import rank
from harness.analysis.leaderboard.result import Leaderboard, Standing
from harness.analysis.pairs import Pairing, RunPair, distinct_names
from harness.analysis.result import Reason, caveats, rescale, side
from harness.analysis.spending import mean_amount
from harness.analysis.summary import summarise
from harness.analysis.verdict import Test
from harness.models.prices import Price
from harness.stats import Estimate
from harness.store.ledger import Ledger
from harness.store.rejudging import Rejudging
from harness.store.runs import Run

# These speak of one pair, or are said in other words for the whole leaderboard.
_CAVEATS_OF_ONE_PAIR = (
    "opinion",
    "borderline",
    "method",
    "preferences",
    "missing",
    "scales",
    "unconfirmed",
    "kappa",
)


def rank_runs(
    matches: Sequence[RunPair],
    rule: Rule,
    activity: Activity | None = None,
    known: Sequence[Reason] = (),
    ledger: Ledger | None = None,
    wanted: list[Rejudging] | None = None,
    prices: Mapping[str, Price] | None = None,
) -> Leaderboard:
    """Each match sets a candidate against the first system. The other arguments are those of `compare`."""
    runs = [matches[0].baseline, *(match.candidate for match in matches)]
    first, *names = distinct_names(runs)
    whole_rule = rule.model_copy(update={"metric": metric_for(rule.metric, runs).name})
    # The margin only chooses the cheapest, and changes no rank.
    rule = whole_rule.model_copy(update={"margin": None})
    pairings = {name: Pairing(match, rule) for name, match in zip(names, matches, strict=True)}
    pairs = {name: pairing.pairs() for name, pairing in pairings.items()}
    judged = {name: own.where(own.are("pairwise")) for name, own in pairs.items()}
    only_wins, fit = all(len(judged[name]) == len(own) for name, own in pairs.items()), None
    if matches[0].judging:
        stops = max(len(pairing.planned) if pairing.sequential else 1 for pairing in pairings.values())
        fit = EqualLength(judged, rule.level, stops)
    among, taste = math.comb(len(names) + 1, 2), side(fit.slope if fit else None)
    setting = partial(Setting, rule=rule, length_taste=taste, among=among, wanted=wanted)
    found = {n: find(pairs[n], setting(pairings[n], (first, n))) for n in names}
    direct = {name: whole for name, (whole, _) in found.items()}

    def between(before: str, after: str, rule: Rule = rule) -> Finding:
        baseline = pairings[before].runs.candidate if before != first else pairings[after].runs.baseline
        runs = RunPair(baseline, pairings[after].runs.candidate)
        pairing = Pairing(runs, rule, through=(pairings.get(before), pairings[after]))
        both = direct.get(before), direct[after]
        return find(pairing.pairs(), setting(pairing, (before, after), rule=rule, matches=both))[0]

    # Among other kinds of item, a judged one must weigh the same in every pair, so it counts as a share.
    against_first = {name: between(first, name) for name in names} if fit and not only_wins else direct
    findings = {(first, name): finding for name, finding in against_first.items()}
    findings |= {(before, after): between(before, after) for before, after in combinations(names, 2)}

    widest = max((finding.baseline for finding in against_first.values()), key=lambda each: each.scored)
    rows = [_row(widest), *(_row(finding.candidate) for finding in against_first.values())]
    if fit:
        rates = {name: kinds.get("pairwise", whole).win_rate for name, (whole, kinds) in found.items()}
        items = len({id for own in judged.values() for id in own.ids})
        half = Estimate(0.5, 0.5, 0.5, rule.level, "by definition", items)
        rates[first] = WinRate(raw=half, length_controlled=half)
        rows = [_with_win_rate(row, rates[row.name], fit, only_wins, row.name == first) for row in rows]
    bounds = against_first[names[0]].bounds if all(f.bounds for f in findings.values()) else None
    standings, ranked = rank(
        rows, {key: _test(finding) for key, finding in findings.items()}, rule.level, bounds
    )
    preferred = {frozenset(names) for names, finding in findings.items() if finding.by_preference}
    ranked = [p.model_copy(update={"by_preference": {p.baseline, p.candidate} in preferred}) for p in ranked]
    judges = [judge for name in names for judge in judges_of(pairings[name].runs, pairs[name])]
    every = [finding for whole, kinds in found.values() for finding in (whole, *kinds.values())]
    primary, by_name = pairings[names[0]].measure, dict(zip((first, *names), runs, strict=True))
    others = {
        name: run.bounds(key) for run in runs for name, key in run.measures.items() if key and name != primary
    }
    one_measure = (
        others and f"The ranks are by {primary} alone, and no difference in another measure is tested."
    )
    audits = citations(ledger, judges) if ledger else []
    board = Leaderboard(
        leaderboard=standings,
        pairs=ranked,
        basis="win_rates" if only_wins else "scores",
        task=matches[0].baseline.header.task.name,
        rule=whole_rule,
        bounds=bounds,
        measure_bounds=others,
        signature=max(
            direct.values(), key=lambda each: each.difference.n if each.difference else 0
        ).signature,
        audits=audits,
        baseline=first if fit else None,
        length_slope=fit.slope if fit else None,
        reasons=[
            *(Reason(code="audit", message=each.message) for each in audits),
            *_caveats(list(direct.values()), every, bool(judges), rule),
            *caveats(measure=one_measure or None),
            *known,
        ],
        judges=list(dict.fromkeys(judge.name for judge in judges)),
        simulated=is_simulated((run for match in matches for run in match.both), judges),
        activity=activity,
    )
    if wanted is not None:
        return board

    @cache
    def at(before: str, after: str, level: float) -> Finding:
        own = rule.model_copy(update={"level": level})
        if level == rule.level:
            return findings[before, after]
        if before == first and against_first is direct:
            return find(pairs[after], setting(pairings[after], (first, after), rule=own))[0]
        return between(before, after, own)

    def compare(one: str, other: str, level: float) -> tuple[Finding, bool]:
        return (at(other, one, level), True) if (other, one) in findings else (at(one, other, level), False)

    rows = [
        _with_measures(row, by_name[row.name], list(others), rule.level, prices or {}) for row in standings
    ]
    return with_cheapest(board.model_copy(update={"leaderboard": rows}), compare)


def _with_measures(
    row: Standing, run: Run, others: Sequence[str], level: float, prices: Mapping[str, Price]
) -> Standing:
    measures = summarise(run, (), level).measures if others else {}
    cost = mean_amount(run, "cost", prices, level)
    return row.model_copy(update={"cost": cost, "measures": {name: measures.get(name) for name in others}})


def _test(finding: Finding) -> Test:
    """A match's difference runs from -1 to 1, and so is twice that in win rates. Only its checks' signs count."""
    difference = finding.difference and rescale(finding.difference, 0.5 if finding.win_rate else 1, 0)
    unchanged = [finding.difference]
    return Test(
        difference, finding.p_value, [c for c in finding.checks if c.objection or c.intervals != unchanged]
    )


def _row(of: Side) -> Standing:
    return Standing(name=of.name, run=of.run, score=of.score, rank=(1, 1), scored=of.scored, total=of.total)


def _with_win_rate(
    row: Standing, rates: WinRate | None, fit: EqualLength, only_wins: bool, is_first: bool
) -> Standing:
    rates, own = rates or WinRate(raw=None), fit.fits.get(row.name)
    if not is_first:
        rates = rates.model_copy(update={"length_controlled": own.estimate if own else None})
    score, extrapolated = rates.raw if only_wins else row.score, bool(own and own.extrapolated)
    return row.model_copy(update={"score": score, "win_rate": rates, "extrapolated": extrapolated})


def _caveats(direct: Sequence[Finding], every: Sequence[Finding], judged: bool, rule: Rule) -> list[Reason]:
    """`direct` are the findings against the first system, and `every` has those on each kind of item too."""
    shared = {
        r.message: r
        for finding in direct
        for r in finding.reasons[1:]
        if r.code not in _CAVEATS_OF_ONE_PAIR
        and r.message not in [check.objection for check in finding.checks]
    }
    return [
        *shared.values(),
        *caveats(
            opinion=judged and not all(finding.rests_on_labels for finding in direct) and OPINION,
            one_order=any(f.win_rate and f.difference and not f.order for f in every)
            and "Pairs were judged once, so position bias is unchecked.",
            missing=rule.missing != "worst"
            and any(finding.failures for finding in direct)
            and f"--missing {rule.missing} overrides the check on failed items.",
        ),
    ]
