"""A gate: the decision, the table of measures behind it, and the floors of one system."""

from collections.abc import Iterator

from harness.analysis.compare.result import Comparison, MeasureVerdict
from harness.analysis.filters import ItemFilter
from harness.analysis.gate.floors import Floors
from harness.analysis.gate.guards import margin_text
from harness.analysis.gate.result import Floor, Gate
from harness.analysis.units import AMOUNT, Units, as_wins, units_of
from harness.render.blocks import Block, Facts, Headline, Linked, Paragraph, Table, Tone, next_step
from harness.render.present.base import present, recorded

_TONES: dict[str, Tone] = {"passed": "good", "refused": "bad", "undecided": "caution"}


def gate_headline(gate: Gate) -> Headline:
    return Headline(
        f"gate {gate.outcome}", gate.message or f"It asked for: {gate.kind}.", _TONES[gate.outcome]
    )


def measures(result: Comparison) -> list[Block]:
    """One row for each, and then what a reader must know of those that are withheld or incomplete."""
    if len(result.measures) < 2 and not result.rule.conditioned:
        return []
    rows, facts = [], []
    for name, each in result.measures.items():
        units = AMOUNT if each.lower_is_better else Units.of(each.bounds)
        verdict = f"withheld ({each.reason})" if each.verdict == "withheld" else each.verdict
        scores = [units.value(side.value) if side else "no score" for side in (each.baseline, each.candidate)]
        gap = _difference(each)
        if each.primary and result.by_preference and each.difference:
            gap = as_wins(each.difference)
        rows.append(
            [Linked(name, ItemFilter(measure=name)), *scores, gap, verdict, "; ".join(_roles(each, units))]
        )
        if not each.primary:
            facts += [(name, each.message)] * (each.verdict == "withheld" and bool(each.message))
            facts += [
                (name, f"{k}: {text}") for c in each.checks for k, text in c.facts if c.code == "failures"
            ]
    columns = ["measure", result.baseline.name, result.candidate.name, "difference", "", ""]
    return [Table(columns, rows, numeric=[1, 2, 3]), *[Facts(facts)] * bool(facts)]


def _difference(measure: MeasureVerdict) -> str:
    if not measure.lower_is_better:
        return Units.of(measure.bounds).difference(measure.difference)
    is_absolute = measure.guard and measure.guard.margin is not None and not measure.guard.relative
    return AMOUNT.change(measure.difference, None if is_absolute else measure.relative)


def _roles(measure: MeasureVerdict, units: Units) -> Iterator[str]:
    if measure.primary:
        yield "primary"
    if guard := measure.guard:
        margin = "" if guard.margin is None else f", {margin_text(measure, guard.margin, guard.relative)}"
        yield f"guard{margin}: {guard.outcome}"
    if measure.floor:
        yield _standing(measure.floor, units)


def _standing(floor: Floor, units: Units) -> str:
    return f"at least {units.value(floor.at_least)}: {floor.outcome}"


@present.register
def _(result: Floors) -> list[Block]:
    units = {name: units_of(name, f.bounds) for name, f in result.floors.items()}
    rows = [
        [Linked(name, ItemFilter(measure=name)), units[name].score(f.score), _standing(f, units[name])]
        for name, f in result.floors.items()
    ]
    return [
        gate_headline(result.gate),
        Table(["measure", result.name, ""], rows, numeric=[1]),
        *(Paragraph(reason.message) for reason in result.reasons),
        *next_step(result.step),
        *recorded(result.entry),
    ]
