"""Would the lead remain if the replies were equally long, and equally formatted?"""

from typing import Any

from harness.analysis.checks.asking_again import by_rejudging
from harness.analysis.checks.base import CheckResult, Evidence
from harness.analysis.compare.features import FORMATTING, LENGTH, Feature, measure
from harness.analysis.compare.rejudged import can_ask_again, rejudged
from harness.analysis.compare.result import Claim, FeatureCheck, Figures, Finding
from harness.analysis.compare.wording import but, figure, result
from harness.analysis.pooling import at_level, clipped
from harness.analysis.result import Remedy, caveats, rescale, side
from harness.analysis.units import count
from harness.analysis.verdict import within
from harness.stats import Estimate
from harness.stats.mirror import FEWEST_PAIRS

_LEAST_OVERLAP = 0.15
_TASTES = {"length": ("length", "brevity"), "formatting": ("Markdown", "plain text")}
_ALTERED = {"length": "less what mere padding gains", "formatting": "in plain text"}


def check_length(evidence: Evidence) -> CheckResult | None:
    return _check(LENGTH, evidence)


def check_formatting(evidence: Evidence) -> CheckResult | None:
    return _check(FORMATTING, evidence)


def _check(feature: Feature, evidence: Evidence) -> CheckResult | None:
    figures, name = evidence.figures, feature.name
    if evidence.kind == "rule" or (raw := figures.raw_difference) is None:
        return None
    if (
        found := _over_all_kinds(feature, evidence) if evidence.parts else measure(feature, evidence, raw)
    ) is None:
        return None
    if not evidence.rule.controls(name, evidence.setting.pairing.measure, evidence.setting.pairing.grader):
        return _result(feature, evidence, found, f" (--{name} report: it withholds nothing)")
    if figures.rests_on_labels and not evidence.parts:
        return _result(feature, evidence, found)
    leader = side(figures.difference)
    helped = found.favours * leader > 0
    # Judges seldom favour brevity unseen, but where only one system uses Markdown, nothing shows either taste.
    faces = bool(leader) and (helped or found.more == leader or (feature is FORMATTING and found.confounded))
    found = found.model_copy(update={"confounded": found.confounded and faces})
    if found.confounded and can_ask_again(evidence) and not (helped and feature is LENGTH):
        return _asked_again(feature, evidence, found, leader)
    unmeasured = (found.pairs or 0) < FEWEST_PAIRS
    if found.confounded and feature is FORMATTING and (unmeasured or not helped):
        unchecked = (
            f"{_who(figures, found)} uses far more Markdown, and these judgments cannot show whether the judge "
            "was swayed by it. With a live --judge, plain-text copies would."
        )
        return _result(feature, evidence, found, caveats_on_a_claim=caveats(formatting=unchecked))
    claims: list[Claim] = ["lead"] if faces else []
    claims += ["equivalence", "no_loss"] if found.favours > 0 else ["equivalence"] if found.favours else []
    needs_items = faces and not helped and not found.extrapolated
    tested, note = found.difference, ""
    if needs_items and not (found.favours or evidence.order) and side(tested) != leader and raw.level > 0.75:
        # These pairs could show a taste, and show none. The lead's side is fixed, so one side is tested.
        tested = at_level(tested, 2 * raw.level - 1)
        note = f"; on the leader's side alone: {figure(figures, tested)}" * (side(tested) == leader)
    borne_out = side(tested) == leader if leader else within(tested, figures.margin(evidence.rule))
    too_few = but(
        figures, f"at equal {name} it {result(figures, found.difference)}: too few items to be sure."
    )
    is_far = found.confounded and (found.pairs or 0) < _LEAST_OVERLAP * raw.n
    return _result(
        feature,
        evidence,
        found,
        note,
        intervals=[tested] if claims else [],
        claims=claims,
        shortfall=too_few if needs_items else _complaint(feature, figures, found),
        needs_items=needs_items,
        # More items could still show a taste.
        provisional=bool(found.more) and not borne_out,
        sets_apart=[*evidence.setting.names] * is_far,
        remedy=_label_or_report(feature),
    )


def _asked_again(feature: Feature, evidence: Evidence, found: FeatureCheck, leader: int) -> CheckResult:
    again = rejudged(evidence, [feature.alteration], leader)
    shown = again.difference and clipped(again.difference, evidence.span())
    cause, altered = _differing(feature, evidence.figures, found), _ALTERED[feature.name]
    fields = by_rejudging(evidence, again, cause, altered, _label_or_report(feature))
    return _result(feature, evidence, found.model_copy(update={"rejudged": shown}), **fields)


