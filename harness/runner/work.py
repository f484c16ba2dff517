"""The work on one item: reply, grade, judge. Whatever a log already holds is not done again."""

import asyncio
from collections.abc import Coroutine, Sequence
from dataclasses import dataclass
from typing import Any

from harness.errors import BudgetSpent, CallError
from harness.judges.base import Judge
from harness.models.keys import scrub
from harness.plugins import describe_error
from harness.records import Item, Order, Probe, Sample, Score
from harness.runner import judging
from harness.runner.calls import Caller
from harness.scorers import Scorer
from harness.scorers.code import code
from harness.store.judgings import Judging
from harness.store.runs import Run
from harness.tasks.grading import Grading
from harness.tasks.systems import ReadySystem

_GRACE_SECONDS = 1.0


@dataclass(frozen=True)
class PendingRun:
    """A run to complete. Without a system, the replies it already holds are only graded."""

    run: Run
    grading: Grading
    system: ReadySystem | None = None

    def samples(self, item: Item[Any]) -> int:
        recorded = self.system.model.samples(item) if self.system else None
        return self.run.header.samples or recorded or self.run.expected(self.run.items[item.id])


@dataclass(frozen=True)
class PendingJudging:
    """A pairwise judge on two runs' replies to some items."""

    log: Judging
    judge: Judge
    baseline: Run
    candidate: Run
    items: frozenset[str]


class Work:
    def __init__(
        self, caller: Caller, arms: Sequence[PendingRun] = (), contests: Sequence[PendingJudging] = ()
    ) -> None:
        self.caller = caller
        self.arms = arms
        self.contests = contests
        self.failed = 0
        self.resumed = 0
        # Programs that wait for a core would run into their time limit through no fault of their own.
        self._cores = asyncio.Semaphore(caller.cores)

    async def complete(self, item: Item[Any]) -> None:
        await together([self._sample(arm, item, i) for arm in self.arms for i in range(arm.samples(item))])
        contests = [contest for contest in self.contests if item.id in contest.items]
        await together([call for contest in contests for call in self._judge_pairs(contest, item)])

    async def _sample(self, arm: PendingRun, item: Item[Any], index: int) -> None:
        summary = arm.run.items[item.id]
        output = None
        if summary.replied(index):
            self.resumed += arm.system is not None
        elif arm.system is None or (output := await self._reply(arm.run, arm.system, item, index)) is None:
            return
        sample = summary.sample(index)
        if summary.kind == "pairwise" or (sample and sample.grade_status == "ok"):
            return
        if output is None:
            output = arm.run.output(item.id, index) or ""
        grader = arm.grading.grader(item)
        if isinstance(grader, Scorer):
            grade = await self._score(grader, item, index, output)
            arm.run.write(grade)
            self.failed += grade.status != "ok"
        else:
            judgment = await judging.grade(arm.grading.judges["rubric"], self.caller, item, index, output)
            arm.run.write(judgment)
            self.failed += judgment.status != "ok"

    async def _reply(self, run: Run, system: ReadySystem, item: Item[Any], index: int) -> str | None:
        try:
            answer = await self.caller.generate(system.model, system.request(item, index))
        except CallError as error:
            run.write(Sample(item=item.id, sample=index, status=error.status, error=str(error)))
            self.failed += 1
            return None
        reply = answer.reply
        run.write(
            Sample(
                item=item.id,
                sample=index,
                output=reply.text,
                reasoning=reply.reasoning,
                stop=reply.stop,
                usage=reply.usage,
                seconds=answer.seconds and round(answer.seconds, 4),
                cached=answer.cached,
            )
        )
        self.caller.keep(answer)
        return reply.text

    async def _score(self, scorer: Scorer, item: Item[Any], index: int, output: str) -> Score:
        try:
            grade = scorer.read(await self._apply(scorer, scorer.typed(item), output))
        except CallError as error:
            return Score(item=item.id, sample=index, status="error", error=str(error))
        return Score(item=item.id, sample=index, **vars(grade))

    async def _apply(self, scorer: Scorer, item: Item[Any], output: str) -> object:
        if scorer.runs_code:
            # The sandbox keeps its own time limit, and passing that one is a score, not a failure.
            sandboxed = getattr(scorer.function, "func", None) is code
            async with self._cores:
                return await self.caller.run(scorer.function, item, output, timed=not sandboxed)
        if not scorer.inline:
            return await self.caller.run(scorer.function, item, output)
        try:
            return scorer.function(item, output)
        except (Exception, SystemExit) as error:
            raise CallError(scrub(describe_error(error))) from None

    def _judge_pairs(self, contest: PendingJudging, item: Item[Any]) -> list[Coroutine[Any, Any, None]]:
        baseline, candidate = contest.baseline.items[item.id], contest.candidate.items[item.id]
        calls = []
        for index in range(len(baseline.samples)):
            if baseline.replied(index) and candidate.replied(index):
                outputs = (
                    contest.baseline.output(item.id, index) or "",
                    contest.candidate.output(item.id, index) or "",
                )
                calls += [self.judge(contest, item, index, outputs, order) for order in judging.ORDERS]
        return calls

    async def judge(
        self,
        contest: PendingJudging,
        item: Item[Any],
        index: int,
        outputs: tuple[str, str],
        order: Order,
        probe: Probe | None = None,
    ) -> None:
        log = contest.log
        known = (log.probes.get((item.id, probe), {}) if probe else log.pairs.get((item.id, index), {})).get(
            order
        )
        if known and known.status == "ok":
            self.resumed += 1
            return
        judgment = await judging.prefer(contest.judge, self.caller, item, index, outputs, order, probe)
        log.write(judgment)
        self.failed += judgment.status != "ok"


async def together(calls: Sequence[Coroutine[Any, Any, None]]) -> None:
    """Run calls at once. If one raises, the rest may still finish: their replies are paid for.

    After a spent budget they have all the time they need, and after any other error only a moment.
    """
    if len(calls) == 1:
        await calls[0]
        return
    tasks = [asyncio.create_task(call) for call in calls]
    pending, spent = set(tasks), None
    try:
        while pending:
            done, pending = await asyncio.wait(pending, return_when=asyncio.FIRST_EXCEPTION)
            for error in filter(None, (task.exception() for task in done)):
                if not isinstance(error, BudgetSpent):
                    await asyncio.wait(tasks, timeout=_GRACE_SECONDS)
                    raise error
                spent = error
    except BaseException:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        raise
    if spent:
        raise spent
