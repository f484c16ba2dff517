"""The items of a verdict, as they stood when it was recorded."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.analysis.compare.result import Rule
from harness.analysis.curves import Curve, wins_by_length
from harness.analysis.diagnose.result import Slices
from harness.analysis.diagnose.slices import slices
from harness.analysis.filters import ItemFilter
from harness.analysis.measures.built_in import Amounts
from harness.analysis.measures.graded import setting_for
from harness.analysis.pair_values import Pairs
from harness.analysis.pairs import Pairing, RunPair
from harness.analysis.spending import amount
from harness.models.prices import Price
from harness.records import PRIMARY
from harness.store.folder import Logs
from harness.store.ledger import Entry
from harness.store.measures import BUILT_IN
from harness.workflows.entries import recorded_comparison
from harness.workflows.lists.base import Lists
from harness.workflows.lists.listing import Listing
from harness.workflows.lists.members import Sides, pair_members
from harness.workflows.verdicts import recorded_runs


class VerdictItems(Lists):
    def __init__(self, logs: Logs, entry: Entry) -> None:
        self.comparison = found = recorded_comparison(entry)
        super().__init__(logs, {"measure": list(dict.fromkeys([*(found.measures or [PRIMARY]), *BUILT_IN]))})
        self.match = recorded_runs(logs, entry)
        self._names = found.baseline.name, found.candidate.name
        self._pairing = Pairing(self.match, found.rule)
        self._pairs = self._pairing.pairs()
        self.has_replies = bool((self._pairs.has_difference & self._pairs.has_lengths).any())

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
    pairs: Pairs,
    sides: Sides,
    measure: str = "score",
    remark: str = "",
    *,
    losses_first: bool = False,
) -> Listing:
    members = pair_members(pairs, sides)
    others = [members.marks.has(mark) for mark in members.marks if mark[0] == "only" and mark[1] != "tied"]
    urgency: list[NDArray[Any]] = [
        ~members.marks.has(("only", "lost")) & losses_first,
        -np.abs(np.nan_to_num(pairs.differences)),
        members.marks.has(("only", "tied")) & ~np.any(others, axis=0),
    ]
    swapped = sides.judging is not None and any(
        len(orders) > 1 for orders in sides.judging.pairs.judged().opinions
    )
    about = (
        f"{'Losses' if losses_first else 'Disagreements'} first. Won and lost are said of {sides.names[1]}"
    )
    return Listing(
        members,
        {"only": ["won", "lost", "differ", "tied", *["flipped"] * swapped, "failed"]},
        f"{about}{f', on {measure}' * (measure != 'score')}. {remark}".strip(),
        measure,
        urgency,
    )
