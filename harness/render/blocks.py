"""The parts of a page, in no particular format. Every string in them is plain text, and may be anyone's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Tone = Literal["good", "bad", "neutral", "caution"]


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


Block = Headline | Heading | Paragraph | Facts | Table | Quote

# Controls, direction overrides and lone surrogates: whatever could act on a display instead of showing on it.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: str) -> str:
    """Text with each control character spelt out, as in \\x1b."""
    return _ACTIVE.sub(lambda match: match[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))
