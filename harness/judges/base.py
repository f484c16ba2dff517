"""The contract between the runner and a judge."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

from harness.models.base import Model, Reply
from harness.plugins.reads import Reads
from harness.records import Item, Message, Sample, Source

T = TypeVar("T")

JudgeKind = Literal["pairwise", "rubric"]
Slot = Literal["A", "B", "tie"]


@dataclass(frozen=True, slots=True)
class Case:
    """What a judge is shown: one output to grade, or two in the order shown. Never a system's name."""

    item: Item[Any]
    outputs: tuple[str, ...]
    sample: int = 0
    swapped: bool = False
    """Lets a simulation draw separate noise for each order."""
    samples: tuple[Sample, ...] = ()
    """All that the systems returned, in the order of `outputs`."""

    @property
    def replies(self) -> tuple[Sample, ...]:
        """`samples`, or for a case of texts alone, a sample for each."""
        return self.samples or tuple(Sample(item=self.item.id, output=output) for output in self.outputs)


@dataclass(frozen=True, slots=True)
class Opinion:
    """A judge's answer and the raw text behind it.

    Pairwise: "A", "B", "tie", or the chance from 0 to 1 that A is better. Rubric: a grade from 0 to 1.
    None means that the judge gave no readable answer, which is a failure and never a tie.
    """

    value: Slot | float | None
    text: str = ""
    members: "Mapping[str, Opinion] | None" = None
    """The opinions that a jury's is made of, by name."""
    criteria: Mapping[str, float] | None = None
    """A rubric's grade on each criterion. Each becomes a measure of its own."""
    keyed: bool = False
    """The judge returned a mapping, so `value` is only the first of `criteria`, and no measure of its own."""


class JudgePrompt(NamedTuple):
    model: Model
    message: Message
    settings: Mapping[str, Any]


class Calls(Protocol):
    """How a judge reaches the outside. The runner adds retries, the cache, the budget and time limits."""

    async def generate(self, model: Model, messages: Sequence[Message], settings: Mapping[str, Any]) -> Reply:
        """Ask a model. Raises `CallError` once the retries are spent."""

    async def run(self, function: Callable[..., T | Awaitable[T]], *arguments: object) -> T:
        """Call a user's function, sync or async. Raises `CallError` if it raises or hangs."""


class Judge:
    """Users subclass it, so a new member must not take a name that theirs may have, such as `settings`."""

    source: Source
    kind: JudgeKind

    models: Sequence[Model] = ()
    """The models it calls, so that keys and prices can be checked first and connections closed last."""

    reads: Sequence[Reads] = ()
    """The files that the user's code in it has read."""

    calls: int = 0
    """Billed model calls for one case, for a dry run."""

    criterion_names: Sequence[str] | None = None
    """The measures that it gives beside its own. None if only its opinions can tell."""

    def needs_context(self, item: Item[Any]) -> bool:
        """Whether it can grade a reply to this item only with the passages that the system retrieved."""
        return False

    def criteria_in(self, text: str) -> dict[str, float] | None:
        """The grade on each criterion, read again from the text of one of its opinions."""
        return None

    def check(self, items: Sequence[Item[Any]]) -> None:
        """Refuse, before any call is made, what this judge could never grade."""

    def known_settings(self) -> list[tuple[Model, Mapping[str, Any]]]:
        """Each model that it asks with settings that are known beforehand, and those."""
        return []

    def check_models(self) -> None:
        """Refuse a model that could never give it what it reads. The models' own checks have passed."""

    def prompts_for(self, case: Case) -> list[JudgePrompt] | None:
        """What it would send for a case, for a dry run. None if only running it can tell."""
        return None

    async def consider(self, case: Case, calls: Calls) -> Opinion:
        raise NotImplementedError
