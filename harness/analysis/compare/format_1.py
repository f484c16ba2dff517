"""A verdict of format 1 holds its checks' figures, but no list of checks. The list is made when it is read."""

from collections.abc import Mapping

from harness.analysis.checks import cross_check, failures, labels, order
from harness.analysis.checks.base import CheckResult
from harness.analysis.compare.findings import withheld_kinds
from harness.analysis.compare.next_step import next_step
from harness.analysis.compare.result import Check, Comparison, Finding, Rule
from harness.analysis.compare.wording import figure
from harness.analysis.doubts import RECHECK
from harness.analysis.result import Remedy
from harness.records import Kind


def with_checks(old: Comparison) -> Comparison:
    """Its verdict and reasons stay as they were recorded."""
    kinds = {
        k: part.model_copy(update={"checks": _checks(part, old.rule, {})}) for k, part in old.kinds.items()
    }
    whole = old.model_copy(update={"kinds": kinds, "checks": _checks(old, old.rule, kinds)})
    return whole.model_copy(update={"remedy": next_step(whole, kinds, old.rule, old.stopping)})


def _checks(finding: Finding, rule: Rule, parts: Mapping[Kind, Finding]) -> list[Check]:
    reason, length = finding.reasons[0], finding.length
    objection = {reason.code: reason.message} if finding.verdict == "withheld" else {}
    label = Remedy(action="label")
    controlled = (
        length
        and f"{length.ratio:.2f}x the baseline's; at equal length: {figure(finding, length.difference)}"
    )
    found = [
        *withheld_kinds(parts),
        CheckResult(code="wording", objection=reason.message, remedy=RECHECK)
        if reason.code == "wording"
        else None,
        CheckResult(
            code="agreement",
            objection=objection.get("agreement"),
            remedy=label,
            facts=list(labels.facts(finding)),
        ),
        order.assess(finding, finding.order),
        failures.assess(finding, rule, finding.failures),
        CheckResult(
            code="length", objection=objection.get("length"), remedy=label, facts=[("length", controlled)]
        )
        if controlled
        else None,
        cross_check.assess(finding, rule, finding.bootstrap, finding.mcnemar),
    ]
    return [check.stored() for check in found if check]
