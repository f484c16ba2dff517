"""A diagnosis: what was found, the figures, and what could have been missed."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from harness.analysis.diagnose.fields import EMPTY
from harness.analysis.diagnose.messages import unusual
from harness.analysis.diagnose.result import (
    Checkpoint,
    Checkpoints,
    Contamination,
    Diagnosis,
    Predictor,
    Slice,
    Slices,
    Variant,
)
from harness.analysis.filters import ItemFilter
from harness.analysis.units import PLAIN, Units, count, p_text
from harness.render.blocks import Block, Facts, Heading, Headline, Linked, Paragraph, Rest, Spans, Table
from harness.render.present.base import SIMULATED_NOTE, present, recorded

_ROWS = 16
_EXAMPLES = 5
_MOST_FOLDED = 500
_BEHIND_A_FINDING = {
    "overlap": ItemFilter(finding="overlap"),
    "inflated": ItemFilter(finding="overlap"),
    "duplicates": ItemFilter(finding="duplicates"),
}

T = TypeVar("T")


@present.register
def _(result: Diagnosis) -> list[Block]:
    first, *others = list(_findings(result)) or [_quiet(result)]
    blocks: list[Block] = [
        Headline("found", first, "caution") if result.found else Headline("nothing found", first),
        *map(Paragraph, others[:3]),
        *(
            [Rest(count(len(others) - 3, "more finding"), list(map(Paragraph, others[3:])))]
            if others[3:]
            else []
        ),
    ]
    if result.slices:
        blocks += _slices(result.slices, result.level)
    if part := result.context:
        blocks.append(_variants(part.reference, part.variants, Units.of(part.bounds), part.field))
    if result.contamination:
        blocks += _contamination(result.contamination)
    if result.checkpoints:
        blocks += _checkpoints(result.checkpoints)
    blocks += [
        Heading("Limits"),
        Facts([(limit.code.replace("_", " "), limit.message) for limit in result.reasons]),
    ]
    if result.simulated:
        blocks.append(SIMULATED_NOTE)
    return [*blocks, *recorded(result.entry)]


def _quiet(result: Diagnosis) -> str:
    if result.slices:
        tested = sum(row.gap is not None for row in result.slices.slices)
        nonzero = sum(row.differs_from_zero for row in result.slices.slices)
        return (
            f"Of {count(tested, 'slice')} tested for {result.subject}, none is shown to differ from the rest."
            + f" The difference is clear of zero in {nonzero:,} of them." * bool(nonzero)
        )
    if part := result.contamination:
        checks = ["no duplicates"]
        if part.corpus:
            checks.append("no overlap with this corpus")
        if part.rewording:
            checks.append("no clear drop on fresh wording")
        return f"Among {count(part.items, 'item')} of {result.subject}: {', '.join(checks)}."
    if curve := result.checkpoints:
        picked = f"The metric picks checkpoint {curve.selected.name} ({curve.selected.metric:g})"
        if curve.selected == curve.lowest_loss:
            return f"{picked}, and so does the loss."
        lowest = f"{curve.lowest_loss.name} ({curve.lowest_loss.metric:g})"
        return f"{picked}. The lowest loss picks {lowest}, a gap that is not shown to exceed noise."
    return f"No effect of wording is shown for {result.subject}."


def _findings(result: Diagnosis) -> Iterator[str]:
    slices = (each for each, _ in unusual(result.slices)) if result.slices else iter(())
    for finding in result.findings:
        opens = _BEHIND_A_FINDING.get(finding.code)
        if finding.code == "slice" and (each := next(slices, None)):
            opens = slice_name(each).opens
        yield Linked(finding.message, opens) if opens else finding.message


def slice_name(each: Slice) -> Linked:
    return Linked(f"{each.field}: {each.value}", ItemFilter(where=(f"{each.field}={each.value}",)))


def variant_name(name: str, reference: str, field: str | None) -> str:
    """`field` names the wording where one run holds them all."""
    return Linked(
        name, ItemFilter(where=(f"{field}={name}",)) if field else ItemFilter(pair=(reference, name))
    )


def foremost(slices: Sequence[Slice], room: int) -> tuple[Sequence[Slice], Sequence[Slice]]:
    """Those to show and the rest. If not all fit: the worst, then those unlike the rest, then the next worst."""
    if len(slices) <= room:
        return slices, []
    worst = sorted(slices, key=lambda each: each.estimate.value if each.estimate else math.inf)

    def claim(n: int) -> tuple[bool, float]:
        return n >= room // 2, (worst[n].gap_p_adjusted or 0) if worst[n].differs_from_rest else 1

    places = sorted(range(len(worst)), key=claim)
    return [worst[n] for n in sorted(places[:room])], [worst[n] for n in sorted(places[room:])]


def _folded(
    rows: Sequence[T], shown: int, noun: str, block: Callable[[Sequence[T]], Block]
) -> Iterator[Block]:
    yield block(rows[:shown])
    if rest := rows[shown:]:
        cut = [Paragraph(f"And {len(rest) - _MOST_FOLDED:,} more.")] * (len(rest) > _MOST_FOLDED)
        yield Rest(count(len(rest), f"more {noun}"), [block(rest[:_MOST_FOLDED]), *cut])


def _p(p_value: float | None) -> str:
    return "untested" if p_value is None else p_text(p_value).removeprefix("p ").removeprefix("= ")


def _slices(part: Slices, level: float) -> Iterator[Block]:
    units, compared = Units.of(part.bounds), len(part.systems) == 2
    figure = units.difference if compared else units.score

    def row(each: Slice) -> list[str]:
        items = f"{each.items:,}" + f" ({each.failed:,} failed)" * bool(each.failed)
        zero = [_p(each.p_adjusted) + " *" * each.differs_from_zero] * compared
        rest = _p(each.gap_p_adjusted) + " *" * each.differs_from_rest
        return [
            slice_name(each),
            items,
            figure(each.estimate).replace(" points", ""),
            *zero,
            rest,
        ]

    shown, others = foremost(part.slices, _ROWS)
    yield Facts([("overall", f"{figure(part.overall)} on {count(part.items, 'item')}")])
    columns = ["slice", "items", *(["difference", "p, zero"] if compared else ["score"]), "p, rest"]
    yield from _folded(
        [*shown, *others], _ROWS, "slice", lambda some: Table(columns, list(map(row, some)), numeric=[1, 2])
    )
    yield Paragraph(
        f"* differs from {'zero, or from ' * compared}the rest without its odder slices. "
        f"Each p is corrected for the number of slices; the {100 * level:g}% intervals are not.",
        quiet=True,
    )
    if predictors := sorted((each for each in part.predictors if each.predicts), key=lambda e: e.p_adjusted):
        yield Heading(f"What predicts that {part.systems[-1]} fails an item")
        rows = [[_feature(e, part), PLAIN.score(e.odds_ratio), _p(e.p_adjusted)] for e in predictors]
        columns_of_odds = ["feature", "odds ratio", "p"]
        yield from _folded(
            rows, _EXAMPLES, "predictor", lambda some: Table(columns_of_odds, some, numeric=[1])
        )
    elif part.predictors:
        yield Paragraph(f"Of {count(len(part.predictors), 'feature')}, none is shown to predict failure.")
    if part.skipped:
        yield Paragraph(" ".join(f'"{field}" {why}.' for field, why in part.skipped.items()), quiet=True)


def _feature(predictor: Predictor, part: Slices) -> str:
    """It leads to the slice that it names, or for a number to the highest range."""
    own = [each for each in part.slices if each.field == predictor.field]
    named = [each for each in own if predictor.feature.startswith(f"{each.value} against ")]
    text = f"{predictor.field}: {predictor.feature}"
    found = named or [each for each in own if each.value != EMPTY]
    return Linked(text, ItemFilter(where=(f"{predictor.field}={found[-1].value}",))) if found else text


def _variants(reference: str, variants: Sequence[Variant], units: Units, field: str | None = None) -> Facts:
    rows = []
    for each in variants:
        size = f" ({count(each.difference.n, 'pair' if each.paired else 'item')})" if each.difference else ""
        p_value = "" if each.p_adjusted is None else f", {p_text(each.p_adjusted)}"
        name = (
            variant_name(each.name, reference, field)
            if each.paired
            else Linked(each.name, ItemFilter(pair=(each.name,)))
        )
        rows += [
            (
                "reference",
                f"{reference}  {units.score(each.reference_score)}, {each.reference_failed:,} failed",
            ),
            ("variant", Spans(name, f"  {units.score(each.score)}, {each.failed:,} failed")),
            ("difference", units.difference(each.difference) + p_value + size),
        ]
    return Facts(rows)


def _contamination(part: Contamination) -> Iterator[Block]:
    units, facts = Units.of(part.bounds), []
    if corpus := part.corpus:
        searched = f"{count(corpus.words, 'word')} in {count(corpus.files, 'file')}"
        facts.append(("corpus", f"{searched}, searched for runs of {corpus.ngram} words"))
    if scores := part.scores:
        for name, score in (
            (Linked("overlapping", ItemFilter(finding="overlap")), scores.overlapping),
            ("the rest", scores.rest),
        ):
            facts.append((name, units.score(score) + (f" on {count(score.n, 'item')}" if score else "")))
        p_value = "" if scores.p_value is None else f", {p_text(scores.p_value)}"
        facts.append(
            ("gap", f"{units.difference(scores.gap)}{p_value}; {count(scores.failed, 'item')} failed")
        )
    if facts:
        yield Facts(facts)
    if part.duplicates:
        name = Linked("duplicates", ItemFilter(finding="duplicates"))
        groups = [
            (name, ", ".join(ids[:_EXAMPLES]) + ", ..." * bool(ids[_EXAMPLES:])) for ids in part.duplicates
        ]
        yield from _folded(groups, _EXAMPLES, "group", Facts)
    if corpus and corpus.overlapping:
        rows = [[each.item, f"{each.share:.0%}", each.file] for each in corpus.overlapping]
        columns = ["item", "words matched", "first seen in"]
        yield from _folded(rows, _EXAMPLES, "item", lambda some: Table(columns, some, numeric=[1]))
    if part.rewording:
        yield _variants("original", [part.rewording], units)


def _checkpoints(part: Checkpoints) -> Iterator[Block]:
    def figures(point: Checkpoint) -> str:
        loss = "unknown" if point.loss is None else f"{point.loss:g}"
        return f"checkpoint {point.name} of {len(part.curve):,}: metric {point.metric:g}, loss {loss}"

    facts = [("selected", figures(part.selected)), ("lowest loss", figures(part.lowest_loss))]
    if part.p_value is not None and part.selected != part.lowest_loss:
        facts.append(("their gap", f"{p_text(part.p_value)}, allowing for the choice of the best"))
    if names := [point.name for point in part.curve if point.diverges]:
        facts.append(("diverging", ", ".join(names[:_ROWS]) + ", ..." * (len(names) > _ROWS)))
    yield Facts(facts)
