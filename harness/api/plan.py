"""`harness plan`: how many items a question needs."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar, Unpack

from pydantic import BaseModel, ValidationError

from harness.analysis.compare.result import Rule
from harness.analysis.compare.runs import compare
from harness.analysis.pairs import RunPair
from harness.analysis.plan.design import Assumptions, Question, plan_from_assumptions, plan_from_pilot
from harness.analysis.plan.pilot import Pilot
from harness.analysis.plan.result import Plan
from harness.api.arguments import DECIDING, READING, Named, entries_or_runs, uses
from harness.errors import InputError
from harness.store.binding import LabelFile
from harness.store.log import Log
from harness.workflows.context import Context, Options
from harness.workflows.entries import find_verdict, record
from harness.workflows.importing import resolve_run
from harness.workflows.judging import recall
from harness.workflows.named import inherited_rule
from harness.workflows.verdicts import recorded_runs

M = TypeVar("M", bound=BaseModel)


@uses(*DECIDING, *READING)
def plan(
    *pilot: Named,
    gap: float | None = None,
    se: float | None = None,
    items: int | None = None,
    power: float | None = None,
    rate: float | None = None,
    disagreement: float | None = None,
    sd: float | None = None,
    cluster_size: float | None = None,
    icc: float | None = None,
    measure: str | None = None,
    **options: Unpack[Options],
) -> Plan:
    """The items that detect a `gap` or reach a standard error `se`, or the gap that `items` can detect.

    How much items vary comes from a pilot (a run, two runs, or a verdict's id in the ledger), or else from
    `rate`, `disagreement` or `sd`, with `cluster_size` and `icc`. `measure` plans for another of the
    pilot's measures than the primary.

    >>> import harness
    >>> harness.plan(gap=0.05, rate=0.8).for_gap.items > 500
    True
    """
    context = Context(options)
    question = _checked(Question, gap=gap, se=se, items=items, power=power)
    assumed = _checked(
        Assumptions, rate=rate, disagreement=disagreement, sd=sd, cluster_size=cluster_size, icc=icc
    )
    for name in ("gate", "margin", "method", *(() if pilot else ("metric", "missing"))):
        if options.get(name) is not None:
            raise InputError(f"--{name} does not apply to this plan. Leave it out.")
    if context.rule.conditioned or (measure and not pilot):
        raise InputError(
            "To plan for a guard, give a pilot, --measure NAME, and the guard's margin as --gap."
        )
    if not pilot:
        return record(
            context, "plan", "from assumptions", plan_from_assumptions(question, assumed, context.rule)
        )
    for name in assumed.model_dump(exclude_none=True):
        raise InputError(
            f"A pilot shows how items vary, so {_flag(name)} does not apply. Give one or the other."
        )
    data, rule, evidence = _open(context, entries_or_runs(*pilot), measure, options)
    summary = f"from {' and '.join(run.name for run in data.runs)}" + f", for {measure}" * bool(measure)
    return record(context, "plan", summary, plan_from_pilot(question, data, rule), evidence)


def _open(
    context: Context, names: Sequence[str | Path], measure: str | None, options: Options
) -> tuple[Pilot, Rule, Sequence[Log | LabelFile]]:
    rule = context.rule
    if len(names) > 2:
        raise InputError(
            f"A pilot is one run, two runs, or a verdict, and there are {len(names)}. Give fewer."
        )
    if len(names) == 2:
        match = recall(context, RunPair(resolve_run(context, names[0]), resolve_run(context, names[1])))
    elif entry := find_verdict(context, names[0]):
        match = recorded_runs(context.logs, entry, as_recorded=False)
        rule = inherited_rule(entry, context, options)
    else:
        run = resolve_run(context, names[0])
        return Pilot.of_run(run, rule, measure), rule, [run]
    match = match.with_labels(context.logs)
    comparison, evidence = (
        compare(match, rule.model_copy(update={"guards": {}, "at_least": {}})),
        match.evidence,
    )
    return Pilot.of_match(match, comparison, measure), rule, evidence


def _checked(model: type[M], **given: float | None) -> M:
    try:
        return model(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"{_flag(str(first['loc'][0]))} cannot be {first['input']}. {first['msg']}."
        ) from None


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
