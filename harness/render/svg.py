"""Plots as SVG.

Horizontal positions are percentages and vertical ones pixels, so a plot fills any width while its text keeps
its size. Colours come from classes, which lets one drawing serve light, dark and print.
"""

import math
import textwrap
from collections.abc import Iterable
from importlib.resources import files
from xml.etree.ElementTree import Element, SubElement, tostring

from harness.render.blocks import Address, Figure, Linked, one_line
from harness.render.names import told_apart
from harness.render.plots import Axis, Bars, Chart, Forest, Interval, Matrix, PlotLine

_ROW, _ROWS_IN_A_PIECE = 50, 9
_CHART = 220
_COLOURS = 6
_LABEL = 44
"""The characters that fit the width of a phone."""
_FILE_WIDTH, _FILE_MARGIN = 720, 24


def draw(figure: Figure, address: Address | None = None) -> str:
    """A figure's plot, to stand in a page. A long forest comes in pieces, since paper breaks only between them."""
    rows = len(figure.plot.rows) if isinstance(figure.plot, Forest) else 1
    size = math.ceil(rows / math.ceil(rows / _ROWS_IN_A_PIECE))
    pieces = (_plot(figure, address, slice(start, start + size)) for start in range(0, rows, size))
    return "".join(tostring(piece, encoding="unicode") for piece in pieces)


def as_file(figure: Figure) -> str:
    """A figure as a document of its own, with its title and styles."""
    plot = _plot(figure)
    bottom, caption = 56 + int(plot.attrib["height"]), textwrap.wrap(figure.caption, 105)
    height = bottom + 18 * len(caption) + _FILE_MARGIN
    root = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "class": "harness"})
    root.attrib |= {
        "width": str(_FILE_WIDTH),
        "height": str(height),
        "viewBox": f"0 0 {_FILE_WIDTH} {height}",
    }
    SubElement(root, "style").text = stylesheet("colours", "plots")
    page = _add(root, "g", "plot")
    _add(page, "rect", "paper", width="100%", height="100%")
    _add(page, "text", "title", figure.title, x=_FILE_MARGIN, y=34)
    plot.attrib |= {"x": str(_FILE_MARGIN), "y": "56", "width": str(_FILE_WIDTH - 2 * _FILE_MARGIN)}
    page.append(plot)
    for number, line in enumerate(caption, 1):
        _add(page, "text", "tick", line, x=_FILE_MARGIN, y=bottom + 18 * number)
    return tostring(root, encoding="unicode")


def sparkline(row: Interval, reach: float) -> str:
    """One interval against zero, on an axis from `-reach` to `reach`."""
    root = Element("svg", {"class": "plot", "width": "100%", "height": "20", "aria-hidden": "true"})
    _add(root, "line", "grid", x1="0%", x2="100%", y1=10, y2=10)
    _add(root, "line", "reference", x1="50%", x2="50%", y1=1, y2=19)
    _interval(root, row, _Scale(Axis(), [-reach, reach], 0, 100), 10, radius=3.5)
    return tostring(root, encoding="unicode")


def stylesheet(*names: str) -> str:
    assets = files("harness.render") / "assets"
    return "\n".join((assets / f"{name}.css").read_text(encoding="utf-8") for name in names)


class _Scale:
    def __init__(self, axis: Axis, values: Iterable[float], start: float, end: float) -> None:
        shown = [*values, *axis.include]
        low, high = min(shown, default=0.0), max(shown, default=1.0)
        room = (high - low) * 0.04 or abs(high) * 0.1 or 0.05
        self.low, self.high, self.start, self.end = low - room, high + room, start, end
        self.ticks = [t for t in axis.ticks or self._round_ticks(axis) if self.low <= t[0] <= self.high]

    def __call__(self, value: float) -> float:
        return round(self.start + (self.end - self.start) * (value - self.low) / (self.high - self.low), 2)

    def percent(self, value: float) -> str:
        return f"{self(value)}%"

    def _round_ticks(self, axis: Axis) -> list[tuple[float, str]]:
        rough = (self.high - self.low) / 5.5
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(m * power for m in (1, 2, 5, 10) if m * power >= rough)
        values = [n * step for n in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]
        unit = "%" if axis.percent and not axis.signed else ""
        factor = 100 if axis.percent else 1
        return [(v, f"{v * factor:{'+' if axis.signed and v else ''},.8g}{unit}") for v in values]


