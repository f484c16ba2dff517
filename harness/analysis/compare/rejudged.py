"""The difference when the judge is asked again, about replies with a feature taken out.

The pairs are taken in a fixed random order, and looked at after 20, 40, 80 and so on, so that a plain case
costs few calls.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from harness import stats
from harness.analysis.checks.base import Sampled
from harness.analysis.compare.features import LENGTH
from harness.analysis.pair_values import Pair, Pairs
from harness.analysis.pairs import Pairing, outcome
from harness.analysis.result import side
from harness.analysis.sequential import shared_level
from harness.records import PRIMARY, Alteration, digest
from harness.stats import Estimate
from harness.store.draws import reply_pairs
from harness.store.packed import Floats
from harness.store.rejudging import Rejudging, repeats_to_reach

_FIRST_LOOK = 20
_SEEMS = 0.68
"""A level of one standard error, for what only calls for a further check."""
_SPENT_EARLY = 0.2
"""The share of the error rate that all the looks before the last may use."""


@dataclass(frozen=True)
class Rejudged:
    """`difference` is None while judgments are `unasked`. In it, one that `failed` goes against the leader."""

    difference: Estimate | None
    unasked: Sequence[Rejudging] = ()
    failed: Sequence[Rejudging] = ()
    helped: bool = False
    """Whether what was taken out seems to have added to the lead."""


@dataclass
class _Change:
    """What taking the feature out adds to one pair's difference."""

    amount: float = 0.0
    unasked: list[Rejudging] = field(default_factory=list)
    failed: list[Rejudging] = field(default_factory=list)


def can_ask_again(sampled: Sampled) -> bool:
    """It takes a live judge and the replies. One sample's grade says too little of pass@k."""
    pairing = sampled.setting.pairing
    return (
        sampled.rule.metric == "mean"
        and all(judge and not judge.is_recorded for judge in pairing.judges(sampled.kind or "rule"))
        and any(any(reply_pairs(pairing.runs.both, id)) for id in sampled.scored.ids)
    )


def rejudged(
    sampled: Sampled,
    alterations: Sequence[Alteration],
    leader: int,
    mirrored_on: Floats | None = None,
) -> Rejudged:
    """`mirrored_on` holds each scored pair's log ratio of a feature that stays in, for the mirror test."""
    # One order for all, so that a judgment serves every check that needs it.
    order = np.argsort(
        np.fromiter((digest([LENGTH.alteration, id]) for id in sampled.scored.ids), "S12"), stable=True
    )
    pairs = sampled.scored.where(order)
    early = [size for step in range(len(pairs).bit_length()) if (size := _FIRST_LOOK << step) < len(pairs)]
    alpha = 1 - shared_level(sampled.rule.level, len(sampled.order.looks) if sampled.order else 1)
    # The padding probe adds its own noise to a lead that is significant already, so its last look is one-sided.
    last = min(0.5, alpha * (1 - _SPENT_EARLY * bool(early)) * (2 if "lengthened" in alterations else 1))
    span, changes = sampled.span(), list[_Change]()
    for size in (*early, len(pairs)):
        changes += [
            _change(sampled.setting.pairing, pair, alterations)
            for pair in pairs.where(slice(len(changes), size))
        ]
        failed = [each for change in changes for each in change.failed]
        if unasked := [each for change in changes for each in change.unasked]:
            return Rejudged(None, unasked, failed)
        looked = pairs.where(slice(size))
        values = [
            -leader * span if change.failed else before + change.amount
            for before, change in zip(looked.differences.tolist(), changes, strict=True)
        ]
        error = last if size == len(pairs) else alpha * _SPENT_EARLY / len(early) / sampled.setting.among
        found = _mean(
            values, looked, span, 1 - error, None if mirrored_on is None else mirrored_on[order[:size]]
        )
        drops = [before - value for before, value in zip(looked.differences.tolist(), values, strict=True)]
        if size == len(pairs) or side(found) == leader:
            return Rejudged(found, (), failed, side(_mean(drops, looked, span, _SEEMS)) == leader)
        is_gone = size > _FIRST_LOOK and fmean(values) * leader <= 0
        if is_gone and side(_mean(drops, looked, span, 1 - error)) == leader:
            return Rejudged(_mean(values, looked, span, sampled.rule.level), (), failed, helped=True)
    raise AssertionError("the last look returns")


