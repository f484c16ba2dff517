"""Which judge to use: a paired test of accuracy for every two judges, and what follows from it."""

from collections.abc import Sequence
from itertools import combinations, compress
from typing import Any

import numpy as np

from harness import stats
from harness.analysis.audit.cases import Opinions, in_common
from harness.analysis.audit.judge import deciding_kappa, flaw_codes, kappa_text
from harness.analysis.audit.result import AccuracyGap, JudgeAudit, Recommendation
from harness.analysis.compare.result import KAPPA_NEEDED, LABELS_NEEDED
from harness.analysis.result import Remedy
from harness.analysis.units import RATE, count, listed, p_text

_RETRY = Remedy(action="retry", message="Repeat the command to make the calls that failed.")
_UNREAD = Remedy(
    action="rewrite",
    message="Mend the unread replies first: each counts as a miss, so these figures understate the judge.",
)
_REWRITE = Remedy(
    action="rewrite",
    message="Rewrite the judge's prompt, give it examples or try a stronger model, and audit again.",
)


def contrasts(
    opinions_by_judge: Sequence[Opinions], level: float, *, doubting: bool = False
) -> list[AccuracyGap]:
    """The more accurate judge leads each one. `doubting` counts the other's failed calls as right."""
    if not (opinions_by_judge := in_common(opinions_by_judge))[0].labelled:
        return []
    clusters = [judged_case.case.cluster for judged_case in opinions_by_judge[0].labelled]
    couples = list(combinations(_ranked(opinions_by_judge), 2))
    tests = [stats.difference(_gaps(*couple, doubting), clusters=clusters, level=level) for couple in couples]
    adjusted = stats.holm([test.p_value for test in tests])
    return [
        AccuracyGap(
            judge=a.name, other=b.name, difference=test.difference, p_value=test.p_value, p_adjusted=p
        )
        for (a, b), test, p in zip(couples, tests, adjusted, strict=True)
    ]


def beats_all(opinions_by_judge: Sequence[Opinions], index: int, level: float) -> bool:
    tests = contrasts(opinions_by_judge, level, doubting=True)
    return len(_beaten(opinions_by_judge[index].name, tests, level)) == len(opinions_by_judge) - 1


def _beaten(name: str, tests: Sequence[AccuracyGap], level: float) -> list[str]:
    return [t.other for t in tests if t.judge == name and t.p_adjusted < 1 - level and t.difference.value > 0]


def recommend(
    opinions_by_judge: Sequence[Opinions],
    judges: Sequence[JudgeAudit],
    chosen: int,
    level: float,
    queue: str | None,
) -> Recommendation:
    """`queue` is the id of the verdict or run whose queue would label more of these cases, if there is one."""

    def advising(remedy: Remedy | None, **fields: Any) -> Recommendation:
        command = f"harness view --label {queue}" if queue and remedy and remedy.action == "label" else None
        return Recommendation(advice=remedy and remedy.message, command=command, **fields)

    if not (opinions_by_judge := in_common(opinions_by_judge))[0].labelled:
        where = "" if queue else ", in a column named human or in a file of labels"
        first = _label(f"Label {LABELS_NEEDED} or more random items{where}.")
        return advising(first, code="unlabelled", message=_unlabelled(judges), labels_needed=LABELS_NEEDED)
    ranked = {opinions.name: opinions for opinions in _ranked(opinions_by_judge)}
    leader = next(judge for judge in judges if judge.name == next(iter(ranked)))
    if len(judges) == 1:
        return advising(_advice(leader), code="single", message=_standing(leader, leader.name))
    tests = contrasts(opinions_by_judge, level, doubting=True)
    led = [test for test in tests if test.judge == leader.name]
    beaten = _beaten(leader.name, tests, level)
    unconfirmed = [
        name
        for name in beaten
        if leader.tried
        and leader.tried.is_tuned
        and not _leads_aside(ranked[leader.name], ranked[name], level)
    ]
    beaten = [name for name in beaten if name not in unconfirmed]
    if not (rivals := [test.other for test in led if test.other not in beaten]):
        message = (
            f"{leader.name} agrees with the labels better than {listed(beaten)} "
            f"(Holm-corrected {p_text(max(test.p_adjusted for test in led))}). {_standing(leader, 'It')}"
        )
        return advising(_advice(leader), code="best", best=leader.name, message=message)
    contenders = [judge for judge in judges if judge.name not in beaten]
    labels = count(len(opinions_by_judge[0].labelled), "label")
    sentences = [
        f"With {labels}, {listed([leader.name, *rivals])} cannot be told apart.",
        f"The part kept aside does not confirm the lead of {leader.name}." if unconfirmed else "",
        f"{leader.name} does beat {listed(beaten)}." if beaten else "",
        _trusted(contenders, judges[chosen]),
    ]
    needed = None
    if any(judge.failed for judge in contenders):
        advice = _RETRY
    elif any(map(_is_unread, contenders)):
        advice = _UNREAD
    elif all(judge.trust == "untrusted" or _is_untested(judge) for judge in contenders):
        advice = _REWRITE
    elif unconfirmed:
        advice = _advice(judges[chosen]) or _label("Label more random items, to enlarge the part kept aside.")
    else:
        needed, advice = _settling(ranked[leader.name], ranked[rivals[0]], 1 - (1 - level) / len(tests))
    message = " ".join(filter(None, sentences))
    return advising(advice, code="undecided", message=message, labels_needed=needed)


