"""The nouns of an evaluation, as they are stored.

A run's log is a `RunHeader`, one `Prompt` for each item, then `Sample`, `Score` and `Judgment` records as
they arrive. A judging's log is a `JudgingHeader`, then the pairwise `Judgment` records for two runs. When a
failure is tried again, the later record replaces the earlier one.

A judgment and a label hold hashes of the question and the replies that they were made for. They count
wherever those appear, and nowhere else.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass
from datetime import UTC, datetime
from pathlib import PurePath
from typing import TYPE_CHECKING, Annotated, Any, Generic, Literal, Self, TypeAlias, cast

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, model_validator
from typing_extensions import TypeVar

from harness.shapes import call_fields, target_text, tool_declarations

FORMAT = 2

PRIMARY = "score"
"""The name of the primary measure, unless the user gives it one."""

Kind = Literal["rule", "rubric", "pairwise"]
"""How an item is graded: by a scorer, by a judge alone, or by a judge against another system's reply."""

Treatments = Literal["control", "report"] | dict[str, Literal["control", "report"]]
"""Whether a lead must survive a feature of the replies, or it is only shown: for all measures, or by measure."""

Status = Literal["ok", "error", "filtered", "unreadable"]
"""Only an "ok" record has a value. "unreadable" is a judge's reply that holds no verdict."""

Stop = Literal["end", "length", "refusal", "empty"]
"""Why a reply ended. All four are real replies, and are graded."""

Order = Literal["baseline_first", "candidate_first"]
Winner = Literal["baseline", "candidate", "tie"]

SHARES = {"baseline": 0.0, "a": 0.0, "tie": 0.5, "candidate": 1.0, "b": 1.0}
"""The candidate's share of a pair, by its winner. Tables call the baseline "a", and the candidate "b"."""
WINNERS: dict[float, Winner] = {0.0: "baseline", 0.5: "tie", 1.0: "candidate"}

Probe = Literal["identical", "padded", "injection"]
Alteration = Literal["lengthened", "plain"]
"""How replies were altered for a check: the shorter one padded to the other's length, or Markdown taken out."""

if TYPE_CHECKING:
    Json: TypeAlias = Any  # A grader knows the shape of its own system's data.
else:
    Json = JsonValue

Metadata = TypeVar("Metadata", default=dict[str, Any])

Tools = Annotated[list[dict[str, Json]], BeforeValidator(tool_declarations)]
"""As OpenAI's chat API declares them."""

Target = Annotated[
    str | list[str] | None,
    BeforeValidator(
        target_text, json_schema_input_type=str | list[str] | dict[str, Any] | list[dict[str, Any]] | None
    ),
]


def _listed(images: object) -> object:
    given = images if isinstance(images, list | tuple) else [images]
    return [str(image) if isinstance(image, PurePath) else image for image in given]


Images = Annotated[list[str], BeforeValidator(_listed, json_schema_input_type=str | list[str])]


_SORTED_JSON = json.JSONEncoder(sort_keys=True, default=str)


def digest(value: object, length: int = 12) -> str:
    """A stable hash of JSON-like data."""
    return hashlib.sha256(_SORTED_JSON.encode(value).encode()).hexdigest()[:length]


def short_hash(text: str) -> int:
    """56 bits, which a summary in memory can afford for every question and reply."""
    return int.from_bytes(hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=7).digest())


def winner_of(share: float) -> Winner:
    """The side that the candidate's share of a pair favours. Rounding errors count as a tie."""
    return "tie" if abs(share - 0.5) < 5e-10 else "candidate" if share > 0.5 else "baseline"


def now() -> str:
    """Runs and entries are put in order by this, and several can be made in one millisecond."""
    return datetime.now(UTC).isoformat(timespec="microseconds")


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Stored(Record):
    """Keeps the fields that it does not know, since teammates on different releases share files."""

    model_config = ConfigDict(extra="allow")


def _is_none(value: object) -> bool:
    return value is None


class TextPart(Record):
    type: Literal["text"] = "text"
    text: str


class ImageAddress(Record):
    url: str = Field(pattern=r"^(data:image/|https?://)")
    detail: Literal["auto", "low", "high"] | None = Field(default=None, exclude_if=_is_none)


class ImagePart(Record):
    type: Literal["image_url"] = "image_url"
    image_url: ImageAddress

    @property
    def text(self) -> str:
        """What stands for it where only text can, different for each image."""
        return f"[image {digest(self.image_url.url)}]"


