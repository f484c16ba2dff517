"""A study's size, from assumptions or from a pilot."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from pydantic import ConfigDict, Field

from harness.analysis.compare.result import Rule
from harness.analysis.plan.levers import levers
from harness.analysis.plan.pilot import Pilot
from harness.analysis.plan.result import Plan
from harness.analysis.plan.sizing import Sizer, Variation
from harness.analysis.result import Frozen
from harness.errors import InputError

# Limits far beyond any real study keep the arithmetic finite.
Positive = Annotated[float, Field(ge=1e-9, le=1e12)]


class Question(Frozen):
    model_config = ConfigDict(allow_inf_nan=False)

    gap: Annotated[float, Field(ge=-1e12, le=1e12)] | None = None
    se: Positive | None = None
    items: Annotated[int, Field(ge=1, le=10**12)] | None = None
    power: Annotated[float, Field(ge=0.5, lt=1)] = 0.8


class Assumptions(Frozen):
    model_config = ConfigDict(allow_inf_nan=False)

    rate: Annotated[float, Field(gt=0, lt=1)] | None = None
    disagreement: Annotated[float, Field(gt=0, le=1)] | None = None
    sd: Positive | None = None
    cluster_size: Annotated[float, Field(gt=1, le=1e12)] | None = None
    icc: Annotated[float, Field(ge=0, le=1)] | None = None


def plan_from_assumptions(question: Question, given: Assumptions, rule: Rule) -> Plan:
    if (question.gap, question.se, question.items) == (None, None, None):
        raise InputError("Say what to plan: --gap 0.05, --se 0.01 or --items 500. Or give a pilot run.")
    if (given.cluster_size is None) != (given.icc is None):
        raise InputError("--cluster-size and --icc go together. Give both, or a pilot run with clusters.")
    variation, said = _assumed(given, question.gap or 0)
    if given.cluster_size and given.icc is not None:
        effect = 1 + (given.cluster_size - 1) * given.icc
        variation = replace(variation, design_effect=effect, cluster_size=given.cluster_size)
    plan = _plan(question, variation, said, rule)
    return plan.model_copy(update={"error_of": "score" if given.disagreement is None else "difference"})


def plan_from_pilot(question: Question, pilot: Pilot, rule: Rule) -> Plan:
    if question.gap is None and question.se is None:
        question = question.model_copy(update={"items": question.items or len(pilot.values)})
    variation, said = pilot.variation(rule.level)
    return _plan(question, variation, said, rule).model_copy(
        update={
            "error_of": "difference" if len(pilot.runs) == 2 else "score",
            "bounds": pilot.bounds,
            "pilot": [run.id for run in pilot.runs],
            "levers": levers(pilot),
            "simulated": pilot.simulated,
        }
    )


def _assumed(given: Assumptions, gap: float) -> tuple[Variation, list[str]]:
    if sum(value is not None for value in (given.rate, given.disagreement, given.sd)) > 1:
        raise InputError("--rate, --disagreement and --sd each say how much items vary. Give one.")
    if given.sd:
        span = 1.0 if max(given.sd, abs(gap)) < 1 else None
        said = [
            f"The standard deviation over items is {given.sd:g}: "
            "a score's for a standard error, and a paired difference's for a gap.",
            "Scores run from 0 to 1." if span else "Scores have no declared range.",
        ]
        return Variation(given.sd**2, given.sd**2, span=span), said
    if share := given.disagreement:
        if share < abs(gap) <= 1:
            raise InputError(
                f"Systems that differ on {share:g} of the items cannot be {gap:g} apart. Raise --disagreement."
            )
        said = [f"Items pass or fail, and the two systems differ on {_percent(share)} of them."]
        return Variation(share, share, disagreement=share), said
    if given.rate is None:
        said = ["Items pass or fail, at a rate of 50%, the costliest. --rate sets another."]
        return Variation(0.25, 0.5, rate=0.5), said
    if abs(gap) <= 1 and not -1e-9 <= given.rate + gap <= 1 + 1e-9:
        raise InputError(
            f"A rate of {given.rate:g} cannot change by {gap:+g}. For the other direction, use --gap {-gap:g}."
        )
    variance = given.rate * (1 - given.rate)
    return Variation(variance, 2 * variance, rate=given.rate), [
        f"Items pass or fail, at a rate of {_percent(given.rate)}."
    ]


def _plan(question: Question, variation: Variation, said: list[str], rule: Rule) -> Plan:
    if question.gap is not None and abs(question.gap) < 1e-9:
        raise InputError(
            "No number of items detects a gap of 0. Give the smallest that matters, as in --gap 0.02."
        )
    sizer = Sizer(variation, rule.level, question.power)
    return Plan(
        for_gap=sizer.for_gap(question.gap) if question.gap else None,
        for_error=sizer.for_error(question.se) if question.se else None,
        for_items=sizer.for_items(question.items) if question.items else None,
        error_of="score",
        level=rule.level,
        power=question.power,
        design_effect=variation.design_effect,
        bounds=(0, 1) if variation.span else None,
        assumptions=[*said, *_common(variation, question.gap, rule)],
    )


def _common(variation: Variation, gap: float | None, rule: Rule) -> Iterator[str]:
    if variation.rate is not None:
        baseline, candidate = variation.rates(gap or 0)
        rates = f"at {_percent(baseline)} and {_percent(candidate)}" if gap else "the candidate more often"
        yield (
            f"The systems pass independently, {rates}. Real ones tend to fail the same items and so need fewer: "
            "a pilot of both, or --disagreement, allows for that."
        )
    if variation.cluster_size:
        yield (
            f"Items come in clusters of {variation.cluster_size:.3g}, which multiplies the variance by "
            f"{variation.design_effect:.2f}. New items come in new clusters."
        )
    else:
        yield "Items are independent of each other."
    yield f"Both systems answer the same items, none fails, and one two-sided test is made at {_percent(rule.level)}."


def _percent(share: float) -> str:
    return f"{100 * share:.4g}%"
