"""What do people's labels add to the judge's evidence, and do they speak for all the items?"""

from collections.abc import Iterator
from dataclasses import replace
from typing import get_args

from harness.analysis.checks.base import CheckResult, Evidence
from harness.analysis.compare.labels_needed import labels_needed
from harness.analysis.compare.result import (
    FEWEST_LABELS,
    KAPPA_NEEDED,
    LABELS_NEEDED,
    Figures,
    LabelCheck,
    StandsOn,
)
from harness.analysis.compare.wording import but, figure
from harness.analysis.result import Reason, Remedy, caveats, side, sign
from harness.analysis.units import PLAIN, coefficient, count
from harness.stats import Estimate

OPINION = "This is the judge's opinion: only random labels can show a taste for tone or style."
_LABELS_TO_LEAN = 20
"""Fewer lean the wrong way too often by chance."""


def check(evidence: Evidence) -> CheckResult:
    figures, labels = evidence.figures, evidence.figures.labels
    if evidence.parts:
        bases = [part.stands_on for part in evidence.parts.values() if part.stands_on]
        stands_on = min(bases, key=get_args(StandsOn).index, default=None)
    else:
        stands_on = None if evidence.kind == "rule" or not figures.difference else _stands_on(figures)
    is_open = evidence.kind and figures.difference and not (labels and labels.settled)
    few = labels if labels and _count_alone(evidence, labels) else None
    return CheckResult(
        code="agreement",
        intervals=_least_loss(few) if few else [],
        claims=["no_loss"],
        objection=_objection(evidence, few) if few and not few.settled else None,
        faults_the_judge=True,
        remedy=Remedy(
            action="label",
            message="Check the scorer" if evidence.kind == "rule" else "Rewrite the judge's prompt",
        ),
        facts=[*([("stands on", _in_words(stands_on, figures))] if stands_on else []), *facts(figures)],
        # A run must not stop on the judge's word before it reaches the items that have labels.
        provisional=bool(evidence.order and evidence.setting.pairing.runs.labels.ahead),
        caveats=[*_on_the_draw(evidence), *(_on_agreement(evidence, labels) if labels else ())],
        caveats_on_a_claim=caveats(opinion=_opinion(evidence, stands_on)),
        figures={
            "stands_on": stands_on,
            "labels_needed": labels_needed(evidence) if is_open and (stands_on or labels) else None,
        },
    )


def _stands_on(figures: Figures) -> StandsOn:
    labels, raw = figures.labels, figures.raw_difference
    if not (labels and raw):
        return "judge"
    if labels.settled and side(figures.difference) == side(raw):
        return "labels_confirm"
    if figures.is_corrected:
        return "labels"
    return "labels_lean" if labels.lean and labels.lean == sign(raw.value) else "judge"


def _in_words(stands_on: StandsOn, figures: Figures) -> str:
    given = count(figures.labels.random, "label") if figures.labels and figures.labels.random else "labels"
    return {
        "judge": "the judge alone",
        "labels_lean": f"the judge, and {given} that lean the same way",
        "labels_confirm": f"{given} that confirm what the judge found",
        "labels": f"{given}, in place of the judge's opinion",
    }[stands_on]


def _opinion(evidence: Evidence, stands_on: StandsOn | None) -> str | None:
    if stands_on == "labels_lean":
        return f"The labels lean the same way as the judge. Under {LABELS_NEEDED}, only a very clear gap confirms it."
    if stands_on != "judge":
        return None
    judges = [
        j
        for kind in evidence.parts or [evidence.kind or "rule"]
        for j in evidence.setting.pairing.judges(kind)
    ]
    is_unlabelled = not evidence.setting.pairing.runs.labels.labels
    jury = " A jury of three (--judge jury:A+B+C) errs less often than one judge."
    return OPINION + jury * (is_unlabelled and not any(judge and judge.members for judge in judges))


def _count_alone(evidence: Evidence, labels: LabelCheck) -> bool:
    """For labels too few to correct. On items graded by rule, they count only where they contradict it."""
    if evidence.figures.is_corrected or not labels.alone or labels.alone.n < FEWEST_LABELS:
        return False
    return evidence.kind != "rule" or labels.changes_rule


