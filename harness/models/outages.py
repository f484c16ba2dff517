"""Telling a model that fails every call from a row of bad items, whatever the error's wording.

After many failures in a row the model is sent a trivial prompt. If that fails alike, the items are not the cause.
"""

import re

from harness.errors import CallError, ServiceError
from harness.models.failures import blames_item, remedy_for

TRIVIAL_PROMPT = "Reply with an empty JSON object."
"""It names JSON, as a prompt must under some response formats."""

_FIRST_SUSPICION = 12
_WORDS_COMPARED = 8


class Streak:
    """One model's failures since its last reply."""

    def __init__(self) -> None:
        self.length = 0
        self._suspicious_at = _FIRST_SUSPICION

    def add(self, error: CallError) -> bool:
        """Count a call that has failed for good. Returns whether it is time for the trivial prompt."""
        self.length += not blames_item(error.status, str(error))
        if self.length < self._suspicious_at:
            return False
        self._suspicious_at *= 2
        return True


def outage(model: str, error: CallError, on_trivial: CallError) -> ServiceError | None:
    """The error that stops the run, if the two failures are alike."""
    if _gist(error) != _gist(on_trivial):
        return None
    return ServiceError(
        f"{model} fails every call, whatever the prompt, so the run is stopped: "
        f"{str(error).rstrip('.')}. {remedy_for(str(error))}"
    )


def _gist(error: CallError) -> list[str]:
    """Its opening, without the counts, times and ids that differ from call to call."""
    kind, _, rest = str(error).partition(":")
    return [kind, *[word for word in rest.split() if not re.search(r"\d", word)][:_WORDS_COMPARED]]
