"""A verdict on each measure that two runs share, with its guard and its floor."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from harness.analysis.checks.base import Setting
from harness.analysis.compare.findings import find
from harness.analysis.compare.result import MeasureVerdict
from harness.analysis.gate.floors import after_checks, floors_of
from harness.analysis.gate.guards import guard_of, margin_of
from harness.analysis.measures.base import Measured
from harness.analysis.measures.built_in import Amounts
from harness.analysis.measures.graded import measured, setting_for
from harness.analysis.pairs import RunPair
from harness.analysis.result import Reason
from harness.analysis.spending import spending
from harness.analysis.units import AMOUNT, count
from harness.analysis.verdict import Decision, decide_together
from harness.models.prices import Price
from harness.store.measures import BUILT_IN


def every_measure(
    primary: Measured,
    setting: Setting,
    prices: Mapping[str, Price] | None,
    first: int | None = None,
    *,
    cut_short: bool = False,
) -> dict[str, MeasureVerdict]:
    """The primary first. The others' verdicts allow for the number of measures, by Holm's method."""
    rule, runs = setting.rule, setting.pairing.runs
    found = {setting.pairing.measure: primary, **dict(_others(setting, prices, first))}
    margins = {name: margin_of(name, rule, each.figures.bounds) for name, each in found.items()}
    tests = [
        each.gain if margins[name][1] else replace(each.gain, margin=margins[name][0])
        for name, each in found.items()
    ]
    floors = floors_of(runs, rule, setting.names[1], prices, first)
    verdicts = {}
    for (name, each), (decision, p_adjusted) in zip(
        found.items(), decide_together(tests, rule.level), strict=True
    ):
        figures = each.figures if each is primary else _among(each.figures, decision, len(found))
        guard = None
        if name in rule.guards:
            stands_out = p_adjusted is not None and p_adjusted < 1 - rule.level
            guard = guard_of(
                name,
                replace(each, figures=figures),
                *margins[name],
                stands_out=stands_out,
                cut_short=cut_short,
            )
        floor = after_checks(floors[name], each) if name in floors else None
        verdicts[name] = figures.model_copy(update={"guard": guard, "floor": floor})
    return verdicts


def _others(
    setting: Setting, prices: Mapping[str, Price] | None, first: int | None
) -> Iterator[tuple[str, Measured]]:
    """The graders' measures, the built-in ones that have a condition, and the cost wherever it is known."""
    runs, rule = setting.pairing.runs, setting.rule
    shared = [name for name in runs.baseline.measures if name in runs.candidate.measures]
    is_priced = all(spending(run.tally, run.header.system, prices).cost for run in runs.both)
    built_in = [name for name in BUILT_IN if name in rule.conditioned or (name == "cost" and is_priced)]
    for name in (name for name in shared if name != setting.pairing.measure):
        own = replace(setting_for(runs, rule, name, setting.names), among=len(shared), wanted=setting.wanted)
        if pairs := own.pairing.pairs(first):
            yield name, measured(find(pairs, own)[0], pairs)
    for name in (name for name in built_in if name not in shared):
        yield (
            name,
            Amounts(setting.pairing, name, rule.level, prices, first).measured(setting.names, rule.missing),
        )


def _among(alone: MeasureVerdict, decision: Decision, measures: int) -> MeasureVerdict:
    changes = {"verdict": decision.verdict, "reason": decision.code}
    if decision.verdict == "equivalent":
        changes["message"] = "Any difference is within the margin of its guard."
    elif decision.verdict == "withheld" and alone.verdict != "withheld":
        changes["message"] = f"It does not survive the {decision.code} check."
    elif decision.verdict != alone.verdict:
        changes["message"] = f"Among {count(measures, 'measure')}, a difference like this could be chance."
    return alone.model_copy(update=changes)


def caveats_on(measures: Mapping[str, MeasureVerdict], runs: RunPair, name: str) -> Iterator[Reason]:
    """What the other measures add to the verdict. `name` is the candidate's."""
    fell = [
        f"{measure} ({AMOUNT.change(each.difference, each.relative)})" if each.lower_is_better else measure
        for measure, each in measures.items()
        if each.verdict == "worse" and not (each.primary or each.guard)
    ]
    if fell:
        message = f"{name} is worse on {', '.join(fell)}, which only a --guard would bring into the gate."
        yield Reason(code="measure", message=message)
    for measure, each in measures.items():
        margin = each.guard.margin if each.guard and not each.guard.relative else None
        # On a rate 0.2 and 20% are one margin, so it is easy to write the first for the second.
        if each.lower_is_better and margin and each.baseline and each.baseline.value < margin < 1:
            message = (
                f"The guard allows {margin:g} more {measure} for each sample, which is more than the baseline's "
                f"whole {AMOUNT.value(each.baseline.value)}. For a share of that, write {measure}={100 * margin:g}%."
            )
            yield Reason(code="wide_guard", message=message)
        keys = [run.measures.get(measure) for run in runs.both]
        graders = [
            key and run.header.measures.get(key.grader) for run, key in zip(runs.both, keys, strict=True)
        ]
        if not each.primary and len({own.grader.identity if own else None for own in graders}) > 1:
            message = f"The runs were graded differently on {measure}, which may be all that differs there."
            yield Reason(code="graders", message=message)
