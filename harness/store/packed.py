"""Tables of numbers with no object for each row, so that a million samples take tens of megabytes."""

import hashlib
import json
import struct
from array import array
from collections.abc import Collection, Iterable, Iterator, Sequence, Set
from functools import cached_property
from itertools import compress, repeat
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int32]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


class Rows:
    """`fields` gives each column's type, as `struct` spells it. A row that was never set reads as zeros."""

    def __init__(self, fields: dict[str, str], data: bytearray | None = None) -> None:
        self._fields, self.data = fields, data or bytearray()
        self._row = struct.Struct("<" + "".join(fields.values()))
        self._type = np.dtype([(name, f"<{code}") for name, code in fields.items()])
        self._blank = self._row.unpack(bytes(self._row.size))

    def __reduce__(self) -> tuple[Any, ...]:
        return Rows, (self._fields, self.data)

    def __len__(self) -> int:
        return len(self.data) // self._row.size

    def __getitem__(self, row: int) -> tuple[Any, ...]:
        start = row * self._row.size
        return self._row.unpack_from(self.data, start) if 0 <= start < len(self.data) else self._blank

    def __setitem__(self, row: int, values: tuple[Any, ...]) -> None:
        start = row * self._row.size
        if start < len(self.data):
            self._row.pack_into(self.data, start, *values)
        else:
            self.data += bytes(start - len(self.data)) + self._row.pack(*values)

    def clear(self, row: int) -> None:
        if row < len(self):
            self[row] = self._blank

    def column(self, name: str, rows: Ints | None = None) -> NDArray[Any]:
        """A copy, of all the rows or of these."""
        whole = np.frombuffer(self.data, self._type)[name]
        return whole.copy() if rows is None else take(whole, rows, 0)


def take(values: NDArray[Any], rows: Ints, blank: float) -> NDArray[Any]:
    """The values in these rows. A row that there is not, such as -1, gives `blank`."""
    if not len(rows) or (rows.min() >= 0 and rows.max() < len(values)):
        return values[rows]
    found, known = np.full(len(rows), blank, values.dtype), (rows >= 0) & (rows < len(values))
    found[known] = values[rows[known]]
    return found


def known_range(arrays: Iterable[Floats]) -> tuple[float, float]:
    """The lowest and the highest value that is not NaN. Both are 0 if there is none."""
    known = (values[~np.isnan(values)] for values in arrays)
    ends = [float(end) for values in known if len(values) for end in (values.min(), values.max())]
    return min(ends, default=0.0), max(ends, default=0.0)


def rows_where(chosen: Mask) -> Ints:
    return np.flatnonzero(chosen).astype(np.int32)


def alike(*columns: NDArray[Any]) -> tuple[Ints, Ints]:
    """Group the rows that are equal in every column. Returns one row of each group, and each row's group.

    A rule written for one row is then applied to a million by applying it to the few that differ.
    """
    groups = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        values = column.view(np.int64) if column.dtype == np.float64 else column
        if len(values) and (values != values[0]).any():
            distinct = np.unique(values)
            groups = groups * len(distinct) + np.searchsorted(distinct, values)
            groups = np.searchsorted(np.unique(groups), groups)
    first = np.zeros(groups.max(initial=-1) + 1, np.int32)
    first[groups[::-1]] = np.arange(len(groups), dtype=np.int32)[::-1]
    return first, groups.astype(np.int32)