def _mean(
    values: Sequence[float],
    pairs: Pairs,
    span: float,
    level: float,
    mirrored_on: Floats | None = None,
) -> Estimate:
    groups, level = pairs.clusters, min(level, 1 - 1e-12)
    # A change adds to a difference, so these have wider bounds than a score interval could afford.
    reach = max(span, *map(abs, values))
    if mirrored_on is not None:
        return stats.mirror(values, mirrored_on, (-reach, reach), groups, level=level).estimate
    bounds = (-reach, reach) if len(set(values if groups is None else groups)) < 2 else None
    return stats.difference(values, bounds, groups, level=level).difference


def _change(pairing: Pairing, pair: Pair, alterations: Sequence[Alteration]) -> _Change:
    change = _Change()
    if pair.kind == "rubric":
        parts = [part for alteration in alterations for part in _grades(pairing, pair.id, alteration)]
    else:
        # On a leaderboard, the difference of two shares of wins is half that of the two matches.
        matches = zip(pairing.through, (-0.5, 0.5), strict=True) if pairing.through else [(pairing, 1.0)]
        parts = [
            (wanted, is_asked, None if amount is None else amount * weight)
            for match, weight in matches
            if match
            for alteration in alterations
            for wanted, is_asked, amount in _picks(match, pair.id, alteration)
        ]
    for wanted, is_asked, amount in parts:
        change.amount += amount or 0
        if amount is None:
            (change.failed if is_asked else change.unasked).append(wanted)
    return change


Part = tuple[Rejudging, bool, float | None]
"""A judgment, whether it has been asked for, and what it adds to the difference if it was read."""


def _picks(pairing: Pairing, id: str, alteration: Alteration) -> Iterator[Part]:
    runs, judging = pairing.runs.both, pairing.judging
    assert judging
    shares = ((index, outcome(judging.pairs.get((id, index), {}))) for index, _ in reply_pairs(runs, id))
    index, before = next((each for each in shares if each[1] is not None), (0, None))
    if before is None or not (altered := _altered(pairing, id, index, alteration)):
        return
    orders = judging.probes.get((id, alteration), {})
    share, (number, repeats) = outcome(orders), altered[0]
    amount = None
    if share is not None:
        amount = 2 * (share - before) if alteration == "plain" else (2 * number - 1) * (2 * share - 1)
    yield (
        Rejudging(judging.header.judge, judging, runs, alteration, id, index, None, repeats),
        len(orders) == 2,
        amount,
    )


def _grades(pairing: Pairing, id: str, alteration: Alteration) -> Iterator[Part]:
    runs, keys = pairing.runs.both, pairing.keys
    for index, _ in reply_pairs(runs, id):
        samples = (run.items[id].sample(index) for run in runs)
        grades = [sample and sample.on(key).score for sample, key in zip(samples, keys, strict=True)]
        if None in grades:
            continue
        for number, repeats in _altered(pairing, id, index, alteration):
            run, key = runs[number], keys[number]
            name, judge = key.grader if key else run.header.primary, run.judge(key)
            assert judge
            wanted = Rejudging(
                judge, run, (run,), alteration, id, index, None if name == PRIMARY else name, repeats
            )
            grade = run.probed(wanted.key, key)
            amount = None if grade is None else (2 * number - 1) * (grade - (grades[number] or 0))
            yield wanted, wanted.key in run.probes, amount
        return


def _altered(pairing: Pairing, id: str, index: int, alteration: Alteration) -> list[tuple[int, int | None]]:
    """The replies that an alteration changes, as 0 (the baseline's) or 1, each with its repeats if it is padded."""
    runs = pairing.runs.both
    if alteration == "plain":
        return [(number, None) for number, run in enumerate(runs) if run.styles(id)[index].marks]
    first, second = (sample.judged_length or 0 for run in runs if (sample := run.items[id].sample(index)))
    if LENGTH.is_alike(first, second):
        return []
    return [(int(second < first), repeats_to_reach(min(first, second), max(first, second)))]
