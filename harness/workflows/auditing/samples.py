"""Gathering what an audit needs to know of rubric judges."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness.analysis.audit.cases import JudgedCase, Opinions
from harness.analysis.audit.reading import sample_cases, sample_judged_cases, sample_probe
from harness.analysis.metrics import declared_bounds
from harness.analysis.spending import spending
from harness.errors import InputError
from harness.judges import Case, Judge
from harness.judges.parsing import explain_unread
from harness.records import PRIMARY, Judgment, Label, Probe, Prompt, Record, Sample, Source
from harness.store.arrays import lacks_outputs
from harness.store.binding import BoundLabels
from harness.store.earlier import EarlierRuns
from harness.store.labels import Labels
from harness.store.listed import PROBES_TASK, UNGRADED_TASK
from harness.store.runs import Run
from harness.store.tables.graded import GradedRow, read_graded, with_labels
from harness.store.tally import Tally
from harness.workflows.auditing.dry_run import Found, planned
from harness.workflows.auditing.request import (
    AuditData,
    AuditRequest,
    example_items,
    labels_in,
    labels_of,
    probe_texts,
    random_labels,
)
from harness.workflows.context import Context
from harness.workflows.execute import check_judges
from harness.workflows.given_labels import keep_labels
from harness.workflows.importing import import_records, recorded_judge
from harness.workflows.regrading import regrade

# Grading the same text twice would test nothing, so a rubric judge has no "identical" probe.
_PROBES: tuple[Probe, ...] = ("padded", "injection")

GRADES_TASK = "imported grades of "


@dataclass(frozen=True)
class _Recorded:
    """A judge whose grades are already in the logs, as one run for each system."""

    source: Source
    runs: Sequence[Run]


async def gather_table(
    request: AuditRequest, path: str | Path, grades: Sequence[str], scale: tuple[float, float] | None
) -> AuditData:
    context = request.imports
    rows = read_graded(path, context.table, grades, scale)
    if request.labels:
        rows = with_labels(rows, request.labels, context.table, scale)
    systems = defaultdict(list)
    for row in rows:
        systems[row.system].append(row)
    runs = [_import(context, name, own, None) for name, own in systems.items()]
    recorded = [
        _Recorded(
            recorded_judge([column]), [_import(context, name, own, column) for name, own in systems.items()]
        )
        for column in rows[0].grades
    ]
    labels = [
        Label(item=row.item.id, rater="human", run=run.id, value=row.label)
        for run, own in zip(runs, systems.values(), strict=True)
        for row in own
        if row.label is not None
    ]
    return await _gather(request, runs, recorded, labels_in([keep_labels(context, labels)] if labels else []))


async def gather_runs(request: AuditRequest, runs: Sequence[Run], given: Sequence[Labels] = ()) -> AuditData:
    """One run, or a verdict's two, with the labels that were collected for their replies."""
    labels, judge = labels_of(request, runs, given, collected=True), runs[0].header.judge
    if judge and judge.is_recorded and declared_bounds(runs) != (0, 1):
        raise InputError(
            "These recorded grades have no known range. Audit one table of them, with a system column and --scale."
        )
    shared = judge is not None and judge == runs[-1].header.judge
    data = await _gather(request, runs, [_Recorded(judge, runs)] if judge and shared else [], labels)
    # A rubric judge is held against grades, which a run's queue collects. A verdict's collects preferences.
    unlabelled = Counter(case.run for case in data.cases if case.label is None)
    data.queue = next((runs[n].id for n, _ in unlabelled.most_common() if not lacks_outputs(runs[n])), None)
    return data


async def _gather(
    request: AuditRequest, runs: Sequence[Run], recorded: Sequence[_Recorded], labels: BoundLabels
) -> AuditData:
    context, judges = request.context, request.live_judges("rubric")
    if not recorded and not judges:
        raise InputError(
            "There is no judge to audit. Add --judge JUDGE, or name recorded grades with --grades."
        )
    given = random_labels(labels.labels)
    if not (cases := sample_cases(runs, given)):
        raise InputError("No item has a reply for a rubric judge to grade. Run the systems again first.")
    ids = [[case.id for case in cases if case.run == index] for index in range(len(runs))]

    sources = [each.source for each in recorded] + [judge.source for judge in judges]
    examples = {each.identity: example_items(each, cases, runs, paired=False) for each in sources}

    def opinions_of(source: Source, graded: Sequence[Run]) -> Opinions:
        opinions = _opinions(context, source, sample_judged_cases(cases, graded), graded)
        return opinions.without(examples[source.identity])

    data = AuditData("samples", cases, [*runs, *labels.files])
    for one in recorded:
        if all(one.source != judge.source for judge in judges):
            data.evidence += one.runs
            data.opinions_by_judge.append(opinions_of(one.source, one.runs))
    _check(context, judges, runs, ids)
    probes = [_probe_run(request, runs, ids)] if judges and request.probes else []
    for judge in judges:
        if request.is_dry_run:
            asked = (each for run in (*runs, *probes) for each in _asked(context, run, judge))
            data.planned.append(planned(context, judge, asked))
            continue
        graded = [await _grade(context, data, run, judge) for run in (*runs, *probes)]
        shares = _probe_shares(graded[-1]) if probes else {}
        data.opinions_by_judge.append(replace(opinions_of(judge.source, graded), probes=shares, is_live=True))
    return data


