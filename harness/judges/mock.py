"""A simulated judge with planted biases.

It picks A if the gap in quality, plus `position`, `length` times the log ratio of characters, `style` for Markdown
and normal `noise`, is above zero.
"""

import json
import math
import re
from dataclasses import asdict, dataclass
from typing import Annotated, Any

from pydantic import Field, FiniteFloat

from harness.errors import CallError
from harness.judges.base import Calls, Case, Judge, JudgeKind, Opinion, Slot
from harness.judges.registry import judge
from harness.models.mock import TYPICAL_LENGTH, Share, normal, planted_quality, uniform
from harness.records import Item, Sample, Source
from harness.shapes import are_calls, call_fields, decoded
from harness.store.formatting import uses_markdown
from harness.store.turns import Opening, calls_made, earlier_words


@dataclass(frozen=True)
class _Biases:
    position: float
    length: float
    style: float
    noise: float
    failures: float
    seed: int


def _planted(item: Item[Any], sample: Sample) -> float:
    """Where the target is tool calls, the quality is whether exactly those were made."""
    if sample.tool_calls is not None or sample.trace:
        made = [(call.name, call.arguments) for call in calls_made(sample, Opening.of(item.chat))]
        if lists := [each for each in map(decoded, item.targets) if each == [] or are_calls(each)]:
            wanted = [
                [(call["name"], call.get("arguments", {})) for call in map(call_fields, each)]
                for each in lists
            ]
            return float(made in wanted)
    return planted_quality(item, sample.output or "")


def share_supported(item: Item[Any], sample: Sample) -> float:
    """Stands in for faithfulness: the share of the answer's words that are in the passages."""
    passages = " ".join(
        p if isinstance(p, str) else json.dumps(p, ensure_ascii=False) for p in sample.context or ()
    )
    known, said = (re.findall(r"\w+", text.casefold()) for text in (passages, sample.output or ""))
    return sum(map(set(known).__contains__, said)) / len(said) if said else 1.0


class MockJudge(Judge):
    def __init__(self, kind: JudgeKind, biases: _Biases) -> None:
        self.kind, self.criterion_names = kind, ()
        self._biases = biases
        self.quality = _planted
        options = ",".join(f"{name}={value:.12g}" for name, value in asdict(biases).items() if value)
        self.source = Source(
            name=f"mock:{options}" if options else "mock",
            definition={"kind": kind, "mock": asdict(biases)},
            simulated=True,
        )

    async def consider(self, case: Case, calls: Calls) -> Opinion:
        biases = self._biases
        key = (biases.seed, case.item.id, case.outputs, case.swapped)
        if biases.failures and uniform("judge failure", *key) < biases.failures:
            raise CallError("simulated failure")
        noise = biases.noise * normal("judge noise", *key) if biases.noise else 0.0
        appeal = [self._appeal(case.item, sample) for sample in case.replies]
        if self.kind == "rubric":
            grade = min(1.0, max(0.0, appeal[0] + noise))
            return Opinion(grade, f"Simulated judgment. Grade: [[{grade:.4f}]]")
        # Rounded, so that a bias which exactly cancels a gap is a tie whatever the floating-point error.
        margin = round(appeal[0] - appeal[1] + biases.position + noise, 12)
        slot: Slot = "A" if margin > 0 else "B" if margin < 0 else "tie"
        return Opinion(slot, f"Simulated judgment, with a margin of {margin:+.4f}. [[{slot.upper()}]]")

    def _appeal(self, item: Item[Any], sample: Sample) -> float:
        earlier = earlier_words(sample, Opening.of(item.chat)) if sample.trace else []
        output = "\n".join([*earlier, sample.output or ""])
        length = self._biases.length * math.log(max(1, len(output)) / TYPICAL_LENGTH)
        style = self._biases.style if self._biases.style and uses_markdown(output) else 0.0
        return self.quality(item, sample) + length + style


@judge
def mock(
    *,
    position: FiniteFloat = 0.0,
    length: FiniteFloat = 0.0,
    style: FiniteFloat = 0.0,
    noise: Annotated[FiniteFloat, Field(ge=0)] = 0.0,
    failures: Share = 0.0,
    seed: int = 0,
    kind: JudgeKind = "pairwise",
) -> Judge:
    """A simulation that sees the planted quality, through the biases that you give it."""
    return MockJudge(kind, _Biases(position, length, style, noise, failures, seed))
