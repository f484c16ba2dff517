"""The gate: it passes only if all of its conditions hold, so each is tested at the full level."""

from collections.abc import Iterable, Mapping, Sequence

from harness.analysis.compare.result import Finding, MeasureVerdict, Rule
from harness.analysis.gate.result import Condition, Floor, Gate, GateKind, Guard, Outcome
from harness.analysis.result import Remedy
from harness.analysis.units import count
from harness.analysis.verdict import gate

_OUTCOMES: dict[str, Outcome] = {"holds": "passed", "broken": "refused", "undecided": "undecided"}
_STANDING = {
    "better": "is better",
    "worse": "is worse",
    "equivalent": "is equivalent",
    "inconclusive": "is not shown to differ",
    "withheld": "has its verdict withheld",
}


def worst_of(outcomes: Iterable[Outcome]) -> Outcome:
    return max(outcomes, key=("passed", "undecided", "refused").index)


def gate_of_two(
    primary: Finding, measures: Mapping[str, MeasureVerdict], rule: Rule, kind: GateKind | None
) -> Gate | None:
    """Floors make a gate by themselves. Guards only join one."""
    if not (kind or rule.at_least):
        return None
    conditions = [found for each in measures.values() for found in each.conditions]
    outcome = gate(primary, rule, kind).outcome if kind else "passed"
    standing = _STANDING[primary.verdict]
    if kind == "not-worse" and primary.verdict != "better" and outcome != "refused":
        standing = (
            "loses no more than the margin" if outcome == "passed" else "could lose more than the margin"
        )
    sentence = f"{primary.candidate.name} {standing} on {next(iter(measures), 'the task')}"
    sentence += f", where the gate asks for {kind}" * (outcome != "passed" and primary.verdict != "worse")
    is_good = outcome == "passed" and (kind or primary.verdict not in ("worse", "withheld"))
    if blocking := _blocking(conditions):
        sentence += f"{', but' if is_good else ', and'} {'; '.join(each.message for each in blocking)}"
    elif conditions:
        sentence += f"{', and' if is_good else ', though'} {_all_hold(conditions)}"
    return Gate(kind=kind, outcome=worst_of([outcome, *_outcomes(conditions)]), message=f"{sentence}.")


def gate_of_one(name: str, floors: Sequence[Floor]) -> Gate:
    said = "; ".join(each.message for each in _blocking(floors) or floors)
    return Gate(kind=None, outcome=worst_of(_outcomes(floors)), message=f"For {name}, {said}.")


def remedy_for(conditions: Sequence[Condition], otherwise: Remedy | None = None) -> Remedy | None:
    """A broken condition comes first, since nothing else could make the gate pass. `otherwise` comes next.

    Every condition must be settled, so a step that adds items is that of the one which needs the most.
    """
    blocking = _blocking(conditions)
    is_broken = bool(blocking) and blocking[0].outcome == "broken"
    steps = [step for step in (None if is_broken else otherwise, *(each.remedy for each in blocking)) if step]
    if steps and steps[0].items:
        return max(steps, key=lambda step: step.items or 0)
    return next(iter(steps), None)


def _outcomes(conditions: Sequence[Condition]) -> list[Outcome]:
    return [_OUTCOMES[each.outcome] for each in conditions]


def _blocking(conditions: Sequence[Condition]) -> list[Condition]:
    """The broken ones, or else the undecided."""
    broken = [each for each in conditions if each.outcome == "broken"]
    return broken or [each for each in conditions if each.outcome == "undecided"]


def _all_hold(conditions: Sequence[Condition]) -> str:
    guards = sum(isinstance(each, Guard) for each in conditions)
    sizes = {"guard": guards, "floor": len(conditions) - guards}
    named = " and ".join(
        count(size, noun) if size > 1 else f"the {noun}" for noun, size in sizes.items() if size
    )
    return f"{named} hold{'s' * (len(conditions) == 1)}"
