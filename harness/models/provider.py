"""Any of Inspect's providers: `provider/name`. Inspect is slow to import, so that waits until it is used."""

from __future__ import annotations

import asyncio
import contextvars
import json
import os
import re
from collections.abc import Awaitable, Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from harness.errors import CallError, InputError, ServiceError
from harness.models.base import Model, Reply, Request
from harness.models.failures import classify, filtered, unreachable
from harness.models.keys import hide_echo, load_env, scrub, without_credentials
from harness.models.replies import build_reply, read_usage
from harness.plugins import explain
from harness.records import ImagePart, Item, Message, Source, Stop, ToolCall, digest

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
_NO_CONNECTION = {"ConnectError", "ConnectTimeout", "ConnectionRefusedError", "gaierror"}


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

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_model": None}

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

    async def generate(self, request: Request) -> Reply:
        from harness.models.inspect_tools import inspect_choice, inspect_tools

        model, settings, tools = self._load(), dict(request.settings), inspect_tools(request.tools)
        choice = inspect_choice(settings.pop("tool_choice", None)) if tools else None
        config = inspect_config(self._spec, settings)
        # The OpenAI and Anthropic SDKs retry beneath Inspect, and some providers replace their client.
        if hasattr(client := getattr(model.api, "client", None), "max_retries"):
            client.max_retries = 0  # type: ignore[union-attr]
        try:
            messages = [inspect_message(message) for message in request.messages]
            call = _with_calls(model.generate(messages, tools, choice, config))
            # Inspect keeps a transcript of every call in the context that it was made in.
            output, calls = await asyncio.create_task(call, context=contextvars.Context())
        except Exception as error:
            raise self.failure(model, error) from None
        return _read_output(output, calls, model.api.api_key)

    async def aclose(self) -> None:
        model, self._model = self._model, None
        if model:
            await model.api.aclose()

    def _load(self) -> inspect.Model:
        if self._model is None:
            from inspect_ai.model import GenerateConfig, get_model

            load_env()
            if self.remote:
                self._require_same_server()
            # The runner paces the calls, so Inspect's own limit is set out of reach.
            config = GenerateConfig(max_retries=0, max_connections=100_000)
            # Strict schemas would refuse every tool that has an optional argument.
            lenient: dict[str, Any] = {"strict_tools": False} if self._spec.startswith("openai-api/") else {}
            try:
                self._model = get_model(self._spec, config=config, memoize=False, **lenient)
            except Exception as error:
                raise InputError(self._explain_loading(error)) from None
        return self._model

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
        causes = [error]
        while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
            causes.append(cause)
        for cause in causes:
            response = getattr(cause, "response", None)
            status = getattr(response, "status_code", None) or getattr(cause, "code", None)
            if isinstance(status, int) and 200 <= status < 600:
                key = " or ".join(model.api.api_key_vars) or "the provider's key"
                body = getattr(cause, "body", None) or str(cause)
                return classify(self._spec, status, body, getattr(response, "headers", None) or {}, key)
        if any(type(cause).__name__ in _NO_CONNECTION for cause in causes):
            return unreachable(next(iter(_addresses(self._service).values()), self._spec), causes[-1])
        # Inspect's own wrappers quote the whole request; what they wrap says what went wrong.
        wrappers = ("RetryError", "ModelGenerateError")
        cause = next((cause for cause in causes if type(cause).__name__ not in wrappers), error)
        return CallError(scrub(f"{type(cause).__name__}: {cause}"), retry=True)


def _addresses(service: str) -> dict[str, str]:
    """The variables that can point this provider at another server. One too many only costs a cache miss."""
    word = service.partition("_")[0]
    names = f"INSPECT_EVAL_MODEL|{re.escape(word)}|{_OTHER_NAMES.get(word, 'INSPECT_EVAL_MODEL')}"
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


async def _with_calls(call: Awaitable[inspect.ModelOutput]) -> tuple[inspect.ModelOutput, list[ToolCall]]:
    from inspect_ai.log import transcript

    from harness.models.inspect_tools import read_calls

    output = await call
    if not (output.choices and (calls := output.message.tool_calls)):
        return output, []
    responses = [
        event.call.response for event in transcript().events if event.event == "model" and event.call
    ]
    return output, read_calls(calls, responses[-1:])


def _read_output(output: inspect.ModelOutput, calls: Sequence[ToolCall], key: str | None) -> Reply:
    if not output.choices:
        raise CallError(scrub(output.error or "the response holds no reply"), retry=True)
    choice, usage = output.choices[0], output.usage
    parts = choice.message.content_list
    refused = any(part.type == "text" and part.refusal for part in parts)
    # Inspect turns a refused request into a completion whose text is the error.
    if choice.stop_reason == "content_filter":
        raise filtered(output.error or "")
    if output.error or (choice.stop_reason == "model_length" and not (usage and usage.output_tokens)):
        raise CallError(scrub(output.error or output.completion))
    cut = choice.stop_reason in ("max_tokens", "model_length")
    stop: Stop = "refusal" if refused else "length" if cut else "end"
    thoughts = (
        part.summary if part.redacted else part.reasoning for part in parts if part.type == "reasoning"
    )
    tokens = choice.logprobs.content if choice.logprobs else []
    return build_reply(
        hide_echo(choice.message.text, key),
        hide_echo("\n\n".join(filter(None, thoughts)), key),
        stop,
        read_usage(_input_tokens(usage), usage.output_tokens) if usage else None,
        [(token.token, token.logprob) for token in tokens[0].top_logprobs or []] if tokens else [],
        [
            ToolCall.model_validate(json.loads(hide_echo(json.dumps(call.model_dump()), key)))
            for call in calls
        ],
    )


def _input_tokens(usage: inspect.ModelUsage) -> int:
    return usage.input_tokens + (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
