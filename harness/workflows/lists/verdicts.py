"""The items of a verdict, as they stood when it was recorded."""

from collections.abc import Iterable
from functools import cached_property

from harness.analysis.curves import Curve, wins_by_length
from harness.analysis.diagnose.result import Slices
from harness.analysis.diagnose.slices import slices
from harness.analysis.filters import ItemFilter
from harness.analysis.measures.built_in import Amounts
from harness.analysis.measures.graded import setting_for
from harness.analysis.pairs import Pair, Pairing
from harness.models.prices import Price
from harness.store.folder import Logs
from harness.store.ledger import Entry
from harness.workflows.entries import recorded_comparison
from harness.workflows.lists.listing import Listing
from harness.workflows.lists.members import Member, Sides, pair_member
from harness.workflows.lists.source import Source, unchanged
from harness.workflows.verdicts import recorded_runs


class VerdictItems(Source):
    def __init__(self, logs: Logs, entry: Entry) -> None:
        self.comparison = found = recorded_comparison(entry)
        super().__init__(logs, {"measure": list(found.measures)})
        self.match = recorded_runs(logs, entry)
        for evidence in entry.evidence[: len(self.match.logs)]:
            unchanged(logs, entry, evidence)
        self._names = found.baseline.name, found.candidate.name
        self._pairing = Pairing(self.match, found.rule)
        self._pairs = self._pairing.pairs()
        self.has_replies = any(None not in (p.baseline.length, p.candidate.length) for p in self._pairs)

    def open(self, chosen: ItemFilter) -> Listing:
        found, match, name = self.comparison, self.match, chosen.measure
        if name is None or found.measures[name].primary:
            sides = Sides(match.both, self._names, match.judging, self._pairing.keys, match.given_labels)
            return pair_listing(self._pairs, sides, name or "score")
        if found.measures[name].lower_is_better:
            prices = {model: Price(*each) for model, each in found.prices.items()}
            pairs = Amounts(self._pairing, name, found.rule.level, prices).pairs
            sides = Sides(match.both, self._names, given=match.given_labels)
            return pair_listing(pairs, sides, name, losses_first=True, lower_is_better=True)
        pairing = setting_for(match, found.rule, name, self._names).pairing
        sides = Sides(match.both, self._names, None, pairing.keys, match.given_labels)
        return pair_listing(pairing.pairs(), sides, name, losses_first=True)

    @cached_property
    def slices(self) -> Slices:
        return slices(*self.match.both, self.match.judging, self.comparison.rule)

    @cached_property
    def length_curve(self) -> Curve:
        return wins_by_length(self._pairs, self.comparison.rule.level)


def pair_listing(
    pairs: Iterable[Pair],
    sides: Sides,
    measure: str = "score",
    remark: str = "",
    *,
    losses_first: bool = False,
    lower_is_better: bool = False,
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
        [pair_member(pair, sides, lower_is_better=lower_is_better) for pair in pairs],
        {"only": ["won", "lost", "differ", "tied", *["flipped"] * swapped, "failed"]},
        f"{about}{f', on {measure}' * (measure != 'score')}. {remark}".strip(),
        measure,
        urgency,
    )
