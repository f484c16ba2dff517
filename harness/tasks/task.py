"""What a user writes to define a task, in Python or in YAML."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Literal, cast

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    InstanceOf,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, SkipJsonSchema
from pydantic_core.core_schema import StringSchema
from typing_extensions import TypeVar

from harness.errors import InputError, unknown
from harness.judges import Judge
from harness.records import Item, Tools, Treatments
from harness.store.images import is_address
from harness.store.tables import TableOptions
from harness.store.tables.columns import ChoiceIndex, Header, TypedChoiceIndex, canonical
from harness.store.text import read_tools
from harness.tasks.conditions import Floors, GivenFloors, GivenGuards, Guards
from harness.tasks.items import Items, ItemTable, PackedItems
from harness.templates import Settings, template_code

Metadata = TypeVar("Metadata", default=Any)

Spec = str | SkipJsonSchema[Callable[..., Any]]
"""A model or scorer: named as on the command line, or the function itself."""

JudgeSpec = Spec | SkipJsonSchema[InstanceOf[Judge]]

_PRINTED = re.compile(
    r"""\{\{-?\s*(?:metadata\[["']([^"']*)["']\]|(?:metadata\.)?(\w+))\s*(?:-?\}\}|\|(?![^}]*\b(?:int|float)\b))"""
)
"""A field that a template prints, as in {{ price }} or {{ price | trim }}, and does not compute with."""


class UnknownKey(InputError):
    def __init__(self, key: str, known: Iterable[str]) -> None:
        super().__init__(unknown("key", key, known))
        self.keys = [key]


class _Keys(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: object) -> object:
        for key in given if isinstance(given, Mapping) else ():
            if key not in cls.model_fields:
                raise UnknownKey(str(key), cls.model_fields)
        return given


class User(_Keys):
    """A simulated user. It takes over after an item's own turns, until it has what it wants.

    >>> User(model="mock", goal="Get a refund for order {{ order }}.", max_turns=4).max_turns
    4
    """

    model: Spec
    goal: str
    """A template over an item's fields."""
    max_turns: PositiveInt = 5
    """The most user turns in a conversation, the item's own among them."""
    settings: Settings = Field(default_factory=dict)


class _Asking(_Keys):
    prompt: str | None = None
    """A Jinja2 template over an item's fields, such as "Answer briefly: {{ input }}"."""
    system_prompt: str | None = None
    """A template for the system message."""
    settings: Settings = Field(default_factory=dict)
    """Sent to the model, such as temperature or max_tokens. Nothing else is."""
    tools: Tools | None = None
    """The tools on offer, or the path of a JSON file of them. They are declared, and never run."""

    @field_validator("tools", mode="before", json_schema_input_type=str | list[dict[str, Any]] | None)
    @classmethod
    def _read_tools(cls, given: object) -> object:
        return read_tools(given) if isinstance(given, str | Path) else given


class System(_Asking):
    """What is under test: a model with its prompt and settings. What it leaves out comes from the task.

    >>> System(name="brief", model="mock", system_prompt="Be brief.", settings={"temperature": "0"}).settings
    {'temperature': 0}
    """

    name: str | None = None
    model: Spec | None = None
    """Left out, it is the model given to `run`."""