def _label_or_report(feature: Feature) -> Remedy:
    return Remedy(
        action="label", message=f"Use --{feature.name} report if {feature.name} is part of quality here"
    )


def _result(
    feature: Feature, evidence: Evidence, found: FeatureCheck, note: str = "", **fields: Any
) -> CheckResult:
    figures = evidence.figures
    measured: dict[str, Any] = {feature.name: found}
    if feature is LENGTH and figures.win_rate:
        rate = rescale(found.difference, 0.5, 0.5)
        measured["win_rate"] = figures.win_rate.model_copy(update={"length_controlled": rate})
    fact = _fact(feature, evidence, found) + note
    return CheckResult(code=feature.name, facts=[(feature.name, fact)], figures=measured, **fields)


def _over_all_kinds(feature: Feature, evidence: Evidence) -> FeatureCheck | None:
    """A kind too small for a verdict of its own could still tip the whole by this feature alone."""
    leader = side(evidence.figures.difference)

    def controlled(part: Finding) -> Estimate | None:
        found, own = part.feature(feature.name), part.difference
        if not (found and own) or part.rests_on_labels:
            return None
        if not (leader in (found.more, found.favours) if leader else found.favours):
            return None
        if found.rejudged or not (found.extrapolated or (found.pairs or 0) < FEWEST_PAIRS):
            return found.rejudged or found.difference
        if part.verdict in ("better", "worse"):
            return None
        # Nothing shows how it would do without the feature, so it counts as a tie at best.
        return (
            found.difference
            if found.favours
            else rescale(own, 1, -own.value)
            if own.value * leader > 0
            else None
        )

    suspects = [
        found for p in evidence.parts.values() if controlled(p) and (found := p.feature(feature.name))
    ]
    if not suspects:
        return None
    largest = max(suspects, key=lambda found: (abs(found.favours), found.difference.n))
    pooled = evidence.pooled(evidence.parts, controlled).difference
    whole = {
        "difference": pooled,
        "pairs": pooled.n,
        "extrapolated": False,
        "confounded": False,
        "rejudged": None,
    }
    return largest.model_copy(update=whole)


def _who(figures: Figures, found: FeatureCheck) -> str:
    return (figures.candidate if found.more > 0 else figures.baseline).name


def _differing(feature: Feature, figures: Figures, found: FeatureCheck) -> str:
    if feature is FORMATTING:
        return f"it uses {'more' if found.more > 0 else 'less'} Markdown"
    if (times := max(found.ratio, 1 / found.ratio)) < 1.05:
        return f"its answers tend to be {'longer' if found.more > 0 else 'shorter'}"
    return f"its answers are {times:.1f}x {'longer' if found.ratio > 1 else 'shorter'}"


def _complaint(feature: Feature, figures: Figures, found: FeatureCheck) -> str:
    name, (more, less) = feature.name, _TASTES[feature.name]
    cause = f"the judge may be following {name} alone"
    if found.favours:
        cause = f"this judge favours {more if found.favours == found.more else less}"
    outcome = f"At equal {name} it {result(figures, found.difference)}."
    if (found.pairs or 0) < FEWEST_PAIRS:
        outcome = f"Too few pairs are of like {name} to tell merit from {name}."
    return but(figures, f"{_differing(feature, figures, found)} and {cause}. {outcome}")


def _fact(feature: Feature, evidence: Evidence, found: FeatureCheck) -> str:
    figures, name = evidence.figures, feature.name
    if evidence.parts:
        return f"with the judged items at equal {name}: {figure(figures, found.difference)}"
    parts = [f"{found.ratio:.2f}x the baseline's"]
    if not found.more:
        parts.append("too little difference to control for")
    elif (found.pairs or 0) < FEWEST_PAIRS:
        parts.append(f"these pairs cannot show the result at equal {name}")
    else:
        parts.append(f"at equal {name}: {figure(figures, found.difference)}, worth {found.pairs:,.0f} pairs")
    if again := found.rejudged:
        size = f"{count(again.n, 'pair')}, {100 * again.level:.4g}% interval"
        parts.append(f"{_ALTERED[name]}: {figure(figures, again)} ({size})")
    return "; ".join(parts)
