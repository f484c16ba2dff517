"""A verdict's reasons, in words."""

from collections.abc import Sequence

from harness.analysis.compare.result import LABELS_NEEDED, Finding, Rule
from harness.analysis.metrics import extremes
from harness.analysis.result import Reason, rescale, side
from harness.analysis.units import PLAIN, RATE, Units, count
from harness.analysis.verdict import KAPPA_NEEDED
from harness.records import Source
from harness.stats import Estimate
from harness.store.runs import Run

_FOR_BOOTSTRAP = 50


def explain(finding: Finding, code: str, rule: Rule) -> Reason:
    """The reason that decided the verdict."""
    if finding.difference is None:
        return Reason(code=code, message="No item could be graded for both systems.")
    lead = _lead(finding, finding.difference)
    rest = {
        "significant": _significant,
        "noise": _noise,
        "margin": _margin,
        "failures": _failures,
        "position": _position,
        "agreement": _agreement,
        "length": _length,
        "too_few": _too_few,
    }[code](finding, finding.difference, rule)
    return Reason(code=code, message=lead + rest)


def _lead(finding: Finding, difference: Estimate) -> str:
    candidate, baseline = finding.candidate.name, finding.baseline.name
    corrected = ", corrected by labels" * (difference != finding.raw_difference)
    if _as_wins(finding):
        return f"{candidate} wins {_rate(difference)} of pairs against {baseline}{corrected}"
    return (
        f"{candidate} scores {Units.of(finding.bounds).difference(difference)} against {baseline}{corrected}"
    )


def _as_wins(finding: Finding) -> bool:
    return bool(finding.win_rate) or finding.by_preference


def _rate(difference: Estimate) -> str:
    return RATE.score(rescale(difference, 0.5, 0.5))


def _figure(finding: Finding, difference: Estimate) -> str:
    if _as_wins(finding):
        return f"it wins {_rate(difference)}"
    return f"it scores {Units.of(finding.bounds).difference(difference)}"


def _significant(finding: Finding, difference: Estimate, rule: Rule) -> str:
    return ", which chance does not explain."


def _noise(finding: Finding, difference: Estimate, rule: Rule) -> str:
    units = Units.of(finding.bounds)
    if finding.bounds and difference.high - difference.low >= 2 * (finding.bounds[1] - finding.bounds[0]):
        return ", but there is too little to rule anything out."
    if _as_wins(finding):
        return ". That interval includes 50%, so it could be chance; only win rates outside it are ruled out."
    return (
        f", which could be chance. A gain above {units.gap(difference.high)} or a loss beyond "
        f"{units.gap(difference.low)} is ruled out; anything between is not."
    )


def _margin(finding: Finding, difference: Estimate, rule: Rule) -> str:
    subject = "Its wins minus its losses are" if finding.win_rate else "Any difference is"
    return f". {subject} within the margin of {Units.of(finding.bounds).gap(rule.margin or 0)}."


def _failures(finding: Finding, difference: Estimate, rule: Rule) -> str:
    assert finding.failures
    failures = finding.failures
    against = (
        difference.value >= 0 if side(difference) else -failures.pessimistic.low >= failures.optimistic.high
    )
    worst = _figure(finding, failures.pessimistic if against else failures.optimistic)
    return (
        f", but {count(failures.items, 'item')} failed or went missing. "
        f"Had those gone {'against it' if against else 'its way'}, {worst}."
    )


def _position(finding: Finding, difference: Estimate, rule: Rule) -> str:
    assert finding.order
    share = finding.order.first_slot
    slot = "second" if share and share.value < 0.5 else "first"
    return (
        f", but that says little: this judge picks whichever answer comes {slot}. "
        f"{finding.order.flipped:,} of {count(finding.order.pairs, 'pair')} flipped when swapped."
    )


def _agreement(finding: Finding, difference: Estimate, rule: Rule) -> str:
    assert finding.labels
    labels = count(finding.labels.random, "label") if finding.labels.random else "the labels"
    return (
        f", but the judge agrees too little with {labels}: "
        f"kappa is {PLAIN.score(finding.labels.kappa)}, below {KAPPA_NEEDED}."
    )


