"""The earlier audits of the same labels, from the ledger."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from statistics import fmean

from harness.analysis.audit import accuracy
from harness.analysis.audit.cases import AuditCase, Opinions
from harness.analysis.audit.result import Audit, JudgeAudit
from harness.analysis.audit.tries import Marks, Tries, has_same_labels
from harness.errors import HarnessError
from harness.records import digest
from harness.store.folder import Logs
from harness.store.ledger import Entry
from harness.workflows.auditing.recorded import recorded_audit


def marks_of(cases: Iterable[AuditCase]) -> dict[str, float]:
    return {case.mark: case.label for case in cases if case.label is not None}


def tries_so_far(
    logs: Logs, kind: str, cases: Sequence[AuditCase], opinions_by_judge: Sequence[Opinions]
) -> Tries:
    audits, unnumbered, marks = [], set(), marks_of(cases)
    for entry in logs.ledger.entries('"audit"'):
        if entry.kind != "audit" or entry.result["kind"] != kind:
            continue
        if (earlier := entry.label_marks) is not None:
            if has_same_labels(earlier, marks, kind == "pairs"):
                audits.append((Audit.model_validate(entry.result), earlier))
        elif has_same_labels(*_old_and_new(logs, entry, cases), kind == "pairs"):
            unnumbered |= {_keys(judge)[0] for judge in Audit.model_validate(entry.result).judges}
    for each in opinions_by_judge:
        counts = accuracy.matrix(each.labelled, kind == "pairs").counts if each.labelled else None
        unnumbered -= {each.identity, repr((each.name, counts))}
    unnumbered -= {key for audit, _ in audits for each in audit.judges for key in _keys(each)}
    return Tries(audits, len(unnumbered))


def _keys(judge: JudgeAudit) -> list[str]:
    """The first release kept only a name, which an edit to the prompt leaves alone, so its answers count too."""
    return [*filter(None, [judge.identity]), repr((judge.name, judge.confusion and judge.confusion.counts))]


def _old_and_new(logs: Logs, entry: Entry, cases: Sequence[AuditCase]) -> tuple[Marks, Marks]:
    """The labels of an earlier release's audit, which its entry does not hold, and those of these cases.

    They are read from its logs. Git keeps only the files of labels, and with those alone the ids must tell.
    """
    with suppress(HarnessError):
        judged = (each for judge in recorded_audit(logs, entry).judges for each in judge.judged_cases)
        return marks_of(each.case for each in judged), marks_of(cases)
    names = [(logs.root / each.path).stem for each in entry.evidence if each.path.startswith("labels/")]
    old = (
        x for name in names for x in logs.labels(name).current() if x.random and x.created <= entry.created
    )
    return _by_id((x.item, x.value) for x in old), _by_id((case.id, case.label) for case in cases)


def _by_id(labels: Iterable[tuple[str, float | None]]) -> Marks:
    values = defaultdict(list)
    for id, value in labels:
        if value is not None:
            values[digest(id)].append(value)
    return {mark: fmean(own) for mark, own in values.items()}
