"""One registry for scorers and judges, whether built in, in the project, or installed."""

import hashlib
import importlib.util
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Mapping
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any, Generic, TypeVar, get_type_hints

from pydantic import TypeAdapter, ValidationError

from harness.errors import HarnessError, InputError, unknown

T = TypeVar("T")


class Registry(Generic[T]):
    """Plugins of one kind, by name.

    `folder` is the project folder that holds them, and the suffix of their entry point group. A project's
    file wins over a built-in of the same name, and is loaded only when it is named.
    """

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._plugins: dict[str, T] = {}

    def add(self, name: str, plugin: T) -> None:
        self._plugins[name] = plugin

    def find(self, name: str) -> T | None:
        path = Path(name) if name.endswith(".py") else Path(self.folder, f"{name}.py")
        if re.fullmatch(r"[\w-]+", path.stem) and path.is_file():
            return self._from_file(path)
        if name not in self._plugins:
            for entry in entry_points(group=f"harness.{self.folder}", name=name):
                return self._only(name, entry.value, _loading(entry.value, lambda: self._capture(entry.load)))  # noqa: B023
        return self._plugins.get(name)

    def names(self) -> list[str]:
        files = {p.stem for p in Path(self.folder).glob("[!_]*") if p.suffix in (".py", ".yaml", ".yml")}
        return sorted({*self._plugins, *files, *entry_points(group=f"harness.{self.folder}").names})

    def _from_file(self, path: Path) -> T:
        # A project's file is read afresh each time, so what it defines must not outlive the lookup.
        before = dict(self._plugins)
        try:
            return self._only(path.stem, str(path), self._capture(lambda: load_file(path)))
        finally:
            self._plugins = before

    def _capture(self, load: Callable[[], object]) -> dict[str, T]:
        before = dict(self._plugins)
        load()
        return {name: plugin for name, plugin in self._plugins.items() if before.get(name) is not plugin}

    def _only(self, name: str, place: str, added: dict[str, T]) -> T:
        if name in added:
            return added[name]
        if len(added) == 1:
            return next(iter(added.values()))
        kind = self.folder.removesuffix("s")
        raise InputError(
            f'{place} defines no {kind} "{name}". Put @harness.{kind} on a function of that name.'
        )


def load_file(path: Path) -> ModuleType:
    """Run a user's Python file as a module, with the project's folder importable."""
    name = f"harness_user_{hashlib.sha256(str(path.resolve()).encode()).hexdigest()[:8]}_{path.stem}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path.resolve())
    add_project_to_path()
    # Compiled from source: a cached .pyc misses an edit made within the same second.
    _loading(str(path), lambda: exec(compile(path.read_bytes(), path.resolve(), "exec"), vars(module)))
    return module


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
    sources: dict[str, bytes] = {}
    pending = [home] if home else []
    while pending:
        module = pending.pop()
        filename = getattr(module, "__file__", None) or ""
        if filename in sources or not Path(filename).is_file():
            continue
        if module is home or is_users_file(filename):
            sources[filename] = Path(filename).read_bytes()
        if is_users_file(filename):
            pending += filter(None, map(inspect.getmodule, list(vars(module).values())))
    # A notebook's function has no file, and two closures share one.
    parts = [*sorted(sources.values()), _behaviour(function, with_code=not sources).encode(), bound.encode()]
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]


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
