"""A text's Markdown: how much there is, and the same words without it. Code in fences is left alone."""

import re

_FENCED = re.compile(r"^([ \t]{0,12}(?:```|~~~).*?(?:^[ \t]{0,12}(?:```|~~~)|\Z))", re.MULTILINE | re.DOTALL)
_LINE_MARK = re.compile(r"^[ \t]{0,12}(?:#{1,6}|[-*+•]|(\d{1,3})[.)])[ \t]+", re.MULTILINE)
_BOLD = re.compile(r"\*\*(?<![A-Za-z0-9)]\*\*)([^\s*][^*\n]{0,200})\*\*")


def markdown_marks(text: str) -> int:
    """Count headings, list items and bold spans."""
    return sum(len(mark.findall(prose)) for prose in _FENCED.split(text)[::2] for mark in (_LINE_MARK, _BOLD))


def uses_markdown(text: str) -> bool:
    """Whether it has any of those, or a fence."""
    return bool(_FENCED.search(text) or markdown_marks(text))


def plain_text(text: str) -> str:
    """Without what `markdown_marks` counts. A list keeps its numbers, in brackets, since the text may cite them."""
    parts = _FENCED.split(text)
    for index in range(0, len(parts), 2):
        # Taking one mark out can bare another, as in "## 1. Title" or "**1. Title**".
        for _ in range(3):
            unbolded = _BOLD.sub(r"\1", parts[index])
            parts[index] = _LINE_MARK.sub(lambda mark: f"({mark[1]}) " if mark[1] else "", unbolded)
    return "".join(parts)
