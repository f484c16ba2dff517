"""A diagnosis: what was found, the figures, and what could have been missed."""

from collections.abc import Iterator, Sequence

from harness.analysis.diagnose.result import (
    Checkpoint,
    Checkpoints,
    Contamination,
    Diagnosis,
    Slice,
    Slices,
    Variant,
)
from harness.analysis.units import PLAIN, Units, count, p_text
from harness.render.blocks import Block, Facts, Heading, Headline, Paragraph, Table
from harness.render.present.base import present

_ROWS = 16
_EXAMPLES = 5


@present.register
def _(result: Diagnosis) -> list[Block]:
    first, *others = [finding.message for finding in result.findings] or [_quiet(result)]
    blocks: list[Block] = [
        Headline("found", first, "caution") if result.found else Headline("nothing found", first),
        *map(Paragraph, others[:3]),
        *_more(len(others) - 3, "finding"),
    ]
    if result.slices:
        blocks += _slices(result.slices, result.level)
    if part := result.context:
        blocks.append(_variants(part.reference, part.variants, Units.of(part.bounds)))
    if result.contamination:
        blocks += _contamination(result.contamination)
    if result.checkpoints:
        blocks += _checkpoints(result.checkpoints)
    blocks += [
        Heading("Limits"),
        Facts([(limit.code.replace("_", " "), limit.message) for limit in result.reasons]),
    ]
    if result.simulated:
        blocks.append(Paragraph("A mock stands behind these figures: they say nothing about real models."))
    if result.entry:
        blocks.append(Paragraph(f"Recorded in the ledger as {result.entry}.", quiet=True))
    return blocks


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


def _more(number: int, noun: str) -> list[Block]:
    return [Paragraph(f"--json has {count(number, f'more {noun}')}.", quiet=True)] if number > 0 else []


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
            f"{each.field}: {each.value}",
            items,
            figure(each.estimate).replace(" points", ""),
            *zero,
            rest,
        ]

    ranked = sorted(part.slices, key=lambda each: 2 if each.gap_p_adjusted is None else each.gap_p_adjusted)
    shown = part.slices if len(ranked) <= _ROWS else ranked[:_ROWS]
    yield Facts([("overall", f"{figure(part.overall)} on {count(part.items, 'item')}")])
    heads = ["difference", "p, zero"] if compared else ["score"]
    yield Table(["slice", "items", *heads, "p, rest"], [row(each) for each in shown], numeric=[1, 2])
    yield Paragraph(
        f"* differs from {'zero, or from ' * compared}the rest. Each p is corrected for the number of slices; "
        f"the {100 * level:g}% intervals are not.",
        quiet=True,
    )
    yield from _more(len(ranked) - _ROWS, "slice")
    if predictors := sorted((each for each in part.predictors if each.predicts), key=lambda e: e.p_adjusted):
        yield Heading(f"What predicts that {part.systems[-1]} fails an item")
        rows = [[f"{e.field}: {e.feature}", PLAIN.score(e.odds_ratio), _p(e.p_adjusted)] for e in predictors]
        yield Table(["feature", "odds ratio", "p"], rows[:_EXAMPLES], numeric=[1])
        yield from _more(len(rows) - _EXAMPLES, "predictor")
    elif part.predictors:
        yield Paragraph(f"Of {count(len(part.predictors), 'feature')}, none is shown to predict failure.")
    if part.skipped:
        yield Paragraph(" ".join(f'"{field}" {why}.' for field, why in part.skipped.items()), quiet=True)


def _variants(reference: str, variants: Sequence[Variant], units: Units) -> Facts:
    rows = []
    for each in variants:
        size = f" ({count(each.difference.n, 'pair' if each.paired else 'item')})" if each.difference else ""
        p_value = "" if each.p_adjusted is None else f", {p_text(each.p_adjusted)}"
        rows += [
            (
                "reference",
                f"{reference}  {units.score(each.reference_score)}, {each.reference_failed:,} failed",
            ),
            ("variant", f"{each.name}  {units.score(each.score)}, {each.failed:,} failed"),
            ("difference", units.difference(each.difference) + p_value + size),
        ]
    return Facts(rows)


def _contamination(part: Contamination) -> Iterator[Block]:
    units, facts = Units.of(part.bounds), []
    if corpus := part.corpus:
        searched = f"{count(corpus.words, 'word')} in {count(corpus.files, 'file')}"
        facts.append(("corpus", f"{searched}, searched for runs of {corpus.ngram} words"))
    if scores := part.scores:
        for name, score in (("overlapping", scores.overlapping), ("the rest", scores.rest)):
            facts.append((name, units.score(score) + (f" on {count(score.n, 'item')}" if score else "")))
        p_value = "" if scores.p_value is None else f", {p_text(scores.p_value)}"
        facts.append(
            ("gap", f"{units.difference(scores.gap)}{p_value}; {count(scores.failed, 'item')} failed")
        )
    for group in part.duplicates[:_EXAMPLES]:
        facts.append(("duplicates", ", ".join(group[:_EXAMPLES]) + ", ..." * (len(group) > _EXAMPLES)))
    if facts:
        yield Facts(facts)
    yield from _more(len(part.duplicates) - _EXAMPLES, "group")
    if corpus and corpus.overlapping:
        rows = [[each.item, f"{each.share:.0%}", each.file] for each in corpus.overlapping[:_EXAMPLES]]
        yield Table(["item", "words matched", "first seen in"], rows, numeric=[1])
        yield from _more(len(corpus.overlapping) - _EXAMPLES, "item")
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
