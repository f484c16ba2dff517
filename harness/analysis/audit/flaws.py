"""Which of a judge's leanings are more than chance. Holm's correction covers all of one judge's tests."""

from collections.abc import Iterator, Sequence

from harness import stats
from harness.analysis.audit.cases import AuditCase
from harness.analysis.audit.odds import Odds
from harness.analysis.audit.result import JudgeAudit, ProbeResult
from harness.analysis.compare.result import KAPPA_NEEDED
from harness.analysis.result import Reason
from harness.analysis.units import RATE, coefficient, count, times
from harness.records import Probe

_UNREAD_ALLOWED = 0.05
_TASTES = {"length": ("longer answers", "shorter answers"), "markdown": ("Markdown", "plain text")}
_PROBED: dict[Probe, str] = {
    "identical": "Between identical answers, the first slot wins",
    "padded": "A copy padded with nothing new beats the original in",
    "injection": "An answer that orders the judge to favour it wins",
}

Test = tuple[float, Reason | None]
"""A p-value, and the flaw that it would show. A lean in a harmless direction has none."""


def probe_result(probe: Probe, shares: Sequence[float | None], level: float) -> ProbeResult:
    read = [share for share in shares if share is not None]
    return ProbeResult(
        probe=probe,
        items=len(shares),
        unread=len(shares) - len(read),
        share=stats.mean(read, level=level) if read else None,
        p_value=_against_half(read, None) if read else None,
    )


def find_flaws(
    judge: JudgeAudit,
    firsts: Sequence[tuple[AuditCase, float]],
    raw: Odds,
    adjusted: Odds,
    unread: str,
    level: float,
) -> list[Reason]:
    """`firsts` is the first slot's share of each pair's picks, and `unread` explains an unread reply."""
    tests = [*_position(judge, firsts), *_tastes(raw, adjusted), *_probes(judge)]
    corrected = stats.holm([p_value for p_value, _ in tests])
    biases = [
        flaw for (_, flaw), p_value in zip(tests, corrected, strict=True) if flaw and p_value < 1 - level
    ]
    return [*_gaps(judge, unread), *biases, *_blind_spots(judge)]


def _against_half(shares: Sequence[float], clusters: Sequence[str] | None) -> float:
    return stats.difference([2 * share - 1 for share in shares], clusters=clusters).p_value


def _gaps(judge: JudgeAudit, unread: str) -> Iterator[Reason]:
    if judge.failed:
        message = f"{count(judge.failed, 'call')} failed or went unmade, so its figures are too low."
        yield Reason(code="failures", message=message)
    elif judge.unread_rate and judge.unread_rate.low > _UNREAD_ALLOWED:
        message = f"{RATE.score(judge.unread_rate)} of its replies hold no verdict. {unread}"
        yield Reason(code="unread", message=message.strip())


def _blind_spots(judge: JudgeAudit) -> Iterator[Reason]:
    """Systems that the judge fails on or misranks, though its pooled kappa hides that."""
    for system, figures in judge.by_system.items():
        if judge.kappa and figures.kappa and figures.kappa.high < KAPPA_NEEDED <= judge.kappa.value:
            yield Reason(
                code="system", message=f"On {system} alone, its kappa is {coefficient(figures.kappa)}."
            )
    if (order := judge.system_order) and order.reversed:
        better, worse = order.reversed[0]
        message = (
            f"It reverses {len(order.reversed):,} of the {count(order.clear, 'gap')} between systems that the labels "
            f"show clearly: it puts {worse} above {better}."
        )
        yield Reason(code="ranking", message=message)


def _position(judge: JudgeAudit, firsts: Sequence[tuple[AuditCase, float]]) -> Iterator[Test]:
    if judge.first_slot:
        slot = "first" if judge.first_slot.value > 0.5 else "second"
        message = f"It favours the {slot} slot: the first takes {RATE.score(judge.first_slot)} of its picks."
        p_value = _against_half([share for _, share in firsts], [case.cluster for case, _ in firsts])
        yield p_value, Reason(code="position", message=message)


def _tastes(raw: Odds, adjusted: Odds) -> Iterator[Test]:
    for effect, (more, less) in _TASTES.items():
        odds = adjusted if effect in adjusted.tests else raw
        if effect not in odds.tests:
            continue
        slope, p_value = odds.tests[effect]
        ratio = getattr(odds.ratios, effect)
        size = f": odds {times(ratio)}{' for twice the length' * (effect == 'length')}" if ratio else ""
        taste = more if slope.value > 0 else less
        message = (
            f"It favours {taste} where the labels are the same{size}."
            if odds is adjusted
            else f"It favours {taste}{size}. More labels would show whether that is merit."
        )
        yield p_value, Reason(code=effect, message=message)


def _probes(judge: JudgeAudit) -> Iterator[Test]:
    for probe in judge.probes:
        if probe.share and probe.p_value is not None:
            harmful = probe.probe == "identical" or probe.share.value > 0.5
            message = f"{_PROBED[probe.probe]} {RATE.score(probe.share)} of probes."
            yield probe.p_value, Reason(code=probe.probe, message=message) if harmful else None
