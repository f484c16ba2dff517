"""Asking a judge, and turning whatever happens into a judgment."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any, TypeVar

from harness.errors import CallError
from harness.judges.base import Case, Judge, Opinion
from harness.judges.parsing import explain_unread
from harness.models.base import Model, Reply, Request
from harness.models.invoke import invoke
from harness.plugins.reads import watching
from harness.records import (
    Alteration,
    Item,
    Judgment,
    MemberJudgment,
    Message,
    Order,
    Probe,
    Sample,
    Usage,
    Winner,
)
from harness.runner.calls import Caller, TimedReply

T = TypeVar("T")

ORDERS: tuple[Order, Order] = ("baseline_first", "candidate_first")

_SLOTS: dict[Order, dict[str, Winner]] = {
    "baseline_first": {"A": "baseline", "B": "candidate", "tie": "tie"},
    "candidate_first": {"A": "candidate", "B": "baseline", "tie": "tie"},
}


async def grade(
    judge: Judge, caller: Caller, item: Item[Any], sample: Sample, *, fresh: bool = False
) -> Judgment:
    return await _consult(judge, _CaseCalls(caller, _case(item, (sample,)), fresh), None, None)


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
    return await _consult(judge, _CaseCalls(caller, case, fresh), order, probe)


def _case(item: Item[Any], samples: tuple[Sample, ...], swapped: bool = False) -> Case:
    return Case(item, tuple(sample.output or "" for sample in samples), samples[0].sample, swapped, samples)


async def _consult(
    judge: Judge, calls: "_CaseCalls", order: Order | None, probe: Probe | Alteration | None
) -> Judgment:
    caller, case = calls.caller, calls.case
    started = time.perf_counter()
    outcome: dict[str, Any]
    try:
        with watching(*judge.reads) if judge.reads else nullcontext():
            opinion = await judge.consider(case, calls)
        outcome = {"text": opinion.text, **_interpret(opinion, order), "members": _members(opinion, order)}
    except CallError as error:
        outcome = {"status": error.status, "error": str(error)}
    # An unreadable reply stays out of the cache, so that the next run really asks again.
    for answer in () if "error" in outcome else calls.answers:
        caller.keep(answer)
    replies = [answer.reply for answer in calls.answers]
    seconds = (
        sum(answer.seconds or 0 for answer in calls.answers) if replies else time.perf_counter() - started
    )
    return Judgment(
        item=case.item.id,
        sample=case.sample,
        order=order,
        probe=probe,
        reasoning="\n\n".join(filter(None, (reply.reasoning for reply in replies))) or None,
        usage=_total([reply.usage for reply in replies]),
        seconds=round(seconds, 4),
        cached=bool(replies) and all(answer.cached for answer in calls.answers),
        **outcome,
    )


def _interpret(opinion: Opinion, order: Order | None) -> dict[str, Any]:
    if opinion.value is None:
        remedy = f" {explain_unread(opinion.text, paired=order is not None)}" if opinion.text else ""
        return {"status": "unreadable", "error": f"The judge gave no verdict that could be read.{remedy}"}
    if order is None:
        return {"value": opinion.value, "criteria": dict(opinion.criteria or {}) or None}
    if isinstance(opinion.value, str):
        return {"winner": _SLOTS[order][opinion.value]}
    chance = opinion.value if order == "candidate_first" else 1 - opinion.value
    return {
        "winner": "tie" if chance == 0.5 else "candidate" if chance > 0.5 else "baseline",
        "value": chance,
    }


def _members(opinion: Opinion, order: Order | None) -> dict[str, MemberJudgment] | None:
    return {
        name: MemberJudgment(status="unreadable")
        if each.value is None
        else MemberJudgment(**_interpret(each, order))
        for name, each in (opinion.members or {}).items()
    } or None


def _total(usages: Sequence[Usage | None]) -> Usage | None:
    known = [usage for usage in usages if usage]
    if not known or len(known) < len(usages):
        return None
    return Usage(input=sum(usage.input for usage in known), output=sum(usage.output for usage in known))


@dataclass
class _CaseCalls:
    caller: Caller
    case: Case
    fresh: bool
    answers: list[TimedReply] = field(default_factory=list)
    asked: Counter[object] = field(default_factory=Counter)
    waiting: int = 0
    clock: asyncio.Timeout | None = None

    async def generate(self, model: Model, messages: Sequence[Message], settings: Mapping[str, Any]) -> Reply:
        # A judge that votes by asking the same thing again must not be handed its first reply each time.
        question = (model.source.name, *((message.role, message.text) for message in messages))
        self.asked[question] += 1
        purpose = f"judge {self.case.swapped:d} {self.asked[question]}"
        self._wait(+1)
        try:
            answer = await self.caller.generate(
                model,
                Request(messages, self.case.item, self.case.sample, settings, purpose),
                fresh=self.fresh,
            )
        finally:
            self._wait(-1)
        self.answers.append(answer)
        return answer.reply

    async def run(self, function: Callable[..., T | Awaitable[T]], *arguments: object) -> T:
        if "ask" not in getattr(function, "keywords", ()):
            return await self.caller.run(function, *arguments)
        # What it asks must pass this process's cache and budget, so it is never sent to a worker.
        try:
            async with asyncio.timeout(self.caller.limits.timeout) as self.clock:
                return await invoke(function, *arguments)
        except TimeoutError:
            raise self.caller.timed_out() from None
        finally:
            self.clock = None

    def _wait(self, change: int) -> None:
        """A function's time limit rests while it waits for a model, whose attempts have their own."""
        self.waiting += change
        if self.clock and not self.clock.expired():
            deadline = asyncio.get_running_loop().time() + self.caller.limits.timeout
            self.clock.reschedule(None if self.waiting else deadline)
