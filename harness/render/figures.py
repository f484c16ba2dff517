"""Which plots each kind of result has."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import singledispatch

from harness.analysis.compare.result import Finding
from harness.analysis.curves import Curve
from harness.analysis.diagnose.result import Checkpoints, Diagnosis, Slices
from harness.analysis.leaderboard.result import Leaderboard
from harness.analysis.result import Result, rescale
from harness.analysis.units import RATE, Units, count
from harness.render.blocks import Block, Columns, Figure
from harness.render.plots import Axis, Chart, Forest, Interval, Series
from harness.render.present.comparison import TONES
from harness.stats import Estimate

_MOST_SLICES = 24


@singledispatch
def plots(result: Result) -> list[Block]:
    """The plots that need nothing but the result."""
    return []


def difference(finding: Finding, margin: float | None, title: str = "") -> list[Figure]:
    """The tested figure, with what each check makes of it."""
    if (tested := finding.difference) is None:
        return []
    length, labels, failures = finding.length, finding.labels, finding.failures
    formatting = finding.formatting if finding.formatting and finding.formatting.more else None
    corrected = finding.is_corrected
    candidates = {
        "Raw" if length or labels or failures or corrected else "Difference": finding.raw_difference,
        "Length-controlled": length and length.difference,
        "Less what padding gains": length and length.rejudged,
        "At equal formatting": formatting and not formatting.rejudged and formatting.difference,
        "In plain text": formatting and formatting.rejudged,
        "Label-corrected": corrected and tested,
        "Failures at worst": failures and failures.pessimistic,
        "Failures at best": failures and failures.optimistic,
    }
    units, rows = Units.of(finding.bounds), []
    main = "Label-corrected" if corrected else next(iter(candidates))
    for name, estimate in candidates.items():
        if isinstance(estimate, Estimate):
            shown = rescale(estimate, 0.5, 0.5) if finding.win_rate else estimate
            text = RATE.score(shown) if finding.win_rate else units.difference(shown)
            note = "little overlap" if name == "Length-controlled" and length and length.extrapolated else ""
            if estimate.level != tested.level:
                note = f"{100 * estimate.level:.4g}%, on {estimate.n:,}"
            rows.append(
                Interval(name, shown, text, TONES[finding.verdict] if name == main else "plain", note)
            )
    caption = f"{100 * tested.level:g}% intervals, on {count(tested.n, 'item')}."
    caption += " The band is the margin." * bool(margin)
    if finding.win_rate:
        plot = Forest(rows, Axis("pairs won, a tie counting half", percent=True), 0.5, margin and margin / 2)
        return [Figure(title or "The candidate's win rate", caption, plot)]
    return [Figure(title or "Candidate minus baseline", caption, Forest(rows, _gap_axis(units), 0, margin))]


def _gap_axis(units: Units) -> Axis:
    return Axis("difference" + " in points" * units.percent, units.percent, signed=True)


def forest(found: Slices, win_rate: bool = False) -> list[Figure]:
    """With `win_rate`, differences are drawn as the candidate's share of wins."""
    units, compared = Units.of(found.bounds), len(found.systems) == 2

    def row(label: str, estimate: Estimate, tone: str, note: str) -> Interval:
        shown = rescale(estimate, 0.5, 0.5) if win_rate else estimate
        text = units.difference(shown) if compared and not win_rate else units.score(shown)
        return Interval(label, shown, text, tone, note)

    usable = [(each, each.estimate) for each in found.slices if each.estimate]
    if not usable or not found.overall:
        return []
    first = sorted(
        range(len(usable)), key=lambda n: (not usable[n][0].differs_from_rest, -usable[n][0].items)
    )
    rows = [row("All items", found.overall, "neutral", f"n = {found.overall.n:,}")]
    for each, estimate in (usable[n] for n in sorted(first[:_MOST_SLICES])):
        note = f"n = {estimate.n:,}" + ", unlike the rest" * each.differs_from_rest
        tone = "caution" if each.differs_from_rest else "plain"
        rows.append(row(f"{each.field}: {each.value}", estimate, tone, note))
    caption = (
        "Raw figures. The intervals are not widened for the number of slices, so one may stand apart by chance. "
        "A slice is marked as unlike the rest only after allowing for that."
    )
    if len(usable) > _MOST_SLICES:
        caption += f" Shown: {_MOST_SLICES} of {len(usable):,}, the marked and the largest."
    if win_rate:
        return [Figure("Win rate by slice", caption, Forest(rows, Axis("pairs won", percent=True), 0.5))]
    if compared:
        return [Figure("Difference by slice", caption, Forest(rows, _gap_axis(units), 0))]
    return [
        Figure("Score by slice", caption, Forest(rows, Axis("score", units.percent), found.overall.value))
    ]


def _series(name: str, curve: Curve, *, log: bool, line: bool = True) -> Series:
    placed = [(math.log2(x) if log else x, estimate) for x, estimate in curve]
    return Series(name, [(x, e.value) for x, e in placed], [(x, e.low, e.high) for x, e in placed], line=line)


