"""The earlier audits of the same labels, from the ledger."""

from collections.abc import Collection, Sequence

from harness.analysis.audit.cases import Opinions
from harness.analysis.audit.result import Audit
from harness.analysis.audit.tries import Marks, Tries, has_same_labels
from harness.store.ledger import Ledger


def tries_so_far(
    ledger: Ledger,
    kind: str,
    marks: Marks,
    label_files: Collection[str],
    opinions_by_judge: Sequence[Opinions],
) -> Tries:
    """An entry of an earlier release holds no labels, and is known by the names of its label files."""
    audits, unnumbered = [], set()
    for entry in ledger.entries('"audit"'):
        if entry.kind != "audit" or entry.result["kind"] != kind:
            continue
        if (earlier := entry.label_marks) is not None:
            if has_same_labels(earlier, marks, kind == "pairs"):
                audits.append((Audit.model_validate(entry.result), earlier))
        elif any(each.path.rpartition("/")[2] in label_files for each in entry.evidence):
            unnumbered |= {judge.get("identity") or judge["name"] for judge in entry.result["judges"]}
    unnumbered -= {key for each in opinions_by_judge for key in (each.identity, each.name)}
    unnumbered -= {key for audit, _ in audits for each in audit.judges for key in (each.identity, each.name)}
    return Tries(audits, len(unnumbered))
