"""A comparison: the verdict, the figures, the checks, and what to do next."""

from collections.abc import Iterator

from harness.analysis.compare.result import LABELS_NEEDED, Comparison, Finding, LabelCheck, LengthCheck, Side
from harness.analysis.result import rescale
from harness.analysis.units import PLAIN, RATE, Units, count, p_text
from harness.render.blocks import Block, Facts, Heading, Headline, Paragraph, Tone
from harness.render.present.base import present
from harness.render.present.spending import activity_blocks, spent
from harness.stats import Estimate

TONES: dict[str, Tone] = {
    "better": "good",
    "worse": "bad",
    "equivalent": "neutral",
    "inconclusive": "neutral",
    "withheld": "caution",
}

Fact = tuple[str, str]


@present.register
def _(result: Comparison) -> list[Block]:
    blocks: list[Block] = [
        headline(result),
        Facts([*figures(result), *checks(result), *circumstances(result)]),
    ]
    for kind, finding in result.kinds.items():
        blocks += [
            Heading(f"{kind.capitalize()} items: {finding.verdict}"),
            Facts([*figures(finding), *checks(finding, False)]),
        ]
    return [*blocks, *closing(result), *activity_blocks(result.activity)]


def headline(finding: Finding) -> Headline:
    return Headline(finding.verdict, finding.reasons[0].message, TONES[finding.verdict])


def figures(finding: Finding) -> Iterator[Fact]:
    units = Units.of(finding.bounds)
    corrected = finding.difference != finding.raw_difference
    for role, side in (("baseline", finding.baseline), ("candidate", finding.candidate)):
        yield role, _side(side, units, pairwise=finding.win_rate is not None) + " (before labels)" * corrected
    if (difference := finding.difference) and finding.p_value is not None:
        gap = units.difference(difference)
        if finding.by_preference:
            gap = f"{RATE.difference(difference)} in wins minus losses"
        yield (
            "difference",
            f"{gap}, {p_text(finding.p_value)} "
            f"({count(difference.n, 'item')}, {100 * difference.level:g}% {difference.method} interval)",
        )


def _side(side: Side, units: Units, pairwise: bool) -> str:
    if pairwise:
        wins = f"wins {units.score(side.score)}, " if side.score else ""
        return f"{side.name}  {wins}{side.scored:,}/{side.total:,} pairs judged"
    return f"{side.name}  {units.score(side.score)}, {side.scored:,}/{side.total:,} scored"


def checks(finding: Finding, cross_checks: bool = True) -> Iterator[Fact]:
    # The cross-checks are of the raw difference, so they say nothing of a corrected one.
    if (
        cross_checks
        and finding.bootstrap
        and not finding.win_rate
        and finding.difference == finding.raw_difference
    ):
        yield "cross-check", f"bootstrap {_figure(finding, finding.bootstrap)}" + _mcnemar(finding)
    if order := finding.order:
        first = f"; the first slot won {RATE.score(order.first_slot)}" if order.first_slot else ""
        yield "order", f"{RATE.score(order.flip_rate)} of pairs flipped when swapped{first}"
    elif finding.win_rate and finding.difference:
        yield "order", "each pair was judged once, so position bias is unchecked"
    if finding.length:
        yield "length", _length(finding, finding.length)
    if failures := finding.failures:
        worst, best = (
            _figure(finding, end, finding.by_preference)
            for end in (failures.pessimistic, failures.optimistic)
        )
        yield "failures", f"{count(failures.items, 'item')}; at worst {worst}, at best {best}"
    if finding.labels:
        yield from _labels(finding, finding.labels)
    elif finding.win_rate and finding.difference:
        yield "labels", "none yet, so this is the judge's opinion alone"


def _figure(finding: Finding, difference: Estimate | None, as_wins: bool = False) -> str:
    if (finding.win_rate or as_wins) and difference:
        return f"wins {RATE.score(rescale(difference, 0.5, 0.5))}"
    return Units.of(finding.bounds).difference(difference)


