"""What defines a plugin, so that a change to it starts a new run."""

import ast
import hashlib
import inspect
import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from types import ModuleType

from harness.plugins.faults import is_users_file
from harness.plugins.modules import file_of, module_file, syntax, was_loaded
from harness.plugins.options import is_constant
from harness.plugins.own_code import own_code
from harness.plugins.reach import Reach
from harness.plugins.reads import Reads

_USUAL_FOLDERS = (".", "judges", "scorers")

OWN_CODE: dict[str, str] = {}
"""For the hashes that `identify` has given: one of only the code that the function uses, where that is known."""


def identify(function: Callable[..., object], home: ModuleType | None = None) -> tuple[str, Reads]:
    """A hash of what defines a user's function before it runs, and the files that it will have read.

    `home` is the module in which it was found by name, which need not be the one that defines it.
    """
    # If the user imported it, what it read meanwhile can only be known by the values that it holds.
    by_value = not home and not was_loaded(_module_of(function))
    reach = Reach(function, with_values=by_value)
    named = file_of(home) or file_of(_module_of(function))
    sources = _sources([file_of(_module_of(function)), named, *reach.files])
    extra = []
    # Two folders can hold the same source beside other data.
    if named and is_users_file(str(named)) and (folder := _folder_of(named)) not in _USUAL_FOLDERS:
        extra.append(folder)
    extra += reach.values if by_value else []
    extra += _edited_since_import(sources)
    whole, file = _hash(function, sources, extra), file_of(_module_of(function))
    if file and inspect.isfunction(function) and (used := own_code(function, syntax(file))):
        OWN_CODE[whole] = _hash(function, _sources(_imported_files(file, used)), [*extra, ast.unparse(used)])
    return whole, Reads(sources)


def _edited_since_import(sources: Mapping[Path, bytes]) -> list[str]:
    """Sources that run in place of those on disk. Their replies must never pass for the new code's."""
    running = []
    for module in list(sys.modules.values()):
        fields = getattr(module, "__dict__", {})
        name, spec = fields.get("__file__"), fields.get("__spec__")
        if (
            spec
            and isinstance(name, str)
            and is_users_file(name)
            and (file := Path(name).resolve()) in sources
        ):
            # Reloading a module gives it a new spec.
            _, source = _imported_as.setdefault(id(spec), (spec, sources[file]))
            if source != sources[file]:
                logging.getLogger("harness").warning(
                    "%s was edited after it was imported, so its old code runs. Reload it, or restart.", name
                )
                running.append(source.hex())
    return sorted(running)


_imported_as: dict[int, tuple[object, bytes]] = {}


def fingerprint(function: Callable[..., object]) -> str:
    """A hash of a function's source file, and of the user's own modules that it imports, directly or not."""
    return _hash(function, _sources([file_of(_module_of(function))]), [])


def _hash(function: Callable[..., object], sources: Mapping[Path, bytes], extra: Sequence[str]) -> str:
    # A notebook's function has no file, and two closures share one.
    behaviour = _behaviour(_innermost(function), with_code=file_of(_module_of(function)) is None)
    texts = [text.encode(errors="surrogatepass") for text in (behaviour, _bound(function), *extra)]
    return hashlib.sha256(b"\0".join([*sorted(sources.values()), *texts])).hexdigest()[:16]


def _innermost(function: Callable[..., object]) -> Callable[..., object]:
    inner: Callable[..., object] = inspect.unwrap(getattr(function, "func", function))
    return inner


def _module_of(function: Callable[..., object]) -> ModuleType | None:
    return sys.modules.get(getattr(_innermost(function), "__module__", ""))


def _folder_of(file: Path) -> str:
    return Path(os.path.relpath(file.parent)).as_posix()


def _sources(roots: Iterable[Path | None]) -> dict[Path, bytes]:
    sources: dict[Path, bytes] = {}
    pending = list(filter(None, roots))
    while pending:
        if (file := pending.pop().resolve()) not in sources:
            sources[file] = file.read_bytes()
            if is_users_file(str(file)):
                pending += _imported_files(file, syntax(file))
                # Importing a module runs the __init__.py of each package above it.
                package = file.parents[file.name == "__init__.py"] / "__init__.py"
                pending += [package] * package.is_file()
    return sources


def _imported_files(file: Path, tree: ast.Module) -> Iterator[Path]:
    """Read from the source, since an imported constant, or an import inside a function, leaves no trace."""
    for node in _imports(tree):
        package, level = getattr(node, "module", None) or "", getattr(node, "level", 0)
        folders = file.parents[level - 1 : level] if level else (file.parent, Path.cwd())
        for name in (package, *(f"{package}.{alias.name}".lstrip(".") for alias in node.names)):
            nearby = [module_file(folder, name) for folder in folders if name or level]
            imported = Path(getattr(sys.modules.get(name), "__file__", None) or "")
            found = list(filter(None, nearby)) or [imported]
            if name and not level and name not in sys.modules and not any(nearby):
                found = list(filter(None, (module_file(Path(folder), name) for folder in sys.path)))[:1]
            yield from (path for path in found if path.is_file() and is_users_file(str(path)))


@lru_cache(maxsize=64)
def _imports(tree: ast.Module) -> list[ast.Import | ast.ImportFrom]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]


def _bound(function: Callable[..., object]) -> str:
    """What tells apart two partials of one function, or two objects of one class."""
    if isinstance(function, partial):
        return repr([_bound(function.func), function.args, function.keywords])
    state = getattr(getattr(function, "__self__", function), "__dict__", {})
    return repr({key: value for key, value in state.items() if is_constant(value)})


def _behaviour(function: Callable[..., object], *, with_code: bool) -> str:
    code = getattr(function, "__code__", None)
    cells = [cell.cell_contents for cell in getattr(function, "__closure__", None) or ()]
    parts = [getattr(function, "__qualname__", type(function).__qualname__), *filter(is_constant, cells)]
    if code and (with_code or code.co_name == "<lambda>"):
        scope = getattr(function, "__globals__", {})
        parts += [code.co_code, code.co_names, *filter(is_constant, code.co_consts)]
        parts += filter(is_constant, map(scope.get, code.co_names))
    return repr(parts)
