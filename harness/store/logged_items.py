"""A run's items, read from its log as they are needed."""

from collections.abc import Iterator, Sequence
from typing import overload

import numpy as np

from harness.records import Item, Prompt
from harness.store.packed import Ints
from harness.store.runs import Run


class LoggedItems(Sequence[Item]):
    """Those in some of its rows, in the log's order. `changes` replace fields of each."""

    def __init__(self, run: Run, rows: Ints, **changes: object) -> None:
        self._run, self._rows, self._changes = run, np.sort(rows), changes
        self._offsets = run.items.rows.column("offset", self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Item]:
        return map(self._item, self._run.read_each(Prompt, self._offsets.data))

    @overload
    def __getitem__(self, index: int) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> "LoggedItems": ...
    def __getitem__(self, index: int | slice) -> "Item | LoggedItems":
        if isinstance(index, slice):
            return LoggedItems(self._run, self._rows[index], **self._changes)
        return self._item(self._run.read(Prompt, int(self._offsets[index])))

    def _item(self, prompt: Prompt) -> Item:
        return prompt.item.model_copy(update=self._changes) if self._changes else prompt.item
