"""Agreement between raters: the headline figure, the others, and the items to look at."""

from collections.abc import Iterator, Sequence

from harness.analysis.agree.result import Agreement, Dispute, RaterPair, Share
from harness.analysis.commands import listing
from harness.analysis.filters import ItemFilter
from harness.analysis.result import Remedy
from harness.analysis.units import RATE, coefficient, count, listed
from harness.render.blocks import Block, Facts, Headline, Linked, Paragraph, Table, Tone, next_step
from harness.render.present.base import present, recorded
from harness.stats import Estimate
from harness.workflows.sheets.result import Labelled

_TONES: dict[str, Tone] = {"high": "good", "unproven": "neutral", "low": "bad", "undefined": "caution"}
_DISPUTES = 5
_LABELS = 6


@present.register
def _(result: Agreement) -> list[Block]:
    size = f"{count(result.raters, 'rater')} on {count(result.items, 'item')}"
    if result.headline:
        text = f"{result.statistic} is {coefficient(result.headline)}, for {size}."
    else:
        text = f"{result.statistic} has no value: {result.notes['alpha']}."
    if result.criterion:
        least = ", where they agree least" * (len(result.criteria) > 1)
        text = f"On {result.criterion}{least}, {text}"
    if result.judges:
        kind = "quadratic kappa" if any(judge.quadratic for judge in result.judges) else "kappa"
        kappas = [f"{_figure(judge.quadratic or judge.kappa)} for {judge.rater}" for judge in result.judges]
        text = text if result.items else "No item has two raters, so their own agreement is unknown."
        text += f" Against the raters' votes, {kind} is {listed(kappas)}."
    blocks: list[Block] = [Headline(result.conclusion, text, _TONES[result.conclusion])]
    if copies := result.notes.get("copies"):
        blocks.append(Paragraph(f"{copies}."))
    if len(result.criteria) > 1:
        blocks.append(_criteria(result))
    blocks.append(Facts(list(_facts(result))))
    if compared := [*result.pairs, *result.judges]:
        blocks.append(_pairs(compared))
    if result.disputed:
        blocks.append(Table(["most disputed", "labels"], [_dispute(d) for d in result.disputed[:_DISPUTES]]))
    if result.disputed and (id := result.on_entry or result.on_run):
        text = _to_disputes("Every item on which raters differ:", result, result.criterion)
        blocks.append(Paragraph(text, command=listing("show", id, text.opens)))
    if result.advice:
        blocks += next_step(Remedy(action="label", message=result.advice, command=result.command))
    return [*blocks, *recorded(result.entry)]


@present.register
def _(result: Labelled) -> list[Block]:
    rows = [("rater", f"{name}: {count(items, 'item')}") for name, items in result.raters.items()]
    if found := result.agreement:
        figure = f"{found.statistic} is {_figure(found.headline)}, on {count(found.items, 'shared item')}"
        rows.append(("agreement", figure + (f", for {found.criterion}" if found.criterion else "")))
    text = f"{result.name} has labels on {count(result.items, 'item')}."
    return [Headline("labelled", text), Facts(rows), *next_step(result.remedy)]


def _facts(result: Agreement) -> Iterator[tuple[str, str]]:
    if result.items:
        yield "rater with rater", _shares(result.raw, result.raw_without_ties)
    for judge in result.judges:
        yield f"{judge.rater} with raters", _shares(judge.raw, judge.raw_without_ties)
    if result.headline:
        yield (
            "Fleiss' kappa",
            coefficient(result.fleiss) if result.fleiss else f"none: {result.notes['fleiss']}",
        )
        for scale, alpha in result.alpha.items():
            yield f"alpha, {scale}", _figure(alpha)
    if why := result.notes.get("pairs"):
        yield "Cohen's kappa", why
    if why := result.notes.get("browsed"):
        yield "left out", why


def _to_disputes(text: str, result: Agreement, criterion: str | None) -> Linked:
    return Linked(
        text, ItemFilter(measure=criterion, only="disputed"), entry=result.on_entry, run=result.on_run
    )


def _criteria(result: Agreement) -> Table:
    rows = [
        [
            _to_disputes(name, result, each.criterion) if each.disputed else name,
            each.conclusion,
            _figure(each.headline),
            f"{each.raw.agreed:,}/{each.raw.total:,}",
            f"{each.items:,}",
            each.statistic,
        ]
        for name, each in result.criteria.items()
    ]
    return Table(["criterion", "agreement", "value", "agree", "items", "statistic"], rows, [3, 4])


def _shares(share: Share, without_ties: Share | None) -> str:
    def write(one: Share) -> str:
        return f"{one.agreed:,}/{one.total:,}" + (f" = {RATE.score(one.rate)}" if one.rate else "")

    return f"{write(share)} agree" + (f"; without ties {write(without_ties)}" if without_ties else "")


def _pairs(pairs: Sequence[RaterPair]) -> Table:
    weighted = any(pair.linear for pair in pairs)
    rows = [
        [
            f"{pair.rater}, {pair.other or 'each vote'}",
            f"{pair.raw.agreed:,}/{pair.raw.total:,}",
            f"undefined: {pair.note}" if pair.note else _figure(pair.kappa),
            *[_figure(pair.linear), _figure(pair.quadratic)] * weighted,
        ]
        for pair in pairs
    ]
    return Table(["raters", "agree", "Cohen's kappa", *["linear", "quadratic"] * weighted], rows, [1])


def _dispute(dispute: Dispute) -> list[str]:
    labels = [label if times == 1 else f"{label} ({times})" for label, times in dispute.labels.items()]
    name = f"{dispute.id} ({dispute.system})" if dispute.system else dispute.id
    return [name, ", ".join(labels[:_LABELS]) + ", ..." * (len(labels) > _LABELS)]


def _figure(estimate: Estimate | None) -> str:
    return coefficient(estimate) if estimate else "undefined"
