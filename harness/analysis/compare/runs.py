"""Is the candidate really better than the baseline?"""

from collections.abc import Mapping, Sequence

from harness.analysis.audit.citations import citations
from harness.analysis.checks.base import Setting
from harness.analysis.checks.provenance import is_simulated, judges_of
from harness.analysis.checks.selection import picked
from harness.analysis.compare.attempts import Attempts
from harness.analysis.compare.findings import find
from harness.analysis.compare.next_step import next_step, to_rule_out_a_loss
from harness.analysis.compare.result import (
    Activity,
    Comparison,
    Rule,
    Stopping,
)
from harness.analysis.corpus.choosing import metric_for
from harness.analysis.gate.decision import gate_of_two, remedy_for
from harness.analysis.gate.floors import caveats_on_floors
from harness.analysis.gate.result import GateKind
from harness.analysis.measures.every import caveats_on, every_measure
from harness.analysis.measures.graded import measured
from harness.analysis.pairs import Pairing, RunPair, distinct_names
from harness.analysis.result import Reason, caveats
from harness.analysis.spending import spending
from harness.analysis.verdict import gate
from harness.models.prices import Price
from harness.store.arrays import items_hash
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
    """`first` keeps to that many items in dispatch order, while a run is under way.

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
    measures = {}
    if first is None or rule.conditioned:
        cut_short = bool(activity and activity.stopped == "budget")
        primary = measured(whole, pairs, is_primary=True)
        measures = every_measure(primary, setting, prices, first, cut_short=cut_short)
    decided = gate_of_two(whole, measures, rule, gate_on)
    fell = [
        *caveats_on(measures, runs, names[1]),
        *caveats_on_floors(runs.candidate, rule),
        *caveats(no_gate=bool(rule.guards) and not decided and "The guards stop nothing without --gate."),
    ]
    stopping = Stopping(items=len(pairs), planned=len(pairing.planned)) if pairing.sequential else None
    has_passed = (
        gate(whole, rule, gate_on).outcome == "passed" if gate_on else decided and whole.verdict != "withheld"
    )
    own_step = None if rule.conditioned and has_passed else next_step(whole, kinds, rule, stopping)
    if own_step and gate_on == "not-worse":
        own_step = to_rule_out_a_loss(whole, rule, own_step)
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
        remedy=remedy_for([found for each in measures.values() for found in each.conditions], own_step),
        stopping=stopping,
        judges=[judge.name for judge in judges],
        judging=judging.id if judging else None,
        judge_spending=spending(judging.tally, judging.header.judge, prices) if judging else None,
        prices={name: (price.input, price.output) for name, price in (prices or {}).items()},
        first_error=judging.first_error() if judging and attempts else None,
        simulated=is_simulated(runs.both, [*judges, *others]),
        gate=decided,
        attempt=attempts.attempt(whole.p_value) if attempts else None,
        registration=attempts.adherence if attempts else None,
        activity=activity,
    )
