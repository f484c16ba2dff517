"""The ledger, one line for each entry, and the result of verifying it."""

from harness.analysis.compare.result import Comparison
from harness.analysis.units import Units, as_wins, count
from harness.render.blocks import Block, Facts, Headline, Paragraph, Table
from harness.render.present.base import present
from harness.render.present.runs import when
from harness.workflows.results import LedgerList, Recorded, Remark, Verification

_SHOWN = 5


@present.register
def _(result: LedgerList) -> list[Block]:
    if not result.entries:
        return [Paragraph("The ledger is empty. To see some verdicts:", command="harness demo")]
    rows = [
        [e.id, when(e.created), _outcome(e), _difference(e), e.summary, e.note or ""] for e in result.entries
    ]
    return [
        Table(["entry", "recorded (UTC)", "result", "difference", "subject", "note"], rows, numeric=[3]),
        Paragraph("To read one:", command=f"harness show {result.entries[-1].id}", quiet=True),
    ]


@present.register
def _(result: Verification) -> list[Block]:
    entries = "1 entry" if result.entries == 1 else f"{result.entries:,} entries"
    intact = f"Intact: {entries} and {count(result.files, 'file')}."
    if result.unchecked:
        intact += f" {count(len(result.unchecked), 'file')} could not be checked."
    facts = [(remark.code, _remark(remark)) for remark in result.problems]
    facts += [("unchecked", _remark(remark)) for remark in result.unchecked[:_SHOWN]]
    if len(result.unchecked) > _SHOWN:
        facts.append(("", f"and {len(result.unchecked) - _SHOWN:,} more; --json lists them"))
    facts += [("newest", head) for head in result.heads]
    if result.sound:
        limit = (
            "Nothing here can show that the newest entries were removed. Commit the ledger, so that git does."
        )
        return [Headline("sound", intact, "good"), Facts(facts), Paragraph(limit, quiet=True)]
    return [
        Headline("unsound", f"Found {count(len(result.problems), 'problem')}. {intact}", "bad"),
        Facts(facts),
        Paragraph("Restore those files from git or a backup. Until then, do not rely on their entries."),
    ]


def _remark(remark: Remark) -> str:
    more = " and more" * (len(remark.entries) > _SHOWN)
    return remark.message + f" It is behind {', '.join(remark.entries[:_SHOWN])}{more}." * bool(
        remark.entries
    )


def _outcome(entry: Recorded) -> str:
    plan = entry.result.get("registration") if entry.kind == "verdict" else None
    mark = "" if plan is None else " (to plan)" if plan["kept"] else " (off plan)"
    said = entry.verdict or entry.kind
    if gate := entry.result.get("gate"):
        said = f"gate {gate['outcome']}" if entry.kind == "gate" else f"{said}, gate {gate['outcome']}"
    mark += ", outdated" * entry.outdated
    return said + mark + (f", superseded by {entry.superseded_by}" if entry.superseded_by else "")


def _difference(entry: Recorded) -> str:
    if entry.kind != "verdict":
        return ""
    comparison = Comparison.model_validate(entry.result)
    if comparison.by_preference and comparison.difference:
        return as_wins(comparison.difference)
    return Units.of(comparison.bounds).difference(comparison.difference)
