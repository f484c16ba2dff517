"""The plots of a judge audit."""

from collections.abc import Iterator
from dataclasses import replace

from harness.analysis.audit.result import Audit, JudgeAudit
from harness.analysis.filters import ItemFilter
from harness.analysis.units import PLAIN, RATE, count
from harness.render.blocks import Block, Columns, Figure, Heading
from harness.render.figures import length_chart
from harness.render.plots import Axis, Bars, Chart, Forest, Interval, Matrix, PlotLine
from harness.render.present.audit import short_names


def accuracies(audit: Audit) -> list[Block]:
    names = short_names(audit)
    rows = [
        Interval(names[j.name], j.accuracy, RATE.score(j.accuracy), "neutral")
        for j in audit.judges
        if j.accuracy
    ]
    caption = "On all the labels."
    if any(judge.tried and judge.tried.is_tuned for judge in audit.judges):
        caption += " That flatters a judge that was tuned on the open part."
    plot = Forest(rows, Axis("accuracy", percent=True))
    return [Figure("Accuracy against the labels", caption, plot)] if len(rows) > 1 else []


def by_judge(audit: Audit) -> Iterator[Block]:
    for judge in audit.judges:
        if figures := list(_figures(judge, audit.kind == "pairs")):
            yield Heading(f"Plots of {judge.name}")
            yield from (Columns([[f] for f in figures[n : n + 2]]) for n in range(0, len(figures), 2))


def _confusion(judge: JudgeAudit, pairs: bool) -> Iterator[Figure]:
    """Of the open part, so that each cell counts the cases that it lists. An older entry has no parts."""
    if not (matrix := judge.open.confusion if judge.open else judge.confusion):
        return
    plot = Matrix([f"label: {name}" for name in matrix.labels], matrix.judged, matrix.counts)
    caption = "Each column is what the judge said."
    if judge.open:
        opens = [
            [ItemFilter(judge=judge.name, label=label, pick=pick) for pick in matrix.judged]
            for label in matrix.labels
        ]
        plot = replace(plot, opens=opens)
        cases = count(judge.open.labelled, "labelled pair" if pairs else "labelled sample")
        caption = f"The {cases} of the open part. {caption}"
        caption += " Its two orders count together, and a flip is a tie." if judge.slots else ""
    if judge.gives_grades:
        caption += " A grade in the upper half of its range counts as a pass."
    yield Figure("Confusion matrix", caption, plot)


def _figures(judge: JudgeAudit, pairs: bool) -> Iterator[Figure]:
    if slots := judge.slots:
        bars = Bars([("First slot", slots.first), ("Second slot", slots.second), ("Tie", slots.tie)])
        share = f"The first slot took {RATE.score(judge.first_slot)} of picks. " * bool(judge.first_slot)
        yield Figure("Wins by slot", f"{share}A fair judge splits them evenly.", bars)
    yield from _confusion(judge, pairs)
    if judge.length_bins:
        bins = [(each.length, each.rate) for each in judge.length_bins]
        chart = length_chart(bins, [(point.length, point.rate) for point in judge.length_curve], pairs=pairs)
        if not pairs and (judge.gives_grades or judge.ranking):
            y = Axis("mean grade, from 0 to 1", include=(0, 1))
            yield Figure("Mean grade against length", "", replace(chart, y=y))
        else:
            yield Figure("Wins against length ratio" if pairs else "Passes against length", "", chart)
    if ranking := judge.ranking:
        points = list(zip(ranking.roc.false_positive_rates, ranking.roc.true_positive_rates, strict=True))
        x, y = (Axis(f"{kind} positive rate", percent=True, include=(0, 1)) for kind in ("false", "true"))
        chart = Chart([PlotLine("ROC", points, dots=False)], x, y, [(0, 0, 1, 1)])
        yield Figure("ROC", f"AUC {PLAIN.score(ranking.auc)}. The dashed line is chance.", chart)
