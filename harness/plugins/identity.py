"""What defines a plugin, so that a change to it starts a new run."""

import ast
import hashlib
import inspect
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from harness.plugins.faults import is_users_file
from harness.plugins.modules import module_file, syntax
from harness.plugins.options import is_constant


def fingerprint(function: Callable[..., object]) -> str:
    """A hash of a plugin's source file, and of the user's own modules that it imports, directly or not."""
    bound = _bound(function)
    function = inspect.unwrap(getattr(function, "func", function))
    home = sys.modules.get(getattr(function, "__module__", ""))
    file = Path(getattr(home, "__file__", None) or "")
    sources: dict[Path, bytes] = {}
    pending = [file] if file.is_file() else []
    while pending:
        if (file := pending.pop().resolve()) not in sources:
            sources[file] = file.read_bytes()
            pending += _imported_files(file) if is_users_file(str(file)) else ()
    # A notebook's function has no file, and two closures share one.
    parts = [*sorted(sources.values()), _behaviour(function, with_code=not sources).encode(), bound.encode()]
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]


def _imported_files(file: Path) -> Iterator[Path]:
    """Read from the source, since an imported constant, or an import inside a function, leaves no trace."""
    for node in ast.walk(syntax(file)):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        package, level = getattr(node, "module", None) or "", getattr(node, "level", 0)
        folders = file.parents[level - 1 : level] if level else (file.parent, Path.cwd())
        for name in (package, *(f"{package}.{alias.name}".lstrip(".") for alias in node.names)):
            nearby = [module_file(folder, name) for folder in folders if name or level]
            imported = Path(getattr(sys.modules.get(name), "__file__", None) or "")
            found = list(filter(None, nearby)) or [imported]
            yield from (path for path in found if path.is_file() and is_users_file(str(path)))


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
