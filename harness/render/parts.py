"""The page of a ledger entry or a run, which the viewer and the report share."""

import re
from collections.abc import Sequence
from dataclasses import replace

from harness.analysis.audit.result import Audit
from harness.analysis.compare.result import Comparison
from harness.analysis.compare.succession import is_off_plan
from harness.analysis.diagnose.result import Diagnosis
from harness.analysis.leaderboard.result import Leaderboard
from harness.analysis.metrics import Metric
from harness.analysis.registration import Registration
from harness.analysis.result import Result
from harness.analysis.units import Units
from harness.render import (
    account,
    audit_figures,
    diagnosis_figures,
    figures,
    leaderboard_figures,
    verdict_page,
)
from harness.render.blocks import Block, Facts, Figure, Headline, Part, Tiles, figures_in, tile
from harness.render.present import comparison, present
from harness.render.present.runs import details, heading, scores, when
from harness.render.rows import examples
from harness.store.ledger import Entry
from harness.workflows.corrections import with_labels_since
from harness.workflows.entries import recorded_result
from harness.workflows.lists.runs import RunItems
from harness.workflows.lists.verdicts import VerdictItems


def illustrated(result: Result) -> list[Block]:
    """What the terminal shows, with the plots that need no logs."""
    blocks = present(result)
    answer = next((n + 1 for n, block in enumerate(blocks) if isinstance(block, Headline)), 0)
    first: Sequence[Block] = ()
    last: Sequence[Block] = ()
    match result:
        case Comparison():
            answer = blocks.index(comparison.headline(result)) + 1
            first = [*figures.difference(result, result.rule.margin), *figures.measures(result)]
        case Audit():
            first, last = audit_figures.accuracies(result), list(audit_figures.by_judge(result))
        case Leaderboard():
            first = leaderboard_figures.plots(result)
            last = [*leaderboard_figures.pairs(result), *leaderboard_figures.measures(result)]
        case Diagnosis():
            first = diagnosis_figures.plots(result)
    return [*blocks[:answer], *first, *blocks[answer:], *last]


def standing(entry: Entry, ledger: Sequence[Entry], items: VerdictItems | str | None) -> Result:
    """An entry's result with what came after it: a later verdict, or more labels."""
    result = recorded_result(entry, ledger)
    if isinstance(result, Comparison) and isinstance(items, VerdictItems):
        return with_labels_since(items.logs, entry, result, items.match.both)
    return result


def entry_part(
    entry: Entry, result: Result, items: VerdictItems | str | None, *, with_next_step: bool = True
) -> Part:
    """`items` are a verdict's, or else the reason why they cannot be read."""
    blocks = (
        list(verdict_page.blocks(result, items, with_next_step))
        if isinstance(result, Comparison)
        # The page's heading already names the entry.
        else illustrated(result.model_copy(update={"entry": None}))
    )
    blocks += account.limits(result)
    blocks += account.reproduction(entry, result, items.match.both if isinstance(items, VerdictItems) else [])
    title = f"A plan for {result.task}" if isinstance(result, Registration) else entry.summary
    return Part(entry.id, title, about(entry), blocks)


def about(entry: Entry) -> list[str]:
    marks = ["simulation"] * bool(entry.result.get("simulated")) + ["off plan"] * is_off_plan(entry)
    return [f"{entry.kind} {entry.id}", f"{when(entry.created)} UTC", *marks, *filter(None, [entry.note])]


def run_part(items: RunItems) -> Part:
    run = items.summary
    metric = "mean" if Metric.parse(run.metric).is_mean else run.metric
    units, title = Units.of(run.bounds_of(metric)), "Mean" if metric == "mean" else metric
    tiles = [
        tile(title, units.score(e), f"{100 * e.level:g}% interval") for e in [run.metrics.get(metric)] if e
    ]
    done = (
        "Replied" if run.is_ungraded else "Scored" if "pairwise" not in run.graded_by else "Scored or replied"
    )
    tiles.append(tile(done, f"{run.scored:,}/{run.total:,}", f"samples of {run.items:,} items"))
    if judged := run.judged:
        tiles.append(
            tile("Judged", f"{judged.judged:,}/{judged.total:,}", f"pairs, against {judged.against}")
        )
    blocks: list[Block] = [
        Tiles(tiles),
        *figures.run_measures(run),
        *figures.pass_at_k(items.pass_curves),
        Facts([*scores(run), *details(run), *account.provenance([items.run])]),
    ]
    words = [f"run {run.id}", f"{when(run.created)} UTC", *["simulation"] * run.simulated]
    return Part(run.id, heading(run), words, blocks)


def chapter(entry: Entry, ledger: Sequence[Entry], items: VerdictItems | str | None) -> Part:
    """An entry's page, with examples in place of the viewer's list of items."""
    part = entry_part(entry, standing(entry, ledger, items), items)
    shown = examples(items.listing()) if isinstance(items, VerdictItems) else ()
    return replace(part, blocks=[*part.blocks, *shown])


def plot_files(part: Part) -> dict[str, Figure]:
    """A file name for each of a part's figures."""

    def slug(text: str) -> str:
        return "-".join(re.findall("[a-z0-9]+", text.lower()))[:60]

    figures = enumerate(figures_in(part.blocks), 1)
    return {f"{slug(part.id)}-{number}-{slug(figure.title)}.svg": figure for number, figure in figures}
