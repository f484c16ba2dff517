"""Importing a user's files and modules."""

import ast
import hashlib
import importlib
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from harness.errors import HarnessError, InputError
from harness.plugins.faults import describe_error, is_users_file
from harness.plugins.reads import forget, holds_stale_file, watching

T = TypeVar("T")

_helpers: dict[str, tuple[Path, bytes | None]] = {}
"""The user's modules that a loaded file imported, by name, and their source at the time."""


def load_file(path: Path) -> ModuleType:
    """Run a user's Python file as a module, with its own folder and the project's importable."""
    file = path.resolve()
    name = f"harness_user_{hashlib.sha256(str(file).encode()).hexdigest()[:8]}_{path.stem}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(file)
    add_project_to_path()
    forget(file)
    with _importing_from(file.parent):
        loading(str(path), lambda: exec(compile(file.read_bytes(), file, "exec"), vars(module)))
    return module


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Python keeps a module by its name alone, which would serve an edited helper, or another folder's."""
    if any(_is_stale(name, folder) for name in _helpers) or holds_stale_file(
        file for file, _ in _helpers.values()
    ):
        while _helpers:
            name, (file, _) = _helpers.popitem()
            sys.modules.pop(name, None)
            forget(file)
        importlib.invalidate_caches()
    # Last, so that scorers/rouge.py can import the rouge that is installed.
    if added := str(folder) not in sys.path:
        is_before_project = _searched(folder)[0] == folder and sys.path[-1] == str(Path.cwd())
        sys.path.insert(len(sys.path) - is_before_project, str(folder))
    known, caching = set(sys.modules), sys.dont_write_bytecode
    sys.dont_write_bytecode = True  # A cached .pyc misses an edit made within the same second.
    try:
        with watching():
            yield
    finally:
        sys.dont_write_bytecode = caching
        if added:
            sys.path.remove(str(folder))
        note_imports(known)


def _searched(folder: Path) -> tuple[Path, Path]:
    """Where a file's imports are looked for. One outside the project, as in another checkout, prefers its own."""
    return (Path.cwd(), folder) if folder.is_relative_to(Path.cwd()) else (folder, Path.cwd())


def _first_file(name: str, folders: Iterable[Path]) -> Path | None:
    return next(filter(None, (module_file(folder, name) for folder in folders)), None)


def check_imports(file: Path, sources: Iterable[Path], *, only_in_functions: bool) -> None:
    """Refuse a system in `file` that would run with another folder's module in place of its own of that name."""
    folder = next(each for each in file.parents if not (each / "__init__.py").is_file())
    is_copy = (Path.cwd() / file.relative_to(folder)).is_file()
    for source in sorted(each for each in sources if each.is_relative_to(folder)):
        for name in _imported_names(syntax(source), only_in_functions=only_in_functions):
            # A file that imports its own name means another module.
            if name != source.stem:
                _refuse_other_copy(name, [folder] if is_copy else _searched(folder))


def _imported_names(tree: ast.Module, *, only_in_functions: bool) -> Iterator[str]:
    functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))
    for node in (node for part in (functions if only_in_functions else [tree]) for node in ast.walk(part)):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def _refuse_other_copy(name: str, folders: Iterable[Path]) -> None:
    own, served = _first_file(name, folders), file_of(sys.modules.get(name)) or module_file(Path.cwd(), name)
    if own and served and is_users_file(str(served)) and not own.samefile(served):
        raise InputError(
            f'"{name}" would be imported from {served}, and not from {own}. Rename one. Or run each system from '
            "its own folder, in its own process and with the same --logs, and then use `harness compare`."
        )


def note_imports(known: Collection[str]) -> None:
    """Remember the user's modules that were imported besides those `known`, to run them afresh once edited."""
    for name in sys.modules.keys() - known:
        file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
        if file and is_users_file(file) and not name.startswith("harness_user_"):
            _helpers[name] = Path(file).resolve(), _source(Path(file))


def was_loaded(module: ModuleType | None) -> bool:
    """Whether this program imported it, and so saw the files that it read."""
    return module is not None and (module.__name__.startswith("harness_user_") or module.__name__ in _helpers)


def _is_stale(helper: str, folder: Path) -> bool:
    path, source = _helpers[helper]
    meant = _first_file(helper, _searched(folder)) or path
    return meant.resolve() != path or _source(path) != source


def _source(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def syntax(path: Path) -> ast.Module:
    """A file's syntax tree, which callers share and must not change."""
    return _parsed(_source(path) or b"")


@lru_cache(maxsize=32)
def _parsed(source: bytes) -> ast.Module:
    # A file that does not parse says so when it is run.
    with suppress(SyntaxError, ValueError):
        return ast.parse(source)
    return ast.Module([], [])


def module_file(folder: Path, name: str) -> Path | None:
    base = folder.joinpath(*name.split("."))
    return next(filter(Path.is_file, (base / "__init__.py", Path(f"{base}.py"))), None)


def load_module(name: str) -> ModuleType:
    """Import a user's module by its dotted name."""
    add_project_to_path()
    with _importing_from(Path.cwd()):
        module = loading(name, lambda: importlib.import_module(name))
    _refuse_other_copy(name.partition(".")[0], [Path.cwd()])
    return module


_added_project: list[str] = []


def add_project_to_path() -> None:
    """In place of the one added before, which would otherwise be searched first after a change of folder."""
    project = str(Path.cwd())
    if _added_project and _added_project[0] != project and (earlier := _added_project.pop()) in sys.path:
        sys.path.remove(earlier)
    if project not in sys.path:
        sys.path.append(project)
        _added_project[:] = [project]


def loading(place: str, load: Callable[[], T]) -> T:
    try:
        return load()
    except HarnessError as error:
        raise InputError(f"{place}: {error}") from error
    except (Exception, SystemExit) as error:
        raise InputError(f"{place} could not be loaded: {describe_error(error)}") from error


def file_of(module: ModuleType | None) -> Path | None:
    file = Path(getattr(module, "__file__", None) or "")
    return file.resolve() if file.is_file() else None
