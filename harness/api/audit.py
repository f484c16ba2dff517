"""`harness audit`: judges side by side, against each other and against labels."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Unpack

from harness.analysis.audit.result import Audit, Recommendation
from harness.analysis.audit.whole import audit_judges
from harness.analysis.dry_run import DryRun
from harness.analysis.units import count
from harness.api.arguments import CALLING, READING, Named, entries_or_runs, uses
from harness.errors import InputError
from harness.store.jsonl import is_log
from harness.store.tables import column_names, is_table, table_name
from harness.tasks.task import JudgeSpec
from harness.workflows.auditing import pairs, samples
from harness.workflows.auditing.request import AuditData, AuditRequest
from harness.workflows.auditing.tries import marks_of, tries_so_far
from harness.workflows.blocking import blocking
from harness.workflows.context import Context, Options
from harness.workflows.entries import draft, find_verdict
from harness.workflows.execute import total_activity
from harness.workflows.verdicts import recorded_runs


@uses("level", "note", *CALLING, *READING)
@blocking
async def audit(
    *files: Named,
    judge: JudgeSpec | Sequence[JudgeSpec] = (),
    labels: str | Path | None = None,
    probes: int | None = None,
    grades: Sequence[str] = (),
    scale: tuple[float, float] | None = None,
    dry_run: bool = False,
    **options: Unpack[Options],
) -> Audit:
    """Audit recorded and live judges, and record the result in the ledger.

    `files` are tables of the same pairs, or one table of graded samples, or a verdict, or a run that
    a rubric judge graded. `probes` is the number of items on which each live judge is probed (20 by default).
    `grades` names columns of recorded grades, and `scale` is their range. `dry_run` counts the calls, and makes
    and records nothing.

    About half of the labels are kept aside. Of several judges, and after an earlier audit of the same labels,
    the one that does best on the open part is `chosen`, and its trust comes from the part kept aside.

    >>> import harness
    >>> task = harness.Task(items=[f"Explain topic {n}." for n in range(20)])
    >>> result = harness.run(task, ["mock:seed=1", "mock:seed=2"], judge="mock")
    >>> [judge.name for judge in harness.audit(result, judge="mock:position=1").judges]
    ['mock', 'mock:position=1']
    """
    context = Context(options)
    names = entries_or_runs(*files)
    if not files:
        raise InputError("Give a table of pairs, a table of graded samples, or a verdict's or a run's id.")
    if probes is not None and probes < 0:
        raise InputError(f"probes cannot be {probes}. Give a number of items, or 0 for none.")
    judges = list(judge) if isinstance(judge, Sequence) and not isinstance(judge, str) else [judge]
    source = ", ".join(_name(context, file) for file in names)
    with TemporaryDirectory() if dry_run else context as scratch:
        imports = Context(options | {"logs": str(scratch)}) if dry_run else context
        request = AuditRequest(context, judges, labels, 20 if probes is None else probes, imports)
        data = await _gather(request, names, [grades] if isinstance(grades, str) else grades, scale)
    return _planned(source, data) if dry_run else _recorded(context, source, data)


def _is_table(file: str | Path) -> bool:
    return (is_table(file) or Path(file).exists()) and not is_log(Path(file))


def _name(context: Context, file: str | Path) -> str:
    if _is_table(file):
        return table_name(file)
    entry = find_verdict(context, file)
    return f"verdict {entry.id}" if entry else f"run {context.logs.find_run(file).id}"


def _planned(source: str, data: AuditData) -> Audit:
    return Audit(
        source=source,
        kind=data.kind,
        total=len(data.cases),
        labelled=sum(case.truth is not None for case in data.cases),
        kept_aside=sum(case.is_aside for case in data.cases),
        recommendation=Recommendation(code="dry_run", message="No call was made, and nothing was recorded."),
        judges=[],
        dry_run=DryRun(items=len({case.id for case in data.cases}), systems=[], judges=data.planned),
    )


def _recorded(context: Context, source: str, data: AuditData) -> Audit:
    names = [opinions.name for opinions in data.opinions_by_judge]
    opinions_by_judge = [
        replace(one, name=f"{one.name} ({number})") if names.count(one.name) > 1 else one
        for number, one in enumerate(data.opinions_by_judge, 1)
    ]
    marks = marks_of(data.cases)
    evidence = {each.path: each for each in data.evidence}.values()
    context.logs.prepare()
    # The level depends on the tries so far, so none may be added meanwhile.
    with context.logs.ledger.lock:
        tries = tries_so_far(context.logs, data.kind, data.cases, opinions_by_judge)
        paired, level = data.kind == "pairs", context.rule.level
        result = audit_judges(source, paired, data.cases, opinions_by_judge, tries, level, data.queue)
        result = result.model_copy(update={"activity": total_activity(data.activities)})
        numbers = sorted(judge.tried.number for judge in result.judges if judge.tried)
        summary = f"{count(len(names), 'judge')} on {source}"
        if numbers and result.tries > len(numbers):
            summary += f", {'try' if len(numbers) == 1 else 'tries'} {', '.join(map(str, numbers))}"
        entry = draft(context, "audit", summary, result, evidence).model_copy(update={"label_marks": marks})
        id = context.logs.ledger.append(entry).id
    return result.model_copy(update={"entry": id})


async def _gather(
    request: AuditRequest,
    files: Sequence[str | Path],
    grades: Sequence[str],
    scale: tuple[float, float] | None,
) -> AuditData:
    context, first = request.context, files[0]
    tabular = _is_table(first)
    columns = column_names(first, context.table) if tabular else []
    graded = tabular and not {"output_a", "output_b"} & set(columns)
    if len(files) > 1 and (graded or not tabular):
        raise InputError(
            "Only tables of pairs can be audited together. Give samples one column for each judge."
        )
    if graded:
        return await samples.gather_table(request, first, grades, scale)
    if grades or scale:
        raise InputError("--grades and --scale are for a table of graded samples. Leave them out.")
    if tabular:
        return await pairs.gather_tables(request, files)
    if not (entry := find_verdict(context, first)):
        return await samples.gather_runs(request, [context.logs.find_run(first)])
    match = recorded_runs(context.logs, entry, as_recorded=False)
    if match.judging or not (match.baseline.header.judge or match.candidate.header.judge):
        return await pairs.gather_verdict(request, match, entry.id)
    return await samples.gather_runs(request, match.both, match.given_labels)
