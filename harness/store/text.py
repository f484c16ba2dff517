"""Users' files as bytes, text and data."""

import functools
import gzip
import logging
import re
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from harness.errors import InputError
from harness.shapes import decoded

MAX_FILE_BYTES = 512 * 2**20
MAX_DEPTH = 100
MAX_YAML_CHARACTERS = 2 * 2**20
MAX_YAML_EXPANDED = 64 * 2**20
_JSON_KEYS = re.compile(r"(items\.(target|tools)|(systems\.([^.]+\.)*?)?(?<!settings\.)tools)\.")
"""Where a task holds JSON, in which a bare 3 or true is no text: within a target's object, and within tools."""


def check_size(path: str | Path, size: int) -> None:
    """Refuse a file, or the unpacked content of one, that is past the limit."""
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{path}: holds more than {MAX_FILE_BYTES // 2**20} MB. Split it into smaller files."
        )


def read_bytes(path: str | Path) -> bytes:
    """A file's content, unpacked if its name ends in .gz."""
    file = Path(path)
    try:
        check_size(path, file.stat().st_size)
        with gzip.open(file) if file.suffix.lower() == ".gz" else file.open("rb") as stream:
            chunks, size = [], 0
            while chunk := stream.read(2**20):
                size += len(chunk)
                check_size(path, size)
                chunks.append(chunk)
            return b"".join(chunks)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file. Check the path.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: not a complete gzip file ({error}). Compress it again.") from None
    except OSError as error:
        raise InputError(
            f"{path}: cannot be read ({error.strerror}). Give a file that you may read."
        ) from None


@functools.lru_cache(maxsize=256)
def _said(_file: str, _folder: Path, _modified: int, _topic: str) -> list[str]:
    return []


def notice(path: str | Path, message: str, topic: str | None = None) -> None:
    """Tell the user how a file was read: once for each message or topic, although it may be opened again."""
    file = Path(path)
    if not (
        said := _said(
            str(path), Path.cwd(), file.stat().st_mtime_ns if file.exists() else 0, topic or message
        )
    ):
        said.append(message)
        logging.getLogger("harness").warning("%s: %s", path, message)


def read_text(path: str | Path, encoding: str | None = None) -> str:
    """A file's text, with its line endings as they are. The encoding is detected unless it is given."""
    import chardet

    data = read_bytes(path)
    # ASCII code and prose can pass for the two encodings that are left out.
    detected = encoding or chardet.detect(
        data, max_bytes=len(data) + 1, prefer_superset=True, exclude_encodings=["utf-7", "hz-gb-2312"]
    ).get("encoding")
    # A terminal's colour codes make text look binary.
    name = detected or "utf-8"
    try:
        text = data.decode(name)
    except LookupError:
        raise InputError(f'unknown encoding "{name}". Try utf-8, utf-16 or cp1252.') from None
    except UnicodeError as error:
        problem = f"not valid {name} ({error})" if detected else "does not look like text"
        raise InputError(f"{path}: {problem}. Name its encoding with --encoding.") from None
    if (
        not encoding
        and not name.lower().startswith("utf-8")
        and not (text.isascii() and len(text) == len(data))
    ):
        notice(path, f"read as {name}. If its text looks wrong, name the encoding with --encoding.")
    return text.removeprefix("\ufeff")


def read_tools(path: str | Path) -> Any:
    """Tools that are declared in a JSON file of their own."""
    tools = decoded(read_text(path))
    if not isinstance(tools, list | dict):
        raise InputError(
            f'{path}: not a list of tools in JSON. Write [{{"name", "description", "parameters"}}].'
        )
    return tools


def _compose(path: str | Path, encoding: str | None) -> yaml.Node | None:
    text = read_text(path, encoding)
    if len(text) > MAX_YAML_CHARACTERS:
        raise InputError(
            f"{path}: longer than {MAX_YAML_CHARACTERS:,} characters. Move the items to a table."
        )
    try:
        node: yaml.Node | None = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        start = f" from line {error.context_mark.line + 1}" if error.context_mark else ""
        context = f" ({error.context}{start})" if error.context else ""
        raise InputError(
            f"{path}, line {line}: not valid YAML: {error.problem}{context}. "
            "Indent with spaces, and quote text that holds a colon or starts with a brace."
        ) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InputError(f"{path}, line {line}: YAML allows no control characters. Remove it.") from None
    except RecursionError:
        raise InputError(f"{path}: nested more than {MAX_DEPTH} levels deep. Flatten it.") from None
    return node


class _Builder:
    """Builds plain data from YAML nodes, counting what aliases expand to."""

    def __init__(self, path: str | Path) -> None:
        self.path = path
        self.size = 0

    def refuse(self, node: yaml.Node, problem: str) -> InputError:
        return InputError(f"{self.path}, line {node.start_mark.line + 1}: {problem}")

    def build(self, node: yaml.Node, depth: int = 0, keys: tuple[str, ...] = ()) -> Any:
        self.size += 256 + len(node.value)
        if self.size > MAX_YAML_EXPANDED:
            raise self.refuse(
                node, f"expands to more than {MAX_YAML_EXPANDED // 2**20} MB. Use fewer aliases, or a table."
            )
        if depth > MAX_DEPTH:
            raise self.refuse(node, f"nested more than {MAX_DEPTH} levels deep. Flatten it.")
        if not node.tag.startswith("tag:yaml.org,2002:") or "python/" in node.tag:
            raise self.refuse(
                node, f'the tag "{node.tag}" is not supported. Quote text that starts with "!".'
            )
        if isinstance(node, yaml.MappingNode):
            return self.mapping(node, depth + 1, keys)
        if isinstance(node, yaml.SequenceNode):
            return [self.build(child, depth + 1, keys) for child in node.value]
        if isinstance(node, yaml.ScalarNode) and not node.style and _JSON_KEYS.match(".".join(keys)):
            value = decoded(node.value.lower())
            if isinstance(value, int | float):
                return value
        return None if node.tag.endswith(":null") else node.value

    def mapping(self, node: yaml.MappingNode, depth: int, keys: tuple[str, ...]) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, child in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.refuse(key, 'a key must be plain text. Quote a value that starts with "{{".')
            if key.value in own:
                raise self.refuse(key, f'the key "{key.value}" appears twice. Keep one.')
            value = self.build(child, depth, (*keys, key.value))
            if not key.tag.endswith(":merge"):
                own[key.value] = value
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise self.refuse(key, '"<<" merges mappings only.')
                merged = source | merged
        return merged | own


def read_yaml(path: str | Path, encoding: str | None = None) -> Any:
    """A YAML file as dicts, lists, text and None. `no`, `001` and `1.10` stay as they were typed."""
    node = _compose(path, encoding)
    return None if node is None else _Builder(path).build(node)


def yaml_line(path: str | Path, keys: Sequence[str | int], encoding: str | None = None) -> int:
    """The line of a nested key, such as a pydantic error's `loc`, or of its nearest parent in the file."""
    node, line = _compose(path, encoding), 0
    for key in keys:
        if isinstance(node, yaml.MappingNode):
            found = [(name, child) for name, child in node.value if name.value == key]
        elif isinstance(node, yaml.SequenceNode):
            found = [(child, child) for index, child in enumerate(node.value) if index == key]
        else:
            break
        if found:
            line, node = found[0][0].start_mark.line, found[0][1]
    return line + 1
