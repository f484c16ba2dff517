"""Chats in OpenAI's format: whole conversations, or requests with their responses as gateways log them."""

import re
from collections.abc import Iterator
from typing import Any

from harness.bridges.chat_messages import Fields, decoded, first, for_each_turn, read_messages, read_tools
from harness.bridges.peer import as_text, reading
from harness.bridges.traces import (
    Document,
    ProductionTrace,
    Traces,
    amount,
    split_at_question,
    trace_importer,
    usage_of,
)
from harness.errors import InputError
from harness.models.replies import reported_usage
from harness.records import Charge, Message
from harness.store.tables.columns import ALIASES, canonical

_CHATS = ("messages", "conversation", "traj", "trajectory")
_REQUESTS = ("request", "request_body", "body", "kwargs", "input")
_RESPONSES = ("response", "response_body", "completion", "output")
_IDS = ("id", "custom_id", "task_id")
_SESSIONS = (
    "cluster",
    "session_id",
    "sessionId",
    "conversation_id",
    "conversationId",
    "thread_id",
    "session",
)
_TARGETS = ("target", "reference", "expected_answer", "expected_output", "correct_answer", "ground_truth")
_CONTEXTS = ("context", "contexts", "retrieved_contexts")
_SECONDS = ("seconds", "latency_s", "latency_seconds", "duration_s", "duration_seconds", "response_time")
_MILLISECONDS = ("latency_ms", "latencyMs", "duration_ms", "durationMs", "response_time_ms", "response_ms")
_COSTS = ("cost", "response_cost", "cost_usd", "total_cost")
_FAILED = ("error", "failed", "failure", "timeout", "cancelled")
_READ = {*_CHATS, *_REQUESTS, *_RESPONSES, *_TARGETS, *_CONTEXTS, *_SECONDS, *_MILLISECONDS, *_COSTS}
_READ |= {"id", "cluster", "error", "model", "input", "instructions", "system", "object", "tools", "choices"}
_OF_TASKS = {"input", "output", "target", "test", "scorer", *ALIASES["output"], *ALIASES["target"]}


@trace_importer("OpenAI chat logs")
def _import(head: Fields, documents: Iterator[Document]) -> Traces | None:
    if not (_request(head) or ("custom_id" in head and "response" in head)):
        return None
    rows = _joined(documents)
    chats = []
    for place, row in rows:
        with reading(place, "a chat in OpenAI's format"):
            chats.append(_chat(place, row))
    are_chats = not any(_response(row) is not None for _, row in rows)
    # Where most conversations end with the user, that is a goodbye. Elsewhere it is a request that failed.
    farewells = [chat[-1].role == "user" and any(m.role == "assistant" for m in chat) for chat in chats]
    end_with_user = are_chats and 2 * sum(farewells) > len(chats)
    traces = []
    for (place, row), chat in zip(rows, chats, strict=True):
        with reading(place, "a chat in OpenAI's format"):
            traces.append(_trace(row, chat, end_with_user))
    if not any(trace.turns or trace.error for trace in traces):
        return None
    note = (
        f"{sum(farewells):,} conversations end with the user. Each is read up to the assistant's last reply."
    )
    has_task_columns = bool(set(map(canonical, head)) & _OF_TASKS)
    return Traces(traces, [note] * end_with_user, are_chats, end_with_user, has_task_columns)


def _joined(documents: Iterator[Document]) -> list[Document]:
    """The Batch API keeps a request and its response on two lines, which share a `custom_id`."""
    rows: list[Document] = []
    halves: dict[tuple[str, bool], int] = {}
    for place, row in documents:
        if not isinstance(row, dict):
            raise InputError(f"{place}: not a JSON object. Mend or remove it.")
        id, asks = str(row.get("custom_id")), bool(_request(row))
        if "custom_id" not in row or (asks and _response(row) is not None):
            rows.append((place, row))
        elif (index := halves.pop((id, not asks), None)) is None:
            halves[id, asks] = len(rows)
            rows.append((place, row))
        else:
            rows[index] = rows[index][0], {**rows[index][1], **row}
    return rows


