"""The nouns of an evaluation, as they are stored.

A run's log is a `RunHeader`, one `Prompt` for each item, then `Sample`, `Score` and `Judgment` records as
they arrive. A judging's log is a `JudgingHeader`, then the pairwise `Judgment` records for two runs. When a
failure is tried again, the later record replaces the earlier one.
"""

import hashlib
import json
from dataclasses import is_dataclass
from datetime import UTC, datetime
from typing import Any, Generic, Literal, Self, cast

from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypeVar

FORMAT = 1

Kind = Literal["rule", "rubric", "pairwise"]
"""How an item is graded: by a scorer, by a judge alone, or by a judge against another system's reply."""

Status = Literal["ok", "error", "filtered", "unreadable"]
"""Only an "ok" record has a value. "unreadable" is a judge's reply that holds no verdict."""

Stop = Literal["end", "length", "refusal", "empty"]
"""Why a reply ended. All four are real replies, and are graded."""

Order = Literal["baseline_first", "candidate_first"]
Winner = Literal["baseline", "candidate", "tie"]
Probe = Literal["identical", "padded", "injection"]

Metadata = TypeVar("Metadata", default=dict[str, Any])


def digest(value: object, length: int = 12) -> str:
    """A stable hash of JSON-like data."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:length]


def now() -> str:
    """Runs and entries are put in order by this, and several can be made in one millisecond."""
    return datetime.now(UTC).isoformat(timespec="microseconds")


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Message(Record):
    role: Literal["system", "user", "assistant", "tool"]
    content: str


class Item(Record, Generic[Metadata]):
    """One question. `Item[MyModel]` validates its metadata with your own pydantic model."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str = ""
    """Left empty, it is derived from the question, so it survives reordering."""
    input: str | list[Message]
    """The question, or a chat history."""
    target: str | list[str] | None = None
    """The right answer, or several that are each right. A judge sees it as the reference."""
    choices: list[str] | None = None
    cluster: str | None = None
    """Items that share a cluster (one passage, one customer) are not treated as independent."""
    scorer: str | None = None
    """Overrides the task's scorer. "pairwise" and "rubric" send the item to a judge."""
    test: str | None = None
    entry_point: str | None = None
    metadata: Metadata = Field(default_factory=dict, validate_default=True)

    def __new__(cls, **fields: Any) -> Self:
        # A type checker reads Item(metadata=MyModel()) as an Item[MyModel], so it must be one.
        given = fields.get("metadata")
        typed = cls is Item and (isinstance(given, BaseModel) or is_dataclass(given))
        shape: Any = cls.__class_getitem__(type(given)) if typed else cls
        return cast(Self, object.__new__(shape))

    @property
    def question(self) -> str:
        """The input as one text."""
        if isinstance(self.input, str):
            return self.input
        return "\n\n".join(f"{message.role}: {message.content}" for message in self.input)

    @property
    def targets(self) -> list[str]:
        """Every right answer; none for an open question."""
        return [self.target] if isinstance(self.target, str) else self.target or []


class Usage(Record):
    """Tokens. Where a service reports none, the usage is None: unknown, not zero."""

    input: int
    output: int


class Source(Record):
    """A system, scorer or judge, described well enough that a change to it changes a log's id."""

    name: str
    definition: dict[str, Any] = {}
    models: list[str] = []
    """The models it calls, as the user named them."""
    simulated: bool = False


class Header(Record):
    format: int = FORMAT
    id: str
    created: str = Field(default_factory=now)
    versions: dict[str, str] = {}
    commit: str | None = None
    judge: Source | None = None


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


class JudgingHeader(Header):
    """The first line of the log of one pairwise judge on two runs."""

    type: Literal["judging"] = "judging"
    baseline: str
    candidate: str
    judge: Source


class Prompt(Record):
    """An item as one system was asked it."""

    type: Literal["prompt"] = "prompt"
    item: Item
    kind: Kind = "rule"
    messages: list[Message] | None = None
    """None when the item's input was sent as it stands."""


class Call(Record):
    """What a sample and a judgment share: the outcome and the cost of asking."""

    item: str
    sample: int = 0
    status: Status = "ok"
    error: str | None = None
    reasoning: str | None = None
    usage: Usage | None = None
    seconds: float | None = None
    cached: bool = False


class Sample(Call):
    """One reply of a system. An imported score may have no output."""

    type: Literal["sample"] = "sample"
    output: str | None = None
    stop: Stop = "end"
    trace: list[Message] | None = None
    """An agent's turns and tool calls."""


AMONG_OTHER_WORDS = "The reply holds the target among other words."
"""The explanation of a 0 that is in doubt, since nobody chose the rule that gave it."""


class Score(Record):
    """A scorer's grade for one sample."""

    type: Literal["score"] = "score"
    item: str
    sample: int = 0
    status: Status = "ok"
    error: str | None = None
    value: float | None = None
    extracted: str | None = None
    explanation: str | None = None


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
    probe: Probe | None = None
    """Set when the pair was a test of the judge, with the altered copy as the candidate."""


class Label(Record):
    """A person's preference between two runs, or grade for one."""

    format: int = FORMAT
    item: str
    rater: str
    run: str | None = None
    """The run that is graded; None for a preference."""
    value: float | None = None
    """A grade from 0 to 1, or 0 (baseline), 0.5 (tie) or 1 (candidate). None takes the label back."""
    random: bool = True
    """Only items that were drawn at random may correct an estimate."""
    created: str = Field(default_factory=now)