def _add(parent: Element, tag: str, style: str = "", text: str = "", **attributes: object) -> Element:
    element = SubElement(parent, tag, {key.replace("_", "-"): str(v) for key, v in attributes.items()})
    if style:
        element.set("class", style)
    element.text = one_line(text) or None
    return element


def _link(parent: Element, text: str, address: Address | None, title: str = "") -> Element:
    """A group with the whole text as its title, which is a link if the text leads anywhere."""
    target = address and address(text)
    group = _add(parent, "a", href=target) if target else _add(parent, "g")
    _add(group, "title", text=title or text)
    return group


def _plot(figure: Figure, address: Address | None = None, piece: slice = slice(None)) -> Element:
    root = Element("svg", {"class": "plot", "role": "img", "aria-label": one_line(figure.title)})
    match figure.plot:
        case Forest() as forest:
            height = _forest(root, forest, address, piece)
        case Chart() as chart:
            height = _chart(root, chart, address)
        case Matrix() as matrix:
            height = _matrix(root, matrix, address)
        case Bars() as bars:
            height = _bars(root, bars, address)
    if root.find(".//a") is not None:
        root.set("role", "group")  # A screen reader finds no links inside an image.
    root.attrib |= {"width": "100%", "height": str(height)}
    return root


def _forest(root: Element, forest: Forest, address: Address | None, piece: slice) -> int:
    short = told_apart((row.label for row in forest.rows), _LABEL)
    # A note that would not fit beside its label on a phone gets a line of its own.
    is_crowded = any(len(short[row.label]) + len(row.note) > _LABEL for row in forest.rows if row.note)
    height = _ROW + 16 * is_crowded
    bottom = height * len(forest.rows[piece])
    ends = [end for row in forest.rows for end in (row.estimate.low, row.estimate.high)]
    band = [(forest.reference or 0) + side * (forest.margin or 0) for side in (-1, 1)]
    x = _Scale(forest.axis, ends + band * (forest.reference is not None), 40, 98)
    if forest.margin:
        width = f"{x(band[1]) - x(band[0]):.2f}%"
        _add(root, "rect", "band", x=x.percent(band[0]), width=width, y=0, height=bottom)
    for value, text in x.ticks:
        _add(root, "line", "grid", x1=x.percent(value), x2=x.percent(value), y1=0, y2=bottom)
        _add(root, "text", "tick middle", text, x=x.percent(value), y=bottom + 17)
    for y in range(height, bottom + 1, height):
        _add(root, "line", "grid", x1=0, x2="100%", y1=y, y2=y)
    if forest.reference is not None:
        at = x.percent(forest.reference)
        _add(root, "line", "reference", x1=at, x2=at, y1=0, y2=bottom)
    for number, row in enumerate(forest.rows[piece]):
        top, group = height * number, _link(root, row.label, address, f"{row.label}: {row.text}")
        _add(group, "rect", "target", x=0, y=top, width="100%", height=height)
        label = _add(group, "text", "label", short[row.label], x=0, y=top + 20)
        _add(label, "tspan", "tick", row.note, **({"x": 0, "y": top + 54} if is_crowded else {"dx": 8}))
        _add(group, "text", "tick", row.text.replace(" points", ""), x=0, y=top + 38)
        _interval(group, row, x, top + 31)
    _add(root, "text", "tick end", forest.axis.title, x="100%", y=bottom + 37)
    return bottom + 42


def _interval(root: Element, row: Interval, x: _Scale, y: int, radius: float = 5) -> None:
    group, estimate = _add(root, "g", f"mark {row.tone}"), row.estimate
    _add(group, "line", "interval", x1=x.percent(estimate.low), x2=x.percent(estimate.high), y1=y, y2=y)
    _add(group, "circle", cx=x.percent(estimate.value), cy=y, r=radius)


