"""The plots of a diagnosis, whose slices a verdict shows too."""

import math
from collections.abc import Iterator, Sequence

from harness.analysis.diagnose.result import Checkpoints, Diagnosis, Slice, Slices, Variants
from harness.analysis.filters import ItemFilter
from harness.analysis.result import rescale
from harness.analysis.units import Units, count
from harness.render.blocks import Block, Columns, Figure, Linked, Rest
from harness.render.figures import gap_axis
from harness.render.plots import Axis, Chart, Forest, Interval, PlotLine
from harness.render.present.diagnosis import foremost, slice_name, variant_name
from harness.stats import Estimate

_MOST_SLICES = 24


def plots(result: Diagnosis) -> list[Block]:
    if result.slices:
        return forest(result.slices)
    if result.checkpoints:
        return [Columns([[figure] for figure in _checkpoints(result.checkpoints)])]
    return _wordings(result.context) if result.context else []


def forest(found: Slices, win_rate: bool = False) -> list[Block]:
    """With `win_rate`, differences are drawn as the candidate's share of wins."""
    units, compared, overall = Units.of(found.bounds), len(found.systems) == 2, found.overall
    if not overall or not (usable := [each for each in found.slices if each.estimate]):
        return []
    if win_rate:
        title, axis, reference = "Win rate", Axis("pairs won", percent=True), 0.5
    elif compared:
        title, axis, reference = "Difference", gap_axis(units), 0
    else:
        title, axis, reference = "Score", Axis("score", units.percent), overall.value

    def row(label: str, estimate: Estimate, items: int, tone: str, note: str = "") -> Interval:
        shown = rescale(estimate, 0.5, 0.5) if win_rate else estimate
        text = units.difference(shown) if compared and not win_rate else units.score(shown)
        size = f"n = {estimate.n:,}" + f" of {items:,}" * (items != estimate.n)
        return Interval(label, shown, text, tone, size + note)

    def plot(slices: Sequence[Slice]) -> Forest:
        rows = [row(Linked("All items", ItemFilter()), overall, found.items, "neutral")]
        for each in slices:
            marked = ("caution", ", unlike the rest") if each.differs_from_rest else ("plain", "")
            rows.append(row(slice_name(each), each.estimate or overall, each.items, *marked))
        return Forest(rows, axis, reference)

    caption = (
        "Raw figures. The intervals are not widened for the number of slices, so one may stand apart by chance. "
        "A slice is marked as unlike the rest only after allowing for that."
    )
    first, others = foremost(usable, _MOST_SLICES)
    if not others:
        return [Figure(f"{title} by slice", caption, plot(first))]
    caption += f" These are the worst and the marked of {len(usable):,}, the worst first."
    rest = Figure(f"{title} in the other slices", "", plot(others))
    return [Figure(f"{title} by slice", caption, plot(first)), Rest(count(len(others), "more slice"), [rest])]


def _wordings(found: Variants) -> list[Block]:
    units = Units.of(found.bounds)
    rows = [
        Interval(
            variant_name(each.name, found.reference, found.field),
            each.difference,
            units.difference(each.difference),
            "caution" if each.differs else "plain",
        )
        for each in found.variants
        if each.difference
    ]
    caption = f"Each wording's score minus that of {found.reference}."
    return [Figure("Difference by wording", caption, Forest(rows, gap_axis(units), 0))] if rows else []


def _checkpoints(found: Checkpoints) -> Iterator[Figure]:
    names = [point.name for point in found.curve]
    ticks = list(enumerate(names))[:: math.ceil(len(names) / 4)]
    x = Axis("checkpoint", include=(0, len(names) - 1), ticks=ticks)
    for name, mark, best in (
        ("loss", "lowest loss", found.lowest_loss),
        ("metric", "selected", found.selected),
    ):
        points = {n: y for n, point in enumerate(found.curve) if (y := getattr(point, name)) is not None}
        at = names.index(best.name)
        series = [
            PlotLine(name, list(points.items()), dots=False),
            PlotLine(f"{mark}: {best.name}", [(at, getattr(best, name))], line=False),
        ]
        yield Figure(f"{name.capitalize()} by checkpoint", "", Chart(series, x, Axis(name)))
