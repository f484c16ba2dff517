"""Asking a scorer, and turning whatever happens into scores."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any

from harness.errors import CallError, InputError, NoContext, UnusableContext
from harness.models.keys import scrub
from harness.plugins import describe_error
from harness.plugins.reads import watching
from harness.records import PRIMARY, Item, Sample, Score
from harness.runner.calls import Caller
from harness.scorers import Grade, Scorer
from harness.scorers.base import INLINE, NeedsThread
from harness.scorers.code import code
from harness.store.runs import Run

_LEFT_OUT = "The scorer does not apply to this item."


class Scoring:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        # Programs that wait for a core would run into their time limit through no fault of their own.
        self._cores = asyncio.Semaphore(caller.cores)

    async def scores(
        self, run: Run, name: str, scorer: Scorer, item: Item[Any], sample: Sample
    ) -> list[Score]:
        """One score, or one for each key if the scorer returns a mapping. `name` is the scorer's in the run."""
        if not scorer.applies(item):
            return [
                Score(item=item.id, sample=sample.sample, measure=stored_name(name), explanation=_LEFT_OUT)
            ]
        try:
            _require_readable(scorer, item, sample)
            with watching(*scorer.reads) if scorer.reads else nullcontext():
                result = await self._apply(scorer, scorer.typed(item), sample)
            if not isinstance(result, Mapping):
                return [_score(sample, name, None, scorer.read(result))]
            grades = scorer.read_all(result)
        except CallError as error:
            # With no reply scored yet, all the others would be paid for only to fail alike.
            if isinstance(error, UnusableContext) and not run.has_keys_of(name):
                raise InputError(
                    f'{scorer.source.name} cannot score {run.name} on item "{item.id}": {error}'
                ) from None
            return [_score(sample, name, None, error)]
        # The first key of the primary scorer decides the verdict, so one that bears its name comes first.
        return [_score(sample, key, name, grades[key]) for key in sorted(grades, key=lambda key: key != name)]

    async def _apply(self, scorer: Scorer, item: Item[Any], sample: Sample) -> object:
        function, output = scorer.function, sample.output or ""
        if scorer.takes_sample:
            # Its own copy, so that it cannot change what the next grader sees.
            function = partial(function, sample=sample.model_copy(deep=True))
        if scorer.runs_code:
            # The sandbox keeps its own time limit, and passing that one is a score, not a failure.
            sandboxed = getattr(function, "func", None) is code
            async with self._cores:
                return await self._caller.run(function, item, output, timed=not sandboxed)
        if scorer.is_quick(output):
            with suppress(NeedsThread):
                return _inline(function, item, output)
        return await self._caller.run(function, item, output)


def _require_readable(scorer: Scorer, item: Item[Any], sample: Sample) -> None:
    """A scorer that cannot see what the reply consists of would call it wrong for every system alike."""
    if sample.context is None and scorer.needs_context(item):
        raise NoContext
    if sample.tool_calls and scorer.reads_only_text and not (sample.output or "").strip():
        raise CallError(
            f'the reply is only a call of the tool "{sample.tool_calls[0].name}", and scorer "{scorer.source.name}" '
            "reads text. Use --scorer tool_calls, or count such replies as wrong with --missing zero."
        )


def _inline(function: Callable[..., object], item: Item[Any], output: str) -> object:
    token = INLINE.set(True)
    try:
        return function(item, output)
    except (NeedsThread, CallError):
        raise
    except (Exception, SystemExit) as error:
        raise CallError(scrub(describe_error(error))) from None
    finally:
        INLINE.reset(token)


def _score(sample: Sample, measure: str, grader: str | None, grade: Grade | CallError) -> Score:
    fields: dict[str, Any] = (
        {"status": "error", "error": str(grade)}
        if isinstance(grade, CallError)
        else vars(grade) | {"doubtful": grade.doubtful or None}
    )
    return Score(
        item=sample.item, sample=sample.sample, measure=stored_name(measure), grader=grader, **fields
    )


def stored_name(measure: str) -> str | None:
    return None if measure == PRIMARY else measure
