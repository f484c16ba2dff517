"""Finding a task by what a user calls it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from harness.errors import InputError, unknown
from harness.plugins import explain, load_file
from harness.records import Item
from harness.store.tables import TableOptions, is_table, table_name
from harness.store.text import read_yaml, yaml_line
from harness.tasks.builtin import BENCHMARKS
from harness.tasks.items import ItemTable
from harness.tasks.systems import read_prompt
from harness.tasks.task import System, Task, with_paths_from, with_templates

_SUFFIXES = (".py", ".yaml", ".yml")


def load_task(
    spec: str | Path | Task, options: TableOptions, data: str | Path | list[Item] | None = None
) -> Task:
    """A `Task`, a file, a name in tasks/, or a built-in. `data` replaces its items: a table, or the items."""
    table = (data if isinstance(data, list) else ItemTable(data, options)) if data else None
    if isinstance(spec, Task):
        return _validate(type(spec), dict(spec) | {"items": table}, spec.name) if table else spec
    name = str(spec)
    path = _locate(name)
    if path and path.suffix == ".py":
        return load_task(_from_python(path), options, data)
    if path and path.suffix.lower() in _SUFFIXES:
        return _from_yaml(path, options, table)
    if path or is_table(name):
        source = path or name
        return _validate(
            Task, {"name": table_name(source), "items": table or ItemTable(source, options)}, name
        )
    if benchmark := BENCHMARKS.get(name):
        items = table or ItemTable(benchmark.fetch(), TableOptions())
        fields = {"name": name, "items": items, "prompt": benchmark.prompt, "scorer": benchmark.scorer}
        return _validate(Task, fields, name)
    if name.endswith(_SUFFIXES):
        raise InputError(f"{name}: no such file. Check the path.")
    known = {*BENCHMARKS, *(path.stem for path in Path("tasks").glob("[!_]*.*"))}
    raise InputError(f"{unknown('task', name, known)} Or give the path of a table, a .yaml or a .py file.")


def with_asking(options: TableOptions, asking: Sequence[object]) -> TableOptions:
    """`asking` are a command's prompts and systems, whose templates may use a table's columns."""
    return with_templates(options, (text for each in asking for text in _templates(each)))


def _templates(given: object) -> list[str]:
    if isinstance(given, System):
        return [given.prompt or "", given.system_prompt or ""]
    return [read_prompt(given)] if isinstance(given, str) else []


def names_task(name: str) -> bool:
    """Whether it is the name of a file, of a task in tasks/, or of a built-in."""
    return name in BENCHMARKS or _locate(name) is not None


def _locate(name: str) -> Path | None:
    if Path(name).is_file():
        return Path(name)
    files = [path for path in sorted(Path("tasks").glob("*.*")) if name in (path.name, table_name(path))]
    definitions = [path for suffix in _SUFFIXES if (path := Path("tasks", name + suffix)).is_file()]
    return next(iter(definitions + files), None)


def _from_python(path: Path) -> Task:
    tasks = {name: value for name, value in vars(load_file(path)).items() if isinstance(value, Task)}
    task = tasks.get("task") or (next(iter(tasks.values())) if len(tasks) == 1 else None)
    if task is None:
        raise InputError(f"{path} must define one task. Write: task = harness.Task(items=[...])")
    return task if "name" in task.model_fields_set else task.model_copy(update={"name": path.stem})


def _from_yaml(path: Path, options: TableOptions, table: ItemTable | list[Item] | None) -> Task:
    fields = read_yaml(path, options.encoding)
    if not isinstance(fields, dict):
        raise InputError(f'{path} must be a mapping with at least the key "items".')
    fields = with_paths_from(path.parent, fields)
    if table is None and isinstance(items := fields.get("items"), str):
        table = ItemTable(items if items.startswith("hf:") else path.parent / items, options)
    if isinstance(examples := fields.get("examples"), str) and not examples.startswith("hf:"):
        fields["examples"] = str(path.parent / examples)
    fields = {"name": path.stem} | fields | ({"items": table} if table else {})
    return _validate(Task, fields, lambda keys: f"{path}, line {yaml_line(path, keys, options.encoding)}")


def _validate(
    shape: type[Task], fields: dict[str, Any], place: str | Callable[[Sequence[str | int]], str]
) -> Task:
    try:
        return shape.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        cause = first.get("ctx", {}).get("error")
        if first["loc"] == ("items",) and isinstance(fields.get("items"), ItemTable):
            raise InputError(str(cause)) from None
        keys = [*first["loc"], *getattr(cause, "keys", ())]
        where = place if isinstance(place, str) else place(keys)
        raise InputError(f"{where}: {explain(error).removesuffix('.')}.") from None
