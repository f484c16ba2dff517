"""A run's items, read from its log as they are needed."""

from collections.abc import Iterator, Sequence
from typing import Any, overload

import numpy as np

from harness.records import Item, Prompt
from harness.store.packed import Ints
from harness.store.runs import Run


def targets_of(item: Item[Any]) -> list[str]:
    """A table of scores keeps its target column as metadata."""
    given = item.targets or dict(item.metadata).get("target")
    texts = given if isinstance(given, list) else [] if given is None else [given]
    return [str(text) for text in texts if str(text).strip()]


class LoggedItems(Sequence[Item]):
    """Those in some of its rows, in the log's order. `changes` replace fields of each.

    `with_targets` makes a target of the metadata that a table of scores holds under that name.
    """

    def __init__(self, run: Run, rows: Ints, with_targets: bool = False, **changes: object) -> None:
        self._run, self._rows, self._changes = run, np.sort(rows), changes
        self._with_targets = with_targets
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
            return LoggedItems(self._run, self._rows[index], self._with_targets, **self._changes)
        return self._item(self._run.read(Prompt, int(self._offsets[index])))

    def _item(self, prompt: Prompt) -> Item:
        item, changes = prompt.item, self._changes
        if self._with_targets and item.target is None and (targets := targets_of(item)):
            changes = changes | {"target": targets if targets[1:] else targets[0]}
        return item.model_copy(update=changes) if changes else item
