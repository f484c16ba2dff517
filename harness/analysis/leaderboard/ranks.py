"""Which pairs of systems are separated, and the ranks that follow."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import mode

from harness import stats
from harness.analysis.compare.result import Verdict
from harness.analysis.leaderboard.result import RankedPair, Standing
from harness.analysis.metrics import Bounds
from harness.analysis.result import rescale, side
from harness.analysis.verdict import Decision, Test, decide_together
from harness.stats import Estimate

_TURNED: dict[Verdict, Verdict] = {"better": "worse", "worse": "better"}

Tests = Mapping[tuple[str, str], Test]
"""The difference of each pair, by the names of its baseline and its candidate."""


def rank(
    rows: Sequence[Standing], tests: Tests, level: float, bounds: Bounds | None = None
) -> tuple[list[Standing], list[RankedPair]]:
    """The rows from the highest score down, with their ranks, and every pair's verdict."""
    rows = sorted(rows, key=lambda row: (row.score is None, -row.score.value if row.score else 0))
    place = {row.name: index for index, row in enumerate(rows)}
    apart = _apart(list(place), tests)
    among_ranked = {names: test for names, test in tests.items() if apart.keys().isdisjoint(names)}
    decided: dict[tuple[str, str], tuple[Decision, float | None]] = {}
    for family in (tests, among_ranked) if apart else (tests,):
        decided |= zip(family, decide_together(list(family.values()), level), strict=True)
    pairs = [_pair(names, tests[names], *decided[names], place) for names in tests]
    pairs.sort(key=lambda pair: (place[pair.candidate], place[pair.baseline]))

    ranked = [row for row in rows if row.name not in apart]
    names = [row.name for row in ranked]
    counted = [pair for pair in pairs if apart.keys().isdisjoint((pair.baseline, pair.candidate))]
    ranks = _ranks(names, (pair for pair in counted if pair.verdict in ("better", "worse")))
    unchecked = _ranks(names, (pair for pair in counted if stands_out(pair, level)))
    outscored = {pair.baseline for pair in pairs if pair.candidate not in apart and stands_out(pair, level)}
    standings = [
        row.model_copy(update={"rank": ranks[row.name], "widened": ranks[row.name] != unchecked[row.name]})
        for row in ranked
    ]
    standings[0] = standings[0].model_copy(update={"corrected_score": _corrected(ranked, counted, bounds)})
    for row in (row for row in rows if row.name in apart):
        # It has no rank. All that is said is whether it has a claim to be first.
        has_claim = row.name not in outscored and apart[row.name] != "repeated"
        place_apart = {"rank": (1 if has_claim else 2, len(rows)), "apart": apart[row.name]}
        standings.append(row.model_copy(update=place_apart))
    return standings, pairs


def _pair(
    names: tuple[str, str], test: Test, decision: Decision, p_adjusted: float | None, place: Mapping[str, int]
) -> RankedPair:
    higher, lower = sorted(names, key=place.__getitem__)
    turned = higher == names[0]
    return RankedPair(
        baseline=lower,
        candidate=higher,
        difference=test.difference and rescale(test.difference, -1 if turned else 1, 0),
        p_value=test.p_value,
        p_adjusted=p_adjusted,
        verdict=_TURNED.get(decision.verdict, decision.verdict) if turned else decision.verdict,
        reason=decision.code,
    )


def _apart(names: Sequence[str], tests: Tests) -> dict[str, str]:
    """The systems for which most gaps to the others mean nothing, each with the code of the usual cause.

    The worst case goes first, and the rest are counted again without it. Of two that blame each other, both stay.
    """
    gaps = {pair: test.checks for pair, test in tests.items() if side(test.difference)}
    left = list(names)
    apart: dict[str, str] = {}
    while True:
        causes: dict[str, list[str]] = defaultdict(list)
        totals = Counter(name for pair in gaps for name in pair)
        for pair, checks in gaps.items():
            for name in pair:
                causes[name] += [check.code for check in checks if name in check.sets_apart][:1]
        suspects = [name for name in reversed(left) if 2 * len(causes[name]) > totals[name]]
        if not suspects or len(suspects) == len(left) == 2:
            return apart
        name = max(suspects, key=lambda name: (len(causes[name]), -totals[name]))
        apart[name] = mode(causes[name])
        left.remove(name)
        gaps = {pair: checks for pair, checks in gaps.items() if name not in pair}


def _corrected(
    rows: Sequence[Standing], pairs: Sequence[RankedPair], bounds: Bounds | None
) -> Estimate | None:
    """The first row's score, given that it was chosen for being the highest."""
    top = rows[0]
    gaps = {pair.baseline: pair.difference for pair in pairs if pair.candidate == top.name}
    rivals = [(row.score, gap) for row in rows[1:] if row.score and (gap := gaps.get(row.name))]
    if not (top.score and rivals) or top.score.low == top.score.high:
        return None
    return stats.highest(top.score, rivals, bounds)


def leader(rows: Sequence[Standing]) -> Standing | None:
    """The one that beats every other. One that is set apart and scores as high may be better."""
    ranked = [row for row in rows if not row.apart]
    if len(ranked) < 2 or any(row.apart and row.rank[0] == 1 for row in rows):
        return None
    return next((row for row in ranked if row.rank == (1, 1)), None)


def stands_out(pair: RankedPair, level: float) -> bool:
    """Whether the corrected test alone, without the checks, would separate the pair."""
    return pair.p_adjusted is not None and pair.p_adjusted < 1 - level and side(pair.difference) != 0


def _ranks(names: Iterable[str], separated: Iterable[RankedPair]) -> dict[str, tuple[int, int]]:
    best = dict.fromkeys(names, 1)
    worst = dict.fromkeys(best, len(best))
    for pair in separated:
        names = pair.candidate, pair.baseline
        winner, loser = names if side(pair.difference) > 0 else reversed(names)
        worst[winner] -= 1
        best[loser] += 1
    return {name: (best[name], worst[name]) for name in best}
