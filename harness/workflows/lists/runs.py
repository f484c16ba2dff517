"""The items of one run."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from statistics import fmean

from harness.analysis.curves import Curve, pass_curves
from harness.analysis.filters import ItemFilter
from harness.analysis.metrics import Cell, Metric, cell, extremes
from harness.analysis.sequential import dispatched
from harness.analysis.spending import amount, taken
from harness.models.prices import Price
from harness.store.judgings import Judging
from harness.store.measures import BUILT_IN, MeasureKey
from harness.store.runs import Run
from harness.workflows.context import Context
from harness.workflows.judged import judged_summary, latest_judging
from harness.workflows.lists.listing import Listing
from harness.workflows.lists.members import Mark, Member, Sides, marks_of_judgments, marks_of_samples
from harness.workflows.lists.source import Source

_STOPS = ("length", "refusal", "empty")


class RunItems(Source):
    def __init__(self, context: Context, run: Run) -> None:
        super().__init__(context.logs, {"measure": list(dict.fromkeys([*run.measures, *BUILT_IN]))})
        self.run, self._context = run, context
        self.match = latest_judging(context.logs, run)
        self.summary = judged_summary(context, run, self.match)
        self.has_replies = any(
            s and s.length is not None for item in run.items.values() for s in item.samples
        )

    def open(self, chosen: ItemFilter) -> Listing:
        name, prices = chosen.measure or self.run.primary, self._context.limits.prices
        if name not in self.run.measures:
            return amount_listing(self.run, name, prices)
        return run_listing(self.run, name, self.match.judging if self.match else None)

    @cached_property
    def pass_curves(self) -> dict[str, Curve]:
        return pass_curves(self.run, self.summary)


def run_listing(
    run: Run,
    measure: str | None = None,
    judging: Judging | None = None,
    ids: Iterable[str] | None = None,
) -> Listing:
    """On the primary measure in the order of dispatch, and on any other the lowest first."""
    key = run.measures[measure] if measure else None
    members = run_members(run, key, judging, ids)
    graded = any(member.kind != "pairwise" for member in members)
    offered = {"only": [*["wrong"] * graded, "failed", "missing"]}
    about = "An item is wrong if any of its samples got the lowest score." * graded
    if key is None:
        return Listing(members, offered, about, run.primary)
    return Listing(members, offered, f"The lowest on {measure} first. {about}", str(measure), _by_value(1))


def run_members(
    run: Run, key: MeasureKey | None = None, judging: Judging | None = None, ids: Iterable[str] | None = None
) -> list[Member]:
    sides, bounds = (
        Sides([run], [run.name], keys=[key], elsewhere=[judging] if judging and not key else ()),
        extremes([run], [key]),
    )
    return [
        Member(
            id,
            kind,
            sides,
            [cell(run, id, Metric(), bounds, False, key)],
            tuple(_marks(sides, id)),
        )
        for id in (dispatched(run) if ids is None else ids)
        if (kind := run.kind(id, key))
    ]


def _marks(sides: Sides, id: str) -> Iterator[Mark]:
    run, key = sides.runs[0], sides.keys[0]
    item, bounds, marks = run.items[id], run.bounds(key), list(marks_of_samples(id, sides))
    marks += marks_of_judgments(id, sides, run.expected(item))
    causes = {value for name, value in marks if name == "cause"}
    found = {
        "wrong": bounds and any(each and each.on(key).score == bounds[0] for each in item.samples),
        "failed": causes - {"missing", *_STOPS},
        "missing": "missing" in causes,
    }
    yield from marks
    yield from (("only", tag) for tag, holds in found.items() if holds)


def amount_listing(run: Run, name: str, prices: Mapping[str, Price]) -> Listing:
    amounts = taken(run, name, prices)
    sides = Sides([run], [run.name], amount=partial(amount, measure=name, prices=prices))

    def with_amount(member: Member) -> Member:
        known = [each for each in amounts.get(member.id, ()) if each is not None]
        value = fmean(known) if known else None
        return replace(
            member, kind="rule", sides=sides, cells=[Cell(value, 0, 0, len(known), member.cells[0].total)]
        )

    members = list(map(with_amount, run_members(run)))
    return Listing(
        members, {"only": ["wrong", "failed", "missing"]}, f"The most {name} first.", name, _by_value(-1)
    )


def _by_value(direction: int) -> Callable[[Member], tuple[float, ...]]:
    return lambda member: (member.cells[0].value is None, direction * (member.cells[0].value or 0))
