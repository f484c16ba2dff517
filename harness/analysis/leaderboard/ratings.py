"""Ranking systems from a table of votes."""

from harness import stats
from harness.analysis.compare.result import Rule
from harness.analysis.leaderboard.ranks import rank
from harness.analysis.leaderboard.result import Leaderboard, Standing
from harness.analysis.result import caveats
from harness.analysis.verdict import Test
from harness.records import SHARES
from harness.store.tables import Votes


def rank_votes(votes: Votes, task: str, rule: Rule) -> Leaderboard:
    outcomes = [1 - SHARES[winner] for winner in votes.winner]
    fit = stats.bradley_terry(votes.model_a, votes.model_b, outcomes, votes.cluster, level=rule.level)
    rows = [
        Standing(name=name, score=rating, rank=(1, 1), scored=rating.n, total=rating.n)
        for name, rating in fit.ratings.items()
    ]
    tests = {(c.second, c.first): Test(c.difference, c.p_value) for c in fit.contrasts}
    standings, pairs = rank(rows, tests, rule.level)
    reasons = caveats(
        unchecked="Votes are taken as given: they hold no answers, so length and position are unchecked.",
        independent=votes.cluster is None
        and "Each vote counts as independent. If votes share questions, add a question_id column.",
        firth=any(rating.method == "firth" for rating in fit.ratings.values())
        and "Some systems never lost to the rest, so Firth's penalty keeps the ratings finite.",
    )
    return Leaderboard(
        leaderboard=standings,
        pairs=pairs,
        basis="votes",
        task=task,
        rule=rule,
        bounds=None,
        reasons=reasons,
    )
