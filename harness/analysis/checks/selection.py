"""Were the two systems picked from a leaderboard? Then the pair keeps the correction that it had there."""

from dataclasses import replace

from harness.analysis.checks.base import CheckResult, Evidence
from harness.analysis.compare.result import Picked
from harness.analysis.compare.wording import but, figure, result
from harness.analysis.leaderboard.result import Leaderboard
from harness.analysis.pooling import at_level
from harness.analysis.result import side
from harness.analysis.sequential import shared_level
from harness.analysis.units import Units, count
from harness.stats import Estimate
from harness.store.judgings import TwoRuns
from harness.store.ledger import Ledger


def picked(ledger: Ledger, runs: TwoRuns) -> Picked | None:
    """From the leaderboard that asks the most of the pair, if several ranked both runs."""
    ids = [{run.id, run.header.lineage} for run in runs]
    found = []
    for entry in (entry for entry in ledger.entries(*ids[1]) if entry.kind == "leaderboard"):
        board = Leaderboard.model_validate(entry.result)
        rows = [row for own in ids for row in board.leaderboard if row.run in own]
        if len(names := {row.name for row in rows}) != 2:
            continue
        # Holm's last step shares the error rate among the pairs still open, and every separated pair would pass it.
        pairs = sum(
            pair.verdict not in ("better", "worse") or {pair.baseline, pair.candidate} == names
            for pair in board.pairs
        )
        top = next((row for row in rows if row.corrected_score), None)
        found.append(
            Picked(
                entry=entry.id,
                systems=len(board.leaderboard),
                pairs=pairs,
                top=top.name if top else None,
                top_score=top.corrected_score if top else None,
            )
        )
    return max(reversed(found), key=lambda each: each.pairs, default=None)


def check(evidence: Evidence) -> CheckResult | None:
    figures, board = evidence.figures, evidence.setting.picked
    if not (board and evidence.is_whole and figures.difference):
        return None
    level = min(shared_level(evidence.rule.level, board.pairs), 1 - 1e-12)
    strict = replace(
        evidence, setting=replace(evidence.setting, rule=evidence.rule.model_copy(update={"level": level}))
    )
    exact = None if figures.is_corrected else strict.gap(evidence.scored)
    intervals = [exact.difference if exact else _widened(figures.difference, level)]
    if (leader := side(figures.difference)) and board.pairs > 1:
        intervals += [_widened(e, level) for c in evidence.checks for e in c.binds("lead")]
    weakest = next((each for each in intervals if side(each) != leader), intervals[0])
    checked = " and for the other checks" * (weakest is not intervals[0])
    source = f"leaderboard {board.entry} of {count(board.systems, 'system')}"
    facts = [
        (
            "picked",
            f"from {source}; allowing for {count(board.pairs, 'pair')}: {figure(figures, intervals[0])}",
        )
    ]
    if board.top:
        score = Units.of(figures.bounds).score(board.top_score)
        facts.append(("", f"{board.top} came top there; corrected for that, its score there is {score}"))
    return CheckResult(
        code="selection",
        intervals=intervals,
        needs_items=True,
        shortfall=but(
            figures,
            f"the two were picked from {source}, where some pair would stand out by chance. "
            f"Allowing for that{checked}, it {result(figures, weakest)}. New items would test them afresh.",
        ),
        facts=facts,
    )


def _widened(estimate: Estimate, level: float) -> Estimate:
    return at_level(estimate, max(level, estimate.level))
