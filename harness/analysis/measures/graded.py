"""A grader's measure, which faces the same checks as the primary."""

from harness.analysis.checks.base import Setting
from harness.analysis.compare.result import Finding, MeasureVerdict, Rule
from harness.analysis.corpus.choosing import metric_for
from harness.analysis.measures.base import Measured
from harness.analysis.pair_values import Pairs
from harness.analysis.pairs import Pairing, RunPair
from harness.analysis.verdict import Test


def setting_for(runs: RunPair, rule: Rule, name: str, names: tuple[str, str]) -> Setting:
    """For any measure but the primary, of which alone the metric, the margin and the labels speak."""
    metric = metric_for("mean", runs.both, [run.measures[name] for run in runs.both])
    own = rule.model_copy(update={"metric": metric.name, "margin": None})
    return Setting(Pairing(RunPair(*runs.both), own, name), names, own)


def measured(finding: Finding, pairs: Pairs, *, is_primary: bool = False) -> Measured:
    figures = MeasureVerdict(
        verdict=finding.verdict,
        reason=finding.reasons[0].code,
        message=finding.reasons[0].message,
        baseline=finding.baseline.score,
        candidate=finding.candidate.score,
        difference=finding.difference,
        p_value=finding.p_value,
        bounds=finding.bounds,
        primary=is_primary,
        signature=finding.signature,
        checks=finding.checks,
    )
    return Measured(figures, pairs, Test(finding.difference, finding.p_value, finding.checks))
