"""The user's own application as a model: `py:module:function`, or any callable."""

import inspect
import json
import logging
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from harness.errors import CallError, InputError, ServiceError, unknown
from harness.models.ask import Ask, ReplyText
from harness.models.base import Generate, Model, Reply, Request, SentSettings
from harness.models.invoke import timed
from harness.models.keys import load_env, scrub
from harness.models.loading import load_model
from harness.models.replies import LARGEST_REPLY, build_reply, too_large
from harness.plugins import identify, is_users_file, load_file, load_module
from harness.plugins.modules import check_imports, file_of
from harness.records import Item, Source, digest

_OFFERED = ("messages", "item", "sample")
_ALSO_OFFERED = ("ask", "tools", "images", "goal")
"""A function's only parameter gets the prompt, even under one of these names."""

_VERSION = 2
"""Replies logged by version 1 have no record of the files behind them, so they are asked for again."""


def find_function(spec: str) -> tuple[Callable[..., object], ModuleType]:
    """The function, and the module in which it was named."""
    place, _, name = spec.removeprefix("py:").rpartition(":")
    if not place or not name:
        raise InputError(f'"{spec}" names no function. Write py:MODULE:FUNCTION, such as py:app:answer.')
    load_env()
    home = load_file(Path(place)) if place.endswith(".py") else load_module(place)
    found: Any = home
    for part in name.split("."):
        if not hasattr(found, part):
            known = [key for key in dir(found) if key[0] != "_" and callable(getattr(found, key, None))]
            raise InputError(f"{spec}: {unknown('function', part, known)}")
        found = getattr(found, part)
    if not callable(found):
        raise InputError(f"{spec} is a {type(found).__name__}. Name a function that takes the prompt.")
    return found, home


