"""The work on one item: reply, grade, judge. Whatever a log already holds is not done again."""

import asyncio
from collections import Counter
from collections.abc import Coroutine, Iterator, Sequence, Set
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, Literal

from harness.errors import CallError
from harness.judges.base import Judge
from harness.plugins.reads import Reads, watching
from harness.records import Alteration, Files, Item, Judgment, Order, Probe, Prompt, Sample, Score
from harness.runner import judging, replying
from harness.runner.batching import next_stage
from harness.runner.calls import Caller
from harness.runner.criteria import with_criteria
from harness.runner.schedule import together
from harness.runner.scoring import Scoring, stored_name
from harness.scorers import Scorer
from harness.store.earlier import EarlierJudgings, EarlierRuns
from harness.store.judgings import Judging, bound
from harness.store.log import Log, Reader
from harness.store.rejudging import Rejudging
from harness.store.runs import Run
from harness.store.summaries import status
from harness.tasks.grading import Grading
from harness.tasks.items import plain
from harness.tasks.systems import ReadySystem

_FEW_CALLS = 16


@dataclass(frozen=True)
class PendingRun:
    """A run to complete. Without a system, the replies it already holds are only graded."""

    run: Run
    grading: Grading
    system: ReadySystem | None = None
    earlier: EarlierRuns | None = None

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
    items: Set[str]
    earlier: EarlierJudgings | None = None


def earlier_reply(
    earlier: EarlierRuns, system: ReadySystem, item: Item[Any], index: int
) -> tuple[Sample, Files] | Literal["outdated"] | None:
    """A replay or a mock is quicker to ask again."""
    if not (system.model.billed and earlier.has_replies):
        return None
    return earlier.reply(
        Prompt(item=plain(item), messages=system.messages(item)),
        index,
        system.model.reads_item or bool(system.user),
    )


