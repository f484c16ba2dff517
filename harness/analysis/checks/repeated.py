"""Does the lead rest on one reply that was given to many different questions?"""

import json
from statistics import fmean

import numpy as np

from harness.analysis.checks.base import CheckResult, Evidence
from harness.analysis.compare.wording import but, figure, result
from harness.analysis.pair_values import Pairs
from harness.analysis.result import Remedy, side
from harness.analysis.units import count
from harness.store.arrays import Samples, style_column
from harness.store.runs import Run

_FEWEST_QUESTIONS, _LEAST_SHARE = 5, 0.05
_SHOWN = 200


def check(evidence: Evidence) -> CheckResult | None:
    figures, pairs = evidence.figures, evidence.scored
    leader = side(figures.difference)
    if evidence.kind == "rule" or not leader:
        return None
    run, other = evidence.setting.pairing.runs.both[::-leader]
    kinds = (k for k in pairs.kinds if k != "rule" and not evidence.parts.get(k, figures).rests_on_labels)
    judged = pairs.where(pairs.are(*kinds))
    # Where both systems repeat themselves, the questions have few answers, or the texts are only placeholders.
    usual = {id for places in _repeats(other, judged) for id in places}
    repeats = [[(id, n) for id, n in places.items() if id not in usual] for places in _repeats(run, judged)]
    ids = {id for places in repeats for id, _ in places}
    if len(ids) < _FEWEST_QUESTIONS:
        return None
    those, rest = (pairs.where(pairs.among(ids) == has) for has in (True, False))
    if rest and leader * fmean(those.differences.data) <= leader * fmean(rest.differences.data):
        return None
    without = evidence.test(rest.differences, rest) if rest.units > 1 else None
    commonest = max(repeats, key=len)
    text = " ".join((run.output(*commonest[0]) or "").split())
    reply = json.dumps(text[:_SHOWN] + "..." * (len(text) > _SHOWN), ensure_ascii=False)
    given = f"gives one reply to {count(len(commonest), 'different question')}"
    name = evidence.setting.names[leader > 0]
    left = without.difference if without else None
    outcome = (
        f"Without those pairs {figures.candidate.name} {result(figures, left)}"
        if left
        else "Nothing else is left"
    )
    is_gone = side(left) != leader
    return CheckResult(
        code="repeated",
        objection=but(figures, f"{name} {given}: {reply}. {outcome}.") if is_gone else None,
        intervals=[left] if left else [],
        claims=["lead"],
        sets_apart=[name] * is_gone,
        remedy=Remedy(action="label"),
        facts=[
            ("repeated", f"{name} {given}" + (f"; without them: {figure(figures, left)}" if left else ""))
        ],
    )


def _repeats(run: Run, pairs: Pairs) -> list[dict[str, int]]:
    """For each reply given to many questions that have no target: its items, each with the sample that has it."""
    samples, rows = Samples.of(run.items), pairs.rows_in(run.items.ids)
    many = max(_FEWEST_QUESTIONS, _LEAST_SHARE * len(pairs))
    chosen = (
        np.isin(samples.item, rows)
        & (samples["hash"] >= 0)
        & ~run.items.rows.column("has_target", samples.item)
    )
    wordings = style_column(run, "wording", chosen)
    distinct, first, counts = np.unique(wordings[chosen], return_index=True, return_counts=True)
    found = []
    for _, wording in sorted(zip(first[counts >= many], distinct[counts >= many], strict=True)):
        has_it = chosen & (wordings == wording)
        places = dict(
            zip(run.items.ids.named(samples.item[has_it]), samples.index[has_it].tolist(), strict=True)
        )
        if len({run.items[id].question or id for id in places}) >= many:
            found.append(places)
    return found
