"""What a plot shows, apart from how it is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harness.analysis.filters import ItemFilter
    from harness.stats import Estimate


@dataclass(frozen=True)
class Axis:
    title: str = ""
    percent: bool = False
    signed: bool = False
    """A difference: its ticks carry a sign, and a percentage is in points."""
    include: Sequence[float] = ()
    """Values that are in view whatever the data."""
    ticks: Sequence[tuple[float, str]] = ()
    """Left empty, round values are chosen."""


@dataclass(frozen=True)
class Interval:
    label: str
    estimate: "Estimate"
    text: str
    tone: str = "plain"
    note: str = ""


@dataclass(frozen=True)
class Forest:
    """Intervals, one under another."""

    rows: Sequence[Interval]
    axis: Axis
    reference: float | None = None
    margin: float | None = None
    """Half the width of a band around the reference."""


@dataclass(frozen=True)
class PlotLine:
    name: str
    points: Sequence[tuple[float, float]]
    spans: Sequence[tuple[float, float, float]] = ()
    """Intervals, as (x, low, high)."""
    line: bool = True
    dots: bool = True
    titles: Sequence[str] = ()
    """One for each point. A `Linked` one makes its point a link."""


@dataclass(frozen=True)
class Chart:
    series: Sequence[PlotLine]
    x: Axis
    y: Axis
    guides: Sequence[tuple[float, float, float, float]] = ()
    """Dashed lines, as (x1, y1, x2, y2)."""
    numbered: bool = False
    """Each series is one point, which bears its number in the legend, as colours are too few."""


@dataclass(frozen=True)
class Matrix:
    rows: Sequence[str]
    columns: Sequence[str]
    counts: Sequence[Sequence[float]]
    opens: "Sequence[Sequence[ItemFilter]]" = ()
    """The items behind each count."""


@dataclass(frozen=True)
class Bars:
    """Counts that make a whole."""

    rows: Sequence[tuple[str, int]]


Plot = Forest | Chart | Matrix | Bars
