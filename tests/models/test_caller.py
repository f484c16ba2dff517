import asyncio
import itertools
import time

import pytest

from harness.errors import BudgetSpent, CallError, InputError, ServiceError
from harness.models import Model, Reply
from harness.models.failures import unreachable
from harness.models.prices import Price, find_price, parse_prices
from harness.records import Source, Usage
from harness.runner.budget import Limits
from harness.runner.caching import TimedReply
from harness.runner.calls import Caller
from tests.support.calls import ask, ask_all, request

REPLY = Reply(text="4", usage=Usage(input=1000, output=500))
PRICES = {"small": Price(2, 16)}  # 0.002 + 0.008 = 0.01 a call


class Scripted(Model):
    """Gives its outcomes in turn and then `REPLY`, noting when calls start and how many are in flight."""

    def __init__(self, *outcomes, name="small", flying=None):
        self.source = Source(name=name, models=[name])
        self.outcomes = iter(outcomes)
        self.flying = [] if flying is None else flying
        self.starts = []
        self.loads = []

    async def generate(self, request):
        self.flying.append(request)
        self.starts.append(time.monotonic())
        self.loads.append(len(self.flying))
        outcome = next(self.outcomes, REPLY)
        for _ in range(30):
            await asyncio.sleep(0)
        self.flying.pop()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


def limited(wait=None):
    return CallError("slow down", retry=True, throttled=True, wait=wait)


def loads(names, calls, concurrency):
    """How many calls were in flight as each began, when these models are all asked at once."""
    flying = []
    models = [Scripted(name=name, flying=flying) for name in names]

    async def main():
        async with Caller(Limits(concurrency=concurrency), None) as caller:
            await asyncio.gather(*(caller.generate(model, request()) for model in models * calls))

    asyncio.run(main())
    return [load for model in models for load in model.loads]


def test_concurrency_holds_across_models():
    assert max(loads("abc", 20, concurrency=4)) == 4


def test_a_rate_limit_lowers_the_concurrency_once_and_it_recovers():
    model = Scripted(*[limited()] * 8)
    ask_all(model, [request()] * 200, concurrency=8)
    assert max(model.loads[8:14]) in (4, 5)
    assert max(model.loads[100:]) == 8


def test_retry_after_holds_back_every_call_to_the_model():
    model = Scripted(limited(wait=0.1))
    ask_all(model, [request()] * 3, concurrency=1)
    assert model.starts[1] - model.starts[0] >= 0.1


def test_a_paused_model_does_not_hold_up_another_or_delay_a_stop():
    paused, broken = Scripted(limited(wait=3600)), Scripted(REPLY, ServiceError("no quota"), name="other")

    async def main():
        async with Caller(Limits(concurrency=1), None) as caller, asyncio.timeout(60):
            calls = (caller.generate(model, request()) for model in (paused, broken, broken))
            return await asyncio.gather(*calls, return_exceptions=True)

    assert [type(outcome) for outcome in asyncio.run(main())] == [ServiceError, TimedReply, ServiceError]
    assert len(paused.starts) == 1


def test_rpm_spaces_the_calls():
    model = Scripted()
    began = time.monotonic()
    ask_all(model, [request()] * 6, rpm=3000)
    assert all(start - began >= 0.02 * place for place, start in enumerate(model.starts))


def test_a_server_that_restarts_is_waited_for_but_one_that_stays_away_stops_the_run():
    gone = unreachable("the server", "refused")
    _, outcomes = ask_all(Scripted(REPLY, gone, gone, gone), [request()] * 2, concurrency=1)
    assert [type(outcome) for outcome in outcomes] == [TimedReply, TimedReply]
    model = Scripted(REPLY, *[gone] * 9)
    _, outcomes = ask_all(model, [request()] * 2, concurrency=1)
    assert [type(outcome) for outcome in outcomes] == [TimedReply, ServiceError]


def test_max_calls_counts_failed_attempts_and_is_never_passed():
    model = Scripted(limited(), limited())
    caller, outcomes = ask_all(model, [request()] * 20, max_calls=5)
    assert caller.calls == len(model.starts) == 5
    assert [type(outcome) for outcome in outcomes].count(BudgetSpent) == 17


@pytest.mark.parametrize(("concurrency", "max_cost"), [(1, 0.1), (4, 0.1), (4, 0.109)])
def test_max_cost_stops_before_the_call_that_would_pass_it(concurrency, max_cost):
    caller, _ = ask_all(
        Scripted(), [request()] * 30, concurrency=concurrency, max_cost=max_cost, prices=PRICES
    )
    assert caller.calls == 10


