"""A plan: the size, what it rests on, and what would narrow the pilot's interval."""

from collections.abc import Iterator

from harness.analysis.plan.result import Plan, Size
from harness.analysis.units import Units, count
from harness.render.blocks import Block, Facts, Heading, Headline
from harness.render.present.base import SIMULATED_NOTE, present, recorded


@present.register
def _(result: Plan) -> list[Block]:
    blocks: list[Block] = [Headline("plan", answer) for answer in _answers(result)]
    blocks += [
        Heading("Assumptions"),
        Facts([(f"{n}.", text) for n, text in enumerate(result.assumptions, 1)]),
    ]
    if result.levers:
        best = result.levers[0]
        rows = [
            (
                lever.name,
                lever.note if lever.narrows is None else f"{lever.narrows:.0%} narrower. {lever.note}",
            )
            for lever in result.levers
        ]
        title = "To narrow the pilot's interval"
        if best.narrows:
            title = f"Doubling the pilot's {best.name} would narrow its interval most"
        blocks += [Heading(title), Facts(rows)]
    if result.simulated:
        blocks.append(SIMULATED_NOTE)
    return [*blocks, *recorded(result.entry)]


def _answers(result: Plan) -> Iterator[str]:
    units, power = Units.of(result.bounds), f"with {100 * result.power:g}% power"

    def error(size: Size) -> str:
        return f"give the {result.error_of} a standard error of {size.standard_error:.3g}"

    def gap(size: Size) -> str:
        return f"detect {'no gap' if size.gap is None else f'a gap of {units.gap(size.gap)}'} {power}"

    if size := result.for_gap:
        yield f"{_items(size)} {gap(size)}."
    if size := result.for_error:
        yield f"{_items(size)} {error(size)}."
    if size := result.for_items:
        yield f"{_items(size)} {gap(size)}, and {error(size)}."


def _items(size: Size) -> str:
    return count(size.items, "item") + (f" in {count(size.clusters, 'cluster')}" if size.clusters else "")
