"""Would the lead remain if the answers were equally long?"""

from collections.abc import Sequence
from dataclasses import replace

from harness.analysis.checks.base import CheckResult, Evidence
from harness.analysis.compare.length import at_equal_length
from harness.analysis.compare.result import Figures, Finding, LengthCheck, Rule
from harness.analysis.compare.wording import but, figure, result
from harness.analysis.leaderboard.equal_length import EqualLength
from harness.analysis.result import Remedy, rescale, side
from harness.analysis.sequential import DispatchOrder, at_any_size, shared_level
from harness.analysis.verdict import decide, within
from harness.stats import Estimate

# Beyond this ratio of lengths, one form of the length term leaves enough bias to separate equal systems.
_LIKE_LENGTH = 1.3


def check(evidence: Evidence) -> CheckResult | None:
    figures = evidence.figures
    if evidence.kind == "rule" or (raw := figures.raw_difference) is None:
        return None
    if evidence.parts:
        length = _over_all_kinds(evidence)
    elif evidence.order:
        length = _at_last_look(evidence, raw, evidence.order)
    else:
        length = at_equal_length(evidence.scored, raw, evidence.span(), bool(figures.win_rate))
    found = assess(figures, evidence.rule, length, list(evidence.parts.values()))
    if found and length and evidence.setting.equal_length and not figures.is_corrected:
        return _beside_other_systems(found, length, evidence, evidence.setting.equal_length)
    return found


def assess(
    figures: Figures, rule: Rule, length: LengthCheck | None, parts: Sequence[Finding] = ()
) -> CheckResult | None:
    if length is None:
        return None
    rates = figures.win_rate and figures.win_rate.model_copy(
        update={"length_controlled": rescale(length.difference, 0.5, 0.5)}
    )
    shown = CheckResult(
        code="length",
        facts=[("length", _fact(figures, length, parts))],
        figures={"length": length, "win_rate": rates},
    )
    # Labels correct for length along with every other fault of the judge.
    if figures.is_corrected and not parts:
        return shown
    leader, margin = side(figures.difference), figures.margin(rule)
    helped = bool(leader) and length.favours == leader
    needs_items = bool(leader) and not helped and not length.extrapolated
    inseparable = bool(leader) and (length.confounded or (helped and length.extrapolated))
    unproven = not leader and within(figures.difference, margin) and not within(length.difference, margin)
    too_few = but(
        figures, f"at equal length it {result(figures, length.difference)}: too few items to be sure."
    )
    return shown.model_copy(
        update={
            "intervals": [length.difference],
            "claims": ["lead", *["equivalence"] * bool(length.favours), *["no_loss"] * (length.favours > 0)],
            "objection": _complaint(figures, length) if inseparable else None,
            "shortfall": too_few if needs_items else _complaint(figures, length),
            "needs_items": needs_items,
            # More items could still show a taste for length.
            "provisional": length.extrapolated or unproven,
            "remedy": Remedy(action="label"),
        }
    )


def _beside_other_systems(
    own: CheckResult, length: LengthCheck, evidence: Evidence, fit: EqualLength
) -> CheckResult:
    """Where two systems alone cannot tell merit from length, the joint fit, which has seen more, decides."""
    figures, names = evidence.figures, evidence.setting.names
    leader, alone = side(figures.difference), decide(figures.difference, [own])
    if not leader or alone.code == "too_few":
        return own
    helped = side(fit.slope) * (1 if length.ratio > 1 else -1) == leader
    unlike = length.extrapolated or not 1 / _LIKE_LENGTH < length.ratio < _LIKE_LENGTH
    intervals, objection = own.intervals, own.objection
    if (alone.verdict == "withheld" or (helped and unlike)) and (gap := fit.difference(*names)):
        # Against the baseline a difference runs from -1 to 1, and so is twice that in win rates.
        intervals, objection = [rescale(gap, 2 if figures.win_rate else 1, 0)], None
    rates = [fit.fits[name].estimate for name in names if name in fit.fits]
    if figures.win_rate:
        intervals = [*intervals, *(rescale(rate, 2, -1) for rate in rates)]
    elif len(rates) == 2 and (rates[1].value - rates[0].value) * leader < 0:
        objection = _complaint(figures, length)
    return own.model_copy(update={"intervals": intervals, "objection": objection, "needs_items": False})


def _complaint(figures: Figures, length: LengthCheck) -> str:
    times = max(length.ratio, 1 / length.ratio)
    size = (
        f"are {times:.1f}x {'longer' if length.ratio > 1 else 'shorter'}"
        if times >= 1.05
        else "differ in length"
    )
    liking = side(length.slope) or (length.favours if length.ratio >= 1 else -length.favours)
    taste = "length" if liking > 0 else "brevity"
    cause = f"this judge favours {taste}" if length.favours else "the judge may be following length alone"
    outcome = f"At equal length it {result(figures, length.difference)}."
    if length.extrapolated or length.confounded:
        outcome = "Too few pairs are of like length to tell merit from length."
    return but(figures, f"its answers {size} and {cause}. {outcome}")


def _fact(figures: Figures, length: LengthCheck, parts: Sequence[Finding]) -> str:
    guessed = length.extrapolated or any(part.length and part.length.extrapolated for part in parts)
    controlled = figure(figures, length.difference) + (" (an extrapolation)" if guessed else "")
    if parts:
        return f"with the judged items at equal length: {controlled}"
    ratio = f"{length.ratio:.2f}x the baseline's"
    if length.difference == figures.raw_difference:
        return f"{ratio}; too little difference to control for"
    if figures.win_rate and length.difference.high - length.difference.low > 1.99:
        return f"{ratio}; these pairs cannot show the result at equal length"
    return f"{ratio}; at equal length: {controlled}"


def _over_all_kinds(evidence: Evidence) -> LengthCheck | None:
    """A kind too small for a verdict of its own could still tip the whole by its length alone."""
    parts = [part for part in evidence.parts.values() if part.length and not part.is_corrected]
    lengths = [part.length for part in parts if part.length]
    if all(length.difference == part.difference for length, part in zip(lengths, parts, strict=True)):
        return None
    largest = max(lengths, key=lambda length: (abs(length.favours), length.difference.n))
    pooled = evidence.pooled(
        evidence.parts, lambda p: p.length.difference if p.length and p in parts else None
    )
    return LengthCheck(
        ratio=largest.ratio, difference=pooled.difference, slope=largest.slope, favours=largest.favours
    )


def _at_last_look(evidence: Evidence, raw: Estimate, order: DispatchOrder) -> LengthCheck | None:
    """The fit has no confidence sequence, so it is made at fixed sizes, which share the error rate.

    Before the first of them, nothing is known about equal length.
    """
    seen, span = order.last_look([pair.id for pair in evidence.pairs]), evidence.span()
    looked, as_wins = [pair for pair in evidence.scored if pair.id in seen], bool(evidence.figures.win_rate)
    # Signs of bias are sought at the usual level: a stricter one would find fewer.
    usual = at_equal_length(looked or evidence.scored, raw, span, as_wins)
    if usual is None or usual.difference == raw:
        return usual
    level = shared_level(raw.level, len(order.looks))
    strict = at_equal_length(looked, replace(raw, level=level), span, as_wins) if looked else None
    difference = strict.difference if strict else replace(usual.difference, low=-span, high=span)
    confounded = usual.confounded or bool(strict and strict.confounded)
    return usual.model_copy(
        update={"difference": at_any_size(difference, raw.level), "confounded": confounded}
    )
