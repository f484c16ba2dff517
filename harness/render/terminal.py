"""Blocks as terminal text. Colour goes only to a terminal, and never under NO_COLOR."""

import io
import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.style import Style

from harness.render.blocks import (
    Block,
    Facts,
    Heading,
    Headline,
    Paragraph,
    Quote,
    Rest,
    Table,
    one_line,
    visible,
)
from harness.render.names import told_apart

_STYLES = {"good": "bold green", "bad": "bold red", "caution": "bold yellow", "neutral": "bold cyan"}
_WIDEST_CELL = 300
"""Every row is padded to its column's widest cell."""

Span = tuple[str, str]
"""Some text and its style."""


def write(blocks: Sequence[Block]) -> None:
    console = Console()
    coloured = console.color_system is not None and not console.no_color
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    print(plain_text(blocks, min(shutil.get_terminal_size((100, 24)).columns, 100), coloured), flush=True)


def plain_text(blocks: Sequence[Block], width: int = 100, coloured: bool = False) -> str:
    def paint(span: Span) -> str:
        return Style.parse(span[1]).render(span[0]) if coloured and span[1] else span[0]

    parts = (
        "\n".join("".join(map(paint, line)).rstrip() for line in _lines(block, width)) for block in blocks
    )
    return "\n\n".join(filter(None, parts))


def _lines(block: Block, width: int) -> Iterator[list[Span]]:
    match block:
        case Headline(word, text, tone):
            yield from _hanging((f"{one_line(word).upper()}  ", _STYLES[tone]), text, width)
        case Heading(text):
            yield [(one_line(text), "bold underline")]
        case Paragraph(text, quiet, command):
            yield from _hanging(("", ""), text, width, "dim" * quiet, one_line(command or ""))
        case Facts(rows):
            size = max((cell_len(one_line(name)) for name, _ in rows), default=0)
            for name, text in rows:
                yield from _hanging((f"  {_pad(one_line(name), size)}  ", "dim"), text, width)
        case Table():
            yield from _table(block)
        case Rest(summary):
            yield from _hanging(("", ""), f"--json has {summary}.", width, "dim")
        case Quote(caption, text):
            yield [(one_line(caption), "bold")]
            # The bar keeps a reply from passing for the program's own output.
            yield from ([("  | ", "dim"), (line, "")] for line in visible(text).split("\n"))


def _hanging(lead: Span, text: str, width: int, style: str = "", command: str = "") -> Iterator[list[Span]]:
    indent = cell_len(lead[0])
    lines = textwrap.wrap(
        one_line(text), max(width - indent, 30), break_long_words=False, break_on_hyphens=False
    ) or [""]
    # A command must stay on one line to be copied.
    if command and indent + len(lines[-1]) + len(command) + 2 > width:
        lines.append("")
    for number, line in enumerate(lines, 1):
        tail = [(f"  {command}", "bold")] if command and number == len(lines) else []
        yield [lead if number == 1 else (" " * indent, ""), (line, style), *tail]


def _table(table: Table) -> Iterator[list[Span]]:
    short = told_apart((cell for row in (table.columns, *table.rows) for cell in row), _WIDEST_CELL)
    rows = [[one_line(short[cell]) for cell in row] for row in (table.columns, *table.rows)]
    sizes = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for number, row in enumerate(rows):
        cells = [_pad(cell, sizes[index], index in table.numeric) for index, cell in enumerate(row)]
        yield [(("  " + "  ".join(cells)).rstrip(), "" if number else "dim")]


def _pad(text: str, size: int, right: bool = False) -> str:
    space = " " * (size - cell_len(text))
    return space + text if right else text + space