def _request(row: Fields) -> Fields | None:
    """The object that holds the messages: the row itself, or the body of its request."""
    if any(_is_chat(decoded(row.get(key))) for key in _CHATS):
        return row
    if _is_chat(decoded(row.get("input"))) and _response(row) is not None:
        return row
    for inner in (decoded(row.get(key)) for key in _REQUESTS):
        if isinstance(inner, dict) and (found := _request(inner) or (inner if "input" in inner else None)):
            return found
    return None


def _is_chat(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(each, dict) and "role" in each for each in value)


def _response(row: Fields) -> Any:
    """The response as it was logged; None if the row has no place for one."""
    if "choices" in row and any(isinstance(each, dict) for each in row["choices"] or ()):
        return {"choices": row["choices"]}
    if (given := first(row, *_RESPONSES)) is None:
        return {} if any(key in row for key in _RESPONSES) else None
    value = decoded(given)
    # A reply's own text may be JSON too.
    known = {"choices", "body", "role", "object"}
    return (
        value if not isinstance(given, str) or (isinstance(value, dict) and known & value.keys()) else given
    )


def _chat(place: str, row: Fields) -> list[Message]:
    if not (request := _request(row)):
        if "custom_id" in row and "response" in row:
            raise InputError(
                f"{place}: a batch's response without its request, so its question is unknown. Join the two "
                "files first: cat input.jsonl output.jsonl > batch.jsonl"
            )
        raise InputError(f'{place}: it has no "messages", as the first row has. Add them, or remove it.')
    chats = (chat for key in _CHATS if _is_chat(chat := decoded(request.get(key))))
    system = first(request, "instructions", "system") if request is not row else None
    opening = read_messages([{"role": "system", "content": system}]) if system else []
    if not (chat := opening + read_messages(next(chats, None) or request["input"])):
        raise ValueError("it has no message")
    return chat


def _trace(row: Fields, chat: list[Message], ends_with_user: bool) -> ProductionTrace:
    request, given = _request(row) or {}, _response(row)
    outer = given if isinstance(given, dict) else {}
    body = decoded(outer["body"]) if outer.get("body") else outer
    body = body if isinstance(body, dict) else {}
    said, finish = _reply(body or given)
    turns = read_messages(said)
    if given is None:
        while ends_with_user and chat[-1].role != "assistant" and any(m.role == "assistant" for m in chat):
            if chat[-1].role == "tool":
                break
            chat = chat[:-1]
        chat, turns = split_at_question(chat)
        said = [m for m in decoded(first(request, *_CHATS)) or () if m.get("role") == "assistant"][-1:]
    own = {k: v for each in (request, row) for k, v in _mapping(each.get("metadata")).items()}
    usage = _mapping(body.get("usage") or row.get("usage"))
    about = {k: v for each in (own, usage, outer, request, row) for k, v in each.items() if v is not None}
    model = body.get("model") or about.get("model")
    tokens = first(about, "prompt_tokens", "input_tokens"), first(about, "completion_tokens", "output_tokens")
    used = reported_usage(usage) or usage_of(*tokens)
    id, session = first(row, *(_IDS[1:] if "custom_id" in row else _IDS)), first(about, *_SESSIONS)
    is_completion = str(id).startswith("chatcmpl-")
    context, target = first(about, *_CONTEXTS), first(row, *_TARGETS)
    plain = {k: v for each in (request, row) for k, v in each.items() if _is_plain(v)}
    return ProductionTrace(
        asked=chat,
        turns=turns,
        error=_error(row) or _error(outer) or _error(body),
        finish="refusal" if any(m.get("refusal") for m in said) else finish or about.get("finish_reason"),
        id=None if id is None or is_completion else str(id),
        session=None if session in (None, "") else as_text(session),
        model=model and str(model),
        tools=read_tools(first(about, "tools", "functions")),
        target=_target(target),
        context=context if isinstance(context, list) else [context] if isinstance(context, str) else None,
        charges=for_each_turn([Charge(model=str(model or ""), usage=used)], turns),
        seconds=_seconds(about),
        cost=amount(first(about, *_COSTS)),
        metadata={k: v for k, v in plain.items() if k not in _READ}
        | {"response_id": body.get("id") or (id if is_completion else None)}
        | own,
    )


