"""From the rows of a sheet or a CSV file to records: finds the header, and checks each row against it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from harness.errors import InputError
from harness.store.tables.cells import quote
from harness.store.tables.columns import canonical, normalise
from harness.store.text import notice

HEADER_ROWS = 50
MAX_CELL_CHARACTERS = 16 * 2**20

Line = tuple[str, list[str]]
"""A row's place and its cells."""


@dataclass(frozen=True)
class Source:
    """What every format is read into."""

    names: list[str]
    records: Iterator[tuple[str, dict[str, Any]]]
    """Each record's place, and its values by normalised column name."""


def header_rank(cells: Sequence[str], known: Collection[str]) -> tuple[int, bool, bool]:
    """How much a row looks like the header. Of equal rows, the first is taken."""
    filled = [cell for cell in cells if cell.strip()]
    return (
        len({canonical(cell) for cell in filled if len(cell) < 200}.intersection(known)),
        len(filled) > 1,
        bool(filled),
    )


def check_names(place: str, names: Sequence[str]) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise InputError(f"{place}: two columns are named {quote(name)}. Rename or remove one.")
        seen.add(name)


def from_grid(path: str, lines: Iterator[Line], known: Collection[str]) -> Source:
    top = list(islice((line for line in lines if "".join(line[1]).strip()), HEADER_ROWS))
    if not top:
        raise InputError(f"{path}: the file is empty. It needs a header and at least one row.")
    start = max(range(len(top)), key=lambda index: header_rank(top[index][1], known))
    place, cells = top[start]
    header = [normalise(cell) for cell in cells]
    names = [name for name in header if name]
    check_names(place, names)
    if start:
        notice(path, f"the header is on {place.removeprefix(f'{path}, ')}; what is above it is skipped.")
    return Source(names, _records(header, cells, chain(top[start + 1 :], lines)))


def _records(
    header: list[str], typed: list[str], lines: Iterator[Line]
) -> Iterator[tuple[str, dict[str, Any]]]:
    # A first column with no name is the row index that pandas and R write.
    unnamed = [index for index, name in enumerate(header) if index and not name]
    needed = max((index + 1 for index, name in enumerate(header) if name), default=0)
    width = 0
    for place, cells in lines:
        # Files that were joined end to end repeat their header.
        if not any(map(str.strip, cells)) or (cells == typed and needed > 1):
            continue
        # A separator may end every row, but on only some rows it means that cells have shifted.
        width = width or len(cells)
        if len(cells) != width or width != len(header):
            _check_width(place, cells, len(header), needed, width)
        for index in unnamed:
            if index < width and cells[index].strip():
                raise InputError(
                    f"{place}: {quote(cells[index])} is in column {index + 1}, which has no name. "
                    "Name the column in the header, or remove it."
                )
        record = dict(zip(header, cells, strict=False))
        record.pop("", None)
        yield place, record


def _check_width(place: str, cells: list[str], header: int, needed: int, width: int) -> None:
    if len(cells) == width >= needed and not "".join(cells[header:]).strip():
        return
    against = f"the header has {header}" if len(cells) != header else f"the rows above have {width}"
    raise InputError(
        f"{place}: has {len(cells)} cell{'s' * (len(cells) != 1)}, but {against}. Give each row one cell for "
        "each column, and put double quotes around a cell that holds the separator or a line break."
    )
