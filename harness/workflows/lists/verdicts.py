"""The items of a verdict, as they stood when it was recorded."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property, partial

from harness.analysis.compare.result import Rule
from harness.analysis.curves import Curve, wins_by_length
from harness.analysis.diagnose.result import Slices
from harness.analysis.diagnose.slices import slices
from harness.analysis.filters import ItemFilter
from harness.analysis.measures.built_in import Amounts
from harness.analysis.measures.graded import setting_for
from harness.analysis.pairs import Pair, Pairing, RunPair
from harness.analysis.spending import amount
from harness.models.prices import Price
from harness.records import PRIMARY
from harness.store.folder import Logs
from harness.store.ledger import Entry
from harness.store.measures import BUILT_IN
from harness.workflows.entries import recorded_comparison
from harness.workflows.lists.listing import Listing
from harness.workflows.lists.members import Member, Sides, pair_member
from harness.workflows.lists.source import Source, unchanged
from harness.workflows.verdicts import recorded_runs


class VerdictItems(Source):
    def __init__(self, logs: Logs, entry: Entry) -> None:
        self.comparison = found = recorded_comparison(entry)
        super().__init__(logs, {"measure": list(dict.fromkeys([*(found.measures or [PRIMARY]), *BUILT_IN]))})
        self.match = recorded_runs(logs, entry)
        for evidence in entry.evidence[: len(self.match.logs)]:
            unchanged(logs, entry, evidence)
        self._names = found.baseline.name, found.candidate.name
        self._pairing = Pairing(self.match, found.rule)
        self._pairs = self._pairing.pairs()
        self.has_replies = any(
            None not in (p.difference, p.baseline.length, p.candidate.length) for p in self._pairs
        )

    def open(self, chosen: ItemFilter) -> Listing:
        found, match, name = self.comparison, self.match, chosen.measure
        if name in (None, self.choices["measure"][0]):
            sides = Sides(match.both, self._names, match.judging, self._pairing.keys, match.given_labels)
            return pair_listing(self._pairs, sides, name or PRIMARY)
        prices = {model: Price(*each) for model, each in found.prices.items()}
        return measure_listing(match, self._names, found.rule, str(name), prices)

    @cached_property
    def slices(self) -> Slices:
        return slices(*self.match.both, self.match.judging, self.comparison.rule)

    @cached_property
    def length_curve(self) -> Curve:
        return wins_by_length(self._pairs, self.comparison.rule.level)


def measure_listing(
    match: RunPair, names: tuple[str, str], rule: Rule, measure: str, prices: Mapping[str, Price]
) -> Listing:
    """On any measure but the primary."""
    sides = Sides(match.both, names, given=match.given_labels)
    if measure in match.baseline.measures:
        pairing = setting_for(match, rule, measure, names).pairing
        pairs, sides = pairing.pairs(), replace(sides, keys=pairing.keys)
    else:
        pairs = Amounts(Pairing(RunPair(*match.both), Rule()), measure, rule.level, prices).pairs
        sides = replace(sides, amount=partial(amount, measure=measure, prices=prices))
    return pair_listing(pairs, sides, measure, losses_first=True)


def pair_listing(
    pairs: Iterable[Pair],
    sides: Sides,
    measure: str = "score",
    remark: str = "",
    *,
    losses_first: bool = False,
) -> Listing:
    def urgency(member: Member) -> tuple[float, ...]:
        before, after = (cell.value for cell in member.cells)
        gap = 0 if before is None or after is None else after - before
        tags = {tag for name, tag in member.marks if name == "only"}
        return losses_first and "lost" not in tags, -abs(gap), tags == {"tied"}

    swapped = sides.judging is not None and any(len(orders) > 1 for orders in sides.judging.pairs.values())
    about = (
        f"{'Losses' if losses_first else 'Disagreements'} first. Won and lost are said of {sides.names[1]}"
    )
    return Listing(
        [pair_member(pair, sides) for pair in pairs],
        {"only": ["won", "lost", "differ", "tied", *["flipped"] * swapped, "failed"]},
        f"{about}{f', on {measure}' * (measure != 'score')}. {remark}".strip(),
        measure,
        urgency,
    )
