"""A plan that is fixed before the run, and how a later verdict stands to it.

A plan keeps the hashes of 256 questions, so a small part of a large set of items, under another task's name, may
not be recognised.
"""

from collections.abc import Sequence
from typing import Self

from harness.analysis.compare.result import Rule
from harness.analysis.corpus.choosing import metric_for
from harness.analysis.result import Frozen, Reason, Result
from harness.records import digest
from harness.store.arrays import items_hash
from harness.store.earlier import was_run_before
from harness.store.folder import Logs
from harness.store.judgings import TwoRuns
from harness.store.measures import BUILT_IN
from harness.store.runs import Run
from harness.store.summaries import ItemSummaries, hex_of

_MARKS = 256


class ItemSet(Frozen):
    """Enough about some items to know them again, in the same few kilobytes however many they are."""

    count: int
    hash: str
    ids: str
    """A hash of the ids alone, since a table of scores holds no questions."""
    marks: str
    """The smallest hashes of single questions, by which a part of the set is known."""

    @classmethod
    def of(cls, items: ItemSummaries) -> Self:
        marks = " ".join(sorted(_marks(items))[:_MARKS])
        return cls(count=len(items), hash=items_hash(items), ids=digest(sorted(items)), marks=marks)

    def same_as(self, run: Run) -> bool:
        if (run.items.rows.column("question") < 0).all():
            return self.ids == digest(sorted(run.items))
        return self.hash == items_hash(run.items)

    def overlaps(self, run: Run) -> bool:
        return not _marks(run.items).isdisjoint(self.marks.split())


def _marks(items: ItemSummaries) -> set[str]:
    return {hex_of(question) for question in items.rows.column("question").data if question >= 0}


class Registration(Result):
    task: str
    claim: str
    falsified_if: str
    rule: Rule
    attempts: int
    items: ItemSet
    created: str
    entry: str | None = None


def plans_for(plans: Sequence[Registration], run: Run) -> list[Registration]:
    """The plans for exactly a run's items, or else for items that it has some of."""
    return [plan for plan in plans if plan.items.same_as(run)] or [
        plan
        for plan in plans
        if plan.items.overlaps(run)
        or (plan.task == run.header.task.name and len(run.items) < plan.items.count)
    ]


def governing(plans: Sequence[Registration], logs: Logs, candidate: Run) -> tuple[Registration, bool]:
    """The last plan made before the candidate ran, so a later one cannot loosen it. Failing that, the first.

    And whether that plan is late. A baseline may be older than it: the candidate's results must be unseen.
    """
    in_time = (plan for plan in reversed(plans) if not was_run_before(logs, candidate, plan.created))
    return next(((plan, False) for plan in in_time), (plans[0], True))


def _spelled_alike(rule: Rule, run: Run) -> Rule:
    """A metric that was left to the scorer is named, and a grader's margin of 2% is 0.02."""
    guards = {
        name: round(float(given[:-1]) / 100, 12) if isinstance(given, str) and name not in BUILT_IN else given
        for name, given in rule.guards.items()
    }
    return rule.model_copy(update={"metric": metric_for(rule.metric, [run]).name, "guards": guards})


def departures(plan: Registration, runs: TwoRuns, rule: Rule, attempt: int, *, is_late: bool) -> list[Reason]:
    found, candidate = {}, runs[1]
    if is_late:
        found["late"] = f"The plan was registered after {candidate.name} was run."
    for run in runs:
        if not plan.items.same_as(run):
            found["items"] = f"These {len(run.items):,} items are not the {plan.items.count:,} planned."
    rules = [_spelled_alike(each, candidate) for each in (rule, plan.rule)]
    for name in Rule.model_fields:
        if (used := getattr(rules[0], name)) == (planned := getattr(rules[1], name)):
            continue
        found[name] = f"--{name} is {used or 'not given'}, and the plan has {planned or 'none'}."
        if name in ("guards", "at_least"):
            used, planned = (" ".join(each.flags(name)) or "none" for each in rules)
            found[name] = (
                f"The {'guards' if name == 'guards' else 'floors'} are {used}, and the plan has {planned}."
            )
    if attempt > plan.attempts:
        found["attempts"] = f"This makes {attempt:,} attempts, and the plan allows {plan.attempts:,}."
    return [Reason(code=code, message=message) for code, message in found.items()]
