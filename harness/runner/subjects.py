"""The systems and judges of a command, as its trial sees them: through what the logs hold."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from harness.judges.base import Judge
from harness.records import Call, Item, Judgment, Score
from harness.runner import judging
from harness.runner.calls import Caller
from harness.runner.work import PendingJudging, PendingRun, Work
from harness.store.runs import Run


@dataclass(frozen=True)
class Subject(ABC):
    name: str
    """As an error begins with it."""
    is_system = False

    @abstractmethod
    def is_new(self, item: Item[Any]) -> bool:
        """Whether the item is work for it that no command has tried."""

    @abstractmethod
    async def outcome(self, item: Item[Any]) -> Call | None:
        """Its reply or judgment, once the item is complete. None if it was not asked."""


def subjects_of(work: Work, *, rechecks: bool) -> Iterator[Subject]:
    """All but mocks and replays. With `rechecks`, a judge of doubtful scores is tried even where there is no doubt."""
    paid = [pending for pending in work.runs if pending.system and pending.system.model.billed]
    yield from (_System(pending.run.name, pending.run) for pending in paid)
    for pending in work.runs:
        grading = pending.grading
        for name, grader in {grading.primary: grading.judges.get("rubric"), **grading.measures}.items():
            if isinstance(grader, Judge) and not grader.source.simulated:
                yield _Rubric(_named(grader), pending, name, grader)
    yield from (
        _Pairwise(_named(each.judge), each) for each in work.judgings if not each.judge.source.simulated
    )
    if rechecks and paid and (judge := paid[0].grading.recheck) and judge.calls:
        yield _Recheck(_named(judge), paid[0].run, judge, work.caller)


@dataclass(frozen=True)
class _System(Subject):
    run: Run
    is_system = True

    def is_new(self, item: Item[Any]) -> bool:
        return not self.run.items[item.id].count

    async def outcome(self, item: Item[Any]) -> Call | None:
        samples = (self.run.sample(item.id, n) for n in range(self.run.items[item.id].count))
        return next((each for each in samples if each and each.status == "ok"), self.run.sample(item.id, 0))


@dataclass(frozen=True)
class _Rubric(Subject):
    pending: PendingRun
    measure: str
    judge: Judge

    def is_new(self, item: Item[Any]) -> bool:
        run = self.pending.run
        return (
            self.pending.grading.graders(item).get(self.measure) is self.judge
            and _can_be_judged(run, item)
            and self.measure in run.ungraded(item.id, 0)
            and run.stored_grade(item.id, 0, self.measure) is None
        )

    async def outcome(self, item: Item[Any]) -> Call | None:
        grade = self.pending.run.stored_grade(item.id, 0, self.measure)
        return grade if isinstance(grade, Judgment) else None


@dataclass(frozen=True)
class _Pairwise(Subject):
    pending: PendingJudging

    def is_new(self, item: Item[Any]) -> bool:
        pending = self.pending
        return (
            item.id in pending.items
            and (item.id, 0) not in pending.log.pairs
            and all(_can_be_judged(run, item) for run in (pending.baseline, pending.candidate))
        )

    async def outcome(self, item: Item[Any]) -> Call | None:
        return min(self.pending.log.judgments(item.id, 0), key=lambda each: each.status != "ok", default=None)


@dataclass(frozen=True)
class _Recheck(Subject):
    """Which scores will be doubtful cannot be known, so it may be asked once about a score that is not."""

    run: Run
    judge: Judge
    caller: Caller

    def is_new(self, item: Item[Any]) -> bool:
        summary = self.run.items[item.id]
        return summary.kind == "rule" and not summary.count

    async def outcome(self, item: Item[Any]) -> Call | None:
        sample, score = self.run.sample(item.id, 0), self.run.grade(item.id, 0)
        if not sample or sample.status != "ok":
            return None
        if self.run.recheckable(item.id, 0):
            return Call(item=item.id, status="error", error=self.run.recheck_error)
        if isinstance(score, Score) and score.rechecked:
            return Call(item=item.id)
        return await judging.grade(self.judge, self.caller, item, sample)


def _named(judge: Judge) -> str:
    return f"The judge {judge.source.name}"


def _can_be_judged(run: Run, item: Item[Any]) -> bool:
    """Not if its reply has failed before."""
    summary = run.items[item.id]
    return not summary.count or summary.replied(0)
