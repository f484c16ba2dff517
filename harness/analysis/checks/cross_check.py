"""Do other tests agree on whether the difference could be chance? They advise, and never decide."""

import numpy as np

from harness import stats
from harness.analysis.checks.base import CheckResult, Evidence
from harness.analysis.compare.result import Figures, Rule
from harness.analysis.compare.wording import figure
from harness.analysis.pair_values import Pairs
from harness.analysis.result import caveats, side
from harness.analysis.units import p_text
from harness.stats import Estimate, McNemar

_FOR_BOOTSTRAP = 50


def check(evidence: Evidence) -> CheckResult | None:
    # Neither test holds where a run could stop early, and a leaderboard has no room for them.
    if evidence.order or evidence.setting.matches or not evidence.figures.raw_difference:
        return None
    # Both are tests of a plain mean.
    if evidence.setting.wanted is not None or evidence.setting.pairing.corpus:
        return None
    scored = evidence.scored
    values = [cells["value"] for cells in scored.sides]
    binary = all(np.isin(own, (0, 1)).all() for own in values) and "pairwise" not in scored.kinds
    mcnemar = stats.mcnemar(*values) if binary else None
    return assess(evidence.figures, evidence.rule, _bootstrap(scored, evidence.rule.level), mcnemar)


def assess(figures: Figures, rule: Rule, bootstrap: Estimate | None, mcnemar: McNemar | None) -> CheckResult:
    found = CheckResult(code="borderline", figures={"bootstrap": bootstrap, "mcnemar": mcnemar})
    # They are of the raw difference, so they say nothing of a corrected one.
    if figures.is_corrected or figures.difference is None:
        return found
    rejects, fact = (
        {bool(side(figures.difference)), bool(side(bootstrap))},
        f"bootstrap {figure(figures, bootstrap)}",
    )
    if mcnemar:
        fact += f"; only the baseline passed {mcnemar.baseline_only:,}, only the candidate {mcnemar.candidate_only:,}"
    # McNemar's test takes the items to be independent.
    if mcnemar and not figures.clusters:
        rejects |= {p < 1 - rule.level for p in (mcnemar.p_exact, mcnemar.p_corrected)}
        fact += f"; McNemar exact {p_text(mcnemar.p_exact)}, corrected {p_text(mcnemar.p_corrected)}"
    borderline = "Borderline: a cross-check disagrees on whether this could be chance."
    overconfident = (
        f"The bootstrap is too sure of itself below {_FOR_BOOTSTRAP} items or clusters. Leave out --method."
    )
    few = (figures.clusters or figures.difference.n) < _FOR_BOOTSTRAP
    return found.model_copy(
        update={
            "facts": [("cross-check", fact)] if bootstrap and not figures.win_rate else [],
            "caveats": caveats(borderline=bootstrap and len(rejects) > 1 and borderline),
            "caveats_on_a_claim": caveats(method=rule.method == "bootstrap" and few and overconfident),
        }
    )


def _bootstrap(pairs: Pairs, level: float) -> Estimate | None:
    resamples = 10_000 if len(pairs) < 5000 else 1000
    # A cross-check with too few resamples in its tails is left out: it must not stop the verdict.
    if pairs.units < 2 or resamples * (1 - level) < 10:
        return None
    return stats.bootstrap(pairs.differences, resamples, clusters=pairs.clusters, level=level)
