"""From what a user types to a judge."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from harness.errors import InputError, unknown
from harness.judges.base import Judge, JudgeKind
from harness.judges.config import JudgeConfig
from harness.judges.examples import read_examples
from harness.judges.function import FunctionJudge, shown_parameters
from harness.judges.jury import Jury
from harness.judges.prompted import PromptedJudge
from harness.judges.registry import JUDGES, judge
from harness.models import is_model
from harness.models.loading import EXAMPLE_MODEL
from harness.plugins import explain, identify, keyword_parameters, parse_options
from harness.plugins.options import names_option, without
from harness.plugins.typed import takes_sample
from harness.store.text import read_yaml

_YAML = (".yaml", ".yml")


def load_judge(spec: str | Callable[..., Any] | Judge, kind: JudgeKind = "pairwise") -> Judge:
    """Load a plugin (`NAME`, or `NAME:option=value`), a .py or .yaml file, a model, or a function.

    `kind` decides only for a judge that can be either, such as a bare model. Look at the result's `kind`.

    >>> load_judge("mock:noise=0.1", "rubric").kind
    'rubric'
    """
    if isinstance(spec, Judge):
        return spec
    if callable(spec):
        return _from_function(getattr(spec, "__name__", type(spec).__name__), spec, "", kind)
    return _from_text(spec.strip(), kind, ())


def _from_text(spec: str, kind: JudgeKind, juries: tuple[Path, ...]) -> Judge:
    name, _, options = spec.partition(":")
    is_name, is_file = re.fullmatch(r"[\w-]+", name), name.endswith((".py", *_YAML))
    if is_file and not Path(name).is_file():
        raise InputError(f"{name}: there is no such judge file. Check the path, or give a judge's name.")
    paths = [Path(JUDGES.folder, name + suffix) for suffix in _YAML] if is_name else [Path(name)]
    if path := next((path for path in paths if path.suffix in _YAML and path.is_file()), None):
        if is_name and path.with_suffix(".py").is_file():
            raise InputError(f"{path} and {path.with_suffix('.py')} share a name. Give the path of one.")
        if options:
            raise InputError(f'{path} takes no options. Put "{options}" in the file.')
        return _from_yaml(path, kind, juries)
    if (is_name or is_file) and (function := JUDGES.find(name)):
        return _from_function(Path(name).stem, function, options, kind)
    if is_model(spec):
        return PromptedJudge(JudgeConfig(model=spec), kind)
    raise InputError(
        f"{unknown('judge', name, JUDGES.names())} A model, such as {EXAMPLE_MODEL}, also serves."
    )


def _from_yaml(path: Path, kind: JudgeKind, juries: tuple[Path, ...]) -> Judge:
    if path.resolve() in juries:
        raise InputError(f"{path}: a jury cannot be one of its own members.")
    if not isinstance(given := read_yaml(path), dict):
        raise InputError(f"{path} must hold keys and values, such as `model: {EXAMPLE_MODEL}`.")
    try:
        config = JudgeConfig.model_validate(given)
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None
    if not config.members:
        return PromptedJudge(config, kind, path.stem, str(path), read_examples(config, path))
    members = [_from_text(spec, config.kind or kind, (*juries, path.resolve())) for spec in config.members]
    if config.kind not in (None, members[0].kind):
        raise InputError(f"{path}: {members[0].source.name} is not a {config.kind} judge. Change the kind.")
    return Jury(members, path.stem)


def _from_function(name: str, function: Callable[..., Any], text: str, kind: JudgeKind) -> Judge:
    if shown_parameters(function):
        wants_sample = takes_sample(function) and not names_option(text, "sample")
        options = parse_options(name, text, without(function, "ask", *["sample"] * wants_sample))
        # Named after the model as it describes itself, since the spec of an endpoint may hold a password.
        shown = ",".join(f"{key}={value}" for key, value in options.items() if key != "model")
        return FunctionJudge(f"{name}:{shown}" if shown else name, function, options)
    builder = without(function, "kind")
    names = list(keyword_parameters(builder))
    if text and names in (["model"], ["members"]):
        # These hold other specs, whose commas are their own.
        options = {names[0]: text.removeprefix(f"{names[0]}=")}
    else:
        options = parse_options(name, text, builder)
    built = function(**options, **({"kind": kind} if "kind" in keyword_parameters(function) else {}))
    if not isinstance(built, Judge):
        raise InputError(f"judge {name} must take (item, a, b) or (item, output), or else return a Judge.")
    if not function.__module__.startswith("harness."):
        fingerprint, reads = identify(function)
        built.reads = [reads, *built.reads]
        definition = {**built.source.definition, "function": fingerprint, "options": repr(options)}
        built.source = built.source.model_copy(update={"definition": definition})
    return built


@judge
def jury(*, members: str, kind: JudgeKind = "pairwise") -> Judge:
    """Several judges, joined by "+", that answer as one."""
    return Jury([load_judge(member, kind) for member in members.split("+")])
