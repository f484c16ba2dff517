"""AlpacaEval's annotations: pairs of answers, each with one recorded preference."""

from pathlib import Path
from typing import Any

from harness.bridges.peer import Annotations, Imported, importer, number
from harness.errors import InputError
from harness.store.tables import PairRow, table_name

_KEYS = {"instruction", "output_1", "output_2", "preference"}


@importer("AlpacaEval")
def _import(path: Path, rows: Any) -> Imported | None:
    if not (isinstance(rows, list) and rows and isinstance(rows[0], dict) and rows[0].keys() >= _KEYS):
        return None

    def name(key: str, default: str) -> str:
        names = sorted({str(row.get(key) or default) for row in rows})
        if len(names) > 1:
            raise InputError(
                f'{path}: {key} is both "{names[0]}" and "{names[1]}". Put the rows of each in a file of its own.'
            )
        return names[0]

    return Annotations(
        name("generator_1", "baseline"),
        name("generator_2", table_name(path)),
        name("annotator", "recorded"),
        [_pair(f"{path}, record {index}", row) for index, row in enumerate(rows, 1)],
    )


def _pair(place: str, row: dict[str, Any]) -> PairRow:
    if not all(isinstance(row[key], str | None) for key in ("output_1", "output_2")):
        raise InputError(f"{place}: an output is not text. Put quotes around it.")
    return PairRow(
        place=place,
        id="",
        input=str(row["instruction"]),
        output_a=row["output_1"],
        output_b=row["output_2"],
        target=None,
        cluster=None,
        human=None,
        recorded="preference",
        a_first=None,
        b_first=None,
        preference=_chance(place, row.get("preference")),
        metadata={"dataset": str(row["dataset"])} if row.get("dataset") else {},
    )


def _chance(place: str, given: object) -> float | None:
    preference = number(given)
    # Null, NaN and -1 all mark a failed annotation, and the first version wrote 0 for a draw.
    if not isinstance(given, str) and preference in (None, -1):
        return None
    if preference == 0:
        return 0.5
    if preference is None or not 1 <= preference <= 2:
        raise InputError(f"{place}: the preference is {given!r}. Give a number from 1 to 2, or null.")
    return preference - 1
