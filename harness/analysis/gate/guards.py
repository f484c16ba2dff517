"""Does a guarded measure hold?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from harness import stats
from harness.analysis.compare.next_step import items_to_settle
from harness.analysis.compare.result import Check, MeasureVerdict, Rule, check_named
from harness.analysis.gate.result import Guard
from harness.analysis.measures.base import Measured
from harness.analysis.metrics import Bounds
from harness.analysis.result import Remedy, rescale
from harness.analysis.units import AMOUNT, Units, count
from harness.errors import InputError
from harness.stats import Estimate
from harness.store.measures import BUILT_IN


def margin_of(name: str, rule: Rule, bounds: Bounds | None) -> tuple[float | None, bool]:
    """A guard's margin, and whether it is a share of the baseline's value. On a rate, 2% is two points."""
    if (given := rule.guards.get(name)) is None:
        return None, False
    margin = float(given.removesuffix("%")) / 100 if isinstance(given, str) else given
    if isinstance(given, str) and name in BUILT_IN:
        return margin, True
    if isinstance(given, str) and bounds != (0, 1):
        raise InputError(f"--guard {name}={given}: {name} is no rate. Give the margin in its own units.")
    if bounds and margin >= bounds[1] - bounds[0]:
        example = f" Write {name}={margin / 100:g} for {margin:g} points." * (
            bounds == (0, 1) and margin < 100
        )
        raise InputError(
            f"--guard {name}={margin:g} could never be broken, as {name} runs from {bounds[0]:g} to "
            f"{bounds[1]:g}.{example or ' Give a smaller margin.'}"
        )
    return margin, False


def margin_text(figures: MeasureVerdict, margin: float, relative: bool) -> str:
    if relative:
        return f"{100 * margin:g}%"
    return f"{100 * margin:g} point{'s' * (margin != 0.01)}" if figures.bounds == (0, 1) else f"{margin:g}"


def guard_of(
    name: str, measure: Measured, margin: float | None, relative: bool, *, stands_out: bool, cut_short: bool
) -> Guard:
    """`stands_out` is whether the raw difference is more than chance, allowing for the number of measures.

    `cut_short` is whether the budget stopped the grading.
    """
    figures = measure.figures
    test = measure.relative_gain if relative and measure.relative_gain else measure.gain
    changes = np.nan_to_num(measure.pairs.differences) * (1 if figures.lower_is_better else -1)
    losses = int((changes > 0).sum())
    change = (
        AMOUNT.change(figures.difference, figures.relative if relative or margin is None else None)
        if figures.lower_is_better
        else Units.of(figures.bounds).difference(figures.difference)
    )

    def guard(outcome: str, message: str, remedy: Remedy | None = None) -> Guard:
        worst = measure.pairs.at(int(np.argmax(changes))).id if losses else None
        fields = {"margin": margin, "relative": relative, "lost": losses, "worst_item": worst}
        return Guard.model_validate({"outcome": outcome, "message": message, "remedy": remedy, **fields})

    read = Remedy(action="read", message=f"Read the {count(losses, 'item')} that did worse on {name}")
    gain, objecting = test.difference, next((check for check in test.checks if check.objection), None)
    if gain is None and relative and figures.verdict == "worse":
        return guard("broken", f"{name} is worse, by {change} from nothing", read)
    if gain is None:
        remedy = objecting.remedy if objecting else Remedy(action="add_items", message="Add items.")
        return guard("undecided", f"too few items have a value of {name} for both systems", remedy)
    blocking = check_named(test.checks, figures.reason)
    is_withheld = figures.verdict == "withheld"
    if margin is None:
        if figures.verdict == "worse":
            return guard("broken", f"{name} is worse, by {change}", read if losses else None)
        if is_withheld and stands_out and gain.value < 0:
            message = f"{name} looks worse, by {change}, but that is withheld ({figures.reason})"
            return guard("undecided", message, _remedy(name, figures, blocking))
        if cut_short and measure.pairs.failed.any():
            remedy = Remedy(action="retry", message="Repeat the command, to grade the rest.")
            return guard("undecided", f"the budget ran out before {name} was graded on every item", remedy)
        return guard("holds", f"{name} is not shown to be worse")
    beyond = f"a loss beyond {margin_text(figures, margin, relative)}"
    versions = [(None, gain), *_binding(test.checks, is_withheld), (None, _unseen_losses(measure, relative))]
    short = [(check, each) for check, each in versions if each and each.low < -margin]
    if not (short or objecting):
        return guard("holds", f"on {name}, {beyond} is ruled out")
    if figures.verdict == "worse" and gain.value < -margin:
        message = f"{name} is worse, by {change}, where {margin_text(figures, margin, relative)} is allowed"
        return guard("broken", message, read if losses else None)
    cause = objecting or (blocking if is_withheld and gain.value < -margin else short[0][0])
    if cause and not cause.needs_items:
        message = f"on {name}, {beyond} is not ruled out by the {cause.code} check"
        return guard("undecided", message, _remedy(name, figures, cause))
    if not margin and gain.value <= 0:
        message = (
            f"A margin of 0 asks for a gain. Give the loss that is allowed on {name}, or the name alone."
        )
        return guard(
            "undecided",
            f"on {name}, {change} does not rule out a loss",
            Remedy(action="margin", message=message),
        )
    remedy = items_to_settle(f"the guard on {name}", rescale(short[0][1], 1, margin), gain.n)
    rare = ", allowing for rare large losses" if gain.low >= -margin else ""
    return guard("undecided", f"on {name}, {change} does not rule out {beyond}{rare}", remedy)


def _binding(checks: Sequence[Check], is_withheld: bool) -> Iterator[tuple[Check, Estimate]]:
    """What must rule the loss out. A lead that is withheld counts only as far as every check on it allows."""
    for check in checks:
        on_lead = check.binds("lead") if is_withheld and not check.needs_items else []
        yield from ((check, each) for each in check.binds("no_loss") or on_lead)


def _unseen_losses(measure: Measured, relative: bool) -> Estimate | None:
    """However alike the grades seen are, a share of items too rare to have been met could lose the whole range."""
    gain, bounds = measure.gain.difference, measure.figures.bounds
    if not (gain and bounds):
        return measure.with_worst_again[relative]
    share = stats.mean(np.zeros(measure.pairs.scored.units), level=gain.level).high
    reach = share * (gain.value + bounds[1] - bounds[0])
    return replace(gain, low=gain.value - reach, high=gain.value + reach)


def _remedy(name: str, figures: MeasureVerdict, check: Check | None) -> Remedy | None:
    """Labels speak of the primary measure alone."""
    if not (check and check.remedy and check.remedy.action == "label") or figures.primary:
        return check.remedy if check else None
    other = f"{check.remedy.message}, or make" if check.remedy.message else "Make"
    return Remedy(action="make_primary", message=f"{other} {name} the primary measure, and label its items.")
