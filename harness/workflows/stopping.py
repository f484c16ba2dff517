"""`--stop-early`: asking for items only until the verdict is certain."""

import logging
from collections.abc import Collection, Sequence
from functools import partial
from operator import mul
from typing import Any

from harness import stats
from harness.analysis.compare.attempts import Attempts
from harness.analysis.compare.findings import require_sequence
from harness.analysis.compare.result import Activity
from harness.analysis.compare.runs import compare
from harness.analysis.metrics import Bounds
from harness.analysis.pairs import Pairing, RunPair
from harness.analysis.verdict import is_final
from harness.errors import InputError
from harness.judges import Judge
from harness.records import Item
from harness.runner.judging import ORDERS
from harness.runner.work import PendingJudging, PendingRun
from harness.workflows.context import Context
from harness.workflows.execute import execute

_GROWTH = 1.05


def check_can_stop(context: Context, systems: int, bounds: Bounds | None) -> None:
    if systems != 2:
        raise InputError(f"--stop-early decides between two systems, and there are {systems}. Give two.")
    require_sequence(bounds, context.rule)


async def execute_until_settled(
    context: Context,
    items: Sequence[Item[Any]],
    pending_runs: Sequence[PendingRun],
    judgings: Sequence[PendingJudging],
    matches: Sequence[RunPair],
    tried: Collection[str] = (),
) -> Activity:
    """`items` are in the order of the runs' logs. Every match must be settled before the work stops."""
    stop = EarlyStop(context, matches)
    if stop.resumed and stop.is_settled(stop.resumed):
        # No new item is started. Failures among the old ones are tried again, as in any run.
        activity = await execute(context, items[: stop.resumed], stop.resumed, pending_runs, judgings)
    else:
        activity = await execute(
            context, items, len(items), pending_runs, judgings, settled=stop.add, tried=tried
        )
    if activity.stopped == "budget":
        return activity
    saved = sum(_calls_left(item, pending_runs, judgings) for item in items[stop.complete :])
    return activity.model_copy(update={"stopped": "settled" if saved else None, "saved": saved})


class EarlyStop:
    """Follows the bets item by item, which is cheap, and asks for the full verdict once they allow one."""

    def __init__(self, context: Context, matches: Sequence[RunPair]) -> None:
        self._context = context
        if unlimited := [name for name, margin in context.rule.guards.items() if margin is None]:
            logging.getLogger("harness").warning(
                "The guard on %s has no margin, so only a clear gain or loss there can end the run early.",
                ", ".join(unlimited),
            )
        self._rules = [(match, Attempts(context.logs, match, context.rule).rule) for match in matches]
        match, rule = self._rules[0]
        self._pairing = Pairing(match, rule)
        self._order = self._pairing.order()
        low, high = self._pairing.bounds
        self._bets = stats.Bets(self._order.bounds(high - low), rule.level)
        self._looks = set(self._order.looks)
        self._cluster: dict[str, float | None] = {}
        self._items = self._units = self._next_check = 0
        self.resumed = len(self._pairing.reached())
        """The items that the logs held at the start."""

    @property
    def complete(self) -> int:
        return max(self._items, self.resumed)

    def add(self, id: str) -> bool:
        """Take in the next item in dispatch order. Returns whether to stop."""
        self._items += 1
        self._cluster[id] = self._pairing.difference(id)
        if len(self._cluster) < self._order.sizes[self._order.unit[id]]:
            return False
        scored = {id: value for id, value in self._cluster.items() if value is not None}
        for observation in self._order.observations(scored):
            self._bets.add(observation)
        self._cluster.clear()
        self._units += 1
        rule = self._context.rule
        possible = self._bets.settled or rule.margin is not None or bool(rule.conditioned)
        due = self._units >= self._next_check or self._units in self._looks
        if not (possible and due and self._items > self.resumed):
            return False
        self._next_check = int(self._units * _GROWTH) + 1
        return self.is_settled(self._items)

    def is_settled(self, items: int) -> bool:
        """Whether every verdict on the first `items` is final."""
        context, logs = self._context, self._context.logs
        decide = partial(
            compare, first=items, prices=context.limits.prices, gate_on=context.gate, ledger=logs.ledger
        )
        return all(is_final(decide(match.with_labels(logs), rule)) for match, rule in self._rules)


def _calls_left(
    item: Item[Any], pending_runs: Sequence[PendingRun], judgings: Sequence[PendingJudging]
) -> int:
    """One for each reply and each judgment that an item still lacks."""
    unasked = [0 if pending.run.items[item.id].count else pending.samples(item) for pending in pending_runs]
    grading = pending_runs[0].grading
    judges = sum(isinstance(grader, Judge) for grader in grading.graders(item).values())
    each = [judges + (pending.system.calls(item) if pending.system else 0) for pending in pending_runs]
    judged = sum(item.id in judged.items for judged in judgings)
    return sum(map(mul, unasked, each)) + judged * len(ORDERS) * max(unasked)
