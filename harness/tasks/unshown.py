"""A notice for columns that look like part of the question, but that no prompt shows to the model."""

import logging
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from harness.records import Item
from harness.scorers.tool_calls import expected_tools
from harness.store.tables.cells import quote
from harness.tasks.items import plain
from harness.tasks.systems import ReadySystem

SAMPLED_ITEMS = 50
LONG_TEXT = 200
"""In characters. A longer text may be a passage, whatever its column is called."""

_OPTIONS = re.compile(r"\b(option|choice|ending|distractor|candidate|alternative)s?\b")
_TOOLS = re.compile(r"(body )?(tools|functions)\b")
_SYSTEM = re.compile(r"system( prompt| message)?")
_QUESTION = re.compile(
    r"\b(context|ctx|passage|paragraph|article|doc|document|story|stories|text|table|schema|premise|hypothesis"
    r"|sentence|claim|statement|instruction|input|question|query|problem|prompt|scenario|background|evidence"
    r"|support|fact|excerpt|snippet|code|dialog|dialogue|conversation|history|message|turn|image|system"
    r"|abstract|knowledge|hint|prefix|preamble|transcript|caption|persona|rule|constraint|definition)s?\b"
)
_ABOUT = re.compile(
    r"\b(id|name|type|kind|category|title|url|path|file|length|len|count|token|lang|language|format|version"
    r"|answer|solution|target|label|gold|correct|expected|reference|explanation|rationale|reasoning|cot|rubric"
    r"|criteria|output|response|reply|completion|generation|prediction|judgment|feedback|comment|note|test"
    r"|relevant|qrel|original|revision|revised|concept|role)s?\b"
)
"""Words for what describes a question or answers it, and so is rightly kept from the model."""