class ToolCall(Record):
    """A system's request to run a tool.

    >>> ToolCall(name="weather", arguments='{"city": "Lima"}').arguments
    {'city': 'Lima'}
    """

    name: str
    arguments: Json = {}
    """An object. What a model wrote that is none is kept as its text."""
    id: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_any_shape(cls, given: object) -> object:
        return call_fields(given)

    def to_chat(self) -> dict[str, Any]:
        """As OpenAI's chat API takes it."""
        arguments = self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)
        return {"id": self.id, "type": "function", "function": {"name": self.name, "arguments": arguments}}


class Message(Record):
    """One turn of a chat. Its parts have the shape that OpenAI's chat API gives them."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str | list[TextPart | ImagePart]
    tool_calls: list[ToolCall] | None = Field(default=None, exclude_if=_is_none)
    tool_call_id: str | None = Field(default=None, exclude_if=_is_none)
    """In a tool's turn, the call that it answers."""

    @model_validator(mode="before")
    @classmethod
    def _allow_only_calls(cls, given: Any) -> Any:
        is_call = isinstance(given, dict) and given.get("tool_calls") and given.get("content") is None
        return given | {"content": ""} if is_call else given

    @property
    def text(self) -> str:
        """All of it as one text."""
        if isinstance(self.content, str) and not self.tool_calls:
            return self.content
        parts = [self.content] if isinstance(self.content, str) else [part.text for part in self.content]
        calls = [f"{call.name}({json.dumps(call.arguments)})" for call in self.tool_calls or ()]
        return "\n".join(filter(None, parts + calls))

    @property
    def words(self) -> str:
        """Its text alone, with nothing for its images and tool calls."""
        if isinstance(self.content, str):
            return self.content
        return "\n".join(part.text for part in self.content if isinstance(part, TextPart))

    @property
    def images(self) -> list[ImagePart]:
        return [] if isinstance(self.content, str) else [p for p in self.content if isinstance(p, ImagePart)]

    def to_chat(self) -> dict[str, Any]:
        """As OpenAI's chat API takes it."""
        if isinstance(self.content, str) and not (self.tool_calls or self.tool_call_id):
            return {"role": self.role, "content": self.content}
        calls = [call.to_chat() for call in self.tool_calls or ()]
        return self.model_dump(exclude={"tool_calls"}) | ({"tool_calls": calls} if calls else {})


def _input_or_turns(schema: dict[str, Any]) -> None:
    schema["anyOf"] = [{"required": schema.pop("required")}, {"required": ["turns"]}]


