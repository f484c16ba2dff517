"""Why a service says that a reply ended. Only a reason that is known to mean a real reply lets it be graded."""

import re
from collections.abc import Mapping
from typing import Any

from harness.errors import CallError
from harness.models.failures import filtered
from harness.models.keys import scrub
from harness.records import Stop

_ENDED = (
    *("stop", "eos", "eos_token", "end", "end_turn", "stop_sequence", "complete", "completed", "finished"),
    *("tool_calls", "tool_call", "tool_use", "function_call"),
)
_CUT_OFF = (
    *("length", "max_tokens", "max_output_tokens", "token_limit", "continuation"),
    *("model_length", "model_context_window_exceeded"),
)
_REPLIES: dict[str, Stop] = {**dict.fromkeys(_ENDED, "end"), **dict.fromkeys(_CUT_OFF, "length")}
_FILTERED = re.compile(r"filter|safety|recitation|prohibited|blocklist|spii|guardrail|sensitive|refusal")
_PASSING = re.compile(r"error|abort|cancel|fail|resource|overload|time_?out|interrupt")


def read_finish(reason: object) -> Stop:
    """Raises `CallError` unless the reply is a real one. Many small servers give no reason at all."""
    word = str(reason or "stop").lower()
    if stop := _REPLIES.get(word):
        return stop
    if _FILTERED.search(word):
        raise filtered("" if word == "content_filter" else str(reason))
    if _PASSING.search(word):
        raise CallError(scrub(f"the server broke off its reply: {reason}"), retry=True)
    raise CallError(
        scrub(f'the reply may not be whole, as it ended for a reason that is not known: "{reason}"')
    )


def finish_of_choice(choice: Mapping[str, Any]) -> Stop:
    """Of a choice in a chat completion, which may hold an error in place of the rest of its reply."""
    if not (error := choice.get("error")):
        return read_finish(choice.get("finish_reason"))
    said = error.get("message", error) if isinstance(error, Mapping) else error
    raise CallError(scrub(f"the server broke off its reply: {said}"), retry=True)


def finish_of_response(response: Mapping[str, Any]) -> Stop | None:
    """From a service's own response, since Inspect keeps only the reasons it knows. None for another shape."""
    match response:
        case {"choices": [dict(choice), *_]}:
            return finish_of_choice(choice)
        case {"output": list(), "incomplete_details": {"reason": str(reason)}}:
            return read_finish(reason)
        case {"output": list(), "status": status}:
            return read_finish(status)
        case {"stop_reason": reason} | {"stopReason": reason}:
            # These services always give one, unless the stream was cut.
            return read_finish(reason or "interrupted")
        case {"candidates": [dict(candidate), *_]}:
            return read_finish(candidate.get("finishReason") or candidate.get("finish_reason"))
    return None