def _log_axis(title: str, values: Iterable[float], unit: str = "") -> Axis:
    logs = [math.log2(value) for value in values]
    low, high = math.floor(min(logs)), math.ceil(max(logs))
    step = max(1, math.ceil((high - low) / 5))
    ticks = [
        (n, f"{2**n:,}{unit}" if n >= 0 else f"1/{2**-n}{unit}")
        for n in range(low, high + 1)
        if n % step == 0
    ]
    return Axis(title, include=(low, high), ticks=ticks)


def length_chart(bins: Curve, fitted: Sequence[tuple[float, float]] = (), *, pairs: bool = True) -> Chart:
    """A rate against length: the ratio of two answers' lengths, or one answer's characters."""
    series = [_series("observed", [(x, rate) for x, rate in bins if x > 0], log=True, line=not fitted)]
    if fitted:
        series.append(Series("fitted", [(math.log2(x), rate) for x, rate in fitted if x > 0], dots=False))
    lengths = [2**x for each in series for x, _ in each.points]
    if not pairs:
        return Chart(series, _log_axis("characters", lengths or [1]), Axis("passed", True, include=(0, 1)))
    x = _log_axis("candidate's length over baseline's", [1, *lengths], "×")
    guides = [(0, 0, 0, 1), (x.include[0], 0.5, x.include[1], 0.5)]
    return Chart(series, x, Axis("won by the candidate", True, include=(0, 1)), guides)


def wins_by_length(curve: Curve) -> list[Figure]:
    caption = "Pairs in bins of like size. The dashed lines cross at equal length and even odds."
    return [Figure("Wins against length ratio", caption, length_chart(curve))] if curve else []


def pass_at_k(curves: Mapping[str, Curve]) -> list[Figure]:
    if not (ks := [k for curve in curves.values() for k, _ in curve]):
        return []
    log = max(ks) > 10
    x = _log_axis("k", ks) if log else Axis("k", ticks=[(k, f"{k:g}") for k in sorted(set(ks))])
    series = [_series(name, curve, log=log) for name, curve in curves.items()]
    caption = "pass@k is the chance that any of k samples passes, and pass^k that all k do."
    if len({estimate.n for curve in curves.values() for _, estimate in curve}) > 1:
        caption += " An item with fewer than k scored samples is left out at that k."
    return [Figure("pass@k", caption, Chart(series, x, Axis("items", True, include=(0, 1))))]


@plots.register
def _(result: Leaderboard) -> list[Block]:
    units = {"scores": Units.of(result.bounds), "win_rates": RATE, "votes": Units(percent=False)}[
        result.basis
    ]
    rows = [
        Interval(row.name, row.score, "50% by definition", "plain", _rank(*row.rank))
        if result.basis == "win_rates" and row.name == result.baseline
        else Interval(row.name, row.score, units.score(row.score), "neutral", _rank(*row.rank))
        for row in result.leaderboard
        if row.score
    ]
    title = {"scores": "score", "win_rates": "raw win rate", "votes": "rating in log odds"}[result.basis]
    title = result.rule.metric if result.signature else title
    plot = Forest(rows, Axis(title, units.percent), 0.5 if result.basis == "win_rates" else None)
    caption = (
        "A range of ranks comes from the corrected tests of pairs, not from the overlap of these intervals."
    )
    return [Figure("Leaderboard", caption, plot), *_against_cost(result, plot.axis)] if rows else []


def _against_cost(result: Leaderboard, quality: Axis) -> list[Figure]:
    priced = [(row.name, row.cost.value, row.score) for row in result.leaderboard if row.cost and row.score]
    points = [
        Series(name, [(cost, score.value)], [(cost, score.low, score.high)], line=False)
        for name, cost, score in priced
    ]
    plot = Chart(points, Axis("cost of 1 item", include=[0]), quality)
    caption = "Higher and further left is better. A system whose cost is unknown is left out."
    return [Figure("Quality against cost", caption, plot)] if len(points) > 1 else []


def _rank(best: int, worst: int) -> str:
    return f"rank {best}" if best == worst else f"rank {best}–{worst}"


@plots.register
def _(result: Diagnosis) -> list[Block]:
    if result.slices:
        return [*forest(result.slices)]
    if result.checkpoints:
        return [Columns([[figure] for figure in _checkpoints(result.checkpoints)])]
    if result.context:
        units = Units.of(result.context.bounds)
        rows = [
            Interval(
                v.name, v.difference, units.difference(v.difference), "caution" if v.differs else "plain"
            )
            for v in result.context.variants
            if v.difference
        ]
        caption = f"Each wording's score minus that of {result.context.reference}."
        return [Figure("Difference by wording", caption, Forest(rows, _gap_axis(units), 0))] if rows else []
    return []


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
            Series(name, list(points.items()), dots=False),
            Series(f"{mark}: {best.name}", [(at, getattr(best, name))], line=False),
        ]
        yield Figure(f"{name.capitalize()} by checkpoint", "", Chart(series, x, Axis(name)))
