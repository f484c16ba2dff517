"""Reading a pick from the log-probabilities of a model's first token."""

import math
from collections.abc import Mapping
from typing import Any

from harness.errors import CallError, InputError, ServiceError
from harness.judges.base import Calls, Opinion
from harness.models.base import Model, Reply
from harness.models.failures import blames_item
from harness.models.reasoning import MARKS
from harness.records import Message

_EASY_PICK = Message(role="user", content="Which letter comes first in the alphabet? Reply with only A or B.")


class LetterReader:
    """Stops the run at the first failure if the model cannot give a letter's chance even for an easy pick."""

    def __init__(self, model: Model, settings: Mapping[str, Any]) -> None:
        self._model = model
        self._settings = settings
        self._is_able = not model.billed

    def check(self) -> None:
        sent = None if self._model.is_function else self._model.sent_settings(self._settings)
        if sent and "top_logprobs" in sent.unsent:
            raise InputError(_unable(self._model, "cannot be asked for them"))

    async def consider(self, message: Message, calls: Calls) -> Opinion:
        try:
            opinion = _read(await calls.generate(self._model, [message], self._settings))
        except CallError as error:
            if _is_refusal(error):
                await self._require_ability(calls)
            raise
        if opinion.value is None:
            await self._require_ability(calls)
        else:
            self._is_able = True
        return opinion

    async def _require_ability(self, calls: Calls) -> None:
        if self._is_able:
            return
        try:
            reply = await calls.generate(self._model, [_EASY_PICK], self._settings)
        except CallError as error:
            if _is_refusal(error):
                raise ServiceError(_unable(self._model, f"refuses the request ({error})")) from None
            return
        if not reply.logprobs:
            raise ServiceError(_unable(self._model, "returns no log-probabilities"))
        if _read(reply).value is None and (reply.reasoning or MARKS.search("".join(reply.logprobs))):
            raise ServiceError(_unable(self._model, "thinks before it answers"))
        self._is_able = True


def _unable(model: Model, why: str) -> str:
    return (
        f"{model.source.name} cannot judge by log-probabilities: it {why}. Claude has none, nor have most models "
        "while they reason. Give another model, or judge with this one without logprobs."
    )


def _is_refusal(error: CallError) -> bool:
    return not (error.retry or blames_item(error.status, str(error)))


def _read(reply: Reply) -> Opinion:
    if not reply.logprobs:
        return Opinion(None, f"{reply.text}\n\nThe model returned no log-probabilities.")
    text = f"{reply.text}\n\nLog-probabilities: {reply.logprobs}"
    chances = {"A": 0.0, "B": 0.0}
    for token, logprob in reply.logprobs.items():
        # Tokenisers mark a leading space in their own ways. A lower-case "a" is the article.
        if (letter := token.strip(" \n\t▁Ġ*[(\"'.)]")) in chances:
            chances[letter] += math.exp(min(0.0, logprob))
    total = sum(chances.values())
    return Opinion(chances["A"] / total if total else None, text)
