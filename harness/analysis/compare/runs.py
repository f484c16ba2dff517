"""Is the candidate really better than the baseline?"""

from collections.abc import Mapping, Sequence

from harness.analysis.audit.citations import citations
from harness.analysis.checks.base import Setting
from harness.analysis.checks.provenance import is_simulated, judges_of
from harness.analysis.checks.selection import picked
from harness.analysis.compare.attempts import Attempts
from harness.analysis.compare.findings import find
from harness.analysis.compare.next_step import next_step
from harness.analysis.compare.result import (
    Activity,
    Comparison,
    Finding,
    GateKind,
    MeasureVerdict,
    Rule,
    Stopping,
)
from harness.analysis.corpus.choosing import metric_for
from harness.analysis.pairs import Pairing, RunPair, distinct_names, items_hash
from harness.analysis.result import Reason, caveats
from harness.analysis.spending import spending
from harness.analysis.verdict import Test, decide_together, gate
from harness.models.prices import Price
from harness.store.ledger import Ledger
from harness.store.rejudging import Rejudging


def compare(
    runs: RunPair,
    rule: Rule,
    *,
    first: int | None = None,
    prices: Mapping[str, Price] | None = None,
    attempts: Attempts | None = None,
    gate_on: GateKind | None = None,
    activity: Activity | None = None,
    known: Sequence[Reason] = (),
    ledger: Ledger | None = None,
    wanted: list[Rejudging] | None = None,
) -> Comparison:
    """`first` keeps to that many items in dispatch order, and to the primary measure, while a run is under way.

    `known` are caveats that only the command knows. The checks add the judgments that they lack to `wanted`.
    """
    baseline, judging = runs.baseline, runs.judging
    rule = rule.model_copy(update={"metric": metric_for(rule.metric, runs.both).name})
    pairing, names = Pairing(runs, rule), distinct_names(runs.both)
    board = picked(ledger, runs.both) if ledger else None
    setting = Setting(
        pairing,
        (names[0], names[1]),
        rule,
        known,
        picked=board,
        among=board.pairs if board else 1,
        wanted=wanted,
    )
    pairs = pairing.pairs(first)
    whole, kinds = find(pairs, setting)
    measures = _measures(whole, setting) if first is None else {}
    worse = [name for name, each in measures.items() if each.verdict == "worse" and not each.primary]
    fell = caveats(
        measure=worse
        and f"{names[1]} is worse on {', '.join(worse)}, which the verdict and the gate leave out."
    )
    stopping = Stopping(items=len(pairs), planned=len(pairing.ids)) if pairing.sequential else None
    judges = judges_of(runs, pairs)
    others = [each.grader for run in runs.both for each in run.header.measures.values()]
    audits = citations(ledger, [*judges, *others]) if ledger and first is None else []
    cited = [Reason(code="audit", message=each.message) for each in audits]
    return Comparison(
        **dict(whole) | {"reasons": [whole.reasons[0], *fell, *cited, *whole.reasons[1:]]},
        audits=audits,
        picked=board,
        task=baseline.header.task.name,
        items=items_hash(baseline.items),
        rule=rule,
        kinds=kinds,
        measures=measures,
        remedy=next_step(whole, kinds, rule, stopping),
        stopping=stopping,
        judges=[judge.name for judge in judges],
        judging=judging.id if judging else None,
        judge_spending=spending(judging.tally, judging.header.judge, prices) if judging else None,
        first_error=judging.first_error() if judging and attempts else None,
        simulated=is_simulated(runs.both, [*judges, *others]),
        gate=gate(whole, rule, gate_on) if gate_on else None,
        attempt=attempts.attempt(whole.p_value) if attempts else None,
        registration=attempts.adherence if attempts else None,
        activity=activity,
    )


def _measures(primary: Finding, setting: Setting) -> dict[str, MeasureVerdict]:
    """The metric, the margin and the labels all speak of the primary, so the other measures go without them."""
    runs, rule = setting.pairing.runs, setting.rule.model_copy(update={"metric": "mean", "margin": None})
    findings, among = {setting.pairing.measure: primary}, len(runs.baseline.measures)
    for name in runs.baseline.measures:
        if name in findings or name not in runs.candidate.measures:
            continue
        metric = metric_for("mean", runs.both, [run.measures[name] for run in runs.both])
        own = rule.model_copy(update={"metric": metric.name})
        if pairs := (pairing := Pairing(RunPair(*runs.both), own, name)).pairs():
            findings[name] = find(
                pairs, Setting(pairing, setting.names, own, among=among, wanted=setting.wanted)
            )[0]
    decided = decide_together(
        [Test(f.difference, f.p_value, f.checks) for f in findings.values()], rule.level
    )
    return {
        name: MeasureVerdict(
            verdict=primary.verdict if finding is primary else decision.verdict,
            reason=primary.reasons[0].code if finding is primary else decision.code,
            baseline=finding.baseline.score,
            candidate=finding.candidate.score,
            difference=finding.difference,
            p_value=finding.p_value,
            bounds=finding.bounds,
            primary=finding is primary,
            signature=finding.signature,
        )
        for (name, finding), (decision, _) in zip(findings.items(), decided, strict=True)
    }
