"""One way to build a reply, whichever kind of model gave the text."""

import math
from collections.abc import Iterable, Sequence

from harness.errors import CallError
from harness.models.base import Reply
from harness.models.reasoning import split_reasoning
from harness.records import Stop, ToolCall, Usage
from harness.shapes import usage_fields

LARGEST_REPLY = 16 * 2**20
"""In bytes of a response, or characters of a text. The longest real replies are about a megabyte."""


def too_large() -> CallError:
    return CallError(f"the reply is larger than {LARGEST_REPLY // 2**20} MB. Set max_tokens to bound it.")


def build_reply(
    text: str,
    reasoning: str | None = None,
    stop: Stop = "end",
    usage: Usage | None = None,
    logprobs: Iterable[tuple[str, float]] = (),
    tool_calls: Sequence[ToolCall] = (),
) -> Reply:
    """Move any reasoning out of the text, and mark a reply that then has nothing to say."""
    if len(text) > LARGEST_REPLY:
        raise too_large()
    answer, inline = split_reasoning(text)
    # Two tokens can have one spelling. Sorted, the likelier of them is the one that stays.
    likeliest = dict(sorted(pair for pair in logprobs if math.isfinite(pair[1])))
    return Reply(
        text=answer,
        reasoning="\n\n".join(filter(None, (reasoning, inline))) or None,
        stop="empty" if stop == "end" and not (answer.strip() or tool_calls) else stop,
        usage=usage,
        logprobs=likeliest or None,
        tool_calls=list(tool_calls) or None,
    )


def read_usage(input: object, output: object, read: object = None, written: object = None) -> Usage | None:
    """Token counts, if they are real. No prompt has zero tokens: that is a server that does not count.

    `read` and `written` are the parts of the input that were read from a prompt cache, and written to it.
    """
    cached = {"cached_tokens": read, "cache_creation_input_tokens": written}
    return reported_usage({"prompt_tokens": input, "completion_tokens": output, **cached})


def reported_usage(reported: object) -> Usage | None:
    """The same from a response's `usage`, with the thinking and the cached tokens that it lists apart."""
    if not isinstance(reported, dict):
        return None
    # Gemini leaves this out when the whole reply was thinking.
    if (
        reported.get("completion_tokens") is None
        and reported.get("prompt_tokens")
        and reported.get("total_tokens")
    ):
        reported = reported | {"completion_tokens": 0}
    if (fields := usage_fields(reported)) is reported:
        return None
    input, output = fields["input"], fields["output"]
    is_real = isinstance(input, int) and isinstance(output, int) and input > 0 and output >= 0
    return Usage(**fields) if is_real else None
