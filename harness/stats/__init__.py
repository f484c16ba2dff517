"""Estimators as pure functions on arrays. docs/methods.md gives each one's limits and coverage."""

from harness.stats.betting import Bets, sequential
from harness.stats.counts import McNemar, holm, mcnemar, pass_all_k, pass_at_k
from harness.stats.kappa import cohen_kappa
from harness.stats.labels import ppi
from harness.stats.length import LengthControl, length_control, length_control_scores
from harness.stats.means import Method, difference, mean, paired
from harness.stats.planning import detectable_gap, items_for_error, items_needed
from harness.stats.resampling import bootstrap
from harness.stats.results import Estimate, Paired, Undefined
from harness.stats.sampling import effective_size

__all__ = [
    "Bets",
    "Estimate",
    "LengthControl",
    "McNemar",
    "Method",
    "Paired",
    "Undefined",
    "bootstrap",
    "cohen_kappa",
    "detectable_gap",
    "difference",
    "effective_size",
    "holm",
    "items_for_error",
    "items_needed",
    "length_control",
    "length_control_scores",
    "mcnemar",
    "mean",
    "paired",
    "pass_all_k",
    "pass_at_k",
    "ppi",
    "sequential",
]