def _chart(root: Element, chart: Chart, address: Address | None) -> int:
    top = 34
    bottom = top + _CHART
    points = [point for series in chart.series for point in series.points]
    ends = [end for series in chart.series for _, *span in series.spans for end in span]
    y = _Scale(chart.y, [point[1] for point in points] + ends, bottom, top)
    x = _Scale(chart.x, [point[0] for point in points], max([9, *(2 * len(t) + 1 for _, t in y.ticks)]), 99)
    _add(root, "text", "tick", chart.y.title, x=0, y=12)
    for value, text in y.ticks:
        _add(root, "line", "grid", x1="0%", x2="100%", y1=y(value), y2=y(value))
        _add(root, "text", "tick", text, x=0, y=y(value) - 5)
    ticks = told_apart((text for _, text in x.ticks), 12)
    for value, text in x.ticks:
        anchor = "end" if x(value) > 93 and len(text) > 5 else "middle"
        _add(root, "text", f"tick {anchor}", ticks[text], x=x.percent(value), y=bottom + 16)
    _add(root, "text", "tick end", chart.x.title, x="100%", y=bottom + 36)
    for x1, y1, x2, y2 in chart.guides:
        _add(root, "line", "guide", x1=x.percent(x1), x2=x.percent(x2), y1=y(y1), y2=y(y2))
    legend, names = len(chart.series) > 1, told_apart((series.name for series in chart.series), _LABEL)
    for number, series in enumerate(chart.series):
        group = _add(root, "g", f"mark series-{number % _COLOURS}")
        _series(group, series, x, y, bottom, address)
        for a, b in series.points if chart.numbered else ():
            _add(group, "text", "label end", str(number + 1), x=x.percent(a), dx=-7, y=y(b) + 4)
        if legend:
            name = f"{number + 1}. " * chart.numbered + names[series.name]
            _key(_link(group, series.name, address), series, name, bottom + 52 + 18 * number)
    return bottom + 42 + (18 * len(chart.series) + 2) * legend


def _series(
    group: Element, series: PlotLine, x: _Scale, y: _Scale, bottom: int, address: Address | None
) -> None:
    if series.line:
        # A polyline takes no percentages, so it gets a canvas of its own that is stretched to fit.
        box = {"viewBox": f"0 0 100 {bottom}", "preserveAspectRatio": "none"}
        canvas = _add(group, "svg", "", "", width="100%", height=bottom, **box)
        _add(canvas, "polyline", points=" ".join(f"{x(a)},{y(b)}" for a, b in series.points))
    for at, low, high in series.spans:
        _add(group, "line", "span", x1=x.percent(at), x2=x.percent(at), y1=y(low), y2=y(high))
    for number, (a, b) in enumerate(series.points if series.dots else ()):
        point = _link(group, series.titles[number], address) if series.titles else group
        _add(point, "circle", cx=x.percent(a), cy=y(b), r=5 if series.titles else 4)


def _key(group: Element, series: PlotLine, name: str, y: int) -> None:
    if series.line:
        _add(group, "line", "key", x1=1, x2=17, y1=y, y2=y)
    if series.dots:
        _add(group, "circle", cx=9, cy=y, r=4)
    _add(group, "text", "tick", name, x=26, y=y + 4)


def _matrix(root: Element, matrix: Matrix, address: Address | None) -> int:
    left, top = 28, 26
    width = (100 - left) / len(matrix.columns)
    most = max(count for row in matrix.counts for count in row) or 1
    columns, rows = told_apart(matrix.columns, 16), told_apart(matrix.rows, 18)
    for column, name in enumerate(matrix.columns):
        _add(root, "text", "tick middle", columns[name], x=f"{left + width * (column + 0.5):.2f}%", y=14)
    for row, (name, counts) in enumerate(zip(matrix.rows, matrix.counts, strict=True)):
        y = top + 56 * row
        _add(root, "text", "tick", rows[name], x=0, y=y + 30)
        for column, count in enumerate(counts):
            x = left + width * column
            box = {"x": f"{x + 0.4:.2f}%", "width": f"{width - 0.8:.2f}%", "y": y, "height": 52, "rx": 6}
            text = f"{name}, {matrix.columns[column]}: {count:,.10g}"
            cell = _link(
                root, Linked(text, matrix.opens[row][column]) if matrix.opens and count else text, address
            )
            _add(cell, "rect", "cell", "", fill_opacity=f"{0.05 + 0.45 * count / most:.2f}", **box)
            _add(cell, "text", "count middle", f"{count:,.10g}", x=f"{x + width / 2:.2f}%", y=y + 31)
    return top + 56 * len(matrix.rows)


def _bars(root: Element, bars: Bars, address: Address | None) -> int:
    total = sum(count for _, count in bars.rows) or 1
    for number, (name, count) in enumerate(bars.rows):
        top, bar = 56 * number, _link(root, name, address)
        _add(bar, "text", "label", name, x=0, y=top + 20)
        _add(bar, "text", "tick end", f"{count:,} ({count / total:.0%})", x="100%", y=top + 20)
        _add(bar, "rect", "band", y=top + 30, width="100%", height=14, rx=4)
        _add(bar, "rect", "cell", y=top + 30, width=f"{count / total:.2%}", height=14, rx=4)
    return 56 * len(bars.rows)
