"""Several tasks as one: a verdict for each, their macro average, and one gate."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from harness.analysis.compare.result import Comparison, FeatureName, Verdict
from harness.analysis.gate.decision import worst_of
from harness.analysis.gate.result import Gate
from harness.analysis.metrics import Bounds
from harness.analysis.pooling import combine
from harness.analysis.result import Frozen, Reason, Result, caveats, rescale, side
from harness.analysis.units import count
from harness.analysis.verdict import Test, decide_together
from harness.stats import Estimate

_FEATURES: tuple[FeatureName, ...] = ("length", "formatting")


class TaskRow(Frozen):
    """One task of a suite, or their macro average. `scores` is in the order of the systems."""

    task: str
    scores: list[Estimate | None]
    bounds: Bounds | None
    difference: Estimate | None = None
    by_preference: bool = False
    """`difference` is people's share of wins minus that of losses, though the scores are grades."""
    verdict: Verdict | None = None
    gate: Gate | None = None
    entry: str | None = None
    """Of the task's own result in the ledger."""
    notes: list[str] = []
    """The caveats of that result, and why it is withheld, if it is."""


class Suite(Result):
    systems: list[str]
    tasks: list[TaskRow]
    macro: TaskRow | None
    """Each task weighs equally, with its scores on a scale from 0 to 1. None if they cannot be averaged."""
    gate: Gate | None
    """It passes only if every task's does."""
    reasons: list[Reason] = []
    """Caveats."""
    simulated: bool = False
    entry: str | None = None
    """Its id in the ledger."""

    def rows(self) -> list[Frozen]:
        return [*self.tasks, *filter(None, [self.macro])]


def suite_of(
    systems: Sequence[str],
    rows: Sequence[TaskRow],
    comparisons: Sequence[Comparison],
    *,
    independent: bool,
    simulated: bool,
) -> Suite:
    """`comparisons` has one for each row, or none. Tasks are not `independent` if they share items."""
    lacking = [
        row.task for row in rows if not (row.bounds and all(row.scores) and len(row.scores) == len(systems))
    ]
    return Suite(
        systems=list(systems),
        tasks=list(rows),
        macro=None if lacking else _macro(rows, comparisons, independent),
        gate=_gate(rows),
        reasons=caveats(
            macro=lacking
            and f"There is no macro average. It needs a score with a known range for each of the same systems, "
            f"which {', '.join(lacking)} lacks.",
            many=_by_chance(comparisons),
        ),
        simulated=simulated,
    )


def _macro(rows: Sequence[TaskRow], comparisons: Sequence[Comparison], independent: bool) -> TaskRow:
    ranges = [row.bounds for row in rows if row.bounds]

    def mean(estimates: Sequence[Estimate | None], *, of_scores: bool = False) -> Estimate | None:
        scaled = [
            rescale(each, 1 / ((high - low) or 1), -low / ((high - low) or 1) * of_scores)
            for each, (low, high) in zip(estimates, ranges, strict=True)
            if each
        ]
        if len(scaled) < len(rows):
            return None
        found = combine([(each, 1) for each in scaled], independent).difference
        return replace(found, n=sum(each.n for each in scaled), level=min(each.level for each in scaled))

    scores = [mean(own, of_scores=True) for own in zip(*(row.scores for row in rows), strict=True)]
    row = TaskRow(task="macro average", scores=scores, bounds=(0, 1))
    if not comparisons:
        return row
    # Preferences are on another scale than the scores.
    difference = mean([None if each.by_preference else each.difference for each in comparisons])
    leader, verdict = side(difference), "inconclusive"
    if difference is None or any(each.verdict == "withheld" for each in comparisons):
        verdict = "withheld"
    elif leader:
        # A task with no winner of its own could still tip the average, by its failures or its judge's taste.
        weakest = [min(_versions(each, leader), key=lambda e: leader * e.value) for each in comparisons]
        verdict = "withheld" if side(mean(weakest)) != leader else "better" if leader > 0 else "worse"
    return row.model_copy(update={"difference": difference, "verdict": verdict})


def _versions(comparison: Comparison, leader: int) -> Iterator[Estimate]:
    """Of a task's difference: all that its checks would hold against a lead on this side."""
    yield from filter(None, [comparison.difference])
    yield from (e for check in comparison.checks for e in check.binds("lead"))
    if comparison.verdict != "inconclusive" or comparison.rests_on_labels:
        return
    for name in _FEATURES:
        found, controls = (
            comparison.feature(name),
            comparison.rule.controls(name, next(iter(comparison.measures))),
        )
        if found and controls and leader in (found.more, found.favours):
            yield found.difference


def _gate(rows: Sequence[TaskRow]) -> Gate | None:
    gates = [(row.task, row.gate) for row in rows if row.gate]
    if not gates:
        return None
    outcome, kinds = worst_of(gate.outcome for _, gate in gates), {gate.kind for _, gate in gates}
    message = " ".join(f"{task}: {gate.message}" for task, gate in gates if gate.outcome == outcome)
    if outcome == "passed":
        ungated = ", ".join(row.task for row in rows if not row.gate)
        message = f"It passed on {count(len(gates), 'task')}." + f" There is none on {ungated}." * bool(
            ungated
        )
    return Gate(kind=kinds.pop() if len(kinds) == 1 else None, outcome=outcome, message=message)


def _by_chance(comparisons: Sequence[Comparison]) -> str | None:
    if not comparisons:
        return None
    tests = [Test(each.difference, each.p_value, each.checks) for each in comparisons]
    decided = decide_together(tests, min(each.rule.level for each in comparisons))
    weak = [
        each.task
        for each, (decision, _) in zip(comparisons, decided, strict=True)
        if each.verdict in ("better", "worse") and decision.verdict != each.verdict
    ]
    many = count(len(comparisons), "task")
    return f"Among {many}, a difference like that on {', '.join(weak)} could be chance." if weak else None
