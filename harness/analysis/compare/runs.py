"""Is the candidate really better than the baseline?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from harness.analysis import reasons
from harness.analysis.checks import doubt as wording
from harness.analysis.compare.findings import Setting, find, find_overall
from harness.analysis.compare.result import Comparison, Finding, Rule, Stopping
from harness.analysis.metrics import Bounds, Metric, declared_bounds
from harness.analysis.pairs import Pairing, distinct_names
from harness.analysis.result import Reason
from harness.analysis.summary import spending
from harness.errors import InputError
from harness.models.prices import Price
from harness.records import Header, Label, digest
from harness.store.judgings import Judging
from harness.store.runs import Run


def compare(
    baseline: Run,
    candidate: Run,
    rule: Rule,
    judging: Judging | None = None,
    labels: Sequence[Label] = (),
    prices: Mapping[str, Price] | None = None,
    *,
    first: int | None = None,
) -> Comparison:
    """`first` keeps to that many items in dispatch order, while later ones are still under way."""
    runs = baseline, candidate
    metric = Metric.parse(rule.metric)
    pairing = Pairing(baseline, candidate, judging, metric, failures_score_low=rule.missing == "zero")
    if not (pairs := [pairing.pair(id) for id in pairing.reached(first)]):
        raise InputError(f"{baseline.name} or {candidate.name} stopped before any result. Repeat its run.")
    by_kind = {kind: [p for p in pairs if p.kind == kind] for kind in dict.fromkeys(p.kind for p in pairs)}
    if "pairwise" in by_kind and metric.name != "mean":
        raise InputError(f"{metric.name} does not apply to a pairwise judge's picks. Leave out --metric.")
    names = distinct_names(runs)
    setting = Setting(
        (names[0], names[1]), (baseline.id, candidate.id), declared_bounds(runs), rule, judging, labels
    )
    if pairing.sequential:
        require_sequence((0, 1) if by_kind.keys() == {"pairwise"} else setting.bounds, rule)
        setting = replace(setting, course=pairing.course())
    kinds = {
        kind: find(group, replace(setting, course=setting.course and pairing.course(kind)))
        for kind, group in by_kind.items()
    }
    if "rule" in kinds and (doubt := wording.doubt(runs)):
        kinds["rule"] = _in_doubt(kinds["rule"], Reason(code="wording", message=doubt), wording.matters(runs))
    whole = find_overall(pairs, setting, kinds) if len(kinds) > 1 else kinds.popitem()[1]
    headers: list[Header] = [run.header for run in runs if "rubric" in by_kind]
    headers += [judging.header] if judging else []
    judges = list({header.judge.name: header.judge for header in headers if header.judge}.values())
    return Comparison(
        **dict(whole) | {"reasons": whole.reasons + reasons.provenance(baseline, candidate, judges)},
        task=baseline.header.task.name,
        items=items_hash(baseline),
        rule=rule,
        kinds=kinds,
        stopping=Stopping(items=len(pairs), planned=len(pairing.ids)) if pairing.sequential else None,
        judges=[judge.name for judge in judges],
        judging=judging.id if judging else None,
        judge_spending=spending(judging.tally, judging.header.judge, prices) if judging else None,
        simulated=any(
            source.simulated for source in (baseline.header.system, candidate.header.system, *judges)
        ),
    )


def _in_doubt(finding: Finding, reason: Reason, matters: bool) -> Finding:
    if not matters or (finding.labels and finding.labels.difference):
        return finding.model_copy(update={"reasons": [*finding.reasons, reason]})
    return finding.model_copy(update={"verdict": "withheld", "reasons": [reason], "items_needed": None})


def require_sequence(bounds: Bounds | None, rule: Rule) -> None:
    """Refuse what leaves a run that can stop early without a valid interval."""
    if bounds is None:
        raise InputError(
            "Stopping early needs scores with a known range. Give the scorer bounds, or run without --stop-early."
        )
    if rule.method != "score":
        raise InputError(
            f"A {rule.method} interval is not valid for a run that can stop early. "
            "Leave out --method, or run without --stop-early."
        )


def items_hash(run: Run) -> str:
    """The same for any two runs on the same questions, in whatever order."""
    return digest(sorted(f"{id} {item.question}" for id, item in run.items.items()))
