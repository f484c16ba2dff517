"""Estimators as pure functions on arrays. docs/methods.md gives each one's limits and coverage."""

from harness.stats.agreement import fleiss_kappa, krippendorff_alpha
from harness.stats.betting import Bets, sequential
from harness.stats.classifier import (
    Calibration,
    CalibrationBin,
    Confusion,
    Roc,
    Threshold,
    auc,
    calibration,
    choose_threshold,
    confusion,
    roc,
)
from harness.stats.counts import McNemar, holm, mcnemar, pass_all_k, pass_at_k
from harness.stats.joint import joint_length_control
from harness.stats.kappa import cohen_kappa
from harness.stats.labels import ppi
from harness.stats.length import LengthControl, length_control, length_control_scores
from harness.stats.means import Method, difference, mean, paired
from harness.stats.planning import detectable_gap, items_for_error, items_needed
from harness.stats.ranking import BradleyTerry, Contrast, bradley_terry, rank_ranges
from harness.stats.regression import LogisticFit, logistic
from harness.stats.resampling import bootstrap
from harness.stats.results import Estimate, Paired, Undefined
from harness.stats.sampling import effective_size

__all__ = [
    "Bets",
    "BradleyTerry",
    "Calibration",
    "CalibrationBin",
    "Confusion",
    "Contrast",
    "Estimate",
    "LengthControl",
    "LogisticFit",
    "McNemar",
    "Method",
    "Paired",
    "Roc",
    "Threshold",
    "Undefined",
    "auc",
    "bootstrap",
    "bradley_terry",
    "calibration",
    "choose_threshold",
    "cohen_kappa",
    "confusion",
    "detectable_gap",
    "difference",
    "effective_size",
    "fleiss_kappa",
    "holm",
    "items_for_error",
    "items_needed",
    "joint_length_control",
    "krippendorff_alpha",
    "length_control",
    "length_control_scores",
    "logistic",
    "mcnemar",
    "mean",
    "paired",
    "pass_all_k",
    "pass_at_k",
    "ppi",
    "rank_ranges",
    "roc",
    "sequential",
]
