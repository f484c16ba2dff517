"""The parts of a page, in no particular format. Every string in them is plain text, and may be anyone's."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from harness.analysis.commands import with_logs
from harness.analysis.filters import ItemFilter
from harness.analysis.result import Remedy
from harness.render.plots import Plot

Tone = Literal["good", "bad", "neutral", "caution"]


class Linked(str):
    """A figure or a name that leads to its items, on a page that can list them. Elsewhere it is plain text.

    They are those of the page's own entry or run, unless another is named. An entry without a filter is its page.
    """

    opens: ItemFilter
    run: str | None
    entry: str | None

    def __new__(
        cls, text: str, opens: ItemFilter | None = None, *, run: str | None = None, entry: str | None = None
    ) -> Self:
        linked = super().__new__(cls, text)
        linked.opens, linked.run, linked.entry = opens or ItemFilter(), run, entry
        return linked


class Spans(str):
    """A text of which some parts are `Linked`."""

    parts: Sequence[str]

    def __new__(cls, *parts: str) -> Self:
        spans = super().__new__(cls, "".join(parts))
        spans.parts = [each for part in parts for each in getattr(part, "parts", [part])]
        return spans


def joined(parts: Iterable[str]) -> Spans:
    """With commas between."""
    return Spans(*[each for part in parts for each in (", ", part)][1:])


Address = Callable[[str], str | None]
"""Where a text leads, if it is `Linked` and the page can list its items."""


@dataclass(frozen=True)
class Headline:
    """The answer: a word, and the sentence behind it."""

    word: str
    text: str
    tone: Tone = "neutral"


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    quiet: bool = False
    command: str | None = None
    """One to run, set off after the text."""


@dataclass(frozen=True)
class Facts:
    """Short statements, each under a name."""

    rows: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[int] = ()
    """The columns that are aligned right."""


@dataclass(frozen=True)
class Quote:
    """A prompt or a reply, exactly as it is."""

    caption: str
    text: str
    code: bool = False


@dataclass(frozen=True)
class Tiles:
    """The few figures that matter most, each as (name, figure, detail)."""

    tiles: Sequence[tuple[str, str, str]]


@dataclass(frozen=True)
class Columns:
    """Groups of blocks that stand side by side where there is room."""

    columns: "Sequence[Sequence[Block]]"


@dataclass(frozen=True)
class Figure:
    title: str
    caption: str
    plot: Plot


@dataclass(frozen=True)
class Rest:
    """What a page folds away, and the terminal leaves to --json."""

    summary: str
    """As in "85 more slices"."""
    blocks: "Sequence[Block]"


Block = Headline | Heading | Paragraph | Facts | Table | Quote | Rest | Tiles | Columns | Figure
"""The terminal shows all but the last three."""


def tile(name: str, estimate: str, detail: str, opens: ItemFilter | None = None) -> tuple[str, str, str]:
    """An estimate's value stands alone, and its interval joins the detail."""
    value, bracket, interval = estimate.partition(" [")
    figure = Linked(value, opens) if opens else value
    return name, figure, " · ".join(filter(None, [bracket.strip() + interval, detail]))


@dataclass(frozen=True)
class Part:
    """All about one ledger entry or run: a page of the viewer, or a chapter of a report."""

    id: str
    title: str
    about: Sequence[str]
    """A few words each, shown under the title."""
    blocks: Sequence[Block]


MENTION = r"`(harness [\w ./=-]*\w)`"
"""A command that a sentence names."""

# Controls, direction overrides and lone surrogates: whatever could act on a display instead of showing on it.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(text: str) -> str:
    """Text with each control character spelt out, as in \\x1b."""
    return _ACTIVE.sub(lambda match: match[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return visible(text).replace("\n", " ").replace("\t", " ")


def clip(text: str, limit: int) -> str:
    """The start of a long text, and how much is left out."""
    return text if len(text) <= limit else f"{text[:limit]}… ({len(text) - limit:,} more characters)"


def next_step(remedy: Remedy | None, lead: str = "Next") -> list[Paragraph]:
    """A line that opens with "Next:" always ends in a command to paste."""
    if remedy is None:
        return []
    if remedy.command is None:
        return [Paragraph(remedy.message)]
    text = f"{lead}: {remedy.message.removesuffix('.')}:" if remedy.message else f"{lead}:"
    return [Paragraph(text, command=remedy.command)]


def for_folder(blocks: Sequence[Block], logs: Path | None) -> list[Block]:
    """The blocks, with each of their commands reading this logs folder."""
    return [
        replace(block, command=with_logs(block.command, logs))
        if isinstance(block, Paragraph) and block.command
        else block
        for block in blocks
    ]


def figures_in(blocks: Sequence[Block]) -> Iterator[Figure]:
    for block in blocks:
        if isinstance(block, Figure):
            yield block
        elif isinstance(block, Rest):
            yield from figures_in(block.blocks)
        elif isinstance(block, Columns):
            yield from (figure for column in block.columns for figure in figures_in(column))