class Work:
    def __init__(
        self, caller: Caller, runs: Sequence[PendingRun] = (), judgings: Sequence[PendingJudging] = ()
    ) -> None:
        self.caller = caller
        self.runs = runs
        self.judgings = judgings
        self.failed = 0
        self.resumed = 0
        """Replies and judgments that their own log already held."""
        self.copied = 0
        """Those that an earlier log held."""
        self.old_replies = 0
        """Replies of a model or function that this command did not ask for."""
        self.oldest: str | None = None
        """When the oldest of them was made; empty if that is unknown."""
        self._scoring = Scoring(caller)
        self._large_items = asyncio.Semaphore(2 + 2 * caller.limits.concurrency // _FEW_CALLS)
        caller.expect(model for run in runs if run.system for model in run.system.models)
        self._changes_logged: Counter[tuple[Log, Reads]] = Counter()
        self._files_copied: set[tuple[Log, int]] = set()

    async def complete(self, item: Item[Any]) -> None:
        counts = [run.samples(item) for run in self.runs]
        await self._each(
            sum(counts),
            (
                self._sample(run, item, index)
                for index in range(max(counts, default=0))
                for run, count in zip(self.runs, counts, strict=True)
                if index < count
            ),
        )
        if judgings := [pending for pending in self.judgings if item.id in pending.items]:
            pairs = sum(pending.baseline.items[item.id].count for pending in judgings)
            calls = (call for pending in judgings for call in self._judge_pairs(pending, item))
            await self._each(pairs * len(judging.ORDERS), calls)

    async def _each(self, most: int, calls: Iterator[Coroutine[Any, Any, None]]) -> None:
        """Make an item's calls at once. Of very many, only enough are begun to keep every connection busy."""
        if most <= _FEW_CALLS:
            await together(list(calls))
            return

        async def worker() -> None:
            for call in calls:
                await call

        async with self._large_items:
            await together([worker() for _ in range(min(most, 2 * self.caller.limits.concurrency))])

    async def _sample(self, pending: PendingRun, item: Item[Any], index: int) -> None:
        run, system, sample = pending.run, pending.system, None
        if run.items[item.id].replied(index):
            self.resumed += system is not None
            if system and system.model.billed:
                self._count_old(run.oldest)
        elif system is None or (sample := await self._reply(pending, system, item, index)) is None:
            return
        is_new = bool(system and system.model.billed and sample and not sample.cached)
        if is_new:
            await next_stage()
        for name in run.ungraded(item.id, index):
            sample, grader = sample or run.sample(item.id, index), pending.grading.graders(item).get(name)
            assert sample
            pending.grading.check_context(name, run, item, sample)
            if isinstance(grader, Scorer):
                await self._score(pending, name, grader, item, sample)
            elif grader:
                await self._grade(pending, name, grader, item, sample)
        for judgment in with_criteria(run, pending.grading, item, index):
            self._write(run, judgment)
        if pending.grading.recheck:
            await self.recheck(run, pending.grading.recheck, item, index)
        if is_new:
            await next_stage()

    async def recheck(self, run: Run, judge: Judge, item: Item[Any], index: int) -> None:
        """Replace a sample's doubtful scores by a judge's grade. If the judge fails, they stay doubtful."""
        if not (doubted := run.recheckable(item.id, index)) or not (sample := run.sample(item.id, index)):
            return
        judgment = await judging.grade(judge, self.caller, item, sample, fresh=run.header.fresh)
        self._write(run, bound(judgment.model_copy(update={"probe": "recheck"}), [run]), judge.reads)
        for key in doubted if judgment.status == "ok" else ():
            guess, (low, high) = run.grade(item.id, index, key), run.bounds(key) or (0.0, 1.0)
            assert isinstance(guess, Score) and judgment.value is not None
            said = f"{guess.explanation or ''} Rechecked by {judge.source.name}: {judgment.text}"
            changes = {"value": low + judgment.value * (high - low), "explanation": said.strip()}
            self._write(run, guess.model_copy(update=changes | {"doubtful": None, "rechecked": True}))

    async def _reply(
        self, pending: PendingRun, system: ReadySystem, item: Item[Any], index: int
    ) -> Sample | None:
        run = pending.run
        found = earlier_reply(pending.earlier, system, item, index) if pending.earlier else None
        if isinstance(found, tuple):
            self._copy(run, *found)
            self._count_old(found[0].created)
            return found[0]
        reads = [model.reads for model in system.models if model.reads]
        fresh_since = run.header.created if run.header.fresh or found == "outdated" else None
        try:
            with watching(*reads) if reads else nullcontext():
                sample, timed = await replying.reply(self.caller, system, item, index, fresh_since)
        except CallError as error:
            self._write(run, Sample(item=item.id, sample=index, status=error.status, error=str(error)))
            return None
        self._write(run, sample, reads, "system")
        if timed:
            self.caller.keep(timed)
        if sample.cached:
            self._count_old(sample.created)
        return sample

    async def _score(
        self, pending: PendingRun, name: str, scorer: Scorer, item: Item[Any], sample: Sample
    ) -> None:
        run = pending.run
        for score in await self._scoring.scores(run, name, scorer, item, sample):
            self._write(run, pending.grading.without_doubt(score, item), scorer.reads)
        if name == run.header.primary and status(run.items[item.id], sample.sample) == "missing":
            error = f'scorer "{scorer.source.name}" gave no "{run.primary}". Return the same keys for every reply.'
            self._write(
                run,
                Score(
                    item=item.id, sample=sample.sample, status="error", error=error, measure=stored_name(name)
                ),
            )

    async def _grade(
        self, pending: PendingRun, name: str, judge: Judge, item: Item[Any], sample: Sample
    ) -> None:
        run, named = pending.run, {"measure": stored_name(name)}
        if found := pending.earlier and pending.earlier.grade(
            run, item.id, sample.sample, name, judge.source
        ):
            self._copy(run, bound(found[0].model_copy(update=named), [run]), found[1])
            return
        judgment = await judging.grade(judge, self.caller, item, sample, fresh=run.header.fresh)
        self._write(run, bound(judgment.model_copy(update=named), [run]), judge.reads)

    def _judge_pairs(self, pending: PendingJudging, item: Item[Any]) -> Iterator[Coroutine[Any, Any, None]]:
        for index in range(pending.baseline.items[item.id].count):
            if all(pending.log.answered(item.id, index, order, None) for order in judging.ORDERS):
                self.resumed += len(judging.ORDERS)
                continue
            first, second = (run.sample(item.id, index) for run in (pending.baseline, pending.candidate))
            if first and second and first.status == second.status == "ok":
                yield from (self.judge(pending, item, (first, second), order) for order in judging.ORDERS)

    async def judge(
        self,
        pending: PendingJudging,
        item: Item[Any],
        samples: tuple[Sample, Sample],
        order: Order,
        probe: Probe | Alteration | None = None,
    ) -> None:
        log, runs, asked = (
            pending.log,
            (pending.baseline, pending.candidate),
            (item.id, samples[0].sample, order, probe),
        )
        if log.answered(*asked):
            self.resumed += 1
        elif found := pending.earlier and pending.earlier.judgment(*asked):
            self._copy(log, bound(found[0], runs), found[1])
        else:
            fresh = log.header.fresh
            judgment = await judging.prefer(
                pending.judge, self.caller, item, samples, order, probe, fresh=fresh
            )
            self._write(log, bound(judgment, runs), pending.judge.reads)

    async def rejudge(self, wanted: Rejudging, judge: Judge, item: Item[Any]) -> None:
        log, shown = wanted.log, wanted.shown()
        if isinstance(log, Judging):
            pending = PendingJudging(log, judge, wanted.runs[0], wanted.runs[1], frozenset())
            pair = shown[0], shown[1]
            await together(
                [self.judge(pending, item, pair, order, wanted.alteration) for order in judging.ORDERS]
            )
            return
        judgment = await judging.grade(judge, self.caller, item, shown[0], fresh=log.header.fresh)
        altered = {"measure": wanted.measure, "probe": wanted.alteration, "repeats": wanted.repeats}
        self._write(log, bound(judgment.model_copy(update=altered), [log]), judge.reads)

    def _write(
        self,
        log: Log,
        record: Sample | Score | Judgment,
        reads: Sequence[Reads] = (),
        reader: Reader = "grader",
    ) -> None:
        """Log a record, after any files that were read to make it and that the log does not yet name."""
        for each in reads:
            if changes := each.changes[self._changes_logged[log, each] :]:
                log.write(Files(reader=reader, hashes=dict(changes)))
                self._changes_logged[log, each] += len(changes)
        log.write(record)
        self.failed += record.status != "ok"

    def _copy(self, log: Log, record: Sample | Judgment, files: Files) -> None:
        if files.hashes and (log, id(files)) not in self._files_copied:
            self._files_copied.add((log, id(files)))
            log.write(files)
        log.write(record)
        self.copied += 1

    def _count_old(self, created: str | None) -> None:
        self.old_replies += 1
        self.oldest = (created or "") if self.oldest is None else min(created or "", self.oldest)
