"""The result of ranking three or more systems."""

from typing import Literal

from harness.analysis.compare.result import Activity, Citation, Rule, Verdict, WinRate
from harness.analysis.result import Frozen, Reason, Result
from harness.stats import Estimate

Basis = Literal["scores", "win_rates", "votes"]
"""A score is a metric over items, a share of wins against one baseline, or a Bradley-Terry rating in log odds."""


class Standing(Frozen):
    """One system's row. `scored` and `total` count samples, pairs of them, or votes."""

    name: str
    run: str | None = None
    score: Estimate | None
    rank: tuple[int, int]
    """The best and the worst that the separated pairs allow."""
    apart: str | None = None
    """The code of a check by which it cannot be compared with most others. It then counts in no other's rank,
    and its own runs to last: from 1 if its raw score could be the best and may be merit, and otherwise from 2."""
    corrected_score: Estimate | None = None
    """For the top row alone: its score, less the luck that goes with coming top."""
    widened: bool = False
    """The range would be narrower if every lead had survived the checks."""
    win_rate: WinRate | None = None
    """Against the baseline, whose own is 0.5 by definition."""
    extrapolated: bool = False
    """Few of its pairs are of like length, so its length-controlled rate leans on the fit's form."""
    scored: int
    total: int
    cost: Estimate | None = None
    """Of one reply. None is unknown."""
    measures: dict[str, Estimate | None] = {}
    """Those besides the one that is ranked."""
    could_lose: float | None = None
    """The most by which it could be worse than the best, whichever that is. These hold for all rows together.
    Only set where there is a cost or a margin, and None if a comparison that it needs is withheld."""


class RankedPair(Frozen):
    """Two systems, the candidate being the higher row. Only "better" and "worse" separate them."""

    baseline: str
    candidate: str
    difference: Estimate | None
    """In the units of the scores. The interval is not corrected for the number of pairs."""
    p_value: float | None
    p_adjusted: float | None
    """By Holm's method, over all pairs."""
    verdict: Verdict
    reason: str
    """The code of what decided the verdict: "significant", "noise", or the check that a lead did not survive."""
    by_preference: bool = False
    """`difference` is people's share of wins minus that of losses, though the scores are grades."""


class Cheapest(Frozen):
    """The cheapest system that is not worse than the best."""

    name: str
    cost: float
    top: str
    """The system with the highest score."""
    top_cost: float | None
    difference: Estimate | None
    """Its score less that one's, not corrected for the choice of either. None if it is that one."""
    could_lose: float
    margin: float | None
    """With one, a loss beyond it is ruled out. Without one, it is only not shown to be worse."""


class Leaderboard(Result):
    leaderboard: list[Standing]
    """The highest score first, and then the systems that are set apart."""
    pairs: list[RankedPair]
    basis: Basis
    task: str
    rule: Rule
    bounds: tuple[float, float] | None = (0.0, 1.0)
    """The range of a score."""
    measure_bounds: dict[str, tuple[float, float] | None] = {}
    cheapest: Cheapest | None = None
    """If there is a cost or a margin and yet none is named, a reason with the code "cheapest" says why."""
    signature: str | None = None
    """Of a metric that is no plain mean: its groups, its classes, or sacrebleu's signature."""
    baseline: str | None = None
    """The system that a pairwise judge set every other against."""
    length_slope: Estimate | None = None
    """That judge's taste for length in the joint fit, in log odds for each unit of the log ratio."""
    reasons: list[Reason] = []
    """Caveats."""
    judges: list[str] = []
    audits: list[Citation] = []
    simulated: bool = False
    activity: Activity | None = None
    entry: str | None = None
    """Its id in the ledger."""

    def rows(self) -> list[Frozen]:
        return list(self.leaderboard)

    def to_rows(self) -> list[dict[str, object]]:
        ranks = ({"rank_best": row.rank[0], "rank_worst": row.rank[1]} for row in self.leaderboard)
        return [
            {key: value for key, value in row.items() if key != "rank"} | rank
            for row, rank in zip(super().to_rows(), ranks, strict=True)
        ]
