"""Asking a judge, and turning whatever happens into a judgment."""

import time
from contextlib import nullcontext
from typing import Any

from harness.errors import CallError
from harness.judges.base import Case, Judge, Opinion
from harness.judges.parsing import explain_unread
from harness.plugins.reads import watching
from harness.records import (
    Alteration,
    Item,
    Judgment,
    MemberJudgment,
    Order,
    Probe,
    Sample,
    Winner,
    winner_of,
)
from harness.runner.asking import ModelCalls, totals
from harness.runner.calls import Caller

ORDERS: tuple[Order, Order] = ("baseline_first", "candidate_first")

_SLOTS: dict[Order, dict[str, Winner]] = {
    "baseline_first": {"A": "baseline", "B": "candidate", "tie": "tie"},
    "candidate_first": {"A": "candidate", "B": "baseline", "tie": "tie"},
}


async def grade(
    judge: Judge, caller: Caller, item: Item[Any], sample: Sample, *, fresh: bool = False
) -> Judgment:
    return await _judgment(judge, caller, _case(item, (sample,)), fresh, None, None)


async def prefer(
    judge: Judge,
    caller: Caller,
    item: Item[Any],
    samples: tuple[Sample, Sample],
    order: Order,
    probe: Probe | Alteration | None = None,
    *,
    fresh: bool = False,
) -> Judgment:
    """Show the baseline's and the candidate's reply in one order."""
    swapped = order == "candidate_first"
    case = _case(item, samples[::-1] if swapped else samples, swapped)
    return await _judgment(judge, caller, case, fresh, order, probe)


def _case(item: Item[Any], samples: tuple[Sample, ...], swapped: bool = False) -> Case:
    return Case(item, tuple(sample.output or "" for sample in samples), samples[0].sample, swapped, samples)


async def _judgment(
    judge: Judge,
    caller: Caller,
    case: Case,
    fresh: bool,
    order: Order | None,
    probe: Probe | Alteration | None,
) -> Judgment:
    calls = ModelCalls(caller, case.item, case.sample, f"judge {case.swapped:d}", fresh)
    started = time.perf_counter()
    outcome: dict[str, Any]
    try:
        with watching(*judge.reads) if judge.reads else nullcontext():
            opinion = await judge.consider(case, calls)
        outcome = {"text": opinion.text, **_interpret(opinion, order), "members": _members(opinion, order)}
    except CallError as error:
        outcome = {"status": error.status, "error": str(error)}
    # An unreadable reply stays out of the cache, so that the next run really asks again.
    for timed in () if "error" in outcome else calls.replies:
        caller.keep(timed)
    replies = [timed.reply for timed in calls.replies]
    seconds = sum(timed.seconds or 0 for timed in calls.replies) if replies else time.perf_counter() - started
    spent = totals(calls.charges) if replies else {}
    if len(calls.charges) == len(judge.models) == 1:
        del spent["charges"]
    return Judgment(
        item=case.item.id,
        sample=case.sample,
        order=order,
        probe=probe,
        reasoning="\n\n".join(filter(None, (reply.reasoning for reply in replies))) or None,
        seconds=round(seconds, 4),
        cached=bool(replies) and all(timed.cached for timed in calls.replies),
        **spent,
        **outcome,
    )


def _interpret(opinion: Opinion, order: Order | None) -> dict[str, Any]:
    if opinion.value is None:
        remedy = f" {explain_unread(opinion.text, paired=order is not None)}" if opinion.text else ""
        return {"status": "unreadable", "error": f"The judge gave no verdict that could be read.{remedy}"}
    if order is None:
        return {
            "value": opinion.value,
            "criteria": dict(opinion.criteria or {}) or None,
            "keyed": opinion.keyed or None,
        }
    if isinstance(opinion.value, str):
        return {"winner": _SLOTS[order][opinion.value]}
    chance = opinion.value if order == "candidate_first" else 1 - opinion.value
    return {"winner": winner_of(chance), "value": chance}


def _members(opinion: Opinion, order: Order | None) -> dict[str, MemberJudgment] | None:
    return {
        name: MemberJudgment(status="unreadable")
        if each.value is None
        else MemberJudgment(**{k: v for k, v in _interpret(each, order).items() if k != "keyed"})
        for name, each in (opinion.members or {}).items()
    } or None
