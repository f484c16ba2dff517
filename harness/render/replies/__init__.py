"""Anyone's text as HTML that can only be read: it runs nothing, loads nothing and hides nothing."""

import json
import re
from collections.abc import Sequence

from markupsafe import Markup

from harness.render.html import pieces
from harness.render.replies.markdown import LONGEST, formatted
from harness.shapes import decoded

__all__ = ["data_html", "formatted", "reply_html", "with_slots"]

# A tag is passed over whole, with any text in its attributes. "The answer B" is one of a question's choices.
_SLOT = re.compile(
    r'<(?:"[^"]*"|[^>"])*+>'
    r"|\[\[(?P<pick>[AB])\]\]|(?<!\b[Tt]he )(?<!correct )(?<!final )(?<!\bits )"
    r"\b(?:[Aa]nswer|[Aa]ssistant|[Rr]esponse|[Oo]utput) (?:(?P<name>[AB])\b|\((?P<small>[ab])\))"
)


def reply_html(text: str, compared: Markup | None = None) -> Markup:
    """A text rendered, as it was typed, and with any differences marked. replies.css shows one of them."""
    return _box("text reply", text, formatted(text), compared)


def data_html(text: str) -> Markup:
    """What a program wrote or reads, which is no Markdown. JSON is indented, if that changes only its spacing."""
    value = decoded(text) if len(text) <= LONGEST else None
    spellings = (json.dumps(value, indent=2, ensure_ascii=escaped) for escaped in (False, True))
    indented = next((each for each in spellings if "".join(each.split()) == "".join(text.split())), None)
    is_nested = indented and isinstance(value, dict | list)
    return _box("text reply data", text, formatted(f"```json\n{indented}\n```") if is_nested else None, None)


def _box(classes: str, text: str, rendered: Markup | None, compared: Markup | None) -> Markup:
    views = Markup().join(
        Markup('<div class="more">{}</div>' if index else "<div>{}</div>").format(piece)
        for index, piece in enumerate(pieces(text))
    )
    if rendered is not None:
        views = Markup('<div class="rendered">{}</div><div class="raw">{}</div>').format(rendered, views)
    if compared is not None:
        views += Markup('<div class="compared">{}</div>').format(compared)
    return Markup('<div class="{}" dir="auto">{}</div>').format(classes, views)


def with_slots(html: Markup, sides: Sequence[str]) -> Markup:
    """A judge's text, in which each "Answer A" and "Answer B" is marked with the side that was shown there."""

    def mark(match: re.Match[str]) -> str:
        if not (sides and match.lastgroup):
            return match[0]
        side = sides["AB".index(match[match.lastgroup].upper())]
        return Markup('<span class="slot" data-side="{}">{}</span>').format(side, match[0])

    return Markup(_SLOT.sub(mark, str(html)))