def _length(finding: Finding, length: LengthCheck) -> str:
    parts = finding.kinds.values() if isinstance(finding, Comparison) else ()
    guessed = length.extrapolated or any(part.length and part.length.extrapolated for part in parts)
    controlled = _figure(finding, length.difference) + " (an extrapolation)" * guessed
    if parts:
        return f"with the judged items at equal length: {controlled}"
    ratio = f"{length.ratio:.2f}x the baseline's"
    if length.difference == finding.raw_difference:
        return f"{ratio}; too little difference to control for"
    if finding.win_rate and length.difference.high - length.difference.low > 1.99:
        return f"{ratio}; these pairs cannot show the result at equal length"
    return f"{ratio}; at equal length: {controlled}"


def _labels(finding: Finding, labels: LabelCheck) -> Iterator[Fact]:
    parts = [f"{labels.random:,} random"]
    if labels.difference:
        corrected = _figure(finding, labels.difference, labels.preferences)
        parts.append(f"raw: {_figure(finding, finding.raw_difference)}; corrected: {corrected}")
    elif labels.random >= LABELS_NEEDED:
        parts.append("most are on failed items, so they correct nothing")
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


def _mcnemar(finding: Finding) -> str:
    if (test := finding.mcnemar) is None:
        return ""
    counts = f"; only the baseline passed {test.baseline_only:,}, only the candidate {test.candidate_only:,}"
    # McNemar's test takes the items to be independent.
    tests = f"; McNemar exact {p_text(test.p_exact)}, corrected {p_text(test.p_corrected)}"
    return counts + tests * (not finding.clusters)


def circumstances(result: Comparison) -> Iterator[Fact]:
    if result.rule.metric != "mean":
        yield "metric", result.rule.metric
    if result.judges:
        paid = result.judge_spending
        yield (
            "judge",
            ", ".join(result.judges)
            + (f" ({spent(paid)})" if paid and paid.input_tokens is not None else ""),
        )
    if stopping := result.stopping:
        text = f"{stopping.items:,} of {count(stopping.planned, 'item')}; the intervals hold wherever a run stops"
        early = stopping.items < stopping.planned
        yield "early stop", text + ", but a gap seen at an early stop tends to be too large" * early
    yield from _plan(result)
    if result.first_error:
        yield "first failure", result.first_error
    if result.simulated:
        yield "simulation", "a mock stands behind these figures: they say nothing about real models"


def _plan(result: Comparison) -> Iterator[Fact]:
    if not (plan := result.registration) or not result.attempt:
        return
    others = f" These items have {count(plan.other_plans, 'other plan')}." * bool(plan.other_plans)
    yield (
        "plan",
        f"{'kept to' if plan.kept else 'DEPARTED from'} {plan.entry}: attempt {result.attempt.number:,} of "
        f"{plan.attempts:,}, held to the {100 * result.rule.level:g}% level.{others}",
    )
    yield from (("", departure.message) for departure in plan.departures)
    yield "falsified if", plan.falsified_if


def closing(result: Comparison) -> list[Block]:
    blocks: list[Block] = [Paragraph(reason.message) for reason in result.reasons[1:]]
    if gate := result.gate:
        tones: dict[str, Tone] = {"passed": "good", "refused": "bad", "undecided": "caution"}
        blocks.append(Headline(f"gate {gate.outcome}", f"It asked for: {gate.kind}.", tones[gate.outcome]))
    if result.next:
        blocks.append(Paragraph(f"Next: {result.next}"))
    if result.entry:
        attempt = ""
        if result.attempt and result.attempt.number > 1:
            adjusted = None if result.verdict == "withheld" else result.attempt.p_adjusted
            allowance = "" if adjusted is None else f"; allowing for them all, {p_text(adjusted)}"
            attempt = f" (attempt {result.attempt.number} on these items{allowance})"
        blocks.append(Paragraph(f"Recorded in the ledger as {result.entry}{attempt}.", quiet=True))
    return blocks
