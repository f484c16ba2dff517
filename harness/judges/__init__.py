"""Judges: graders by opinion, pairwise or by rubric."""

from harness.judges import mock, ready  # noqa: F401 (importing a built-in registers it)
from harness.judges.base import Case, Judge, Opinion
from harness.judges.loading import load_judge
from harness.judges.parsing import defuse, parse_verdict
from harness.judges.registry import judge

__all__ = ["Case", "Judge", "Opinion", "defuse", "judge", "load_judge", "parse_verdict"]
