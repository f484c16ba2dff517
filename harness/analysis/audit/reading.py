"""From logs and labels to cases and opinions. Where an item has several samples, its first one stands.

Labels given while browsing are left out. If a verdict's task has both pairwise and rubric items, the pairwise ones
are audited.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from harness.analysis.audit.cases import AuditCase, JudgedCase, Pick, nearest_pick, truth_of
from harness.analysis.compare.labels import Given
from harness.analysis.pairs import distinct_names, judged_items, outcome
from harness.records import SHARES, Order, Probe, digest
from harness.store.formatting import uses_markdown
from harness.store.judgings import Judging
from harness.store.picks import JudgmentSummary, Orders
from harness.store.runs import Run

_SLOTS: dict[Order | None, int] = {"baseline_first": -1, "candidate_first": 1, None: 0}


def pair_cases(baseline: Run, candidate: Run, given: Given) -> list[AuditCase]:
    """The items that both systems answered."""
    cases, judged = [], judged_items(baseline, candidate)
    for id, item in baseline.items.items():
        if id not in judged or not (
            item.replied(0) and id in candidate.items and candidate.items[id].replied(0)
        ):
            continue
        first, second = baseline.output(id, 0), candidate.output(id, 0)
        length, markdown = 0.0, 0
        if first is not None and second is not None:
            length, markdown = _length(second) - _length(first), _markdown(second) - _markdown(first)
        before, after = given.get((id, baseline.id)), given.get((id, candidate.id))
        share = given.get((id, None)) if before is None or after is None else (1 + after - before) / 2
        label = None if share is None else nearest_pick(share)
        system = candidate.prompt(id).item.metadata.get("system")
        name = None if system in (None, "") else str(system)
        mark = _mark(id, baseline, candidate)
        cases.append(AuditCase(id, _cluster(baseline, id), name, length, markdown, label, label, mark=mark))
    return _distinct(cases)


def sample_cases(runs: Sequence[Run], given: Given) -> list[AuditCase]:
    """The replies that are for a rubric judge, system by system."""
    cases = []
    for index, (run, system) in enumerate(zip(runs, distinct_names(runs), strict=True)):
        for id in (id for id, item in run.items.items() if item.kind == "rubric" and item.replied(0)):
            text, label = run.output(id, 0) or "", given.get((id, run.id))
            features = _cluster(run, id), system, _length(text), _markdown(text)
            cases.append(
                AuditCase(id, *features, label, truth_of(label, paired=False), index, _mark(id, run))
            )
    return _distinct(cases)


def _distinct(cases: Sequence[AuditCase]) -> list[AuditCase]:
    """Two systems can give an item the same reply, so the later ones' marks are numbered."""
    seen: Counter[str] = Counter()
    found = []
    for case in cases:
        seen[case.mark] += 1
        found.append(case if seen[case.mark] == 1 else replace(case, mark=f"{case.mark}.{seen[case.mark]}"))
    return found


def pair_judged_cases(cases: Sequence[AuditCase], judging: Judging) -> list[JudgedCase]:
    once = any(None in orders for orders in judging.pairs.values())
    expected = [order for order in _SLOTS if (order is None) == once]
    judged_cases = []
    for case in cases:
        orders = judging.pairs.get((case.id, 0), {})
        answers = [_answer(case, order, orders.get(order)) for order in expected]
        judged_cases.append(JudgedCase(case, answers, _joint_pick(orders)))
    return judged_cases


def sample_judged_cases(cases: Sequence[AuditCase], graded: Sequence[Run]) -> list[JudgedCase]:
    """`graded` holds one judge's grades, in a run for each system."""
    judged_cases = []
    for case in cases:
        sample = graded[case.run].items[case.id].sample(0)
        grade, status = (sample.on(None).score, sample.on(None).grade_status) if sample else (None, None)
        pick = truth_of(grade, paired=False)
        judged_cases.append(
            JudgedCase(case, [Pick(case, 0, pick, grade, status not in ("ok", "unreadable"))], pick)
        )
    return judged_cases


def pair_probe(judging: Judging, id: str, probe: Probe) -> float | None:
    orders = judging.probes.get((id, probe), {})
    if (pick := _joint_pick(orders)) is None or probe != "identical":
        return pick
    return fmean(0.5 + _SLOTS[order] * (SHARES[j.winner or "tie"] - 0.5) for order, j in orders.items())


def sample_probe(graded: Run, id: str, plain: int, altered: int) -> float | None:
    """Which of two samples of one item got the higher grade."""
    samples = (graded.items[id].sample(index) for index in (plain, altered))
    before, after = (sample.on(None).score if sample else None for sample in samples)
    return None if before is None or after is None else nearest_pick((1 + after - before) / 2)


def _answer(case: AuditCase, order: Order | None, judgment: JudgmentSummary | None) -> Pick:
    if judgment is None or judgment.status != "ok":
        return Pick(case, _SLOTS[order], None, failed=not judgment or judgment.status != "unreadable")
    return Pick(case, _SLOTS[order], SHARES[judgment.winner or "tie"], judgment.value)


def _joint_pick(orders: Orders) -> float | None:
    share = outcome(orders)
    return None if share is None else nearest_pick(share)


def _cluster(run: Run, id: str) -> str:
    cluster = run.items[id].cluster
    return f"cluster {cluster}" if cluster else f"item {id}"


def _mark(id: str, *runs: Run) -> str:
    replies = [run.items[id].reply_hash(0) or "" for run in runs]
    return f"{digest([runs[0].items[id].with_choices, sorted(replies)], 10)}.{digest([id, replies], 4)}"


def _length(text: str) -> float:
    return math.log2(max(len(text), 1))


def _markdown(text: str) -> int:
    return int(uses_markdown(text))