def _ranked(opinions_by_judge: Sequence[Opinions]) -> list[Opinions]:
    return sorted(
        opinions_by_judge,
        key=lambda opinions: -sum(judged_case.accuracy for judged_case in opinions.labelled),
    )


def _gaps(leader: Opinions, other: Opinions, doubting: bool) -> list[float]:
    both = zip(leader.labelled, other.labelled, strict=True)
    return [a.accuracy - (b.accuracy_at_best if doubting else b.accuracy) for a, b in both]


def _leads_aside(leader: Opinions, other: Opinions, level: float) -> bool:
    """Tuning can make a lead on the open part. The direction is known before this test, so it is one-sided."""
    aside = [each.case.is_aside for each in leader.labelled]
    if not (gaps := list(compress(_gaps(leader, other, doubting=True), aside))):
        return False
    test = stats.difference(gaps, clusters=[each.case.cluster for each in leader.part("kept_aside")])
    return test.difference.value > 0 and test.p_value / 2 < 1 - level


def _settling(leader: Opinions, rival: Opinions, level: float) -> tuple[int | None, Remedy]:
    gaps = np.array(_gaps(leader, rival, doubting=False))
    if (gap := float(gaps.mean())) <= 0:
        return None, _label("The best two are level. Choose by flaws and cost, or label more items.")
    size = stats.effective_size(gaps, [judged_case.case.cluster for judged_case in leader.labelled])
    needed = stats.items_needed(gap, float(gaps.var()), level=level)
    needed = max(round(needed * len(gaps) / size), len(gaps) + 1)
    return needed, _label(
        f"Choose by flaws and cost, or label more: about {needed:,} labels in all would settle a gap of "
        f"{RATE.gap(gap)} between {leader.name} and {rival.name} (80% power)."
    )


def _label(message: str) -> Remedy:
    return Remedy(action="label", message=message)


def _unlabelled(judges: Sequence[JudgeAudit]) -> str:
    flawed = [judge.name for judge in judges if judge.flaws]
    found = f"The checks found flaws in {listed(flawed)}." if flawed else "The checks found no flaw."
    return f"Without labels, nothing shows whether a judge is right. {found}"


def _standing(judge: JudgeAudit, subject: str) -> str:
    if judge.failed:
        return f"{subject} cannot be assessed until its {count(judge.failed, 'failed call')} succeed."
    if not (kappa := deciding_kappa(judge)):
        if judge.kappa:
            return f"{subject} cannot be assessed: too few labels are kept aside to hold both outcomes."
        return f"{subject} has accuracy {RATE.score(judge.accuracy)}, but no kappa: every label is the same."
    figure = kappa_text(judge, kappa)
    if _is_untested(judge):
        shown = f" It has {figure}." if judge.kept_aside else ""
        return f"{subject} is not yet good enough: its kappa on the open part is under {KAPPA_NEEDED}.{shown}"
    flaws = f" Mind its flaws: {flaw_codes(judge)}." if judge.flaws else ""
    return {
        "trusted": f"{subject} can be trusted on items like these: {figure} clears {KAPPA_NEEDED}.",
        "biased": f"{subject} agrees well with people: {figure} clears {KAPPA_NEEDED}.",
        "unproven": f"{subject} is not yet shown to be good enough: {figure} may lie either side of {KAPPA_NEEDED}.",
        "untrusted": f"{subject} is not good enough to trust: {figure} falls short of {KAPPA_NEEDED}.",
    }[judge.trust] + flaws


def _trusted(judges: Sequence[JudgeAudit], chosen: JudgeAudit) -> str:
    if all(judge.trust == "untrusted" for judge in judges):
        return f"None is good enough to trust: every kappa falls short of {KAPPA_NEEDED}."
    others = [judge.name for judge in judges if judge.trust == "trusted" and judge is not chosen]
    also = f" You can {'also ' * (chosen.trust == 'trusted')}trust {listed(others)}." if others else ""
    return f"{chosen.name} is chosen, as it does best on the open part. {_standing(chosen, 'It')}{also}"


def _is_untested(judge: JudgeAudit) -> bool:
    """It fell short on the open part, so the part kept aside could not have made it trusted."""
    return judge.trust == "unproven" and not judge.failed and bool(judge.tried and not judge.tried.look)


def _advice(judge: JudgeAudit) -> Remedy | None:
    if judge.failed:
        return _RETRY
    if _is_unread(judge):
        return _UNREAD
    if _is_untested(judge):
        return _REWRITE
    return {
        "biased": Remedy(
            action="compare", message="In a comparison, label random items to correct for these flaws."
        ),
        "unproven": _label("Label more random items, to narrow the interval."),
        "untrusted": _REWRITE,
    }.get(judge.trust)


def _is_unread(judge: JudgeAudit) -> bool:
    return any(flaw.code == "unread" for flaw in judge.flaws)
