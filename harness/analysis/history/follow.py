"""From one system's runs to its series: the points, what differs at each, and the changes.

A run that is reused on a later commit is shown there too, and adds no evidence, so a revert is seen. Labels are not
used. For BLEU and chrF the corpus's score is shown, and the mean of the sentences' scores is tested.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby, pairwise
from typing import Literal

import numpy as np

from harness.analysis.compare.result import Rule
from harness.analysis.corpus.choosing import metric_for
from harness.analysis.history.columns import (
    RunValues,
    built_in_column,
    graded_column,
    keys_of,
    objection,
    table_of,
)
from harness.analysis.history.graders import Graders
from harness.analysis.history.result import Change, Point, Series
from harness.analysis.history.series import UsedRun
from harness.analysis.history.steps import find_steps
from harness.analysis.measures.built_in import SHORTEST_SECONDS
from harness.analysis.result import Reason, caveats, side
from harness.analysis.spending import mean_amount
from harness.analysis.summary import RunSummary, summarise
from harness.models.prices import Price
from harness.store.arrays import item_kinds
from harness.store.runs import Run
from harness.store.summaries import PAIRWISE, RUBRIC, RULE

_LEAST_SHARE = 0.05
"""A smaller change in cost or tokens is not marked: one more word in a prompt makes a certain one."""


@dataclass(frozen=True)
class _Stretch:
    """The points that can be compared on one measure. Of equal runs in a row, it holds the first."""

    measure: str
    is_built_in: bool
    positions: Sequence[int]
    columns: Sequence[RunValues]


def follow(
    entries: Sequence[UsedRun],
    rule: Rule,
    prices: Mapping[str, Price],
    graders: Graders,
    subjects: Mapping[str, str],
) -> Series:
    runs = [entry.run for entry in entries]
    summary = cache(lambda run: summarise(run, (), rule.level, prices))
    graded = list(
        dict.fromkeys(name for run in reversed(runs) for name in run.measures if _has_scores(run, name))
    )
    built_in = [name for name in _built_in([summary(run) for run in runs]) if name not in graded]

    @cache
    def column(run: Run, name: str) -> RunValues:
        return graded_column(run, name) if name in graded else built_in_column(run, name, prices)

    groups = {name: graders.alike(runs, name) for name in graded}
    # The time of all a run's replies moves with the load on the machine, which pairing would take for a change.
    tested = groups | {name: [list(range(len(runs)))] for name in built_in if name != "seconds"}
    stretches = [
        _stretch(name, name in built_in, {n: column(runs[n], name) for n in positions})
        for name, own in tested.items()
        for positions in own
    ]
    found = sorted(_changes(entries, stretches, rule), key=lambda change: change.point)

    def point(number: int) -> Point:
        use, run = entries[number].use, runs[number]
        own = summary(run)
        amounts = {name: mean_amount(run, name, prices, rule.level) for name in built_in}
        regraded = [name for name, each in groups.items() if _begins_anew(number, each)]
        return Point(
            **{key: getattr(own, key) for key in ("name", "model", "settings", "prompt", "scored", "total")},
            commit=use.commit,
            subject=subjects.get((use.commit or "").partition("-")[0]),
            created=use.created,
            run=run.id,
            measures={name: own.measures.get(name) for name in graded} | amounts,
            changed={c.measure: c.verdict for c in found if c.point == number and c.verdict != "withheld"},
            notes=_notes(entries[number], runs[number - 1] if number else None, own, regraded),
        )

    return Series(
        task=runs[-1].header.task.name,
        system=runs[-1].name,
        bounds={
            name: runs[groups[name][-1][-1]].bounds(runs[groups[name][-1][-1]].measures[name])
            for name in graded
        },
        points=list(map(point, range(len(runs)))),
        changes=[change for change in found if change.verdict != "withheld"],
        withheld=[change for change in found if change.verdict == "withheld"],
        reasons=_caveats(runs, groups),
        simulated=any(summary(run).simulated for run in runs),
    )


def _has_scores(run: Run, name: str) -> bool:
    return bool(np.isin(item_kinds(run, run.measures[name]), (RULE, RUBRIC)).any())


def _built_in(summaries: Sequence[RunSummary]) -> list[str]:
    """Those worth a column. Tokens stand in for a cost that is unknown."""
    spent = [summary.spending for summary in summaries]
    has_cost = any(each.cost for each in spent)
    shown = {
        "cost": has_cost,
        "tokens": not has_cost and any(each.input_tokens for each in spent),
        "seconds": any((each.mean_seconds or 0) >= SHORTEST_SECONDS for each in spent),
    }
    return [name for name, is_shown in shown.items() if is_shown]


def _stretch(name: str, is_built_in: bool, columns: Mapping[int, RunValues]) -> _Stretch:
    scored = [n for n, column in columns.items() if any(c.value is not None for c in column.cells.values())]
    positions = [next(equal) for _, equal in groupby(scored, lambda n: columns[n].cells)]
    return _Stretch(name, is_built_in, positions, [columns[n] for n in positions])


def _changes(entries: Sequence[UsedRun], stretches: Sequence[_Stretch], rule: Rule) -> Iterator[Change]:
    """The first measure gets half of the error rate, and the others share the rest. Stretches share by length."""
    stretches = [each for each in stretches if len(each.columns) > 1]
    names = list(dict.fromkeys(each.measure for each in stretches))
    for stretch in stretches:
        name, positions = stretch.measure, stretch.positions
        share = 1 if len(names) == 1 else 0.5 if name == names[0] else 0.5 / (len(names) - 1)
        share *= (len(positions) - 1) / sum(len(s.positions) - 1 for s in stretches if s.measure == name)
        for step in find_steps(table_of(stretch.columns, name), (1 - rule.level) * share):
            gap = step.difference
            if stretch.is_built_in and abs(gap.value) < _LEAST_SHARE * step.before:
                continue
            reason = None if stretch.is_built_in else objection(step, stretch.columns, name, rule)
            verdict: Literal["better", "worse"] = (
                "better" if (side(gap) > 0) != stretch.is_built_in else "worse"
            )
            entry = entries[positions[step.window.at]]
            yield Change(
                measure=name,
                verdict="withheld" if reason else verdict,
                commit=entry.use.commit,
                run=entry.run.id,
                point=positions[step.window.at],
                earliest=positions[step.earliest],
                latest=positions[step.latest],
                gradual=step.gradual,
                before=step.before,
                after=step.before + gap.value,
                difference=replace(gap, level=rule.level),
                reason=reason,
            )


def _begins_anew(number: int, groups: Sequence[Sequence[int]]) -> bool:
    """Whether this point's grader differs from that of the last one with the measure."""
    order = sorted((position, group) for group, own in enumerate(groups) for position in own)
    return any(new[0] == number and new[1] != old[1] for old, new in pairwise(order))


