"""Which metric applies to some runs, and whether it can."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, repeat
from typing import Any

from harness.analysis.corpus.base import Corpus, no_target
from harness.analysis.corpus.classes import Classes, answers_of
from harness.analysis.corpus.macro import Macro, group_of, no_group
from harness.analysis.corpus.translation import Translation
from harness.analysis.metrics import Metric
from harness.errors import InputError
from harness.records import Item, Source
from harness.scorers.translation import OVERLAPS, options_in, overlap, spelt
from harness.store.logged_items import targets_of
from harness.store.measures import MeasureKey
from harness.store.runs import Run


def corpus_of(metric: Metric, runs: Sequence[Run], fill: bool = False) -> Corpus | None:
    """None for a metric that is a mean of one value for each item."""
    if metric.is_mean:
        return None
    for run in runs:
        if run.header.sequential:
            raise InputError(
                f"{metric.name} has no valid interval for {run.name}, which could stop early. "
                "Run it without --stop-early; its replies are reused."
            )
        by_rule = run.bounds() == (0, 1) and all(item.kind == "rule" for item in run.items.values())
        if metric.kind == "macro-f1" and not by_rule:
            raise InputError(
                f"macro-f1 needs a scorer that gives 1 for the right class, and {run.name} was graded otherwise. "
                "Grade it with `harness score --scorer`."
            )
    return (Translation if metric.reads_replies else Macro if metric.kind == "macro" else Classes)(
        metric, runs, fill
    )


def metric_for(asked: str, runs: Iterable[Run], measures: Iterable[MeasureKey | None] = ()) -> Metric:
    """The metric asked for, as the runs' scorers on a measure complete it."""
    graders = [
        [declared.grader] if key and (declared := run.header.measures.get(key.grader)) else run.header.scorers
        for run, key in zip(runs, chain(measures, repeat(None)), strict=False)
    ]
    return implied(Metric.parse(asked), graders)


def implied(asked: Metric, scorers: Iterable[Sequence[Source]]) -> Metric:
    """A mean of sentences' BLEU is not BLEU, so that scorer brings its metric and its options. So does chrF.

    `scorers` holds those of each run.
    """
    names = {
        spelt(name, own[0].definition.get("options", {}))
        for own in scorers
        if len({source.definition.get("builtin") for source in own}) == 1
        and (name := own[0].definition.get("builtin")) in OVERLAPS
        and (asked.name in ("mean", name) or asked.kind == "macro")
    }
    if names and asked.kind == "macro":
        raise InputError(
            f"{asked.name} would average sentences' scores, which is not {min(names)}. "
            f"Run each {asked.detail} on its own, or leave out --metric."
        )
    if len(names) > 1:
        raise InputError(
            f"The runs were scored by {' and by '.join(sorted(names))}. "
            f"Choose one for them all, as in --metric {max(names, key=len)}."
        )
    return Metric.parse(names.pop()) if names else asked


def check_items(metric: Metric, items: Iterable[Item[Any]], place: Callable[[int], str]) -> None:
    """Refuse items on which the metric could not be computed, whatever the replies."""
    if metric.reads_replies:
        overlap(metric.kind, options_in(metric.name), ())
    for index, item in enumerate(() if metric.is_mean else items):
        if metric.kind == "macro":
            if group_of(item, metric.detail) is None:
                raise no_group(place(index), item, metric)
        elif not targets_of(item):
            raise no_target(place(index), metric)
        elif metric.kind == "macro-f1":
            try:
                answers_of(item)
            except InputError as error:
                raise InputError(f"{place(index)}: {error}") from None
