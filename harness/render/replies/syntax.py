"""Markdown as models write it. Where a mark could be part of what was said, it stays as it was typed.

So HTML, entities, links, images and backslashes are plain text, and lines keep their breaks and indents.
"""

import re
import time
from collections.abc import Iterator, Sequence
from itertools import pairwise

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from harness.render.replies.mathematics import formula_at

_FORMULA_LINES = 60
_LITERAL = re.compile(r"\\[!-/:-@\[-`{-~]|<<[^<>\n]{1,200}>>")
_CODE = re.compile(
    r"(?m)^(?:# )? *(?:[a-z_][\w.\[\]]*(?:\(| ?[-+]?= )|(?:def|import|from|class|for|if|return) )"
)
_MARKS = re.compile(r"[\s*_~`#>|:+.)\\-]+")


def check_time(deadline: float) -> None:
    if time.thread_time() > deadline:
        raise TimeoutError


def parser() -> MarkdownIt:
    """Its `env` must hold a "deadline" in `time.thread_time`, past which it raises TimeoutError."""
    markdown = MarkdownIt("zero").enable(["table", "code", "fence", "blockquote", "hr", "list", "heading"])
    markdown.enable(["backticks", "emphasis", "strikethrough"])
    blocks, interrupts = markdown.block.ruler, ["paragraph", "blockquote", "list"]
    blocks.before("table", "clock", _clock)
    blocks.after("fence", "formula", _block_formula, {"alt": interrupts})
    blocks.at("blockquote", _quotation, {"alt": interrupts})
    blocks.at("heading", _heading, {"alt": interrupts})
    markdown.inline.ruler.before("backticks", "formula", _formula_or_literal)
    markdown.core.ruler.after("inline", "marks", _restore_marks)
    markdown.core.ruler.push("whole", _keep_whole)
    return markdown


def _clock(state: StateBlock, _line: int, _end: int, _silent: bool) -> bool:
    check_time(state.env["deadline"])
    return False


def _line(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]


def _quotation(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Not Python's ">>>" prompt, ">= 3" or "> 5"."""
    return bool(re.match(r">(\s(?!\s*\d+\s*$)|$)", _line(state, line))) and rules_block.blockquote(
        state, line, end, silent
    )


def _heading(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Not the "#### 18" that marks an answer, a comment in code that has no fence, or a row of "#"."""
    text = _line(state, line)
    if not text.startswith("#") or not any(map(str.isalpha, text)) or text.rstrip().endswith(" #"):
        return False
    is_comment = text.startswith("# ") and _CODE.search(f"{text}\n{_line(state, line + 1)}")
    return not is_comment and rules_block.heading(state, line, end, silent)


def _block_formula(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """A formula on lines of its own, of which one may begin with "-" without being a list."""
    if not _line(state, line).startswith(("$$", "\\[", "\\begin{")):
        return False
    check_time(state.env["deadline"])
    text = "\n".join(_line(state, each) for each in range(line, min(end, line + _FORMULA_LINES)))
    match = formula_at(text, 0, len(text))
    if match is None or text[match.end() :].partition("\n")[0].strip():
        return False
    if not silent:
        state.line = line + match[0].count("\n") + 1
        token = state.push("formula", "", 0)
        token.content, token.map = match[0], [line, state.line]
    return True


def _formula_or_literal(state: StateInline, silent: bool) -> bool:
    check_time(state.env["deadline"])
    formula = formula_at(state.src, state.pos, state.posMax)
    match = formula or _LITERAL.match(state.src, state.pos, state.posMax)
    if match and not silent:
        state.push("formula" if formula else "text", "", 0).content = match[0]
    state.pos = match.end() if match else state.pos
    return bool(match)


def _restore_marks(state: StateCore) -> None:
    lines = state.src.split("\n")
    for block, inline in pairwise(state.tokens):
        tokens = inline.children or []
        for start, end in _pairs(tokens):
            if not _is_emphasis(tokens, start, end):
                for token in (tokens[start], tokens[end]):
                    token.type, token.content, token.nesting = "text", token.markup, 0
        if block.type == "paragraph_open" and block.level == 0 and block.map and tokens:
            line = lines[block.map[0]]
            tokens.insert(0, Token("text", "", 0, content=line[: len(line) - len(line.lstrip())]))


def _pairs(tokens: Sequence[Token]) -> Iterator[tuple[int, int]]:
    opened = []
    for index, token in enumerate(tokens):
        if token.nesting > 0:
            opened.append(index)
        elif token.nesting < 0:
            yield opened.pop(), index


def _is_emphasis(tokens: Sequence[Token], start: int, end: int) -> bool:
    """Not the marks of 2*3*4, x**2 + y**2, count(*) or __init__."""

    def text(index: int) -> str:
        return tokens[index].content if 0 <= index < len(tokens) and tokens[index].type == "text" else ""

    before, first, last, after = text(start - 1)[-1:], text(start + 1), text(end - 1)[-1:], text(end + 1)[:1]
    is_initial = tokens[start].markup == "**" and first.isalpha() and after.isalpha()
    if re.match(r"[A-Za-z0-9)\]}/.=*$;^]", before) or (re.match(r"[A-Za-z0-9(*]", after) and not is_initial):
        return False
    if tokens[start].markup[0] == "_":
        return first[:1].isalnum() and (tokens[start].markup == "_" or " " in first) and "_" not in first
    return len(tokens[start].markup) > 1 or not (
        re.match(r"[,.;:)\]}/='\"]\W", first + " ") or last in set("([{/=")
    )


def _keep_whole(state: StateCore) -> None:
    """Show a block as typed if parsing lost any of it, such as a table's row with more cells than its head."""
    lines = state.src.split("\n")
    starts = [index for index, token in enumerate(state.tokens) if token.level == 0 and token.nesting >= 0]
    kept: list[Token] = []
    for start, end in pairwise([*starts, len(state.tokens)]):
        block = state.tokens[start:end]
        typed = "\n".join(lines[slice(*block[0].map or (0, 0))])
        is_whole = _MARKS.sub("", typed) == _MARKS.sub(
            "", "".join(each.info + each.content for each in block)
        )
        kept += block if is_whole else [Token("typed", "", 0, content=typed)]
    state.tokens = kept