class Ids:
    """Items' ids, numbered from 0. Logs that hold the same ids in the same order share one."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names = list(names)
        self.digest: bytes | None = None
        """Set once it is shared, after which it never changes."""

    def __reduce__(self) -> tuple[Any, ...]:
        return shared_ids, (json.dumps(self.names),)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.names)}

    def with_one_more(self, name: str) -> "Ids":
        own = Ids(self.names) if self.digest else self
        own.rows[name] = len(own.names)
        own.names.append(name)
        return own

    def shared(self) -> "Ids":
        self.digest = self.digest or _digest(json.dumps(self.names))
        return _SHARED.setdefault(self.digest, self)

    def rows_of(self, others: "Ids | Sequence[str]") -> Ints:
        """The row of each of them, or -1."""
        if others is self:
            return np.arange(len(self), dtype=np.int32)
        if not (names := others.names if isinstance(others, Ids) else others):
            return np.zeros(0, np.int32)
        return np.fromiter(map(self.rows.get, names, repeat(-1)), np.int32, len(names))

    def mask_of(self, ids: Collection[str]) -> Mask:
        """Whether each of its ids is among these."""
        rows = self.rows_of(ids.ids)[ids.mask] if isinstance(ids, Chosen) else self.rows_of(list(ids))
        mask = np.zeros(len(self), bool)
        mask[rows[rows >= 0]] = True
        return mask

    def joined(self, others: "Ids") -> "Ids":
        """With those of the others that it lacks, after its own."""
        added = [] if others is self else others.named(np.flatnonzero(self.rows_of(others) < 0))
        return Ids([*self.names, *added]) if added else self

    def named(self, rows: NDArray[Any]) -> list[str]:
        return [self.names[row] for row in rows.data]


class Chosen(Set[str]):
    """Some of a list of ids, as a set that takes a byte for each."""

    def __init__(self, ids: Ids, mask: Mask) -> None:
        self.ids, self.mask = ids, mask

    @classmethod
    def _from_iterable(cls, ids: Iterable[Any]) -> frozenset[Any]:
        return frozenset(ids)

    def __contains__(self, id: object) -> bool:
        return isinstance(id, str) and id in self.ids.rows and bool(self.mask[self.ids.rows[id]])

    def __iter__(self) -> Iterator[str]:
        return compress(self.ids.names, self.mask.data)

    def __len__(self) -> int:
        return int(np.count_nonzero(self.mask))

    def within(self, *others: Ids) -> "Chosen":
        """Those that are in each of these too."""
        return Chosen(
            self.ids, np.all([self.mask, *(each.rows_of(self.ids) >= 0 for each in others)], axis=0)
        )


_SHARED: WeakValueDictionary[bytes, Ids] = WeakValueDictionary()


def shared_ids(text: str) -> Ids:
    """From a JSON list."""
    if (ids := _SHARED.get(digest := _digest(text))) is None:
        ids = _SHARED[digest] = Ids(json.loads(text))
        ids.digest = digest
    return ids


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()


class Places:
    """The row of each sample of each item. Samples arrive in any order, and are given rows as they do."""

    def __init__(self) -> None:
        self.size = 0
        self._starts, self._counts = array("i"), array("i")
        self._slots = array("i")
        """A block for each item, of a power of two slots. Each holds a row, or -1."""

    def count(self, item: int) -> int:
        """One more than the highest index that an item has."""
        return self._counts[item] if item < len(self._counts) else 0

    def find(self, item: int, index: int) -> int:
        """-1 if there is no such sample."""
        has_slot = 0 <= item < len(self._counts) and index < self._counts[item]
        return self._slots[self._starts[item] + index] if has_slot else -1

    def take(self, item: int, index: int) -> int:
        """A sample's row, which is a new one unless it has one."""
        if (lacking := item + 1 - len(self._counts)) > 0:
            self._starts.extend(repeat(0, lacking))
            self._counts.extend(repeat(0, lacking))
        if index >= (count := self._counts[item]):
            if not count or index >= 1 << (count - 1).bit_length():
                start, self._starts[item] = self._starts[item], len(self._slots)
                self._slots += self._slots[start : start + count]
                self._slots.extend(repeat(-1, (1 << index.bit_length()) - count))
            self._counts[item] = index + 1
        if self._slots[slot := self._starts[item] + index] < 0:
            self._slots[slot] = self.size
            self.size += 1
        return self._slots[slot]

    def clear(self, item: int) -> None:
        if item < len(self._counts):
            self._counts[item] = 0

    def counts(self, items: int) -> Ints:
        return np.pad(np.array(self._counts, np.int32), (0, items - len(self._counts)))

    def every(self) -> tuple[Ints, Ints, Ints]:
        """The item, the index and the row of every sample, by item and then by index."""
        counts = np.array(self._counts, np.int32)
        items = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        indices = np.arange(len(items), dtype=np.int32) - (np.cumsum(counts, dtype=np.int32) - counts)[items]
        rows = np.array(self._slots, np.int32)[np.array(self._starts, np.int32)[items] + indices]
        filled = rows >= 0
        return (items, indices, rows) if filled.all() else (items[filled], indices[filled], rows[filled])

    def of_items(self, items: Iterable[int]) -> "Places":
        """For reading alone."""
        part = Places()
        part.size, part._slots = self.size, self._slots
        for item in items:
            part._counts.append(count := self.count(item))
            part._starts.append(self._starts[item] if count else 0)
        return part
