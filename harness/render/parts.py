"""The page of a ledger entry or a run, which the viewer and the report share."""

import re
from collections.abc import Iterator
from dataclasses import replace

from harness.analysis.audit.result import Audit
from harness.analysis.compare.result import Comparison, Finding, Side
from harness.analysis.metrics import Metric
from harness.analysis.result import Result
from harness.analysis.units import Units, p_text
from harness.render import account, audit_figures, figures
from harness.render.blocks import (
    Block,
    Facts,
    Figure,
    Heading,
    Headline,
    Paragraph,
    Part,
    Tiles,
    figures_in,
)
from harness.render.present import comparison, present
from harness.render.present.runs import details, scores, when
from harness.render.rows import examples
from harness.store.ledger import Entry
from harness.workflows.entries import recorded_result
from harness.workflows.listing import PairListing, RunListing


def illustrated(result: Result) -> list[Block]:
    """What the terminal shows, with the plots that need no logs."""
    blocks = present(result)
    answer = next((n + 1 for n, block in enumerate(blocks) if isinstance(block, Headline)), 0)
    if isinstance(result, Comparison):
        answer = blocks.index(comparison.headline(result)) + 1
        return [*blocks[:answer], *figures.difference(result, result.rule.margin), *blocks[answer:]]
    if isinstance(result, Audit):
        first, last = audit_figures.accuracies(result), audit_figures.by_judge(result)
        return [*blocks[:answer], *first, *blocks[answer:], *last]
    return [*blocks[:answer], *figures.plots(result), *blocks[answer:]]


def entry_part(entry: Entry, items: PairListing | str | None = None, *, with_next_step: bool = True) -> Part:
    """`items` are a verdict's, or else the reason why they cannot be read."""
    result = recorded_result(entry)
    listing = items if isinstance(items, PairListing) else None
    blocks = (
        list(_verdict(result, items, with_next_step))
        if isinstance(result, Comparison)
        else illustrated(result)
    )
    blocks += account.limits(result)
    blocks += account.reproduction(entry, result, listing.runs if listing else [])
    return Part(entry.id, entry.summary, about(entry), blocks)


def about(entry: Entry) -> list[str]:
    simulated = ["simulation"] * bool(entry.result.get("simulated"))
    return [f"{entry.kind} {entry.id}", f"{when(entry.created)} UTC", *simulated, *filter(None, [entry.note])]


def _verdict(result: Comparison, items: PairListing | str | None, with_next_step: bool) -> Iterator[Block]:
    yield from comparison.opening(result, with_next_step=with_next_step)
    yield from comparison.closing(result)
    yield from comparison.last_step(result) if with_next_step else ()
    if attempt := comparison.attempts(result):
        yield Paragraph(f"This is {attempt}.", quiet=True)
    if isinstance(items, str):
        yield Headline("items unavailable", items, "caution")
    yield Heading("What was established")
    yield Paragraph(account.established(result))
    yield from figures.difference(result, result.rule.margin)
    yield _tiles(result)
    yield Heading("Checks")
    yield Facts([*_besides_scores(result), *comparison.checks(result), *comparison.circumstances(result)])
    if isinstance(items, PairListing):
        yield from figures.wins_by_length(items.length_curve)
    for kind, finding in result.kinds.items():
        yield Heading(f"{kind.capitalize()} items")
        yield comparison.headline(finding)
        yield from figures.difference(finding, result.rule.margin, f"{kind.capitalize()} items on their own")
        yield Facts([*comparison.figures(finding), *comparison.checks(finding)])
    if (
        isinstance(items, PairListing)
        and Metric.parse(result.rule.metric).is_mean
        and (plot := figures.forest(items.slices, bool(result.win_rate)))
    ):
        yield Heading("Slices")
        yield from plot
        if result.stopping:
            yield Paragraph(
                "Unlike the verdict's, these intervals do not allow for stopping early.", quiet=True
            )


def _besides_scores(finding: Finding) -> list[tuple[str, str]]:
    return [row for row in comparison.figures(finding) if row[0] not in ("baseline", "candidate")]


def _tiles(finding: Finding) -> Tiles:
    units = Units.of(finding.bounds)
    corrected, withheld = finding.is_corrected, finding.verdict == "withheld"

    def side(role: str, each: Side) -> tuple[str, str, str]:
        done = f"{each.scored:,}/{each.total:,} {'pairs judged' if finding.win_rate else 'scored'}"
        return _tile(f"{role}{', raw' * (corrected or withheld)}: {each.name}", units.score(each.score), done)

    # A small p-value beside a withheld verdict would read as a win.
    tested = "not established" if withheld or finding.p_value is None else p_text(finding.p_value)
    name = "Difference" + (", label-corrected" if corrected else ", raw" * withheld)
    gap = _tile(name, units.difference(finding.difference), tested)
    return Tiles([side("Baseline", finding.baseline), side("Candidate", finding.candidate), gap])


def _tile(name: str, estimate: str, detail: str) -> tuple[str, str, str]:
    value, bracket, interval = estimate.partition(" [")
    return name, value, " · ".join(filter(None, [bracket.strip() + interval, detail]))


def run_part(listing: RunListing) -> Part:
    run = listing.summary
    metric = "mean" if Metric.parse(run.metric).is_mean else run.metric
    units, title = Units.of(run.bounds_of(metric)), "Mean" if metric == "mean" else metric
    scored = ("Scored", f"{run.scored:,}/{run.total:,}", f"samples of {run.items:,} items")
    mean = [
        _tile(title, units.score(e), f"{100 * e.level:g}% interval") for e in [run.metrics.get(metric)] if e
    ]
    blocks: list[Block] = [
        Tiles([*mean, scored]),
        *figures.pass_at_k(listing.pass_curves),
        Facts([*scores(run), *details(run), *account.provenance(listing.runs)]),
    ]
    words = [f"run {run.id}", f"{when(run.created)} UTC", *["simulation"] * run.simulated]
    return Part(run.id, f"{run.name} on {run.task}", words, blocks)


def chapter(entry: Entry, items: PairListing | str | None) -> Part:
    """An entry's page, with examples in place of the viewer's list of items."""
    part = entry_part(entry, items)
    return replace(part, blocks=[*part.blocks, *examples(items)]) if isinstance(items, PairListing) else part


def plot_files(part: Part) -> dict[str, Figure]:
    """A file name for each of a part's figures."""

    def slug(text: str) -> str:
        return "-".join(re.findall("[a-z0-9]+", text.lower()))[:60]

    figures = enumerate(figures_in(part.blocks), 1)
    return {f"{slug(part.id)}-{number}-{slug(figure.title)}.svg": figure for number, figure in figures}