class FunctionModel(Model):
    is_function = True

    def __init__(self, function: Callable[..., object], home: ModuleType | None = None) -> None:
        inner = getattr(function, "func", function)
        name = getattr(inner, "__name__", type(inner).__name__).strip("<>")
        fingerprint, self.reads = identify(function, home)
        self._function, self._file = function, file_of(home)
        self._check_imports(only_in_functions=False)
        try:
            parameters = list(inspect.signature(function).parameters.values())
        except ValueError:
            parameters = [inspect.Parameter("prompt", inspect.Parameter.POSITIONAL_ONLY)]
        if not parameters:
            raise InputError(f"the model function {name} takes no argument. Give it one, for the prompt.")
        first, offered = parameters[0], _OFFERED + _ALSO_OFFERED * (len(parameters) > 1)
        self._takes_prompt = first.name not in offered and first.kind < first.KEYWORD_ONLY
        self._takes_any = parameters[-1].kind is first.VAR_KEYWORD
        rest = parameters[self._takes_prompt :]
        named = [p for p in rest if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
        self._named = {p.name for p in named}
        self._required = {p.name for p in named if p.default is p.empty}
        self.reads_item = "item" in self._named
        self.asks = any(p.name == "ask" and (p.default is p.empty or p.default is None) for p in named)
        self._asked: dict[str, Model] = {}
        definition = {"function": name, "source": fingerprint, **({"asks": True} if self.asks else {})}
        self.source = Source(name=name, definition=definition, models=[name], version=_VERSION)

    def check(self, items: Sequence[Item[Any]]) -> None:
        # Other systems have been loaded since. A worker imports everything again, and gets their modules.
        self._check_imports(only_in_functions=not self.remote)

    def _check_imports(self, *, only_in_functions: bool) -> None:
        if self._file and self.reads and is_users_file(str(self._file)):
            check_imports(self._file, map(Path, self.reads.sources), only_in_functions=only_in_functions)

    def takes(self, part: str) -> bool:
        """The messages and the item hold the images too."""
        return not self._named.isdisjoint({part, "messages", "item"} if part == "images" else {part})

    def sent_settings(
        self, settings: Mapping[str, Any], tools: Sequence[Mapping[str, Any]] = ()
    ) -> SentSettings:
        taken = self._taken(settings)
        return SentSettings([name for name in settings if name not in taken], digest(taken))

    def _taken(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in settings.items() if self._takes_any or key in self._named}

    async def generate(self, request: Request) -> Reply:
        return await self._call(request)

    async def generate_with(self, request: Request, generate: Generate) -> Reply:
        ask = Ask(self._model, generate)
        try:
            is_async = inspect.iscoroutinefunction(self._function)
            return await self._call(request, ask=ask if is_async else ask.from_any_thread())
        finally:
            if ask.fatal:
                raise ask.fatal

    def _model(self, spec: str) -> Model:
        if spec not in self._asked:
            model = self._asked[spec] = load_model(spec)
            model.remote = self.remote
            if model.source.simulated:
                logging.getLogger("harness").warning(
                    "%s asks %s, a simulation: its figures say nothing about real models.",
                    self.source.name,
                    spec,
                )
        return self._asked[spec]

    async def _call(self, request: Request, **extra: object) -> Reply:
        prompt = next((m.words for m in reversed(request.messages) if m.role == "user"), "")
        arguments = [prompt] if self._takes_prompt else []
        result, seconds = await timed(self._function, *arguments, **self._keywords(request, prompt, extra))
        reply = self._as_reply(result, request)
        # One that asks is timed by the runner, which knows how long it waited for a slot.
        return (
            reply if self.asks or reply.seconds is not None else reply.model_copy(update={"seconds": seconds})
        )

    def _as_reply(self, result: object, request: Request) -> Reply:
        if isinstance(result, ReplyText):
            return Reply(text=str(result), stop=result.reply.stop, tool_calls=result.reply.tool_calls)
        if result is None and request.goal is not None:
            return build_reply("")
        if isinstance(result, str):
            return build_reply(result)
        if isinstance(result, Reply):
            return self._checked(result)
        if isinstance(result, dict | BaseModel):
            return self._checked(Reply(data=result))
        raise CallError(
            f"{self.source.name} returned {type(result).__name__}. "
            "Return the reply as a str, a dict, a pydantic model or a harness.Reply."
        )

    def _checked(self, given: Reply) -> Reply:
        """With its structure as plain JSON, which is how the log will give it to a later grader."""
        try:
            text = json.dumps(
                to_jsonable_python(
                    [given.data, given.context, given.tool_calls, given.trace], fallback=_plain
                )
            )
            data, context, tool_calls, trace = json.loads(text, parse_constant=lambda _: None)
        except (ValueError, TypeError, RecursionError) as error:
            raise CallError(
                scrub(f"{self.source.name} returned what cannot be written as JSON: {error}")
            ) from None
        if len(text) > LARGEST_REPLY:
            raise too_large()
        logprobs = (given.logprobs or {}).items()
        reply = dict(build_reply(given.text, given.reasoning, given.stop, given.usage, logprobs))
        if data is not None and not given.text:
            reply["text"] = json.dumps(data, ensure_ascii=False)
        if reply["text"].strip() or tool_calls:
            reply["stop"] = given.stop
        reply |= {"data": data, "context": context, "tool_calls": tool_calls, "trace": trace}
        return Reply.model_validate(reply | {"cost": given.cost, "seconds": given.seconds})

    def _keywords(self, request: Request, prompt: str, extra: dict[str, object]) -> dict[str, object]:
        messages = [message.to_chat() for message in request.messages]
        offered = {"messages": messages, "item": request.item, "sample": request.sample, **extra}
        images = [image.image_url.url for message in request.messages for image in message.images]
        optional = {"tools": deepcopy(list(request.tools)), "images": images, "goal": request.goal}
        # Without a value, these leave a default or a setting of the same name alone.
        unset = self._required - request.settings.keys()
        offered |= {
            key: value for key, value in optional.items() if value or (key in unset and value is not None)
        }
        offered |= {"prompt": prompt} if "prompt" in unset and not self._takes_prompt else {}
        keywords = self._taken(request.settings)
        keywords |= {key: value for key, value in offered.items() if key in self._named}
        if missing := self._required - keywords.keys():
            raise ServiceError(
                f'{self.source.name} needs the argument "{min(missing)}". '
                f"Give it a default, or add --set {min(missing)}=VALUE."
            )
        return keywords


def _plain(value: Any) -> object:
    """An array or number of numpy's. The text of any other object could hold an address, or a key."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"it holds a {type(value).__name__}. Turn that into text, numbers, lists or dicts.")
    return value.tolist()
