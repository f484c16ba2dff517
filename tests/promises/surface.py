"""Everything that a user's program may rely on, one line each.

surface.txt is what has been released, and may only grow. After adding to the product:

    python -m tests.promises.surface > tests/promises/unreleased.txt
"""

import dataclasses
import importlib
import inspect
import typing
from pathlib import Path

import click
from pydantic import BaseModel

import harness
import harness.judges
from harness.analysis.result import Result
from harness.viewer.app import create_app
from harness.viewer.library import Library
from harness.workflows.context import Options
from tests.support.reference import commands

PUBLIC = ["harness", "harness.stats", "harness.judges", "harness.testing"]
DOCUMENTED = ["harness.models.Reply", "harness.errors.CallError", "harness.scorers.Grade"]
# Methods and properties. Those of every result are `to_dict`, `to_rows` and `rows`.
MEMBERS = {
    harness.Comparison: ["by_preference", "next", "rows", "to_dict", "to_rows"],
    harness.Item: ["images", "question", "targets"],
    harness.Task: ["place"],
    harness.judges.Judge: ["calls", "check", "consider", "models"],
    harness.stats.Estimate: ["excludes"],
}


def python_names():
    for module in map(importlib.import_module, PUBLIC):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            yield f"python {path}"
            if inspect.isfunction(value):
                for position, p in enumerate(inspect.signature(value).parameters.values()):
                    place = f" at {position}" if p.kind <= p.POSITIONAL_OR_KEYWORD else ""
                    stars = {p.VAR_POSITIONAL: "*", p.VAR_KEYWORD: "**"}.get(p.kind, "")
                    yield f"python {path}({stars}{p.name}){place}"
                    if isinstance(p.default, str | int | float | None):
                        yield f"python {path}({p.name}) defaults to {p.default!r}"
            elif isinstance(value, type):
                yield from (f"python {path}.{field}" for field in fields(value))
    for path in DOCUMENTED:
        module, _, name = path.rpartition(".")
        yield f"python {path}"
        yield from (
            f"python {path}.{field}" for field in fields(getattr(importlib.import_module(module), name))
        )
    for shape, names in MEMBERS.items():
        yield from (f"member {shape.__name__}.{name}" for name in names if hasattr(shape, name))
    yield from (f"python **options({name})" for name in Options.__annotations__)


def flags():
    for context in commands():
        yield f"command {context.command_path}"
        for parameter in context.command.params:
            choices = getattr(parameter.type, "choices", ())
            for flag in parameter.opts if isinstance(parameter, click.Option) else ():
                yield f"command {context.command_path} {flag}"
                yield from (f"command {context.command_path} {flag} {choice}" for choice in choices)


def fields(shape):
    if issubclass(shape, BaseModel):
        shape.model_rebuild()  # Its building is deferred, and finds the computed fields' types.
        computed = {name: field.return_type for name, field in shape.model_computed_fields.items()}
        return {name: field.annotation for name, field in shape.model_fields.items()} | computed
    return typing.get_type_hints(shape) if dataclasses.is_dataclass(shape) else {}


def json_paths():
    """Each key of each document that a command prints, as a path from the document's top."""
    importlib.import_module("harness.render")  # It imports every kind of result.
    roots = [shape for shape in Result.__subclasses__() if shape.__module__.startswith("harness.")]

    def below(path, shape, top=False):
        if shape in roots and not top:
            yield f"json {path} is a {shape.__name__}"
        elif getattr(shape, "__name__", "") == "Estimate" and not top:
            yield f"json {path} is an Estimate"
        elif isinstance(shape, type):
            for name, annotation in fields(shape).items():
                yield f"json {path}.{name}"
                yield from below(f"{path}.{name}", annotation)
        else:
            step = {list: "[]", dict: ".*"}.get(typing.get_origin(shape), "")
            for inner in typing.get_args(shape):
                yield from below(path + step, inner)

    for root in (*roots, harness.stats.Estimate):
        yield from below(root.__name__, root, top=True)


def routes():
    for path, operations in create_app(Library("logs")).openapi()["paths"].items():
        yield from (f"route {method.upper()} {path}" for method in operations)


def listed(name):
    return set(Path(__file__).with_name(name).read_text().split("\n")) - {""}


def surface():
    return sorted({*python_names(), *flags(), *json_paths(), *routes()})


if __name__ == "__main__":
    print("\n".join(sorted(set(surface()) - listed("surface.txt"))))
