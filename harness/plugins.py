"""One registry for scorers and judges, whether built in, in the project, or installed."""

import ast
import hashlib
import importlib
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any, Generic, TypeVar, get_type_hints

from pydantic import TypeAdapter, ValidationError

from harness.errors import HarnessError, InputError, unknown

T = TypeVar("T")

_helpers: dict[str, tuple[Path, bytes | None]] = {}
"""The user's modules that a loaded file imported, by name, and their source at the time."""


class Registry(Generic[T]):
    """Plugins of one kind, by name.

    `folder` is the project folder that holds them, and the suffix of their entry point group. A project's
    file wins over a built-in of the same name, and is loaded only when it or one of its plugins is named.
    """

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._kind = folder.removesuffix("s")
        self._mark = f"_harness_{self._kind}"
        self._plugins: dict[str, T] = {}

    def add(self, name: str, function: Callable[..., object], plugin: T) -> None:
        self._plugins[name] = plugin
        # A module is imported only once, so its plugins must be known by sight from then on.
        vars(function)[self._mark] = name, plugin

    def declared(self, function: object) -> tuple[str, T] | None:
        """The name and the plugin that a function was registered as."""
        found = getattr(function, self._mark, None)
        return found if isinstance(found, tuple) else None

    def find(self, name: str) -> T | None:
        path = Path(name) if name.endswith(".py") else Path(self.folder, f"{name}.py")
        if re.fullmatch(r"[\w-]+", path.stem) and path.is_file():
            return self._choose(path.stem, str(path), partial(load_file, path))
        if name in self._plugins:
            return self._plugins[name]
        if len(homes := [path for defined, path in self._in_project() if defined == name]) > 1:
            raise InputError(f'{homes[0]} and {homes[1]} both define the {self._kind} "{name}". Rename one.')
        if homes:
            return self._choose(name, str(homes[0]), partial(load_file, homes[0]))
        for entry in entry_points(group=f"harness.{self.folder}", name=name):
            return self._choose(name, entry.value, partial(_loading, entry.value, entry.load))
        return None

    def names(self) -> list[str]:
        files = {path.stem for path in Path(self.folder).glob("[!_]*") if path.suffix in (".yaml", ".yml")}
        installed = entry_points(group=f"harness.{self.folder}").names
        return sorted({*self._plugins, *files, *dict(self._in_project()), *installed})

    def _in_project(self) -> Iterator[tuple[str, Path]]:
        """The plugins in the project's files, found without running any."""
        for path in sorted(Path(self.folder).glob("[!_]*.py")):
            for node in _syntax(path).body:
                for decorator in getattr(node, "decorator_list", ()):
                    if ast.unparse(getattr(decorator, "func", decorator)).rpartition(".")[2] == self._kind:
                        given = {word.arg: word.value for word in getattr(decorator, "keywords", ())}
                        yield getattr(given.get("name"), "value", vars(node)["name"]), path

    def _choose(self, name: str, place: str, load: Callable[[], object]) -> T:
        """The plugin of that name in a module, or else its only one."""
        # A project's file is read afresh each time, so what it defines must not outlive the lookup.
        before = dict(self._plugins)
        try:
            loaded = load()
            added = {key: plugin for key, plugin in self._plugins.items() if before.get(key) is not plugin}
        finally:
            self._plugins = before
        if named := self.declared(loaded):
            return named[1]
        offered = dict(filter(None, map(self.declared, getattr(loaded, "__dict__", {}).values()))) or added
        if name in offered or name in added:
            return (offered | added)[name]
        if len(offered) == 1:
            return next(iter(offered.values()))
        remedy = f"Put @harness.{self._kind} on a function of that name."
        if offered:
            remedy = f"Name one of its {self.folder}: {', '.join(offered)}."
        raise InputError(f'{place} defines no {self._kind} "{name}". {remedy}')


def load_file(path: Path) -> ModuleType:
    """Run a user's Python file as a module, with its own folder and the project's importable."""
    file = path.resolve()
    name = f"harness_user_{hashlib.sha256(str(file).encode()).hexdigest()[:8]}_{path.stem}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(file)
    add_project_to_path()
    with _importing_from(file.parent):
        # Compiled from source: a cached .pyc misses an edit made within the same second.
        _loading(str(path), lambda: exec(compile(file.read_bytes(), file, "exec"), vars(module)))
    return module


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Python keeps a module by its name alone, which would serve an edited helper, or another folder's."""
    if any(_is_stale(name, folder) for name in _helpers):
        while _helpers:
            sys.modules.pop(_helpers.popitem()[0], None)
    known = set(sys.modules)
    # Last, so that scorers/rouge.py can import the rouge that is installed.
    if added := str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        yield
    finally:
        if added:
            sys.path.remove(str(folder))
        for name in sys.modules.keys() - known:
            file = getattr(sys.modules[name], "__file__", None)
            if file and is_users_file(file) and not name.startswith("harness_user_"):
                _helpers[name] = Path(file), _source(Path(file))


def _is_stale(helper: str, folder: Path) -> bool:
    path, source = _helpers[helper]
    meant = _module_file(Path.cwd(), helper) or _module_file(folder, helper) or path
    return meant != path or _source(path) != source


