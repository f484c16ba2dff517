"""From what the judges said, and the tries before them, to the result of an audit."""

from collections.abc import Sequence

from harness.analysis.audit.cases import AuditCase, Opinions
from harness.analysis.audit.choice import beats_all, contrasts, recommend
from harness.analysis.audit.judge import audit_judge
from harness.analysis.audit.result import Audit, Try
from harness.analysis.audit.tries import Tries, choose


def audit_judges(
    source: str,
    paired: bool,
    cases: Sequence[AuditCase],
    opinions_by_judge: Sequence[Opinions],
    tries: Tries,
    level: float,
    queue: str | None,
) -> Audit:
    labelled = [case for case in cases if case.truth is not None]
    chosen = choose(opinions_by_judge, level) if labelled else None
    tried: Sequence[Try | None] = [None] * len(opinions_by_judge)
    if chosen is not None:
        is_clear = beats_all(opinions_by_judge, chosen, level)
        tried = tries.add(opinions_by_judge, chosen, level, is_clear=is_clear)
    judges = [
        audit_judge(opinions, paired, level, tried[index], is_picked=index == chosen and tries.tries > 1)
        for index, opinions in enumerate(opinions_by_judge)
    ]
    return Audit(
        source=source,
        kind="pairs" if paired else "samples",
        total=len(cases),
        labelled=len(labelled),
        kept_aside=sum(case.is_aside for case in labelled),
        tries=tries.tries,
        chosen=None if chosen is None else judges[chosen].name,
        recommendation=recommend(opinions_by_judge, judges, chosen or 0, level, queue),
        judges=judges,
        contrasts=contrasts(opinions_by_judge, level),
    )
