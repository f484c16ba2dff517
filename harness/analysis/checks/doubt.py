"""Does the verdict rest on scores that their rule could not be sure of?"""

from harness.analysis.checks.base import CheckResult, Evidence
from harness.analysis.result import caveats
from harness.analysis.summary import doubt_in, remedy_for_doubt

_NEGLIGIBLE = 0.01


def check(evidence: Evidence) -> CheckResult | None:
    if evidence.kind != "rule":
        return None
    runs = evidence.setting.pairing.runs.both
    sides = [
        [(pair.id, pair.baseline) for pair in evidence.pairs],
        [(p.id, p.candidate) for p in evidence.pairs],
    ]
    doubted = [[id for id, cell in cells for _ in range(cell.doubtful)] for cells in sides]
    if not (message := doubt_in(list(zip(runs, doubted, strict=True)))):
        return None
    matters = any(
        len(ids) > _NEGLIGIBLE * sum(cell.total for _, cell in cells)
        for ids, cells in zip(doubted, sides, strict=True)
    )
    if matters and not evidence.figures.is_corrected:
        return CheckResult(code="wording", objection=message, remedy=remedy_for_doubt(runs))
    return CheckResult(code="wording", caveats=caveats(wording=message))
