"""What the ledger's latest audit says of a judge."""

from collections.abc import Sequence

from harness.analysis.audit.judge import deciding_kappa, flaw_codes, kappa_text
from harness.analysis.audit.result import Audit, JudgeAudit
from harness.analysis.compare.result import Citation
from harness.records import Source
from harness.store.ledger import Ledger


def citations(ledger: Ledger, judges: Sequence[Source]) -> list[Citation]:
    """A jury that has had no audit of its own stands on its members'."""
    found = []
    for judge in {judge.identity: judge for judge in judges}.values():
        own = _latest(ledger, judge)
        found += [own] if own else citations(ledger, judge.members)
    return found


def _latest(ledger: Ledger, judge: Source) -> Citation | None:
    # A column that is only called "judge" may hold another judge's grades in every table.
    if judge.is_recorded and judge.name == "judge":
        return None
    for entry in reversed(ledger.entries(judge.identity)):
        if entry.kind != "audit":
            continue
        audit = Audit.model_validate(entry.result)
        if own := next((each for each in audit.judges if each.identity == judge.identity), None):
            standing = f"{own.trust.upper()} in audit {entry.id} of {audit.source}"
            message = f"The judge {judge.name} was {standing}: {_why(own)}"
            return Citation(judge=judge.name, entry=entry.id, trust=own.trust, message=message)
    return None


def _why(judge: JudgeAudit) -> str:
    kappa = deciding_kappa(judge)
    agreement = "no labels showed how often it is right"
    if kappa and (tried := judge.tried) and (tried.part != "all" or tried.number > 1):
        agreement = f"{kappa_text(judge, kappa)}, as try {tried.number}"
    elif kappa:
        agreement = f"{kappa_text(judge, kappa)}{' with the labels' if not tried or tried.share == 1 else ''}"
    flaws = f"; flaws: {flaw_codes(judge)}" if judge.flaws else ""
    advice = " Do not act on its word without labels." if judge.trust == "untrusted" else ""
    return f"{agreement}{flaws}.{advice}"
