"""The user's own application as a model: `py:module:function`, or any callable."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness.errors import CallError, InputError, ServiceError, unknown
from harness.models.base import Model, Reply, Request
from harness.models.invoke import invoke
from harness.models.keys import load_env
from harness.models.replies import build_reply
from harness.plugins import fingerprint, load_file, load_module
from harness.records import Source

_OFFERED = ("messages", "item", "sample")


def find_function(spec: str) -> Callable[..., object]:
    place, _, name = spec.removeprefix("py:").rpartition(":")
    if not place or not name:
        raise InputError(f'"{spec}" names no function. Write py:MODULE:FUNCTION, such as py:app:answer.')
    load_env()
    found: Any = load_file(Path(place)) if place.endswith(".py") else load_module(place)
    for part in name.split("."):
        if not hasattr(found, part):
            known = [key for key in dir(found) if key[0] != "_" and callable(getattr(found, key, None))]
            raise InputError(f"{spec}: {unknown('function', part, known)}")
        found = getattr(found, part)
    if not callable(found):
        raise InputError(f"{spec} is a {type(found).__name__}. Name a function that takes the prompt.")
    return found  # type: ignore[no-any-return]


class FunctionModel(Model):
    def __init__(self, function: Callable[..., object]) -> None:
        inner = getattr(function, "func", function)
        name = getattr(inner, "__name__", type(inner).__name__).strip("<>")
        definition = {"function": name, "source": fingerprint(function)}
        self.source = Source(name=name, definition=definition, models=[name])
        self._function = function
        try:
            parameters = list(inspect.signature(function).parameters.values())
        except ValueError:
            parameters = [inspect.Parameter("prompt", inspect.Parameter.POSITIONAL_ONLY)]
        if not parameters:
            raise InputError(f"the model function {name} takes no argument. Give it one, for the prompt.")
        first = parameters[0]
        self._takes_prompt = first.name not in _OFFERED and first.kind < first.KEYWORD_ONLY
        self._takes_any = parameters[-1].kind is first.VAR_KEYWORD
        rest = parameters[self._takes_prompt :]
        named = [p for p in rest if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
        self._named = {p.name for p in named}
        self._required = {p.name for p in named if p.default is p.empty}
        self.reads_item = "item" in self._named

    async def generate(self, request: Request) -> Reply:
        prompt = next((m.content for m in reversed(request.messages) if m.role == "user"), "")
        arguments = [prompt] if self._takes_prompt else []
        result = await invoke(self._function, *arguments, **self._keywords(request))
        if isinstance(result, str):
            return build_reply(result)
        if isinstance(result, Reply):
            logprobs = (result.logprobs or {}).items()
            return build_reply(result.text, result.reasoning, result.stop, result.usage, logprobs)
        raise CallError(f"{self.source.name} returned {type(result).__name__}. Return the reply as a str.")

    def _keywords(self, request: Request) -> dict[str, object]:
        messages = [{"role": message.role, "content": message.content} for message in request.messages]
        offered = {"messages": messages, "item": request.item, "sample": request.sample}
        keywords = {
            key: value for key, value in request.settings.items() if self._takes_any or key in self._named
        }
        keywords |= {key: value for key, value in offered.items() if key in self._named}
        if missing := self._required - keywords.keys():
            raise ServiceError(
                f'{self.source.name} needs the argument "{min(missing)}". '
                f"Give it a default, or add --set {min(missing)}=VALUE."
            )
        return keywords
