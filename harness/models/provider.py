"""Any of Inspect's providers: `provider/name`. Inspect is slow to import, so that waits until it is used.

A base URL that is set in the environment is part of the model's definition, so changing it starts a new run.
Inspect adds a request to count tokens when a Claude reply holds thinking.
"""

from __future__ import annotations

import asyncio
import contextvars
import os
import re
from collections.abc import Awaitable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from harness.errors import CallError, InputError, ServiceError
from harness.models.base import Model, Reply, Request, SentSettings
from harness.models.certificates import trusted
from harness.models.failures import classify
from harness.models.keys import keys_named, load_env, scrub, without_credentials
from harness.models.provider_errors import explain_exception
from harness.models.provider_output import last_call, read_output
from harness.plugins import explain
from harness.records import ImagePart, Item, Message, Source, digest

if TYPE_CHECKING:
    from inspect_ai import model as inspect

_ADDRESS_VARIABLE = re.compile(r"(BASE_URL|API_BASE|ENDPOINT|ENDPOINT_URL)$")
_OTHER_NAMES = {
    "GROK": "XAI",
    "GOOGLE": "VERTEX|GEMINI",
    "AZUREAI": "AZURE",
    "BEDROCK": "AWS",
    "META": "LLAMA",
}
_PREVIEWED = frozenset(
    {
        *(
            "openai",
            "openai-api",
            "openai-api-completions",
            "anthropic",
            "google",
            "bedrock",
            "azureai",
            "groq",
        ),
        *("mistral", "grok", "together", "fireworks", "moonshot", "meta", "deepseek", "sambanova", "ollama"),
        *(
            "openrouter",
            "perplexity",
            "cloudflare",
            "litellm-proxy",
            "llama-cpp-python",
            "hf-inference-providers",
        ),
    }
)
"""Providers that only post a request. Another could load weights, or make its call in a way that cannot be held."""
_FORWARD_ALL = ("vllm", "sglang", "mockllm")
"""Opening one of the first two again could start a second server."""
_LEAST_FOR_RESPONSES = 16
"""OpenAI's Responses API refuses a lower token limit."""


class ProviderModel(Model):
    def __init__(self, spec: str) -> None:
        load_env()
        provider, _, name = spec.partition("/")
        if provider.startswith("openai-api"):
            provider, _, name = name.partition("/")
        self._spec = spec
        self._service = provider.upper().replace("-", "_")
        definition = {"provider": spec, "addresses": _addresses(self._service)}
        self.source = Source(name=spec, definition=definition, models=[spec], simulated=provider == "mockllm")
        self._model: inspect.Model | None = None
        self._keys: list[str] = []
        self._sent: dict[str, SentSettings | None] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_model": None, "_keys": []}

    def check(self, items: Sequence[Item[Any]]) -> None:
        if not self.remote:
            self._load()

    def warm_up(self) -> None:
        if not self.remote:
            from inspect_ai.model import get_model_info

            get_model_info(self._load())
            # Inspect imports this SDK during the first call to any provider, which takes over a second.
            with suppress(ImportError):
                import_module("anthropic")

    def sent_settings(
        self, settings: Mapping[str, Any], tools: Sequence[Mapping[str, Any]] = ()
    ) -> SentSettings | None:
        from harness.models.request_preview import preview

        provider = self._spec.partition("/")[0]
        if provider.startswith(_FORWARD_ALL):
            return super().sent_settings(settings)
        if provider not in _PREVIEWED:
            return None
        if (key := digest([dict(settings), list(tools)])) not in self._sent:
            inspect_config(self._spec, settings)  # A setting that is refused is not one that is dropped.
            asked = Request([Message(role="user", content="Hello.")], Item(input="Hello."), tools=tools)
            # On a cluster only the workers have the key.
            load = partial(self._open, **({"api_key": "unused"} if self.remote else {}))
            one_token = _reads_one_token(settings)
            self._sent[key] = preview(
                load,
                lambda model, each: self._call(model, replace(asked, settings=each), one_token),
                settings,
            )
        return self._sent[key]

    async def generate(self, request: Request) -> Reply:
        model = self._load()
        call = self._reply(model, self._call(model, request, _reads_one_token(request.settings)))
        # Inspect keeps a transcript of every call in the context that it was made in.
        return await asyncio.create_task(call, context=contextvars.Context())

    def _call(
        self, model: inspect.Model, request: Request, one_token: bool
    ) -> Awaitable[inspect.ModelOutput]:
        from harness.models.inspect_tools import inspect_choice, inspect_tools

        settings, tools = dict(request.settings), inspect_tools(request.tools)
        choice = inspect_choice(settings.pop("tool_choice", None)) if tools else None
        if one_token and "max_tokens" in settings and getattr(model.api, "responses_api", False):
            settings["max_tokens"] = _LEAST_FOR_RESPONSES
        config = inspect_config(self._spec, settings)
        stop_sdk_retries(model)  # For each call, since some providers replace their client.
        return model.generate([inspect_message(each) for each in request.messages], tools, choice, config)

    async def _reply(self, model: inspect.Model, call: Awaitable[inspect.ModelOutput]) -> Reply:
        try:
            output = await call
        except Exception as error:
            raise self.failure(model, error) from None
        made = last_call()
        if made and made.error:
            # Inspect takes any refusal with the word "blocked" in it for a content filter's.
            failure = classify(self._spec, 400, made.response, {}, _key_names(model))
            if isinstance(failure, ServiceError):
                raise failure
        return read_output(output, made, model.api.api_key, *self._keys)

    async def aclose(self) -> None:
        model, self._model = self._model, None
        if model:
            await model.api.aclose()

    def _load(self) -> inspect.Model:
        if self._model is None:
            load_env()
            if self.remote:
                self._require_same_server()
            try:
                self._model = self._open()
            except Exception as error:
                trusted()  # An SDK that cannot read the certificates does not say which file it means.
                raise InputError(self._explain_loading(error)) from None
            # An SDK may read its key or token from the environment, and Inspect then does not hold it.
            own = (_variable_pattern(self._service), *map(re.escape, self._model.api.api_key_vars))
            self._keys = keys_named("|".join(own))
        return self._model

    def _open(self, **options: Any) -> inspect.Model:
        from inspect_ai.model import GenerateConfig, get_model

        # The runner paces the calls, so Inspect's own limit is set out of reach.
        config = GenerateConfig(max_retries=0, max_connections=100_000)
        # Strict schemas would refuse every tool that has an optional argument.
        options |= {"strict_tools": False} if self._spec.startswith("openai-api/") else {}
        return get_model(self._spec, config=config, memoize=False, **options)

    def _require_same_server(self) -> None:
        """Or the log and the cache would credit one server with another's replies."""
        recorded = self.source.definition["addresses"]
        if differing := _addresses(self._service).items() ^ recorded.items():
            raise InputError(
                f"{min(differing)[0]} is not what it is where the command runs. Give it one value in both places."
            )

    def _explain_loading(self, error: Exception) -> str:
        text = scrub(
            re.sub(r"\[/?(bold|blue|red)[a-z ]*\]|ERROR:", "", str(getattr(error, "message", error)))
        )
        if "not recognized" in text:
            return (
                f'unknown provider "{self._spec.partition("/")[0]}" in {self._spec}. '
                "Use one of Inspect's, such as openai, anthropic, google, ollama or hf, "
                "or write NAME@http://HOST:PORT/v1 for a server."
            )
        remedy = " Set it in the environment or in .env." if "environment" in text else ""
        return f"{self._spec} cannot be used: {text.rstrip('.')}.{remedy}"

    def failure(self, model: inspect.Model, error: BaseException) -> CallError | ServiceError:
        place = next(iter(_addresses(self._service).values()), self._spec)
        return explain_exception(self._spec, place, _key_names(model), error)


