"""On a leaderboard: does a pair agree with what each system's own match against the first one showed?"""

from harness.analysis.checks.base import CheckResult, Evidence
from harness.analysis.pooling import gap_between


def check(evidence: Evidence) -> CheckResult | None:
    if not (evidence.is_whole and evidence.setting.matches):
        return None
    before, after = evidence.setting.matches
    if before is None:
        # The same two systems, with judged items weighed as the leaderboard weighs them.
        code = after.reasons[0].code
        return CheckResult(
            code=code if after.verdict == "withheld" else "labels" if after.is_corrected else "too_few",
            objection=after.reasons[0].message if after.verdict == "withheld" else None,
            intervals=[
                *filter(None, [after.difference]),
                *(e for c in after.checks for e in c.binds("lead")),
            ],
            needs_items=not after.is_corrected,
        )
    for fault in (check for match in (before, after) for check in match.checks):
        if fault.objection and fault.faults_the_judge:
            return CheckResult(code=fault.code, objection=fault.objection)
    if not (before.difference and after.difference and (before.is_corrected or after.is_corrected)):
        return None
    # The two estimates share the baseline, so taking them as independent errs on the side of caution.
    return CheckResult(
        code="labels", intervals=[gap_between(before.difference, after.difference, independent=True)]
    )