def _length(finding: Finding, difference: Estimate, rule: Rule) -> str:
    assert finding.length
    length = finding.length
    times = max(length.ratio, 1 / length.ratio)
    size = (
        f"are {times:.1f}x {'longer' if length.ratio > 1 else 'shorter'}"
        if times >= 1.05
        else "differ in length"
    )
    liking = side(length.slope) or (length.favours if length.ratio >= 1 else -length.favours)
    taste = "length" if liking > 0 else "brevity"
    cause = f"this judge favours {taste}" if length.favours else "the judge may be following length alone"
    if length.extrapolated or length.confounded:
        return f", but its answers {size} and {cause}. Too few pairs are of like length to tell merit from length."
    return f", but its answers {size} and {cause}. At equal length {_figure(finding, length.difference)}."


def _too_few(finding: Finding, difference: Estimate, rule: Rule) -> str:
    assert finding.length
    return f", but at equal length {_figure(finding, finding.length.difference)}: too few items to be sure."


def caveats(finding: Finding, rule: Rule, judged: bool) -> list[Reason]:
    """What a reader should know, though it does not change the verdict."""
    labels = finding.labels
    corrected = bool(labels and labels.difference)
    found = {
        "opinion": judged
        and not corrected
        and finding.verdict in ("better", "worse", "equivalent")
        and f"This is the judge's opinion: without {LABELS_NEEDED} random labels, no check can see a bias of style.",
        "borderline": _borderline(finding, rule)
        and "Borderline: a cross-check disagrees on whether this could be chance.",
        "method": rule.method == "bootstrap"
        and finding.verdict in ("better", "worse", "equivalent")
        and not corrected
        and (finding.clusters or (finding.difference.n if finding.difference else 0)) < _FOR_BOOTSTRAP
        and f"The bootstrap is too sure of itself below {_FOR_BOOTSTRAP} items or clusters. Leave out --method.",
        "preferences": finding.by_preference
        and "The labels are preferences, so the difference is wins minus losses, not a gap in grades."
        + " --margin does not apply to it." * bool(rule.margin),
        "selection": labels
        and labels.unrepresentative
        and "The labelled items do not look like a random draw. If they were chosen, the correction is biased.",
        "missing": finding.failures
        and rule.missing != "worst"
        and f"--missing {rule.missing} overrides the check on {count(finding.failures.items, 'failed item')}.",
    }
    return [Reason(code=code, message=message) for code, message in found.items() if isinstance(message, str)]


def _borderline(finding: Finding, rule: Rule) -> bool:
    if (
        finding.difference is None
        or finding.difference != finding.raw_difference
        or finding.bootstrap is None
    ):
        return False
    rejects = [bool(side(finding.difference)), bool(side(finding.bootstrap))]
    if (mcnemar := finding.mcnemar) and not finding.clusters:
        rejects += [p < 1 - rule.level for p in (mcnemar.p_exact, mcnemar.p_corrected)]
    return len(set(rejects)) > 1


def self_grading(systems: Sequence[Source], judges: Sequence[Source]) -> list[Reason]:
    def names(source: Source) -> set[str]:
        return set() if source.simulated else {model.rpartition("/")[2].lower() for model in source.models}

    return [
        Reason(
            code="self_grading",
            message=f"The judge {judge.name} grades its own model's replies ({system.name}), and may favour them.",
        )
        for judge in judges
        for system in systems
        if names(judge) & names(system)
    ]


def provenance(baseline: Run, candidate: Run, judges: Sequence[Source]) -> list[Reason]:
    """Caveats about where the figures came from."""
    runs = baseline, candidate
    found = self_grading([run.header.system for run in runs], judges)
    graders = [[s for s in (*run.header.scorers, run.header.judge) if s] for run in runs]
    if all(graders) and graders[0] != graders[1]:
        message = (
            "The runs were graded differently, which may be all that differs. `harness score` regrades one."
        )
        found.append(Reason(code="graders", message=message))
    if baseline.header.bounds != candidate.header.bounds:
        ranges = [f"{run.name}'s {_range(run)}" for run in runs]
        message = f"The scores may be on different scales: {' and '.join(ranges)}."
        found.append(Reason(code="scales", message=message))
    return found + [
        Reason(code="imported", message=f"{r.name}: {note}") for r in runs for note in r.header.notes
    ]


def _range(run: Run) -> str:
    low, high = extremes([run])
    return f"run from {low:g} to {high:g}"
