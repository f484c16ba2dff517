"""`harness ledger register`: fix the terms of a comparison before it is run."""

from pathlib import Path
from typing import Unpack

from harness.analysis.registration import ItemSet, Registration
from harness.api.arguments import READING, RULING, uses
from harness.errors import InputError
from harness.records import Prompt, now
from harness.store.summaries import ItemSummaries
from harness.tasks.items import plain
from harness.tasks.loading import load_task
from harness.tasks.task import Task
from harness.workflows.context import Context, Options, with_conditions, with_defaults
from harness.workflows.entries import record

_MOST_ATTEMPTS = 10_000


@uses(*RULING, "note", *READING)
def register(
    task: str | Path | Task,
    *,
    falsified_if: str,
    claim: str | None = None,
    attempts: int = 1,
    limit: int | None = None,
    data: str | Path | None = None,
    **options: Unpack[Options],
) -> Registration:
    """Record a plan for a task's items. Each later verdict on them says whether it kept to the plan.

    >>> import harness
    >>> task = harness.Task(items=[{"input": f"{n} + {n}?", "target": 2 * n} for n in range(50)])
    >>> plan = harness.register(task, falsified_if="The candidate is not better")
    >>> harness.run(task, ["mock:seed=1", "mock:seed=2"]).comparison.registration.entry == plan.entry
    True
    """
    if not 1 <= attempts <= _MOST_ATTEMPTS:
        raise InputError(f"--attempts cannot be {attempts}. Give 1 to {_MOST_ATTEMPTS:,}.")
    if limit is not None and limit < 1:
        raise InputError(f"--limit cannot be {limit}. Give 1 or more.")
    if not falsified_if.strip():
        raise InputError("--falsified-if is empty. Say what result would show the claim to be wrong.")
    loaded = load_task(task, Context(options).table, data)
    context = Context(with_conditions(with_defaults(options, loaded), loaded, 2))
    items = ItemSummaries(Prompt(item=plain(item)) for item in loaded.items[:limit])
    plan = Registration(
        task=loaded.name,
        claim=claim or "The candidate is better than the baseline.",
        falsified_if=falsified_if,
        rule=context.rule,
        attempts=attempts,
        items=ItemSet.of(items),
        created=now(),
    )
    return record(context, "registration", f"{plan.task}: {plan.claim}", plan)
