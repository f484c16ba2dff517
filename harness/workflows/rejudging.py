"""Asking a live judge again, on altered replies, for as long as the checks need it."""

import logging
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from harness.analysis.compare.result import Activity
from harness.analysis.leaderboard.standings import rank_runs
from harness.analysis.pairs import RunPair
from harness.judges import Judge
from harness.records import Item
from harness.runner.schedule import together
from harness.runner.work import Work
from harness.store.rejudging import Rejudging
from harness.workflows.context import Context
from harness.workflows.execute import execute, total_activity
from harness.workflows.verdicts import verdict

_NOTICES = {
    "lengthened": "One system's replies are far longer, so the judge is asked about padded copies of the other's.",
    "plain": "Only one system uses much Markdown, so the judge is asked again about plain-text copies.",
}


async def rejudge(
    context: Context, results: Sequence[Sequence[RunPair]], judges: Collection[Judge], activity: Activity
) -> Activity:
    """`results` holds the matches of each verdict or leaderboard. `activity` is the command's so far."""
    activities = [activity]
    tried: set[Rejudging] = set()
    while judges and not context.ran_out:
        calls = {
            each: judge
            for matches in results
            for each in wanted(context, matches)
            for judge in judges
            if judge.source == each.judge and each not in tried
        }
        if not calls:
            break
        for alteration in {each.alteration for each in calls} - {each.alteration for each in tried}:
            logging.getLogger("harness").warning(_NOTICES[alteration])
        tried.update(calls)
        activities.append(await _ask(context, calls))
    return total_activity(activities) or activity


def wanted(context: Context, matches: Sequence[RunPair]) -> list[Rejudging]:
    """What the checks lack for their next look at these matches."""
    found: list[Rejudging] = []
    labelled = [match.with_labels(context.logs) for match in matches]
    if len(labelled) > 1:
        rank_runs(labelled, context.rule, wanted=found)
    elif labelled:
        verdict(context, labelled[0], wanted=found)
    return found


async def _ask(context: Context, calls: dict[Rejudging, Judge]) -> Activity:
    by_item = defaultdict(list)
    for each in calls:
        by_item[each.item].append(each)

    async def step(work: Work, item: Item[Any]) -> None:
        await together([work.rejudge(each, calls[each], item) for each in by_item[item.id]])

    items = (own[0].runs[-1].prompt(id).item for id, own in by_item.items())
    return await execute(context, items, len(by_item), step=step, writes_to={each.log for each in calls})
