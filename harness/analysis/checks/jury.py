"""What does each member of a jury find alone, and does one name the other winner?"""

from collections import defaultdict
from statistics import fmean

import numpy as np

from harness.analysis.checks.base import CheckResult, Evidence
from harness.analysis.compare.wording import but, figure, result
from harness.analysis.pairs import Pairing, outcome
from harness.analysis.result import Remedy, side
from harness.records import Kind
from harness.store.measures import MeasureKey
from harness.store.packed import Floats
from harness.store.runs import Run


def check(evidence: Evidence) -> CheckResult | None:
    figures, pairing = evidence.figures, evidence.setting.pairing
    if not (evidence.kind and any(judge and judge.members for judge in pairing.judges(evidence.kind))):
        return None
    pairs = evidence.scored
    found: dict[str, Floats] = defaultdict(lambda: np.full(len(pairs), np.nan))
    for position, id in enumerate(pairs.ids):
        for name, difference in _differences(pairing, id, evidence.kind).items():
            found[name][position] = difference
    tests = {
        name: evidence.test(own[~np.isnan(own)], pairs.where(~np.isnan(own))) for name, own in found.items()
    }
    members = {name: test.difference for name, test in tests.items() if test}
    leader, objection = side(figures.difference), None
    dissent = next((name for name, own in members.items() if leader and side(own) == -leader), None)
    if dissent and not figures.rests_on_labels:
        objection = but(
            figures, f"the jury is split: by {dissent} alone it {result(figures, members[dissent])}."
        )
    return CheckResult(
        code="jury",
        objection=objection,
        remedy=Remedy(action="label"),
        facts=[
            ("" if n else "jury", f"{name}: {figure(figures, own)}")
            for n, (name, own) in enumerate(members.items())
        ],
        figures={"jury": members},
    )


def _differences(pairing: Pairing, id: str, kind: Kind) -> dict[str, float]:
    if kind == "rubric":
        before, after = (
            _grades(run, id, key) for run, key in zip(pairing.runs.both, pairing.keys, strict=True)
        )
    elif not pairing.through:
        return {name: 2 * share - 1 for name, share in _shares(pairing, id).items()}
    else:
        first, second = pairing.through
        after = _shares(second, id)
        before = _shares(first, id) if first else dict.fromkeys(after, 0.5)
    return {name: after[name] - before[name] for name in before if name in after}


def _grades(run: Run, id: str, measure: MeasureKey | None) -> dict[str, float]:
    grades = defaultdict(list)
    for sample in filter(None, run.items[id].samples if id in run.items else ()):
        for name, grade in (sample.on(measure).members or {}).items():
            if grade is not None:
                grades[name].append(grade)
    return {name: fmean(given) for name, given in grades.items()}


def _shares(pairing: Pairing, id: str) -> dict[str, float]:
    """Of the candidate, by each member's own two orders."""
    shares, item = defaultdict(list), pairing.runs.candidate.items.get(id)
    for index in range(item.count if item else 0):
        orders = pairing.judging.pairs.get((id, index), {}) if pairing.judging else {}
        for name in next((each.members for each in orders.values() if each.members), ()):
            own = {
                order: each.members[name]
                for order, each in orders.items()
                if each.members and name in each.members
            }
            if (share := outcome(own)) is not None:
                shares[name].append(share)
    return {name: fmean(given) for name, given in shares.items()}