def _least_loss(labels: LabelCheck) -> list[Estimate]:
    """The smallest loss that the labels leave possible. Whatever the grader finds, a margin must allow that."""
    if not labels.alone or labels.alone.high >= 0 or labels.are_preferences:
        return []
    return [replace(labels.alone, value=labels.alone.high, low=labels.alone.high)]


def _objection(evidence: Evidence, labels: LabelCheck) -> str | None:
    figures, alone, excess = evidence.figures, labels.alone, labels.excess
    assert alone and excess
    verb = "" if figures.win_rate or labels.are_preferences else "scores "
    said = f"by {count(alone.n, 'label')} alone it {verb}{_alone(figures, labels)}"
    if not (leader := side(figures.difference)):
        margin = evidence.rule.margin
        is_beyond = margin and not labels.are_preferences and (alone.low > margin or alone.high < -margin)
        return but(figures, f"the labels show a gap beyond the margin: {said}.") if is_beyond else None
    # Labels that agree with the judge on their own items lean the other way only because of the draw.
    if labels.lean == -leader and sign(excess.value) == leader and alone.n >= _LABELS_TO_LEAN:
        return but(figures, f"the labels lean the other way: {said}.")
    if side(excess) == leader != side(alone):
        grader = "rule" if evidence.kind == "rule" else "judge"
        return but(
            figures, f"the {grader} clearly overstates that, and the labels do not confirm it: {said}."
        )
    return None


def _on_the_draw(evidence: Evidence) -> list[Reason]:
    figures, labels = evidence.figures, evidence.figures.labels
    unapplied = evidence.setting.pairing.runs.labels.unapplied if evidence.is_whole else 0
    uncovered = sum(part.labels.uncovered for part in evidence.parts.values() or [figures] if part.labels)
    return caveats(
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


def _on_agreement(evidence: Evidence, labels: LabelCheck) -> list[Reason]:
    figures, kappa, alpha = evidence.figures, labels.kappa, labels.rater_alpha
    grader = "the rule" if evidence.kind == "rule" else "the judge"
    leader = side(figures.raw_difference)
    lean = {1: "lean the same way", 0: "lean neither way", -1: "lean the other way"}[labels.lean * leader]
    return caveats(
        unconfirmed=bool(figures.is_corrected and leader and not side(figures.difference))
        and f"By {grader} alone it {'' if figures.win_rate else 'scores '}{figure(figures, figures.raw_difference)}. "
        f"The labels {lean}, and do not confirm that.",
        kappa=kappa
        and evidence.kind != "rule"
        and kappa.n >= FEWEST_LABELS
        and kappa.value < KAPPA_NEEDED
        and f"On single items the judge agrees poorly with the labels: kappa is {coefficient(kappa)}. "
        f"Below {KAPPA_NEEDED}, its prompt is worth rewriting, though such a judge can still name the right winner.",
        raters=alpha
        and alpha.value < KAPPA_NEEDED
        and f"The raters disagree with each other: alpha is {coefficient(alpha)} on {count(alpha.n, 'shared item')}. "
        "Their mean is used. Clearer instructions would make each label worth more.",
    )


def _alone(figures: Figures, labels: LabelCheck) -> str:
    return figure(figures, labels.alone, labels.are_preferences)


def facts(figures: Figures) -> Iterator[tuple[str, str]]:
    if (labels := figures.labels) is None:
        return
    parts = [f"{labels.random:,} random"]
    if labels.difference:
        corrected = figure(figures, labels.difference, labels.preferences)
        parts.append(f"raw: {figure(figures, figures.raw_difference)}; corrected: {corrected}")
        parts += ["valid however often the raters looked"] * labels.sequential
    elif labels.alone:
        parts.append(f"alone: {_alone(figures, labels)}")
        parts.append(
            f"they differ from the grades on {labels.disagreements:,} of {count(labels.alone.n, 'item')}"
        )
    elif labels.kappa_by_system and labels.random < LABELS_NEEDED:
        parts.append("an item counts once both systems have a grade on it")
    parts += [f"{labels.browsed:,} given while browsing, which never correct"] * bool(labels.browsed)
    yield "labels", "; ".join(parts)
    if labels.kappa:
        kappas = {"kappa with the judge": labels.kappa} | {
            f"on {n}": k for n, k in labels.kappa_by_system.items()
        }
        yield "agreement", "; ".join(f"{n} {PLAIN.score(k) if k else 'undefined'}" for n, k in kappas.items())
