"""Which pairs of systems are separated, and the ranks that follow."""

from collections.abc import Iterable, Mapping, Sequence

from harness.analysis.compare.result import Verdict
from harness.analysis.leaderboard.result import RankedPair, Standing
from harness.analysis.result import rescale, side
from harness.analysis.verdict import Test, decide_together

_TURNED: dict[Verdict, Verdict] = {"better": "worse", "worse": "better"}


def rank(
    rows: Sequence[Standing], tests: Mapping[tuple[str, str], Test], level: float
) -> tuple[list[Standing], list[RankedPair]]:
    """The rows from the highest score down, with their ranks, and every pair's verdict.

    `tests` holds the difference of each pair, by the names of its baseline and its candidate.
    """
    rows = sorted(rows, key=lambda row: (row.score is None, -row.score.value if row.score else 0))
    place = {row.name: index for index, row in enumerate(rows)}
    decided = decide_together(list(tests.values()), level)
    pairs = []
    for (names, test), (decision, p_adjusted) in zip(tests.items(), decided, strict=True):
        higher, lower = sorted(names, key=place.__getitem__)
        turned = higher == names[0]
        pairs.append(
            RankedPair(
                baseline=lower,
                candidate=higher,
                difference=test.difference and rescale(test.difference, -1 if turned else 1, 0),
                p_value=test.p_value,
                p_adjusted=p_adjusted,
                verdict=_TURNED.get(decision.verdict, decision.verdict) if turned else decision.verdict,
                reason=decision.code,
            )
        )
    pairs.sort(key=lambda pair: (place[pair.candidate], place[pair.baseline]))
    ranks = _ranks(place, (pair for pair in pairs if pair.verdict in ("better", "worse")))
    unchecked = _ranks(place, (pair for pair in pairs if stands_out(pair, level)))
    return [
        row.model_copy(update={"rank": ranks[row.name], "widened": ranks[row.name] != unchecked[row.name]})
        for row in rows
    ], pairs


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
