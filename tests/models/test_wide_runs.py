"""From a concurrency of 128, items are begun ahead and replies are graded in batches."""

import asyncio

import pytest

import harness

TASK = harness.Task(items=[harness.Item(input=str(n), target=str(n + 1)) for n in range(600)])


@pytest.mark.slow
def test_a_wide_run_grades_every_reply_and_keeps_to_its_concurrency():
    flying, loads = set(), []

    async def add(prompt):
        flying.add(prompt)
        loads.append(len(flying))
        await asyncio.sleep(0.02)
        flying.remove(prompt)
        return str(int(prompt) + (int(prompt) % 4 > 0))

    [run] = harness.run(TASK, [add], concurrency=128).runs
    assert (len(loads), max(loads)) == (600, 128)
    assert run.metrics["mean"].value == 0.75


@pytest.mark.slow
@pytest.mark.parametrize("limit", [{"max_calls": 400}, {"max_cost": 400}])
def test_a_run_with_a_budget_begins_no_item_ahead(limit):
    replied, ahead = set(), []

    async def add(prompt):
        await asyncio.sleep(0.001)
        replied.add(prompt)
        return harness.Reply(text=prompt, cost=1)

    @harness.scorer
    async def slow(item, output):
        ahead.append(len(replied))
        await asyncio.sleep(0.2)
        replied.remove(output)
        return True

    harness.run(TASK, [add], scorer=slow, concurrency=128, **limit)
    assert 100 < max(ahead) <= 128
