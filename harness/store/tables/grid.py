"""From the rows of a sheet or a CSV file to records: finds the header, and checks each row against it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from harness.errors import InputError
from harness.store.tables.cells import NUMBER, quote
from harness.store.tables.columns import canonical, normalise
from harness.store.text import notice

HEADER_ROWS = 50
MAX_CELL_CHARACTERS = 16 * 2**20

Line = tuple[str, list[str]]
"""A row's place and its cells."""


@dataclass(frozen=True)
class RawTable:
    """What every format is read into."""

    names: list[str]
    records: Iterator[tuple[str, dict[str, Any]]]
    """Each record's place, and its values by normalised column name."""
    separator: str = ""


class NoHeader(InputError):
    def __init__(self, place: str, cells: list[str]) -> None:
        super().__init__(f"{place}: this looks like data, and no row names the columns.")
        self.cells = cells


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


def is_header(cells: Sequence[str], known: Collection[str], given: Sequence[str]) -> bool:
    """Whether a row names the columns itself. One --header serves every file of a command, so some may."""
    is_named = header_rank(cells, known)[0] > (2 if _is_data(cells) else 1)
    return is_named or list(map(canonical, cells)) == list(map(canonical, given))


def _is_data(cells: Sequence[str]) -> bool:
    return any(
        len(cell.split()) > 4 or cell.strip().endswith(("?", "？", "。")) or NUMBER.fullmatch(cell.strip())
        for cell in cells
    )


def from_grid(
    path: str, lines: Iterator[Line], known: Collection[str], given: Sequence[str] = ()
) -> RawTable:
    """`given` names the columns of a file that does not."""
    top = list(islice((line for line in lines if "".join(line[1]).strip()), HEADER_ROWS))
    if not top:
        raise InputError(f"{path}: the file is empty. It needs a header and at least one row.")
    if given and not is_header(top[0][1], known, given):
        if len(top[0][1]) < len(given) or "".join(top[0][1][len(given) :]).strip():
            raise InputError(
                f"{top[0][0]}: has {len(top[0][1])} cells, but --header names {len(given)}. Name each column."
            )
        check_names(path, [normalise(name) for name in given if name.strip()])
        header = list(map(normalise, given))
        return RawTable(list(filter(None, header)), _records(header, list(given), chain(top, lines)))
    start = max(range(len(top)), key=lambda index: header_rank(top[index][1], known))
    place, cells = top[start]
    # In a file with no header, some cell may happen to be a word such as "output".
    rank, first = header_rank(cells, known)[0], top[0][1]
    is_like_first = start and all(map(str.strip, first)) and len(first) == len(cells) > 1 and _is_data(first)
    if _is_data(cells) and (rank == 0 or (rank < 3 and is_like_first)):
        raise NoHeader(*top[0 if is_like_first else start])
    if given and list(map(canonical, cells)) != list(map(canonical, given)):
        notice(path, "has a header of its own, so --header does not apply to it.")
    header = [normalise(cell) for cell in cells]
    names = [name for name in header if name]
    check_names(place, names)
    if start:
        notice(path, f"the header is on {place.removeprefix(f'{path}, ')}; what is above it is skipped.")
    return RawTable(names, _records(header, cells, chain(top[start + 1 :], lines)))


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