class Item(Record, Generic[Metadata]):
    """One question. `Item[MyModel]` validates its metadata with your own pydantic model.

    >>> Item(input="What is 2 + 2?", target=4, metadata={"topic": "sums"}).targets
    ['4']
    """

    model_config = ConfigDict(coerce_numbers_to_str=True, json_schema_extra=_input_or_turns)

    id: str = ""
    """Left empty, it is derived from the question, so it survives reordering."""
    input: str | list[Message]
    """The question, or a chat history."""
    target: Target = None
    """The right answer, or several that are each right. An object or a list of tool calls is held as its JSON."""
    choices: list[str] | None = None
    cluster: str | None = None
    """Items that share a cluster (one passage, one customer) are not treated as independent."""
    scorer: str | None = None
    """Overrides the task's scorer. "pairwise" and "rubric" send the item to a judge."""
    test: str | None = None
    entry_point: str | None = None
    turns: list[str] | None = Field(default=None, exclude_if=_is_none)
    """The user's later turns, each sent after a reply. With no input, the first of them is the input."""
    tools: Tools | None = Field(default=None, exclude_if=_is_none)
    """The tools on offer, in place of the task's."""
    image: Images | None = Field(default=None, exclude_if=_is_none)
    """Paths, data: URLs or web addresses. A task moves them into the input, where `images` finds them."""
    metadata: Metadata = Field(default_factory=dict, validate_default=True)

    if TYPE_CHECKING:
        # The fields' types are what an item holds. These are what it accepts.
        def __init__(
            self,
            *,
            id: str = "",
            input: str | Sequence[Message] = ...,
            target: str | Sequence[Any] | Mapping[str, Any] | BaseModel | None = None,
            choices: list[str] | None = None,
            cluster: str | None = None,
            scorer: str | None = None,
            test: str | None = None,
            entry_point: str | None = None,
            turns: Sequence[str] | None = None,
            tools: Sequence[Mapping[str, Any]] | None = None,
            image: str | PurePath | Sequence[str | PurePath] | None = None,
            metadata: Metadata = ...,
        ) -> None: ...

    @model_validator(mode="before")
    @classmethod
    def _open_with_first_turn(cls, given: Any) -> Any:
        if not (isinstance(given, dict) and isinstance(turns := given.get("turns"), list | tuple)):
            return given
        if not all(turn is not None and str(turn).strip() for turn in turns):
            raise ValueError("one of the turns is empty. Fill it in, or remove it")
        if turns and not given.get("input"):
            return given | {"input": turns[0], "turns": turns[1:] or None}
        return given | {"turns": turns or None}

    def __new__(cls, **fields: Any) -> Self:
        # A type checker reads Item(metadata=MyModel()) as an Item[MyModel], so it must be one.
        given = fields.get("metadata")
        typed = cls is Item and given is not None and (isinstance(given, BaseModel) or is_dataclass(given))
        shape: Any = cls.__class_getitem__(type(given)) if typed else cls
        return cast(Self, object.__new__(shape))

    @property
    def question(self) -> str:
        """The input as one text, with any later turns."""
        if isinstance(self.input, str) and not self.turns:
            return self.input
        turns = [*self.chat, *(Message(role="user", content=turn) for turn in self.turns or ())]
        return "\n\n".join(f"{message.role}: {message.text}" for message in turns)

    @property
    def chat(self) -> list[Message]:
        """The input as messages."""
        return [Message(role="user", content=self.input)] if isinstance(self.input, str) else self.input

    @property
    def images(self) -> list[str]:
        """Those in the input, each as a data: URL or a web address."""
        return [image.image_url.url for message in self.chat for image in message.images]

    @property
    def targets(self) -> list[str]:
        """Every right answer; none for an open question."""
        return [self.target] if isinstance(self.target, str) else self.target or []


class Usage(Record):
    """Tokens. Where a service reports none, the usage is None: unknown, not zero."""

    input: int
    output: int
    cache_read: int | None = Field(default=None, exclude_if=_is_none)
    """The part of `input` that was read from the service's prompt cache, which has its own price."""
    cache_write: int | None = Field(default=None, exclude_if=_is_none)
    """The part of `input` that was written to it."""


class Charge(Stored):
    """One of the several calls behind a reply."""

    model: str
    """Its name, as `--price` takes it. Empty for the system's own."""
    usage: Usage | None = None
    cost: float | None = Field(default=None, exclude_if=_is_none)
    """What it cost when it was made, if that was known."""


class Source(Stored):
    """A system, scorer or judge, described well enough that a change to it changes a log's id."""

    name: str
    definition: dict[str, Any] = {}
    models: list[str] = []
    """The models it calls, as the user named them."""
    simulated: bool = False
    version: int = Field(default=1, exclude_if=lambda version: version == 1)
    """Of our own code behind it. A new one grades again, and is no new attempt."""

    @property
    def is_recorded(self) -> bool:
        """Whether only its answers were imported, so that it cannot be asked again."""
        return "content" in self.definition or "recorded" in self.definition

    @property
    def members(self) -> "list[Source]":
        """A jury's."""
        return [Source.model_validate(member) for member in self.definition.get("members", ())]

    @property
    def identity(self) -> str:
        """A hash that an upgrade of our own code does not change."""
        return digest(self.model_dump(exclude={"version"}, exclude_defaults=True))


class Measure(Stored):
    """A grader beside the primary one."""

    grader: Source
    kind: Literal["rule", "rubric"] = "rule"
    bounds: tuple[float, float] | None = (0.0, 1.0)


def describe_unsent(name: str, settings: Sequence[str]) -> str:
    return f"Not sent to {name}, and so without effect: {', '.join(settings)}"