def stop_sdk_retries(model: inspect.Model) -> None:
    """The OpenAI and Anthropic SDKs retry beneath Inspect, where no budget could count the calls."""
    if hasattr(client := getattr(model.api, "client", None), "max_retries"):
        client.max_retries = 0  # type: ignore[union-attr]


def _reads_one_token(settings: Mapping[str, Any]) -> bool:
    return "top_logprobs" in settings and settings.get("max_tokens") == 1


def _key_names(model: inspect.Model) -> str:
    return " or ".join(model.api.api_key_vars) or "the provider's credentials"


def _variable_pattern(service: str) -> str:
    """What marks a variable's name as this provider's."""
    word = service.partition("_")[0]
    return f"INSPECT_EVAL_MODEL|{re.escape(word)}|{_OTHER_NAMES.get(word, 'INSPECT_EVAL_MODEL')}"


def _addresses(service: str) -> dict[str, str]:
    """The variables that can point this provider at another server. One too many only costs a cache miss."""
    names = _variable_pattern(service)
    return {
        name: url if (shown := without_credentials(url)) == url else f"{shown} ({digest(url, 6)})"
        for name, url in sorted(os.environ.items())
        if url and _ADDRESS_VARIABLE.search(name) and re.search(names, name)
    }


def inspect_config(spec: str, settings: Mapping[str, Any]) -> inspect.GenerateConfig:
    """Settings under Inspect's names. One that it has no name for goes into the request as it is."""
    from inspect_ai.model import GenerateConfig

    # Left unset, Inspect makes a request of its own to learn whether summaries are allowed.
    fields = {"reasoning_summary": "none", **settings}
    if owned := fields.keys() & {"max_retries", "cache", "model", "messages", "stream"}:
        raise ServiceError(f'"{min(owned)}" cannot be a setting of {spec}. Remove it.')
    if "stop" in fields:
        stop = fields.pop("stop")
        fields["stop_seqs"] = [stop] if isinstance(stop, str) else stop
    if "max_completion_tokens" in fields:
        fields["max_tokens"] = fields.pop("max_completion_tokens")
    if "top_logprobs" in fields:
        fields.setdefault("logprobs", True)
    if extra := {name: fields.pop(name) for name in fields.keys() - GenerateConfig.model_fields.keys()}:
        fields["extra_body"] = {**fields.get("extra_body", {}), **extra}
    try:
        return GenerateConfig.model_validate(fields)
    except ValidationError as error:
        raise ServiceError(f"{spec} cannot take the setting {explain(error)}.") from None


def inspect_message(message: Message) -> inspect.ChatMessage:
    from inspect_ai import model
    from inspect_ai.tool import ToolCall

    content: str | list[model.Content] = (
        message.content
        if isinstance(message.content, str)
        else [
            model.ContentImage(image=part.image_url.url, detail=part.image_url.detail or "auto")
            if isinstance(part, ImagePart)
            else model.ContentText(text=part.text)
            for part in message.content
        ]
    )
    match message.role:
        case "system":
            return model.ChatMessageSystem(content=content)
        case "assistant":
            calls = [
                ToolCall(
                    c.id or c.name,
                    c.name,
                    c.arguments if isinstance(c.arguments, dict) else {"value": c.arguments},
                )
                for c in message.tool_calls or ()
            ]
            return model.ChatMessageAssistant(content=content, tool_calls=calls or None)
        case "tool":
            return model.ChatMessageTool(content=content, tool_call_id=message.tool_call_id)
        case "user":
            return model.ChatMessageUser(content=content)
