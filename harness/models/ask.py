"""`ask`: how a user's function, as a system or a judge, calls a model through the runner."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

from pydantic import TypeAdapter, ValidationError

from harness.errors import CallError, HarnessError
from harness.models.base import Generate, Model, Reply, ReturnedMessage
from harness.models.unsent import notice_unsent
from harness.plugins import explain
from harness.records import Message, ToolCall

Asked = str | Sequence[Message | Mapping[str, Any]]

_CHAT = TypeAdapter(list[ReturnedMessage])
_NOTICED: WeakKeyDictionary[Model, set[frozenset[str]]] = WeakKeyDictionary()


class ReplyText(str):
    """What `ask` gives: the reply's text, which also knows its tool calls."""

    reply: Reply

    @property
    def tool_calls(self) -> list[ToolCall]:
        return list(self.reply.tool_calls or ())

    @property
    def message(self) -> dict[str, Any]:
        """The reply as a turn, to append to the messages."""
        return Message(role="assistant", content=str(self), tool_calls=self.tool_calls or None).to_chat()


class Ask:
    """`await ask(model, prompt, **settings)`, for one call of a function. The prompt may be a list of messages.

    With `whole`, a reply that a token limit cut off unasked is a failure.
    """

    def __init__(self, find: Callable[[str], Model], generate: Generate, *, whole: bool = False) -> None:
        self._find = find
        self._generate = generate
        self._whole = whole
        self.replies: list[str] = []
        self.fatal: HarnessError | None = None
        """A spent budget or a bad key, which must stop the run even if the function catches it."""

    async def __call__(self, model: str, prompt: Asked, **settings: Any) -> ReplyText:
        try:
            found = self._find(model)
            if settings:
                _notice_once(found, settings)
            reply = await self._generate(found, _messages(prompt), settings)
        except HarnessError as error:
            self.fatal = error
            raise
        if self._whole and reply.stop == "length" and "max_tokens" not in settings:
            raise CallError("the judge's reply was cut off by the token limit. Pass max_tokens to ask().")
        self.replies.append(reply.text)
        text = ReplyText(reply.text)
        text.reply = reply
        return text

    def from_any_thread(self) -> Callable[..., ReplyText | Awaitable[ReplyText]]:
        """For a function that is not `async def`: a call waits for its reply, unless it can be awaited."""
        home = asyncio.get_running_loop()

        def ask(model: str, prompt: Asked, **settings: Any) -> ReplyText | Awaitable[ReplyText]:
            future = asyncio.run_coroutine_threadsafe(self(model, prompt, **settings), home)
            try:
                loop = asyncio.get_running_loop()
            except RuntimeError:
                loop = None
            return asyncio.wrap_future(future, loop=loop) if loop else future.result()

        return ask


def _notice_once(model: Model, settings: Mapping[str, Any]) -> None:
    """For each set of names, since a value such as a seed may differ in every call."""
    if (names := frozenset(settings)) not in (seen := _NOTICED.setdefault(model, set())):
        seen.add(names)
        # Tools are sent apart, and bring their own settings with them.
        own = {name: value for name, value in settings.items() if "tool" not in name}
        notice_unsent(model.source.name, model, own)


def _messages(prompt: Asked) -> list[Message]:
    try:
        return (
            [Message(role="user", content=prompt)]
            if isinstance(prompt, str)
            else _CHAT.validate_python(prompt)
        )
    except ValidationError as error:
        raise CallError(f"ask() takes a text, or a list of messages: {explain(error)}") from None
