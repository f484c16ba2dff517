"""Anyone's text as HTML that can only be read: it runs nothing, loads nothing and hides nothing."""

from markupsafe import Markup

from harness.render.html import pieces
from harness.render.replies.markdown import formatted

__all__ = ["formatted", "reply_html"]


def reply_html(text: str) -> Markup:
    """A text rendered and as it was typed. The viewer's replies.css shows one of the two."""
    raw = Markup().join(
        Markup('<div class="more">{}</div>' if index else "<div>{}</div>").format(piece)
        for index, piece in enumerate(pieces(text))
    )
    rendered = formatted(text)
    if rendered is None:
        return Markup('<div class="text reply" dir="auto">{}</div>').format(raw)
    both = '<div class="text reply" dir="auto"><div class="rendered">{}</div><div class="raw">{}</div></div>'
    return Markup(both).format(rendered, raw)
