"""An application that calls models through the runner."""

import asyncio
from functools import partial

import pytest

import harness as api
from harness.errors import ServiceError
from tests.support.cli import sums
from tests.support.endpoint import BAD_KEY, Completion, Error, in_turn
from tests.support.samples import samples


async def chain(prompt, ask, model):
    for step in range(3):
        prompt = await ask(model, f"{step} {prompt}")
    return prompt


def blocking_chain(prompt, ask, model):
    return [ask(model, f"{step} {prompt}") for step in range(3)][-1]


async def forgiving(prompt, ask, model):
    replies = await asyncio.gather(*(ask(model, prompt) for _ in range(3)), return_exceptions=True)
    return str(replies[0])


@pytest.mark.parametrize("concurrency", [1, 16])
@pytest.mark.parametrize("app", [chain, blocking_chain, forgiving])
def test_a_budget_lets_exactly_its_calls_through_and_none_is_paid_twice(server, app, concurrency):
    for made in (10, 20, 21):
        result = api.run(
            sums(7), app, settings={"model": server.model}, max_calls=10, concurrency=concurrency
        )
        assert len(server.requests) == made
    assert (result.activity.calls, {sample.status for sample in samples(result)}) == (1, {"ok"})


def test_a_cost_limit_needs_only_the_prices_of_what_is_asked(server):
    api.run(sums(9), chain, settings={"model": server.model}, max_cost=0.1, prices={"bot": (1000, 2000)})
    assert len(server.requests) == 5


def test_a_function_that_asks_a_function_that_asks_does_not_wait_for_itself(server, project):
    (project / "inner.py").write_text(
        f"async def app(prompt, ask):\n    return await ask('{server.model}', prompt)\n"
    )

    async def outer(prompt, ask):
        return await ask("py:inner.py:app", prompt)

    (sample,) = samples(api.run(sums(1), outer, concurrency=1))
    assert (sample.output, [charge.model for charge in sample.charges]) == ("heard 1", ["bot"])


def test_a_bad_key_stops_the_run_though_the_function_catches_it(server):
    server.answer = lambda request: BAD_KEY
    with pytest.raises(ServiceError):
        api.run(sums(3), forgiving, settings={"model": server.model})


def test_an_ask_is_retried_and_the_function_is_not(server):
    server.answer = in_turn(Error(503), "a", Error(503))
    (sample,) = samples(api.run(sums(1), chain, settings={"model": server.model}, retries=1))
    assert (sample.status, len(server.requests)) == ("error", 4)


def test_cost_is_the_sum_of_the_calls_and_is_kept_when_they_are_cached(server):
    async def app(prompt, ask, version):
        await ask(f"small@{server.url}", prompt)
        return api.Reply(text=await ask(server.model, prompt), cost=0.5)

    prices = {"bot": (1000, 2000), "small": (100, 200)}
    (first,) = samples(api.run(sums(1), partial(app, version=1), prices=prices))
    (again,) = samples(api.run(sums(1), partial(app, version=2)))
    assert first.cost == again.cost == pytest.approx(0.002 + 0.02 + 0.5)
    assert ([charge.model for charge in again.charges], again.usage.input) == (["small", "bot", ""], 20)
    assert len(server.requests) == 2


@pytest.mark.parametrize(("app", "seconds"), [(chain, 3000), (forgiving, 1000)])
def test_calls_in_a_row_add_their_time_and_calls_at_once_overlap(project, app, seconds):
    (project / "slow.py").write_text(
        "import harness\ndef app(prompt):\n    return harness.Reply(text='4', seconds=1000)\n"
    )
    for name, is_cached in (("first", False), ("again", True)):
        system = api.System(model=app, settings={"model": "py:slow.py:app", "name": name})
        result = api.run(sums(1), system, concurrency=1)
        assert samples(result)[0].seconds == pytest.approx(seconds, abs=100)
        assert result.activity.calls == (0 if is_cached else 3)


def test_a_functions_usage_is_priced_under_its_name():
    def bot(prompt):
        return api.Reply(text="0", usage={"prompt_tokens": 1000, "completion_tokens": 100})

    result = api.run(sums(1), bot, prices={"bot": (2, 10)})
    assert (samples(result)[0].cost, result.activity.calls) == (pytest.approx(0.003), 1)


def test_an_agent_runs_its_own_loop(server):
    server.answer = in_turn(Completion(None, calls=[("add", '{"a": 2}')]), "It is 4.")

    async def agent(messages, ask, tools):
        while (reply := await ask(server.model, messages, tools=tools)).tool_calls:
            messages.append(reply.message)
            messages += [
                {"role": "tool", "content": "4", "tool_call_id": call.id} for call in reply.tool_calls
            ]
        return api.Reply(text=reply, trace=messages)

    task = api.Task(items=[api.Item(input="2 + 2?", target="4")], tools=[{"name": "add"}])
    (sample,) = samples(api.run(task, agent))
    assert (sample.output, sample.trace[1].tool_calls[0].arguments) == ("It is 4.", {"a": 2})
    assert [message["role"] for message in server.requests[1].body["messages"]] == [
        "user",
        "assistant",
        "tool",
    ]
