"""A history: the changes, then each series by commit."""

import math
from collections.abc import Callable, Iterator

from harness.analysis.filters import ItemFilter
from harness.analysis.history.result import Change, History, Point, Series
from harness.analysis.units import AMOUNT, Units, count
from harness.render.blocks import Block, Columns, Facts, Figure, Heading, Headline, Linked, Paragraph, Table
from harness.render.plots import Axis, Chart, PlotLine
from harness.render.present.base import SIMULATED_NOTE, present
from harness.render.present.listing import NO_RUNS, short_commit, variations
from harness.render.present.runs import when

_SUBJECT = 50


@present.register
def _(result: History) -> list[Block]:
    if not result.series:
        return [NO_RUNS]
    blocks: list[Block] = [_headline(result)]
    for series in result.series:
        blocks += [Heading(f"{series.system} on {series.task}"), *_plots(series)]
        blocks += [_table(series), Facts(list(_facts(series)))]
        blocks += [Paragraph(reason.message) for reason in series.reasons]
    if any(series.simulated for series in result.series):
        blocks.append(SIMULATED_NOTE)
    if any(len(series.points) > 1 for series in result.series):
        text = (
            "Each interval in a table holds alone. A mark allows for all the runs and measures: a series that never "
            f"changed gets one at most {100 * (1 - result.level):g}% of the time. A small change can go unmarked."
        )
        blocks.append(Paragraph(text, quiet=True))
    return blocks


def _headline(result: History) -> Headline:
    changes = [(series, change) for series in result.series for change in series.changes]
    runs = count(sum(len(series.points) for series in result.series), "run")
    if changes:
        # Of several at one point, a loss comes first, and then the primary measure.
        series, last = max(
            changes, key=lambda each: (each[0].points[each[1].point].created, each[1].verdict == "worse")
        )
        whose = f" of {series.system} on {series.task}" * (len(result.series) > 1)
        text = f"{last.measure}{whose} got {last.verdict} {_where(series, last)}: "
        text += f"{_units(series, last.measure).difference(last.difference)}."
        text += f" It is the latest of {len(changes)} changes in {runs}." * (len(changes) > 1)
        return Headline("changed", text, "good" if last.verdict == "better" else "bad")
    if any(series.withheld for series in result.series):
        return Headline("withheld", "The scores moved, but no change survives the checks.", "caution")
    if all(len(series.points) == 1 for series in result.series):
        return Headline(
            "no history", "No system has more than one run yet. Run the task again after a change."
        )
    text = f"No change is shown over these {runs}."
    if any(reason.code in ("graders", "pairwise") for series in result.series for reason in series.reasons):
        return Headline("no change found", f"{text} Not all of them could be compared.", "caution")
    return Headline("no change found", text)


def _units(series: Series, measure: str) -> Units:
    return Units.of(series.bounds[measure]) if measure in series.bounds else AMOUNT


def _place(point: Point) -> str:
    """A commit names a point only if nothing was uncommitted."""
    commit = short_commit(point.commit)
    return f"run {point.run}" if not commit or commit.endswith("+") else commit


def _where(series: Series, change: Change) -> str:
    first, last = (_place(series.points[number]) for number in (change.earliest, change.latest))
    if change.gradual:
        return f"between {first} and {last}, perhaps gradually"
    others = f" (or anywhere from {first} to {last})" * (change.earliest < change.latest)
    return f"at {_place(series.points[change.point])}{others}"


def _plots(series: Series) -> list[Block]:
    """Each grader's measure at full width, and what the replies took two by two."""
    figures = {name: figure for name in series.points[0].measures if (figure := _plot(series, name))}
    took = [[figure] for name, figure in figures.items() if name not in series.bounds]
    return [
        *(figure for name, figure in figures.items() if name in series.bounds),
        *(Columns(took[n : n + 2]) for n in range(0, len(took), 2)),
    ]


def _plot(series: Series, measure: str) -> Figure | None:
    known = [(n, point, own) for n, point in enumerate(series.points) if (own := point.measures[measure])]
    if len(known) < 2:
        return None
    units, opens = _units(series, measure), ItemFilter(measure=measure)
    line = PlotLine(
        measure,
        [(n, own.value) for n, _, own in known],
        [(n, own.low, own.high) for n, _, own in known],
        titles=[
            Linked(f"{_place(point)}: {units.score(own)}", opens, run=point.run) for _, point, own in known
        ],
    )
    places = [(n, short_commit(point.commit) or point.run[:7]) for n, point in enumerate(series.points)]
    x = Axis("commit or run", include=(0, len(places) - 1), ticks=places[:: math.ceil(len(places) / 4)])
    low, high = min(own.low for *_, own in known), max(own.high for *_, own in known)
    steps = [(c.point - 0.5, low, c.point - 0.5, high) for c in series.changes if c.measure == measure]
    caption = "A dashed line marks a change that is more than chance." * bool(steps)
    return Figure(f"{measure} by commit", caption, Chart([line], x, Axis(measure, units.percent), steps))


def _table(series: Series) -> Table:
    points = series.points
    withheld = {(change.point, change.measure) for change in series.withheld}

    def remarks(number: int, point: Point) -> str:
        marks = [f"{name} {verdict.upper()}" for name, verdict in point.changed.items()]
        marks += [f"{name} withheld" for name in point.measures if (number, name) in withheld]
        return "; ".join(["<- " + ", ".join(marks)] * bool(marks) + [note.message for note in point.notes])

    def each(text: Callable[[Point], str]) -> list[str]:
        return list(map(text, points))

    left = {
        "commit": each(lambda point: short_commit(point.commit)),
        "run": each(lambda point: Linked(point.run, run=point.run)),
        "started (UTC)": each(lambda point: when(point.created)),
        "system": each(lambda point: point.name) if len({point.name for point in points}) > 1 else [],
        "with": variations(points, [point.name for point in points]) if len(points) > 1 else [],
    }
    figures = [
        (name, [_units(series, name).score(own) if (own := p.measures[name]) else "" for p in points])
        for name in points[0].measures
    ]
    if any(point.scored < point.total for point in points):
        figures.append(("scored", each(lambda point: f"{point.scored:,}/{point.total:,}")))
    named = [(name, cells) for name, cells in left.items() if any(cells)]
    columns = [*named, *figures, ("", [remarks(number, point) for number, point in enumerate(points)])]
    rows = list(zip(*(cells for _, cells in columns), strict=True))
    return Table([name for name, _ in columns], rows, numeric=range(len(named), len(columns) - 1))


def _facts(series: Series) -> Iterator[tuple[str, str]]:
    for change in (*series.changes, *series.withheld):
        units, subject = _units(series, change.measure), series.points[change.point].subject
        text = f"{change.measure} {_where(series, change)}: from {units.value(change.before)} to "
        text += f"{units.value(change.after)}, {units.difference(change.difference)}."
        if change.reason:
            text += f" {change.reason.message[:1].upper()}{change.reason.message[1:]}"
        elif (
            subject
            and not change.gradual
            and _place(series.points[change.point]) == short_commit(change.commit)
        ):
            text += f' "{subject[:_SUBJECT]}{"..." * (len(subject) > _SUBJECT)}"'
        yield change.verdict, text
    if len(series.points) > 1 and "seconds" in series.points[0].measures.keys() - series.bounds.keys():
        yield "seconds", "never marked, since the load on a machine or a service moves a whole run at once"
    if any(short_commit(point.commit).endswith("+") for point in series.points):
        yield "+", "with uncommitted changes"
