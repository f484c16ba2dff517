"""The options that commands share, checked once."""

import logging
from collections.abc import Callable, Collection, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

from pydantic import TypeAdapter, ValidationError
from typing_extensions import TypedDict

from harness.analysis.compare.result import Missing, Rule
from harness.analysis.gate.result import GateKind
from harness.analysis.metrics import Metric
from harness.analysis.units import count
from harness.errors import InputError, unknown
from harness.models.keys import hide_keys
from harness.models.prices import Price
from harness.records import Treatments
from harness.runner.budget import Budget, Limits
from harness.stats import Method
from harness.store.folder import Logs
from harness.store.tables import ScoreRow, TableOptions
from harness.store.tables.columns import Header, TypedChoiceIndex
from harness.tasks.conditions import GivenFloors, GivenGuards, read_floors, read_guards
from harness.tasks.task import Task


class Options(TypedDict, total=False):
    """Each is the flag of the same name. None means the default."""

    logs: str | Path | None
    note: str | None

    encoding: str | None
    columns: Mapping[str, str] | None
    sheet: str | None
    header: Header | None
    choice_index: TypedChoiceIndex | None
    values: Mapping[str, str] | None

    concurrency: int | None
    rpm: float | None
    retries: int | None
    timeout: float | None
    max_calls: int | None
    max_cost: float | None
    prices: Mapping[str, tuple[float, float]] | None
    fresh: bool | None
    cluster: str | None
    scheduler: str | None
    allow_code: bool | None

    metric: str | None
    level: float | None
    margin: float | None
    method: Method | None
    missing: Missing | None
    length: Treatments | None
    formatting: Treatments | None
    guards: GivenGuards | None
    at_least: GivenFloors | None
    gate: GateKind | None


@dataclass(frozen=True)
class Invocation:
    """What the command line adds to a call of the API."""

    typed: str | None = None
    progress: Callable[[int, int, int], None] | None = None
    """Told the items done, the items in all, and the failed calls."""

    @property
    def command(self) -> str | None:
        # Hidden when it is recorded, by which time the keys in .env are known.
        return self.typed and hide_keys(self.typed)


INVOCATION = ContextVar("invocation", default=Invocation())  # noqa: B039

_OPTIONS = TypeAdapter(Options)


def with_defaults(options: Options, task: Task) -> Options:
    """What a task says of the rule holds, unless the command says otherwise."""
    return options | {
        "metric": options.get("metric") or task.metric,
        "length": options.get("length") or task.length,
        "formatting": options.get("formatting") or task.formatting,
        "margin": task.margin if options.get("margin") is None else options["margin"],
    }


def with_conditions(options: Options, task: Task, systems: int) -> Options:
    """A task's gate, guards and floors join the command's, as far as they apply to this many systems."""
    usable = {"gate": systems == 2, "guards": systems == 2, "at_least": systems <= 2}
    if unused := [key for key, applies in usable.items() if getattr(task, key) and not applies]:
        logging.getLogger("harness").warning(
            "%s: %s cannot apply to %s.", task.name, " and ".join(unused), count(systems, "system")
        )
    return options | {
        "gate": options.get("gate") or (task.gate if usable["gate"] else None),
        "guards": (task.guards if usable["guards"] else {}) | read_guards(options.get("guards") or ()),
        "at_least": (task.at_least if usable["at_least"] else {})
        | read_floors(options.get("at_least") or ()),
    }


class Context:
    def __init__(self, options: Options) -> None:
        for key in options.keys() - Options.__annotations__.keys():
            raise InputError(unknown("option", key, Options.__annotations__))
        try:
            given: dict[str, Any] = {
                k: v for k, v in _OPTIONS.validate_python(options).items() if v is not None
            }
            given["guards"] = read_guards(options.get("guards") or ())
            given["at_least"] = read_floors(options.get("at_least") or ())
            given["metric"] = Metric.parse(given.get("metric")).name
            self.rule = Rule(**{key: given[key] for key in Rule.model_fields if key in given})
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"{first['loc'][0]} cannot be {first['input']}. {first['msg']}.") from None
        given["prices"] = {name: Price(*rates) for name, rates in given.get("prices", {}).items()}
        self.limits = Limits(**{f.name: given[f.name] for f in fields(Limits) if f.name in given})
        self.budget = Budget(self.limits)
        self.table = TableOptions(**{f.name: given[f.name] for f in fields(TableOptions) if f.name in given})
        self.logs = Logs(given.get("logs"))
        self._note: str | None = given.get("note")
        self.fresh: bool = given.get("fresh", False)
        self.cluster: str | None = given.get("scheduler") or given.get("cluster") or None
        if given.get("cluster") not in (None, "", self.cluster):
            raise InputError("cluster is another name for scheduler, and the two differ. Give one of them.")
        self.allow_code: bool = given.get("allow_code", False)
        self.gate: GateKind | None = given.get("gate")
        self.optional: set[str] = set()
        """In a suite, the measures with a guard or a floor that another task has, and this one may lack."""
        self.invocation = INVOCATION.get()
        self.ran_out = False
        """Whether the budget stopped any of the work."""
        self.human_grades: dict[str, list[ScoreRow]] = {}
        """For each run that was imported from a table of scores, by id: the rows that have a `human` cell."""
        self.unsent: dict[str, dict[str, list[str]]] = {}
        """For each system and judge that was checked, by identity: `Header.unsent`."""
        self._opened: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        """A command that reaches its end has finished its logs, so the next --fresh begins others."""
        for id in () if error or self.ran_out else self._opened:
            self.logs.unfinished_mark(id).unlink(missing_ok=True)

    def drop_conditions(self, measures: Collection[str]) -> None:
        kept = {
            field: {name: value for name, value in getattr(self.rule, field).items() if name not in measures}
            for field in ("guards", "at_least")
        }
        self.rule = self.rule.model_copy(update=kept)

    def may_go_on(self, id: str) -> bool:
        """Whether this command may continue a log. --fresh goes on only from a --fresh that was cut short."""
        return not self.fresh or self.logs.unfinished_mark(id).exists()

    def open(self, id: str) -> None:
        """Note a log that this command is to complete."""
        self.logs.prepare()
        self._opened.append(id)
        if self.fresh:
            self.logs.unfinished_mark(id).touch()

    @property
    def note(self) -> str | None:
        return self._note and hide_keys(self._note)
