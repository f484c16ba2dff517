"""What does a metric that is no plain mean rest on, and what can the other checks not do for it?"""

from harness.analysis.checks.base import CheckResult, Evidence
from harness.analysis.compare.wording import but
from harness.analysis.result import Reason, Remedy, caveats
from harness.analysis.units import count


def check(evidence: Evidence) -> CheckResult | None:
    pairing = evidence.setting.pairing
    if not (pairing.corpus and evidence.is_whole and evidence.scored):
        return None
    name, is_judged = evidence.rule.metric, evidence.kind != "rule"
    labels = len(pairing.runs.labels.labels)
    unused = f"{count(labels, 'label')} on these replies can correct only a plain mean, not {name}."
    remarks = filter(None, map(pairing.corpus.remark, (0, 1)))
    return CheckResult(
        code="metric",
        # The labels may speak against the judge, and nothing would show it.
        objection=but(evidence.figures, unused) if labels and is_judged else None,
        remedy=Remedy(action="compare", message="Use --metric mean, to apply the labels."),
        caveats=[
            *(Reason(code="metric", message=remark) for remark in remarks),
            *caveats(
                unused_labels=labels and not is_judged and unused,
                unweighted=is_judged and "The checks on length and formatting weigh every item equally.",
            ),
        ],
        figures={"signature": pairing.corpus.signature(evidence.scored.ids)},
    )
