"""The plots of a verdict and of a run, and the parts that other plots share."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from harness.analysis.compare.result import Comparison, Finding
from harness.analysis.curves import Curve
from harness.analysis.filters import ItemFilter
from harness.analysis.result import rescale
from harness.analysis.summary import RunSummary
from harness.analysis.units import AMOUNT, RATE, Units, count
from harness.render.blocks import Figure, Linked
from harness.render.plots import Axis, Chart, Forest, Interval, PlotLine
from harness.render.present.comparison import TONES
from harness.stats import Estimate

_WINS = Axis("pairs won, a tie counting half", percent=True)


def difference(finding: Finding, margin: float | None, kind: str | None = None) -> list[Figure]:
    """The tested figure, with what each check makes of it. Preferences and grades never share an axis."""
    if (tested := finding.difference) is None:
        return []
    length, failures, corrected = finding.length, finding.failures, finding.is_corrected
    formatting = finding.formatting if finding.formatting and finding.formatting.more else None
    graded = {
        "Raw" if length or finding.labels or failures or corrected else "Difference": finding.raw_difference,
        "Length-controlled": length and length.difference,
        "Less what padding gains": length and length.rejudged,
        "At equal formatting": formatting and not formatting.rejudged and formatting.difference,
        "In plain text": formatting and formatting.rejudged,
    }
    settled: dict[str, object] = {
        Linked("Label-corrected", ItemFilter(label="any", kind=kind)): corrected and tested,
        Linked("Failures at worst", ItemFilter(only="failed", kind=kind)): failures and failures.pessimistic,
        Linked("Failures at best", ItemFilter(only="failed", kind=kind)): failures and failures.optimistic,
    }
    units, main = Units.of(finding.bounds), "Label-corrected" if corrected else next(iter(graded))

    def forest(estimates: Mapping[str, object], are_wins: bool, band: float | None) -> Forest:
        rows = []
        for name, estimate in estimates.items():
            if isinstance(estimate, Estimate):
                shown = rescale(estimate, 0.5, 0.5) if are_wins else estimate
                text = RATE.score(shown) if are_wins else units.difference(shown)
                note = "little overlap" * bool(name == "Length-controlled" and length and length.extrapolated)
                if estimate.level != tested.level:
                    note = f"{100 * estimate.level:.4g}%, on {estimate.n:,}"
                rows.append(
                    Interval(name, shown, text, TONES[finding.verdict] if name == main else "plain", note)
                )
        return (
            Forest(rows, _WINS, 0.5, band and band / 2)
            if are_wins
            else Forest(rows, gap_axis(units), 0, band)
        )

    caption = f"{100 * tested.level:g}% intervals, on {count(tested.n, 'item')}."
    title = kind and f"{kind.capitalize()} items on their own"
    if finding.by_preference:
        wins, grades = forest(settled, True, None), forest(graded, False, None)
        return [
            Figure(title or "The candidate's win rate, by people's preferences", caption, wins),
            Figure(
                "Candidate minus baseline, in grades",
                "Before labels. The verdict does not rest on these.",
                grades,
            ),
        ]
    title = title or ("The candidate's win rate" if finding.win_rate else "Candidate minus baseline")
    caption += " The band is the margin." * bool(margin)
    return [Figure(title, caption, forest(graded | settled, bool(finding.win_rate), margin))]


def gap_axis(units: Units) -> Axis:
    return Axis("difference" + " in points" * units.percent, units.percent, signed=True)


def measures(result: Comparison) -> list[Figure]:
    """Those of one range share an axis. What replies took is drawn as a share of the baseline's."""
    by_range, took = defaultdict(list), []
    for name, each in result.measures.items() if len(result.measures) > 1 else ():
        label, tone = Linked(name, ItemFilter(measure=name)), TONES[each.verdict]
        note = each.verdict + (f", guard {each.guard.outcome}" if each.guard else "")
        if each.lower_is_better and each.relative:
            took.append(Interval(label, each.relative, AMOUNT.change(None, each.relative), tone, note))
        is_wins = each.primary and (result.win_rate or result.by_preference)
        if each.difference and not (each.lower_is_better or is_wins):
            text = Units.of(each.bounds).difference(each.difference)
            by_range[each.bounds or name].append(Interval(label, each.difference, text, tone, note))
    caption = "Each interval holds alone. A verdict allows for the number of measures."
    figures = [
        Figure("Difference by measure", caption, Forest(rows, gap_axis(Units(key == (0, 1))), 0))
        for key, rows in by_range.items()
    ]
    if took:
        axis = Axis("change in per cent", percent=True, signed=True)
        figures.append(Figure("What the replies took", "Lower is better.", Forest(took, axis, 0)))
    if cost := result.measures.get("cost"):
        sides = (result.baseline, cost.baseline), (result.candidate, cost.candidate)
        priced = [(Linked(side.name, ItemFilter(measure="cost")), own, side.score) for side, own in sides]
        quality = "raw " * result.is_corrected + (
            "win rate" if result.win_rate else next(iter(result.measures))
        )
        figures += against_cost(priced, Axis(quality, Units.of(result.bounds).percent))
    return figures


def run_measures(run: RunSummary) -> list[Figure]:
    by_range = defaultdict(list)
    for name, mean in run.measures.items() if len(run.measures) > 1 else ():
        if mean:
            bounds, label = run.measure_bounds[name], Linked(name, ItemFilter(measure=name))
            by_range[bounds or name].append(Interval(label, mean, Units.of(bounds).score(mean), "neutral"))
    return [
        Figure("Score by measure", "Each interval holds alone.", Forest(rows, Axis("mean", key == (0, 1))))
        for key, rows in by_range.items()
    ]


def against_cost(
    systems: Iterable[tuple[str, Estimate | None, Estimate | None]], quality: Axis
) -> list[Figure]:
    """Each system comes as its name, the cost of a reply and its score."""
    priced = [(name, cost.value, score) for name, cost, score in systems if cost and score]
    costs = [cost for _, cost, _ in priced]
    if len(priced) < 2:
        return []
    # Prices differ by orders of magnitude, and a plain axis would leave all but the dearest in one spot.
    log = min(costs) > 0 and max(costs) > 30 * min(costs)
    x = Axis("cost of 1 item", include=[0])
    if log:
        powers = range(math.floor(math.log10(min(costs))), math.ceil(math.log10(max(costs))) + 1)
        ticks = [(power, f"{10.0**power:.{max(0, -power)}f}") for power in powers]
        x = Axis("cost of 1 item, on a log scale", include=[powers[0], powers[-1]], ticks=ticks)
    points = [
        PlotLine(name, [(at, score.value)], [(at, score.low, score.high)], line=False, titles=[name])
        for name, cost, score in priced
        for at in [math.log10(cost) if log else cost]
    ]
    caption = "Higher and further left is better. A system whose cost is unknown is left out."
    return [Figure("Quality against cost", caption, Chart(points, x, quality, numbered=True))]


def _series(name: str, curve: Curve, *, log: bool, line: bool = True) -> PlotLine:
    placed = [(math.log2(x) if log else x, estimate) for x, estimate in curve]
    return PlotLine(
        name, [(x, e.value) for x, e in placed], [(x, e.low, e.high) for x, e in placed], line=line
    )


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
        series.append(PlotLine("fitted", [(math.log2(x), rate) for x, rate in fitted if x > 0], dots=False))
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
