"""Does a judge rank systems as people do? It can do that well and still agree poorly on single items."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations, permutations
from statistics import fmean

from harness import stats
from harness.analysis.audit.cases import JudgedCase
from harness.analysis.audit.result import SystemOrder
from harness.analysis.pooling import gap_between
from harness.analysis.result import side, sign

Values = Mapping[str, tuple[str, float]]
"""One system's, by item: the item's cluster, and its label or the judge's grade."""


def system_order(labelled: Sequence[JudgedCase], level: float) -> SystemOrder | None:
    """On the labelled cases that the judge answered. None unless they cover two or more systems."""
    people: dict[str, dict[str, tuple[str, float]]] = defaultdict(dict)
    judged: dict[str, dict[str, tuple[str, float]]] = defaultdict(dict)
    for each in labelled:
        case = each.case
        if case.system and case.label is not None and each.pick is not None:
            values = [answer.value for answer in each.answers if answer.value is not None]
            people[case.system][case.id] = case.cluster, case.label
            judged[case.system][case.id] = case.cluster, fmean(values) if values else each.pick
    if len(people) < 2:
        return None
    means = [{name: fmean(x for _, x in own.values()) for name, own in by.items()} for by in (people, judged)]
    order = sorted(people, key=lambda name: -means[0][name])
    couples = list(combinations(order, 2))
    signs = [[sign(mean[a] - mean[b]) for a, b in couples] for mean in means]
    untied = (sum(map(abs, signs[0])) * sum(map(abs, signs[1]))) ** 0.5
    clear = [(a, b) for a, b in permutations(order, 2) if _winner(people[a], people[b], level) > 0]
    views = [(a, b, _winner(judged[a], judged[b], level)) for a, b in clear]
    return SystemOrder(
        by_people=order,
        by_judge=sorted(order, key=lambda name: -means[1][name]),
        tau=sum(x * y for x, y in zip(*signs, strict=True)) / untied if untied else None,
        clear=len(clear),
        found=sum(view == 1 for *_, view in views),
        reversed=[(a, b) for a, b, view in views if view == -1],
    )


def _winner(first: Values, second: Values, level: float) -> int:
    """1 or -1 if a t test separates them: a paired one, if they share most of their items."""
    shared = [id for id in first if id in second]
    if 2 * len(shared) > max(len(first), len(second)):
        gaps = [first[id][1] - second[id][1] for id in shared]
        groups = [first[id][0] for id in shared]
        return side(stats.difference(gaps, clusters=groups, level=level, method="t").difference)
    after, before = (
        stats.mean([x for _, x in own.values()], clusters=[c for c, _ in own.values()], level=level)
        for own in (first, second)
    )
    return side(gap_between(before, after, independent=True))
