"""Refusing a guard or a floor that could not be measured: before any call, or at the first reply that shows it."""

from collections.abc import Callable, Collection, Iterable, Sequence

import numpy as np

from harness.analysis.compare.result import Rule
from harness.analysis.corpus.choosing import metric_for
from harness.analysis.gate.floors import require_reachable
from harness.analysis.gate.guards import margin_of
from harness.analysis.metrics import Bounds, Metric
from harness.analysis.spending import amounts
from harness.errors import InputError, unknown
from harness.models.prices import has_price
from harness.records import Source
from harness.store.arrays import Samples
from harness.store.measures import BUILT_IN
from harness.store.runs import Run
from harness.store.summaries import OK
from harness.tasks.grading import Grading
from harness.tasks.systems import ReadySystem
from harness.workflows.context import Context

_HOW_TO_MEASURE = {
    "cost": "It needs token counts and a --price MODEL=IN,OUT. A function can return harness.Reply(cost=...).",
    "tokens": "A function can call its models through `ask`, or return harness.Reply(usage=...).",
    "seconds": "Its replies were recorded without their time.",
    "characters": 'Import it with an "output" column.',
}


def check_before_running(context: Context, systems: Sequence[ReadySystem], grading: Grading) -> None:
    rule, (names, may_be_more) = context.rule, grading.measure_names
    if not may_be_more:
        require_names(rule, names)
    bounds = {name: each.bounds for name, each in grading.declared.items()}
    for name, own in (bounds | {names[0]: Metric.parse(rule.metric).bounds(grading.bounds)}).items():
        _require_in_range(rule, name, own)
    for system in systems if "cost" in rule.conditioned else ():
        if system.model.billed and not has_price(system.source, context.limits.prices):
            raise no_price(rule, system.source)


def check_before_grading(context: Context, runs: Sequence[Run], gradings: Sequence[Grading]) -> None:
    """The same for finished runs, to which `gradings` are about to add measures."""
    added = [grading.measure_names for grading in gradings]
    if not any(may_be_more for _, may_be_more in added):
        for run in runs:
            _require_own(context.rule, run, [name for names, _ in added for name in names])
    for run in runs:
        _require_amounts(context, run)


def watch_conditions(context: Context, runs: Sequence[Run]) -> Callable[[str], None]:
    """A function to call with each item's id once it is complete."""
    unchecked = list(runs) if context.rule.conditioned else []

    def watch(id: str) -> None:
        for run in [run for run in unchecked if run.items[id].replied(0) and not run.ungraded(id, 0)]:
            unchecked.remove(run)
            require_measured(context, [run])

    return watch


def require_measured(context: Context, runs: Iterable[Run]) -> None:
    for run in runs if context.rule.conditioned else ():
        measures = run.measures
        if context.optional and not _failure(run):
            context.drop_conditions(context.optional - measures.keys())
        rule = context.rule
        _require_own(rule, run)
        _require_amounts(context, run)
        for name in (name for name in rule.conditioned if name in measures):
            metric = metric_for("mean" if measures[name] else rule.metric, [run], [measures[name]])
            _require_in_range(rule, name, metric.bounds(run.bounds(measures[name])))


def _require_own(rule: Rule, run: Run, coming: Sequence[str] = ()) -> None:
    try:
        require_names(rule, {*run.measures, *coming})
    except InputError as error:
        raise InputError(
            f"{run.name}: {error}{_failure(run) or ' --measure NAME=GRADER adds one.'}"
        ) from None


def _require_amounts(context: Context, run: Run) -> None:
    for name in (name for name in context.rule.conditioned if name in BUILT_IN and name not in run.measures):
        if run.tally.replies and np.isnan(amounts(run, name, context.limits.prices)).all():
            raise InputError(
                f"{_flag(context.rule, name)}: {run.name} has no {name}. {_HOW_TO_MEASURE[name]}"
            )


def require_names(rule: Rule, measures: Collection[str]) -> None:
    for name in rule.conditioned:
        if name not in (known := [*measures, *BUILT_IN]):
            raise InputError(f"{_flag(rule, name)}: {unknown('measure', name, known)}")


def _require_in_range(rule: Rule, name: str, bounds: Bounds | None) -> None:
    margin_of(name, rule, bounds)
    if name in rule.at_least:
        require_reachable(name, rule.at_least[name], bounds)


def _failure(run: Run) -> str | None:
    """A grader that has always failed has not shown which measures it gives."""
    if not (samples := Samples.of(run.items)).replied.any():
        failed = next(filter(None, (run.sample(id, 0) for id in run.items)), None)
        return f" No reply could be graded. The first failure: {failed.error}" if failed else None
    for name, key in run.measures.items():
        if OK not in samples.grade("status", key):
            grade = next(filter(None, (run.grade(id, 0, key) for id in run.items)), None)
            if grade:
                return f" The grader of {name} always failed: {grade.error}"
    return None


def no_price(rule: Rule, system: Source) -> InputError:
    model = system.models[0]
    return InputError(
        f"{_flag(rule, 'cost')} needs a price for {model}. Add --price {model}=IN,OUT (for a million tokens)."
    )


def _flag(rule: Rule, name: str) -> str:
    return f"{'--guard' if name in rule.guards else '--at-least'} {name}"
