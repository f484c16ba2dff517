"""The plots of a judge audit."""

from collections.abc import Iterator

from harness.analysis.audit.result import Audit, JudgeAudit
from harness.analysis.units import PLAIN, RATE
from harness.render.blocks import Block, Columns, Figure, Heading
from harness.render.figures import length_chart
from harness.render.plots import Axis, Bars, Chart, Forest, Interval, Matrix, Series


def accuracies(audit: Audit) -> list[Block]:
    rows = [
        Interval(j.name, j.accuracy, RATE.score(j.accuracy), "neutral") for j in audit.judges if j.accuracy
    ]
    plot = Forest(rows, Axis("accuracy", percent=True))
    return [Figure("Accuracy against the labels", "", plot)] if len(rows) > 1 else []


def by_judge(audit: Audit) -> Iterator[Block]:
    for judge in audit.judges:
        if figures := list(_figures(judge, audit.kind == "pairs")):
            yield Heading(f"Plots of {judge.name}")
            yield from (Columns([[f] for f in figures[n : n + 2]]) for n in range(0, len(figures), 2))


def _figures(judge: JudgeAudit, pairs: bool) -> Iterator[Figure]:
    if slots := judge.slots:
        bars = Bars([("First slot", slots.first), ("Second slot", slots.second), ("Tie", slots.tie)])
        share = f"The first slot took {RATE.score(judge.first_slot)} of picks. " * bool(judge.first_slot)
        yield Figure("Wins by slot", f"{share}A fair judge splits them evenly.", bars)
    if matrix := judge.confusion:
        plot = Matrix([f"label: {name}" for name in matrix.labels], matrix.judged, matrix.counts)
        yield Figure("Confusion matrix", "Each column is what the judge said.", plot)
    if judge.length_bins:
        bins = [(each.length, each.rate) for each in judge.length_bins]
        chart = length_chart(bins, [(point.length, point.rate) for point in judge.length_curve], pairs=pairs)
        yield Figure("Wins against length ratio" if pairs else "Passes against length", "", chart)
    if ranking := judge.ranking:
        points = list(zip(ranking.roc.false_positive_rates, ranking.roc.true_positive_rates, strict=True))
        x, y = (Axis(f"{kind} positive rate", percent=True, include=(0, 1)) for kind in ("false", "true"))
        chart = Chart([Series("ROC", points, dots=False)], x, y, [(0, 0, 1, 1)])
        yield Figure("ROC", f"AUC {PLAIN.score(ranking.auc)}. The dashed line is chance.", chart)
