"""Our models as Inspect's, for its tasks and graders. Importing this module imports Inspect."""

import inspect
import os
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import PurePath
from typing import Any

from inspect_ai.model import ChatMessageBase, ChatMessageUser, GenerateConfig, Model, ModelOutput, get_model

from harness.errors import CallError, InputError, ServiceError, missing_extra
from harness.models.endpoint import EndpointModel
from harness.models.failures import Unreachable
from harness.models.keys import without_credentials
from harness.models.loading import load_model
from harness.models.outages import TRIVIAL_PROMPT, Streak, outage
from harness.models.provider import ProviderModel, stop_sdk_retries
from harness.models.provider_errors import explain_exception
from harness.models.provider_output import check_finish
from harness.models.unsent import notice_unsent
from harness.plugins import fingerprint
from harness.records import digest

_SENT_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}


class InspectModel:
    """Counts the calls that Inspect makes, and ends them all after one that shows that none can succeed."""

    def __init__(self, spec: object) -> None:
        model = load_model(spec) if isinstance(spec, str) else None
        if not isinstance(model, EndpointModel | ProviderModel):
            raise InputError(
                f"Inspect cannot call {without_credentials(str(getattr(spec, '__name__', spec)))}. "
                "Give PROVIDER/NAME or NAME@http://HOST:PORT/v1."
            )
        model.check([])
        self._ours = model
        self.source = model.source
        self.calls = 0
        self.fatal: ServiceError | None = None
        self._replied = False
        self._streak = Streak()

    @property
    def key(self) -> str:
        """An endpoint's key, if it has one."""
        return (
            os.environ.get(self._ours.key_variable, "").strip()
            if isinstance(self._ours, EndpointModel)
            else ""
        )

    def unsent(self, settings: Mapping[str, Any]) -> dict[str, list[str]]:
        """Warn of the settings that its provider drops, and give them as a log's header holds them."""
        found = notice_unsent(self.source.name, self._ours, settings)
        return {self.source.name: found} if found else {}

    def open(self, retries: int = 4) -> Model:
        config = GenerateConfig(max_retries=retries)
        if isinstance(self._ours, EndpointModel):
            model = self._endpoint(self._ours, config)
        else:
            model = get_model(self.source.name, config=config, memoize=False)
        stop_sdk_retries(model)
        vars(model.api)["generate"] = partial(self._generate, model, model.api.generate)
        return model

    def _endpoint(self, endpoint: EndpointModel, config: GenerateConfig) -> Model:
        try:
            from openai import DefaultAsyncHttpxClient
        except ImportError:
            raise missing_extra("An endpoint under Inspect", "providers") from None

        async def own_headers(request: Any) -> None:
            # The SDK adds OpenAI's organisation and other headers from the environment, whatever the server.
            for name in set(request.headers) - _SENT_HEADERS:
                del request.headers[name]
            request.headers.update(endpoint.headers())
            if endpoint.query:
                request.url = request.url.copy_with(query=endpoint.query.encode())

        url = endpoint.base
        client = DefaultAsyncHttpxClient(
            follow_redirects=False, trust_env=url.startswith("https:"), event_hooks={"request": [own_headers]}
        )
        name = f"openai-api/endpoint/{self.source.name}"
        # Strict schemas would refuse every tool that has an optional argument.
        return get_model(
            name,
            config=config,
            base_url=url,
            api_key="unused",
            memoize=False,
            http_client=client,
            strict_tools=False,
        )

    async def _generate(self, model: Model, generate: Any, *given: Any, **request: Any) -> Any:
        request |= zip(("input", "tools", "tool_choice", "config"), given, strict=False)
        if self.fatal:
            raise ServiceError(str(self.fatal))
        self.calls += 1
        try:
            result = await generate(**request)
        except Exception as error:
            await self._stop_if_down(model, generate, request, error)
            raise
        output, call = result if isinstance(result, tuple) else (result, None)
        if not isinstance(output, ModelOutput):
            await self._stop_if_down(model, generate, request, output)
            return result
        self._replied, self._streak.length = True, 0
        if output.choices and output.stop_reason != "content_filter":
            try:
                check_finish(output, call)
            except CallError as error:
                if error.status != "filtered":
                    raise
                output.choices[0].stop_reason = "content_filter"
        return result

    async def _stop_if_down(
        self, model: Model, generate: Any, request: dict[str, Any], error: Exception
    ) -> None:
        """Raises `ServiceError` if this failure shows that no call can succeed."""
        failure = self._failure(model, error)
        if isinstance(failure, ServiceError):
            self.fatal = self.fatal or failure
        elif isinstance(failure, Unreachable) and not self._replied:
            self.fatal = self.fatal or failure.as_fatal()
        elif not failure.retry and self._streak.add(failure):
            self.calls += 1
            trivial = {"input": [ChatMessageUser(content=TRIVIAL_PROMPT)], "tools": [], "tool_choice": "none"}
            try:
                result = await generate(**request | trivial)
            except Exception as raised:
                result = raised
            output = result[0] if isinstance(result, tuple) else result
            if isinstance(output, Exception) and isinstance(again := self._failure(model, output), CallError):
                self.fatal = self.fatal or outage(self.source.name, failure, again)
        if self.fatal:
            raise ServiceError(str(self.fatal)) from None

    def _failure(self, model: Model, error: Exception) -> CallError | ServiceError:
        if isinstance(self._ours, ProviderModel):
            return self._ours.failure(model, error)
        return explain_exception(self.source.name, self._ours.base, self._ours.key_variable, error)


def fingerprint_all(value: object) -> str:
    """A hash of one of Inspect's objects: its settings, and the source of every function that it holds."""
    return digest(_describe(value, set()), 16)


def _describe(value: Any, within: set[int]) -> object:
    if value is None or isinstance(value, str | bytes | int | float | PurePath):
        return repr(value)
    if id(value) in within or inspect.ismodule(value) or inspect.isclass(value):
        return getattr(value, "__name__", None)
    describe = partial(_describe, within=within | {id(value)})
    if isinstance(value, Model):
        return [str(value), value.api.base_url, describe(value.config)]
    if isinstance(value, Mapping):
        return sorted(([str(key), describe(part)] for key, part in value.items()), key=str)
    if isinstance(value, set | frozenset):
        return sorted(map(describe, value), key=str)
    if isinstance(value, list | tuple):
        return list(map(describe, value))
    if isinstance(value, partial):
        return describe([value.func, value.args, value.keywords])
    if inspect.isfunction(value):
        held = []
        for cell in value.__closure__ or ():
            with suppress(ValueError):  # A variable that was never set.
                held.append(cell.cell_contents)
        complete = len(held) == len(value.__closure__ or ())
        return [fingerprint(value) if complete else value.__qualname__, describe([held, value.__defaults__])]
    if not (callable(value) or type(value).__module__.startswith("inspect_ai.")):
        return getattr(value, "pattern", type(value).__qualname__)
    # A message gets a new random id each time that it is built.
    fields = {
        k: v
        for k, v in getattr(value, "__dict__", {}).items()
        if k != "id" or not isinstance(value, ChatMessageBase)
    }
    return [fingerprint(value) if callable(value) else None, describe(fields)]
