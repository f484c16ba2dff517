"""The scorer contract: a function from an item and a reply to a grade."""

import inspect
import math
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any, TypeVar, overload

from harness.errors import CallError, InputError, unknown
from harness.plugins import Registry, describe_error, identify, keyword_parameters, parse_options
from harness.plugins.options import names_option, without
from harness.plugins.reads import Reads
from harness.plugins.typed import ItemType, check_order, takes_sample
from harness.records import Item, Source
from harness.store.measures import is_measure_name

Function = TypeVar("Function", bound=Callable[..., object])
T = TypeVar("T")
Bounds = tuple[float, float] | None

VERSION = 4
"""Of the built-in scorers. Raise it when any reply could get another score: stored replies are then regraded."""

_LONGEST_INLINE = 100_000

INLINE = ContextVar("inline", default=False)
"""Whether a scorer is being run on the event loop, where it must not wait for anything."""


class NeedsThread(Exception):
    """An inline scorer has met a reply that takes time. It is run again, in a thread."""


def require_thread() -> None:
    if INLINE.get():
        raise NeedsThread


@dataclass(frozen=True)
class Grade:
    """A score, with the part of the reply that it rests on and the reason for it.

    >>> Grade(1.0, extracted="12", explanation="It may be in another unit.", doubtful=True).value
    1.0
    """

    value: float
    extracted: str | None = None
    explanation: str | None = None
    doubtful: bool = False
    """The rule could not be sure, and `value` is its best guess."""
    parts: Mapping[str, float] | None = None
    """Further measures, beside `value`. One that is left out does not apply to the item, whatever the reply."""


@dataclass(frozen=True)
class _Plugin:
    function: Callable[..., object]
    bounds: Bounds = (0.0, 1.0)
    needs: tuple[str, ...] = ()
    check: Callable[..., object] | None = None
    inline: bool = False
    runs_code: bool = False
    keys: tuple[str, ...] = ()
    parts: Callable[..., Iterable[str]] | None = None
    applies: Callable[..., bool] | None = None


SCORERS: Registry[_Plugin] = Registry("scorers")


@overload
def scorer(function: Function, /) -> Function: ...
@overload
def scorer(
    *,
    name: str | None = None,
    bounds: Bounds = (0.0, 1.0),
    needs: Sequence[str] = (),
    check: Callable[..., object] | None = None,
    inline: bool = False,
    runs_code: bool = False,
    keys: Sequence[str] = (),
    parts: Callable[..., Iterable[str]] | None = None,
    applies: Callable[..., bool] | None = None,
) -> Callable[[Function], Function]: ...
def scorer(
    function: Function | None = None,
    /,
    *,
    name: str | None = None,
    bounds: Bounds = (0.0, 1.0),
    needs: Sequence[str] = (),
    check: Callable[..., object] | None = None,
    inline: bool = False,
    runs_code: bool = False,
    keys: Sequence[str] = (),
    parts: Callable[..., Iterable[str]] | None = None,
    applies: Callable[..., bool] | None = None,
) -> Function | Callable[[Function], Function]:
    """Register `function(item, output, *, option=default)`, which returns a bool, a number or a `Grade`.

    It may also take `sample`, to see all that the system returned, and return a mapping, to give one measure
    for each key. The first key is then the primary.

    >>> @scorer
    ... def cited(item, output, sample):
    ...     return {"cites": item.metadata["source"] in sample.data["sources"], "brief": len(output) < 200}

    `bounds` is the range of its scores, or None. `needs` names the item fields that it cannot do without,
    and "context" if it needs the system's passages.
    `check(item)` sees each item before any model is called, and raises ValueError to refuse it; it is also
    given any options that it names. An `inline` scorer is quick and never blocks, so it runs without a thread
    or a time limit. One that `runs_code` needs `--allow-code`.

    `keys` are those of its mapping, and `parts(item)` names its `Grade.parts`, so that a guard can be checked
    before any call. As a further measure, it leaves out the items for which `applies(item)` is false. As the
    primary it refuses them, with that function's docstring as the remedy.
    """
    if function is not None and not callable(function):
        raise InputError(f'@scorer takes its name by keyword: @scorer(name="{function}")')
    if bounds is not None and not -math.inf < bounds[0] < bounds[1] < math.inf:
        raise InputError(f"a scorer's bounds cannot be {bounds}. Give a finite (low, high), or None.")
    fields = (needs,) if isinstance(needs, str) else tuple(needs)
    for field in fields:
        if field not in (*Item.model_fields, "context"):
            raise InputError(f"needs: {unknown('item field', field, Item.model_fields)}")

    def register(function: Function) -> Function:
        plugin = _Plugin(function, bounds, fields, check, inline, runs_code, tuple(keys), parts, applies)
        SCORERS.add(name or _name(function), function, plugin)
        return function

    return register if function is None else register(function)


