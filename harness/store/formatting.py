"""How much Markdown a text uses."""

import re

_MARK = re.compile(
    r"^[ \t]{0,12}(?:#{1,6}[ \t]|[-*+][ \t]|\d{1,3}[.)][ \t]|```|~~~)|\*\*[^\s*][^*\n]{0,200}\*\*",
    re.MULTILINE,
)


def markdown_marks(text: str) -> int:
    """Count headings, list items, bold spans and fence lines."""
    return len(_MARK.findall(text))
