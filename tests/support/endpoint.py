"""A real loopback server that speaks OpenAI's chat and Responses APIs, Anthropic's messages and Bedrock's Converse.

    with Endpoint(lambda request: "4") as server:
        model = load_model(f"name@{server.url}")

The callable runs in the connection's own thread. It returns the reply's text, a `Completion`, or a fault.
"""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Received:
    path: str
    headers: dict
    """With lower-case names."""
    body: dict
    query: str = ""

    @property
    def model(self):
        return self.body["model"]

    @property
    def prompt(self):
        """The text of all the messages."""
        messages = self.body.get("messages") or self.body["input"]
        contents = [self.body.get("system"), *(message["content"] for message in messages)]
        return "\n\n".join(_text(content) for content in contents if content)


@dataclass(frozen=True)
class Completion:
    text: str | None
    finish: str = "stop"
    """In OpenAI's words: stop, length or content_filter. Any other is sent as it is."""
    reasoning: str | None = None
    refusal: str | None = None
    usage: tuple[int, int] | None = (10, 5)
    logprobs: dict | None = None
    calls: tuple = ()
    """Tool calls, each a name and the text of its arguments."""


@dataclass(frozen=True)
class Error:
    """An error body, under any status: 200 too."""

    status: int = 500
    message: str = "something went wrong"
    code: str | None = None
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Raw:
    """Exactly this body. One that is not bytes is sent as JSON."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Drop:
    """Close the connection, at once or halfway through the body."""

    midway: bool = False


@dataclass(frozen=True)
class Hang:
    """Say nothing until the server stops."""


TORN = Raw(b'{"choices": [{"message": {"content": "4')
NO_CHOICES = Raw({"id": "reply", "choices": []})
BAD_KEY = Error(401, "Incorrect API key provided", "invalid_api_key")
UNKNOWN_MODEL = Error(404, "The model does not exist", "model_not_found")
NO_QUOTA = Error(429, "You exceeded your current quota", "insufficient_quota")
RATE_LIMIT = Error(429, "Rate limit reached", "rate_limit_exceeded", {"retry-after-ms": "10"})
OVERFLOW = Error(400, "prompt is too long: 9000 tokens > 8192 maximum", "context_length_exceeded")
FILTERED = Error(400, "Output blocked by content filtering policy", "content_filter")


def in_turn(*answers):
    """A callable that gives these answers one after another, and then repeats the last."""
    remaining = iter(answers)
    return lambda request: next(remaining, answers[-1])


class Endpoint:
    def __init__(self, answer, tls=None):
        """`tls` is a server's `ssl.SSLContext`."""
        self.answer = answer
        self._tls = tls
        self.requests = []
        self.stopping = threading.Event()

    def __enter__(self):
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.endpoint = self
        self.port = self._server.server_port
        if self._tls:
            self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)
        self.root = f"{'https' if self._tls else 'http'}://127.0.0.1:{self.port}"
        self.url = f"{self.root}/v1"
        self.key_variable = f"HARNESS_KEY_127_0_0_1_{self.port}"
        threading.Thread(target=self._server.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        endpoint = self.server.endpoint
        length = int(self.headers["Content-Length"])
        raw = self.rfile.read(length)
        if len(raw) < length or endpoint.stopping.is_set():
            self.close_connection = True
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        path, _, query = self.path.partition("?")
        request = Received(path, headers, json.loads(raw), query)
        if request.path.endswith("/count_tokens"):  # Inspect measures Claude's thinking this way.
            self._send(Raw({"input_tokens": 1}))
            return
        endpoint.requests.append(request)
        match answer := endpoint.answer(request):
            case Hang():
                endpoint.stopping.wait()
                self.close_connection = True
            case Drop(midway):
                if midway:
                    self.wfile.write(b'HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n{"choices": [')
                self.close_connection = True
            case Error(status, message, code, headers):
                error = {"message": message, "type": code or "api_error", "code": code}
                self._send(Raw({"type": "error", "error": error}, status, headers))
            case Raw():
                self._send(answer)
            case _:
                completion = answer if isinstance(answer, Completion) else Completion(answer)
                write = {
                    "completions": _chat,
                    "responses": _response,
                    "messages": _message,
                    "converse": _converse,
                }
                self._send(write[request.path.rpartition("/")[2]](request, completion))

    def _send(self, raw):
        body = raw.body if isinstance(raw.body, bytes) else json.dumps(raw.body).encode()
        self.send_response(raw.status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(body),
            **raw.headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)


def _text(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def _chat(request, reply):
    message = {"role": "assistant", "content": reply.text, "refusal": reply.refusal}
    if reply.reasoning:
        message["reasoning_content"] = reply.reasoning
    if reply.calls:
        message["tool_calls"] = [
            {"id": f"call_{n}", "type": "function", "function": {"name": name, "arguments": arguments}}
            for n, (name, arguments) in enumerate(reply.calls)
        ]
    choice = {"index": 0, "message": message, "finish_reason": reply.finish}
    if reply.logprobs:
        likeliest = [
            {"token": token, "logprob": value, "bytes": None} for token, value in reply.logprobs.items()
        ]
        choice["logprobs"] = {"content": [{**likeliest[0], "top_logprobs": likeliest}]}
    body = {
        "id": "reply",
        "object": "chat.completion",
        "created": 0,
        "model": request.model,
        "choices": [choice],
    }
    if reply.usage:
        read, written = reply.usage
        body["usage"] = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    return Raw(body)


def _response(request, reply):
    part = {"type": "output_text", "text": reply.text or "", "annotations": []}
    content = [{"type": "refusal", "refusal": reply.refusal} if reply.refusal else part]
    output = [
        {"type": "message", "id": "msg", "role": "assistant", "status": "completed", "content": content}
    ]
    if reply.reasoning:
        thought = {"type": "reasoning_text", "text": reply.reasoning}
        output.insert(0, {"type": "reasoning", "id": "rs", "summary": [], "content": [thought]})
    output += [
        {
            "type": "function_call",
            "id": f"fc_{n}",
            "call_id": f"call_{n}",
            "name": name,
            "arguments": arguments,
        }
        for n, (name, arguments) in enumerate(reply.calls)
    ]
    body = {"id": "reply", "object": "response", "created_at": 0, "model": request.model, "output": output}
    body |= {"status": "completed", "tools": [], "tool_choice": "auto", "parallel_tool_calls": False}
    if reply.finish != "stop":
        reason = "max_output_tokens" if reply.finish == "length" else reply.finish
        body |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
    if reply.usage:
        read, written = reply.usage
        body["usage"] = {
            "input_tokens": read,
            "output_tokens": written,
            "total_tokens": read + written,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        }
    return Raw(body)


_CLAUDES_WORDS = {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"}


def _converse(request, reply):
    read, written = reply.usage
    return Raw(
        {
            "output": {"message": {"role": "assistant", "content": [{"text": reply.text}]}},
            "stopReason": _CLAUDES_WORDS.get(reply.finish, reply.finish),
            "usage": {"inputTokens": read, "outputTokens": written, "totalTokens": read + written},
            "metrics": {"latencyMs": 1},
        }
    )


def _message(request, reply):
    blocks = [{"type": "thinking", "thinking": reply.reasoning, "signature": "s"}] if reply.reasoning else []
    if text := reply.refusal or reply.text:
        blocks.append({"type": "text", "text": text})
    blocks += [
        {"type": "tool_use", "id": f"call_{n}", "name": name, "input": json.loads(arguments)}
        for n, (name, arguments) in enumerate(reply.calls)
    ]
    read, written = reply.usage or (0, 0)
    stop = _CLAUDES_WORDS.get(reply.finish, reply.finish)
    body = {"id": "reply", "type": "message", "role": "assistant", "model": request.model, "content": blocks}
    body |= {"stop_reason": stop, "usage": {"input_tokens": read, "output_tokens": written}}
    if not request.body.get("stream"):
        return Raw(body)
    events = [{"type": "message_start", "message": {**body, "content": [], "stop_reason": None}}]
    for index, block in enumerate(blocks):
        kind = block["type"]
        if kind == "tool_use":
            start = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        else:
            start, delta = {**block, kind: ""}, {"type": f"{kind}_delta", kind: block[kind]}
        events += [
            {"type": "content_block_start", "index": index, "content_block": start},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    events += [
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": written}},
        {"type": "message_stop"},
    ]
    stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return Raw(stream.encode(), headers={"Content-Type": "text/event-stream"})
