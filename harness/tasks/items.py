"""Validating a task's items, and giving each an id that survives reordering."""

import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path
from tempfile import SpooledTemporaryFile, gettempdir
from typing import Any, Self, overload
from weakref import finalize

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from harness.errors import InputError, unknown
from harness.plugins import explain
from harness.records import Item, digest
from harness.shapes import are_calls, decoded
from harness.store.images import with_images
from harness.store.tables import TableOptions, read_items

_MOST_BYTES_IN_MEMORY, _BATCH = 2**21, 32
_BLANK: Item[Any] = Item(input="")

Place = Callable[[int], str]
"""Where the item at an index came from, for an error message."""


@dataclass(frozen=True)
class ItemTable:
    """A file of items, and how to read it."""

    path: str | Path
    options: TableOptions

    def items(self) -> Iterable[Item[Any]]:
        return (item for _, item in read_items(self.path, self.options))

    def place(self, index: int) -> str:
        # Found again on an error, as keeping every row's place would cost memory on every run.
        return next(islice(read_items(self.path, self.options), index, None))[0]


class Items(list[Item[Any]]):
    """Valid items with distinct ids, which know where each came from."""

    table: ItemTable | None = None
    are_logged: bool = False
    """Whether they are the questions of a run or of traces."""

    def __init__(
        self,
        given: Iterable[object],
        shape: type[Item[Any]] | None,
        place: Place,
        expects_calls: bool = False,
    ) -> None:
        """Where tool calls are expected, a target that is an empty list means none."""
        super().__init__(_validate(item, shape, place, index) for index, item in enumerate(given))
        self.place = place
        empty = [index for index, item in enumerate(self) if item.target == []]
        for index in empty if empty and (expects_calls or any(map(_has_calls, self))) else ():
            self[index] = self[index].model_copy(update={"target": "[]"})
        for index, item in enumerate(self):
            if item.image:
                self[index] = _with_its_images(item, place(index))
        for index, id in enumerate(distinct_ids(self, place)):
            if not self[index].id:
                self[index] = self[index].model_copy(update={"id": id})


class PackedItems(Sequence[Item[Any]]):
    """A table's items, each built when it is asked for. Those of a large table wait in a temporary file."""

    table: ItemTable | None = None

    def __init__(self, packed: "_Spool", rows: range, place: Place) -> None:
        self._packed, self._rows = packed, rows
        self.place = place

    @classmethod
    def read(cls, table: ItemTable) -> Self:
        ids, lack_ids = [], False

        def fields() -> Iterator[dict[str, Any]]:
            nonlocal lack_ids
            for item in table.items():
                ids.append(_first_id(item))
                lack_ids |= not item.id
                yield {name: value for name, value in vars(item).items() if value or name == "metadata"}

        packed = _Spool(fields())
        _make_distinct(ids, cls(packed, range(len(ids)), table.place), table.place)
        if lack_ids:
            packed = _Spool(own | {"id": id} for own, id in zip(packed.of(range(len(ids))), ids, strict=True))
        return cls(packed, range(len(ids)), table.place)

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Item[Any]]:
        return (_BLANK.model_copy(update=fields) for fields in self._packed.of(self._rows))

    @overload
    def __getitem__(self, index: int) -> Item[Any]: ...
    @overload
    def __getitem__(self, index: slice) -> "PackedItems": ...
    def __getitem__(self, index: int | slice) -> "Item[Any] | PackedItems":
        if isinstance(index, slice):
            return PackedItems(self._packed, self._rows[index], self.place)
        row = self._rows[index]
        return _BLANK.model_copy(update=next(self._packed.of(range(row, row + 1))))


class _Spool:
    """Items' fields, pickled a few at a time."""

    def __init__(self, fields: Iterator[dict[str, Any]]) -> None:
        self._file, self._starts = SpooledTemporaryFile(_MOST_BYTES_IN_MEMORY), [0]  # noqa: SIM115
        finalize(self, self._file.close)
        while batch := list(islice(fields, _BATCH)):
            try:
                self._starts.append(self._starts[-1] + self._file.write(pickle.dumps(batch)))
            except OSError as error:
                raise InputError(
                    f"Cannot keep the items in {gettempdir()}: {error.strerror}. Set TMPDIR to a folder with room."
                ) from None

    def of(self, rows: range) -> Iterator[dict[str, Any]]:
        for number, own in groupby(rows, lambda row: row // _BATCH):
            self._file.seek(start := self._starts[number])
            batch = pickle.loads(self._file.read(self._starts[number + 1] - start))
            yield from (batch[row % _BATCH] for row in own)


def _has_calls(item: Item[Any]) -> bool:
    return bool(item.tools) or item.scorer == "tool_calls" or any(map(are_calls, map(decoded, item.targets)))


def _with_its_images(item: Item[Any], place: str) -> Item[Any]:
    try:
        return item.model_copy(update={"input": with_images(item.input, item.image or ()), "image": None})
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def _validate(given: object, shape: type[Item[Any]] | None, place: Place, index: int) -> Item[Any]:
    if isinstance(given, Item) and (shape is None or isinstance(given, shape)):
        return given
    fields = {"input": given} if isinstance(given, str) else dict(given) if isinstance(given, Item) else given
    for key in fields if isinstance(fields, Mapping) else ():
        if key not in Item.model_fields:
            problem = unknown("key", str(key), Item.model_fields)
            raise InputError(f"{place(index)}: {problem} Your own fields go under metadata.")
    try:
        return (shape or Item).model_validate(fields)
    except ValidationError as error:
        raise InputError(f"{place(index)}: {explain(error)}.") from None


def distinct_ids(items: Sequence[Item[Any]], place: Place) -> list[str]:
    """Each item's own id, or else one derived from its content. Refuses an id that is used twice."""
    ids = list(map(_first_id, items))
    _make_distinct(ids, items, place)
    return ids


def _first_id(item: Item[Any]) -> str:
    return item.id or digest([item.question, item.choices])


def _make_distinct(ids: list[str], items: Sequence[Item[Any]], place: Place) -> None:
    shared = {id for id, times in Counter(ids).items() if times > 1}
    first: dict[str, int] = {}
    copies: Counter[str] = Counter()
    for index in [index for index, id in enumerate(ids) if id in shared]:
        if not (item := items[index]).id:
            # Items with one question differ by their other fields. Exact copies are interchangeable.
            whole = digest(plain(item).model_dump(exclude_none=True))
            copies[whole] += 1
            ids[index] = whole if copies[whole] == 1 else f"{whole}-{copies[whole]}"
        elif first.setdefault(item.id, index) != index:
            raise InputError(
                f'{place(index)}: id "{item.id}" is also on {place(first[item.id]).rpartition(", ")[2]}. '
                "Give each item its own id, or remove the id column."
            )


def plain(item: Item[Any]) -> Item:
    """An item as a log holds it, with typed metadata turned into JSON."""
    metadata = item.metadata
    if type(item) is Item and all(isinstance(value, str) for value in metadata.values()):
        return item
    return Item(**dict(item) | {"metadata": to_jsonable_python(metadata, inf_nan_mode="null", fallback=str)})
