"""What the checks that ask the judge again have in common."""

import shlex
from typing import Any

from harness.analysis.checks.base import Evidence
from harness.analysis.compare.rejudged import Rejudged
from harness.analysis.compare.wording import but, result
from harness.analysis.pooling import clipped
from harness.analysis.result import Remedy, side
from harness.analysis.units import count


def by_rejudging(
    evidence: Evidence, again: Rejudged, cause: str, altered: str, remedy: Remedy
) -> dict[str, Any]:
    """The fields of a check that rests on asking again. It also asks for the judgments that it lacks."""
    figures, wanted = evidence.figures, evidence.setting.wanted
    leader = side(figures.difference)
    is_over = is_lost(evidence, leader)
    if wanted is not None and side(again.difference) != leader and not is_over:
        wanted.extend([*again.unasked, *again.failed])
    if again.difference is None:
        objection = but(figures, f"{cause}, and the judge has yet to be asked how it does {altered}.")
        return {} if is_over else {"objection": objection, "remedy": _ask_the_judge(evidence)}
    failures = f", if {count(len(again.failed), 'failed judgment')} went against it" * bool(again.failed)
    outcome = f"{altered.capitalize()}, it {result(figures, clipped(again.difference, evidence.span()))}"
    return {
        "intervals": [again.difference],
        "claims": ["lead"],
        "shortfall": but(figures, f"{cause}. {outcome}{failures}."),
        "remedy": _ask_the_judge(evidence) if again.failed else remedy,
    }


def is_lost(evidence: Evidence, leader: int) -> bool:
    """Whether an earlier check has stopped the lead, so that asking the judge again would be a waste."""
    return any(
        check.objection or any(side(each) != leader for each in check.binds("lead"))
        for check in evidence.checks
    )


def _ask_the_judge(evidence: Evidence) -> Remedy:
    judge = evidence.setting.pairing.judges(evidence.kind or "rule")[-1]
    named = f"--judge {shlex.quote(judge.name)}" if judge else "--judge"
    message = (
        f"Repeat the command that ran the judge, or add {named} to `harness compare`, with calls to spare."
    )
    return Remedy(action="retry", message=message)