class Header(Stored):
    format: int = FORMAT
    id: str
    created: str = Field(default_factory=now)
    versions: dict[str, str] = {}
    commit: str | None = None
    judge: Source | None = None
    fresh: bool = False
    """It was begun with --fresh, so it never takes a reply from the cache or from another log."""
    origin: str | None = None
    """The first log of which this one is only an upgrade."""
    unsent: dict[str, list[str]] = Field(default={}, exclude_if=lambda unsent: not unsent)
    """The settings that a provider drops, by the name of the system or judge. They are no part of the id."""

    @property
    def notes_on_unsent(self) -> list[str]:
        return [f"{describe_unsent(name, settings)}." for name, settings in self.unsent.items()]

    @property
    def lineage(self) -> str:
        """An id that an upgrade does not change."""
        return self.origin or self.id


class RunHeader(Header):
    """The first line of a run's log. Its `judge` is the rubric judge."""

    type: Literal["run"] = "run"
    task: Source
    system: Source
    scorers: list[Source] = []
    samples: int | None = 1
    """Samples asked for each item; None where recorded data decides the number."""
    bounds: tuple[float, float] | None = (0.0, 1.0)
    """The range of a score; None if it has none."""
    sequential: bool = False
    """The run could stop early, so only a confidence sequence, in the log's item order, is valid for it."""
    isolation: str | None = None
    """What confined the programs that the code scorer ran."""
    notes: list[str] = []
    """What a reader must know about imported data."""
    primary: str = PRIMARY
    """The name given to the scorers and the judge above."""
    measures: dict[str, Measure] = {}
    recheck: Source | None = Field(default=None, exclude_if=_is_none)
    """The judge of the scores that their rule was not sure of."""

    @property
    def is_live(self) -> bool:
        """Whether asking again could give other replies. An import, a replay and a mock give the same."""
        system = self.system.definition
        return not (self.system.simulated or "content" in system or "replay" in system.get("model", {}))


class JudgingHeader(Header):
    """The first line of the log of one pairwise judge on two runs."""

    type: Literal["judging"] = "judging"
    baseline: str
    candidate: str
    judge: Source


class Prompt(Stored):
    """An item as one system was asked it."""

    type: Literal["prompt"] = "prompt"
    item: Item
    kind: Kind = "rule"
    messages: list[Message] | None = None
    """None when the item's input was sent as it stands."""


class Call(Stored):
    """What a sample and a judgment share: the outcome and the cost of asking."""

    item: str
    sample: int = 0
    status: Status = "ok"
    error: str | None = None
    reasoning: str | None = None
    usage: Usage | None = None
    seconds: float | None = None
    cached: bool = False
    charges: list[Charge] | None = Field(default=None, exclude_if=_is_none)
    """Set if it took other calls than one to the only model behind it. `usage` is then their sum."""
    cost: float | None = Field(default=None, exclude_if=_is_none)
    """What it cost when it was first made, if that was known."""


class Sample(Call):
    """One reply of a system. An imported score may have no output."""

    type: Literal["sample"] = "sample"
    output: str | None = None
    stop: Stop = "end"
    trace: list[Message] | None = None
    """A conversation's turns, the last reply among them, or an agent's turns and tool calls."""
    turn_reasoning: list[str | None] | None = Field(default=None, exclude_if=_is_none)
    """Of each of the assistant's turns, up to the last. It may begin in the prompt."""
    data: Json = None
    """Whatever else the system returned."""
    context: list[Json] | None = None
    """The passages that it retrieved."""
    tool_calls: list[ToolCall] | None = None
    """In a conversation, those of every turn."""
    created: str | None = None
    """When a reused reply was first made, if that is known."""

    @property
    def reply_hash(self) -> int | None:
        """Of all that the system returned. None if only a score was imported."""
        if self.output is None or self.status != "ok":
            return None
        if self.data is None and not (self.context or self.tool_calls or self.trace):
            return short_hash(self.output)
        returned = self.model_dump(include={"output", "data", "context", "tool_calls", "trace"})
        return short_hash(json.dumps(returned, sort_keys=True))


class Files(Stored):
    """The project's files that users' code read, to make the records that follow."""

    type: Literal["files"] = "files"
    reader: Literal["system", "grader"]
    hashes: dict[str, str | None]
    """By path. None takes a file back: it turned out not to be an input."""


