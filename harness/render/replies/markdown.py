"""Parsed Markdown as HTML, of which only a short list of elements and attributes is let through."""

import re
import time
from collections.abc import Iterator, Sequence
from html import escape

import nh3
from markdown_it.token import Token
from markupsafe import Markup
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Generic, Keyword, Name, Number, String, is_token_subtype
from pygments.util import ClassNotFound

from harness.render.blocks import visible
from harness.render.replies import mathematics
from harness.render.replies.syntax import check_time, parser

LONGEST = 100_000
"""A longer text is shown as typed, and so is one that takes more than `_SECONDS` to render."""
_SECONDS = 1.0
_LONGEST_COLOURED = 10_000

# A reply that is one value of JSON or Python, or that opens as a program does, is no Markdown.
_PROGRAM = re.compile(
    r"""\s*(?:'[^\n]*'\s*\Z|"[^\s]*"\s*\Z|(?:[\[{(]\s*)++(?:["']|-?\d+[,:]).*[\]})]\s*\Z"""
    r"|(?:def \w+\(|class \w+[:(]|import \w+\n|from [\w.]+ import |#include ?[<\"]|#!/)(?!.*```))",
    re.DOTALL,
)
_PARSER = parser()
# Below the page's own headings, so that a reply cannot pass for a part of the page.
_HEADINGS = {"h1": "h4", "h2": "h4", "h3": "h5", "h4": "h6", "h5": "h6"}
_COLOURS = {
    Comment: "comment",
    Keyword: "keyword",
    String: "string",
    Number: "literal",
    Name.Function: "defined",
    Name.Class: "defined",
    Name.Tag: "keyword",
    Generic.Inserted: "string",
    Generic.Deleted: "literal",
}
_TAGS = {
    *("p", "h4", "h5", "h6", "em", "strong", "s", "code", "pre", "span", "div", "blockquote", "hr"),
    *("ul", "ol", "li", "table", "thead", "tbody", "tr", "th", "td", *mathematics.ELEMENTS),
}
_ATTRIBUTES = {"li": {"value", "data-marker"}, "th": {"align"}, "td": {"align"}}
_CLASSES = {"span": {*_COLOURS.values(), "formula"}, "div": {"language", "wide"}, "pre": {"indented"}}


def formatted(text: str) -> Markup | None:
    """Markdown, code and mathematics as HTML. None if the text is to be shown as it was typed."""
    if len(text) > LONGEST or _PROGRAM.match(text):
        return None
    deadline = time.thread_time() + _SECONDS
    try:
        tokens = _PARSER.parse(visible(text), {"deadline": deadline})
        kinds = {each.type for token in tokens for each in token.children or [token]}
        if kinds <= {"paragraph_open", "paragraph_close", "text", "typed"}:
            return None
        written = "".join(_written(tokens, deadline))
    except TimeoutError:
        return None
    attributes: dict[str, set[str]] = _ATTRIBUTES | mathematics.ATTRIBUTES | {"*": set()}
    return Markup(nh3.clean(written, tags=_TAGS, attributes=attributes, allowed_classes=_CLASSES))


def _written(tokens: Sequence[Token], deadline: float) -> Iterator[str]:
    for token in tokens:
        check_time(deadline)
        content = escape(token.content)
        match token.type:
            case "inline":
                yield from _written(token.children or [], deadline)
            case "text":
                yield content
            case "code_inline":
                yield f"<code>{content}</code>"
            case "typed":
                yield f"<p>{content}</p>"
            case "formula":
                yield f'<span class="formula">{mathematics.mathml(token.content) or content}</span>'
            case "code_block":
                # It may be the rest of code that has no fence, so it keeps the indent that made it a block.
                yield f'<pre class="indented">    {content.rstrip().replace(chr(10), chr(10) + "    ")}</pre>'
            case "fence":
                yield f'<div class="language">{escape(token.info)}</div>' if token.info.strip() else ""
                yield f"<pre><code>{''.join(_coloured(token.content, token.info, deadline))}</code></pre>"
            case "list_item_open":
                # A browser would count the items itself, and mend a reply that miscounts.
                number = f' value="{token.info}"' if token.info else ""
                yield f'<li{number} data-marker="{token.info}{token.markup}">'
            case "th_open" | "td_open":
                align = str(token.attrs.get("style", "")).removeprefix("text-align:")
                yield f'<{token.tag} align="{align}">' if align else f"<{token.tag}>"
            case "table_open":
                yield '<div class="wide"><table>'
            case "table_close":
                yield "</table></div>"
            case _:
                tag = _HEADINGS.get(token.tag, token.tag)
                yield f"</{tag}>" if token.nesting < 0 else f"<{tag}>"


def _coloured(code: str, language: str, deadline: float) -> Iterator[str]:
    try:
        lexer = get_lexer_by_name(language.strip(), stripnl=False, ensurenl=False)
    except ClassNotFound:
        lexer = None
    parts = []
    for kind, text in lexer.get_tokens(code) if lexer and len(code) <= _LONGEST_COLOURED else ():
        check_time(deadline)
        parts.append(
            (next((name for each, name in _COLOURS.items() if is_token_subtype(kind, each)), None), text)
        )
    # Some lexers drop what they cannot read.
    for colour, text in parts if "".join(text for _, text in parts) == code else [(None, code)]:
        yield f'<span class="{colour}">{escape(text)}</span>' if colour else escape(text)
