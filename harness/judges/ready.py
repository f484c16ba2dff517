"""Ready judges of an application's answers: faithfulness, correctness and relevance."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from harness.errors import InputError, NoContext
from harness.judges import prompts
from harness.judges.base import Calls, Case, Judge, JudgePrompt, Opinion
from harness.judges.config import JudgeConfig
from harness.judges.loading import load_judge
from harness.judges.mock import MockJudge, share_supported
from harness.judges.prompted import PromptedJudge
from harness.judges.registry import judge
from harness.records import Item
from harness.shapes import decoded

_PASSAGES = re.compile(
    r"(?:retrieved_|retrieval_)?(?:context|passage|document|doc)s?|evidence|knowledge|article"
)


def _item_passages(item: Item[Any]) -> list[Any] | None:
    for name, given in dict(item.metadata).items():
        if given and _PASSAGES.fullmatch(re.sub(r"[ -]", "_", name.lower())):
            value = decoded(given) if isinstance(given, str) else given
            return list(value) if isinstance(value, list | tuple) else [given]
    return None


class _Ready(Judge):
    """A model that is asked one fixed question, or the mock in its place."""

    def __init__(self, name: str, prompt: str, model: str) -> None:
        if model.partition(":")[0] == "mock":
            self._judge = load_judge(model, "rubric")
        else:
            self._judge = PromptedJudge(JudgeConfig(model=model, prompt=prompt), "rubric")
        self.kind, self.criterion_names = "rubric", ()
        self.models, self.reads, self.calls = self._judge.models, self._judge.reads, self._judge.calls
        self.source = self._judge.source.model_copy(update={"name": f"{name}:{self._judge.source.name}"})

    async def consider(self, case: Case, calls: Calls) -> Opinion:
        return await self._judge.consider(self._as_shown(case), calls)

    def prompts_for(self, case: Case) -> list[JudgePrompt] | None:
        return self._judge.prompts_for(self._as_shown(case))

    def _as_shown(self, case: Case) -> Case:
        return case


class _Faithfulness(_Ready):
    def __init__(self, model: str) -> None:
        super().__init__("faithfulness", prompts.FAITHFULNESS, model)
        if isinstance(self._judge, MockJudge):
            self._judge.quality = share_supported

    def needs_context(self, item: Item[Any]) -> bool:
        return _item_passages(item) is None

    def _as_shown(self, case: Case) -> Case:
        (sample,) = case.replies
        if (context := _item_passages(case.item) if sample.context is None else sample.context) is None:
            raise NoContext
        shown = sample.model_copy(update={"context": context})
        return replace(case, samples=(shown,))


class _Correctness(_Ready):
    def check(self, items: Sequence[Item[Any]]) -> None:
        for item in items:
            if not any(map(str.strip, item.targets)):
                raise InputError(
                    f'judge {self.source.name} needs a "target" to grade against, and item "{item.id}" has none. '
                    "Add it, or use rubric:MODEL."
                )


@judge
def faithfulness(*, model: str) -> Judge:
    """Passes an answer whose every claim the passages support: the system's, or else the item's."""
    return _Faithfulness(model)


@judge
def correctness(*, model: str) -> Judge:
    """Passes an answer that says what the target says."""
    return _Correctness("correctness", prompts.CORRECTNESS, model)


@judge
def relevance(*, model: str) -> Judge:
    """Passes an answer that takes up what was asked, right or wrong."""
    return _Ready("relevance", prompts.RELEVANCE, model)
