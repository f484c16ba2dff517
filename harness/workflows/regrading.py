"""Grading a run's replies again, into a new run."""

from collections.abc import Iterator, Mapping
from typing import Any

from harness.analysis.compare.result import Activity
from harness.errors import InputError
from harness.judges import Judge
from harness.records import PRIMARY, Item, Kind, Prompt, Record, Source
from harness.runner.schedule import together
from harness.runner.work import PendingRun, Work
from harness.store.earlier import REGRADED_FROM, EarlierRuns
from harness.store.format_1 import as_format_2
from harness.store.runs import Run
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
    chosen = {id for id, item in source.items.items() if (item.kind == "rule") == (judge is None)}
    items: list[Item] = [
        prompt.item.model_copy(update={"scorer": "rubric" if judge else None})
        for prompt in source.records(Prompt)
        if not chosen or prompt.item.id in chosen
    ]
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
    records = _copy(source, {item.id: grading.kind(item) for item in items})
    run = open_run(context, header, records, lambda path: _replies(Run.open(path)) == _replies(source))
    return run, await execute(
        context, items, len(items), [PendingRun(run, grading, None, EarlierRuns(context.logs, run.header))]
    )


async def recheck_run(context: Context, source: Run, judge: Judge) -> tuple[Run, Activity]:
    """A copy of a run in which a judge has graded the doubtful samples. A run with none is itself."""
    doubted = {
        id
        for id, item in source.items.items()
        if any(source.doubted(id, n) for n in range(len(item.samples)))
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
        run = open_run(
            context, header, _copy(source, {}), lambda path: _replies(Run.open(path)) == _replies(source)
        )

    async def step(work: Work, item: Item[Any]) -> None:
        await together([work.recheck(run, judge, item, n) for n in range(len(run.items[item.id].samples))])

    return run, await execute(context, items, len(items), step=step, writes_to=[run] if items else [])


def _derived_task(source: Run) -> Source:
    """The source's size is part of the definition, since it grows when its failures are tried again."""
    task = source.header.task
    return task.model_copy(update={"definition": task.definition | {REGRADED_FROM: [source.id, source.size]}})


def require_outputs(run: Run) -> None:
    samples = (sample for item in run.items.values() for sample in item.samples)
    if any(sample and sample.status == "ok" and sample.length is None for sample in samples):
        raise InputError(
            f'{run.name} holds scores but no replies to grade. Import it with an "output" column.'
        )


def _replies(run: Run) -> dict[str, list[int | None]]:
    """One command can leave other replies under the same id, on another machine or after the logs were deleted."""
    return {
        id: [sample.hash if sample else None for sample in item.samples] for id, item in run.items.items()
    }


def _copy(source: Run, regraded: Mapping[str, Kind]) -> Iterator[Record]:
    """All but the primary grader's records on the items that are regraded."""
    keys = list(source.measures.values())
    others = [key for key in keys if key and key.grader != source.header.primary]
    for prompt in source.records(Prompt):
        id = prompt.item.id
        yield prompt.model_copy(update={"kind": regraded.get(id, prompt.kind)})
        for index in range(len(source.items[id].samples)):
            yield from filter(None, [source.sample(id, index)])
            for grade in filter(
                None, (source.grade(id, index, key) for key in (others if id in regraded else keys))
            ):
                yield as_format_2(grade) if source.header.format == 1 else grade
