"""The metadata of a list's items. A field on which two logs differ is named FIELD (SYSTEM) for each."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property

from harness.analysis.diagnose.fields import (
    Column,
    Field,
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
from harness.workflows.lists.members import Member


class Metadata:
    def __init__(self, members: Sequence[Member]) -> None:
        self._members, self._numbers = members, [str(n) for n in range(1, len(members) + 1)]
        self.by_first_run: Collection[str] = ()
        """The fields that mean the first run's value even where the logs differ, as in a diagnosis by them."""

    @cached_property
    def fields(self) -> list[Field]:
        """Those that are fit to slice by."""
        columns, disputed = self._columns
        return fields_among(columns, disputed.keys(), self._numbers)[0]

    def slice(self, condition: str) -> set[int]:
        """The numbers of the items that meet FIELD=VALUE."""
        columns, disputed = self._columns
        name, value = field_in(condition, columns)
        if name in disputed and name not in self.by_first_run:
            choices = " or ".join(f'"{each}={value}"' for each in disputed[name])
            raise InputError(f'The logs differ on "{name}". Say whose it is, as in {choices}.')
        return {position + 1 for position in slice_of(columns, self._numbers, name, value)}

    @cached_property
    def _columns(self) -> tuple[dict[str, Column], dict[str, list[str]]]:
        """By the items' numbers, since an audit may hold an id twice. And the names for each disputed field."""
        columns: defaultdict[str, Column] = defaultdict(dict)
        disputed: defaultdict[str, list[str]] = defaultdict(list)
        members = defaultdict(list)
        for number, member in zip(self._numbers, self._members, strict=True):
            members[member.sides].append((number, member.id))
        for sides, own in members.items():
            found, differing = merged_columns(sides.runs)
            for run, system in zip(sides.runs, distinct_names(sides.runs), strict=True) if differing else ():
                for name, column in columns_of(run).items():
                    if name in differing:
                        found[own_field(name, system)] = column
                        disputed[name].append(own_field(name, system))
            for name, column in found.items():
                columns[name] |= {number: column[id] for number, id in own if id in column}
        return dict(columns), dict(disputed)


def item_of(member: Member) -> Item:
    """A table of scores keeps its target among the metadata."""
    item = merged_item(member.id, member.sides.runs)
    if item.targets or not isinstance(target := item.metadata.get("target"), str | int | float):
        return item
    others = {key: value for key, value in item.metadata.items() if key != "target"}
    return item.model_copy(update={"target": str(target), "metadata": others})