class Task(_Asking, Generic[Metadata]):
    """Items, a prompt, and how replies are graded. `Task[MyModel]` validates every item's metadata.

    >>> Task(name="sums", items=[Item(input="2 + 2?", target="4")], scorer="numeric").items[0].target
    '4'
    """

    name: str = "task"
    # These come before the items, since they say how a table of them is read.
    user: User | None = None
    """A model that plays the user, and carries each conversation on."""
    systems: list[System] = []
    """The first is the baseline."""
    scorer: Spec | None = None
    """For items that name none. Left out, it follows from each item's target."""
    columns: dict[str, str] = {}
    """Our name for a column of the items' table, to the file's name or path for it."""
    header: Header = ()
    """The names of that table's columns, if it has none."""
    choice_index: TypedChoiceIndex | None = None
    """Whole-number targets are positions among the choices, counted from 0 or from 1, or else their text."""
    items: list[Item[Metadata]]
    """The items themselves, or the path of a table of them."""
    judge: JudgeSpec | list[JudgeSpec] | None = None
    """A judge, or a pairwise and a rubric one."""
    recheck: JudgeSpec | None = None
    """A judge for the scores that a rule is not sure of."""
    measures: dict[str, JudgeSpec] = {}
    """Further scorers and judges, by name. Without a `scorer` or `judge`, the first is the primary."""
    guards: Guards = {}
    """The measures that must not get worse, each with the loss that is allowed, if any: {cost: 20%}."""
    at_least: Floors = {}
    """For each of these measures, the value that its whole interval must lie above."""
    gate: Literal["better", "not-worse"] | None = None
    """What the primary measure must show, if there are two systems."""
    margin: PositiveFloat | None = None
    """A difference on the primary measure that is too small to matter."""
    samples: PositiveInt | None = None
    """Samples for each item."""
    metric: str | None = None
    """mean, pass@K, pass^K, macro:COLUMN, macro-f1, bleu or chrf."""
    examples: str | None = None
    """A table of questions with their answers, to show before each question."""
    shots: PositiveInt | None = None
    """How many of the examples to show."""
    shuffle: int | None = None
    """A seed, by which each item's choices are put in another order."""
    length: Treatments | None = None
    """control, or report if longer is better here. A mapping sets it by measure."""
    formatting: Treatments | None = None
    """The same for Markdown."""

    if TYPE_CHECKING:
        # The fields' types are what a task holds. These are what it accepts.
        def __init__(
            self,
            *,
            items: str | Path | Iterable[Item[Metadata] | Mapping[str, Any] | str],
            name: str = "task",
            columns: Mapping[str, str] = ...,
            header: str | Sequence[str] = (),
            choice_index: ChoiceIndex | None = None,
            prompt: str | None = None,
            system_prompt: str | None = None,
            settings: Mapping[str, Any] = ...,
            tools: str | Path | Sequence[Mapping[str, Any]] | None = None,
            user: User | Mapping[str, Any] | None = None,
            scorer: Spec | None = None,
            judge: JudgeSpec | Sequence[JudgeSpec] | None = None,
            recheck: JudgeSpec | None = None,
            measures: Mapping[str, JudgeSpec] = ...,
            guards: GivenGuards = ...,
            at_least: GivenFloors = ...,
            gate: Literal["better", "not-worse"] | None = None,
            margin: float | None = None,
            systems: Sequence[System | Spec] | Mapping[str, System | Spec] = (),
            samples: int | None = None,
            metric: str | None = None,
            examples: str | None = None,
            shots: int | None = None,
            shuffle: int | None = None,
            length: Treatments | None = None,
            formatting: Treatments | None = None,
        ) -> None: ...

    @field_validator("items", mode="plain", json_schema_input_type=str | list[Item | str])
    @classmethod
    def _collect_items(cls, given: object, info: ValidationInfo) -> Items | PackedItems:
        shape = item_type(cls)
        items: Items | PackedItems
        if isinstance(given, str | Path | ItemTable):
            table = given if isinstance(given, ItemTable) else ItemTable(given, TableOptions())
            table = replace(table, options=table_options(info.data, table.options))
            # Only a command's loader gives an ItemTable, so a task that a user holds always has a real list.
            is_packed = isinstance(given, ItemTable) and not shape
            items = PackedItems.read(table) if is_packed else Items(table.items(), shape, table.place)
            items.table = table
        elif isinstance(given, Iterable) and not isinstance(given, Mapping):
            name = info.data.get("name", "task")
            expects_calls = table_options(info.data, TableOptions()).expects_calls
            items = Items(given, shape, lambda index: f"{name}, item {index + 1}", expects_calls)
        else:
            raise InputError("give a list of items, or the path of a table.")
        if not items:
            raise InputError(f"{info.data.get('name')} has no items. Add at least one.")
        return items

    @field_validator(
        "systems", mode="before", json_schema_input_type=list[System | str] | dict[str, System | str]
    )
    @classmethod
    def _expand_systems(cls, given: object) -> object:
        """A system may be only its model, and a mapping's keys are names."""
        if isinstance(given, Mapping):
            return [_system_fields(system) | {"name": name} for name, system in given.items()]
        return [_system_fields(system) for system in given] if isinstance(given, list | tuple) else given

    def place(self, index: int) -> str:
        items: object = self.items
        return (
            items.place(index) if isinstance(items, Items | PackedItems) else f"{self.name}, item {index + 1}"
        )


