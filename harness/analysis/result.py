"""What all results share."""

import importlib
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, PrivateAttr

from harness.analysis.commands import listing, run_again, run_more, with_logs
from harness.analysis.filters import ItemFilter
from harness.stats import Estimate
from harness.stats.inputs import Floats
from harness.store.ledger import Entry

_ROUNDING = 5e-10
_TAGS = {"retry": "failed", "regrade": "doubtful"}
"""The items that a remedy is about, by its action."""


class Frozen(BaseModel):
    # A result in the ledger may come from a later release, with keys that this one does not know.
    model_config = ConfigDict(frozen=True, extra="allow", defer_build=True)


class Reason(Frozen):
    code: str
    message: str


def caveats(**messages: object) -> list[Reason]:
    """One for each code whose message is a text. Any other value, such as False, leaves it out."""
    return [Reason(code=code, message=text) for code, text in messages.items() if isinstance(text, str)]


class Remedy(Frozen):
    """What to do next. A program reads `action`, such as "label", "retry", "add_items" or "regrade"."""

    action: str
    message: str = ""
    command: str | None = None
    items: int | None = None
    """For "add_items": about how many it takes in all."""

    def then(self, lead: str, command: str) -> "Remedy":
        message = ". ".join(filter(None, [self.message.rstrip("."), lead]))
        return self.model_copy(update={"message": message, "command": command})

    def __str__(self) -> str:
        return ":  ".join(filter(None, [self.message, self.command]))


class Result(Frozen):
    """What a command returns. `--json` prints `to_dict()`."""

    _logs: Path | None = PrivateAttr(None)
    """The logs folder that it came from, so that it can be given to another function."""

    _typed: str | None = PrivateAttr(None)
    """The command that recorded it, if one did."""

    def recorded_as(self, entry: Entry) -> Self:
        recorded = self.model_copy(update={"entry": entry.id})
        recorded._typed = entry.command
        return recorded

    def kept_in(self, logs: Path) -> Self:
        self._logs = logs.resolve()
        return self

    def _in_words(self, step: Remedy | None) -> str | None:
        """The value of `next`."""
        if step is None:
            return None
        return ":  ".join(filter(None, [step.message, with_logs(step.command or "", self._logs)]))

    def _with_command(self, remedy: Remedy, source: str, items: int, behind: ItemFilter) -> Remedy:
        """The command that carries a remedy out. If only a person can, the one that lists the items `behind` it."""
        if remedy.command:
            return remedy
        if remedy.action == "retry" and (again := run_again(self._typed)):
            return remedy.then("", again)
        if remedy.action == "resume" and (again := run_again(self._typed, "--stop-early")):
            return remedy.then("To use every item", again)
        if remedy.items and (more := run_more(self._typed, items, remedy.items)):
            return remedy.then("To run more", more)
        wanted = replace(behind, only=_TAGS.get(remedy.action, behind.only))
        return remedy.then("Meanwhile, read the items", listing("show", source, wanted))

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump()

    def to_rows(self) -> list[dict[str, Any]]:
        """Flat rows, for `pandas.DataFrame(result.to_rows())`."""
        return [flatten(row.model_dump()) for row in self.rows()]

    def rows(self) -> list[Frozen]:
        """The parts that make one row each."""
        return [self]

    # Rendering lies in a higher layer, so these two find it by name, only when they are used.
    def __str__(self) -> str:
        return str(importlib.import_module("harness.render").to_text(self))

    def _repr_html_(self) -> str:
        return str(importlib.import_module("harness.render").to_html(self))


def flatten(fields: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    row: dict[str, Any] = {}
    for key, value in fields.items():
        if isinstance(value, dict):
            row |= flatten(value, f"{prefix}{key}_")
        elif not isinstance(value, list):
            row[f"{prefix}{key}"] = value
    return row


def rescale(estimate: Estimate, times: float, plus: float) -> Estimate:
    """The estimate of `times * x + plus`."""
    low, high = sorted((estimate.low * times + plus, estimate.high * times + plus))
    return Estimate(estimate.value * times + plus, low, high, estimate.level, estimate.method, estimate.n)


def sign(value: float) -> Literal[-1, 0, 1]:
    """Rounding errors count as zero."""
    return 0 if abs(value) < _ROUNDING else 1 if value > 0 else -1


def signs(values: Floats) -> Floats:
    """`sign` of each. NaN stays NaN."""
    return np.where(np.abs(values) < _ROUNDING, 0.0, np.sign(values))


def side(estimate: Estimate | None) -> int:
    """1 or -1 if the whole interval lies above or below zero, otherwise 0."""
    return 0 if estimate is None else (estimate.low > 0) - (estimate.high < 0)
