"""Blocks as HTML. Templates escape whatever they are given, and spell out its control characters."""

import re
from collections.abc import Sequence
from functools import cache

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from harness.render import svg
from harness.render.blocks import MENTION, Block, Part, Table, clip, visible
from harness.render.names import told_apart

STYLES = ("colours", "blocks", "plots")
"""Every rule in these applies only inside an element of the class "harness"."""

_LONGEST_NAME = 600
_PHONE_CHARACTERS = 42
_PIECE = re.compile(r".{1,8000}(?:\n|\Z)|.{1,8000}\s|.{8000}", re.DOTALL)


def pieces(text: str) -> list[str]:
    """A text in stretches, cut between lines or words. A browser hangs on a megabyte in one element."""
    return _PIECE.findall(visible(text))


def is_wide(table: Table) -> bool:
    """Whether it has more characters across than a phone shows."""
    widths = (max(map(len, column)) + 3 for column in zip(table.columns, *table.rows, strict=False))
    return sum(widths) > _PHONE_CHARACTERS


def environment(*loaders: PackageLoader) -> Environment:
    """Templates that may use the macros of blocks.html."""
    templates = Environment(
        loader=ChoiceLoader([*loaders, PackageLoader("harness.render", "assets")]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else visible(str(value)),
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {
        "kind": lambda block: type(block).__name__,
        "plot": lambda figure, address: Markup(svg.draw(figure, address)),
        "split_mentions": re.compile(MENTION).split,
        "pieces": pieces,
        "clip": clip,
        "is_wide": is_wide,
        "name": lambda text: told_apart([text], _LONGEST_NAME)[text],
    }
    return templates


_templates = cache(environment)


def fragment(blocks: Sequence[Block]) -> str:
    """HTML to stand inside another page, such as a notebook."""
    styles = Markup(svg.stylesheet(*STYLES))
    return _templates().get_template("fragment.html").render(blocks=blocks, styles=styles)


def document(parts: Sequence[Part]) -> str:
    """One file that needs nothing else."""
    styles = Markup(svg.stylesheet(*STYLES, "page"))
    return _templates().get_template("report.html").render(parts=parts, styles=styles)
