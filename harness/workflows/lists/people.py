"""What people said of a list's items, and where they disagree with the grader or with each other."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from harness.analysis.result import sign
from harness.records import Label, winner_of
from harness.workflows.lists.members import Member

WORDS = ("any", "none", "noted", "baseline", "candidate", "tie", "pass", "fail")
"""What the filter `label` takes."""


def word(label: Label) -> str:
    """A grade passes from a half."""
    if label.run:
        return "fail" if sign((label.value or 0) - 0.5) < 0 else "pass"
    return winner_of(label.value or 0)


def answers(labels: Sequence[Label], wanted: str, criterion: str | None) -> bool:
    """Whether an item with these labels meets the filter `label`."""
    if wanted in ("any", "none"):
        return bool(labels) == (wanted == "any")
    if wanted == "noted":
        return any(label.note for label in labels)
    return any(word(label) == wanted for label in labels if label.measure == criterion)


def tags(member: Member, labels: Sequence[Label], criterion: str | None) -> Iterator[str]:
    """ "disagreed" if the raters' mean is on another side than the grader, and "disputed" if raters differ."""
    by_run = defaultdict(list)
    for label in labels:
        if label.measure == criterion:
            by_run[label.run].append(label)
    if any(len(set(map(word, own))) > 1 for own in by_run.values()):
        yield "disputed"
    means = {run: fmean(label.value or 0 for label in own) for run, own in by_run.items()}
    if any(_contradicts(member, run, value) for run, value in means.items()):
        yield "disagreed"


def _contradicts(member: Member, graded: str | None, label: float) -> bool:
    values = [cell.value for cell in member.cells]
    if graded is None:
        baseline, candidate = values[0], values[-1]
        return (
            baseline is not None and candidate is not None and sign(candidate - baseline) != sign(label - 0.5)
        )
    for run, key, value in zip(member.sides.runs, member.sides.keys, values, strict=False):
        if run.id == graded and value is not None and member.kind != "pairwise":
            bounds = run.bounds(key)
            return bounds is not None and (value >= fmean(bounds)) != (label >= 0.5)
    return False