def _is_plain(value: Any) -> bool:
    """Objects are left out of the metadata, since a logger's may hold headers or the reply."""
    return not any(isinstance(each, list | dict) for each in (value if isinstance(value, list) else [value]))


def _mapping(value: Any) -> Fields:
    return found if isinstance(found := decoded(value), dict) else {}


def _target(given: Any) -> str | list[str] | None:
    if isinstance(given, list) and all(isinstance(each, str) for each in given):
        return given or None
    return None if given in (None, "") else as_text(given)


def _reply(response: Any) -> tuple[list[Fields], str | None]:
    """The assistant's messages in a response, and why they ended. Of several choices, the first."""
    if isinstance(response, str):
        return [{"role": "assistant", "content": response}], None
    if isinstance(response, list):
        is_stream = any("choices" in each for each in response)
        return _streamed(response) if is_stream else (response, None)
    if not response:
        return [], None
    if choices := response.get("choices"):
        message = choices[0].get("message") or (
            {"content": choices[0]["text"]} if "text" in choices[0] else {}
        )
        return [message | {"role": "assistant"}] if message else [], choices[0].get("finish_reason")
    if isinstance(output := response.get("output"), list):
        return output, (response.get("incomplete_details") or {}).get("reason")
    message = response.get("message") if isinstance(response.get("message"), dict) else response
    has_reply = message.keys() & {"content", "tool_calls", "function_call"}
    return [message | {"role": "assistant"}] if has_reply else [], first(
        response, "finish_reason", "stop_reason"
    )


def _streamed(chunks: list[Fields]) -> tuple[list[Fields], str | None]:
    """A stream that never says why it ended was broken off, and is no reply."""
    choices = [choice for chunk in chunks for choice in chunk.get("choices") or () if not choice.get("index")]
    deltas = [choice.get("delta") or {} for choice in choices]
    calls: dict[int, dict[str, str]] = {}
    for piece in (piece for delta in deltas for piece in delta.get("tool_calls") or ()):
        call = calls.setdefault(piece.get("index", 0), {"id": piece.get("id"), "name": "", "arguments": ""})
        for key in ("name", "arguments"):
            call[key] += (piece.get("function") or {}).get(key) or ""
    text = "".join(delta.get("content") or "" for delta in deltas)
    finish = next((choice["finish_reason"] for choice in choices if choice.get("finish_reason")), None)
    thoughts = "".join(first(delta, "reasoning_content", "reasoning") or "" for delta in deltas)
    message = {
        "role": "assistant",
        "content": text,
        "reasoning": thoughts,
        "tool_calls": list(calls.values()),
    }
    return [message] if finish else [], finish


def _error(fields: Fields) -> str | None:
    if error := first(fields, "error", "error_str", "error_message", "exception"):
        return as_text((error.get("message") or error) if isinstance(error, dict) else error)
    status = str(first(fields, "status_code", "statusCode", "http_status", "status")).lower()
    if status in _FAILED or re.fullmatch(r"[45]\d\d", status):
        inner = _error(_mapping(first(fields, "body", "response")))
        return inner or f"The call failed, with status {status}."
    return None


def _seconds(about: Fields) -> float | None:
    """A bare `latency` or `duration` may be in either unit, so it stays metadata."""
    if (milliseconds := amount(first(about, *_MILLISECONDS))) is not None:
        return milliseconds / 1000
    return amount(first(about, *_SECONDS))
