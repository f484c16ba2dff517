"""The direct client for OpenAI-compatible chat endpoints: `NAME@http://host/v1`."""

import json
import os
import re
import ssl
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

from harness.errors import CallError, InputError, ServiceError
from harness.models.base import Model, Reply, Request
from harness.models.certificates import refused_handshake, trusted
from harness.models.failures import classify, unreachable
from harness.models.finish import finish_of_choice
from harness.models.keys import hide_echo, key_variable, load_env, scrub, without_credentials
from harness.models.replies import LARGEST_REPLY, build_reply, reported_usage, too_large
from harness.records import Item, Source, ToolCall

_CONNECT_SECONDS = 10
_RESERVED = frozenset({"model", "messages", "stream"})
_API_VERSION = re.compile(r"api-version=[\w.-]{1,40}")
"""Azure's query, the only one that is known to hold no key."""


class EndpointModel(Model):
    def __init__(self, name: str, url: str) -> None:
        self._host, port = _address(url)
        url, _, self.query = url.partition("?")
        mark = "?" if self.query else ""
        self.base = url.rstrip("/").removesuffix("/chat/completions")
        definition = {"endpoint": f"{self.base}{mark}{self.query}", "model": name}
        self.source = Source(name=name, definition=definition, models=[name])
        self._name = name
        self._url = f"{self.base}/chat/completions{mark}{self.query}"
        self.key_variable = key_variable(self._host, port)
        # Other servers may silently ignore OpenAI's newer name, so they get the old one until they object.
        self._renames_max_tokens = self._host.endswith((".openai.com", ".openai.azure.com"))
        self._session: aiohttp.ClientSession | None = None
        self._key = ""

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_session": None, "_key": ""}

    def check(self, items: Sequence[Item[Any]]) -> None:
        if not self.remote:
            self.headers()
            self._trusted()

    async def generate(self, request: Request) -> Reply:
        payload = self._payload(request)
        response, raw = await self._post(json.dumps(payload).encode())
        text = hide_echo(raw.decode(errors="replace"), self._key)
        try:
            body = json.loads(text)
        except (ValueError, RecursionError):
            body = text
        if (
            response.status == 200
            and isinstance(body, dict)
            and body.get("choices")
            and not body.get("error")
        ):
            try:
                return _read_completion(body)
            except (AttributeError, LookupError, TypeError, ValueError):
                raise CallError(f"not a chat completion: {scrub(text)}", retry=True) from None
        if response.status == 400 and "max_tokens" in payload and _asks_for_new_name(text):
            self._renames_max_tokens = True
            raise CallError("HTTP 400: the server wants max_completion_tokens", retry=True, wait=0)
        raise classify(
            f"{self._name}@{self.base}", response.status, body, response.headers, self.key_variable
        )

    async def aclose(self) -> None:
        session, self._session = self._session, None
        if session:
            await session.close()

    def _payload(self, request: Request) -> dict[str, Any]:
        if reserved := _RESERVED.intersection(request.settings):
            raise ServiceError(f'"{min(reserved)}" cannot be a setting of {self._name}. Remove it.')
        messages = [message.to_chat() for message in request.messages]
        payload = {"model": self._name, "messages": messages, **request.settings}
        if request.tools:
            payload["tools"] = list(request.tools)
        if "top_logprobs" in payload:
            payload.setdefault("logprobs", True)
        if self._renames_max_tokens and "max_tokens" in payload:
            payload.setdefault("max_completion_tokens", payload.pop("max_tokens"))
        return payload

    async def _post(self, payload: bytes) -> tuple[aiohttp.ClientResponse, bytearray]:
        session = self._session = self._session or self._connect()
        raw = bytearray()
        try:
            async with session.post(self._url, data=payload, allow_redirects=False) as response:
                while chunk := await response.content.readany():
                    raw += chunk
                    if len(raw) > LARGEST_REPLY:
                        raise too_large()
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            refusal = refused_handshake(self.base, [error.__cause__])
            raise refusal or unreachable(self.base, getattr(error, "strerror", None) or error) from None
        except (aiohttp.ClientError, OSError) as error:
            raise CallError(
                scrub(f"the connection failed: {type(error).__name__}: {error}"), retry=True
            ) from None
        return response, raw

    def _connect(self) -> aiohttp.ClientSession:
        # Looked up once: aiohttp's trust_env does it in a thread for every call, and adds keys from .netrc.
        proxied = self.base.startswith("https:") and not proxy_bypass(self._host)
        return aiohttp.ClientSession(
            headers=self.headers(),
            proxy=getproxies().get("https") if proxied else None,
            connector=aiohttp.TCPConnector(limit=0, ssl=self._trusted() or True),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS),
        )

    def _trusted(self) -> ssl.SSLContext | None:
        return trusted() if self.base.lower().startswith("https:") else None

    def headers(self) -> dict[str, str]:
        load_env()
        key = self._key = os.environ.get(self.key_variable, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{self.key_variable} holds a character that no key has. Copy the key again.")
        headers = {"Content-Type": "application/json", **({"Authorization": f"Bearer {key}"} if key else {})}
        # Azure takes a key in a header of its own, and as a bearer only a token, which is a JWT.
        return headers | ({"api-key": key} if self.query and key and not key.startswith("eyJ") else {})


def _address(url: str) -> tuple[str, int]:
    shown = without_credentials(url)
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna").decode()
        port = parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        host = ""
    if not host or re.search(r"\s", url):
        raise InputError(f'"{shown}" is not a valid URL. Write the model as NAME@http://HOST:PORT/v1.')
    if "@" in parts.netloc or parts.fragment or (parts.query and not _API_VERSION.fullmatch(parts.query)):
        raise InputError(
            f"the URL of {shown} holds a user, a password or a query, which would be written to logs. "
            f"Keep only Azure's ?api-version=VERSION, and put any key in {key_variable(host, port)}."
        )
    return host, port


def _asks_for_new_name(error: str) -> bool:
    # A complaint that the limit is too large can name both spellings too.
    return "max_completion_tokens" in error and bool(
        re.search("unsupported|not supported|instead", error, re.I)
    )


def _read_completion(body: dict[str, Any]) -> Reply:
    choice, usage = body["choices"][0], reported_usage(body.get("usage"))
    try:
        stop = finish_of_choice(choice)
    except CallError as error:
        error.usage = usage
        raise
    message = choice["message"]
    content = message.get("content")
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part["type"] == "text")
    if not isinstance(content, str | None):
        raise TypeError
    calls = message.get("tool_calls") or filter(None, [message.get("function_call")])
    refusal = message.get("refusal")
    tokens = (choice.get("logprobs") or {}).get("content")
    likeliest = (tokens[0].get("top_logprobs") or []) if tokens else []
    return build_reply(
        refusal or content or "",
        message.get("reasoning_content") or message.get("reasoning"),
        "refusal" if refusal else stop,
        usage,
        # JSON has no minus infinity, so an impossible token arrives as null.
        [(token["token"], token["logprob"]) for token in likeliest if token["logprob"] is not None],
        [ToolCall.model_validate(call) for call in calls],
    )
