"""The criteria of a run's rubrics, as a rater is asked them."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.errors import InputError, unknown
from harness.records import Label, Source
from harness.store.runs import Run

PASS_OR_FAIL = {"Pass": 1.0, "Fail": 0.0}
_MOST_STEPS = 11


@dataclass(frozen=True)
class Criterion:
    name: str
    """That of its measure."""
    description: str
    grades: dict[str, float]
    """Those on offer, each with its value from 0 to 1."""

    @property
    def scale(self) -> tuple[float, float] | None:
        """None for pass or fail."""
        names = list(self.grades)
        return None if self.grades == PASS_OR_FAIL else (float(names[0]), float(names[-1]))


def criteria_of(run: Run) -> list[Criterion]:
    """Every measure besides the primary that a judge grades, on that judge's scale."""
    found = []
    for name, key in run.measures.items():
        declared = run.header.measures.get(key.grader) if key else None
        if key and (judge := run.judge(key)) and (not declared or declared.kind == "rubric"):
            rubric = _rubric(judge)
            described = rubric.definition.get("criteria", {}).get(key.key, {}).get("description")
            description = described or rubric.definition.get("instructions") or ""
            found.append(Criterion(name, description, _grades(rubric.definition.get("scale"))))
    return found


def _rubric(judge: Source) -> Source:
    """The judge itself, or the first member of a jury."""
    return next(iter(judge.members), judge)


def _grades(scale: Sequence[float] | None) -> dict[str, float]:
    """Each whole number of a short scale, and five even steps of any other."""
    if not scale:
        return PASS_OR_FAIL
    low, high = scale
    steps = int(high - low) if (high - low) % 1 == 0 and high - low < _MOST_STEPS else 4
    return {f"{low + (high - low) * step / steps:g}": step / steps for step in range(steps + 1)}


def with_scale(label: Label, runs: Sequence[Run]) -> Label:
    """With the scale of its criterion. One that its run was not graded on is refused."""
    if label.measure is None:
        return label
    known = {each.name: each for run in runs if run.id == label.run for each in criteria_of(run)}
    if label.measure not in known:
        fault = unknown("criterion", label.measure, list(known))
        raise InputError(fault if known else "These replies have no criteria. Label them as a whole.")
    return label.model_copy(update={"scale": known[label.measure].scale})
