"""The cheapest system that is not worse than the best.

The best is not known, so a system's loss is bounded against every other, and the largest bound counts. Only its bound
against the true best has to hold, so one error rate is shared among the other systems and not among the pairs.
"""

from collections.abc import Callable, Sequence

from harness.analysis.compare.result import Finding
from harness.analysis.leaderboard.result import Cheapest, Leaderboard, Standing
from harness.analysis.pooling import at_level
from harness.analysis.result import Reason, caveats, rescale, side
from harness.analysis.sequential import shared_level
from harness.analysis.units import Units

Compare = Callable[[str, str, float], tuple[Finding, bool]]
"""The finding on two systems at a level, and whether the first of them is its candidate."""


def with_cheapest(board: Leaderboard, compare: Compare) -> Leaderboard:
    rows, margin = board.leaderboard, board.rule.margin
    if margin is None and not any(row.cost for row in rows):
        return board
    # One that is set apart has a rank from 2 only if it has no claim to be the best.
    rivals = [row for row in rows if row.score and (not row.apart or row.rank[0] == 1)]
    level = min(shared_level(board.rule.level, len(rows) - 1), 1 - 1e-12)
    rows = [
        row.model_copy(update={"could_lose": _could_lose(row, rivals, board, compare, level)}) for row in rows
    ]
    good = [
        row
        for row in rows
        if row.could_lose is not None and (row.could_lose <= margin if margin else row.rank[0] == 1)
    ]
    costs = {row.name: row.cost.value for row in rows if row.cost}
    chosen = min((row for row in good if row.cost), key=lambda row: costs[row.name], default=None)
    cheapest = None
    if chosen:
        top = rows[0]
        gaps = (
            pair.difference
            for pair in board.pairs
            if (pair.baseline, pair.candidate) == (chosen.name, top.name)
        )
        cheapest = Cheapest(
            name=chosen.name,
            cost=costs[chosen.name],
            top=top.name,
            top_cost=costs.get(top.name),
            difference=(gap := next(gaps, None)) and rescale(gap, -1, 0),
            could_lose=chosen.could_lose,
            margin=margin,
        )
    reasons = [*_caveats(board, rows, good, chosen), *board.reasons]
    return board.model_copy(update={"leaderboard": rows, "cheapest": cheapest, "reasons": reasons})


def _could_lose(
    row: Standing, rivals: Sequence[Standing], board: Leaderboard, compare: Compare, level: float
) -> float | None:
    others = [rival for rival in rivals if rival.name != row.name]
    matter = {rival.name for rival in others if rival.rank[0] == 1}
    is_withheld = any(
        pair.verdict == "withheld"
        and (pair.baseline == row.name or (pair.candidate == row.name and pair.baseline in matter))
        and {pair.baseline, pair.candidate} <= {rival.name for rival in rivals}
        for pair in board.pairs
    )
    if row.apart or not (row.score and others) or is_withheld:
        return None
    losses = [_loss(*compare(row.name, rival.name, level), level, board.rule.margin) for rival in others]
    known = [loss for loss in losses if loss is not None]
    return max(0.0, *known) if known == losses else None


def _loss(finding: Finding, is_candidate: bool, level: float, margin: float | None) -> float | None:
    """By the difference, and by every check's version of it. None if they are not in the units of the scores."""
    if finding.difference is None or finding.by_preference:
        return None
    # A match's difference runs from -1 to 1, and so is twice that in win rates.
    scale = (-1 if is_candidate else 1) * (0.5 if finding.win_rate else 1)
    checks = (check for check in finding.checks if {"equivalence", "no_loss"} & set(check.claims))
    checked = [at_level(each, max(level, each.level)) for check in checks for each in check.intervals]
    raw, *others = (rescale(each, scale, 0) for each in (finding.difference, *checked))
    # "Not shown to be worse" would mislead if only failures, or a judge's taste, keep it from being shown.
    if margin is None and side(raw) < 1 and any(side(each) == 1 for each in others):
        return None
    return max(each.high for each in (raw, *others))


def _caveats(
    board: Leaderboard, rows: Sequence[Standing], good: Sequence[Standing], chosen: Standing | None
) -> list[Reason]:
    def names(some: Sequence[Standing]) -> str:
        return ", ".join(row.name for row in some)

    units, margin = Units.of(board.bounds), board.rule.margin
    limit = chosen.cost.value if chosen and chosen.cost else float("inf")
    unpriced = [row for row in good if not row.cost]
    withheld = [row for row in rows if row.could_lose is None and row.cost and row.cost.value < limit]
    bounds = {row.name: row.could_lose for row in rows if row.could_lose is not None}
    why = "none can be named, as the comparisons among the leaders are withheld."
    if good:
        why = "none can be named without a cost."
    elif margin and bounds:
        nearest = min(bounds, key=bounds.__getitem__)
        why = (
            f"none is shown to be within {units.gap(margin)} of it. The nearest is {nearest}, which could be "
            f"{units.gap(bounds[nearest])} worse. More items would narrow that."
        )
    return caveats(
        cheapest=not chosen and f"As the cheapest that is not worse than the best, {why}",
        unpriced=bool(unpriced)
        and f"{names(unpriced)} would qualify, but the cost is unknown. It needs token counts, and --price NAME=IN,OUT "
        "if there is no list price.",
        passed_over=bool(chosen and withheld)
        and f"{names(withheld)} would be cheaper, but a comparison with the leaders is withheld.",
    )
