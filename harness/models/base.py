"""The contract between the runner and anything that answers a prompt."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field

from harness.plugins.reads import Reads
from harness.records import Charge, Item, Message, Record, Source, Stop, ToolCall, Usage, digest
from harness.shapes import returned_call, returned_message, usage_fields


@dataclass(frozen=True, slots=True)
class Request:
    messages: Sequence[Message]
    item: Item[Any]
    sample: int = 0
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Only what the user set, under OpenAI's names: temperature, max_tokens, top_logprobs, and so on."""
    purpose: str = ""
    """Keeps equal requests apart in the cache, such as both orders of two identical answers."""
    tools: Sequence[Mapping[str, Any]] = ()
    """As OpenAI's chat API declares them."""
    goal: str | None = None
    """Set if the model plays a user."""
    turn: int = 1
    """Its place in a conversation."""


class SentSettings(NamedTuple):
    """What becomes of some settings on the way to a model."""

    unsent: list[str]
    """Their names. A part of an object is written `name.key`."""
    identity: str
    """Equal for two sets of settings that reach the model alike."""


ReturnedMessage = Annotated[Message, BeforeValidator(returned_message)]


def _passages(given: Any) -> Any:
    """One text is one passage, and not a sequence of letters."""
    return [given] * bool(given) if isinstance(given, str) else given


def _usage(given: Any) -> Any:
    return given if isinstance(given, Usage) else usage_fields(given)


class Reply(Record):
    """What a system returns. Your own function may return one, to hand its graders more than text.

    >>> Reply(text="In Lima.", context=["Lima is the capital of Peru."], data={"sources": ["peru"]}).data
    {'sources': ['peru']}
    """

    text: Annotated[str, BeforeValidator(lambda text: "" if text is None else text)] = ""
    """The answer alone: reasoning has been taken out. Left empty beside `data`, it is that as JSON."""
    reasoning: str | None = None
    stop: Stop = "end"
    usage: Annotated[Usage | None, BeforeValidator(_usage)] = None
    logprobs: dict[str, float] | None = None
    """The likeliest first tokens, when `top_logprobs` was asked for."""
    data: Any = None
    """Anything that can be written as JSON, such as a dict, a dataclass or a pydantic model."""
    context: Annotated[Sequence[Any] | None, BeforeValidator(_passages)] = None
    """The passages that were retrieved: texts, or objects such as {"id": ..., "text": ...}."""
    tool_calls: Sequence[Annotated[ToolCall, BeforeValidator(returned_call)]] | None = None
    trace: Sequence[ReturnedMessage] | None = None
    """The turns that led to the answer."""
    cost: float | None = Field(default=None, ge=0)
    """What it cost, besides what was asked through `ask`. Left out, `usage` is priced."""
    seconds: float | None = Field(default=None, ge=0)
    """How long it took. Left out, that is measured."""
    charges: list[Charge] | None = None
    """The calls behind it, which the runner fills in."""

    if TYPE_CHECKING:
        # Tool calls and turns may be given as dicts too.
        def __init__(
            self,
            *,
            text: str | None = "",
            reasoning: str | None = None,
            stop: Stop = "end",
            usage: Usage | Mapping[str, int] | None = None,
            logprobs: dict[str, float] | None = None,
            data: Any = None,
            context: Sequence[Any] | None = None,
            tool_calls: Sequence[ToolCall | Mapping[str, Any]] | None = None,
            trace: Sequence[Message | Mapping[str, Any]] | None = None,
            cost: float | None = None,
            seconds: float | None = None,
        ) -> None: ...


Generate = Callable[["Model", Sequence[Message], Mapping[str, Any]], Awaitable[Reply]]
"""Asks a model, with these settings, within the run's cache, retries and budget."""


class Model:
    """One attempt at one reply. Retries, pacing and the cache belong to the runner.

    A model is cheap to build and can be pickled: it opens connections and reads keys on first use.
    """

    source: Source
    """Its name and what defines its replies. It never holds a key."""

    billed: bool = True
    """Whether a call costs anything. Only such calls are cached and priced."""

    reads_item: bool = False
    """Whether a reply can depend on more of the item than the messages, so the cache must know it all."""

    reads: Reads | None = None
    """The files that it has read, if it is a user's function."""

    remote: bool = False
    """Set when its calls are made on other machines, so that `check` asks for no key on this one."""

    asks: bool = False
    """Whether it calls other models through the runner. Those calls are then counted, and its own is not."""

    is_function: bool = False

    recorded: bool = False
    """Whether its replies were made elsewhere. It then answers a whole conversation at once, and is not timed."""

    def takes(self, part: str) -> bool:
        """Whether it is given a request's "messages", "tools" or "images"."""
        return True

    def check(self, items: Sequence[Item[Any]]) -> None:
        """Refuse, before any call is made, what this model could never answer."""

    def sent_settings(
        self, settings: Mapping[str, Any], tools: Sequence[Mapping[str, Any]] = ()
    ) -> SentSettings | None:
        """It makes no call. None if that cannot be seen."""
        return SentSettings([], digest(dict(settings)))

    def warm_up(self) -> None:
        """Load what the first call would else load, since that time is no part of a reply's."""

    def samples(self, item: Item[Any]) -> int | None:
        """How many replies it holds for an item; None if it can always give another."""
        return None

    async def generate(self, request: Request) -> Reply:
        """Raises `CallError` if this call failed, and `ServiceError` if every call would."""
        raise NotImplementedError

    async def generate_with(self, request: Request, generate: Generate) -> Reply:
        """In place of `generate`, for a model that `asks`."""
        raise NotImplementedError

    async def aclose(self) -> None:
        """Release connections. The model may be used again afterwards."""
