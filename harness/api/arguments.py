"""What every public function does with its arguments before it starts."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

from harness.analysis.compare.result import Comparison
from harness.analysis.result import Result
from harness.analysis.summary import RunSummary
from harness.errors import InputError
from harness.store.folder import Logs
from harness.tasks.task import JudgeSpec
from harness.workflows.context import Options
from harness.workflows.results import Runs

P = ParamSpec("P")
T = TypeVar("T")

Named = str | Path | Result
"""A run or a ledger entry: by its id, by a file, or as the result that a function returned."""

READING = ("encoding", "columns", "sheet", "header", "choice_index", "values")
CALLING = (
    *("concurrency", "rpm", "retries", "timeout", "max_calls", "max_cost", "prices"),
    *("fresh", "cluster", "scheduler"),
)
RULING = ("metric", "level", "margin", "method", "missing", "length", "formatting", "guards", "at_least")
DECIDING = (*RULING, "gate", "note")


def uses(*used: str) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Warn of any option but `logs` and these. A result knows its logs folder, and brings it as an argument."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        def check(arguments: tuple[object, ...], named: dict[str, Any]) -> dict[str, Any]:
            for option, value in named.items():
                if (
                    option in Options.__annotations__
                    and option not in ("logs", *used)
                    and value is not None
                    and value is not False
                    and value != ()
                ):
                    message = f"harness.{function.__name__}() ignores {option}. Leave it out."
                    warnings.warn(message, stacklevel=3)
            folders = (each._logs for each in (*arguments, *named.values()) if isinstance(each, Result))
            folder = next(filter(None, folders), None)
            if named.get("logs") is None and folder and folder != Logs().root.resolve():
                return named | {"logs": folder}
            return named

        @wraps(function)
        def call(*arguments: Any, **named: Any) -> T:
            named = check(arguments, named)
            result = function(*arguments, **named)
            if isinstance(result, Result):
                result.kept_in(Logs(named.get("logs")).root)
            return result

        return cast(Callable[P, T], call)

    return decorate


def named_measures(given: Mapping[str, JudgeSpec] | None) -> Mapping[str, JudgeSpec]:
    if given and not isinstance(given, Mapping):
        raise InputError('measures needs a name for each grader, as in measures={"correct": "numeric"}.')
    return given or {}


def run_names(*given: Named) -> list[str | Path]:
    """A result that holds several runs stands for all of them."""
    return [name for each in given for name in _runs_in(each)]


def run_name(given: Named) -> str | Path:
    return _only(run_names(given))


def _only(names: list[str | Path]) -> str | Path:
    if len(names) != 1:
        raise InputError(f"This result holds {len(names)} runs. Give one of them, such as result.runs[0].")
    return names[0]


def _runs_in(given: Named) -> Iterator[str | Path]:
    if isinstance(given, RunSummary):
        yield given.log
    elif isinstance(given, Runs):
        yield from run_names(*given.runs)
    elif isinstance(given, list | tuple):
        yield from run_names(*given)
    elif isinstance(given, Comparison):
        yield from (given.baseline.run, given.candidate.run)
    elif isinstance(given, str | os.PathLike):
        yield given
    else:
        raise InputError(
            f"This {type(given).__name__} names no run. Give an id, a path, or one of a result's .runs."
        )


def entries_or_runs(*given: Named) -> list[str | Path]:
    """A result that was recorded stands for its entry in the ledger."""
    names: list[str | Path] = []
    for each in given:
        entry = getattr(each.comparison if isinstance(each, Runs) else each, "entry", None)
        names += [entry] if entry else run_names(each)
    return names


def entry_or_run(given: Named) -> str | Path:
    return _only(entries_or_runs(given))
