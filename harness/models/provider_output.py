"""From what one of Inspect's providers returned to a reply, with the service's own response as a check."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from harness.errors import CallError
from harness.models.base import Reply
from harness.models.failures import filtered
from harness.models.finish import finish_of_response, read_finish
from harness.models.keys import hide_echo, scrub
from harness.models.replies import build_reply, reported_usage
from harness.records import Stop, ToolCall, Usage

if TYPE_CHECKING:
    from inspect_ai.model import ModelCall, ModelOutput, ModelUsage


def last_call() -> ModelCall | None:
    """The request and the response that Inspect last recorded in this context."""
    from inspect_ai.log import transcript

    calls = [event.call for event in transcript().events if event.event == "model" and event.call]
    return calls[-1] if calls else None


def check_finish(output: ModelOutput, call: ModelCall | None) -> Stop:
    """Raises `CallError` if the reply was filtered or broken off, or ended for a reason that is not known."""
    if call is None or not call.response or call.error:
        # A model that runs in this process has no response, and gives no reason.
        return "end"
    try:
        if stop := finish_of_response(call.response):
            return stop
        if "usageMetadata" in call.response and output.stop_reason != "content_filter":
            # For a response of Google's without candidates, Inspect makes up a text.
            raise CallError("the response holds no reply", retry=True)
        return read_finish("unknown") if output.stop_reason == "unknown" else "end"
    except CallError as error:
        error.usage = _usage(output.usage)
        raise


def read_output(output: ModelOutput, call: ModelCall | None, *keys: str | None) -> Reply:
    from harness.models.inspect_tools import read_calls

    if not output.choices:
        raise CallError(scrub(output.error or "the response holds no reply"), retry=True)
    choice, usage = output.choices[0], _usage(output.usage)
    # Inspect turns a refused request into a completion whose text is the error.
    if choice.stop_reason == "content_filter":
        error = filtered(output.error or (output.completion if call and call.error else ""))
        error.usage = usage
        raise error
    if output.error or (choice.stop_reason == "model_length" and not (usage and usage.output)):
        raise CallError(scrub(output.error or output.completion))
    stop = check_finish(output, call)
    parts = choice.message.content_list
    if any(part.type == "text" and part.refusal for part in parts):
        stop = "refusal"
    elif choice.stop_reason in ("max_tokens", "model_length"):
        stop = "length"
    thoughts = (
        part.summary if part.redacted else part.reasoning for part in parts if part.type == "reasoning"
    )
    tokens = choice.logprobs.content if choice.logprobs else []
    calls = choice.message.tool_calls
    return build_reply(
        hide_echo(choice.message.text, *keys),
        hide_echo("\n\n".join(filter(None, thoughts)), *keys),
        stop,
        usage,
        [(token.token, token.logprob) for token in tokens[0].top_logprobs or []] if tokens else [],
        [
            ToolCall.model_validate(json.loads(hide_echo(json.dumps(each.model_dump()), *keys)))
            for each in (read_calls(calls, call and call.response) if calls else ())
        ],
    )


def _usage(usage: ModelUsage | None) -> Usage | None:
    if usage is None:
        return None
    # Inspect counts as Anthropic does, with the cached tokens apart from the input.
    return reported_usage(
        {
            "input_tokens": usage.input_tokens,
            "output_tokens": usage.output_tokens,
            "total_tokens": usage.total_tokens,
            "cache_read_input_tokens": usage.input_tokens_cache_read,
            "cache_creation_input_tokens": usage.input_tokens_cache_write,
        }
    )
