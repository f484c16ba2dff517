"""Finding a scorer or judge by name: built in, in the project, or installed."""

import ast
import re
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Generic, TypeVar

from harness.errors import InputError
from harness.plugins.modules import load_file, loading, syntax

T = TypeVar("T")

_LATER_BUILT_INS = {"tool_calls", "json_fields", "retrieval", "faithfulness", "correctness", "relevance"}
"""These names were free in the first release, so any plugin of a project or a package that has one keeps it."""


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
        if name in self._plugins and name not in _LATER_BUILT_INS:
            return self._plugins[name]
        if len(homes := [path for defined, path in self._in_project() if defined == name]) > 1:
            raise InputError(f'{homes[0]} and {homes[1]} both define the {self._kind} "{name}". Rename one.')
        if homes:
            return self._choose(name, str(homes[0]), partial(load_file, homes[0]))
        for entry in entry_points(group=f"harness.{self.folder}", name=name):
            return self._choose(name, entry.value, partial(loading, entry.value, entry.load))
        return self._plugins.get(name)

    def names(self) -> list[str]:
        files = {path.stem for path in Path(self.folder).glob("[!_]*") if path.suffix in (".yaml", ".yml")}
        installed = entry_points(group=f"harness.{self.folder}").names
        return sorted({*self._plugins, *files, *dict(self._in_project()), *installed})

    def is_in(self, path: Path) -> bool:
        """Whether a file defines a plugin of this kind."""
        return any(self._defined_in(path))

    def _in_project(self) -> Iterator[tuple[str, Path]]:
        paths = sorted(Path(self.folder).glob("[!_]*.py"))
        return ((name, path) for path in paths for name in self._defined_in(path))

    def _defined_in(self, path: Path) -> Iterator[str]:
        """The plugins in a file, found without running it."""
        for node in syntax(path).body:
            for decorator in getattr(node, "decorator_list", ()):
                if ast.unparse(getattr(decorator, "func", decorator)).rpartition(".")[2] == self._kind:
                    given = {word.arg: word.value for word in getattr(decorator, "keywords", ())}
                    yield getattr(given.get("name"), "value", vars(node)["name"])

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
