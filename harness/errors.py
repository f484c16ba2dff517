"""What can go wrong, sorted by who must act on it."""

import difflib
from collections.abc import Iterable
from typing import Any, Literal


class HarnessError(Exception):
    """A problem that the user can mend. The message says what, where, and what to do."""

    def __str__(self) -> str:
        # Pydantic cannot carry a lone surrogate out of a validator.
        return super().__str__().encode(errors="backslashreplace").decode()


class InputError(HarnessError, ValueError):
    """Bad usage or input."""


class ServiceError(HarnessError):
    """A model cannot answer at all (a bad key, an unknown name, no quota), so the run stops."""


class BudgetSpent(HarnessError):
    """The next call would pass `--max-calls` or `--max-cost`."""


class CallError(Exception):
    """One call failed. It is recorded as a failure, never as a score, and the run goes on."""

    usage: Any = None
    """The `Usage` that was billed all the same, as for a reply that was filtered halfway."""

    def __init__(
        self,
        message: str,
        status: Literal["error", "filtered"] = "error",
        retry: bool = False,
        throttled: bool = False,
        wait: float | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.retry = retry
        self.throttled = throttled
        self.wait = wait


class NoContext(CallError):
    """A grader needs a reply's passages, and the system gave them with other replies but not with this one."""

    def __init__(self) -> None:
        super().__init__("the reply came with no context. Return context=[] where nothing was found.")


class UnusableContext(CallError):
    """A reply's passages are of a kind that the grader could never score."""


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Word the refusal of a name, with the nearest valid one and the full list."""
    names = sorted(known)
    nearest = difflib.get_close_matches(name, names, n=1)
    guess = f' Did you mean "{nearest[0]}"?' if nearest else ""
    choices = f" Choose from: {', '.join(names)}." if names else ""
    return f'unknown {what} "{name}".{guess}{choices}'


def missing_extra(feature: str, extra: str) -> InputError:
    """The error for a feature whose optional dependencies are not installed."""
    return InputError(
        f"{feature} needs the {extra} extra. In fair-harness's folder: pip install '.[{extra}]'"
    )
