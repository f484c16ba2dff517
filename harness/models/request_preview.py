"""Seeing the request that one of Inspect's providers would send, without sending it.

Each provider forwards only the settings that it knows for a model. A setting is not sent if the request is the
same without it, which needs no list of models. Inspect records a request just before it posts it, so the call is
cancelled there, on an event loop that cannot connect in any case.
"""

from __future__ import annotations

import asyncio
import contextvars
import json
import logging
from collections.abc import Awaitable, Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, NoReturn

from harness.models.base import SentSettings
from harness.models.provider_output import last_call
from harness.records import digest

if TYPE_CHECKING:
    from inspect_ai.model import Model

Call = Callable[["Model", Mapping[str, Any]], Awaitable[object]]
_Fields = dict[tuple[str, ...], str]
"""A request's values, as JSON, by their paths."""

_FOR_INSPECT = frozenset(
    {
        *("timeout", "attempt_timeout", "stream_idle_timeout", "max_connections", "adaptive_connections"),
        *(
            "batch",
            "fail_on_refusal",
            "reasoning_history",
            "max_tool_output",
            "internal_tools",
            "cache_prompt",
        ),
    }
)
"""Settings that steer Inspect itself, or that only some conversations show."""
_LONGEST_SECONDS = 30.0


class _OfflineLoop(asyncio.SelectorEventLoop):
    async def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise ConnectionRefusedError

    getaddrinfo = create_connection = sock_connect = _refuse


def preview(load: Callable[[], Model], call: Call, settings: Mapping[str, Any]) -> SentSettings | None:
    """None if the request cannot be seen."""

    def run() -> SentSettings | None:
        with asyncio.Runner(loop_factory=_OfflineLoop) as runner, suppress(Exception):
            return runner.run(_compare(load(), call, settings), context=contextvars.Context())
        return None

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(run).result()


async def _compare(model: Model, call: Call, given: Mapping[str, Any]) -> SentSettings | None:
    async def request(settings: Mapping[str, Any]) -> _Fields:
        return await asyncio.create_task(_request(call(model, settings)), context=contextvars.Context())

    settings = {name: value for name, value in given.items() if name not in _FOR_INSPECT}
    try:
        whole, again = await request(settings), await request(settings)
        if not whole:
            return None
        # Such as the id that each request is given.
        varying = {path for path in whole if whole[path] != again.get(path)}

        async def is_needless(without: Mapping[str, Any]) -> bool:
            # The rest may not be valid without it.
            with suppress(Exception), _quietly():
                return {path for path, _ in whole.items() ^ (await request(without)).items()} <= varying
            return False

        unsent = []
        for name, value in settings.items():
            rest = {key: each for key, each in settings.items() if not _goes_with(key, name)}
            if await is_needless(rest):
                unsent += [name] * (not _is_there(whole, name, value))
            elif isinstance(value, dict):
                for key in value:
                    if await is_needless(rest | {name: {k: v for k, v in value.items() if k != key}}):
                        unsent += [f"{name}.{key}"] * (not _is_there(whole, key, value[key]))
        steering = {name: given[name] for name in given.keys() & _FOR_INSPECT}
        return SentSettings(
            unsent, digest([sorted(each for each in whole.items() if each[0] not in varying), steering])
        )
    finally:
        await model.api.aclose()


@contextmanager
def _quietly() -> Iterator[None]:
    """Inspect would warn about settings that the user never combined."""
    logger = logging.getLogger("inspect_ai")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


def _goes_with(setting: str, name: str) -> bool:
    """`top_logprobs` would turn `logprobs` on again."""
    return setting == name or (setting, name) == ("top_logprobs", "logprobs")


def _is_there(request: _Fields, name: str, value: object) -> bool:
    """A setting that equals the provider's own default changes nothing, and yet is sent."""
    spellings = {name.replace("_", ""), *["maxtokens", "maxoutputtokens"] * name.startswith("max_")}
    wanted = dict(_fields(value))
    starts = {
        path[: depth + 1]
        for path in request
        for depth, key in enumerate(path)
        if key.replace("_", "").lower() in spellings
    }
    return any(all(request.get(start + path) == text for path, text in wanted.items()) for start in starts)


async def _request(call: Awaitable[object]) -> _Fields:
    from inspect_ai.log import transcript

    transcript()  # Begun here, so that the call's own task shares it.
    task = asyncio.ensure_future(call)
    try:
        async with asyncio.timeout(_LONGEST_SECONDS):
            while not (last_call() or task.done()):
                await asyncio.sleep(0)
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
    made = last_call()
    return dict(_fields(made.request)) if made else {}


def _fields(value: object, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(value, Mapping) and value:
        for key, child in value.items():
            yield from _fields(child, (*path, str(key)))
    else:
        yield path, json.dumps(value, sort_keys=True, default=str)
