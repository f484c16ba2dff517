"""Does the lead rest on one reply that was given to many different questions?"""

import json
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from harness.analysis.checks.base import CheckResult, Evidence
from harness.analysis.compare.wording import but, figure, result
from harness.analysis.pairs import Pair, differences
from harness.analysis.result import Remedy, side
from harness.analysis.units import count
from harness.store.runs import Run

_FEWEST_QUESTIONS, _LEAST_SHARE = 5, 0.05
_SHOWN = 200


def check(evidence: Evidence) -> CheckResult | None:
    figures, pairs = evidence.figures, evidence.scored
    leader = side(figures.difference)
    if evidence.kind == "rule" or not leader:
        return None
    run, other = evidence.setting.pairing.runs.both[::-leader]
    judged = [
        p for p in pairs if p.kind != "rule" and not evidence.parts.get(p.kind, figures).rests_on_labels
    ]
    # Where both systems repeat themselves, the questions have few answers, or the texts are only placeholders.
    usual = {id for places in _repeats(other, judged) for id in places}
    repeats = [[(id, n) for id, n in places.items() if id not in usual] for places in _repeats(run, judged)]
    ids = {id for places in repeats for id, _ in places}
    if len(ids) < _FEWEST_QUESTIONS:
        return None
    those, rest = ([pair for pair in pairs if (pair.id in ids) == has] for has in (True, False))
    if rest and leader * fmean(differences(those)) <= leader * fmean(differences(rest)):
        return None
    without = evidence.test(differences(rest), rest) if len({p.cluster or p.id for p in rest}) > 1 else None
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


def _repeats(run: Run, pairs: Sequence[Pair]) -> list[dict[str, int]]:
    """For each reply given to many questions that have no target: its items, each with the sample that has it."""
    places: dict[int, dict[str, int]] = defaultdict(dict)
    for pair in pairs:
        if pair.id in run.items and not run.items[pair.id].has_target:
            for index, style in run.styles(pair.id).items():
                places[style.wording][pair.id] = index
    many = max(_FEWEST_QUESTIONS, _LEAST_SHARE * len(pairs))
    return [
        found
        for found in places.values()
        if len(found) >= many and len({run.items[id].question or id for id in found}) >= many
    ]
