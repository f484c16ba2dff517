"""What a function leads to in memory, for which its source files alone are not enough.

A function that names a value which differs in every process, such as the time, is never resumed from Python. Make
that value inside the function, or name the function as py:MODULE:FUNCTION.
"""

import argparse
import ast
import inspect
import operator
import string
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from functools import partial
from pathlib import Path, PurePath
from types import CellType, CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import jinja2

from harness.plugins.faults import is_users_file
from harness.plugins.modules import file_of, syntax

_LARGE = 200
_PLAIN = (float, int, str, bytes, PurePath, Enum)
_PLAIN_HOLDERS = (SimpleNamespace, argparse.Namespace, string.Template)


@dataclass
class _Holder:
    """A container or a variable. What a function changes in it during a run, such as a count, is no edit."""

    read: Callable[[], list[object]]
    as_set: list[object]
    """As the user last left it."""
    after_run: list[object]


_holders: dict[tuple[int, str], _Holder] = {}


def note_run_ended() -> None:
    for holder in list(_holders.values()):
        holder.after_run = holder.read()


def _as_set(owner: object, name: str, read: Callable[[], list[object]]) -> list[object]:
    now, holder = read(), _holders.get((id(owner), name))
    if (
        holder is None
        or len(now) != len(holder.after_run)
        or not all(map(operator.is_, now, holder.after_run))
    ):
        holder = _holders[id(owner), name] = _Holder(read, now, now)
    return holder.as_set


class Reach:
    """The user's source files and the plain values that a function leads to, through wrappers and objects.

    Without `with_values` only the files are wanted, so large containers are passed over.
    """

    def __init__(self, function: object, *, with_values: bool) -> None:
        self.files: set[Path | None] = set()
        self.values: list[str] = []
        self._is_users: dict[str, bool] = {}
        self._literals: dict[Path | None, dict[str, object]] = {None: {}}
        seen: dict[int, object] = {}
        pending = [function]
        while pending:
            if issubclass(type(value := pending.pop()), _PLAIN):
                self.values.append(repr(value))
            elif id(value) not in seen:
                seen[id(value)] = value
                # Even a look at its type runs the code of a proxy, which may raise anything.
                with suppress(Exception):
                    if with_values or not isinstance(value, dict | list | tuple | set) or len(value) < _LARGE:
                        pending += self._visit(value)

    def _visit(self, value: Any) -> Iterable[object]:
        if isinstance(value, dict):
            return _as_set(value, "", lambda: [each for pair in list(value.items()) for each in pair])
        if isinstance(value, list | tuple):
            return _as_set(value, "", lambda: list(value)) if isinstance(value, list) else value
        if isinstance(value, set | frozenset):
            return _as_set(
                value,
                "",
                lambda: sorted((each for each in set(value) if isinstance(each, str | int)), key=repr),
            )
        if isinstance(value, partial):
            return [value.func, value.args, value.keywords]
        if inspect.ismethod(value):
            return [value.__func__, value.__self__]
        if inspect.isfunction(value):
            return self._named_by(value)
        if isinstance(value, jinja2.Template):
            return [each for each in value.root_render_func.__code__.co_consts if isinstance(each, str)]
        if isinstance(value, type):
            own = [each for name, each in vars(value).items() if inspect.isfunction(each) or name[0] != "_"]
            return [*value.__bases__, *own] if self._take(value) else []
        if isinstance(value, _PLAIN_HOLDERS) or self._take(type(value)):
            slots = getattr(type(value), "__slots__", ())
            in_slots = _as_set(
                value, "", lambda: [getattr(value, name, None) for name in slots if name[0] != "_"]
            )
            return [type(value), getattr(value, "__dict__", None), *in_slots]
        return [inspect.getattr_static(value, "__wrapped__", None)]

    def _named_by(self, function: FunctionType) -> list[object]:
        held = [
            each for cell in function.__closure__ or () for each in _as_set(cell, "", partial(_content, cell))
        ]
        held.append(vars(function).get("__wrapped__"))
        if not self._take(function):
            return list(filter(callable, held))
        names = list(dict.fromkeys(_names(function.__code__)))
        named = self._variables(function.__globals__, names)
        modules = [m for m in named if type(m) is ModuleType and is_users_file(str(file_of(m) or "<"))]
        named += [each for module in modules for each in self._variables(vars(module), names)]
        # The defaults of a function at the top of a file are in its source.
        is_made = "<" in function.__qualname__ or file_of(sys.modules.get(function.__module__)) is None
        defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
        return [
            *held,
            *named,
            *(each for each in defaults if is_made or not issubclass(type(each), _PLAIN)),
        ]

    def _variables(self, scope: dict[str, Any], names: Iterable[str]) -> list[object]:
        """The values of a module's variables, apart from those that its source states."""
        file = file_of(sys.modules.get(scope.get("__name__", "")))
        if file and file not in self._literals:
            self._literals[file] = _literals(file)
        stated, found = self._literals[file], []
        for name in filter(scope.__contains__, names):
            (value,) = _as_set(scope, name, partial(_variable, scope, name))
            if not (name in stated and type(value) is type(stated[name]) and value == stated[name]):
                found.append(value)
        return found

    def _take(self, definition: type | FunctionType) -> bool:
        """Whether the user wrote it, in a file or a notebook."""
        if (module := definition.__module__) not in self._is_users:
            file = file_of(sys.modules.get(module))
            self._is_users[module] = is_users_file(str(file)) if file else module == "__main__"
            self.files |= {file} if self._is_users[module] else set()
        return self._is_users[module]


def _content(cell: CellType) -> list[object]:
    with suppress(ValueError):  # A cell is empty until its variable is assigned.
        return [cell.cell_contents]
    return []


def _variable(scope: dict[str, Any], name: str) -> list[object]:
    return [scope.get(name)]


def _literals(file: Path) -> dict[str, object]:
    """The texts and numbers that a file gives to a name once, at its top."""
    assigned = [
        (target.id, node.value)
        for node in syntax(file).body
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name)
    ]
    times = Counter(name for name, _ in assigned)
    return {
        name: node.value for name, node in assigned if isinstance(node, ast.Constant) and times[name] == 1
    }


def _names(code: CodeType) -> Iterator[str]:
    yield from (name for name in code.co_names if not name.startswith("__"))
    yield from (name for inner in code.co_consts if isinstance(inner, CodeType) for name in _names(inner))
