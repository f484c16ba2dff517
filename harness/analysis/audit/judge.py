"""Every figure for one judge."""

from collections.abc import Callable, Iterator, Sequence
from statistics import fmean

from harness.analysis.audit import accuracy
from harness.analysis.audit.cases import AuditCase, JudgedCase, Opinions, Pick, rate
from harness.analysis.audit.flaws import find_flaws, probe_result
from harness.analysis.audit.odds import Odds, fit_odds, length_bins
from harness.analysis.audit.result import JudgeAudit, LabelPart, OpenPart, Slots, Trust, Try
from harness.analysis.audit.systems import system_order
from harness.analysis.audit.tries import kappa_of, look_level
from harness.analysis.compare.result import KAPPA_NEEDED
from harness.analysis.units import coefficient
from harness.stats import Estimate

_PARTS = {"all": "all the labels", "open": "the open part", "kept_aside": "the part kept aside"}

_LABELS_TO_ADJUST = 30


def audit_judge(
    opinions: Opinions, paired: bool, level: float, tried: Try | None = None, *, is_picked: bool = False
) -> JudgeAudit:
    """`is_picked` says that it is the chosen one of several tries."""
    judged_cases, answers, labelled = opinions.judged_cases, opinions.answers, opinions.labelled
    swapped = [r for r in judged_cases if len(r.answers) == 2 and r.pick is not None]
    consistent = [(r.case, r.answers[0].pick == r.answers[1].pick) for r in swapped]
    firsts = _shares(swapped, lambda answer: answer.slot)
    slots = [
        answer.slot * (answer.pick - 0.5) for answer in answers if answer.slot and answer.pick is not None
    ]
    raw = fit_odds(answers, paired, level)
    adjusting = len(labelled) >= _LABELS_TO_ADJUST
    adjusted = fit_odds(answers, paired, level, given_labels=True) if adjusting else Odds()
    both_orders = any(answer.slot for answer in answers)
    shows_aside = tried and (is_picked or tried.part == "kept_aside")
    judge = JudgeAudit(
        name=opinions.name,
        identity=opinions.identity,
        simulated=opinions.simulated,
        tried=tried,
        open=_open_part(opinions, paired, level),
        kept_aside=_part_kept_aside(opinions, tried, level) if tried and shows_aside else None,
        examples=list(opinions.examples),
        gives_grades=not paired and any(answer.value not in (None, 0, 1) for answer in answers),
        can_be_probed=not (opinions.is_live or opinions.is_recorded),
        pairs=len(judged_cases) * paired,
        samples=len(judged_cases) * (not paired),
        judgments=len(answers),
        unread=sum(answer.pick is None for answer in answers),
        failed=sum(answer.failed for answer in answers),
        unread_rate=rate(((r.case, fmean(a.pick is None for a in r.answers)) for r in judged_cases), level),
        consistent=sum(same for _, same in consistent),
        consistency=rate(consistent, level),
        slots=Slots(first=slots.count(0.5), second=slots.count(-0.5), tie=slots.count(0)) if slots else None,
        first_slot=rate(firsts, level),
        longer=rate(_shares(judged_cases, lambda answer: answer.case.length), level) if paired else None,
        odds_ratios=raw.ratios,
        odds_ratios_given_labels=adjusted.ratios if adjusting else None,
        length_bins=length_bins(judged_cases, paired, level),
        length_curve=raw.curve,
        probes=[probe_result(probe, shares, level) for probe, shares in opinions.probes.items()],
        accuracy=accuracy.accuracy(labelled, level),
        kappa=accuracy.kappa(labelled, level),
        kappa_both_orders=accuracy.kappa(labelled, level, both_orders=True) if both_orders else None,
        weighted_kappa=None if paired else accuracy.weighted_kappa(labelled, level),
        by_system=accuracy.by_system(labelled, level),
        system_order=system_order(labelled, level),
        confusion=accuracy.matrix(labelled, paired) if labelled else None,
        classifier=accuracy.classifier(labelled, level),
        ranking=accuracy.ranking(labelled, level),
        spending=opinions.spending,
    )
    judge = judge.model_copy(
        update={"flaws": find_flaws(judge, firsts, raw, adjusted, opinions.unread, level)}
    )
    notes = dict(_missing(judge, both_orders))
    for key, odds in (("odds_ratios", raw), ("odds_ratios_given_labels", adjusted)):
        notes |= {f"{key}.{name}": why for name, why in odds.notes.items() if paired or name != "position"}
    return judge.model_copy(update={"trust": trust_in(judge), "notes": notes})


