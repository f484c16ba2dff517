"""`harness audit`: judges side by side, against each other and against labels."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from harness.analysis.audit.cases import distinct_marks
from harness.analysis.audit.choice import contrasts, recommend
from harness.analysis.audit.judge import audit_judge
from harness.analysis.audit.result import Audit
from harness.analysis.units import count
from harness.api.arguments import CALLING, READING, Named, entries_or_runs, uses
from harness.errors import InputError
from harness.store.tables import column_names, is_table, table_name
from harness.tasks.task import JudgeSpec
from harness.workflows.auditing import pairs, samples
from harness.workflows.auditing.request import AuditData, AuditRequest
from harness.workflows.blocking import blocking
from harness.workflows.context import Context, Options
from harness.workflows.entries import find_verdict, record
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
    **options: Unpack[Options],
) -> Audit:
    """Audit recorded and live judges, and record the result in the ledger.

    `files` are tables of the same pairs, or one table of graded samples, or a verdict's id. `probes` is
    the number of items on which each live judge is probed (20 by default). `grades` names columns of
    recorded grades, and `scale` is their range.

    >>> import harness
    >>> task = harness.Task(items=[f"Explain topic {n}." for n in range(20)])
    >>> result = harness.run(task, ["mock:seed=1", "mock:seed=2"], judge="mock")
    >>> [judge.name for judge in harness.audit(result, judge="mock:position=1").judges]
    ['mock', 'mock:position=1']
    """
    context = Context(options)
    names = entries_or_runs(*files)
    if not files:
        raise InputError("Give a table of pairs, a table of graded samples, or a verdict's id.")
    if probes is not None and probes < 0:
        raise InputError(f"probes cannot be {probes}. Give a number of items, or 0 for none.")
    judges = list(judge) if isinstance(judge, Sequence) and not isinstance(judge, str) else [judge]
    request = AuditRequest(context, judges, labels, 20 if probes is None else probes)
    with context:
        data = await _gather(request, names, [grades] if isinstance(grades, str) else grades, scale)
    judge_names = [opinions.name for opinions in data.opinions_by_judge]
    opinions_by_judge = [
        replace(one, name=f"{one.name} ({number})") if judge_names.count(one.name) > 1 else one
        for number, one in enumerate(data.opinions_by_judge, 1)
    ]
    level = context.rule.level
    audited = [audit_judge(opinions, data.kind == "pairs", level) for opinions in opinions_by_judge]
    cases = [each.case for each in opinions_by_judge[0].judged_cases]
    marks = {m: c.label for m, c in zip(distinct_marks(cases), cases, strict=True) if c.label is not None}
    result = Audit(
        label_marks=marks,
        source=", ".join(table_name(file) if is_table(file) else f"verdict {file}" for file in names),
        kind=data.kind,
        total=len(opinions_by_judge[0].judged_cases),
        labelled=len(opinions_by_judge[0].labelled),
        recommendation=recommend(opinions_by_judge, audited, level),
        judges=audited,
        contrasts=contrasts(opinions_by_judge, level),
        activity=total_activity(data.activities),
    )
    evidence = {source.path: source for source in data.evidence}.values()
    return record(context, "audit", f"{count(len(audited), 'judge')} on {result.source}", result, evidence)


async def _gather(
    request: AuditRequest,
    files: Sequence[str | Path],
    grades: Sequence[str],
    scale: tuple[float, float] | None,
) -> AuditData:
    context, first = request.context, files[0]
    tabular = is_table(first) or Path(first).exists()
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
    entry = find_verdict(context, first) or context.logs.ledger.find(str(first))
    match = recorded_runs(context.logs, entry, as_recorded=False)
    if match.judging or not (match.baseline.header.judge or match.candidate.header.judge):
        return await pairs.gather_verdict(request, match)
    return await samples.gather_verdict(request, match)
