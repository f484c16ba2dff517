"""Estimators as pure functions on arrays. docs/methods.md gives their limits and coverage.

Only the names in `__all__` are public. Those imported `as` themselves serve the analyses, and may change.
"""

from harness.stats.agreement import fleiss_kappa, krippendorff_alpha
from harness.stats.betting import Bets as Bets
from harness.stats.betting import sequential
from harness.stats.classifier import Calibration as Calibration
from harness.stats.classifier import Roc as Roc
from harness.stats.classifier import Threshold as Threshold
from harness.stats.classifier import auc as auc
from harness.stats.classifier import calibration as calibration
from harness.stats.classifier import choose_threshold as choose_threshold
from harness.stats.classifier import roc as roc
from harness.stats.counts import McNemar as McNemar
from harness.stats.counts import holm, mcnemar, pass_all_k, pass_at_k
from harness.stats.joint import joint_length_control as joint_length_control
from harness.stats.kappa import cohen_kappa
from harness.stats.labels import ppi
from harness.stats.length import LengthControl as LengthControl
from harness.stats.length import length_control
from harness.stats.length import length_control_scores as length_control_scores
from harness.stats.means import Method as Method
from harness.stats.means import difference, mean, paired
from harness.stats.mirror import mirror as mirror
from harness.stats.planning import items_for_error as items_for_error
from harness.stats.planning import items_needed as items_needed
from harness.stats.ranking import bradley_terry
from harness.stats.regression import logistic
from harness.stats.resampling import bootstrap
from harness.stats.results import Estimate, Paired, Undefined
from harness.stats.sampling import anytime_level as anytime_level
from harness.stats.sampling import effective_size as effective_size
from harness.stats.selection import highest as highest

__all__ = [
    "Estimate",
    "Paired",
    "Undefined",
    "bootstrap",
    "bradley_terry",
    "cohen_kappa",
    "difference",
    "fleiss_kappa",
    "holm",
    "krippendorff_alpha",
    "length_control",
    "logistic",
    "mcnemar",
    "mean",
    "paired",
    "pass_all_k",
    "pass_at_k",
    "ppi",
    "sequential",
]
