"""Giving a plugin the item that its annotation asks for.

Tables and logs hold metadata as plain data. A scorer or judge that takes `Item[MyModel]` gets `MyModel`.
"""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any, get_type_hints

from pydantic import ValidationError

from harness.errors import InputError
from harness.plugins import explain
from harness.records import Item


class ItemType:
    def __init__(self, function: Callable[..., object]) -> None:
        annotation = None
        # Not every callable has annotations that can be resolved, and those get the item as it is.
        with suppress(NameError, TypeError, ValueError, StopIteration):
            annotation = get_type_hints(function).get(next(iter(inspect.signature(function).parameters)))
        typed = (
            isinstance(annotation, type)
            and issubclass(annotation, Item)
            and annotation not in (Item, Item[Any])
        )
        self._type: type[Item[Any]] | None = annotation if typed else None

    def convert(self, item: Item[Any]) -> Item[Any]:
        if self._type is None or isinstance(item, self._type):
            return item
        try:
            return self._type.model_validate(item.model_dump())
        except ValidationError as error:
            raise InputError(f"{explain(error)}. Mend the item, or the plugin's type for it.") from None