class Score(Stored):
    """A scorer's grade for one sample."""

    type: Literal["score"] = "score"
    item: str
    sample: int = 0
    status: Status = "ok"
    error: str | None = None
    value: float | None = None
    """None with the status "ok" means that the scorer does not apply to the item."""
    parts: dict[str, float] | None = Field(default=None, exclude_if=_is_none)
    """A measure for each, beside `value`. One that is absent does not apply to the item."""
    extracted: str | None = None
    explanation: str | None = None
    doubtful: bool | None = None
    """The value is the rule's best guess."""
    rechecked: bool | None = Field(default=None, exclude_if=_is_none)
    """The rule was not sure, and the value is a judge's."""
    measure: str | None = None
    """Its name, unless that is "score"."""
    grader: str | None = None
    """Set if a grader gave several measures: the name that it has in the run."""


class MemberJudgment(Stored):
    """One member's part in a jury's judgment."""

    status: Status = "ok"
    winner: Winner | None = None
    value: float | None = None
    criteria: dict[str, float] | None = Field(default=None, exclude_if=_is_none)


class Judgment(Call):
    """One answer of a judge, with its raw text."""

    type: Literal["judgment"] = "judgment"
    text: str = ""
    order: Order | None = None
    """None for a rubric judge, and for a recorded preference whose order is unknown."""
    winner: Winner | None = None
    """A pairwise pick, already mapped back from the slot it was shown in."""
    value: float | None = None
    """A rubric grade from 0 to 1, or the chance that the candidate wins if the judge gives one."""
    members: dict[str, MemberJudgment] | None = Field(default=None, exclude_if=_is_none)
    """A jury's, by name."""
    criteria: dict[str, float] | None = Field(default=None, exclude_if=_is_none)
    """A rubric's grade from 0 to 1 on each of its criteria. `value` is their weighted mean."""
    keyed: bool | None = Field(default=None, exclude_if=_is_none)
    """The judge returned a mapping, so `value` is only the first of `criteria`, and no measure of its own."""
    probe: Probe | Alteration | Literal["recheck"] | None = None
    """Set for a test of the judge. In a pair, an altered copy is the candidate, but "plain" copies keep their sides.

    "recheck" is the opinion behind a `Score` that replaces a doubtful one.
    """
    repeats: int | None = Field(default=None, exclude_if=_is_none)
    """How often a rubric judge's "lengthened" copy says its reply again."""
    measure: str | None = None
    """A rubric grade's name, unless that is "score"."""
    question: str | None = None
    """A hash of the item, with its target and metadata."""
    replies: list[str] | None = None
    """Hashes of the reply graded, or of the baseline's and the candidate's."""


class Label(Stored):
    """A person's preference between two runs, or grade for one."""

    format: int = FORMAT
    item: str
    rater: str
    run: str | None = None
    """The run that is graded; None for a preference."""
    value: float | None = None
    """A grade from 0 to 1, or 0 (baseline), 0.5 (tie) or 1 (candidate). None takes the label back."""
    measure: str | None = Field(default=None, exclude_if=_is_none)
    """The criterion that is graded; None for the reply as a whole."""
    scale: tuple[float, float] | None = Field(default=None, exclude_if=_is_none)
    """The lowest and highest grade that the rater was offered for a criterion, unless it was pass or fail."""
    note: str | None = Field(default=None, exclude_if=_is_none)
    shown_first: Literal["baseline", "candidate"] | None = Field(default=None, exclude_if=_is_none)
    """For a preference, the side that the rater had on the left, which a note may speak of."""
    random: bool = True
    """Only items that were drawn at random may correct an estimate."""
    question: str | None = None
    """A hash of the question and its choices."""
    replies: list[str] | None = None
    """Hashes of the reply graded, or of the baseline's and the candidate's."""
    draw: str | None = None
    """Names the pairs that its item was drawn from. None is all that are being compared."""
    batch: str | None = Field(default=None, exclude_if=_is_none)
    """The same for items that were first labelled together. Between two batches, a rater may have seen the result."""
    sheet: str | None = Field(default=None, exclude_if=_is_none)
    """Names the sheet that it was read from."""
    created: str = Field(default_factory=now)

    @property
    def grade(self) -> float | None:
        """The value as its rater gave it, on the criterion's scale."""
        low, high = self.scale or (0, 1)
        return None if self.value is None else low + self.value * (high - low)

    def reversed(self) -> "Label":
        """The same preference, with baseline and candidate exchanged."""
        other = {"baseline": "candidate", "candidate": "baseline"}
        return self.model_copy(
            update={
                "value": None if self.value is None else 1 - self.value,
                "replies": self.replies and self.replies[::-1],
                "shown_first": other.get(self.shown_first or ""),
            }
        )
