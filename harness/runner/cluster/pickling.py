"""Pickling for another machine, where classes made at run time do not exist yet."""

import io
import operator
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
from pydantic import BaseModel


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> Any:
        # Pydantic may add a class such as Item[Facts] to Item's module, and it would then be sent by name alone.
        if isinstance(value, type) and issubclass(value, BaseModel):
            generic = value.__pydantic_generic_metadata__ if value is not BaseModel else None
            if generic and generic["origin"]:
                return operator.getitem, (generic["origin"], generic["args"])
        return super().reducer_override(value)


def dumps(value: object) -> bytes:
    with io.BytesIO() as file:
        _Pickler(file).dump(value)
        return file.getvalue()
