"""The metadata of a list's items. A field on which two logs differ is named FIELD (SYSTEM) for each."""

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

import numpy as np

from harness.analysis.diagnose.fields import (
    Field,
    FieldValues,
    columns_of,
    field_in,
    fields_among,
    merged_columns,
    slice_of,
)
from harness.analysis.pairs import distinct_names
from harness.analysis.trace import merged_item, own_field
from harness.errors import InputError
from harness.records import Item
from harness.store.packed import Mask
from harness.workflows.lists.members import Member, Members


class Metadata:
    def __init__(self, members: Members) -> None:
        self._members = members
        self.by_first_run: Collection[str] = ()
        """The fields that mean the first run's value even where the logs differ, as in a diagnosis by them."""

    @cached_property
    def fields(self) -> list[Field]:
        """Those that are fit to slice by."""
        columns, disputed = self._columns
        return fields_among(columns, disputed.keys())[0]

    def slice(self, condition: str) -> Mask:
        """Whether each item meets FIELD=VALUE."""
        columns, disputed = self._columns
        name, value = field_in(condition, columns)
        if name in disputed and name not in self.by_first_run:
            choices = " or ".join(f'"{each}={value}"' for each in disputed[name])
            raise InputError(f'The logs differ on "{name}". Say whose it is, as in {choices}.')
        found = np.zeros(len(self._members), bool)
        for positions in slice_of(columns[name], value):
            found[positions] = True
        return found

    @cached_property
    def _columns(self) -> tuple[dict[str, FieldValues], dict[str, list[str]]]:
        """On the list's items. And the names for each disputed field."""
        columns: dict[str, FieldValues] = {}
        disputed: defaultdict[str, list[str]] = defaultdict(list)
        ids = self._members.ids
        for sides, shows_them in self._members.sides.items():
            found, differing = merged_columns(sides.runs, ids)
            for run, system in zip(sides.runs, distinct_names(sides.runs), strict=True) if differing else ():
                for name, column in columns_of(run).items():
                    if name in differing:
                        found[own_field(name, system)] = column.of_rows(run.items.ids.rows_of(ids))
                        disputed[name].append(own_field(name, system))
            for name, column in found.items():
                own = FieldValues(column.values, np.where(shows_them, column.places, -1))
                columns[name] = columns[name].filled_from(own) if name in columns else own
        return columns, dict(disputed)


def item_of(member: Member) -> Item:
    """A table of scores keeps its target among the metadata."""
    item = merged_item(member.id, member.sides.runs)
    if item.targets or not isinstance(target := item.metadata.get("target"), str | int | float):
        return item
    others = {key: value for key, value in item.metadata.items() if key != "target"}
    return item.model_copy(update={"target": str(target), "metadata": others})
