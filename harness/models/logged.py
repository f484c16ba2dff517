"""The replies in one of our own logs, as a replay. Each keeps the cost and the time that it first had."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness.errors import CallError, InputError
from harness.models.base import Model, Reply, Request
from harness.models.failures import filtered
from harness.models.prices import cost_of
from harness.records import Item, Source, digest
from harness.store.runs import Run

_KEPT = ("reasoning", "stop", "usage", "data", "context", "tool_calls", "trace", "seconds", "charges")


class LoggedModel(Model):
    billed = False
    recorded = True

    def __init__(self, path: Path) -> None:
        self._run = run = Run.open(path)
        replies = [[id, *map(item.reply_hash, range(item.count))] for id, item in run.items.items()]
        self.source = Source(
            name=f"{run.name} (logged)",
            definition={"replay": digest([run.id, replies], 16)},
            models=run.header.system.models,
            simulated=run.header.system.simulated,
        )

    def check(self, items: Sequence[Item[Any]]) -> None:
        run, shared = self._run, [item for item in items if item.id in self._run.items]
        if items and not shared:
            raise InputError(
                f'Run {run.id} has none of the task\'s ids, such as "{items[0].id}". Replay another.'
            )
        for item in shared:
            logged = run.prompt(item.id).item
            if logged.choices and item.choices and logged.choices != item.choices:
                raise InputError(
                    f'Run {run.id} showed other choices for "{item.id}", or in another order, so its letters mean '
                    f"other options. To grade it again, use `harness score {run.id} --scorer choice`."
                )
            if logged.question.split() not in ([], item.question.split()):
                raise InputError(
                    f'Run {run.id} has another question under the id "{item.id}". Replay a run of these items.'
                )

    def samples(self, item: Item[Any]) -> int:
        return self._run.items[item.id].count if item.id in self._run.items else 0

    async def generate(self, request: Request) -> Reply:
        run, id = self._run, request.item.id
        sample = run.sample(id, request.sample) if id in run.items else None
        if sample and sample.status == "filtered":
            raise filtered()
        if sample is None or sample.status != "ok" or sample.output is None:
            raise CallError((sample and sample.error) or f'run {run.id} has no reply for item "{id}"')
        cost = cost_of(sample, run.header.system, {})
        return Reply(text=sample.output, cost=cost, **{name: getattr(sample, name) for name in _KEPT})
