"""`macro:COLUMN`: the mean score, with each value of a column weighing equally."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from harness.analysis.corpus.base import Cells, Corpus
from harness.analysis.metrics import Case, Metric
from harness.analysis.units import count
from harness.errors import InputError, unknown
from harness.records import Item
from harness.stats.corpus import CorpusStatistic, MacroMean
from harness.stats.inputs import encode
from harness.store.runs import Run


class Macro(Corpus):
    def __init__(self, metric: Metric, runs: Sequence[Run], fill: bool) -> None:
        super().__init__(metric, runs, fill)
        groups = self.by_item(partial(group_of, column=metric.detail))
        self._group = groups[0]
        if lacking := self.first_lacking(self._group):
            raise no_group(*lacking, metric)
        for id in (id for id, group in groups[-1].items() if group != self._group[id]):
            raise InputError(
                f'Item "{id}" has the {metric.detail} "{self._group[id]}" in {runs[0].name}, but '
                f'"{groups[-1][id]}" in {runs[-1].name}. Give it the same in both.'
            )

    def mean(self, values: ArrayLike, ids: Sequence[str]) -> MacroMean:
        return MacroMean(np.array(values, float), encode([self._group[id] for id in ids], "groups")[0])

    def figure(self, side: int, cells: Cells, case: Case = "found") -> CorpusStatistic:
        return self.mean([cell.under(case) for cell in cells.values()], list(cells))

    def signature(self, ids: Sequence[str]) -> str:
        sizes = Counter(self._group[id] for id in ids).values()
        least, most, unscored = min(sizes), max(sizes), len(set(self._group.values())) - len(sizes)
        each = f"{least:,} to " * (least < most) + count(most, "item")
        text = f"{count(len(sizes), 'group')} of {each}, weighing equally"
        return text + f"; {unscored:,} more without any score" * bool(unscored)


def _columns(item: Item[Any]) -> dict[str, Any]:
    fields = {"cluster": item.cluster, "target": next(iter(item.targets), None), "scorer": item.scorer}
    return {name: value for name, value in fields.items() if value} | dict(item.metadata)


def group_of(item: Item[Any], column: str) -> str | None:
    columns = _columns(item)
    alike = (name for name in columns if str(name).casefold() == column.casefold())
    value = columns.get(column if column in columns else next(alike, column))
    return None if value is None else str(value).strip() or None


def no_group(place: str, item: Item[Any], metric: Metric) -> InputError:
    columns = [str(name) for name in _columns(item)]
    if metric.detail.casefold() in map(str.casefold, columns):
        return InputError(f'{place}: "{metric.detail}" is empty, and {metric.name} needs it. Fill it in.')
    remedy = "" if columns else f" Add it to every item, for {metric.name}."
    return InputError(f"{place}: {unknown('column', metric.detail, columns)}{remedy}")