def test_unknown_usage_stops_a_cost_limit_instead_of_counting_as_free():
    model = Scripted(*itertools.repeat(Reply(text="4"), 2))
    _, (paid, refused) = ask_all(model, [request()] * 2, concurrency=1, max_cost=5, prices=PRICES)
    assert paid.reply.text == "4"
    assert isinstance(refused, BudgetSpent)
    assert "no token counts" in str(refused)


def test_a_cost_limit_needs_a_price_for_each_billed_model():
    free = Scripted(name="free")
    free.billed = False
    with pytest.raises(InputError, match="--price large=IN,OUT"):
        Caller(Limits(max_cost=1, prices=PRICES), None).check([free, Scripted(), Scripted(name="large")])
    assert ask(free, max_calls=0, max_cost=1) == REPLY


def test_prices_are_read_and_found_with_or_without_the_provider():
    prices = parse_prices(["gpt-4o=2.5, 10"])
    price = find_price(prices, Source(name="terse", models=["openai/gpt-4o"]))
    assert price.cost(Usage(input=2_000_000, output=100_000)) == 6
    assert find_price(prices, Source(name="terse", models=["openai/gpt-4o-mine"])) is None


@pytest.mark.parametrize("text", ["small", "small=1", "=1,2", "small=1,2,3", "small=-1,2", "small=nan,2"])
def test_a_bad_price_is_refused(text):
    with pytest.raises(InputError, match="NAME=IN,OUT"):
        parse_prices([text])


@pytest.mark.parametrize(
    "bad", [{"concurrency": 0}, {"retries": -1}, {"rpm": 0}, {"timeout": None}, {"max_cost": float("nan")}]
)
def test_a_bad_limit_is_refused_by_its_flag(bad):
    with pytest.raises(InputError, match=f"--{next(iter(bad)).replace('_', '-')} cannot be"):
        Limits(**bad)


def test_a_function_runs_under_the_time_limit():
    async def main():
        async with Caller(Limits(), None) as caller:
            assert await caller.run(divmod, 7, 2) == (3, 1)
            with pytest.raises(CallError, match="ZeroDivisionError"):
                await caller.run(divmod, 7, 0)
        async with Caller(Limits(timeout=0.01), None) as caller:
            with pytest.raises(CallError, match="timed out"):
                await caller.run(asyncio.sleep, 3600)

    asyncio.run(main())


def test_a_call_that_waits_its_turn_under_a_rate_limit_keeps_its_retries():
    class Unlucky(Scripted):
        refusals = 6

        async def generate(self, request):
            reply = await super().generate(request)
            if request.item.id == "unlucky" and self.refusals:
                self.refusals -= 1
                raise limited(wait=0.001)
            return reply

    async def main():
        async with Caller(Limits(concurrency=1, retries=2), None) as caller:
            model = Unlucky()

            async def others():
                for _ in range(10):
                    await caller.generate(model, request())

            return await asyncio.gather(caller.generate(model, request(id="unlucky")), others())

    assert asyncio.run(main())[0].reply.text == "4"


def test_places_that_are_freed_together_are_taken_together():
    # A call lasts 30 turns of the loop, so admitting one call a turn could never fill the places again.
    assert loads("ab", 96, concurrency=64).count(64) == 3


def test_a_call_that_is_cancelled_at_any_moment_leaves_its_place_to_the_next():
    async def main(model, turns):
        async with Caller(Limits(concurrency=1), None) as caller:
            calls = [asyncio.create_task(caller.generate(model, request())) for _ in range(3)]
            for _ in range(turns):
                await asyncio.sleep(0)
            calls[1].cancel()
            async with asyncio.timeout(10):
                return [(await call).reply.text for call in (calls[0], calls[2])]

    for turns in range(40):
        assert asyncio.run(main(Scripted(), turns)) == ["4", "4"]


def test_a_reply_is_not_held_for_others_that_never_come():
    class Stalling(Scripted):
        async def generate(self, request):
            self.starts.append(request)
            await asyncio.sleep(0 if len(self.starts) == 1 else 3600)
            return REPLY

    async def main(model):
        async with Caller(Limits(concurrency=128), None) as caller, asyncio.timeout(10):
            calls = [asyncio.create_task(caller.generate(model, request())) for _ in range(200)]
            return await calls[0]

    assert asyncio.run(main(Stalling())).reply.text == "4"
