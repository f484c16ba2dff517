"""Blocks as GitHub's Markdown, in which nobody's text becomes a link, an image, HTML or a mention."""

import re
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from urllib.parse import quote

from harness.render.blocks import (
    MENTION,
    Block,
    Columns,
    Facts,
    Figure,
    Heading,
    Headline,
    Paragraph,
    Part,
    Quote,
    Rest,
    Table,
    Tiles,
    one_line,
    visible,
)
from harness.render.plots import Bars, Forest, Matrix

# GitHub finds mentions, references, addresses, emoji and maths after escapes are undone. Only code is spared.
_LIVE = re.compile(r"@|#\d|gh-\d|://|www\.|:[\w+-]+:|\$", re.IGNORECASE)
_WORD = re.compile(rf"(?<![^ ]){MENTION}(?![^ .,])|[^ `|]+")
_SPECIAL = re.compile(
    r"(?P<interval>\[[-+\d.,e]+, [-+\d.,e]+\](?![(\[:]))|[\\*~#\[\]<>&]|(?<![a-zA-Z0-9])_|_(?![a-zA-Z0-9])"
)
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}

Images = Mapping[int, str]
"""Where each saved figure is, by the `id` of the figure."""


def document(parts: Sequence[Part], images: Images) -> str:
    chapters = (
        f"## {_inline(part.title)}\n\n{_start(' · '.join(part.about))}\n\n{_blocks(part.blocks, images)}"
        for part in parts
    )
    return "\n\n---\n\n".join(chapters) + "\n"


def _blocks(blocks: Iterable[Block], images: Images) -> str:
    return "\n\n".join(filter(None, (_block(block, images) for block in blocks)))


def _block(block: Block, images: Images) -> str:
    match block:
        case Headline(word, text):
            return f"> **{_inline(word.upper())}** {_inline(text)}"
        case Heading(text):
            return f"### {_inline(text)}"
        case Paragraph(text, _, command):
            return _start(text) + (f"\n\n{_fenced(command)}" if command else "")
        case Facts(rows):
            return "\n".join(f"- {_named(name, text)}" for name, text in rows)
        case Tiles(tiles):
            names, *rows = zip(*tiles, strict=True)
            return _table(Table(names, rows))
        case Table():
            return _table(block)
        case Quote(caption, text):
            return f"**{_inline(caption)}**\n\n{_fenced(text)}"
        case Rest(summary, blocks):
            return f"<details><summary>{escape(one_line(summary))}</summary>\n\n{_blocks(blocks, images)}\n\n</details>"
        case Columns(columns):
            return _blocks((part for column in columns for part in column), images)
        case Figure():
            return _figure(block, images.get(id(block)))


def _named(name: str, text: str) -> str:
    return f"**{_inline(name)}**: {_inline(text)}" if name.strip() else _start(text)


def _figure(figure: Figure, image: str | None) -> str:
    """The saved picture, or else the plot's numbers if they make a table."""
    plot = figure.plot
    if image:
        body = f"![plot]({quote(image)})"
    elif isinstance(plot, Forest):
        rows = [[f"{row.label} ({row.note})" if row.note else row.label, row.text] for row in plot.rows]
        body = _table(Table(["", "estimate"], rows, numeric=[1]))
    elif isinstance(plot, Matrix):
        rows = [[n, *(f"{c:,.10g}" for c in row)] for n, row in zip(plot.rows, plot.counts, strict=True)]
        body = _table(Table(["", *plot.columns], rows, numeric=range(1, len(plot.columns) + 1)))
    elif isinstance(plot, Bars):
        body = _table(Table(["", "count"], [[name, f"{count:,}"] for name, count in plot.rows], numeric=[1]))
    else:
        return ""
    return f"**{_inline(figure.title)}**\n\n{body}\n\n{_start(figure.caption)}".rstrip()


def _table(table: Table) -> str:
    rule = ["--:" if index in table.numeric else "---" for index in range(len(table.columns))]
    header, *rows = ([_inline(cell) for cell in row] for row in (table.columns, *table.rows))
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def _fenced(text: str) -> str:
    fence = "`" * max([2, *map(len, re.findall("`+", text))]) + "`"
    return f"{fence}text\n{visible(text)}\n{fence}"


def _start(text: str) -> str:
    """Text that opens a line, where it could also begin a list or a rule."""
    return re.sub(r"^(\d*)([-+.)=])", r"\1\\\2", _inline(text))


def _inline(text: str) -> str:
    line, pieces, done = one_line(text).strip(), [], 0
    for word in _WORD.finditer(line):
        if word[1] or _LIVE.search(word[0]):
            pieces += [_escaped(line[done : word.start()]), f"`{word[1] or word[0]}`"]
            done = word.end()
    return "".join([*pieces, _escaped(line[done:])])


def _escaped(text: str) -> str:
    escaped = _SPECIAL.sub(lambda match: match["interval"] or _ENTITIES.get(match[0], "\\" + match[0]), text)
    return escaped.replace("`", "&#96;").replace("|", "&#124;")
