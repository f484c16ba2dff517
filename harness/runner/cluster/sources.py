"""The user's own modules, as source that another machine can import.

Source and not pickled values, so that a module which reads a key or opens a client does so over there.
"""

import ast
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from pathlib import Path

from harness.plugins import is_users_file


def user_sources() -> dict[str, bytes]:
    """The loaded modules that are not installed, and those that they import later, by relative path."""
    pending = [
        (name, getattr(module, "__dict__", {}).get("__file__")) for name, module in list(sys.modules.items())
    ]
    sources: dict[str, bytes] = {}
    while pending:
        name, file = pending.pop()
        if not (
            isinstance(file, str) and file.endswith(".py") and is_users_file(file) and Path(file).is_file()
        ):
            continue
        is_package = Path(file).name == "__init__.py"
        place = name.replace(".", "/") + ("/__init__.py" if is_package else ".py")
        if place not in sources:
            sources[place] = Path(file).read_bytes()
            imported = _imports(sources[place], name if is_package else name.rpartition(".")[0])
            pending += [found for other in imported if other not in sys.modules for found in _find(other)]
    return sources


def _imports(source: bytes, package: str) -> Iterator[str]:
    with suppress(SyntaxError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.level <= len(package.split(".")) * bool(package):
                base = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{base}.{alias.name}" for alias in node.names)


def _find(name: str) -> Iterator[tuple[str, str | None]]:
    """The files of a module and of the packages above it. Nothing is imported."""
    folders, parts = sys.path, name.split(".")
    for depth, part in enumerate(parts, 1):
        if not (spec := PathFinder.find_spec(part, folders)):
            return
        yield ".".join(parts[:depth]), spec.origin
        folders = [str(Path(folder, part)) for folder in folders if Path(folder, part).is_dir()]
