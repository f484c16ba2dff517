"""Does the judge agree with people, and do their labels speak for all the items?"""

from collections.abc import Iterator

from harness.analysis.checks.base import CheckResult, Evidence, caveats
from harness.analysis.compare.result import KAPPA_NEEDED, LABELS_NEEDED, Figures, LabelCheck
from harness.analysis.compare.wording import but, figure
from harness.analysis.result import Remedy
from harness.analysis.units import PLAIN, count


def check(evidence: Evidence) -> CheckResult:
    figures, labels, parts = evidence.figures, evidence.figures.labels, evidence.parts
    kinds = {evidence.kind: figures} if evidence.kind else parts
    by_judge_alone = any(kind != "rule" and not part.is_corrected for kind, part in kinds.items())
    unapplied = evidence.setting.pairing.runs.labels.unapplied if evidence.is_whole else 0
    uncovered = sum(part.labels.uncovered for part in kinds.values() if part.labels)
    said = caveats(
        preferences=figures.by_preference
        and "The labels are preferences, so the difference is wins minus losses, not a gap in grades."
        + (" --margin does not apply to it." if evidence.rule.margin else ""),
        selection=labels
        and labels.unrepresentative
        and "The labelled items do not look like a random draw. If they were chosen, the correction is biased.",
        uncovered=uncovered
        and f"The labels do not speak for {count(uncovered, 'item')} that they were not drawn from, such as those "
        "added since. The interval is wider for that, but cannot rule out a fault that only those items have.",
        other_replies=unapplied
        and f"Not applied: {count(unapplied, 'label')} made for other replies of these systems, or for replies "
        "that are no longer here to check.",
    )
    opinion = f"This is the judge's opinion: without {LABELS_NEEDED} random labels, no check can see a bias of style."
    # A run must not stop on the judge's word before it reaches the items that have labels.
    return assess(figures).model_copy(
        update={
            "provisional": bool(evidence.order and evidence.setting.pairing.runs.labels.ahead),
            "caveats": said,
            "caveats_on_a_claim": caveats(opinion=by_judge_alone and opinion),
        }
    )


def assess(figures: Figures) -> CheckResult:
    if (labels := figures.labels) is None:
        judged = figures.win_rate and figures.difference
        facts = [("labels", "none yet, so this is the judge's opinion alone")] if judged else []
        return CheckResult(code="agreement", facts=facts)
    facts = list(_facts(figures, labels))
    objection = None
    if not labels.difference and labels.kappa and labels.kappa.high < KAPPA_NEEDED:
        given = count(labels.random, "label") if labels.random else "the labels"
        objection = but(
            figures,
            f"the judge agrees too little with {given}: kappa is {PLAIN.score(labels.kappa)}, below {KAPPA_NEEDED}.",
        )
    remedy = Remedy(action="label", message="Rewrite the judge's prompt")
    return CheckResult(
        code="agreement", objection=objection, faults_the_judge=True, remedy=remedy, facts=facts
    )


def _facts(figures: Figures, labels: LabelCheck) -> Iterator[tuple[str, str]]:
    parts = [f"{labels.random:,} random"]
    if labels.difference:
        corrected = figure(figures, labels.difference, labels.preferences)
        parts.append(f"raw: {figure(figures, figures.raw_difference)}; corrected: {corrected}")
    elif labels.random >= LABELS_NEEDED:
        parts.append("most are on failed items or spread over several draws, so they correct nothing")
    else:
        parts[0] += f" of the {LABELS_NEEDED} needed"
        parts += ["an item counts once both systems have a grade on it"] * bool(labels.kappa_by_system)
    parts += [f"{labels.browsed:,} given while browsing, which never correct"] * bool(labels.browsed)
    yield "labels", "; ".join(parts)
    if labels.kappa:
        kappas = {"kappa with the judge": labels.kappa} | {
            f"on {n}": k for n, k in labels.kappa_by_system.items()
        }
        yield "agreement", "; ".join(f"{n} {PLAIN.score(k) if k else 'undefined'}" for n, k in kappas.items())