class Scorer:
    """A scorer with its options bound. `function(item, output)` may return an awaitable."""

    def __init__(self, spec: str | Callable[..., object], plugin: _Plugin, options: dict[str, Any]) -> None:
        self._spec = spec
        self._check = plugin.check and _bind(plugin.check, plugin.function, options)
        self.function: Callable[..., Any] = partial(plugin.function, **options)
        self.takes_sample = takes_sample(plugin.function) and "sample" not in options
        self.reads_only_text = not self.takes_sample
        self.typed = ItemType(plugin.function).convert
        self.bounds = plugin.bounds
        self.needs = tuple(field for field in plugin.needs if field != "context")
        self.reads_context = "context" in plugin.needs
        self._parts = plugin.parts and _bind(plugin.parts, plugin.function, options)
        self._applies = plugin.applies and _bind(plugin.applies, plugin.function, options)
        self.wants = (plugin.applies and inspect.getdoc(plugin.applies)) or ""
        """What an item must have for it to apply."""
        self.keys, self.has_parts = plugin.keys, plugin.parts is not None
        self.declares_names = bool(plugin.keys or plugin.parts)
        """Whether its `keys` and `parts` are all the measures that it can give."""
        self.inline = plugin.inline
        self.runs_code = plugin.runs_code
        self.reads: list[Reads] = []
        name = spec if isinstance(spec, str) else _name(spec)
        self._is_builtin = getattr(plugin.function, "__module__", "").startswith("harness.scorers.")
        if self._is_builtin:
            definition = {"options": options, "builtin": _name(plugin.function)}
            self.source = Source(name=name, definition=definition, version=VERSION)
            self.declares_names = True
        else:
            fingerprint, reads = identify(plugin.function)
            self.reads.append(reads)
            self.source = Source(name=name, definition={"options": options, "fingerprint": fingerprint})

    def __reduce__(self) -> tuple[object, ...]:
        # A project's file is no importable module, so another process looks it up again.
        return load_plugin, (self._spec,)

    def is_quick(self, output: str) -> bool:
        """Whether to run it on the event loop. A built-in takes up to seconds for each megabyte of a reply."""
        return self.inline and not (self._is_builtin and len(output) > _LONGEST_INLINE)

    def applies(self, item: Item[Any]) -> bool:
        return self._applies is None or bool(self._applies(self.typed(item)))

    def needs_context(self, item: Item[Any]) -> bool:
        return self.reads_context and self.applies(item)

    def parts(self, item: Item[Any]) -> Iterable[str]:
        return self._parts(self.typed(item)) if self._parts and self.applies(item) else ()

    def check(self, item: Item[Any]) -> None:
        """Refuse an item that could not be graded, whatever the reply."""
        name = f'scorer "{self.source.name}"'
        for field in self.needs:
            value = any(map(str.strip, item.targets)) if field == "target" else getattr(item, field)
            if not value:
                raise InputError(f'{name} needs the item\'s "{field}". Add it, or choose another scorer.')
        try:
            item = self.typed(item)
            if self._check:
                self._check(item)
        except ValueError as error:
            raise InputError(f"{name}: {error}") from error
        except (Exception, SystemExit) as error:
            raise InputError(f"{name} could not check the item: {describe_error(error)}") from error

    def read_all(self, result: Mapping[Any, object]) -> dict[str, Grade | CallError]:
        """The grade under each key of a mapping that the function returned, or why there is none."""
        if not result or not all(map(is_measure_name, result)):
            raise CallError(
                f'scorer "{self.source.name}" returned {reprlib.repr(result)}. '
                'Give each measure a short name, as in {"cited": True}.'
            )
        grades: dict[str, Grade | CallError] = {}
        for key, value in result.items():
            try:
                grades[key] = self.read(value)
            except CallError as error:
                grades[key] = CallError(f"{key}: {error}")
        return grades

    def read(self, result: object) -> Grade:
        """Turn what the function returned into a grade, or fail: nothing unreadable becomes a score."""
        grade = result if isinstance(result, Grade) else None
        value: Any = grade.value if grade else result
        if getattr(value, "shape", None) == ():
            value = value.item()
        low, high = self.bounds or (-math.inf, math.inf)
        if not _is_finite(value):
            problem = "Return a bool, a finite number or a Grade."
        elif not low <= float(value) <= high:
            problem = f"Keep scores from {low:g} to {high:g}, or declare other bounds in @scorer."
        elif grade:
            texts = _text(grade.extracted), _text(grade.explanation)
            return Grade(float(value), *texts, bool(grade.doubtful), self._read_parts(grade.parts))
        else:
            return Grade(float(value))
        raise CallError(f'scorer "{self.source.name}" returned {reprlib.repr(value)}. {problem}')

    def _read_parts(self, parts: Mapping[str, float] | None) -> dict[str, float] | None:
        values = {}
        for name, grade in self.read_all(parts).items() if parts else ():
            if isinstance(grade, CallError):
                raise grade
            values[name] = grade.value
        return values or None


