"""Is the candidate really better than the baseline?"""

from collections.abc import Mapping, Sequence

from harness.analysis import reasons
from harness.analysis.comparison import Comparison, Rule
from harness.analysis.findings import Setting, find, find_overall
from harness.analysis.metrics import Metric, declared_bounds
from harness.analysis.pairing import distinct_names, pair_up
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
) -> Comparison:
    runs = baseline, candidate
    metric = Metric.parse(rule.metric)
    pairs = pair_up(baseline, candidate, judging, metric, failures_score_low=rule.missing == "zero")
    by_kind = {kind: [p for p in pairs if p.kind == kind] for kind in dict.fromkeys(p.kind for p in pairs)}
    if "pairwise" in by_kind and metric.name != "mean":
        raise InputError(f"{metric.name} does not apply to a pairwise judge's picks. Leave out --metric.")
    first, second = distinct_names(runs)
    setting = Setting(
        (first, second), (baseline.id, candidate.id), declared_bounds(runs), rule, judging, labels
    )
    kinds = {kind: find(group, setting) for kind, group in by_kind.items()}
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
        judges=[judge.name for judge in judges],
        judging=judging.id if judging else None,
        judge_spending=spending(judging.tally, judging.header.judge, prices) if judging else None,
        simulated=any(
            source.simulated for source in (baseline.header.system, candidate.header.system, *judges)
        ),
    )


def items_hash(run: Run) -> str:
    """The same for any two runs on the same questions, in whatever order."""
    return digest(sorted(f"{id} {item.question}" for id, item in run.items.items()))