def _open_part(opinions: Opinions, paired: bool, level: float) -> OpenPart:
    labelled = opinions.part("open")
    readable = [each for each in opinions.judged_cases if not each.case.is_aside]
    picks = [(each.case.truth, each.pick) for each in labelled]
    return OpenPart(
        labelled=len(labelled),
        accuracy=accuracy.accuracy(labelled, level),
        kappa=kappa_of(labelled, level),
        confusion=accuracy.tally(picks, paired) if labelled else None,
        disagreed=sum(each.is_disagreed for each in readable),
        flipped=sum(each.is_flipped for each in readable),
        unread=sum(each.pick is None for each in readable),
    )


def _part_kept_aside(opinions: Opinions, tried: Try, level: float) -> LabelPart:
    labelled = opinions.part("kept_aside")
    level = look_level(tried, level) if tried.part == "kept_aside" else level
    return LabelPart(
        labelled=len(labelled), accuracy=accuracy.accuracy(labelled, level), kappa=kappa_of(labelled, level)
    )


def deciding_kappa(judge: JudgeAudit) -> Estimate | None:
    """The kappa that its trust rests on: of the judge as a comparison would use it."""
    return judge.tried.kappa if judge.tried else judge.kappa_both_orders or judge.kappa


def kappa_text(judge: JudgeAudit, kappa: Estimate) -> str:
    """The deciding kappa, with its part unless this is a plain first audit."""
    if not (tried := judge.tried) or (tried.part, tried.share, tried.is_tuned) == ("all", 1, False):
        return f"kappa {coefficient(kappa)}"
    return f"kappa {coefficient(kappa)} on {_PARTS[tried.part]}"


def flaw_codes(judge: JudgeAudit) -> str:
    return ", ".join(dict.fromkeys(flaw.code for flaw in judge.flaws))


def _shares(
    judged_cases: Sequence[JudgedCase], lean: Callable[[Pick], float]
) -> list[tuple[AuditCase, float]]:
    """Each pair's share of picks that went the way of `lean`, which is above zero for the candidate."""
    picks = (
        (r.case, [(lean(a) > 0) == (a.pick == 1) for a in r.answers if a.pick in (0, 1) and lean(a)])
        for r in judged_cases
    )
    return [(case, fmean(followed)) for case, followed in picks if followed]


def trust_in(judge: JudgeAudit) -> Trust:
    kappa = deciding_kappa(judge)
    if kappa is None or judge.failed:
        return "unproven"
    if kappa.high < KAPPA_NEEDED:
        return "untrusted"
    if kappa.low < KAPPA_NEEDED or (judge.tried and not judge.tried.look):
        return "unproven"
    return "biased" if judge.flaws else "trusted"


def _missing(judge: JudgeAudit, both_orders: bool) -> Iterator[tuple[str, str]]:
    if judge.pairs:
        unswapped = "no pair was read in both orders" if both_orders else "the order shown is unknown"
        if not judge.consistency:
            yield "consistency", unswapped
        if not judge.first_slot:
            yield "first_slot", "it never picked a side" if judge.consistency else unswapped
        if not judge.longer:
            yield "longer", "it never picked between answers of different lengths"
    if not judge.accuracy:
        yield from dict.fromkeys(("accuracy", "kappa"), "there are no labels").items()
    elif not judge.kappa:
        yield "kappa", "every label is the same"
    if judge.classifier:
        for name, figure in judge.classifier:
            if figure is None:
                yield f"classifier.{name}", "the labels or the picks are all of one class"
    if judge.accuracy and not judge.ranking:
        yield "ranking", "it needs grades or chances from the judge, and two labels of each class"
