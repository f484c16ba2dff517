"""The page of a verdict."""

from collections.abc import Iterator
from dataclasses import replace

from harness.analysis.compare.result import Comparison, Finding, Side
from harness.analysis.filters import ItemFilter
from harness.analysis.metrics import Metric
from harness.analysis.result import rescale
from harness.analysis.units import RATE, Units, p_text
from harness.render import account, diagnosis_figures, figures
from harness.render.blocks import Block, Facts, Heading, Headline, Linked, Paragraph, Tiles, joined, tile
from harness.render.present import comparison
from harness.render.rows import TAG_NAMES
from harness.workflows.lists.verdicts import VerdictItems

_BEHIND_A_CHECK = {
    "failures": ItemFilter(only="failed"),
    "wording": ItemFilter(only="doubtful"),
    "position": ItemFilter(only="flipped"),
    "jury": ItemFilter(only="split"),
    "labels": ItemFilter(label="any"),
    "agreement": ItemFilter(only="disagreed"),
}


def blocks(result: Comparison, items: VerdictItems | str | None, with_next_step: bool) -> Iterator[Block]:
    """`items` may be the reason why they cannot be read."""
    yield from comparison.opening(result, with_next_step=with_next_step)
    if (plan := result.registration) and not plan.kept:
        departures = " ".join(each.message for each in plan.departures)
        yield Headline("off plan", f"It departs from the plan {plan.entry}. {departures}", "caution")
    yield from comparison.caveats(result)
    yield from comparison.last_step(result) if with_next_step else ()
    if attempt := comparison.attempts(result):
        yield Paragraph(f"This is {attempt}.", quiet=True)
    if isinstance(items, str):
        yield Headline("items unavailable", items, "caution")
    found = items if isinstance(items, VerdictItems) else None
    yield Heading("What was established")
    yield Paragraph(account.established(result))
    yield from figures.difference(result, result.rule.margin)
    yield _tiles(result)
    yield from figures.measures(result)
    yield Heading("Checks")
    besides_scores = [row for row in comparison.figures(result) if row[0] not in ("baseline", "candidate")]
    yield Facts([*besides_scores, *_tally(found), *_checks(result), *comparison.circumstances(result)])
    yield from figures.wins_by_length(found.length_curve) if found else ()
    for kind, finding in result.kinds.items():
        yield Heading(f"{kind.capitalize()} items")
        yield comparison.headline(finding)
        yield from figures.difference(finding, result.rule.margin, kind)
        yield Facts([*comparison.figures(finding), *_checks(finding, kind)])
    is_sliced = found and Metric.parse(result.rule.metric).is_mean
    if found and is_sliced and (plots := diagnosis_figures.forest(found.slices, bool(result.win_rate))):
        yield Heading("Slices")
        yield from plots
        if result.stopping:
            yield Paragraph(
                "Unlike the verdict's, these intervals do not allow for stopping early.", quiet=True
            )


def _tally(items: VerdictItems | None) -> Iterator[tuple[str, str]]:
    counts = items.listing().counts(ItemFilter()) if items else {}
    tags = [(tag, size) for tag, size in counts.items() if size and tag not in ("all", "differ")]
    if tags:
        yield (
            "items",
            joined(Linked(f"{n:,} {TAG_NAMES.get(tag, tag)}", ItemFilter(only=tag)) for tag, n in tags),
        )


def _checks(finding: Finding, kind: str | None = None) -> Iterator[tuple[str, str]]:
    has_none = {"position": not finding.order, "labels": not finding.labels, "agreement": not finding.labels}
    for check in finding.checks:
        opens = None if has_none.get(check.code) else _BEHIND_A_CHECK.get(check.code)
        opens = opens and replace(opens, kind=kind)
        yield from ((Linked(name, opens) if opens and name else name, text) for name, text in check.facts)


def _tiles(finding: Finding) -> Tiles:
    units = Units.of(finding.bounds)
    corrected, withheld = finding.is_corrected, finding.verdict == "withheld"

    def side(role: str, each: Side) -> tuple[str, str, str]:
        done = f"{each.scored:,}/{each.total:,} {'pairs judged' if finding.win_rate else 'scored'}"
        return tile(f"{role}{', raw' * (corrected or withheld)}: {each.name}", units.score(each.score), done)

    # A small p-value beside a withheld verdict would read as a win.
    tested = "not established" if withheld or finding.p_value is None else p_text(finding.p_value)
    name = "Difference" + (", label-corrected" if corrected else ", raw" * withheld)
    figure = units.difference(finding.difference)
    if finding.by_preference and finding.difference:
        name, figure = "Preferred by people", RATE.score(rescale(finding.difference, 0.5, 0.5))
    gap = tile(name, figure, tested, ItemFilter(only="differ"))
    return Tiles([side("Baseline", finding.baseline), side("Candidate", finding.candidate), gap])
