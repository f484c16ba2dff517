"""Grading a run's replies again, into a new run."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from harness.analysis.compare.result import Activity
from harness.errors import InputError
from harness.judges import Judge
from harness.records import PRIMARY, Item, Kind, Measure, Prompt, Record, RunHeader, Source
from harness.runner.schedule import together
from harness.runner.work import PendingRun, Work
from harness.store.arrays import item_kinds, lacks_outputs
from harness.store.earlier import REGRADED_FROM, EarlierRuns
from harness.store.format_1 import as_format_2
from harness.store.logged_items import LoggedItems
from harness.store.packed import rows_where
from harness.store.runs import Run
from harness.store.summaries import PAIRWISE, RULE
from harness.tasks.grading import Grading
from harness.tasks.task import JudgeSpec, Spec
from harness.workflows.context import Context
from harness.workflows.execute import check_judges, execute, permit_code
from harness.workflows.opening import open_run


async def regrade(
    context: Context, source: Run, scorer: Spec | None, judge: JudgeSpec | None
) -> tuple[Run, Activity]:
    """In a run that mixes kinds, a scorer takes the items graded by rule, and a judge takes the others."""
    require_outputs(source)
    chosen = (item_kinds(source) == RULE) == (judge is None)
    rows = rows_where(chosen if chosen.any() else ~chosen)
    items = LoggedItems(source, rows, with_targets=not judge, scorer="rubric" if judge else None)
    grading = Grading(
        items, lambda i: f'{source.name}, item "{items[i].id}"', scorer, [judge] if judge else [], 1
    )
    check_judges(context, grading.judges.values(), [source.header.system], items)
    old, whole = source.header, len(items) == len(source.items)
    grading.primary = PRIMARY if whole and PRIMARY not in old.measures else old.primary
    rubric = grading.judges.get("rubric")
    header = old.model_copy(
        update={
            "id": "",
            "primary": grading.primary,
            "task": _derived_task(source),
            "scorers": [s.source for s in grading.scorers] or ([] if whole else old.scorers),
            "recheck": old.recheck if not whole and judge else None,
            "judge": rubric.source if rubric else None if whole else old.judge,
            "bounds": grading.bounds if whole or grading.bounds == old.bounds else None,
            "isolation": permit_code(context, grading) or (None if whole else old.isolation),
        }
    )
    run = _derive(context, source, header, {item.id: grading.kind(item) for item in items})
    return run, await execute(
        context, items, len(items), [PendingRun(run, grading, None, EarlierRuns(context.logs, run.header))]
    )


class NewMeasures:
    """Graders for a finished run's replies, checked before any is called. Each replaces a measure of its name.

    With `lead`, the first becomes the primary.
    """

    def __init__(self, context: Context, source: Run, specs: Mapping[str, JudgeSpec], *, lead: bool) -> None:
        require_outputs(source)
        own = source.header.primary
        self._leads = lead or own in specs
        specs = {own: specs[own], **specs} if own in specs and not lead else specs
        rows = np.arange(len(source.items), dtype=np.int32)
        self._items = items = LoggedItems(source, rows, with_targets=True, scorer=None)
        self.grading = Grading(items, lambda i: f'{source.name}, item "{items[i].id}"', None, [], 1, specs)
        check_judges(context, self.grading.all_judges, [source.header.system], items)
        self._isolation = permit_code(context, self.grading)

    async def add_to(self, context: Context, source: Run) -> tuple[Run, Activity]:
        grading, old, items = self.grading, source.header, self._items
        rubric = grading.judges.get("rubric")
        kept = {name: each for name, each in old.measures.items() if name != grading.primary}
        changes: dict[str, Any] = {
            "id": "",
            "task": _derived_task(source),
            "isolation": self._isolation or old.isolation,
        }
        if self._leads:
            changes |= {
                "primary": grading.primary,
                "scorers": [scorer.source for scorer in grading.scorers],
                "judge": rubric and rubric.source,
                "bounds": grading.bounds,
                "recheck": None,
            }
        elif rubric:
            kept[grading.primary] = Measure(grader=rubric.source, kind="rubric")
        else:
            kept[grading.primary] = Measure(grader=grading.scorers[0].source, bounds=grading.bounds)
        header = old.model_copy(update=changes | {"measures": kept | grading.declared})
        kinds = {item.id: grading.kind(item) for item in items if self._leads}
        run = _derive(context, source, header, kinds, {grading.primary, *grading.measures})
        pending = PendingRun(run, grading, None, EarlierRuns(context.logs, run.header))
        return run, await execute(context, items, len(items), [pending])


def is_ungraded(run: Run) -> bool:
    """Whether its replies have no grade of their own, like those of production traces."""
    return bool((item_kinds(run) == PAIRWISE).all())


async def recheck_run(context: Context, source: Run, judge: Judge) -> tuple[Run, Activity]:
    """A copy of a run in which a judge has graded the doubtful samples. A run with none is itself."""
    doubted = {
        id for id, item in source.items.items() if any(source.recheckable(id, n) for n in range(item.count))
    }
    items = [prompt.item for prompt in source.records(Prompt) if prompt.item.id in doubted]
    run = source
    if items:
        judge.check(items)
        check_judges(context, [judge], [source.header.system], items)
    if items and source.header.recheck != judge.source:
        header = source.header.model_copy(
            update={"id": "", "task": _derived_task(source), "recheck": judge.source}
        )
        run = _derive(context, source, header, {})

    async def step(work: Work, item: Item[Any]) -> None:
        await together([work.recheck(run, judge, item, n) for n in range(run.items[item.id].count)])

    return run, await execute(context, items, len(items), step=step, writes_to=[run] if items else [])


def _derive(
    context: Context,
    source: Run,
    header: RunHeader,
    kinds: Mapping[str, Kind],
    replaced: Collection[str] = (),
) -> Run:
    records = _copy(source, kinds, replaced)
    return open_run(context, header, records, lambda path: _replies(Run.open(path)) == _replies(source))


def _derived_task(source: Run) -> Source:
    """The source's size is part of the definition, since it grows when its failures are tried again."""
    task = source.header.task
    return task.model_copy(update={"definition": task.definition | {REGRADED_FROM: [source.id, source.size]}})


def require_outputs(run: Run) -> None:
    if lacks_outputs(run):
        raise InputError(
            f'{run.name} holds scores but no replies to grade. Import it with an "output" column.'
        )


def _replies(run: Run) -> dict[str, list[int | None]]:
    """One command can leave other replies under the same id, on another machine or after the logs were deleted."""
    return {
        id: [sample.hash if sample else None for sample in item.samples] for id, item in run.items.items()
    }


def _copy(source: Run, regraded: Mapping[str, Kind], replaced: Collection[str]) -> Iterator[Record]:
    """All but the primary grader's records on the items that are regraded, and those of the `replaced` graders."""
    others = [name for name in source.header.measures if name not in replaced]
    for prompt in source.records(Prompt):
        id = prompt.item.id
        yield prompt.model_copy(update={"kind": regraded.get(id, prompt.kind)})
        for index in range(source.items[id].count):
            if sample := source.sample(id, index):
                yield sample.model_copy(update={"created": source.made(sample)})
            for grade in source.stored_grades(
                id, index, [*others, *[source.header.primary] * (id not in regraded)]
            ):
                yield as_format_2(grade) if source.header.format == 1 else grade
