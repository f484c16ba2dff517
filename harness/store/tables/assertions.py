"""promptfoo's `__expected` columns, whose cells are assertions such as `contains:Oslo`."""

import re
from collections.abc import Sequence

from harness.errors import InputError
from harness.store.tables.cells import quote

COLUMN = re.compile(r"__expected\d*")
ASSERTION = re.compile(
    r"(not-)?(equals|i?contains(?:-any|-all)?|regex|starts-with|(?:is|contains)-[a-z-]+|llm-rubric|grade|factuality"
    r"|model-graded-[a-z]+|g-eval|answer-relevance|context-[a-z]+|similar|levenshtein|rouge-n|bleu|gleu|meteor"
    r"|javascript|python|ruby|fn|eval|file|webhook|classifier|moderation|latency|cost|perplexity[a-z-]*|[a-z]+(?:-[a-z0-9]+)+(?=[:(]))"
    r"(?:\([\d.]+\))?(?::(.*))?",
    re.DOTALL,
)
_ON_TEXT = re.compile(r"equals|i?contains(-any|-all)?|regex|starts-with")


def as_target(cells: Sequence[str], place: str) -> tuple[str | None, str | None]:
    """The target and the scorer that pass a reply just when all of a row's assertions do."""
    parsed = [_parse(cell, place) for cell in cells]
    if not parsed:
        return None, None
    if len(parsed) == 1 and not parsed[0][0]:
        _, kind, value = parsed[0]
        if kind in ("", "equals"):
            return value, "exact:strict=true" if kind else None
        return _pattern(kind, value), "regex"
    ahead = (
        rf"(?{'!' if is_not else '='}[\s\S]*?(?:{_pattern(kind, value)}))" for is_not, kind, value in parsed
    )
    return r"\A" + "".join(ahead), "regex"


def _parse(cell: str, place: str) -> tuple[bool, str, str]:
    match = ASSERTION.fullmatch(cell)
    if not match or (match[3] is None and "-" not in match[2]):
        return False, "", cell
    if not _ON_TEXT.fullmatch(match[2]) or not (match[3] or "").strip():
        raise InputError(
            f"{place}: promptfoo's assertion {quote(cell)} has no equal here. Those that do are equals, contains, "
            "icontains, contains-any, contains-all, starts-with and regex, each with a value. "
            "To grade by a --judge or --scorer instead, add --column target="
        )
    return bool(match[1]), match[2], match[3].strip()


def _pattern(kind: str, value: str) -> str:
    if kind == "regex":
        return value
    if "contains" not in kind:
        return rf"\A{re.escape(value)}" if kind == "starts-with" else rf"\A\s*{re.escape(value)}\s*\Z"
    parts = [
        re.escape(part.strip()) for part in (value.split(",") if "-" in kind else [value]) if part.strip()
    ]
    pattern = (
        r"\A" + "".join(rf"(?=[\s\S]*?{part})" for part in parts) if kind.endswith("all") else "|".join(parts)
    )
    return f"(?i:{pattern})" if kind.startswith("i") else pattern
