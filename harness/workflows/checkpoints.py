"""Reading a table of checkpoints."""

from pathlib import Path

from harness.analysis.diagnose.result import Checkpoint
from harness.errors import InputError
from harness.store.tables import Row, TableOptions, read_rows

_NAMES = ("checkpoint", "step", "epoch")


def read_curve(path: str | Path, options: TableOptions) -> list[Checkpoint]:
    """In training order: by number if every name is one, otherwise as the file has them."""
    points: dict[str, Checkpoint] = {}
    for number, row in enumerate(read_rows(path, options, ["loss", "metric"], _NAMES), 1):
        name = next((row.filled(column) for column in _NAMES if column in row.columns), str(number))
        if name in points:
            raise InputError(
                f'{row.place}: checkpoint "{name}" is also on an earlier row. Give each one row.'
            )
        points[name] = Checkpoint(name=name, loss=_figure(row, "loss"), metric=_figure(row, "metric"))
    try:
        return [points[name] for name in sorted(points, key=float)]
    except ValueError:
        return list(points.values())


def _figure(row: Row, name: str) -> float | None:
    # A training run that blows up logs these.
    return None if row.text(name).lower() in ("nan", "inf", "infinity") else row.number(name)
