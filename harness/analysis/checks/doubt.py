"""Does the verdict rest on scores that their rule could not be sure of?"""

from harness.analysis.checks.base import CheckResult, Evidence
from harness.analysis.compare.wording import figure, result
from harness.analysis.doubts import doubt_in, rechecks_in, remedy_for_doubt
from harness.analysis.metrics import Case
from harness.analysis.result import caveats, side
from harness.analysis.verdict import within
from harness.stats import Estimate


def check(evidence: Evidence) -> CheckResult | None:
    if evidence.kind != "rule":
        return None
    pairs, runs = evidence.scored, evidence.setting.pairing.runs.both
    doubted = [pairs.known.named(pairs.rows.repeat(cells["doubtful"])) for cells in pairs.sides]
    rechecked = rechecks_in(runs, evidence.setting.pairing.keys)
    if not (message := doubt_in(list(zip(runs, doubted, strict=True)))):
        return CheckResult(code="wording", caveats=caveats(rechecked=rechecked)) if rechecked else None
    remedy = remedy_for_doubt(runs, evidence.setting.pairing.keys)
    figures, margin = evidence.figures, evidence.rule.margin
    # Labels have already measured the rule's mistakes, doubtful or not.
    if figures.is_corrected or figures.difference is None:
        return CheckResult(code="wording", caveats=caveats(wording=message))

    def difference(baseline: Case, candidate: Case) -> Estimate:
        found = evidence.gap(pairs, baseline, candidate)
        assert found
        return found.difference

    def claim(estimate: Estimate) -> tuple[int, bool]:
        return side(estimate), not side(estimate) and within(estimate, margin)

    guessed, ends = claim(figures.difference), [difference("wrong", "wrong"), difference("right", "right")]
    wrong, right = (figure(figures, end, False) for end in ends)
    facts = [("doubtful", f"{sum(map(len, doubted))}; if all are wrong {wrong}, if all are right {right}")]
    for word, end in zip(("wrong", "right"), ends, strict=True):
        if claim(end) != guessed:
            objection = f"{message} If they are all {word}, the candidate {result(figures, end)}."
            return CheckResult(code="wording", objection=objection, remedy=remedy, facts=facts)
    if {claim(difference("wrong", "right")), claim(difference("right", "wrong"))} != {guessed}:
        message += " The verdict would change if one system's were all right and the other's all wrong."
    said = caveats(wording=message, rechecked=rechecked)
    return CheckResult(code="wording", intervals=ends, remedy=remedy, facts=facts, caveats=said)
