"""Everything that a user's program may rely on, one line each.

After adding to it:  python -m tests.promises.surface > tests/promises/surface.txt
"""

import dataclasses
import importlib
import inspect
import pkgutil
import typing

import click
from pydantic import BaseModel

import harness.workflows
from harness.analysis.result import Result
from harness.viewer.app import create_app
from harness.viewer.library import Library
from harness.workflows.context import Options
from tests.support.reference import commands

PUBLIC = ["harness", "harness.stats", "harness.judges", "harness.testing"]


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
            elif isinstance(value, type):
                yield from (f"python {path}.{field}" for field in fields(value))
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
        computed = {name: field.return_type for name, field in shape.model_computed_fields.items()}
        return {name: field.annotation for name, field in shape.model_fields.items()} | computed
    return typing.get_type_hints(shape) if dataclasses.is_dataclass(shape) else {}


def json_keys():
    """The keys of every result, and of each object that one can hold."""
    for module in pkgutil.iter_modules(harness.workflows.__path__, "harness.workflows."):
        importlib.import_module(module.name)
    pending, seen = list(Result.__subclasses__()), set()
    while pending:
        shape = pending.pop()
        pending += typing.get_args(shape)
        if isinstance(shape, type) and shape not in seen:
            seen.add(shape)
            for name, annotation in fields(shape).items():
                yield f"json {shape.__name__}.{name}"
                pending.append(annotation)


def routes():
    for path, operations in create_app(Library("logs")).openapi()["paths"].items():
        yield from (f"route {method.upper()} {path}" for method in operations)


def surface():
    return sorted({*python_names(), *flags(), *json_keys(), *routes()})


if __name__ == "__main__":
    print("\n".join(surface()))