def _notes(entry: UsedRun, earlier: Run | None, summary: RunSummary, regraded: Sequence[str]) -> list[Reason]:
    now, before = (set(keys_of(run)) for run in (entry.run, earlier or entry.run))
    items = [f"{sign}{len(keys):,}" for sign, keys in (("+", now - before), ("-", before - now)) if keys]
    return caveats(
        reused=entry.use.reused and "run reused",
        regraded=entry.run.id != entry.use.run and "regraded",
        graders=bool(regraded) and f"another grader for {', '.join(regraded)}",
        items=bool(items) and (f"items {' '.join(items)}" if now & before else "all items differ"),
        unfinished="missing" in summary.failures and "unfinished",
        stopped_early=bool(summary.skipped) and "stopped early",
    )


def _caveats(runs: Sequence[Run], groups: Mapping[str, Sequence[Sequence[int]]]) -> list[Reason]:
    regraded = [name for name, own in groups.items() if len(own) > 1]
    latest = {name: runs[own[-1][-1]] for name, own in groups.items()}
    corpus = [
        name for name, run in latest.items() if not metric_for("mean", [run], [run.measures[name]]).is_mean
    ]
    items = [set(keys_of(run)) for run in dict.fromkeys(runs)]
    return caveats(
        graders=bool(regraded)
        and f"Runs with different graders for {', '.join(regraded)} are not compared, so a change between them is "
        "not seen. `harness score` regrades an older run, and the copy takes its place here.",
        items=any(own != items[0] for own in items)
        and "The items changed, which can move a score by itself. Runs are compared only on those that they share.",
        corpus=bool(corpus)
        and f"Changes in {', '.join(corpus)} are found on the mean of the sentences' scores, not the corpus's score.",
        pairwise=PAIRWISE in item_kinds(runs[-1])
        and "Items judged in pairs have no score of their own to follow. A rubric judge would give them one.",
    )
