"""Find the program in a reply: a function's body or the whole of it, fenced or not, with or without chat."""

import ast
import re
import textwrap
import threading
import warnings
from functools import lru_cache
from typing import NamedTuple

from .fences import FENCE, fenced_blocks

_LANGUAGES = ("python", "python3", "py")
_CODE_START = re.compile(r"^(?:(?:async )?def \w|class \w|import \w|from [\w.]++ import |@\w|\w++ = )", re.M)
_LONG_STRING = re.compile(r"'{3}|\"{3}|\\\n")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_MOST_BLOCKS = 20
# Neither the warning filters nor Python 3.11's syntax trees are safe across threads.
_COMPILING = threading.Lock()


class Program(NamedTuple):
    preamble: str
    """The question's own code, whose imports and helpers the solution may rely on."""
    solution: str


@lru_cache(maxsize=1)
def parse(source: str) -> ast.Module:
    """A syntax tree, or SyntaxError for anything that Python would refuse. Nothing is run."""
    with _COMPILING, warnings.catch_warnings(action="ignore"):
        try:
            compile(source, "<code>", "exec", dont_inherit=True)
            return ast.parse(source)
        except (ValueError, RecursionError, MemoryError) as error:
            raise SyntaxError(str(error)) from None


def build(question: str, reply: str, entry_point: str | None) -> Program | None:
    """The program that a reply stands for, or None if the reply is empty."""
    stub = _stub(question, entry_point)
    preamble = stub if _valid(stub) else stub + "    pass\n"
    wanted = {entry_point} if entry_point else _defined(preamble)
    blocks = _blocks(reply.replace("\r\n", "\n"))
    if not blocks:
        return None
    sources = [source for block in blocks if (source := _without_chat(textwrap.dedent(block)))]
    solutions = [source for source in sources if _defined(source) & wanted]
    if not solutions and stub:
        for block in blocks:
            if completed := _continued(stub, block):
                return Program("", completed)
    if not wanted:
        solutions = [source for source in sources if _defined(source)]
    if not solutions:
        return Program(preamble, (sources or blocks)[0])
    # A later version replaces a draft. Other blocks lend their helpers, but not their examples of use.
    final = sources.index(solutions[-1])
    before = [_helpers(source, set()) for source in sources[:final]]
    after = [_helpers(source, _defined(sources[final])) for source in sources[final + 1 :]]
    joined = "\n".join(filter(None, [*before, sources[final], *after]))
    return Program(preamble, joined if _valid(joined) else sources[final])


def _blocks(reply: str) -> list[str]:
    head, *fenced = FENCE.split(reply, maxsplit=1)
    # Code that runs straight into a bare fence is closing one that the prompt opened.
    if fenced and not fenced[0] and (head.lstrip("\n").startswith((" ", "\t")) or _CODE_START.match(head)):
        return [head] if head.strip() else fenced_blocks(reply, _LANGUAGES)[-_MOST_BLOCKS:]
    if not reply.strip():
        return []
    # A fence that starts a line is no Python unless a string holds it, which saves parsing all that comes before.
    is_markdown = (
        bool(fenced)
        and reply.startswith("`", len(head))
        and head[-1:] in "\n"
        and not _LONG_STRING.search(head)
    )
    if not is_markdown and _valid(reply):
        return [reply]
    return fenced_blocks(reply, _LANGUAGES)[-_MOST_BLOCKS:] or [reply]


def _stub(question: str, entry_point: str | None) -> str:
    """The code that a question asks to have completed; empty if it is only prose."""
    for text in [question, *reversed(fenced_blocks(question, _LANGUAGES))]:
        start = _CODE_START.search(text)
        for code in (text, text[start.start() :]) if start else ():
            code = code.rstrip() + "\n"
            names = _defined(code) or _defined(code + "    pass\n")
            if entry_point in names or (names and not entry_point):
                return code
    return ""


def _continued(stub: str, body: str) -> str | None:
    """The stub with this body, whose indentation may have been lost on its first line or throughout."""
    body = body.lstrip("\n")
    indented = body.startswith((" ", "\t"))
    bodies = [body if indented else "    " + body, textwrap.indent(textwrap.dedent(body), "    ")]
    if not indented:
        # Chat may come first, as in "Here is the body:".
        first = re.search(r"^[ \t]++\S", body, re.M)
        if first and not _valid(f"def f():\n    {body[: first.start()].strip()}\n        pass"):
            bodies.append(body[first.start() :])
    for attempt in bodies:
        if _valid(stub + attempt):
            return stub + attempt
    for attempt in bodies:
        source = _without_ending(stub + attempt)
        if source and len(source.rstrip()) > len(stub):
            return source
    return None


def _without_chat(text: str) -> str | None:
    if _valid(text):
        return text
    start = _CODE_START.search(text)
    return _without_ending(text[start.start() :]) if start else None


def _without_ending(source: str) -> str | None:
    """Cut the unindented prose, or the unfinished statement, that follows the code."""
    for _ in range(3):
        try:
            parse(source)
        except SyntaxError as error:
            lines = source.split("\n")[: error.lineno or 0]
            starts = [n for n, line in enumerate(lines) if line[:1].strip()]
            if not starts or not starts[-1] or (error.msg or "").endswith("outside function"):
                return None
            source = "\n".join(lines[: starts[-1]])
        else:
            return source
    return None


def _helpers(source: str, taken: set[str]) -> str:
    kept = [
        node
        for node in parse(source).body
        if isinstance(node, ast.Import | ast.ImportFrom)
        or (isinstance(node, _DEFINITIONS) and node.name not in taken)
        or (isinstance(node, ast.Assign) and not taken and _is_literal(node.value))
    ]
    lines = source.split("\n")
    spans = {
        (min(n.lineno for n in [node, *getattr(node, "decorator_list", ())]), node.end_lineno)
        for node in kept
    }
    return "\n".join(line for first, last in sorted(spans) for line in lines[first - 1 : last])


def _is_literal(node: ast.expr) -> bool:
    return not any(isinstance(part, ast.Name) for part in ast.walk(node))


def _defined(source: str) -> set[str]:
    try:
        body = parse(source).body
    except SyntaxError:
        return set()
    lambdas = [
        node.targets[0]
        for node in body
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda)
    ]
    names = {node.name for node in body if isinstance(node, _DEFINITIONS)}
    return names | {target.id for target in lambdas if isinstance(target, ast.Name)}


def _valid(source: str) -> bool:
    try:
        parse(source)
    except SyntaxError:
        return False
    return True
