"""`harness audit`: judges side by side, against each other and against labels."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from harness.analysis.audit import Audit
from harness.analysis.auditing.choice import contrasts, recommend
from harness.analysis.auditing.judge import audit_judge
from harness.analysis.units import count
from harness.errors import InputError
from harness.store.tables import column_names, is_table, table_name
from harness.tasks.task import JudgeSpec
from harness.workflows.auditing import pairs, samples
from harness.workflows.auditing.hearing import Hearing, Request
from harness.workflows.blocking import blocking
from harness.workflows.context import Context, Options
from harness.workflows.execute import total_activity
from harness.workflows.record import record
from harness.workflows.subjects import find_verdict
from harness.workflows.verdicts import Match


@blocking
async def audit(
    *files: str | Path,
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
    """
    context = Context(options)
    if not files:
        raise InputError("Give a table of pairs, a table of graded samples, or a verdict's id.")
    if probes is not None and probes < 0:
        raise InputError(f"probes cannot be {probes}. Give a number of items, or 0 for none.")
    judges = list(judge) if isinstance(judge, Sequence) and not isinstance(judge, str) else [judge]
    request = Request(context, judges, labels, 20 if probes is None else probes)
    hearing = await _hear(request, files, [grades] if isinstance(grades, str) else grades, scale)
    names = [testimony.name for testimony in hearing.testimonies]
    testimonies = [
        replace(one, name=f"{one.name} ({number})") if names.count(one.name) > 1 else one
        for number, one in enumerate(hearing.testimonies, 1)
    ]
    level = context.rule.level
    audited = [audit_judge(testimony, hearing.kind == "pairs", level) for testimony in testimonies]
    result = Audit(
        source=", ".join(table_name(file) if is_table(file) else f"verdict {file}" for file in files),
        kind=hearing.kind,
        total=len(testimonies[0].rulings),
        labelled=len(testimonies[0].labelled),
        recommendation=recommend(testimonies, audited, level),
        judges=audited,
        contrasts=contrasts(testimonies, level),
        activity=total_activity(hearing.activities),
    )
    evidence = {source.path: source for source in hearing.evidence}.values()
    return record(context, "audit", f"{count(len(audited), 'judge')} on {result.source}", result, evidence)


async def _hear(
    request: Request, files: Sequence[str | Path], grades: Sequence[str], scale: tuple[float, float] | None
) -> Hearing:
    context, first = request.context, files[0]
    tabular = is_table(first) or Path(first).exists()
    columns = column_names(first, context.table) if tabular else []
    graded = tabular and not {"output_a", "output_b"} & set(columns)
    if len(files) > 1 and (graded or not tabular):
        raise InputError(
            "Only tables of pairs can be audited together. Give samples one column for each judge."
        )
    if graded:
        return await samples.hear_table(request, first, grades, scale)
    if grades or scale:
        raise InputError("--grades and --scale are for a table of graded samples. Leave them out.")
    if tabular:
        return await pairs.hear_tables(request, files)
    entry = find_verdict(context, first) or context.logs.ledger.find(str(first))
    match = Match.of(context.logs, entry, as_recorded=False)
    if match.judging or not (match.baseline.header.judge or match.candidate.header.judge):
        return await pairs.hear_verdict(request, match)
    return await samples.hear_verdict(request, match)