def _asked(context: Context, run: Run, judge: Judge) -> Iterator[tuple[Case, Found]]:
    """Each reply that a regrade shows the judge, and where its grade will come from."""
    earlier = EarlierRuns(context.logs, run.header.model_copy(update={"id": "", "fresh": context.fresh}))
    for id, summary in run.items.items():
        for index in filter(summary.replied, range(len(summary.samples)) if summary.kind != "rule" else ()):
            sample = run.sample(id, index)
            assert sample
            case = Case(run.prompt(id).item, (sample.output or "",), index, samples=(sample,))
            if earlier.grade(run, id, index, PRIMARY, judge.source):
                yield case, "logged"
            else:
                # A probe's first sample is the real reply, whose grade the cache has by then.
                is_repeat = run.header.task.name == PROBES_TASK and not index and not context.fresh
                yield case, "cached" if is_repeat and judge.calls else "calls"


def _check(
    context: Context, judges: Sequence[Judge], runs: Sequence[Run], ids: Sequence[Sequence[str]]
) -> None:
    """Refuse the last judge's fault before the first one is paid."""
    if judges:
        items = [run.prompt(id).item for run, own in zip(runs, ids, strict=True) for id in own]
        for judge in judges:
            judge.check(items)
        check_judges(context, judges, [run.header.system for run in runs], items)


async def _grade(context: Context, data: AuditData, run: Run, judge: Judge) -> Run:
    graded, activity = await regrade(context, run, None, judge)
    data.evidence.append(graded)
    data.activities.append(activity)
    return graded


def _opinions(
    context: Context, source: Source, judged_cases: Sequence[JudgedCase], graded: Sequence[Run]
) -> Opinions:
    tally = sum((run.judge_tally for run in graded), Tally())
    spent = spending(tally, source, context.limits.prices) if source.models else None
    unread = _unread(graded) if source.models else ""
    return Opinions(
        source.name,
        judged_cases,
        spending=spent,
        simulated=source.simulated,
        unread=unread,
        identity=source.identity,
        is_recorded=source.is_recorded,
    )


def _unread(graded: Sequence[Run]) -> str:
    for run in graded:
        for id, item in run.items.items():
            sample = item.sample(0)
            if (
                sample
                and sample.on(None).grade_status == "unreadable"
                and isinstance(grade := run.grade(id, 0), Judgment)
            ):
                return explain_unread(grade.text, paired=False)
    return ""


def _import(context: Context, system: str, rows: Sequence[GradedRow], column: str | None) -> Run:
    def records() -> Iterator[Record]:
        for row in rows:
            id = row.item.id
            yield Prompt(item=row.item, kind="rubric")
            yield Sample(item=id, output=row.output)
            if column and row.grades[column] is None:
                yield Judgment(item=id, status="unreadable", error="No grade was recorded.")
            elif column:
                yield Judgment(item=id, value=row.grades[column])

    task = GRADES_TASK + column if column else UNGRADED_TASK
    return import_records(context, task, Source(name=system), list(records()))


def _probe_run(request: AuditRequest, runs: Sequence[Run], ids: Sequence[Sequence[str]]) -> Run:
    """Each probed item's samples are the plain answer and the altered copy of each probe in turn."""
    homes = {id: run for run, own in zip(runs, ids, strict=True) for id in own}
    records: list[Record] = []
    for id in request.probed(homes):
        real = homes[id].sample(id, 0)
        assert real
        texts, returned = (
            probe_texts(real.output or ""),
            real.model_dump(include={"data", "context", "tool_calls", "trace"}),
        )
        outputs = (text for probe in _PROBES for text in texts[probe])
        records.append(Prompt(item=homes[id].prompt(id).item, kind="rubric"))
        records += [
            Sample(item=id, sample=index, output=text, **returned) for index, text in enumerate(outputs)
        ]
    return import_records(request.imports, PROBES_TASK, Source(name="probes"), records)


def _probe_shares(graded: Run) -> dict[Probe, list[float | None]]:
    return {
        probe: [sample_probe(graded, id, 2 * index, 2 * index + 1) for id in graded.items]
        for index, probe in enumerate(_PROBES)
    }
