"""What all results share."""

import importlib
from typing import Any

from pydantic import BaseModel, ConfigDict

from harness.stats import Estimate


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Reason(Frozen):
    code: str
    message: str


class Result(Frozen):
    """What a command returns. `--json` prints `to_dict()`."""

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


def side(estimate: Estimate | None) -> int:
    """1 or -1 if the whole interval lies above or below zero, otherwise 0."""
    return 0 if estimate is None else (estimate.low > 0) - (estimate.high < 0)