def item_type(task: type[Task[Any]]) -> type[Item[Any]] | None:
    """`Item[MyModel]` for `Task[MyModel]`; None if the task does not type its metadata."""
    typed = [arg for arg in task.__pydantic_generic_metadata__["args"] if arg is not Any]
    shape: Any = Item.__class_getitem__(typed[0]) if typed else None
    return cast("type[Item[Any]] | None", shape)


def table_options(fields: Mapping[str, Any], flags: TableOptions) -> TableOptions:
    """How a task's tables are read: as its fields say, unless the command's flags say otherwise."""
    asking = [fields, *map(dict, fields.get("systems", ()))]
    if any(each.get("tools") for each in asking):
        flags = replace(flags, expects_calls=True)
    if user := fields.get("user"):
        flags = with_templates(flags, [user.goal])
    return replace(
        with_templates(
            with_scorer(flags, fields.get("scorer")),
            (each.get(key) or "" for each in asking for key in ("prompt", "system_prompt")),
        ),
        columns={**fields.get("columns", {}), **flags.columns},
        header=flags.header or fields.get("header", ()),
        choice_index=fields.get("choice_index") if flags.choice_index is None else flags.choice_index,
    )


def with_scorer(options: TableOptions, scorer: Spec | None) -> TableOptions:
    """A scorer that does not read letters needs the targets and columns as the file has them."""
    name = str(scorer).partition(":")[0]
    if not scorer or name in ("choice", "short_answer", "pairwise", "rubric"):
        return options
    return replace(options, as_written=True, expects_calls=options.expects_calls or name == "tool_calls")


def with_paths_from(folder: Path, fields: Any) -> Any:
    """A task file's fields, with the paths of its tools and images made to start from its folder."""
    if isinstance(fields, list):
        return [with_paths_from(folder, each) for each in fields]
    if not isinstance(fields, dict):
        return fields
    found = dict(fields)
    if isinstance(tools := fields.get("tools"), str):
        found["tools"] = str(folder / tools)
    if images := fields.get("image"):
        found["image"] = [
            folder / image if isinstance(image, str) and not is_address(image) else image
            for image in (images if isinstance(images, list) else [images])
        ]
    for key in fields.keys() & {"items", "systems"}:
        if isinstance(fields[key], dict):
            found[key] = {name: with_paths_from(folder, each) for name, each in fields[key].items()}
        else:
            found[key] = with_paths_from(folder, fields[key])
    return found


def with_templates(options: TableOptions, templates: Iterable[str]) -> TableOptions:
    """Leave the columns that these templates use as metadata, where the templates will look for them."""
    code = " ".join(map(template_code, templates))
    names = re.findall(r"\w+", code) + re.findall(r"""\[["'](.*?)["']\]""", code)
    printed = ("".join(name) for name in _PRINTED.findall(code))
    return replace(
        options,
        variables=options.variables.union(map(canonical, names)),
        printed=options.printed.union(map(canonical, printed)),
    )


class _FileSchema(GenerateJsonSchema):
    def str_schema(self, schema: StringSchema) -> JsonSchemaValue:
        # A task file's scalars are read as they were typed, so 42 and no are text there.
        return {"type": ["string", "number", "boolean"]}


def file_schema() -> JsonSchemaValue:
    """The JSON Schema of a task in YAML."""
    return Task.model_json_schema(schema_generator=_FileSchema)


def _system_fields(given: Any) -> dict[str, Any]:
    return dict(given) if isinstance(given, Mapping | System) else {"model": given}