def _source(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _syntax(path: Path) -> ast.Module:
    # A file that does not parse says so when it is run.
    with suppress(SyntaxError, ValueError):
        return ast.parse(_source(path) or b"")
    return ast.Module([], [])


def _module_file(folder: Path, name: str) -> Path | None:
    base = folder.joinpath(*name.split("."))
    return next(filter(Path.is_file, (base / "__init__.py", Path(f"{base}.py"))), None)


def load_module(name: str) -> ModuleType:
    """Import a user's module by its dotted name."""
    add_project_to_path()
    return _loading(name, lambda: importlib.import_module(name))


def add_project_to_path() -> None:
    if (project := str(Path.cwd())) not in sys.path:
        sys.path.append(project)


def _loading(place: str, load: Callable[[], T]) -> T:
    try:
        return load()
    except HarnessError as error:
        raise InputError(f"{place}: {error}") from error
    except (Exception, SystemExit) as error:
        raise InputError(f"{place} could not be loaded: {describe_error(error)}") from error


def describe_error(error: BaseException) -> str:
    """An exception from a user's code in one line, with the place in that code."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if is_users_file(frame.filename)]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    text = explain(error) if isinstance(error, ValidationError) else str(error)
    return f"{type(error).__name__}: {text}{place}"


def explain(error: ValidationError) -> str:
    """Pydantic's first complaint, as "field: problem"."""
    first = error.errors()[0]
    place = ".".join(str(part) for part in first["loc"])
    return f"{place}{': ' if place else ''}{first['msg'].removeprefix('Value error, ')}"


def is_users_file(filename: str) -> bool:
    installed = (sys.prefix, sys.base_prefix, str(Path(__file__).parent), "<")
    return not filename.startswith(installed) and "site-packages" not in filename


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
    for node in ast.walk(_syntax(file)):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        package, level = getattr(node, "module", None) or "", getattr(node, "level", 0)
        folders = file.parents[level - 1 : level] if level else (file.parent, Path.cwd())
        for name in (package, *(f"{package}.{alias.name}".lstrip(".") for alias in node.names)):
            nearby = [_module_file(folder, name) for folder in folders if name or level]
            imported = Path(getattr(sys.modules.get(name), "__file__", None) or "")
            found = list(filter(None, nearby)) or [imported]
            yield from (path for path in found if path.is_file() and is_users_file(str(path)))


def _bound(function: Callable[..., object]) -> str:
    """What tells apart two partials of one function, or two objects of one class."""
    if isinstance(function, partial):
        return repr([_bound(function.func), function.args, function.keywords])
    state = getattr(getattr(function, "__self__", function), "__dict__", {})
    return repr({key: value for key, value in state.items() if _is_constant(value)})


def _behaviour(function: Callable[..., object], *, with_code: bool) -> str:
    code = getattr(function, "__code__", None)
    cells = [cell.cell_contents for cell in getattr(function, "__closure__", None) or ()]
    parts = [getattr(function, "__qualname__", type(function).__qualname__), *filter(_is_constant, cells)]
    if code and (with_code or code.co_name == "<lambda>"):
        scope = getattr(function, "__globals__", {})
        parts += [code.co_code, code.co_names, *filter(_is_constant, code.co_consts)]
        parts += filter(_is_constant, map(scope.get, code.co_names))
    return repr(parts)


def _is_constant(value: object) -> bool:
    return isinstance(value, str | int | float)


def parse_options(owner: str, text: str, function: Callable[..., object]) -> dict[str, Any]:
    """Read `key=value,key=value` as a function's keyword-only arguments, converted to their annotated types.

    A comma ends a value only when an option's name follows it, and the first option needs no name, so
    `regex:(\\d{1,3})` needs no escaping.
    """
    names = list(keyword_parameters(function))
    if not text:
        return check_options(owner, {}, function)
    if names and not re.match(r"\w+=", text):
        text = f"{names[0]}={text}"
    pairs = [part.partition("=") for part in re.split(r",\s*(?=\w+=)", text)]
    return check_options(owner, {key: value for key, _, value in pairs}, function)


def keyword_parameters(function: Callable[..., object]) -> dict[str, inspect.Parameter]:
    return {p.name: p for p in inspect.signature(function).parameters.values() if p.kind is p.KEYWORD_ONLY}


def check_options(owner: str, options: Mapping[str, Any], function: Callable[..., object]) -> dict[str, Any]:
    parameters = keyword_parameters(function)
    checked = {}
    for key, value in options.items():
        if key not in parameters and key in inspect.signature(function).parameters:
            raise InputError(
                f"{owner}: {key} is not an option. Put a * before it in the function's parameters."
            )
        if key not in parameters:
            raise InputError(f"{owner}: {unknown('option', key, parameters)}")
        annotation = get_type_hints(function, include_extras=True).get(key, Any)
        if annotation is Any and _is_constant(parameters[key].default):
            annotation = type(parameters[key].default)
        try:
            checked[key] = TypeAdapter(annotation).validate_python(value)
        except ValidationError as error:
            raise InputError(f'{owner}: {key} cannot be "{value}". {explain(error)}.') from None
    for key, parameter in parameters.items():
        if parameter.default is parameter.empty and key not in checked:
            raise InputError(f"{owner} needs the option {key}. Add it after a colon: NAME:{key}=VALUE")
    return checked