def notice_unshown(items: Sequence[Item[Any]], systems: Sequence[ReadySystem]) -> None:
    """Warn of each such column, with the flag that would show it."""
    sampled = [plain(items[index]) for index in range(0, len(items), len(items) // SAMPLED_ITEMS + 1)]
    unshown: dict[str, list[str]] = {}
    for system in filter(_sees_only_the_prompt, systems):
        sent = [_squeezed(_sent(system, item)) for item in sampled]
        for message in (
            *_columns(sampled, sent),
            *_functions(sampled, sent),
            *_tools(system, sampled, sent),
            *_images(sampled),
        ):
            unshown.setdefault(message, []).append(system.source.name)
    for system in systems:
        for message in _untaken(system, sampled):
            unshown.setdefault(message, []).append(system.source.name)
    for message, names in unshown.items():
        whom = "the model" if len(names) == len(systems) else " or ".join(names)
        logging.getLogger("harness").warning("Not shown to %s: %s", whom, message)


def _sent(system: ReadySystem, item: Item) -> str:
    """A simulated user's goal is meant to reach the model only through that user."""
    goal = [system.user.goal(item)] if system.user else []
    return " ".join([*(message.text for message in system.request(item, 0).messages), *goal])


def _untaken(system: ReadySystem, items: Sequence[Item]) -> Iterator[str]:
    """What a function has no parameter for."""
    takes = system.model.takes
    if not takes("messages") and any(map(system.converses, items)):
        yield (
            "the earlier turns of a conversation. Give the function a parameter `messages`, or let it keep "
            "its own history by `item.id` and `sample`, since conversations run side by side."
        )
    if not takes("tools") and (system.tools or any(item.tools for item in items)):
        yield "the tools. If the function has none of its own, give it a parameter `tools`."
    if not takes("images") and any(item.images for item in items):
        yield "the images. Give the function a parameter `images` or `messages`."


def _sees_only_the_prompt(system: ReadySystem) -> bool:
    return not (system.model.recorded or system.model.reads_item)


def _columns(items: Sequence[Item], sent: Sequence[str]) -> Iterator[str]:
    """A column counts as shown if most of its texts are, since a template may cut or reword a few."""
    found: dict[tuple[str, ...], list[bool]] = {}
    for item, prompt in zip(items, sent, strict=True):
        for path, text in _texts(item.metadata):
            if _looks_asked(path, text, item):
                found.setdefault(path, []).append(_squeezed(text)[:40] in prompt)
    paths = [path for path, shown in found.items() if 2 * sum(shown) <= len(shown)]
    for path in [path for path in paths if len(path) == 1 and _SYSTEM.fullmatch(_words(path))]:
        paths.remove(path)
        template = shlex.quote(f"{{{{ {_variable(path[0])} }}}}")
        yield f"the column {quote(path[0])}. To send it, add --system-prompt {template}"
    if not paths:
        return
    options = [path for path in paths if _OPTIONS.search(_words(path))]
    roots = dict.fromkeys(path[0] for path in paths)
    template = " ".join(f"{{{{ {_variable(root)} }}}}" for root in (*roots, None))
    remedy = f"If it is part of the question, add --prompt {shlex.quote(template)}"
    if options == paths and not items[0].choices:
        remedy += f" or, for options to pick from, --column {shlex.quote('choices=' + ','.join(roots))}"
    yield f"the column{'s' * (len(roots) > 1)} {', '.join(map(quote, roots))}. {remedy}"


def _images(items: Sequence[Item]) -> Iterator[str]:
    """A column such as image_url may only describe the question, so it is not sent unasked."""
    for name in dict.fromkeys(name for item in items if not item.images for name in item.metadata):
        if re.fullmatch(r"(image|img) (url|path|file)s?", _words((name,))):
            yield f"the column {quote(name)}. To send its images, add --column {shlex.quote(f'image={name}')}"


def _functions(items: Sequence[Item], sent: Sequence[str]) -> Iterator[str]:
    """Asserts that call a function by a name that the question never gives fail every reply."""
    for item, prompt in zip(items, sent, strict=True):
        lists = [name for name, value in item.metadata.items() if _is_asserts(value)]
        called = re.findall(r"(\w+)\s*\(", item.metadata[lists[0]][0]) if item.test and lists else []
        if called and not any(re.search(rf"\b{name}\s*\(", prompt) for name in called):
            template = f"{{{{ input }}}} Your code must pass: {{{{ {_variable(lists[0])}[0] }}}}"
            yield f"the name of the function that {quote(lists[0])} calls. Add --prompt {shlex.quote(template)}"
            return


def _tools(system: ReadySystem, items: Sequence[Item], sent: Sequence[str]) -> Iterator[str]:
    """A model cannot call a tool that is neither declared nor named to it. A function may have its own."""
    for item, prompt in (
        zip(items, sent, strict=True) if system.model.billed and not system.model.is_function else ()
    ):
        offered = {tool["function"]["name"] for tool in item.tools or system.tools}
        if absent := [name for name in sorted(expected_tools(item) - offered) if name not in prompt]:
            yield f"the tool {quote(absent[0])}, which a target calls. Declare it in `tools`, or correct the target."
            return


def _is_asserts(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and str(value[0]).startswith("assert")


def _looks_asked(path: tuple[str, ...], text: str, item: Item) -> bool:
    words = _words(path)
    if re.search(r"\b(incorrect|wrong) answer \d|\banswer (choice|option)", words):
        return not item.choices
    if item.images and re.match(r"images?\b", words):
        return False
    if tools := _TOOLS.match(words):
        return not item.tools and bool(words[tools.end() :] or len(text) > LONG_TEXT)
    # Beside a test, a column that is called just "code" holds the solution.
    if _ABOUT.search(words) or (item.test and words == "code"):
        return False
    if _OPTIONS.search(words):
        return True
    if _QUESTION.search(words):
        # A bare word under "system" or "code" is a name or a code number.
        return " " in text.strip() or not re.search(
            r"\b(system(?! prompt)|code|doc|turn|rule|prefix)\b", words
        )
    return len(text) > max(LONG_TEXT, len(item.question))


def _texts(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    """Every text within a value, under the keys that lead to it."""
    if isinstance(value, Mapping):
        for key, child in value.items():
            yield from _texts(child, (*path, str(key)))
    elif isinstance(value, list):
        for child in value:
            yield from _texts(child, path)
    elif isinstance(value, str):
        if value.strip():
            yield path, value
    elif value is not None and _OPTIONS.search(_words(path[-1:])):
        yield path, str(value)


def _words(path: Sequence[str]) -> str:
    return " ".join(re.findall(r"[a-z]+|\d+", " ".join(path).lower()))


def _squeezed(text: str) -> str:
    """Without what printing a list or an object would add or escape."""
    return re.sub(r"\\n|[\s\\'\"]", "", text)


def _variable(column: str | None) -> str:
    """How a template names a column, or with None the input."""
    if column is None:
        return "input"
    is_free = column.isidentifier() and column not in ("id", "input", "question", "target", "choices")
    return column if is_free else f"metadata[{quote(column)}]"
