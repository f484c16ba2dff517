"""Markdown code fences in a reply."""

import re
from collections.abc import Collection

FENCE = re.compile(r"(?<![`~])(?:`{3,}+|~{3,}+)[ \t]*+([\w+#-]*+)[ \t]*+\r?(?:\n|\Z)")


def fenced_blocks(text: str, languages: Collection[str]) -> list[str]:
    """The blocks marked with one of these languages or with none. The last may have been cut off."""
    parts = FENCE.split(text)
    blocks = zip(parts[1::4], parts[2::4], strict=True)
    return [body for language, body in blocks if body.strip() and language.lower() in ("", *languages)]
