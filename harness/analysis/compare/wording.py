"""A difference in words."""

from harness.analysis.compare.result import Figures, Rule
from harness.analysis.units import Units, as_wins
from harness.stats import Estimate


def lead(figures: Figures) -> str:
    """The start of the sentence that gives a verdict, as in "new scores +5.5 points [-1.1, +12.2] against old"."""
    outcome = result(figures, figures.difference) + (" of pairs" if _as_wins(figures) else "")
    corrected = ", corrected by labels" if figures.is_corrected else ""
    return f"{figures.candidate.name} {outcome} against {figures.baseline.name}{corrected}"


def but(figures: Figures, clause: str) -> str:
    """The lead, and what stands against it."""
    return f"{lead(figures)}, but {clause}"


def result(figures: Figures, difference: Estimate | None) -> str:
    """As in "wins 60.0% [55.0, 65.0]" or "scores +5.5 points [-1.1, +12.2]"."""
    return figure(figures, difference, True) if _as_wins(figures) else f"scores {figure(figures, difference)}"


def figure(figures: Figures, difference: Estimate | None, is_preference: bool = False) -> str:
    if (figures.win_rate or is_preference) and difference:
        return as_wins(difference)
    return Units.of(figures.bounds).difference(difference)


def by_the_interval(figures: Figures, code: str, rule: Rule) -> str:
    """A verdict that no check stood against: "significant", "margin" or "noise"."""
    units, difference, start = Units.of(figures.bounds), figures.difference, lead(figures)
    assert difference
    if code == "significant":
        return f"{start}, which chance does not explain."
    if code == "margin":
        subject = "Its wins minus its losses are" if figures.win_rate else "Any difference is"
        return f"{start}. {subject} within the margin of {units.gap(rule.margin or 0)}."
    if figures.bounds and difference.high - difference.low >= 2 * (figures.bounds[1] - figures.bounds[0]):
        return f"{start}, but there is too little to rule anything out."
    if _as_wins(figures):
        return f"{start}. That interval includes 50%, so it could be chance; only win rates outside it are ruled out."
    return (
        f"{start}, which could be chance. A gain above {units.gap(difference.high)} or a loss beyond "
        f"{units.gap(difference.low)} is ruled out; anything between is not."
    )


def _as_wins(figures: Figures) -> bool:
    return bool(figures.win_rate) or figures.by_preference
