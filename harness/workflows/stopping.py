"""`--stop-early`: asking for items only until the verdict is certain."""

from collections.abc import Sequence
from typing import Any

from harness import stats
from harness.analysis.compare.result import Activity, Comparison
from harness.analysis.compare.runs import require_sequence
from harness.analysis.metrics import Bounds, Metric
from harness.analysis.pairs import Pairing
from harness.analysis.verdict import within
from harness.errors import InputError
from harness.records import Item
from harness.runner.judging import ORDERS
from harness.runner.work import PendingJudging, PendingRun
from harness.workflows.context import Context
from harness.workflows.execute import execute
from harness.workflows.verdicts import RunPair

_GROWTH = 1.05


def check_can_stop(context: Context, systems: int, bounds: Bounds | None) -> None:
    if systems != 2:
        raise InputError(f"--stop-early decides between two systems, and there are {systems}. Give two.")
    require_sequence(bounds, context.rule)


async def execute_until_settled(
    context: Context,
    items: Sequence[Item[Any]],
    arms: Sequence[PendingRun],
    contests: Sequence[PendingJudging],
    matches: Sequence[RunPair],
) -> Activity:
    """`items` are in the order of the runs' logs. Every match must be settled before the work stops."""
    watch = EarlyStop(context, matches)
    if watch.resumed and watch.doubt(watch.resumed) is None:
        # No new item is started. Failures among the old ones are tried again, as in any run.
        activity = await execute(context, items[: watch.resumed], watch.resumed, arms, contests)
    else:
        activity = await execute(context, items, len(items), arms, contests, settled=watch.add)
    if activity.stopped == "budget":
        return activity
    saved = sum(_calls_left(item, arms, contests) for item in items[watch.complete :])
    return activity.model_copy(update={"stopped": "settled" if saved else None, "saved": saved})


class EarlyStop:
    """Follows the bets item by item, which is cheap, and asks for the full verdict once they allow one."""

    def __init__(self, context: Context, matches: Sequence[RunPair]) -> None:
        self._context = context
        self._rules = [(match, match.standing(context).rule) for match in matches]
        match, rule = self._rules[0]
        self._pairing = Pairing(
            match.baseline, match.candidate, match.judging, Metric.parse(rule.metric), rule.missing == "zero"
        )
        self._course = self._pairing.course()
        low, high = self._pairing.bounds
        self._bets = stats.Bets(self._course.bounds(high - low), rule.level)
        self._looks = set(self._course.looks)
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
        self._cluster[id] = self._pairing.pair(id).difference
        if len(self._cluster) < self._course.sizes[self._course.unit[id]]:
            return False
        scored = {id: value for id, value in self._cluster.items() if value is not None}
        for observation in self._course.observations(scored):
            self._bets.add(observation)
        self._cluster.clear()
        self._units += 1
        possible = self._bets.settled or self._context.rule.margin is not None
        due = self._units >= self._next_check or self._units in self._looks
        if not (possible and due and self._items > self.resumed):
            return False
        doubt = self.doubt(self._items)
        # The length check stays as it is until the next look, so there is no use in asking sooner.
        waits = doubt is not None and doubt.reasons[0].code in ("length", "too_few")
        self._next_check = int(self._units * (2 if waits else _GROWTH)) + 1
        return doubt is None

    def doubt(self, items: int) -> Comparison | None:
        """A verdict on the first `items` that is not yet final. None if all are."""
        results = (match.compare(self._context, rule, items)[0] for match, rule in self._rules)
        return next((result for result in results if not _is_final(result)), None)


def _is_final(result: Comparison) -> bool:
    lengths = [finding.length for finding in (result, *result.kinds.values()) if finding.length]
    # More items could still show the taste for length that would withhold these two.
    if any(length.extrapolated for length in lengths):
        return False
    if result.verdict == "equivalent":
        return result.length is None or within(result.length.difference, result.rule.margin)
    return result.verdict in ("better", "worse")


def _calls_left(item: Item[Any], arms: Sequence[PendingRun], contests: Sequence[PendingJudging]) -> int:
    """One for each reply and each judgment that an item still lacks."""
    unasked = [0 if arm.run.items[item.id].samples else arm.samples(item) for arm in arms]
    graded = 2 if arms[0].run.items[item.id].kind == "rubric" else 1
    judged = sum(item.id in contest.items for contest in contests)
    return graded * sum(unasked) + judged * len(ORDERS) * max(unasked)
