"""A comparison: the verdict, the figures, the checks, and what to do next."""

from collections.abc import Iterator

from harness.analysis.compare.result import Comparison, Finding, Side
from harness.analysis.units import RATE, Units, count, p_text
from harness.render.blocks import Block, Facts, Heading, Headline, Linked, Paragraph, Spans, Tone, next_step
from harness.render.present.base import SIMULATED, present, recorded
from harness.render.present.gate import gate_headline, measures
from harness.render.present.spending import activity_blocks, spent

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
        *opening(result),
        Facts([*figures(result), *checks(result), *circumstances(result)]),
    ]
    for kind, finding in result.kinds.items():
        blocks += [
            Heading(f"{kind.capitalize()} items: {finding.verdict}"),
            Facts([*figures(finding), *checks(finding)]),
        ]
    return [
        *blocks,
        *caveats(result),
        *last_step(result),
        *recorded(result.entry, f" ({text})" if (text := attempts(result)) else ""),
        *activity_blocks(result.activity),
    ]


def opening(result: Comparison, *, with_next_step: bool = True) -> list[Block]:
    """The decision, which is the gate's if there is one."""
    if not result.gate:
        return [*_overtaken(result), headline(result), *_follows(result), *measures(result)]
    step = next_step(result.step if with_next_step else None)
    decided = [gate_headline(result.gate), *_follows(result), *measures(result)]
    return [*_overtaken(result), *decided, *step, headline(result)]


def _overtaken(result: Comparison) -> list[Headline]:
    if not (later := result.superseded_by):
        missed = (
            f"It was recorded without {count(result.labels_since, 'random label')} stored for its replies."
        )
        return [Headline("outdated", missed, "caution")] if result.labels_since else []
    said = later.verdict + (f", gate {later.gate}" if later.gate else "")
    text = Spans("Entry ", Linked(later.entry, entry=later.entry), f" decided this again: {said}.")
    return [Headline("superseded", text, "caution")]


def _follows(result: Comparison) -> list[Paragraph]:
    if not (id := result.follows):
        return []
    return [
        Paragraph(
            Spans("It follows entry ", Linked(id, entry=id), ", with the labels given since."), quiet=True
        )
    ]


def last_step(result: Comparison) -> list[Paragraph]:
    """The next step, unless it followed the gate."""
    return [] if result.gate else next_step(result.step)


def headline(finding: Finding) -> Headline:
    return Headline(finding.verdict, finding.reasons[0].message, TONES[finding.verdict])


def figures(finding: Finding) -> Iterator[Fact]:
    units = Units.of(finding.bounds)
    corrected = finding.is_corrected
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


def checks(finding: Finding) -> list[Fact]:
    return [fact for check in finding.checks for fact in check.facts]


def circumstances(result: Comparison) -> Iterator[Fact]:
    if result.rule.metric != "mean":
        yield "metric", ": ".join(filter(None, [result.rule.metric, result.signature]))
    yield from ((name, m.signature) for name, m in result.measures.items() if m.signature and not m.primary)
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
        yield "simulation", SIMULATED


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


def caveats(result: Comparison) -> list[Block]:
    return [Paragraph(reason.message) for reason in result.reasons[1:]]


def attempts(result: Comparison) -> str | None:
    if not result.attempt or result.attempt.number < 2:
        return None
    adjusted = None if result.verdict == "withheld" else result.attempt.p_adjusted
    allowance = "" if adjusted is None else f"; allowing for them all, {p_text(adjusted)}"
    return f"attempt {result.attempt.number} on these items{allowance}"