def load_plugin(spec: str | Callable[..., object]) -> Scorer:
    """Find a scorer by `NAME`, `NAME:options` or the path of a Python file, or wrap a function."""
    plugin: _Plugin | None
    if isinstance(spec, str):
        name, _, text = spec.partition(":")
        plugin = SCORERS.find(name)
        if plugin is None and name.endswith(".py"):
            raise InputError(f"{name}: no such file. Give the path of the Python file that holds the scorer.")
        if plugin is None:
            raise InputError(unknown("scorer", name, SCORERS.names()))
    else:
        name, text = _name(spec), ""
        declared = SCORERS.declared(spec)
        plugin = replace(declared[1], function=spec) if declared else _Plugin(spec)
    wants_sample = takes_sample(plugin.function) and not names_option(text, "sample")
    signature = without(plugin.function, "sample") if wants_sample else plugin.function
    options = parse_options(f'scorer "{name}"', text, signature)
    try:
        inspect.signature(signature).bind("item", "output", **options)
    except TypeError:
        raise InputError(
            f'scorer "{name}" must take (item, output) or (item, output, sample), with any options after a *.'
        ) from None
    check_order(f'scorer "{name}"', plugin.function, "(item, output)")
    return Scorer(spec, plugin, options)


def _bind(
    check: Callable[..., T], function: Callable[..., object], options: dict[str, Any]
) -> Callable[[Item[Any]], T]:
    given = {name: parameter.default for name, parameter in keyword_parameters(function).items()} | options
    return partial(check, **{name: given[name] for name in keyword_parameters(check) if name in given})


def _is_finite(value: object) -> bool:
    try:
        return isinstance(value, Real) and math.isfinite(value)
    except OverflowError:
        return False


def _name(function: Callable[..., object]) -> str:
    return getattr(function, "__name__", type(function).__name__)


def _text(value: object) -> str | None:
    return None if value is None else str(value)
