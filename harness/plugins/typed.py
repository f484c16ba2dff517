"""Giving a plugin the item that its annotation asks for.

Tables and logs hold metadata as plain data. A scorer or judge that takes `Item[MyModel]` gets `MyModel`.
"""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any, get_type_hints

from pydantic import ValidationError

from harness.errors import InputError
from harness.plugins.faults import explain
from harness.records import Item

_TEXTS = ("a", "answer", "completion", "output", "output_a", "prediction", "reply", "response")
_FROM_THE_ITEM = ("expected", "gold", "item", "reference", "target")


def check_order(owner: str, function: Callable[..., object], wanted: str) -> None:
    """Refuse a function written for another tool's arguments: `output == target` would run, and never hold."""
    parameters = inspect.signature(function).parameters.values()
    given = [one for one in parameters if one.kind <= one.POSITIONAL_OR_KEYWORD and one.default is one.empty]
    if given and (
        given[0].name in _TEXTS
        or given[0].annotation in (str, "str")
        or any(one.name in _FROM_THE_ITEM for one in given[1:])
    ):
        raise InputError(
            f"{owner} takes ({', '.join(one.name for one in given)}), but is called with {wanted}. "
            "The question is item.question, and the right answers are item.targets."
        )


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


def takes_sample(function: Callable[..., object]) -> bool:
    """Whether a grader asks for the whole sample, after the item and the output.

    A `sample` with a default of its own, other than None, is an option like any other.
    """
    parameters = inspect.signature(function).parameters
    sample = parameters.get("sample")
    return (
        sample is not None
        and list(parameters).index("sample") > 1
        and (sample.default is sample.empty or sample.default is None)
    )
