"""Which judge to use: a paired test of accuracy for every two judges, and what follows from it."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from harness import stats
from harness.analysis.audit.cases import Opinions
from harness.analysis.audit.judge import deciding_kappa
from harness.analysis.audit.result import Contrast, JudgeAudit, Recommendation
from harness.analysis.compare.result import KAPPA_NEEDED, LABELS_NEEDED
from harness.analysis.units import RATE, coefficient, count, p_text

_RETRY = "Repeat the command to make the calls that failed."
_UNREAD = "Mend the unread replies first: each counts as a miss, so these figures understate the judge."
_REWRITE = "Rewrite the judge's prompt or try a stronger model. `harness agree` checks the labels themselves."


def contrasts(
    opinions_by_judge: Sequence[Opinions], level: float, *, doubting: bool = False
) -> list[Contrast]:
    """The more accurate judge leads each one. `doubting` counts the other's failed calls as right."""
    if not opinions_by_judge[0].labelled:
        return []
    clusters = [judged_case.case.cluster for judged_case in opinions_by_judge[0].labelled]
    couples = list(combinations(_ranked(opinions_by_judge), 2))
    tests = [stats.difference(_gaps(*couple, doubting), clusters=clusters, level=level) for couple in couples]
    adjusted = stats.holm([test.p_value for test in tests])
    return [
        Contrast(judge=a.name, other=b.name, difference=test.difference, p_value=test.p_value, p_adjusted=p)
        for (a, b), test, p in zip(couples, tests, adjusted, strict=True)
    ]


def recommend(
    opinions_by_judge: Sequence[Opinions], judges: Sequence[JudgeAudit], level: float
) -> Recommendation:
    if not opinions_by_judge[0].labelled:
        return _unlabelled(judges)
    ranked = {opinions.name: opinions for opinions in _ranked(opinions_by_judge)}
    leader = next(judge for judge in judges if judge.name == next(iter(ranked)))
    if len(judges) == 1:
        return Recommendation(code="single", message=_standing(leader, leader.name), advice=_advice(leader))
    tests = contrasts(opinions_by_judge, level, doubting=True)
    led = [test for test in tests if test.judge == leader.name]
    beaten = [test.other for test in led if test.p_adjusted < 1 - level and test.difference.value > 0]
    if not (rivals := [test.other for test in led if test.other not in beaten]):
        message = (
            f"{leader.name} agrees with the labels better than {_names(beaten)} "
            f"(Holm-corrected {p_text(max(test.p_adjusted for test in led))}). {_standing(leader, 'It')}"
        )
        return Recommendation(code="best", best=leader.name, message=message, advice=_advice(leader))
    contenders = [judge for judge in judges if judge.name not in beaten]
    labels = count(len(opinions_by_judge[0].labelled), "label")
    sentences = [
        f"With {labels}, {_names([leader.name, *rivals])} cannot be told apart.",
        f"{leader.name} does beat {_names(beaten)}." if beaten else "",
        _trusted(contenders),
    ]
    needed = None
    if any(judge.failed for judge in contenders):
        advice = _RETRY
    elif any(map(_is_unread, contenders)):
        advice = _UNREAD
    elif all(judge.trust == "untrusted" for judge in contenders):
        advice = _REWRITE
    else:
        needed, advice = _settling(ranked[leader.name], ranked[rivals[0]], 1 - (1 - level) / len(tests))
    message = " ".join(filter(None, sentences))
    return Recommendation(code="undecided", message=message, labels_needed=needed, advice=advice)


def _ranked(opinions_by_judge: Sequence[Opinions]) -> list[Opinions]:
    return sorted(
        opinions_by_judge,
        key=lambda opinions: -sum(judged_case.accuracy for judged_case in opinions.labelled),
    )


def _gaps(leader: Opinions, other: Opinions, doubting: bool) -> list[float]:
    both = zip(leader.labelled, other.labelled, strict=True)
    return [a.accuracy - (b.accuracy_at_best if doubting else b.accuracy) for a, b in both]


def _settling(leader: Opinions, rival: Opinions, level: float) -> tuple[int | None, str]:
    gaps = np.array(_gaps(leader, rival, doubting=False))
    if (gap := float(gaps.mean())) <= 0:
        return None, "The best two are level. Choose by flaws and cost, or label more items."
    size = stats.effective_size(gaps, [judged_case.case.cluster for judged_case in leader.labelled])
    needed = stats.items_needed(gap, float(gaps.var()), level=level)
    needed = max(round(needed * len(gaps) / size), len(gaps) + 1)
    return needed, (
        f"About {needed:,} labels in all would settle a gap of {RATE.gap(gap)} between {leader.name} and "
        f"{rival.name} (80% power). Until then, choose by flaws and cost."
    )


def _unlabelled(judges: Sequence[JudgeAudit]) -> Recommendation:
    flawed = [judge.name for judge in judges if judge.flaws]
    found = f"The checks found flaws in {_names(flawed)}." if flawed else "The checks found no flaw."
    return Recommendation(
        code="unlabelled",
        message=f"Without labels, nothing shows whether a judge is right. {found}",
        labels_needed=LABELS_NEEDED,
        advice=f"Label {LABELS_NEEDED} or more random items, in a `human` column or for --labels.",
    )


def _standing(judge: JudgeAudit, subject: str) -> str:
    if judge.failed:
        return f"{subject} cannot be assessed until its {count(judge.failed, 'failed call')} succeed."
    if not (kappa := deciding_kappa(judge)):
        return f"{subject} has accuracy {RATE.score(judge.accuracy)}, but no kappa: every label is the same."
    figure = f"kappa {coefficient(kappa)}"
    flaws = f" Mind its flaws: {', '.join(flaw.code for flaw in judge.flaws)}." if judge.flaws else ""
    return {
        "trusted": f"{subject} can be trusted on items like these: {figure} clears {KAPPA_NEEDED}.",
        "biased": f"{subject} agrees well with people: {figure} clears {KAPPA_NEEDED}.",
        "unproven": f"{subject} is not yet shown to be good enough: {figure} may lie either side of {KAPPA_NEEDED}.",
        "untrusted": f"{subject} is not good enough to trust: {figure} falls short of {KAPPA_NEEDED}.",
    }[judge.trust] + flaws


def _trusted(judges: Sequence[JudgeAudit]) -> str:
    if trusted := [judge.name for judge in judges if judge.trust == "trusted"]:
        return f"You can trust {_names(trusted)} on items like these: kappa clears {KAPPA_NEEDED}, with no flaw found."
    if all(judge.trust == "untrusted" for judge in judges):
        return f"None is good enough to trust: every kappa falls short of {KAPPA_NEEDED}."
    return f"None is yet shown to be both free of flaws and above a kappa of {KAPPA_NEEDED}."


def _advice(judge: JudgeAudit) -> str | None:
    if judge.failed:
        return _RETRY
    if _is_unread(judge):
        return _UNREAD
    return {
        "biased": "Give `harness compare` random labels, so that it can correct for these flaws.",
        "unproven": "Label more random items, with both outcomes among them, to narrow the interval.",
        "untrusted": _REWRITE,
    }.get(judge.trust)


def _is_unread(judge: JudgeAudit) -> bool:
    return any(flaw.code == "unread" for flaw in judge.flaws)


def _names(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
